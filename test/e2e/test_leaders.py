"""No decision outlives its Lease or its evidence, and any leader carries on what another began."""

import json
import shutil
import time

import pytest

from lab.supplies import Pool, Servers, Singles
from lab.wait import holds, wait_for
from lab.world import QUICK_REMOVAL

REMOVING, ASLEEP = "burstd.io/removing", "burstd.io/asleep"
LEASE_S = 3
SHORT_LEASE = {"leader_elect_lease_duration": f"{LEASE_S}s"}
CIVO_IS_BUSY = {"status": 400, "body": {"code": "cannot_scale_already_rescaling_cluster"}}


def annotations(world, node):
    return world.kube.get("nodes", node)["metadata"].get("annotations", {})


def test_removal_queued_before_the_lease_was_lost_is_dropped(world):
    pool = Pool(world)
    first = pool.start(**QUICK_REMOVAL | SHORT_LEASE)
    nodes = world.occupy(2)
    held = world.civo.fault("DELETE", hold_reply=True)
    world.kube.delete("pods")
    held.wait()
    (spared,) = set(nodes) - set(world.civo.deleted)
    wait_for(lambda: REMOVING in world.kube.taints(spared))
    holds(lambda: pool.removals() == 1, "the second removal waits for the first")
    first.freeze()

    second = pool.start(daemon=world.daemon("second"), state=None, scale_down="off", **SHORT_LEASE)
    world.wait_untainted(spared)
    world.submit("pod", "3")
    assert world.wait_running(1) == {"pod": spared}
    second.stop()
    leases = first.log.count("took the lease")
    held.release()
    first.thaw()
    first.wait_log("took the lease", leases + 1)
    holds(lambda: pool.alive() == 1, "the node that is back at work stays", seconds=3)
    assert pool.removals() == 1 and not world.kube.taints(spared)


@pytest.mark.parametrize("kind, moment", [(Pool, "look"), (Servers, "look"), (Singles, "retry")])
def test_leader_frozen_past_its_lease_sends_no_removal(world, kind, moment):
    """It hears nothing of its Lease afterwards, so only its own clock can tell it."""
    supply, proxy = kind(world), world.proxy()
    supply.timing = "refresh-interval = 1h\n"
    burstd = supply.start(**QUICK_REMOVAL | SHORT_LEASE)
    (node,) = world.occupy(1)
    burstd.wait_count("work", "usable", 1)

    def is_drained(request):
        return proxy.seen("GET", "spec.nodeName")

    def freeze(request):
        burstd.freeze()

    if moment == "look":
        last = supply.api.fault("GET", is_drained, before=freeze)
    else:
        last = supply.api.fault(*supply.remove, before=freeze, status=429, retry_after=1)
    world.kube.delete("pods")
    last.wait()
    sent = supply.removals()
    proxy.fault("*", "/leases", hang=True, drop=True, times=None)
    time.sleep(LEASE_S)
    burstd.thaw()
    holds(lambda: supply.removals() == sent, "the deposed leader sends nothing", seconds=2.5)
    assert supply.alive() == 1 and world.kube.get("nodes", node)
    proxy.clear_faults()


def test_pod_that_lands_between_two_tries_stops_the_removal(world):
    pool = Pool(world)
    pool.start(**QUICK_REMOVAL)
    (node,) = world.occupy(1)
    busy = world.civo.fault("DELETE", times=None, **CIVO_IS_BUSY)
    world.kube.delete("pods")
    busy.wait()
    world.submit("late", "3", nodeName=node)
    # The Node's pods are read again every 3 s.
    time.sleep(3.5)
    busy.clear()
    holds(lambda: pool.alive() == 1, "the node with a pod stays", seconds=2.5)
    world.wait_untainted(node)
    assert world.kube.running() == {"late": node}


@pytest.mark.parametrize("kind", [Servers, Pool])
def test_standby_lets_no_pod_onto_a_machine_that_is_going(world, kind):
    supply = kind(world)
    supply.slow_removals(admits=False)
    first = supply.start(**QUICK_REMOVAL)
    (node,) = world.occupy(1)
    second = supply.start(daemon=world.daemon("second"), state="standby", **SHORT_LEASE)
    second.wait_count("work", "usable", 1)
    world.kube.delete("pods")
    supply.api.wait_request(*supply.remove)
    holds(lambda: REMOVING in world.kube.taints(node))
    first.stop()
    second.wait_log("took the lease")
    world.submit("pod", "3", nodeSelector={"kubernetes.io/hostname": node})
    holds(lambda: not world.kube.running(), "no pod lands on the dying machine", seconds=3)
    marks = annotations(world, node)
    assert json.loads(marks["burstd.io/removal"])["step"] == "accepted"
    assert marks["burstd.io/owner"] == "kube-system/burstd"

    world.kube.delete("pods")
    supply.finish_removals()
    if kind is Servers:
        wait_for(lambda: ASLEEP in world.kube.taints(node), "the server to sleep")
    else:
        wait_for(lambda: not world.kube.get("nodes", node), "the Node to be deleted")
    assert supply.removals() == 1


