"""The real Admiralty between two control planes. docs/testing.md says what its folder holds."""

import base64
import contextlib
import re
import shutil

import yaml

from lab.island import Island
from lab.kube import ApiError
from lab.process import Process, free_port
from lab.wait import wait_for

PREFIX = "multicluster.admiralty.io/"
WEBHOOK_PORT = 9443


def encoded(text):
    return base64.b64encode(text.encode()).decode()


class Admiralty:
    """`source` overflows to itself ("admiralty-onprem") and to `target` ("admiralty-cloud")."""

    def __init__(self, release, source, target):
        self.release, self.source, self.target = release, source, target
        self.processes = {}
        self.webhook_port = free_port()

    def _template(self, path):
        """Without Helm's expressions, none of which matter here."""
        text = (self.release / "templates" / path).read_text()
        return yaml.safe_load(re.sub(r"{{.*?}}", "admiralty", re.sub(r".*labels: {{.*", "", text)))

    def _add_target(self, name, spec):
        target = {
            "apiVersion": PREFIX + "v1alpha1",
            "kind": "ClusterTarget",
            "metadata": {"name": name},
            "spec": spec,
        }
        with contextlib.suppress(ApiError):
            return self.source.kube.create(target)

    def _add_webhook(self):
        configuration = {
            "apiVersion": "admissionregistration.k8s.io/v1",
            "kind": "MutatingWebhookConfiguration",
            "metadata": {"name": "admiralty"},
        }
        webhook = {
            "name": "proxy.admiralty.test",
            "clientConfig": {
                "url": f"https://127.0.0.1:{self.webhook_port}/mutate--v1-pod",
                "caBundle": encoded(self.source.ca.cert_pem),
            },
            "rules": [
                {
                    "apiGroups": [""],
                    "apiVersions": ["v1"],
                    "operations": ["CREATE"],
                    "resources": ["pods"],
                }
            ],
            "sideEffects": "None",
            "admissionReviewVersions": ["v1beta1"],
        }
        self.source.kube.create(configuration | {"webhooks": [webhook]})

    def _start_agent(self, name, plane):
        certificates = plane.folder / "k8s-webhook-server/serving-certs"
        certificates.mkdir(parents=True)
        shutil.copy(plane.identity.cert_file, certificates / "tls.crt")
        shutil.copy(plane.identity.key_file, certificates / "tls.key")
        env = {
            "KUBECONFIG": plane.kubeconfig("admin"),
            "CLUSTER_NAME": name,
            "TMPDIR": plane.folder,
            "VKUBELET_POD_IP": "127.0.0.1",
            "VKUBELET_CSR_SIGNER_NAME": "kubernetes.io/kubelet-serving",
        }
        self.processes[name, "agent"] = Island(
            [self.release / "agent"],
            plane.folder / "agent.log",
            env,
            reaches=[self.source.port, self.target.port],
            offers={self.webhook_port: WEBHOOK_PORT} if plane is self.source else {},
        )

    def _start_scheduler(self, name, plane, role):
        kubeconfig = str(plane.kubeconfig("admin"))
        config = yaml.safe_load(self._template("cm.yaml")["data"][f"{role}-scheduler-config"])
        config["leaderElection"] = {"leaderElect": False}
        config["clientConnection"] = {"kubeconfig": kubeconfig}
        path = plane.folder / f"{role}.yaml"
        path.write_text(yaml.dump(config))
        flags = [f"--config={path}", "--secure-port=0"]
        if role == "proxy":
            flags.append("--pod-max-in-unschedulable-pods-duration=60s")
        self.processes[name, role] = Process(
            [self.release / "scheduler", *flags],
            plane.folder / f"{role}.log",
            {"KUBECONFIG": kubeconfig, "CLUSTER_NAME": name},
        )

    def start(self):
        planes = {"onprem": self.source, "cloud": self.target}
        for plane in planes.values():
            for path in (self.release / "templates/crds").iterdir():
                plane.kube.create(self._template(path))
        trust = {
            "certificate-authority": None,
            "certificate-authority-data": encoded(self.target.ca.cert_pem),
        }
        kubeconfig = self.target.kubeconfig("admin", self.target.folder / "inline", trust)
        secret = {
            "kind": "Secret",
            "metadata": {"name": "cloud"},
            "stringData": {"config": kubeconfig.read_text()},
        }
        self.source.kube.create(secret)
        remote = {"kubeconfigSecret": {"namespace": "default", "name": "cloud"}}
        wait_for(lambda: self._add_target("onprem", {"self": True}))
        wait_for(lambda: self._add_target("cloud", remote))
        for name, plane in planes.items():
            self._start_agent(name, plane)
            self._start_scheduler(name, plane, "candidate")
        self._start_scheduler("onprem", self.source, "proxy")
        wait_for(lambda: all("cpu" in self.advertised(name) for name in planes))
        self._add_webhook()

    def advertised(self, name):
        """What a target's virtual node offers."""
        for process in self.processes.values():
            process.require_running()
        node = self.source.kube.get("nodes", f"admiralty-{name}") or {}
        return node.get("status", {}).get("allocatable", {})

    def stop_target_agent(self):
        self.processes.pop(("cloud", "agent")).stop()

    def close(self):
        while self.processes:
            self.processes.popitem()[1].stop()
