"""Admiralty's overflow between two real control planes. The tests play Admiralty's part."""

import contextlib
import json
from pathlib import Path

import pytest
import yaml

from lab import objects
from lab.kube import ApiError, path_of, plural
from lab.kubelet import Kubelets
from lab.objects import GPU
from lab.plane import ControlPlane
from lab.proxy import ApiProxy
from lab.rack import Redfish, Server
from lab.wait import holds, wait_for
from lab.world import QUICK_REMOVAL

PREFIX = "multicluster.admiralty.io/"
PROVIDER = "virtual-kubelet.io/provider"
REFUSED = {
    "status": {
        "conditions": [{"type": "PodScheduled", "status": "False", "reason": "Unschedulable"}]
    }
}


@pytest.fixture(scope="module")
def source_plane(tmp_path_factory):
    with ControlPlane(tmp_path_factory.mktemp("source")) as plane:
        yield plane


class Pair:
    """`world` is the cloud cluster, and `source` the one on the premises."""

    def __init__(self, world, plane):
        self.world, self.plane, self.source = world, plane, plane.kube
        self.kubeconfig = plane.kubeconfig()
        definition = objects.custom_resource_definition(
            "multicluster.admiralty.io", "v1alpha1", "ClusterSummary", "clustersummaries", "Cluster"
        )
        with contextlib.suppress(ApiError):
            world.kube.create(definition)
        self.source.create(
            objects.node(
                "admiralty-lab",
                "99",
                labels={PROVIDER: "admiralty"},
                taints=[f"{PROVIDER}=admiralty:NoSchedule"],
            )
        )
        world.civo.add_pool("gpu", "g4g.40.kube.small", labels={"kind": "gpu"})

    def start(self, more="", delay="1s", timeout="1h"):
        world = self.world
        world.kubeconfig = f"{world.kubeconfig}\nburst-from = onprem\nburst-delay = {delay}\nburst-hold = 2s\nburst-timeout = {timeout}"
        gpu = "[group gpu]\nprovider = civo\ncluster = lab\nmax = 5\n"
        world.start(
            f"[cluster onprem]\nkubeconfig = {self.kubeconfig}\n{gpu}{more}", **QUICK_REMOVAL
        )

    def proxy(self):
        original = objects.pod("third", requests={GPU: 1}, nodeSelector={"kind": "gpu"})
        annotations = {PREFIX + "elect": "", PREFIX + "sourcepod-manifest": yaml.dump(original)}
        placing = {
            "nodeSelector": {PROVIDER: "admiralty"},
            "tolerations": [{"key": PROVIDER, "value": "admiralty"}],
        }
        made = self.source.create(
            objects.pod(
                "third",
                requests={GPU: 1},
                annotations=annotations,
                schedulerName="admiralty-proxy",
                **placing,
            )
        )
        self.source.patch("pods", "third/status", REFUSED)
        return made["metadata"]["uid"]

    def candidate(self, kube, uid, **spec):
        labels = {PREFIX + "parent-uid": uid}
        spec = {"schedulerName": "admiralty-candidate", "nodeSelector": {"kind": "gpu"}} | spec
        kube.create(
            objects.pod(
                "third-abcde", requests={GPU: 1}, owner="PodChaperon", labels=labels, **spec
            )
        )
        if "nodeName" not in spec:
            kube.patch("pods", "third-abcde/status", REFUSED)


@pytest.fixture
def pair(world, source_plane):
    source_plane.wipe()
    return Pair(world, source_plane)


def replay(pair, recording, stage):
    """Makes the clusters hold what the real Admiralty made, as test_admiralty.py recorded it."""
    text = (Path(__file__).parent / "admiralty" / f"{recording}.json").read_text()
    sides = json.loads(text.replace("admiralty-cloud", "admiralty-lab"))[stage]
    uids = {}
    pair.source.delete("nodes")
    for side, kube in (("onprem", pair.source), ("cloud", pair.world.kube)):
        kube.delete("pods")
        for item in sides[side]:
            metadata, resource = item["metadata"], plural(item["kind"])
            if kube.get(resource, metadata["name"]):
                continue
            recorded_uid = metadata.pop("uid")
            del metadata["resourceVersion"]
            if parent := metadata.get("labels", {}).get(PREFIX + "parent-uid"):
                metadata["labels"][PREFIX + "parent-uid"] = uids[parent]
            uids[recorded_uid] = kube.create(item)["metadata"]["uid"]
            kube.patch(resource, f"{metadata['name']}/status", {"status": item["status"]})
            if resource == "nodes":
                kube.patch(
                    resource, metadata["name"], {"spec": {"taints": item["spec"].get("taints")}}
                )


