"""A provider says one thing and a kubelet another: the machine is kept, counted and reported."""

import pytest

from lab import azure, surface
from lab.objects import AUTOSCALER
from lab.process import free_port
from lab.supplies import TIMING, Pool, Programs, Servers, Singles, lie
from lab.wait import holds, wait_for
from lab.world import QUICK_REMOVAL

ASLEEP = "burstd.io/asleep"
UNMANAGED = {"metadata": {"annotations": {"burstd.io/unmanaged": "true"}}}
PINNED = {"annotations": {AUTOSCALER + "safe-to-evict": "false"}}
# Longer than settle-time and a list or two, after which a provider's word would be believed.
LIE_S = 3.5


def wait_agreement(world, usable):
    world.burstd.wait_count("work", "usable", usable)
    wait_for(lambda: not world.burstd.conflicts(), "the conflicts to end")
    world.burstd.wait_state("running")


def running_server(world, more="", **settings):
    rack = Servers(world, 1)
    rack.servers[0].power_on()
    world.occupy(1, **PINNED)
    rack.start(more, 1, **settings).wait_count("work", "usable", 1)
    return rack


@pytest.mark.parametrize("shown", ["nothing", "a count of 1"])
def test_pool_that_looks_smaller_gets_no_lower_count(world, shown):
    pool = Pool(world)
    world.civo.add_pool("work", count=4)
    world.occupy(4)
    pool.start(most=5)
    if shown == "nothing":
        wrong = pool.list_nothing()
    else:
        wrong = lie(pool.api, pool.look, lambda body: body["required_pools"][0].update(count=1))
    wrong.wait(2)
    world.submit("pod", "3")
    holds(lambda: not world.civo.deleted, "no working machine is destroyed", LIE_S)
    assert not world.civo.orders()
    assert world.burstd.wait_conflict("smaller")["group"] == "work"
    wrong.clear()
    world.wait_running(5)
    wait_agreement(world, 5)
    assert world.civo.orders() == [5]


def test_scale_set_that_looks_empty_gets_no_lower_capacity(world):
    arm = world.provider(azure.Azure(world.plane.ca, world.kubelets))
    arm.pools["work"] = azure.Pool("Uniform")
    text = arm.section(world.burstd.folder) + TIMING + "[group work]\nmax = 4"
    world.configure_alone(text).start()
    world.occupy(3)
    world.burstd.wait_count("work", "usable", 3)
    orders = len(arm.seen("PATCH"))
    lie(arm, ("GET", r"/work/virtualMachines\?"), lambda page: page.update(value=[]))
    lie(arm, ("GET", r"/work\?"), lambda scale_set: scale_set["sku"].update(capacity=0)).wait()
    world.submit("pod", "3")
    holds(lambda: len(arm.seen("PATCH")) == orders, "no capacity is sent", LIE_S + 1)
    world.burstd.wait_conflict("smaller")
    arm.clear_faults()
    world.wait_running(4)
    assert len(arm.created) == 4


def test_server_read_as_off_once_is_not_woken_and_shut_down(world):
    rack = running_server(world, "max-node-provision-time = 2s")
    world.submit("pod", "3")
    world.wait_verdict("pod", "blocked")
    rack.say_off("m1", times=1).wait()
    holds(lambda: rack.alive(), "the working server stays on", seconds=5)
    assert not rack.api.seen("POST")
    wait_agreement(world, 1)


def test_server_read_as_off_once_keeps_no_taint(world):
    rack = running_server(world)
    rack.say_off("m1", times=1).wait()
    rack.api.wait_request(*rack.look, len(rack.api.seen(*rack.look)) + 3)
    assert not world.kube.taints("m1")
    world.burstd.stop()
    world.burstd.start()
    holds(lambda: not world.kube.taints("m1"), "no taint after a restart")
    wait_agreement(world, 1)


@pytest.mark.parametrize(
    "kind, more, most", [(Programs, "min = 3", 3), (Singles, "min = 3", 6), (Singles, "", 6)]
)
def test_machines_left_out_of_a_list_still_count(world, kind, more, most):
    """Toward min, max and the cap."""
    supply = kind(world)
    supply.start(f"cost-per-hour = 1\n{more}", most, max_cost_per_hour=3)
    world.occupy(3)
    world.burstd.wait_count("work", "usable", 3)
    if not more:
        world.submit("pod", "3")
    wrong = supply.list_nothing()
    wrong.wait()
    holds(lambda: supply.bought() == 3, "nothing is bought", LIE_S + 1)
    wait_for(lambda: len(world.burstd.conflicts("missing")) == 3)
    assert world.burstd.status()["cost"]["per_hour"] == "3.00"
    wrong.clear()
    wait_agreement(world, 3)
    assert (supply.bought(), supply.removals(), len(world.kube.names("nodes"))) == (3, 0, 3)


@pytest.mark.parametrize("kind", [Pool, Singles])
def test_accepted_deletion_is_not_repeated_while_the_machine_is_listed(world, kind):
    supply = kind(world)
    supply.slow_removals(admits=False)
    supply.start(**QUICK_REMOVAL)
    idle, *busy = world.occupy(3)
    world.kube.delete("pods", "busy-0")
    supply.api.wait_request(*supply.remove)
    holds(lambda: supply.removals() == 1, "one deletion", seconds=5)
    assert "burstd.io/removing" in world.kube.taints(idle)
    world.burstd.wait_conflict("lingering")
    supply.finish_removals()
    world.wait_nodes(*busy)
    wait_agreement(world, 2)
    assert (supply.alive(), supply.removals()) == (2, 1)


