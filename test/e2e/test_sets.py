"""All or nothing: gangs and ProvisioningRequests."""

import contextlib

import pytest

from lab import objects
from lab.kube import ApiError
from lab.wait import wait_for

CHECK = "check-capacity.autoscaling.x-k8s.io"
ATOMIC = "best-effort-atomic-scale-up.autoscaling.x-k8s.io"


def gang(size):
    return {"burstd.io/gang": "train", "burstd.io/gang-size": str(size)}


def test_gang_is_ordered_whole_or_not_at_all(world):
    world.civo.add_pool("pool")
    world.start("[group pool]\nmax = 2")
    world.submit("early", "3", 2, labels=gang(3))
    world.wait_verdict("early-0", "has 2 of its 3 pods")
    world.submit("last", "3", labels=gang(3))
    world.wait_verdict("last", "all or nothing")
    assert "at its max of 2" in world.burstd.command("why", "default/early-0")
    assert world.civo.orders() == []
    world.configure("[group pool]\nmax = 3").reload()
    world.wait_running(3)
    assert world.civo.orders() == [3]


def test_gang_that_is_partly_delivered_is_released(world):
    world.civo.add_pool("pool")
    world.kubelets.adjust = lambda machine: machine.name != "pool-3"
    world.start(
        "[group pool]\nmax = 3", max_node_provision_time="4s", node_delete_delay_after_taint="0s"
    )
    world.kube.create(objects.deployment("train", 3, "3", labels=gang(3) | {"app": "train"}))
    wait_for(lambda: sorted(world.civo.deleted) == ["pool-1", "pool-2", "pool-3"])
    assert "only partly delivered" in world.burstd.log
    assert world.civo.orders() == [3]


@pytest.fixture
def ask(world):
    definition = objects.custom_resource_definition(
        "autoscaling.x-k8s.io", "v1", "ProvisioningRequest", "provisioningrequests"
    )
    with contextlib.suppress(ApiError):
        world.kube.create(definition)

    def is_served():
        with contextlib.suppress(ApiError):
            return world.kube.list("provisioningrequests") == []

    wait_for(is_served)
    world.kube.create(
        {
            "kind": "PodTemplate",
            "metadata": {"name": "worker"},
            "template": objects.template("worker", "3"),
        }
    )

    def create(name, kind, count):
        spec = {
            "provisioningClassName": kind,
            "podSets": [{"podTemplateRef": {"name": "worker"}, "count": count}],
        }
        world.kube.create(
            {
                "apiVersion": "autoscaling.x-k8s.io/v1",
                "kind": "ProvisioningRequest",
                "metadata": {"name": name},
                "spec": spec,
            }
        )

        def conditions():
            status = world.kube.get("provisioningrequests", name).get("status", {})
            return {each["type"]: each["status"] for each in status.get("conditions", [])}

        return conditions

    return create


def test_check_capacity_books_room_and_buys_nothing(world, ask):
    world.civo.add_pool("pool", count=2)
    world.wait_untainted("pool-1", "pool-2")
    world.start("[group pool]\nmax = 9")
    first = ask("first", CHECK, 2)
    wait_for(lambda: first() == {"Accepted": "True", "Provisioned": "True"})
    second = ask("second", CHECK, 1)
    wait_for(lambda: second() == {"Accepted": "True", "Provisioned": "False"})
    assert "its room is needed" in world.burstd.command("why", "node/pool-1")

    status = world.kube.get("provisioningrequests", "first")["status"]
    for condition in status["conditions"]:
        condition["lastTransitionTime"] = "2020-01-01T00:00:00Z"
    world.kube.patch("provisioningrequests", "first/status", {"status": status})
    wait_for(lambda: first().get("BookingExpired") == "True" and second()["Provisioned"] == "True")
    assert world.civo.orders() == []


def test_atomic_request_gets_all_or_nothing(world, ask):
    world.civo.add_pool("pool")
    world.start("[group pool]\nmax = 3")
    too_big = ask("too-big", ATOMIC, 4)
    wait_for(lambda: too_big().get("Provisioned") == "False")
    assert world.civo.orders() == []
    fits = ask("fits", ATOMIC, 3)
    world.submit(
        "consumer",
        "3",
        3,
        annotations={"autoscaling.x-k8s.io/consume-provisioning-request": "fits"},
    )
    wait_for(lambda: fits().get("Provisioned") == "True")
    world.wait_running(3)
    assert world.civo.orders() == [3]
    assert "all is well" in world.burstd.command("check")