@pytest.mark.parametrize("recording", ["0.16", "0.17", "0.17-no-reservation"])
def test_objects_of_the_real_admiralty_get_one_node(world, pair, recording):
    replay(pair, recording, "waiting")
    pair.start()
    world.wait_verdict("third", "fits on node gpu-1 in cluster lab")
    world.burstd.stop()
    replay(pair, recording, "running")
    world.burstd.start()
    holds(lambda: world.civo.created == ["gpu-1"] and not world.civo.deleted, seconds=4)
    pair.source.delete("pods")
    world.kube.delete("pods")
    world.wait_nodes("system")


def test_candidate_that_lost_buys_nothing(world, pair):
    uid = pair.proxy()
    pair.candidate(world.kube, uid)
    binding = {"metadata": {"name": "third"}, "target": {"name": "admiralty-elsewhere"}}
    pair.source.request("POST", path_of("pods", "third/binding"), binding)
    pair.start()
    world.wait_verdict("third-abcde", "placed elsewhere")
    world.orders_stay([])


def test_proxy_alone_gets_one_node_which_is_held_and_then_returned(world, pair):
    pair.start()
    uid = pair.proxy()
    world.wait_verdict("third", "fits on node gpu-1 in cluster lab")
    holds(lambda: world.civo.created == ["gpu-1"] and not world.civo.deleted, seconds=4)
    pair.candidate(world.kube, uid, nodeName="gpu-1")
    wait_for(lambda: "100% of its GPUs" in world.burstd.command("why", "node/gpu-1"))
    pair.source.delete("pods")
    world.kube.delete("pods")
    world.wait_nodes()


def test_candidates_in_both_clusters_are_one_demand_and_metal_comes_first(world, pair):
    kubelets = Kubelets(pair.source)
    world.stack.callback(kubelets.close)
    server = Server("m1", kubelets, {"cpu": "8", GPU: 2}, {"kind": "gpu"})
    rack = world.provider(Redfish([server], ca=world.plane.ca))
    metal = f"[group metal]\nprovider = rack\ncluster = onprem\npriority = 9\nresources = cpu=8, {GPU}=2\nlabels = kind=gpu"
    uid = pair.proxy()
    pair.candidate(world.kube, uid)
    pair.candidate(pair.source, uid)
    pair.start(rack.section(world.burstd.folder) + metal)
    world.wait_verdict("third", "fits on node m1")
    world.orders_stay([])


def test_pod_that_is_placed_within_the_delay_buys_nothing(world, pair):
    pair.start(delay="1h")
    pair.candidate(world.kube, pair.proxy())
    world.wait_verdict("third", "burst-delay")
    pair.source.delete("pods")
    world.orders_stay([])


@pytest.mark.parametrize(
    "summary, link",
    [
        ({"cpu": "99"}, "the ClusterSummary there shows only 0"),
        ({GPU: "1"}, "virtual node admiralty-lab shows only 0"),
    ],
)
def test_broken_link_is_named_and_the_node_released(world, pair, summary, link):
    def publish():
        with contextlib.suppress(ApiError):
            return world.kube.create(
                {
                    "apiVersion": PREFIX + "v1alpha1",
                    "kind": "ClusterSummary",
                    "metadata": {"name": "singleton"},
                    "allocatable": summary,
                }
            )

    wait_for(publish)
    pair.start(timeout="3s")
    pair.proxy()
    wait_for(lambda: world.civo.deleted)
    wait_for(
        lambda: any(link in message for message in pair.source.events("third", "NotTriggerScaleUp"))
    )
    assert link in world.burstd.command("why", "default/third")
    holds(lambda: world.civo.created == ["gpu-1"])


def test_unreachable_source_stalls_nothing_and_causes_no_removal(world, pair):
    proxy = world.stack.enter_context(ApiProxy(pair.plane))
    pair.kubeconfig = pair.plane.kubeconfig(
        path=world.folder / "source", cluster={"server": proxy.url}
    )
    pair.start()
    pair.proxy()
    world.wait_verdict("third", "fits on node gpu-1")
    proxy.close()
    world.burstd.wait_state("degraded")
    holds(lambda: not world.civo.deleted, seconds=4)
    world.submit("local", requests={GPU: 1}, count=2)
    world.wait_running(2)
