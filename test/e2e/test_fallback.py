"""Priorities, and what happens when the preferred group fails."""

import pytest
import yaml

from lab.civo import Civo
from lab.wait import wait_for

GROUPS = "[group spot]\nmax = 5\npriority = 50\n[group steady]\nmax = 5\npriority = 10\n"
UNRANKED = "[group spot]\nmax = 5\n[group steady]\nmax = 5\n"


@pytest.fixture
def spot(world):
    world.civo.add_pool("steady")
    return world.civo.add_pool("spot")


@pytest.mark.parametrize("code", ["quota_limit_reached", "out_of_capacity"])
def test_refusal_falls_back_and_backoff_survives_a_crash(world, spot, code):
    spot.refusal = code
    world.start(GROUPS)
    world.submit("pod", "3")
    assert world.wait_running(1) == {"pod": "steady-1"}
    assert code in wait_for(lambda: world.burstd.group("spot").get("backoff"))["error"]
    world.burstd.kill()
    world.burstd.start()
    world.submit("only-spot", nodeSelector={"kubernetes.civo.com/civo-node-pool": "spot"})
    world.wait_verdict("only-spot", code)
    assert "backed off for " in world.burstd.command("why", "default/only-spot")
    assert world.civo.orders("spot") == [1]


def test_backoff_doubles_up_to_its_limit(world, spot):
    spot.refusal = "out_of_capacity"
    world.start(
        "[group spot]\nmax = 1",
        initial_node_group_backoff_duration="500ms",
        max_node_group_backoff_duration="2s",
    )
    world.submit("pod")
    world.burstd.wait_log("backing off for 2s", 2)
    assert (
        world.burstd.log.count("backing off for 500ms")
        == world.burstd.log.count("backing off for 1s")
        == 1
    )


def test_machine_that_never_joins_is_deleted_and_replaced(world, spot):
    world.kubelets.add("master", "100m")
    world.kubelets.adjust = lambda machine: not machine.name.startswith("spot")
    world.start(GROUPS.replace("priority = 50", "priority = 50\nmax-node-provision-time = 2s"))
    world.submit("pod")
    assert world.wait_running(1) == {"pod": "steady-2"}
    wait_for(lambda: world.civo.deleted == ["spot-1"])


def test_groups_that_never_deliver_are_each_tried_once(world):
    groups = "[group steady]\nmax = 5\npriority = 10\n"
    world.civo.add_pool("steady")
    for name in ("a", "b", "c"):
        world.civo.add_pool(name, delivers=False)
        groups += f"[group {name}]\nmax = 5\npriority = 50\nmax-node-provision-time = 1500ms\n"
    world.start(groups, initial_node_group_backoff_duration="1s")
    world.submit("pod")
    assert world.wait_running(1) == {"pod": "steady-1"}
    wait_for(lambda: [world.civo.orders(name) for name in "abc"] == [[1, 0]] * 3)


def test_half_filled_order_keeps_its_good_node(world, spot):
    world.start(GROUPS.replace("priority = 50", "priority = 50\nmax-node-provision-time = 3s"))
    world.submit("first", "3")
    world.wait_running(1)
    spot.delivers = False
    world.submit("second", "3")
    assert world.wait_running(2) == {"first": "spot-1", "second": "steady-2"}
    assert world.civo.orders("spot") == [1, 2]


@pytest.mark.parametrize(
    "fault",
    [{"lose_reply": True}, {"drop": True}, {"status": 502, "act": True}, {"malformed": True}],
)
def test_lost_reply_is_looked_into_before_anything_else(world, spot, fault):
    world.start(GROUPS)
    world.civo.fault("PUT", "/pools/spot", **fault)
    world.submit("pod", "3")
    assert world.wait_running(1) == {"pod": "spot-1"}
    assert world.civo.created == ["spot-1"]
    assert set(world.civo.orders()) == {1}


def test_hanging_provider_holds_up_no_other(world, spot):
    stuck = world.provider(Civo(world.plane.ca))
    stuck.fault(hang=True, times=None)
    groups = (
        stuck.section(world.burstd.folder, "stuck")
        + "[group a]\nprovider = stuck\nmax = 5\npriority = 99\n"
    )
    world.configure(groups + "[group steady]\nprovider = civo\nmax = 5").start(state=None)
    world.submit("pod")
    assert world.wait_running(1) == {"pod": "steady-1"}
    world.burstd.wait_state("degraded")


def test_priority_file_follows_a_volume_and_keeps_the_last_good_list(world, spot):
    volume = world.burstd.folder

    def publish(version, text):
        (volume / version).mkdir()
        (volume / version / "priorities").write_text(text)
        (volume / "..data_tmp").symlink_to(version)
        (volume / "..data_tmp").replace(volume / "..data")

    publish("one", "10: ['.*']\n50: ['^st']")
    (volume / "priorities").symlink_to("..data/priorities")
    world.start(UNRANKED, priority_file="priorities")
    world.submit("first", "3")
    assert world.wait_running(1)["first"] == "steady-1"
    publish("two", yaml.dump({"kind": "ConfigMap", "data": {"priorities": '"70":\n  - (?i)POT'}}))
    wait_for(lambda: world.burstd.group("spot")["priority"] == 70)
    publish("three", "90: ['(?=steady)']")
    world.burstd.wait_state("degraded")
    assert "look-ahead" in world.burstd.status()["problems"][0]
    world.burstd.stop()
    world.burstd.start(state="degraded")
    world.submit("second", "3")
    assert world.wait_running(2)["second"] == "spot-2"


def test_priorities_and_status_as_config_maps(world, spot):
    metadata = {"name": "cluster-autoscaler-priority-expander", "namespace": "kube-system"}
    world.kube.create(
        {
            "kind": "ConfigMap",
            "metadata": metadata,
            "data": {"priorities": "9: [spot]\n5: [steady]"},
        }
    )
    spot.refusal = "quota_limit_reached"
    world.start(
        UNRANKED,
        priority_configmap="kube-system/cluster-autoscaler-priority-expander",
        status_configmap="lab:kube-system/cluster-autoscaler-status",
    )
    world.submit("pod")
    world.wait_running(1)

    def groups():
        found = world.kube.get("configmaps", "cluster-autoscaler-status", "kube-system")
        return {
            group["name"]: group for group in yaml.safe_load(found["data"]["status"])["nodeGroups"]
        }

    wait_for(lambda: groups()["steady"]["health"]["nodeCounts"]["registered"]["ready"] == 1)
    assert groups()["spot"]["scaleUp"]["status"] == "Backoff"
    assert "quota_limit_reached" in groups()["spot"]["scaleUp"]["backoffInfo"]["errorMessage"]
    assert groups()["steady"]["health"]["cloudProviderTarget"] == 1
