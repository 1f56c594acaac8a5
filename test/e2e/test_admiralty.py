"""The overflow with Admiralty itself. Skipped unless ADMIRALTY names its folder."""

import contextlib
import json
import os
import shutil
from pathlib import Path

import pytest

from lab import ROOT, objects, tools
from lab.admiralty import PREFIX, Admiralty
from lab.kube import ApiError
from lab.kubelet import Kubelets
from lab.objects import GPU
from lab.plane import CONTROLLERS, ControlPlane
from lab.wait import holds, wait_for
from lab.world import QUICK_REMOVAL, World

# Admiralty tries a pod again only every minute or so.
PATIENCE_S = 400
pytestmark = [
    pytest.mark.skipif("ADMIRALTY" not in os.environ, reason="ADMIRALTY is not set"),
    pytest.mark.timeout(0),
]


class Scene:
    """Two GPUs on the premises, both in use, and a cloud pool at zero."""

    def __init__(self, version, folder, stack):
        release = Path(os.environ["ADMIRALTY"]) / version

        def find(program):
            return shutil.which(program, path=release) or tools.find(program)

        self.version = version
        # A candidate that lost goes only because its owner does.
        options = {"find": find, "controllers": CONTROLLERS + ",garbagecollector"}
        self.source = stack.enter_context(ControlPlane(folder / "onprem", **options))
        target = stack.enter_context(ControlPlane(folder / "cloud", **options))
        self.home = self.source.kube
        self.world = World(target, folder)
        stack.callback(self.world.close)
        stack.callback(lambda: print(self.world.burstd.log))
        kubelets = Kubelets(self.home)
        stack.callback(kubelets.close)
        kubelets.add("rack", "16", {GPU: 2}, labels={"kind": "gpu"})
        self.world.kubelets.add("system", "4")
        self.world.civo.add_pool("gpu", "g4g.40.kube.small", labels={"kind": "gpu"})
        self.admiralty = Admiralty(release, self.source, target)
        stack.callback(self.admiralty.close)
        self.admiralty.start()
        wait_for(self._webhook_works, "Admiralty's webhook")
        for name in ("first", "second"):
            self.home.create(self._pod(name))
            self.wait_running(name)

    def _pod(self, name, *markers):
        annotations = {PREFIX + marker: "" for marker in ("elect", *markers)}
        return objects.pod(
            name,
            requests={GPU: 1},
            owner=None,
            annotations=annotations,
            nodeSelector={"kind": "gpu"},
        )

    def _webhook_works(self):
        with contextlib.suppress(ApiError):
            path = "/api/v1/namespaces/default/pods?dryRun=All"
            made = self.home.request("POST", path, self._pod("probe"))
            return made["spec"]["schedulerName"] == "admiralty-proxy"

    def phase(self, name):
        return self.home.get("pods", name)["status"]["phase"]

    def wait_running(self, name):
        wait_for(lambda: self.phase(name) == "Running", f"{name} to run", PATIENCE_S)

    def submit_third(self, *markers):
        self.home.create(self._pod("third", *markers))
        wait_for(lambda: self.home.get("pods", "third")["status"].get("conditions"))

    def start_burstd(self, more=""):
        world = self.world
        world.kubeconfig = f"""{world.kubeconfig}
            burst-from = onprem
            virtual-node = admiralty-cloud
            burst-delay = 2s
            burst-hold = 2s
            {more}"""
        world.start(
            f"""[cluster onprem]
            kubeconfig = {self.source.kubeconfig()}
            [group gpu]
            provider = civo
            cluster = lab
            max = 5""",
            **QUICK_REMOVAL,
        )

    def look(self):
        """What Admiralty has made so far."""
        return {
            side: [
                {"apiVersion": "v1", "kind": kind} | item
                for kind in ("Node", "Pod")
                for item in kube.list(kind.lower() + "s")
            ]
            for side, kube in (("onprem", self.home), ("cloud", self.world.kube))
        }


def record(name, stages):
    for stage in stages.values():
        for item in (item for side in stage.values() for item in side):
            item["metadata"].pop("managedFields", None)
    path = ROOT / f"test/e2e/admiralty/{name}.json"
    path.write_text(json.dumps(stages, indent=1, sort_keys=True) + "\n")


@pytest.fixture
def scene(version, tmp_path):
    with contextlib.ExitStack() as stack:
        yield Scene(version, tmp_path, stack)


@pytest.mark.parametrize(
    "version, markers, has_candidate",
    [("0.16", [], False), ("0.17", [], True), ("0.17", ["no-reservation"], False)],
    ids=["0.16", "0.17", "0.17-no-reservation"],
)
def test_third_pod_waits_for_ever_and_then_runs(scene, markers, has_candidate, request):
    world = scene.world
    scene.submit_third(*markers)
    holds(lambda: scene.phase("third") == "Pending", seconds=100)
    assert GPU not in scene.admiralty.advertised("cloud")
    assert len(world.kube.list("pods")) == has_candidate
    stages = {"waiting": scene.look()}

    scene.start_burstd()
    scene.wait_running("third")
    assert list(world.kube.running().values()) == world.civo.created == ["gpu-1"]
    holds(lambda: not world.civo.deleted, seconds=5)
    stages["running"] = scene.look()

    (delegate,) = world.kube.running()
    world.kube.patch("pods", f"{delegate}/status", {"status": {"phase": "Succeeded"}})
    wait_for(lambda: scene.phase("third") == "Succeeded")
    world.wait_nodes("system")
    assert (world.civo.created, world.civo.pools["gpu"].count) == (["gpu-1"], 0)
    if os.environ.get("ADMIRALTY_RECORD"):
        record(request.node.callspec.id, stages)


@pytest.mark.parametrize("version", ["0.16"])
def test_stopped_agent_is_named_and_buys_only_one_node(scene):
    world = scene.world
    scene.admiralty.stop_target_agent()
    scene.submit_third()
    scene.start_burstd("burst-timeout = 10s")
    wait_for(lambda: world.civo.deleted)
    assert "check Admiralty's agent in lab" in world.burstd.command("why", "default/third")
    holds(lambda: world.civo.created == ["gpu-1"], seconds=5)
