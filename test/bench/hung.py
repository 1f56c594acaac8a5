"""How soon a healthy machine is turned on beside controllers that never answer."""

import contextlib
import itertools
import os
import time

from bench.figures import figure, heading, memory_mib
from lab.burstd import RELEASE
from lab.hung import HungRack
from lab.plane import ControlPlane
from lab.rack import Server
from lab.wait import wait_for
from lab.world import World

# Long enough for the first lists to time out, so that both kinds of list are under way.
TIMEOUT_S, RUNNING_S = 5, 12


def measure(world, kind, machines, groups, is_cold):
    rack = HungRack(world, kind, Server("m1"))
    world.burstd.program = [RELEASE]
    world.configure_alone(rack.sections(machines, groups, f"{TIMEOUT_S}s"))
    if not is_cold:
        world.burstd.start(state=None)
        time.sleep(RUNNING_S)
    began = time.monotonic()
    world.submit("pod")
    if is_cold:
        world.burstd.start(state=None)
    wait_for(rack.is_on, "the healthy machine", timeout=900)
    took_s, pid = rack.turned_on_at() - began, world.burstd.process.pid
    figure(
        f"{kind}, {groups} hung groups, {'cold start' if is_cold else 'running'}",
        f"{took_s * 1000:.0f} ms, {len(os.listdir(f'/proc/{pid}/fd'))} descriptors, "
        f"peak {memory_mib(pid, 'VmHWM'):.1f} MiB",
    )


def run(folder, machines):
    heading(f"pod created to power-on, beside {machines} hung controllers of the same provider")
    cases = itertools.product(("redfish", "ipmi", "exec"), (1, machines), (True, False))
    with ControlPlane(folder / "plane") as plane:
        for number, (kind, groups, is_cold) in enumerate(cases):
            plane.wipe()
            with contextlib.closing(World(plane, folder / str(number))) as world:
                measure(world, kind, machines, groups, is_cold)
