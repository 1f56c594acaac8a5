"""The nodes and pods that the benchmarks fill a cluster with."""

from concurrent.futures import ThreadPoolExecutor

from lab import objects
from lab.civo import POOL_LABEL

PODS_PER_NODE = 30
BASE_GROUP = "[group base]\nmax = 10000\n"
OWNERS = ["ReplicaSet", "StatefulSet", "Job", "Workflow"]


def uid(serial):
    return f"{serial}-5c5e-4a3e-9d57-0e1c9a6a2f10"


def _labels(owner, serial, app):
    """As their controllers set them: only a Deployment's pods are alike."""
    job = {"job-name": f"report-{serial}", "controller-uid": uid(serial)}
    return {
        "ReplicaSet": {"app": f"web{app}", "pod-template-hash": f"7d9c6b5{app}"},
        "StatefulSet": {
            "app": f"db{app}",
            "apps.kubernetes.io/pod-index": serial,
            "controller-revision-hash": f"db{app}-5f8d7c9b6",
            "statefulset.kubernetes.io/pod-name": f"db{app}-{serial}",
        },
        "Job": job | {f"batch.kubernetes.io/{key}": value for key, value in job.items()},
        "Workflow": {
            "workflows.argoproj.io/completed": "false",
            "workflows.argoproj.io/workflow": f"pipeline-{serial}",
        },
    }[owner]


def particulars(number):
    """What differs between pods of one kind of owner: serial, app, memory, node."""
    return (
        f"{number:08}",
        f"{number // 4 % 200:03}",
        f"{101 + number % 97}Mi",
        node_name(number // PODS_PER_NODE),
    )


def pod_of(owner, serial, app, memory, node):
    name = f"{owner.lower()}-{serial}-x7k2p"
    pod = objects.pod(
        name,
        "100m",
        requests={"memory": memory},
        owner=owner,
        labels=_labels(owner, serial, app),
        annotations={"checksum/config": uid(serial) * 2},
        nodeName=node,
        volumes=[{"name": "config", "configMap": {"name": "config"}}],
    )
    pod["spec"]["containers"][0] |= {
        "image": "registry.example/team/service:1.42.7",
        "env": [{"name": f"SETTING_{i}", "value": uid(serial)} for i in range(6)],
        "ports": [{"containerPort": 8080}],
        "readinessProbe": {"httpGet": {"path": "/ready", "port": 8080}},
        "volumeMounts": [{"name": "config", "mountPath": "/etc/service"}],
    }
    return pod


def pod(number):
    return pod_of(OWNERS[number % len(OWNERS)], *particulars(number))


def node_name(number):
    return f"node-{number:05}"


def node(name, zone):
    labels = {POOL_LABEL: "base", objects.ZONE: zone}
    return objects.node(name, labels=labels, providerID=f"civo://id-{name}")


def zone(number):
    return f"zone-{number % 3}"


def add_base_pool(civo, nodes):
    """Every node is a machine of one group, so each is considered for removal."""
    pool = civo.add_pool("base", delivers=False)
    pool.count = nodes
    pool.instances = [
        {"id": f"id-{name}", "hostname": name, "status": "ACTIVE"}
        for name in map(node_name, range(nodes))
    ]


def fill(kube, nodes):
    with ThreadPoolExecutor(4) as workers:
        list(workers.map(lambda i: kube.create(node(node_name(i), zone(i))), range(nodes)))
        list(workers.map(lambda i: kube.create(pod(i)) and None, range(nodes * PODS_PER_NODE)))
