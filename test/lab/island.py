"""Runs a program that listens on fixed ports in a network namespace of its own.

It has only loopback. The ports named are carried across over Unix sockets.
"""

import contextlib
import fcntl
import json
import socket
import struct
import subprocess
import sys
import tempfile
import threading

from lab import ROOT
from lab.process import Process

SET_INTERFACE_FLAGS, UP = 0x8914, 1


def _socket_for(address):
    return socket.socket(socket.AF_UNIX if isinstance(address, str) else socket.AF_INET)


def _in_background(function, *arguments):
    threading.Thread(target=function, args=arguments, daemon=True).start()


def _copy(source, sink):
    with contextlib.suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
    with contextlib.suppress(OSError):
        sink.shutdown(socket.SHUT_RDWR)


def _relay(here, there):
    listener = _socket_for(here)
    listener.bind(here)
    listener.listen(64)

    def serve():
        while listener.fileno() >= 0:
            with contextlib.suppress(OSError):
                near, far = listener.accept()[0], _socket_for(there)
                far.connect(there)
                _in_background(_copy, near, far)
                _in_background(_copy, far, near)

    _in_background(serve)
    return listener


class Island(Process):
    """It can reach our ports in `reaches`. `offers` maps ports of ours to ports of its own."""

    def __init__(self, command, log_file, env, reaches, offers):
        self.stack = contextlib.ExitStack()
        folder = self.stack.enter_context(tempfile.TemporaryDirectory())
        for port in reaches:
            self.stack.enter_context(_relay(f"{folder}/out{port}", ("127.0.0.1", port)))
        for ours, its in offers.items():
            self.stack.enter_context(_relay(("127.0.0.1", ours), f"{folder}/in{its}"))
        settings = json.dumps([folder, reaches, list(offers.values())])
        apart = ["unshare", "--map-root-user", "--net", "--pid", "--kill-child"]
        super().__init__(
            [*apart, sys.executable, "-m", "lab.island", settings, *command],
            log_file,
            env | {"PYTHONPATH": ROOT / "test"},
        )

    def stop(self):
        with self.stack:
            return super().stop()


def _main(settings, *command):
    folder, reaches, offers = json.loads(settings)
    fcntl.ioctl(socket.socket(), SET_INTERFACE_FLAGS, struct.pack("16sh22x", b"lo", UP))
    for port in reaches:
        _relay(("127.0.0.1", port), f"{folder}/out{port}")
    for port in offers:
        _relay(f"{folder}/in{port}", ("127.0.0.1", port))
    return subprocess.call(command)


if __name__ == "__main__":
    sys.exit(_main(*sys.argv[1:]))
