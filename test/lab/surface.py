"""All that burstd shows to other people's programs, gathered alike from any release."""

import json
import re
from urllib.request import urlopen

from lab import objects
from lab.burstd import run
from lab.process import free_port
from lab.wait import wait_for
from lab.world import QUICK_REMOVAL

# It notes each call, keeps a file for each machine that is on, and shuts m1 down only by force.
PROGRAM = """#!/bin/sh
cd "$(dirname "$0")"
read -r message
printf '%s\\t%s\\n' "$*" "$message" >>calls
case "$1 $3" in
"list m1") test -e metal/m1 && state=running || state=off
    printf '{"machines": [{"name": "m1", "state": "%s"}]}' $state ;;
list*) name=$(ls cloud)
    printf '{"machines": [%s]}' "${name:+$(printf '{"name": "%s", "id": 7, "state": "running"}' "$name")}" ;;
add*) touch "$2/$3" ;;
"remove m1") case "$message" in *'"force":true'*) rm metal/m1 ;; esac ;;
remove*) rm -f "$2/$3" ;;
esac
"""
PROGRAM_GROUPS = """
    [group cloud]\nmax = 1\nresources = cpu=4\ndata = of cloud
    [group metal]\nresources = cpu=4\ndata = of metal\nshutdown-timeout = 1s\nforce-off = on
    [machine m1]\ngroup = metal\ndata = of m1
"""


def commands(program):
    """{command: its flags}, from the help."""
    usages = re.findall(r"usage: burstd (\w+)(.*)", run("--help", program=program).stdout)
    return {name: re.findall(r"\[(-[\w-]+)", usage) for name, usage in usages}


def fields(value, path=""):
    """Every field of a JSON value, as "groups[].counts.usable: int"."""
    if isinstance(value, dict):
        return {f for key, each in value.items() for f in fields(each, f"{path}.{key}")}
    if isinstance(value, list):
        return {f"{path[1:]}: list"}.union(*(fields(each, f"{path}[]") for each in value))
    return {f"{path[1:]}: {type(value).__name__}"}


def metrics(port):
    """{sample with its labels: value}."""
    with urlopen(f"http://127.0.0.1:{port}/metrics") as page:
        lines = page.read().decode().splitlines()
    samples = (line.rpartition(" ") for line in lines if not line.startswith("#"))
    return {name: float(value) for name, _, value in samples}


def outputs(scene):
    """Starts burstd in the scene `memory`. Returns {name: JSON text} and the metrics' names."""
    world, burstd, port = scene.world, scene.world.burstd, free_port()
    (burstd.folder / "priorities").write_text("10:\n  - .*\n")
    scene.supplies["sets"].api.fault("GET", "/skus", status=403, times=None)
    text = burstd.path.read_text().replace("[burstd]", f"[burstd]\naddress = 127.0.0.1:{port}")
    burstd.path.write_text(text)
    burstd.start(state="degraded")
    world.submit("huge", "100")
    world.wait_verdict("huge", "blocked")
    wait_for(lambda: all(g["counts"]["unknown"] == 0 for g in burstd.status()["groups"]))
    more = burstd.folder / "more.json"
    more.write_text(json.dumps(objects.pod("more", "3", nodeSelector={objects.HOSTNAME: "m1"})))
    asked = {
        "status": ["status"],
        "plan": ["plan", "--live", "-f", more],
        "why-pod": ["why", "default/huge"],
        "why-node": ["why", "node/" + world.kube.running()["busy"]],
    }
    answers = {
        name: run(
            *words, "--json", "-c", burstd.path, env=burstd.env, status=None, program=burstd.program
        ).stdout
        for name, words in asked.items()
    }
    return answers, sorted(metrics(port))


def exec_messages(world):
    """Each different call that an exec program gets, as machines of both sorts come and go."""
    folder = world.burstd.folder
    pools = [folder / "cloud", folder / "metal"]
    for pool in pools:
        pool.mkdir()
    (folder / "program").write_text(PROGRAM)
    (folder / "program").chmod(0o755)
    provider = f"[provider exec]\ncommand = {folder}/program\n"
    world.configure_alone(provider + PROGRAM_GROUPS, **QUICK_REMOVAL).start()

    def machines():
        return [path.name for pool in pools for path in pool.iterdir()]

    world.submit("pod", "3", 2)
    wait_for(lambda: len(machines()) == 2)
    for name in machines():
        world.kubelets.add(name)
    world.wait_running(2)
    world.kube.delete("pods")
    wait_for(lambda: not machines())
    calls = re.sub(r"cloud-\w{8}", "cloud-NAME", (folder / "calls").read_text())
    pairs = (line.split("\t") for line in sorted(set(calls.splitlines())))
    return [{"arguments": words.split(), "input": json.loads(line)} for words, line in pairs]
