"""Nothing blinds or stalls the daemon: a restored etcd, one pod, an unread log, a hung rack."""

import contextlib
import json
import os
import pty
import re
import signal
import socket
import subprocess
import tty

import pytest

from lab import objects
from lab.etcd import Etcd
from lab.hung import HungRack
from lab.plane import ControlPlane
from lab.process import clean_environment
from lab.rack import Redfish, Server
from lab.wait import holds, wait_for
from lab.world import World

POOL = "[group pool]\nmax = 5\n"
GPU_POOL = f"[group gpu]\nmax = 5\nresources = {objects.GPU}=1\n"
FLOODS, MISTAKES = 30, 40
UNSCHEDULABLE = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}


@pytest.fixture
def doomed(tmp_path):
    """A world whose etcd has been backed up, and has since gained the waiting pod "lost"."""
    with (
        ControlPlane(tmp_path / "plane", controllers=False, scheduler=False) as plane,
        contextlib.closing(World(plane, tmp_path)) as world,
    ):
        world.kubelets.close()
        world.civo.add_pool("pool", delivers=False)
        etcd = Etcd(plane)
        etcd.save()
        etcd.advance_to(etcd.version() + 1000)
        submit_unschedulable(world, "lost", "999")
        yield world, etcd
        print(world.burstd.log)


def submit_unschedulable(world, name, cpu):
    world.submit(name, cpu)
    world.kube.patch("pods", f"{name}/status", {"status": {"conditions": [UNSCHEDULABLE]}})


def start_watching(world, period):
    world.start(POOL, watch_timeout=period)
    wait_for(lambda: "lost" in world.burstd.waiting())


def wait_sighted(world):
    wait_for(lambda: world.civo.orders() == [1], "an order for the new pod")
    wait_for(lambda: "lost" not in world.burstd.waiting(), "the lost pod to be forgotten")
    world.burstd.wait_state("running")


@pytest.mark.parametrize("overtaken", [False, True])
def test_restored_etcd_is_listed_again(doomed, overtaken):
    world, etcd = doomed
    start_watching(world, "10m")
    daemon, before = world.burstd.process.popen, etcd.version()
    if overtaken:
        daemon.send_signal(signal.SIGSTOP)
    try:
        world.plane.kill_server()
        etcd.restore()
        world.plane.start_server()
        submit_unschedulable(world, "new", "1")
        assert etcd.version() < before
        if overtaken:
            etcd.advance_to(before + 100)
    finally:
        daemon.send_signal(signal.SIGCONT)
    wait_sighted(world)


def test_etcd_restored_under_a_running_api_server_is_reported_until_that_restarts(doomed):
    world, etcd = doomed
    start_watching(world, "2s")

    def is_reported():
        status = world.burstd.status()
        return status["state"] != "running" and "etcd was restored" in str(status["problems"])

    etcd.restore()
    world.burstd.wait_log("restart it")
    wait_for(is_reported)
    holds(is_reported, seconds=5)
    world.plane.kill_server()
    world.plane.start_server()
    submit_unschedulable(world, "new", "1")
    wait_sighted(world)


def test_quiet_watches_are_not_listed_again(world):
    world.civo.add_pool("pool")
    proxy = world.proxy()
    world.start(POOL, watch_timeout="1s")
    proxy.wait_request("GET", "/pods.*watch=true", count=4)
    assert len(proxy.seen("GET", "/pods.limit=500")) == 1


def test_watches_learn_to_end_before_a_proxy_cuts_them(world):
    world.civo.add_pool("pool")
    proxy = world.proxy()
    world.start(POOL, watch_timeout="10m")
    for count in (1, 2):
        proxy.wait_request("GET", "/pods.*watch=true", count)
        holds(lambda n=count: len(proxy.seen("GET", "/pods.*watch=true")) == n, seconds=4.5)
        proxy.drop_connections()
    third = proxy.wait_request("GET", "/pods.*watch=true", 3)
    assert int(third.query["timeoutSeconds"]) < 120


def exotic(first, count):
    return {f"example.com/thing-{i}": 1 for i in range(first, first + count)}


@pytest.mark.parametrize("pods, each", [(1, 260), (40, 10)])
def test_pods_with_many_resources_affect_only_themselves(world, pods, each):
    world.civo.add_pool("pool")
    world.civo.add_pool("gpu")
    world.kubelets.adjust = lambda machine: machine.resources.update({objects.GPU: "1"})
    world.start(POOL)
    for i in range(pods):
        world.submit(f"odd-{i}", requests=exotic(i * each, each))
    wait_for(lambda: len(world.burstd.waiting()) == pods)
    world.submit("trainer", requests={objects.GPU: 1})
    world.wait_verdict("trainer", objects.GPU)
    world.configure(POOL + GPU_POOL).reload()
    assert world.wait_running(1) == {"trainer": "gpu-1"}
    world.wait_verdict("odd-0", "example.com/thing-0, a node has none")
    assert not world.civo.orders("pool")


