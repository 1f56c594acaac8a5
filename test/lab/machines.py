"""What a provider's stand-in tells the cluster: a machine has booted, or it is gone."""

from dataclasses import dataclass, field


@dataclass
class Machine:
    """A machine as its kubelet will register it."""

    name: str
    resources: dict = field(default_factory=lambda: {"cpu": "4", "memory": "16Gi"})  # allocatable
    capacity: dict = field(default_factory=dict)  # only where it differs from `resources`
    labels: dict = field(default_factory=dict)
    annotations: dict = field(default_factory=dict)
    taints: list = field(default_factory=list)  # "key=value:Effect", or as in the API
    provider_id: str | None = None
    address: str | None = None  # the InternalIP; nothing ever connects to it


class NoCluster:
    """Takes the place of lab.kubelet.Kubelets for a stand-in that has no control plane."""

    def boot(self, machine):
        """The machine is up: its Node registers, or becomes Ready again."""

    def power_off(self, name):
        """The machine is off or destroyed. Its Node stays, unreachable."""

    def workload(self, name):
        """The pods running on the machine, as "namespace/name", DaemonSets' aside."""
        return []
