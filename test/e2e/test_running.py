"""The three ways to run it, and what it shows to the outside while it runs."""

import contextlib
import json
import os
import shutil
import socket
import subprocess
from urllib.request import urlopen

import pytest
import yaml

from bench.figures import metric
from lab import ROOT, tools
from lab.process import Process, free_port
from lab.wait import wait_for

POOL = "[group pool]\nmax = 5\n"


def test_host_install_with_systemds_protocol(world):
    root, civo = world.folder / "root", world.civo
    subprocess.run(["make", "-s", "-C", ROOT, "install", f"DESTDIR={root}"], check=True)
    installed = (
        (root / "etc/burstd/burstd.conf")
        .read_text()
        .replace("00000000-0000-0000-0000-000000000000", civo.cluster_id)
    )
    credentials = world.folder / "credentials"
    credentials.mkdir()
    shutil.copy(world.kubeconfig, credentials / "kubeconfig")
    (credentials / "provider.key").write_text(civo.key)
    civo.add_pool("high-compute")
    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
        manager.bind(f"\0burstd-test-{civo.port}")
        manager.settimeout(60)

        def hear(start):
            while not (message := manager.recv(999).decode()).startswith(start):
                pass
            return message

        burstd = world.burstd.configure(installed)
        burstd.program = [root / "usr/local/bin/burstd"]
        burstd.env = {
            "CREDENTIALS_DIRECTORY": credentials,
            "NOTIFY_SOCKET": f"@burstd-test-{civo.port}",
            "WATCHDOG_USEC": 3000000,
            "JOURNAL_STREAM": "1:1",
        }
        burstd.env |= {"CIVO_API_URL": civo.url, "SSL_CERT_FILE": civo.ca_file}
        burstd.start(state=None)
        hear("READY=1")
        world.submit("pod")
        hear("STATUS=running: 1 machine")
        hear("WATCHDOG=1")
        burstd.reload()
        hear("RELOADING=1")
        hear("READY=1")
        world.wait_running(1)
        burstd.stop()
        hear("STOPPING=1")
    assert "\n<6>group high-compute: ordering" in burstd.log