def test_node_with_many_resources_leaves_room_for_the_groups(world):
    world.civo.add_pool("pool")
    world.civo.add_pool("gpu", delivers=False)
    world.kubelets.add("odd", resources=dict.fromkeys(exotic(0, 400), "1"))
    world.start(POOL)
    world.configure(POOL + GPU_POOL).reload()
    world.submit("trainer", requests={objects.GPU: 1})
    wait_for(lambda: world.civo.orders("gpu") == [1])


def mistakes(flood):
    """Each is two lines of the log: the key is unknown, and its quote is not closed."""
    return "".join(f'flood-{flood}-{i}-{"x" * 45} = "open\n' for i in range(MISTAKES))


def open_outlet(kind):
    """The end to read, and the end to write."""
    if kind == "pipe":
        return os.pipe()
    if kind == "socket":
        return [end.detach() for end in socket.socketpair()]
    reader, writer = pty.openpty()
    tty.setraw(writer)
    return reader, writer


@contextlib.contextmanager
def flooded_daemon(world, kind):
    """It has had far more to say than its standard error holds. Gives the process and the reader."""
    burstd, (reader, writer) = world.burstd, open_outlet(kind)
    world.civo.add_pool("pool")
    world.configure(POOL, log_format="json")
    command = [*burstd.program, "run", "-c", burstd.path]
    daemon = subprocess.Popen(command, stderr=writer, env=clean_environment())
    status = burstd.folder / "status.json"
    try:
        wait_for(lambda: status.exists() and json.loads(status.read_text())["state"] == "running")
        for flood in range(FLOODS):
            world.configure(POOL + mistakes(flood))
            daemon.send_signal(signal.SIGHUP)
            wait_for(lambda n=flood: f"flood-{n}-" in status.read_text(), "the reload to fail")
        assert os.get_blocking(writer)
        yield daemon, reader
    finally:
        daemon.kill()
        daemon.wait()
        os.close(reader)
        os.close(writer)


@pytest.mark.parametrize("kind", ["pipe", "socket", "terminal"])
def test_unread_log_stops_neither_scaling_nor_sigterm(world, kind):
    with flooded_daemon(world, kind) as (daemon, _):
        world.submit("pod")
        world.wait_running(1)
        daemon.terminate()
        assert daemon.wait(60) == 0


@pytest.mark.parametrize("kind", ["pipe", "socket", "terminal"])
def test_dropped_lines_are_counted_and_none_is_torn(world, kind):
    text = bytearray()

    def read_to_the_count():
        with contextlib.suppress(BlockingIOError):
            while True:
                text.extend(os.read(reader, 65536))
        return re.search(rb"dropped (\d+) lines.*\n", text)

    with flooded_daemon(world, kind) as (_, reader):
        os.set_blocking(reader, False)
        count = wait_for(read_to_the_count, "the count of dropped lines")
    messages = [json.loads(line)["message"] for line in text[: count.end()].splitlines()]
    kept = sum("burstd.conf:" in message for message in messages)
    # Each reload ends with a line that repeats its first mistake.
    assert kept + int(count[1]) == FLOODS * (2 * MISTAKES + 1)


def test_command_waits_for_a_slow_reader(world):
    world.configure(POOL + mistakes(0))
    command = [*world.burstd.program, "check", "--offline", "-c", world.burstd.path]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, pipesize=4096, env=clean_environment()
    ) as check:
        holds(lambda: check.poll() is None, seconds=2)
        assert check.stderr.read().count(b"burstd.conf:") == 2 * MISTAKES


@pytest.mark.parametrize("kind", ["redfish", "ipmi", "exec"])
@pytest.mark.parametrize("machines, groups", [(1000, 1), (300, 300)])
def test_healthy_machine_wakes_beside_controllers_that_hang_for_ever(world, kind, machines, groups):
    rack = HungRack(world, kind, Server("m1"))
    world.configure_alone(rack.sections(machines, groups)).start(state=None)
    world.submit("pod")
    wait_for(rack.is_on, "the healthy machine to be turned on")


def test_descriptors_last_under_a_low_limit(world, need):
    rack = HungRack(world, "redfish", Server("m1"))
    others = [
        rack.provider(kind, kind, "1h") + rack.hung(kind, kind, 50, 1) for kind in rack.providers
    ]
    world.burstd.program = [need("prlimit", "util-linux"), "--nofile=64", *world.burstd.program]
    world.configure_alone("".join(others) + rack.sections(50)).start(state=None)
    world.submit("pod")
    wait_for(rack.is_on, "the healthy machine to be turned on")
    assert not re.search("open files|file descriptors", world.burstd.log)


def test_controller_that_throttles_holds_up_no_other(world):
    servers = [Server("m1"), Server("m2")]
    rack = world.provider(Redfish(servers, ca=world.plane.ca))
    busy = rack.fault("GET", "/Systems/m1", status=429, retry_after=900, times=None)
    sections = rack.section(world.burstd.folder) + "[group metal]\nresources = cpu=4\n"
    world.configure_alone(sections).start(state="degraded")
    busy.wait()
    world.submit("pod")
    wait_for(lambda: servers[1].on)
