"""A moment in the life of a release, saved to a folder and built again for a later one.

state.json    as that release left it
burstd.conf   with variables in place of paths and ports
world.json    the time, the Nodes, the pods, and what each provider had
"""

import json
import shutil
import time
from dataclasses import asdict

from lab import ROOT, azure
from lab.machines import Machine
from lab.supplies import KINDS, Supply
from lab.wait import wait_for

FIXTURES = ROOT / "test/fixtures"
RELEASES = sorted(path for path in FIXTURES.glob("[0-9]*") if path.is_dir())
# No count or duration in a state file is as large as a time in milliseconds since 1970.
EARLIEST_TIME_MS = 10**12
KEPT_METADATA = ("name", "namespace", "labels", "annotations", "ownerReferences")


class ScaleSets(Supply):
    """Empty scale sets, for burstd to discover."""

    def __init__(self, world):
        self.api = world.provider(azure.Azure(world.plane.ca, world.kubelets))

    def dump(self):
        return {name: asdict(pool) for name, pool in self.api.pools.items()}

    def load(self, saved):
        self.api.pools = {name: azure.Pool(**pool) for name, pool in saved.items()}


SUPPLIES = KINDS | {"sets": ScaleSets}


def write_json(path, value):
    path.write_text(json.dumps(value, indent=1) + "\n")


def _essence(item, kind):
    metadata = {key: item["metadata"][key] for key in KEPT_METADATA if key in item["metadata"]}
    return {"kind": kind, "metadata": metadata, "spec": item["spec"]}


def _shifted(value, by_ms):
    if isinstance(value, dict):
        return {key: _shifted(each, by_ms) for key, each in value.items()}
    if isinstance(value, list):
        return [_shifted(each, by_ms) for each in value]
    return value + by_ms if isinstance(value, int) and value > EARLIEST_TIME_MS else value


class Scene:
    """`booting` holds the machines that are on and whose kubelets have not registered yet."""

    def __init__(self, world, kinds):
        self.world, self.booting = world, []
        self.supplies = {kind: SUPPLIES[kind](world) for kind in kinds}
        self.supply = self.supplies[kinds[0]]

    def variables(self):
        urls = {f"{kind.upper()}_URL": each.api.url for kind, each in self.supplies.items()}
        paths = {"KUBECONFIG": self.world.kubeconfig, "CA_FILE": self.world.plane.ca.cert_file}
        return urls | paths

    def hold_boots(self):
        def hold(machine):
            self.booting.append(machine)
            return False

        self.world.kubelets.adjust = hold

    def save(self, folder):
        burstd, kube = self.world.burstd, self.world.kube
        folder.mkdir(parents=True)
        shutil.copyfile(burstd.folder / "state/state.json", folder / "state.json")
        text = burstd.path.read_text()
        for name, value in self.variables().items():
            text = text.replace(str(value), f"${{{name}}}")
        (folder / "burstd.conf").write_text(text)
        pods = kube.list("pods")
        saved = {
            "time_ms": int(time.time() * 1000),
            "providers": {kind: supply.dump() for kind, supply in self.supplies.items()},
            "up": sorted(self.world.kubelets.up),
            "booting": [asdict(machine) for machine in self.booting],
            "nodes": [_essence(n, "Node") | {"status": n["status"]} for n in kube.list("nodes")],
            "pods": [_essence(pod, "Pod") for pod in pods],
            "stopping": [
                p["metadata"]["name"] for p in pods if "deletionTimestamp" in p["metadata"]
            ],
        }
        write_json(folder / "world.json", saved)

    @classmethod
    def rebuild(cls, world, folder, seconds_ago=0):
        """All is as it was, and burstd is ready to start, as if it was killed `seconds_ago`."""
        saved = json.loads((folder / "world.json").read_text())
        scene, burstd = cls(world, list(saved["providers"])), world.burstd
        for kind, supply in scene.supplies.items():
            supply.section(burstd.folder)
            supply.load(saved["providers"][kind])
        scene.booting = [Machine(**machine) for machine in saved["booting"]]
        scene._fill_cluster(saved)
        burstd.env |= scene.variables()
        shutil.copyfile(folder / "burstd.conf", burstd.path)
        by_ms = int((time.time() - seconds_ago) * 1000) - saved["time_ms"]
        state = _shifted(json.loads((folder / "state.json").read_text()), by_ms)
        (burstd.folder / "state").mkdir()
        write_json(burstd.folder / "state/state.json", state)
        return scene

    def _fill_cluster(self, saved):
        kube, kubelets = self.world.kube, self.world.kubelets
        kubelets.up |= set(saved["up"])
        for node in saved["nodes"]:
            kube.create(node)
            # The API server gives every new Node a taint of its own.
            taints = node["spec"].get("taints")
            kube.patch("nodes", node["metadata"]["name"], {"spec": {"taints": taints}})
        for pod in saved["pods"]:
            kube.create(pod)
        placed = [pod for pod in saved["pods"] if "nodeName" in pod["spec"]]
        wait_for(lambda: len(kube.running()) == len(placed), "the saved pods to run")
        kubelets.stop_seconds = 1
        for name in saved["stopping"]:
            kube.delete("pods", name, gracePeriodSeconds=30)

    def resume(self):
        """What the providers had under way goes on."""
        for machine in self.booting:
            self.world.kubelets.boot(machine)
        self.supply.finish_removals()
