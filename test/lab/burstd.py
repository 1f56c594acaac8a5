"""The program under test."""

import json
import os
import signal
import subprocess
from pathlib import Path

from lab import ROOT
from lab.process import Process, clean_environment
from lab.wait import wait_for

RELEASE = ROOT / "build/burstd"
SANITIZED = os.environ.get("BURSTD", "").split() or [ROOT / "build/san/burstd"]


def run(*arguments, env=None, status=0, program=SANITIZED, **options):
    """Runs a command to its end, checks the exit status, and returns the finished process."""
    result = subprocess.run(
        [*map(str, program), *map(str, arguments)],
        capture_output=True,
        text=True,
        errors="replace",
        env=clean_environment(**(env or {})),
        check=False,
        **options,
    )
    assert "Sanitizer" not in result.stderr, result.stderr
    assert status in (None, result.returncode), (
        f"exit {result.returncode}:\n{result.stdout}{result.stderr}"
    )
    return result


class Burstd:
    """A configuration in a folder of its own, and the daemon that runs from it."""

    def __init__(self, folder, program=SANITIZED):
        self.folder, self.program = Path(folder), program
        self.folder.mkdir(parents=True, exist_ok=True)
        self.path = self.folder / "burstd.conf"
        self.log_file = self.folder / "burstd.log"
        self.log_file.touch()
        self.env = {}
        self.process = None

    def configure(self, text, **settings):
        """`settings` go into [burstd], with "-" for "_"."""
        settings = {"status_file": "status.json", "state_dir": "state"} | settings
        lines = [f"{key.replace('_', '-')} = {value}" for key, value in settings.items()]
        self.path.write_text(
            "\n".join(["[burstd]", *lines, *map(str.strip, text.splitlines()), ""])
        )
        return self

    def start(self, *flags, state="running"):
        (self.folder / "status.json").unlink(missing_ok=True)
        self.process = Process(
            [*self.program, "run", "-c", self.path, *flags], self.log_file, self.env
        )
        if state:
            self.wait_state(state)
        return self

    def wait_state(self, state):
        wait_for(lambda: self.status().get("state") == state, f"the state {state}")

    def status(self):
        self.process.require_running()
        path = self.folder / "status.json"
        return json.loads(path.read_text()) if path.exists() else {}

    def group(self, name):
        return next(group for group in self.status()["groups"] if group["name"] == name)

    def waiting(self):
        """{pod name: "outcome: reason"}, from the status."""
        pods = self.status()["waiting"]
        return {pod["pod"].split("/")[1]: f"{pod['outcome']}: {pod['reason']}" for pod in pods}

    def conflicts(self, kind=None):
        return [c for c in self.status().get("conflicts", []) if kind in (None, c["kind"])]

    def wait_conflict(self, kind):
        return wait_for(lambda: self.conflicts(kind), f"a conflict of the kind {kind}")[0]

    def wait_count(self, group, state, count):
        def counted():
            found = [each for each in self.status().get("groups", []) if each["name"] == group]
            return found and found[0]["counts"][state] == count

        wait_for(counted, f"{count} {state} in {group}")

    def wait_problem(self, text):
        def said():
            return [problem for problem in self.status().get("problems", []) if text in problem]

        return wait_for(said, f"{text!r} among the problems")[0]

    @property
    def log(self):
        return self.log_file.read_text(errors="replace")

    def wait_log(self, text, count=1):
        wait_for(
            lambda: self.log.count(text) >= count or not self.process.require_running(),
            f"{text!r} in the log",
        )

    def command(self, name, *arguments, status=0):
        result = run(
            name, "-c", self.path, *arguments, env=self.env, status=status, program=self.program
        )
        return result.stdout + (result.stderr if status else "")

    def plan(self):
        """Whether or not it has problems."""
        return json.loads(self.command("plan", "--json", status=None))

    def reload(self):
        self.process.popen.send_signal(signal.SIGHUP)

    def freeze(self):
        self.process.popen.send_signal(signal.SIGSTOP)

    def thaw(self):
        self.process.popen.send_signal(signal.SIGCONT)

    def kill(self):
        self.process.require_running()
        self.process.stop()
        self.process = None

    def stop(self):
        """The sanitizers make a leak or a memory error show in the exit status."""
        process, self.process = self.process, None
        if process:
            process.popen.send_signal(signal.SIGCONT)
            assert process.stop(signal.SIGTERM) == 0, self.log[-6000:]
