"""`make bench`: the release build on the real control plane. Arguments: numbers of nodes."""

import statistics
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from urllib.request import urlopen

from lab import objects
from lab.burstd import RELEASE
from lab.civo import POOL_LABEL
from lab.plane import ControlPlane
from lab.process import free_port
from lab.world import World

PODS_PER_NODE = 30
ORDERS = 21


def figure(name, value):
    print(f"  {name:<46}{value}", flush=True)


def memory_mib(pid, field):
    lines = Path(f"/proc/{pid}/status").read_text().splitlines()
    return next(int(line.split()[1]) for line in lines if line.startswith(field)) / 1024


def cpu_seconds(pid):
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0]) / 1e9


def resident_pod(number):
    """Half are replicas, and half each have labels of their own, as the pods of Jobs do."""
    job = f"job-{number:08}-29403817"
    labels = (
        {"job-name": job, "batch.kubernetes.io/job-name": job}
        if number % 2
        else {"app": f"app{number % 200}"}
    )
    options = {"labels": labels, "nodeName": f"node-{number // PODS_PER_NODE}"}
    return objects.pod(f"resident-{number}-x7k2p", "100m", requests={"memory": "128Mi"}, **options)


def order_ms(world, pool, name):
    """From just before the pod is created until the cloud has the request that serves it."""
    count = len(world.civo.seen("PUT")) + 1
    began = time.monotonic()
    world.submit(name, "3", nodeSelector={POOL_LABEL: pool})
    return (world.civo.wait_request("PUT", count=count).arrived - began) * 1000


def measure(world, nodes):
    world.kubelets.close()
    with ThreadPoolExecutor(4) as workers:
        list(workers.map(lambda i: world.kube.create(objects.node(f"node-{i}")), range(nodes)))
        list(
            workers.map(lambda i: world.kube.create(resident_pod(i)), range(nodes * PODS_PER_NODE))
        )
    groups = ""
    for number in range(ORDERS):
        world.civo.add_pool(f"pool{number}", delivers=False)
        groups += f"[group pool{number}]\nmax = 5\nlabels = {POOL_LABEL}=pool{number}\n"
    world.civo.add_pool("sold-out", refusal="out_of_capacity", labels={"either": "yes"})
    world.civo.add_pool("other", delivers=False, labels={"either": "yes"})
    groups += "[group sold-out]\nmax = 1\npriority = 1\n[group other]\nmax = 1\n"
    port = free_port()
    world.burstd.program = [RELEASE]
    pid = world.start(groups, address=f"127.0.0.1:{port}").process.pid
    figure("CPU to the first plan", f"{cpu_seconds(pid):.2f} s")
    time.sleep(3)
    before = cpu_seconds(pid)
    time.sleep(60)
    figure("CPU in a quiet minute", f"{cpu_seconds(pid) - before:.3f} s")
    figure("resident", f"{memory_mib(pid, 'VmRSS'):.1f} MiB")

    times = []
    for number in range(ORDERS):
        times.append(order_ms(world, f"pool{number}", f"pod{number}"))
        time.sleep(0.3)
    figure(
        f"pod created to order received, median of {ORDERS}", f"{statistics.median(times):.0f} ms"
    )
    world.submit("either", "3", nodeSelector={"either": "yes"})
    refused, next_order = (
        world.civo.wait_request("PUT", f"/pools/{name}") for name in ("sold-out", "other")
    )
    figure(
        "stock-out to the next group's order",
        f"{(next_order.arrived - refused.arrived) * 1000:.0f} ms",
    )
    figure("peak resident", f"{memory_mib(pid, 'VmHWM'):.1f} MiB")
    with urlopen(f"http://127.0.0.1:{port}/metrics") as page:
        stall = next(
            line
            for line in page.read().decode().splitlines()
            if line.startswith("burstd_longest_stall")
        )
    figure("longest stall of the loop", f"{float(stall.split()[1]) * 1000:.0f} ms")


def main():
    print(f"binary: {RELEASE.stat().st_size // 1024} KiB")
    for nodes in map(int, sys.argv[1:] or ["1", "1000"]):
        print(f"{nodes} nodes, {nodes * PODS_PER_NODE} pods", flush=True)
        with (
            tempfile.TemporaryDirectory() as folder,
            ControlPlane(Path(folder, "plane"), controllers=False) as plane,
        ):
            world = World(plane, Path(folder))
            try:
                measure(world, nodes)
            finally:
                world.close()


if __name__ == "__main__":
    main()