def server_under_a_longer_name(world):
    rack = Servers(world, 1)
    world.kubelets.adjust = lambda machine: setattr(machine, "name", "m1.example.net")
    rack.start("max-node-provision-time = 2s", 1)
    assert world.occupy(1) == ["m1.example.net"]
    return rack


def test_server_that_joins_under_a_longer_name_is_kept(world):
    rack = server_under_a_longer_name(world)
    holds(lambda: rack.alive(), "the working server stays on", seconds=4)
    conflict = world.burstd.wait_conflict("unmatched")
    assert "m1.example.net" in conflict["message"] + conflict["fix"]
    assert not rack.removals()


def test_naming_the_section_after_the_node_ends_that_conflict(world):
    rack = server_under_a_longer_name(world)
    world.burstd.wait_conflict("unmatched")
    path = world.burstd.path
    path.write_text(path.read_text().replace("[machine m1]", "[machine m1.example.net]"))
    world.burstd.reload()
    wait_agreement(world, 1)
    assert not rack.removals()


@pytest.mark.parametrize("kind", ["off", "missing"])
def test_conflict_shows_in_status_why_plan_an_event_and_a_metric(world, kind):
    port = free_port()
    supply = Servers(world) if kind == "off" else Singles(world)
    burstd = supply.start(address=f"127.0.0.1:{port}")
    (node,) = world.occupy(1)
    burstd.wait_count("work", "usable", 1)
    wrong = supply.say_off(node) if kind == "off" else supply.list_nothing()
    conflict = burstd.wait_conflict(kind)
    message, gauge = conflict["message"], f'burstd_conflicts{{kind="{kind}"}}'
    assert (conflict["cluster"], conflict["group"]) == ("lab", "work")
    assert node.startswith(conflict["machine"]) and message and conflict["fix"]

    assert burstd.status()["state"] == "degraded" and burstd.wait_problem(message)
    machines = burstd.group("work")["machines"]
    assert [each["name"] for each in machines if message in each.get("note", "")] == [node]
    assert message in burstd.command("status")
    # `why` and `plan` go by the state file, which may be a moment behind.
    wait_for(lambda: message in burstd.command("why", f"node/{node}", status=None), "why to say it")
    assert [each["kind"] for each in burstd.plan()["conflicts"]] == [kind]
    wait_for(lambda: world.kube.events(node, "MachineConflict"), "the event")
    events = world.kube.list("events", query="fieldSelector=reason=MachineConflict")
    assert {event["type"] for event in events} == {"Warning"}
    assert surface.metrics(port)[gauge] == 1
    assert not world.kube.taints(node)

    wrong.clear()
    wait_agreement(world, 1)
    assert not surface.metrics(port).get(gauge)


def test_server_that_really_is_off_sleeps_once_its_node_agrees(world):
    rack = Servers(world, 1)
    rack.servers[0].power_on()
    world.wait_untainted("m1")
    rack.start(most=1).wait_count("work", "usable", 1)
    rack.servers[0].on = False
    world.burstd.wait_conflict("off")
    world.kubelets.power_off("m1")
    wait_for(lambda: ASLEEP in world.kube.taints("m1"), "the server to sleep")
    wait_agreement(world, 0)
    assert world.occupy(1) == ["m1"]


@pytest.mark.parametrize(
    "kind, ending", [(Pool, "it is dead"), (Singles, "it is dead"), (Singles, "it is unmanaged")]
)
def test_missing_machine_is_replaced_once_the_doubt_is_gone(world, kind, ending):
    supply = kind(world)
    supply.start("min = 1", 1).wait_count("work", "usable", 1)
    (node,) = world.kube.names("nodes")
    supply.lose_all()
    world.burstd.wait_conflict("missing")
    assert supply.bought() == 1
    if ending == "it is dead":
        world.kubelets.power_off(node)
        wait_for(lambda: not world.kube.get("nodes", node), "its Node to be deleted")
    else:
        world.kube.patch("nodes", node, UNMANAGED)
    wait_for(lambda: supply.bought() == 2, "its replacement")
    wait_agreement(world, 1)
    assert bool(world.kube.get("nodes", node)) == (ending == "it is unmanaged")


@pytest.mark.parametrize(
    "kind, lookalike, ending",
    [
        (Singles, "stranger", "it is unmanaged"),
        (Singles, "stranger", "it leaves"),
        (Servers, "m1.example.net", "it is unmanaged"),
    ],
)
def test_machine_that_never_joined_goes_once_no_node_may_be_it(world, kind, lookalike, ending):
    supply = kind(world)
    world.kubelets.adjust = lambda machine: world.kubelets.add(lookalike) or False
    supply.start("max-node-provision-time = 2s")
    assert world.occupy(1) == [lookalike]
    world.burstd.wait_conflict("unmatched")
    assert supply.alive() == 1
    if ending == "it leaves":
        world.kube.delete("pods")
        world.kube.delete("nodes", lookalike)
    else:
        world.kube.patch("nodes", lookalike, UNMANAGED)
    wait_for(lambda: not supply.alive(), "the machine to be cleaned up")
    wait_for(lambda: not world.burstd.conflicts(), "the conflict to end")
    assert supply.removals() == 1 and not world.kube.taints(lookalike)
    assert ending == "it leaves" or world.kube.running() == {"busy-0": lookalike}
