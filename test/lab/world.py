"""A cluster, a cloud and burstd, put together for one test."""

import contextlib

from lab import objects
from lab.burstd import Burstd
from lab.civo import Civo
from lab.kubelet import Kubelets
from lab.proxy import ApiProxy
from lab.wait import holds, wait_for

QUICK_REMOVAL = {
    "scale_down_unneeded_time": "1s",
    "scale_down_delay_after_add": "0s",
    "scale_down_delay_after_failure": "0s",
    "node_delete_delay_after_taint": "200ms",
}


class World:
    """On leaving, fails if a pod was lost with its machine or a secret shows in any output."""

    def __init__(self, plane, folder):
        self.plane, self.kube, self.folder = plane, plane.kube, folder
        self.stack = contextlib.ExitStack()
        self.kubelets = Kubelets(self.kube)
        self.stack.callback(self.kubelets.close)
        self.providers, self.daemons = [], []
        self.civo = self.provider(Civo(plane.ca, self.kubelets))
        self.kubeconfig = plane.kubeconfig()
        self.burstd = self.daemon("first")

    def provider(self, stand_in):
        self.providers.append(self.stack.enter_context(stand_in))
        return stand_in

    def daemon(self, name):
        self.daemons.append(Burstd(self.folder / name))
        return self.daemons[-1]

    def proxy(self):
        """From now on, burstd reaches the API server through the proxy that this returns."""
        proxy = self.stack.enter_context(ApiProxy(self.plane))
        self.kubeconfig = self.plane.kubeconfig(
            path=self.folder / "proxied", cluster={"server": proxy.url}
        )
        return proxy

    def configure(self, groups, daemon=None, provider="", **settings):
        """`provider` holds more lines for Civo's section."""
        daemon = daemon or self.burstd
        civo = self.civo.section(daemon.folder) + provider
        return daemon.configure(
            f"[cluster lab]\nkubeconfig = {self.kubeconfig}\n{civo}\n{groups}", **settings
        )

    def configure_alone(self, text, daemon=None, **settings):
        """Without Civo."""
        return (daemon or self.burstd).configure(
            f"[cluster lab]\nkubeconfig = {self.kubeconfig}\n{text}", **settings
        )

    def start(self, groups, **options):
        return self.configure(groups, **options).start()

    def submit(self, name, cpu="1", count=None, **options):
        names = [name] if count is None else [f"{name}-{i}" for i in range(count)]
        for each in names:
            self.kube.create(objects.pod(each, cpu, **options))

    def wait_running(self, count):
        wait_for(lambda: len(self.kube.running()) >= count, f"{count} running pods")
        return self.kube.running()

    def occupy(self, count, **options):
        """Runs pods busy-0, busy-1..., each of which needs a node to itself. Returns the nodes."""
        self.submit("busy", "3", count, **options)
        placed = self.wait_running(count)
        return [placed[f"busy-{i}"] for i in range(count)]

    def wait_nodes(self, *names):
        wait_for(lambda: self.kube.names("nodes") == sorted(names), f"the nodes to be {names}")

    def wait_untainted(self, *names):
        wait_for(
            lambda: all(
                self.kube.get("nodes", name) and not self.kube.taints(name) for name in names
            )
        )

    def wait_verdict(self, pod, text):
        wait_for(lambda: text in self.burstd.waiting().get(pod, ""), f"{text!r} of {pod}")

    def orders_stay(self, expected, seconds=1.5):
        holds(lambda: self.civo.orders() == expected, f"orders of {expected}", seconds)

    def close(self):
        with self.stack:
            for daemon in self.daemons:
                self.stack.callback(daemon.stop)
        assert not self.kubelets.casualties, "pods were running on a machine that was turned off"
        secrets = [*self.plane.tokens.values(), *(s for p in self.providers for s in p.secrets)]
        for daemon in self.daemons:
            written = [
                daemon.log_file,
                *daemon.folder.glob("status.json"),
                *daemon.folder.glob("state/*"),
            ]
            for path in filter(lambda path: path.is_file(), written):
                assert not [
                    secret for secret in secrets if secret in path.read_text(errors="replace")
                ], path
