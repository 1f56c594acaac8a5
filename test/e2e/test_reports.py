"""What burstd says that it would do, and of its bounds, is what holds when it runs."""

from collections.abc import Callable
from dataclasses import dataclass

import pytest
import yaml

from lab import surface
from lab.process import free_port
from lab.scenes import FIXTURES, Scene
from lab.supplies import TIMING, Pool
from lab.wait import holds, wait_for


@dataclass
class Chore:
    """Something that a running daemon would do now. `name` is what it is done to."""

    name: str
    is_done: Callable


def failed_machine(world):
    world.kubelets.adjust = lambda machine: machine.name == "work-1"
    world.civo.boot_seconds = 0
    world.civo.add_pool("work", count=2).instances[1]["status"] = "ERROR"
    world.occupy(1)
    world.configure("[group work]\nmax = 4", provider=TIMING)
    return Chore("work-2", lambda: world.civo.deleted == ["work-2"])


def unfilled_order(world):
    pool = world.civo.add_pool("work", delivers=False)
    world.start("[group work]\nmax = 4", provider=TIMING)
    world.submit("pod")
    wait_for(lambda: pool.count == 1)
    world.kube.delete("pods")
    holds(lambda: pool.count == 1, seconds=1)
    world.burstd.stop()
    world.configure("[group work]\nmax = 4\nmax-node-provision-time = 1s", provider=TIMING)
    return Chore("work", lambda: pool.count == 0)


def empty_pool(world):
    world.start("[group work]\nmax = 4\nsizes = g4s.kube.large", provider=TIMING)
    world.occupy(1)
    world.burstd.stop()
    (name,) = world.civo.pools
    world.kube.delete("pods")
    world.kube.delete("nodes")
    with world.civo.lock:
        world.civo.resize(name, 0)
    (world.burstd.folder / "state/state.json").unlink()
    return Chore(name, lambda: not world.civo.pools)


def node_of_a_deleted_machine(world):
    Scene.rebuild(world, FIXTURES / "0.1.0/scenes/removal-done-pool")
    return Chore("work-2", lambda: world.kube.names("nodes") == ["work-1"])


CHORES = {
    "clean-up": failed_machine,
    "take-back": unfilled_order,
    "delete-pool": empty_pool,
    "delete-node": node_of_a_deleted_machine,
}


@pytest.mark.parametrize("action", CHORES)
def test_plan_and_dry_run_show_what_run_then_does(world, action):
    burstd, proxy = world.burstd, world.proxy()
    chore = CHORES[action](world)

    def changes():
        writes = [r for r in world.civo.requests + proxy.requests if r.method != "GET"]
        return len(writes), [path.read_text() for path in burstd.folder.glob("state/*.json")]

    def told():
        lines = burstd.log.splitlines()
        return [line for line in lines if "dry run: would be" in line and chore.name in line]

    before = changes()
    burstd.start("--dry-run", state=None)
    wait_for(told, "the dry run to tell of it")
    holds(lambda: len(told()) == 1, "it is told once")
    burstd.stop()
    (planned,) = (each for each in burstd.plan()["actions"] if each["action"] == action)
    assert planned["group"].startswith("work") and planned["reason"]
    assert chore.name in (planned["target"], planned["group"])
    assert chore.name in burstd.command("plan", status=None)
    assert changes() == before and not chore.is_done()

    burstd.start(state=None)
    wait_for(chore.is_done, "the daemon to do it")


def test_metrics_and_status_configmap_give_the_bounds_of_the_schedule(world):
    port, name = free_port(), "cluster-autoscaler-status"
    settings = {"address": f"127.0.0.1:{port}", "status_configmap": f"kube-system/{name}"}
    Pool(world).start("schedule = Mon-Sun min=1 max=2", 5, **settings)
    world.burstd.wait_count("work", "usable", 1)
    metrics = surface.metrics(port)
    gauge = 'cluster_autoscaler_node_group_{}_count{{node_group="work"}}'
    found = wait_for(lambda: world.kube.get("configmaps", name, "kube-system"))
    health = yaml.safe_load(found["data"]["status"])["nodeGroups"][0]["health"]
    bounds = {
        "metrics": (metrics[gauge.format("min")], metrics[gauge.format("max")]),
        "configmap": (health["minSize"], health["maxSize"]),
    }
    assert bounds == {"metrics": (1, 2), "configmap": (1, 2)}
