"""The largest things that real clusters and clouds bring, and what happens past the limits."""

import os

from bench.figures import memory_mib
from lab import azure, objects
from lab.burstd import RELEASE
from lab.rack import Redfish, Server
from lab.wait import holds, wait_for
from lab.world import QUICK_REMOVAL


def bulky_pod(name, node, filler):
    pod = objects.pod(name, "3", nodeName=node)
    pod["spec"]["containers"][0]["env"] = [{"name": "FILLER", "value": filler}]
    return pod


def test_object_past_the_limit_keeps_only_its_own_node(world):
    world.civo.add_pool("pool", count=3)
    world.wait_nodes("pool-1", "pool-2", "pool-3")
    world.kube.create(bulky_pod("largest", "pool-1", "a" * 1_450_000))
    # The API server writes each of these as six bytes.
    world.kube.create(bulky_pod("too-large", "pool-2", "<" * 800_000))
    world.configure("[group pool]\nmax = 4", scheduler_patience="2s", **QUICK_REMOVAL)
    world.burstd.start(state="degraded")
    world.burstd.wait_log("cannot read Pod default/too-large: an object is larger than 4096 KiB")
    wait_for(lambda: world.civo.deleted)
    holds(lambda: world.civo.deleted == ["pool-3"], seconds=3)
    assert "76% of its CPU" in world.burstd.command("why", "node/pool-1", status=None)
    world.submit("next", "3", nodeSelector={"kubernetes.io/os": "linux"}, count=2)
    world.wait_running(4)


def test_rack_of_500_controllers(world):
    servers = [Server(f"m{number}", world.kubelets) for number in range(500)]
    rack = world.provider(Redfish(servers, ca=world.plane.ca))
    group = "[group metal]\nprovider = rack\nresources = cpu=4\n"
    pid = (
        world.configure_alone(rack.section(world.burstd.folder) + group)
        .start(state=None)
        .process.pid
    )
    most = 0
    while (
        not world.burstd.status().get("groups") or world.burstd.group("metal")["counts"]["unknown"]
    ):
        most = max(most, len(os.listdir(f"/proc/{pid}/fd")))
    assert world.burstd.group("metal")["counts"]["asleep"] == 500
    assert most < 100
    world.submit("pod")
    world.wait_running(1)


def test_azures_list_of_sizes_is_never_held_whole(world):
    arm = world.provider(azure.Azure(world.plane.ca, world.kubelets))
    arm.sku_padding = [{"name": f"Capability{i}", "value": "False"} for i in range(220)]
    arm.pools["pool"] = azure.Pool("Uniform")
    world.burstd.program = [RELEASE]
    world.configure_alone(arm.section(world.burstd.folder) + "[group pool]\nmax = 1").start()
    world.submit("pod")
    world.wait_running(1)
    assert memory_mib(world.burstd.process.pid, "VmHWM") < 8


def test_endless_reply_is_refused(world):
    world.civo.add_pool("pool")
    endless = iter(lambda: b" " * 65536, None)
    world.civo.fault("GET", "/clusters/", status=200, body=endless)
    world.burstd.program = [RELEASE]
    world.configure("[group pool]\nmax = 1").start(state=None)
    world.burstd.wait_log("larger than 16")
    world.submit("pod")
    world.wait_running(1)
    assert memory_mib(world.burstd.process.pid, "VmHWM") < 48