@pytest.mark.parametrize(
    "kind, step", [(Servers, "draining"), (Servers, "sending"), (Pool, "sending")]
)
def test_restart_without_state_carries_a_removal_on(world, kind, step):
    """With the default timers, which would leave a node that looked new alone for minutes."""
    supply, proxy = kind(world), world.proxy()
    burstd = supply.start(**QUICK_REMOVAL)
    (node,) = world.occupy(1)
    if step == "draining":
        stuck = proxy.fault("GET", "spec.nodeName", hang=True, drop=True)
    else:
        stuck = supply.api.fault(*supply.remove, hang=True, drop=True)
    world.kube.delete("pods")
    stuck.wait()
    burstd.kill()
    marks, lost = annotations(world, node), supply.removals()
    shutil.rmtree(burstd.folder / "state")
    supply.start(state=None, node_delete_delay_after_taint="200ms")
    wait_for(lambda: not supply.alive(), "the removal to be carried on")
    assert supply.removals() == lost + 1
    assert json.loads(marks["burstd.io/removal"])["step"] == step


def test_next_leader_counts_an_order_that_no_list_shows_yet(world):
    cloud = Singles(world)
    first = cloud.start(**SHORT_LEASE)
    slow = cloud.api.fault(*cloud.add, hang=True)
    world.submit("pod", "3")
    slow.wait()
    lease = world.kube.get("leases", "burstd", "kube-system")
    first.kill()
    second = cloud.start(daemon=world.daemon("second"), state=None, **SHORT_LEASE)
    second.wait_log("took the lease")
    time.sleep(1)
    slow.release()
    world.wait_running(1)
    holds(lambda: cloud.bought() == 1, "one machine for one pod")
    assert cloud.api.created[0] in lease["metadata"]["annotations"]["burstd.io/orders"]


def neighbour(world, text):
    """Starts a burstd with a Lease of its own. Returns it, and the proxy that sees its requests."""
    proxy, daemon = world.proxy(), world.daemon("neighbour")
    # The rights that we ship name one Lease.
    world.kubeconfig = world.plane.kubeconfig(
        "admin", daemon.folder / "kubeconfig", {"server": proxy.url}
    )
    world.stack.callback(world.kube.delete, "leases", "neighbour", "kube-system")
    world.configure(text, daemon, leader_elect_resource_name="neighbour").start(state=None)
    daemon.wait_log("took the lease")
    return daemon, proxy


@pytest.mark.parametrize("its_pool", ["other", "work"])
def test_daemon_with_another_lease_leaves_a_removal_alone(world, its_pool):
    pool = Pool(world)
    world.civo.add_pool("work", count=1)
    world.civo.add_pool("other")
    pool.start(**QUICK_REMOVAL | {"node_delete_delay_after_taint": "1h"})
    wait_for(lambda: REMOVING in world.kube.taints("work-1"))
    daemon, proxy = neighbour(world, f"[group {its_pool}]\nmax = 4")
    holds(lambda: not proxy.seen("PATCH", "/nodes/"), "the marks are left alone", seconds=2)
    assert REMOVING in world.kube.taints("work-1") and not pool.removals()
    if its_pool == "work":
        assert daemon.wait_conflict("foreign")["machine"] == "work-1"
    else:
        daemon.wait_state("running")


def test_daemon_with_another_lease_leaves_a_sleeping_server_alone(world):
    rack = Servers(world)
    rack.servers[0].power_on()
    world.civo.add_pool("other")
    rack.start(**QUICK_REMOVAL)
    wait_for(lambda: ASLEEP in world.kube.taints("m1"))
    daemon, proxy = neighbour(world, "[group other]\nmax = 4")
    daemon.wait_state("running")
    holds(lambda: not proxy.seen("PATCH", "/nodes/"), "the taint is left alone", seconds=2)
