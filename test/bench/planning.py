"""Planning 10,000 pending pods of 100 shapes over 20 groups."""

import re
import time

from bench.figures import figure, heading, metric, show_peak, show_stall
from bench.replay import Stage
from lab import objects
from lab.civo import SIZES
from lab.wait import wait_for

PENDING, SHAPES, GROUPS = 10_000, 100, 20
REFUSED = {"conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]}


def pending_pod(number, with_rules):
    shape = number % SHAPES
    app, rules = f"shape{shape}", {}
    if with_rules and shape % 2:
        rules = {"affinity": objects.shun(app)}
    elif with_rules:
        rules = {"topologySpreadConstraints": objects.spread(app, objects.ZONE)}
    memory = {"memory": f"{256 + 64 * (shape * 7 % 40)}Mi"}
    pod = objects.pod(
        f"pending-{number}", f"{250 + 25 * shape}m", requests=memory, labels={"app": app}, **rules
    )
    pod["metadata"]["uid"] = f"uid-{number}"
    return pod | {"status": REFUSED}


def start(stage, *flags):
    groups = ""
    for number in range(GROUPS):
        size, labels = list(SIZES)[number % 4], {objects.ZONE: f"zone-{number % 3}"}
        stage.civo.add_pool(f"pool{number}", size, delivers=False, labels=labels)
        groups += f"[group pool{number}]\nmax = 5000\n"
    return stage.start(groups, *flags, max_nodes_per_scaleup=PENDING)


def pods_with(stage, *outcomes):
    return sum(metric(stage.port, f'burstd_waiting_pods{{outcome="{each}"') for each in outcomes)


def machines(stage):
    return sum(sum(group["counts"].values()) for group in stage.burstd.status()["groups"])


def cpus(stage, counts):
    return sum(SIZES[stage.civo.pools[name].size][0] * int(count) for name, count in counts.items())


def measure_whole_plan(stage):
    """A dry run has no work budget, so each of its plans is whole."""
    start(stage, "--dry-run")
    assert pods_with(stage, "fits", "ordered") == PENDING, stage.burstd.log
    spent_s = metric(stage.port, "burstd_planning_seconds_total")
    figure("one whole plan", f"{spent_s / metric(stage.port, 'burstd_plans_total') * 1000:.0f} ms")
    orders = re.findall(r"group (\S+): dry run: would be ordering (\d+)", stage.burstd.log)
    figure("CPUs in it", cpus(stage, dict(orders)))


def measure_daemon(stage, nodes):
    pid, began = start(stage), time.monotonic()
    wait_for(lambda: pods_with(stage, "fits", "upcoming") == PENDING, "every pod to have a node")
    figure("the daemon, from its first step to its last", f"{time.monotonic() - began:.1f} s")
    wait_for(lambda: sum(pool.count for pool in stage.civo.pools.values()) == machines(stage))
    counts = {name: pool.count for name, pool in stage.civo.pools.items()}
    counts["base"] -= nodes
    figure("CPUs that it ordered", cpus(stage, counts))
    show_stall(stage.port)
    show_peak(pid)


def run(folder, nodes):
    for with_rules in (False, True):
        rules = "with anti-affinity and spread" if with_rules else "with no rules"
        heading(f"{PENDING} pending pods {rules}, on {nodes} replayed nodes")
        pods = [pending_pod(number, with_rules) for number in range(PENDING)]
        with Stage(folder / f"dry-{with_rules}", nodes, pods) as stage:
            measure_whole_plan(stage)
        with Stage(folder / f"run-{with_rules}", nodes, pods) as stage:
            measure_daemon(stage, nodes)
