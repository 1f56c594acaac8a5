"""Whatever the file now calls a machine, or wherever it says that it is, it is kept and counted."""

import shutil

import pytest

from lab.plane import ControlPlane
from lab.supplies import Pool, Programs, Singles
from lab.wait import holds, wait_for


@pytest.fixture(scope="module")
def other_plane(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("other"), controllers=None, scheduler=False) as plane:
        yield plane


def wait_no_conflict(burstd):
    wait_for(lambda: not burstd.conflicts(), "the conflicts to end")


@pytest.mark.parametrize(
    "kind, slip", [(Pool, "cluster"), (Singles, "kubeconfig"), (Pool, "kubeconfig and no state")]
)
def test_machines_looked_for_in_the_wrong_cluster_are_kept(world, other_plane, kind, slip):
    other_plane.wipe()
    supply = kind(world)
    burstd = supply.start()
    world.occupy(3)
    burstd.wait_count("work", "usable", 3)
    right = burstd.path.read_text()
    wrong = right + "max-node-provision-time = 1s\n"
    if slip == "cluster":
        wrong += f"cluster = other\n[cluster other]\nkubeconfig = {other_plane.kubeconfig()}\n"
    else:
        wrong = wrong.replace(str(world.kubeconfig), str(other_plane.kubeconfig()))
    burstd.path.write_text(wrong)
    if slip == "kubeconfig and no state":
        burstd.stop()
        shutil.rmtree(burstd.folder / "state")
        burstd.start(state=None)
    else:
        burstd.reload()
    wait_for(lambda: other_plane.kube.get("leases", "burstd", "kube-system"))
    holds(lambda: not supply.removals(), "no working machine is deleted", seconds=4)
    assert burstd.wait_conflict("elsewhere")["group"] == "work"

    burstd.path.write_text(right)
    burstd.reload()
    burstd.wait_count("work", "usable", 3)
    wait_no_conflict(burstd)
    assert (supply.alive(), supply.bought(), supply.removals()) == (3, 3, 0)


@pytest.mark.parametrize("kind", [Singles, Programs])
def test_order_in_flight_follows_its_group_to_a_new_name(world, kind):
    supply = kind(world)
    burstd = supply.start(most=1)
    slow = supply.api.fault(*supply.add, hang=True)
    world.submit("pod", "3")
    slow.wait()
    world.configure_alone(supply.text(burstd, "pool = work", 1, "renamed")).reload()
    wait_for(lambda: [group["name"] for group in burstd.status()["groups"]] == ["renamed"])
    supply.api.wait_request(*supply.look, len(supply.api.seen(*supply.look)) + 2)
    slow.release()
    world.wait_running(1)
    holds(lambda: supply.bought() == 1, "one machine, which is the group's max", seconds=1.5)
    burstd.wait_count("renamed", "usable", 1)
    wait_no_conflict(burstd)


@pytest.mark.parametrize("kind, ending", [(Pool, "it is unmanaged"), (Singles, "it is gone")])
def test_machine_that_no_group_has_any_more_counts_toward_the_cap(world, kind, ending):
    supply = kind(world)
    world.civo.add_pool("renamed")
    burstd = supply.start("cost-per-hour = 1", max_cost_per_hour=1)
    (node,) = world.occupy(1)
    burstd.wait_count("work", "usable", 1)
    world.submit("pod", "3")
    text = supply.text(burstd, "cost-per-hour = 1", name="renamed")
    world.configure_alone(text, max_cost_per_hour=1).reload()
    holds(lambda: supply.bought() == 1, "nothing is bought past the cap", seconds=2)
    conflict = burstd.wait_conflict("orphaned")
    assert node.startswith(conflict["machine"]) and "burstd.io/unmanaged" in conflict["fix"]
    shown = burstd.command("status")
    assert conflict["machine"] in shown and "burstd.io/unmanaged" in shown

    burstd.stop()
    burstd.start(state="degraded").wait_conflict("orphaned")
    holds(lambda: supply.bought() == 1, "nor after a restart")
    wait_for(lambda: burstd.status()["cost"]["per_hour"] == "1.00")

    if ending == "it is gone":
        supply.lose_all()
        world.kube.delete("nodes", node)
    else:
        mark = {"metadata": {"annotations": {"burstd.io/unmanaged": "true"}}}
        world.kube.patch("nodes", node, mark)
    wait_for(lambda: "pod" in world.kube.running(), "the waiting pod to run")
    wait_no_conflict(burstd)
    assert (supply.bought(), supply.removals()) == (2, 0)
    assert ending == "it is gone" or world.kube.running()["busy-0"] == node
