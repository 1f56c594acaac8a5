"""Backing up and restoring the etcd of a control plane that no other test shares."""

import base64
import contextlib
import json
import shutil
import subprocess
from urllib.request import urlopen

from lab.process import Process, clean_environment
from lab.wait import wait_for


class Etcd:
    def __init__(self, plane):
        self.plane = plane
        self.url = f"http://127.0.0.1:{plane.etcd_port}"
        self.backup = plane.folder / "etcd.backup"
        words = plane.processes["etcd"].popen.args
        self.flags = words[words.index(str(plane.find("etcd"))) + 1 :]

    def _control(self, *arguments):
        command = [self.plane.find("etcdctl"), *map(str, arguments)]
        subprocess.run(command, check=True, capture_output=True, env=clean_environment())

    def _call(self, action):
        body = json.dumps({"key": base64.b64encode(b"/filler").decode()}).encode()
        with urlopen(f"{self.url}/v3/kv/{action}", body, timeout=10) as reply:
            return int(json.load(reply)["header"]["revision"])

    def _answers(self):
        with contextlib.suppress(OSError):
            return self.version()

    def version(self):
        return self._call("range")

    def advance_to(self, version):
        """Writes that Kubernetes does not see, in place of a busy cluster's."""
        while self._call("put") < version:
            pass

    def save(self):
        self._control(f"--endpoints={self.url}", "snapshot", "save", self.backup)

    def restore(self):
        self.plane.processes.pop("etcd").stop()
        shutil.rmtree(self.plane.folder / "etcd")
        membership = [flag for flag in self.flags if flag.startswith(("--data-dir", "--initial"))]
        self._control("snapshot", "restore", self.backup, *membership)
        self.plane.processes["etcd"] = Process(
            [self.plane.find("etcd"), *self.flags], self.plane.folder / "etcd.log"
        )
        wait_for(self._answers, "etcd")
