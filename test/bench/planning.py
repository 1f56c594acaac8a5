"""Planning 10,000 pending pods of 100 shapes over 20 groups."""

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


def served(stage):
    outcomes = ("fits", "upcoming", "ordered")
    return sum(metric(stage.port, f'burstd_waiting_pods{{outcome="{each}"') for each in outcomes)


def run(folder, nodes):
    for with_rules in (False, True):
        rules = "with anti-affinity and spread" if with_rules else "with no rules"
        heading(f"{PENDING} pending pods {rules}, on {nodes} replayed nodes")
        pods = [pending_pod(number, with_rules) for number in range(PENDING)]
        # A dry run has no work budget, so each of its plans is whole.
        with Stage(folder / f"dry-{with_rules}", nodes, pods) as stage:
            start(stage, "--dry-run")
            assert served(stage) == PENDING, stage.burstd.log
            spent_s = metric(stage.port, "burstd_planning_seconds_total")
            plans = metric(stage.port, "burstd_plans_total")
            figure("one whole plan", f"{spent_s / plans * 1000:.0f} ms")
        with Stage(folder / f"run-{with_rules}", nodes, pods) as stage:
            pid = start(stage)
            wait_for(lambda stage=stage: served(stage) == PENDING, "every pod to have a node")
            time.sleep(3)
            ordered = sum(pool.count for pool in stage.civo.pools.values()) - nodes
            figure("nodes ordered", ordered)
            show_stall(stage.port)
            show_peak(pid)