@pytest.mark.parametrize("manifest", ["deployment.yaml", "management.yaml"])
def test_image_scales_up_as_its_manifest_runs_it(world, need, manifest):
    plane, civo, folder = world.plane, world.civo, world.folder
    archive = ROOT / "build/burstd-image.tar"
    assert archive.stat().st_size < 2_000_000
    shutil.unpack_archive(archive, folder / "layout")
    tag = (ROOT / "VERSION").read_text().strip()
    subprocess.run(
        [
            need("umoci", "umoci"),
            "unpack",
            "--rootless",
            "--image",
            f"{folder}/layout:{tag}",
            folder / "bundle",
        ],
        check=True,
    )
    root, process = (
        folder / "bundle/rootfs",
        json.loads((folder / "bundle/config.json").read_text())["process"],
    )

    files = next(yaml.safe_load_all((ROOT / "init" / manifest).read_text()))["data"]
    files["burstd.conf"] = (
        files["burstd.conf"]
        .replace(":8085", f"127.0.0.1:{free_port()}")
        .replace("00000000-0000-0000-0000-000000000000", civo.cluster_id)
    )
    files = {f"etc/burstd/{name}": text for name, text in files.items()}
    account = "var/run/secrets/kubernetes.io/serviceaccount"
    kubeconfig = plane.kubeconfig(
        path=folder / "config", cluster={"certificate-authority": f"/{account}/ca.crt"}
    )
    files |= {f"{account}/ca.crt": plane.ca.cert_pem, f"{account}/token": plane.tokens["burstd"]}
    files |= {
        "etc/burstd-secrets/kubeconfig": kubeconfig.read_text(),
        "etc/burstd-secrets/civo.key": civo.key,
    }
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    with open(root / "etc/ssl/certs/ca-certificates.crt", "a") as bundle:
        bundle.write(plane.ca.cert_pem)
    for volume in ("run/burstd", "var/lib/burstd"):
        (root / volume).chmod(0o777)
    env = {"CIVO_API_URL": civo.url}
    if manifest == "deployment.yaml":
        env |= {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": plane.port}
        env |= {
            "CIVO_API_KEY": civo.key,
            "CIVO_CLUSTER_ID": civo.cluster_id,
            "CIVO_REGION": civo.region,
        }

    civo.add_pool("high-compute")
    confined = (
        ["chroot", "--userspec=65532:65532", root]
        if os.geteuid() == 0
        else ["unshare", "--map-root-user", f"--root={root}"]
    )
    container = Process([*confined, *process["args"]], folder / "container.log", env)
    world.stack.callback(container.stop)
    world.submit("pod")
    wait_for(lambda: container.require_running() and world.kube.running())
    wait_for(
        lambda: (
            [json.loads(path.read_text())["state"] for path in root.rglob("status.json")]
            == ["running"]
        )
    )


def test_api_server_accepts_the_manifests(world):
    with contextlib.suppress(Exception):
        world.kube.create({"kind": "Namespace", "metadata": {"name": "burstd"}})
    kubectl = [
        tools.find("kubectl"),
        f"--kubeconfig={world.plane.kubeconfig('admin')}",
        f"--cache-dir={world.folder}",
    ]
    for source in (["-k", ROOT / "init"], ["-f", ROOT / "init/management.yaml"]):
        output = subprocess.check_output(
            [*kubectl, "apply", "--dry-run=server", *source], text=True
        )
        assert "deployment.apps/burstd created" in output


def test_idle_groups_share_one_list_and_its_plans(world):
    port, groups, beats = free_port(), 30, 3
    for number in range(groups):
        world.civo.add_pool(f"pool{number}")
    text = "".join(f"[group pool{number}]\nmax = 5\n" for number in range(groups))
    world.start(text, provider="refresh-interval = 2s", address=f"127.0.0.1:{port}")
    plans, lists = metric(port, "burstd_plans_total"), len(world.civo.seen("GET"))
    world.civo.wait_request("GET", count=lists + beats)
    assert 0 < metric(port, "burstd_plans_total") - plans < groups


def test_metrics_and_health_despite_idle_clients(world, need):
    port = free_port()
    world.civo.add_pool("pool")
    world.start(POOL + "cost-per-hour = 0.90", address=f"127.0.0.1:{port}", max_cost_per_hour="9")
    world.submit("pod")
    world.wait_running(1)
    for _ in range(40):
        world.stack.enter_context(socket.create_connection(("127.0.0.1", port))).sendall(
            b"GET /met"
        )

    def get(path):
        with urlopen(f"http://127.0.0.1:{port}{path}") as reply:
            return reply.read().decode()

    assert get("/health-check") == get("/readyz") == "running\n"
    wait_for(lambda: 'cluster_autoscaler_nodes_count{state="ready"} 1\n' in get("/metrics"))
    page = get("/metrics")
    assert (
        "cluster_autoscaler_scaled_up_nodes_total 1\n" in page
        and 'burstd_group_cost_rate{node_group="pool"} 0.90\n' in page
    )
    checked = subprocess.run(
        [need("promtool", "prometheus"), "check", "metrics"],
        input=page,
        capture_output=True,
        text=True,
        check=False,
    )
    assert checked.returncode == 0, checked.stderr


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_outside_text_cannot_forge_a_line_or_leak_a_key(world, log_format):
    world.civo.add_pool("pool")
    world.start(POOL, log_format=log_format)
    world.civo.fault(
        "PUT", status=400, body={"code": "x", "reason": f"\nFORGED \x1b[2J {world.civo.key}"}
    )
    world.submit("pod")
    world.wait_verdict("pod", "FORGED")
    told = wait_for(lambda: world.kube.events("pod", "NotTriggerScaleUp"))[0]
    for output in (
        world.burstd.log,
        world.burstd.command("status"),
        world.burstd.command("why", "default/pod"),
    ):
        assert "FORGED" in output and "\nFORGED" not in output and "\x1b" not in output
        assert world.civo.key not in output + told
    if log_format == "json":
        assert {json.loads(line)["level"] for line in world.burstd.log.splitlines()} == {
            "info",
            "warning",
        }
