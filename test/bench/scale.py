"""How time and memory grow with the cluster, under churn and through a relist."""

from bench import population
from bench.figures import cpu_seconds, figure, heading, show_peak, show_stall
from bench.replay import Stage
from lab.wait import wait_for

CHURN_S = 30
EVENTS_PER_S = 100


def run(folder, nodes):
    heading(
        f"burstd on a replaying server, {nodes} nodes and {nodes * population.PODS_PER_NODE} pods"
    )
    with Stage(folder, nodes) as stage:
        cluster, pid = stage.cluster, stage.start()
        listed_s = cpu_seconds(pid)
        figure("JSON listed", f"{cluster.listed_bytes / 1e6:.0f} MB")
        figure("CPU to the first plan", f"{listed_s:.2f} s")
        cluster.churn(CHURN_S, EVENTS_PER_S)
        share = (cpu_seconds(pid) - listed_s) / CHURN_S
        figure(f"CPU at {EVENTS_PER_S} pod events a second", f"{share * 1000:.0f}m")
        show_peak(pid)
        lists = cluster.pod_lists
        cluster.expire_watch()
        wait_for(lambda: cluster.pod_lists > lists, "a relist")
        show_peak(pid, "peak resident, after a relist")
        show_stall(stage.port)
