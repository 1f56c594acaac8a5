"""Controllers that never answer, beside one that does."""

import itertools
import socket
import time

from lab.ipmi import Controller
from lab.rack import Redfish, login

# It hangs for as long as the daemon that started it lives.
PROGRAM = """case "$2" in
hung*) exec tail --pid=$PPID -f /dev/null ;;
esac
case "$1" in
list) echo '{"machines": [{"name": "'$3'", "state": "off"}]}' ;;
add) touch "$0.on" ;;
esac
"""


class HungRack:
    """`kind` is redfish, ipmi or exec. `server` is the one machine of the group "healthy"."""

    def __init__(self, world, kind, server):
        self.kind, self.server, self.folder = kind, server, world.burstd.folder
        self.program, self.mark = self.folder / "power.sh", self.folder / "power.sh.on"
        self.program.write_text(PROGRAM)
        tcp = world.stack.enter_context(socket.create_server(("127.0.0.1", 0), backlog=4096))
        udp = world.stack.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        # Every loopback address, so that each controller can have its own.
        udp.setsockopt(socket.SOL_SOCKET, socket.SO_BINDTODEVICE, b"lo")
        udp.bind(("", 0))
        account = login(self.folder)
        self.providers = {
            "redfish": f"{account}ca-file = {world.plane.ca.cert_file}",
            "ipmi": account,
            "exec": f"command = sh {self.program}",
        }
        self.tcp_port, self.udp_port = tcp.getsockname()[1], udp.getsockname()[1]
        self.numbers = itertools.count(1)
        self.answering = ""
        if kind == "redfish":
            self.answering = f"address = {world.provider(Redfish([server], ca=world.plane.ca)).url}"
        elif kind == "ipmi":
            self.answering = f"address = 127.0.0.1:{world.provider(Controller(server)).port}"

    def silent(self, kind):
        """The keys of one more controller that never answers."""
        number = next(self.numbers)
        return {
            "redfish": f"address = https://127.0.0.1:{self.tcp_port}\nsystem = {number}",
            "ipmi": f"address = 127.1.{number // 256}.{number % 256}:{self.udp_port}",
            "exec": "",
        }[kind]

    def is_on(self):
        return self.server.on or self.mark.exists()

    def turned_on_at(self):
        """By the monotonic clock."""
        if self.server.on:
            return self.server.started_at[0]
        return time.monotonic() - (time.time() - self.mark.stat().st_mtime)

    def provider(self, name, kind, timeout):
        return f"[provider {name}]\ntype = {kind}\ntimeout = {timeout}\n{self.providers[kind]}\n"

    def hung(self, provider, kind, machines, groups):
        name = f"hung-{provider}"
        return "".join(
            [
                f"[group {name}-{i}]\nprovider = {provider}\nresources = cpu=4\n"
                for i in range(groups)
            ]
            + [
                f"[machine {name}-m{i}]\ngroup = {name}-{i % groups}\n{self.silent(kind)}\n"
                for i in range(machines)
            ]
        )

    def sections(self, machines, groups=1, timeout="1h"):
        """The healthy machine has the same provider as the hung ones, and comes last."""
        return f"""{self.provider("rack", self.kind, timeout)}
            {self.hung("rack", self.kind, machines, groups)}
            [group healthy]
            provider = rack
            resources = cpu=4
            [machine {self.server.name}]
            group = healthy
            {self.answering}
            """
