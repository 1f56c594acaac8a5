"""Churn, reloads and API server restarts, held to 50m of CPU and 64 MiB where that is allowed."""

import contextlib
import os
import time
from pathlib import Path

from bench import population
from bench.figures import cpu_seconds, figure, heading, memory_mib
from lab import objects
from lab.burstd import RELEASE
from lab.plane import ControlPlane
from lab.wait import wait_for
from lab.world import QUICK_REMOVAL, World

NODES = 100
CHURNED_IN_A_ROUND = 100
ROUNDS_BETWEEN_RESTARTS = 5
REPORTS = 10
CGROUPS = Path("/sys/fs/cgroup")
LIMITS_V1 = {"cpu": {"cpu.cfs_quota_us": "5000"}, "memory": {"memory.limit_in_bytes": "64M"}}
LIMITS_V2 = {".": {"cpu.max": "5000 100000", "memory.max": "64M"}}


def confined(command, stack):
    """The command, in control groups of its own."""
    joins = []
    is_v2 = (CGROUPS / "cgroup.controllers").exists()
    for controller, limits in (LIMITS_V2 if is_v2 else LIMITS_V1).items():
        group = CGROUPS / controller / f"burstd-soak-{os.getpid()}"
        group.mkdir()
        stack.callback(group.rmdir)
        for name, value in limits.items():
            (group / name).write_text(value)
        joins.append(f"echo $$ >{group}/cgroup.procs")
    return ["sh", "-ec", "; ".join([*joins, 'exec "$0" "$@"']), *command]


def one_round(world, number):
    """Pods come and go, a pool grows from zero and returns to it, and the file is read again."""
    resident = NODES * population.PODS_PER_NODE
    world.kube.create(objects.pod(f"job{number}", "3", nodeSelector={"lane": "soak"}))
    wait_for(lambda: world.kubelets.up)
    for old in range(number * CHURNED_IN_A_ROUND, (number + 1) * CHURNED_IN_A_ROUND):
        world.kube.delete("pods", population.pod(old)["metadata"]["name"])
        new = population.pod(old + resident)
        new["spec"]["nodeName"] = population.pod(old % resident)["spec"]["nodeName"]
        world.kube.create(new)
        time.sleep(0.1)
    world.burstd.reload()
    world.kube.delete("pods", f"job{number}")
    wait_for(lambda: not world.kubelets.up, "the node to be given back")
    if number % ROUNDS_BETWEEN_RESTARTS == ROUNDS_BETWEEN_RESTARTS - 1:
        world.plane.kill_server()
        world.plane.start_server()
    world.burstd.wait_state("running")


def run(folder, minutes):
    heading(f"a soak of {minutes} minutes on a real API server, {NODES} nodes")
    with contextlib.ExitStack() as stack:
        plane = stack.enter_context(ControlPlane(folder / "plane", controllers=False))
        population.fill(plane.kube, NODES)
        try:
            program = confined([RELEASE], stack)
            figure("held to", "50m of CPU and 64 MiB")
        except OSError as error:
            program = [RELEASE]
            figure("held to", f"nothing: {error}")
        world = stack.enter_context(contextlib.closing(World(plane, folder)))
        population.add_base_pool(world.civo, NODES)
        world.civo.add_pool("soak", labels={"lane": "soak"})
        world.burstd.program = program
        groups = f"{population.BASE_GROUP}min = {NODES}\n[group soak]\nmax = 3\n"
        pid = world.start(groups, **QUICK_REMOVAL).process.pid
        began, rounds = time.monotonic(), 0
        for report in range(1, REPORTS + 1):
            while time.monotonic() < began + minutes * 60 * report / REPORTS:
                one_round(world, rounds)
                rounds += 1
            descriptors = len(os.listdir(f"/proc/{pid}/fd"))
            figure(
                f"after {rounds} rounds", f"{memory_mib(pid):.1f} MiB, {descriptors} descriptors"
            )
        figure("CPU", f"{cpu_seconds(pid) / (time.monotonic() - began) * 1000:.0f}m")
        assert len(world.civo.created) == len(world.civo.deleted) == rounds
