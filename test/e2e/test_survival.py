"""Crashes, restarts, reloads, failover, and an API server that comes and goes."""

import json
import shutil
import time

import pytest

from lab import objects
from lab.plane import ControlPlane
from lab.wait import holds, wait_for
from lab.world import QUICK_REMOVAL, World

POOL = "[group pool]\nmax = 5\n"
SETTLE = "settle-time = 2s"


@pytest.mark.parametrize("keeps_state", [True, False])
@pytest.mark.parametrize("step", ["intent", "order on its way", "order done", "booting"])
def test_kill_during_a_scale_up_buys_once(world, step, keeps_state):
    world.civo.add_pool("pool")
    world.civo.boot_seconds = 1
    world.start(POOL, provider=SETTLE)
    fault = {
        "intent": lambda: world.civo.fault("GET", "/clusters/", hang=True),
        "order on its way": lambda: world.civo.fault("PUT", hang=True),
        "order done": lambda: world.civo.fault("PUT", hold_reply=True),
        "booting": lambda: world.civo.fault("GET", "/clusters/", skip=1),
    }[step]()
    world.submit("pod", "3")
    fault.wait()
    world.burstd.kill()
    if not keeps_state:
        shutil.rmtree(world.burstd.folder / "state")
    world.burstd.start()
    world.wait_running(1)
    fault.release()
    holds(lambda: world.civo.created == ["pool-1"] and not world.civo.deleted)


DRAIN_STEPS = {
    "taint": ("PATCH", "/nodes/pool-1"),
    "look": ("GET", "spec.nodeName"),
    "evict": ("POST", "/eviction"),
    "delete machine": ("DELETE", "/instances/"),
    "delete node": ("DELETE", "/nodes/pool-1"),
}


@pytest.mark.parametrize("step", DRAIN_STEPS)
def test_kill_during_a_drain_still_ends_with_the_node_gone(world, step):
    world.civo.add_pool("pool", count=1)
    world.kube.create(objects.deployment("web", 2, "500m"))
    world.wait_running(2)
    world.kubelets.add("spare")
    proxy = world.proxy()
    fault = (world.civo if step == "delete machine" else proxy).fault(
        *DRAIN_STEPS[step], hold_reply=True
    )
    world.start(POOL, provider=SETTLE, **QUICK_REMOVAL)
    fault.wait()
    world.burstd.kill()
    world.burstd.start()
    world.wait_nodes("spare")
    assert set(world.wait_running(2).values()) == {"spare"}
    assert len(world.civo.seen("DELETE")) == 1


def test_wanted_node_is_put_back_when_the_state_is_lost(world):
    world.civo.add_pool("pool", count=1)
    world.start(POOL, **QUICK_REMOVAL | {"node_delete_delay_after_taint": "1h"})
    wait_for(lambda: "burstd.io/removing" in world.kube.taints("pool-1"))
    world.burstd.kill()
    (world.burstd.folder / "state/state.json").write_text('{"version": 1, "gro')
    world.submit("pod")
    world.start(POOL, provider=SETTLE)
    world.wait_untainted("pool-1")
    assert not world.kube.get("nodes", "pool-1")["spec"].get("unschedulable")
    assert world.wait_running(1) == {"pod": "pool-1"} and not world.civo.deleted
    assert (world.burstd.folder / "state/state.json.bad").read_text() == '{"version": 1, "gro'


def test_crash_loop_still_removes_an_idle_node(world):
    world.civo.add_pool("pool", count=1)
    world.wait_untainted("pool-1")
    world.configure(POOL, **QUICK_REMOVAL | {"scale_down_unneeded_time": "8s"})
    for _ in range(12):
        world.burstd.start()
        time.sleep(3)
        world.burstd.kill()
        if world.civo.deleted:
            break
    assert world.civo.deleted == ["pool-1"]


def test_state_is_not_written_while_nothing_changes(world):
    world.civo.add_pool("pool", count=1)
    world.submit("pod", "3")
    world.wait_running(1)
    world.start(POOL + "cost-per-hour = 1", provider="refresh-interval = 100ms")
    state = world.burstd.folder / "state/state.json"
    wait_for(lambda: state.exists() and "usable" in state.read_text())
    written = state.stat().st_mtime_ns
    holds(lambda: state.stat().st_mtime_ns == written, seconds=5)
    assert json.loads(state.read_text())["version"] == 1


def test_works_with_nowhere_to_write(world):
    (world.burstd.folder / "file").touch()
    world.civo.add_pool("pool")
    world.configure(POOL, state_dir="file/state").start(state="degraded")
    world.submit("pod")
    world.wait_running(1)
    assert "a restart will forget" in world.burstd.status()["problems"][0]


def test_reload_takes_a_good_file_and_refuses_a_bad_one(world):
    world.civo.add_pool("pool")
    world.start("[group pool]\nmax = 1")
    world.submit("pod", "3", 3)
    world.wait_running(1)
    world.configure("[group pool]\nmax = 2").reload()
    world.wait_running(2)
    world.configure("[group pool]\nmaxx = 3").reload()
    world.burstd.wait_state("degraded")
    assert "not reloaded" in world.burstd.command("status")
    assert world.burstd.group("pool")["max"] == 2
    world.configure("[group pool]\nmax = 3").reload()
    world.wait_running(3)
    world.burstd.wait_state("running")
    assert world.civo.orders() == [1, 2, 3]


@pytest.mark.parametrize("ending", ["kill", "stop"])
def test_standby_never_acts_until_it_takes_over(world, ending):
    world.civo.add_pool("pool")
    duration = "4s" if ending == "kill" else "1h"
    world.start(POOL, leader_elect_lease_duration=duration)
    second = world.configure(POOL, world.daemon("second"), leader_elect_lease_duration="4s").start(
        state="standby"
    )
    world.submit("first", "3")
    world.wait_running(1)
    assert "ordering" not in second.log
    getattr(world.burstd, ending)()
    world.submit("second", "3")
    world.wait_running(2)
    assert "ordering 1 node (1 -> 2)" in second.log
    assert world.civo.orders() == [1, 2]


def test_restart_takes_its_own_lease_back_but_a_twin_cannot(world):
    world.civo.add_pool("pool")
    world.start(POOL, leader_elect_lease_duration="1h")
    world.burstd.kill()
    world.burstd.start(state="running")
    twin = world.configure(POOL, world.daemon("twin"), state_dir=world.burstd.folder / "state")
    twin.start(state="standby")


def test_leader_that_cannot_renew_stops_acting(world):
    world.civo.add_pool("pool")
    proxy = world.proxy()
    world.start(POOL, leader_elect_lease_duration="2s")
    broken = proxy.fault("*", "/leases", status=500, times=None)
    world.burstd.wait_log("lost the lease")
    world.submit("pod")
    world.orders_stay([], seconds=2)
    broken.clear()
    world.wait_running(1)


def test_silent_watch_is_noticed_and_removes_nothing(world):
    world.civo.add_pool("pool")
    proxy = world.proxy()
    world.start(POOL, watch_timeout="2s", **QUICK_REMOVAL)
    proxy.flowing.clear()
    world.submit("pod", "3")
    world.wait_running(1)
    holds(lambda: not world.civo.deleted, seconds=3)


ERROR_EVENT = (
    json.dumps({"type": "ERROR", "object": {"kind": "Status", "code": 410, "message": "too old"}})
    + "\n"
)


@pytest.mark.parametrize(
    "fault",
    [
        {"status": 410},
        {"status": 200, "body": ERROR_EVENT},
        {"status": 200, "body": ERROR_EVENT.replace("410", "504")},
        {"status": 200, "body": "<html>"},
        {"status": 429, "retry_after": 1},
        {"drop": True},
    ],
)
def test_watch_recovers(world, fault):
    world.civo.add_pool("pool")
    proxy = world.proxy()
    broken = proxy.fault("GET", "/pods.*watch=true", times=2, **fault)
    world.configure(POOL).start(state=None)
    broken.wait()
    world.submit("pod")
    world.wait_running(1)
    broken.wait(2)
    world.burstd.wait_state("running")


def test_next_pod_is_served_after_the_api_server_restarts(tmp_path):
    with ControlPlane(tmp_path / "plane") as plane:
        world = World(plane, tmp_path)
        try:
            world.civo.add_pool("pool")
            world.start(POOL)
            plane.kill_server()
            world.burstd.wait_state("degraded")
            plane.start_server()
            world.submit("pod")
            world.wait_running(1)
            assert world.civo.orders() == [1]
        finally:
            world.close()
