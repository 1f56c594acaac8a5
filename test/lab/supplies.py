"""The three kinds of provider behind one face, so that one test can run on each of them.

Each serves the group `work`, whose machines take one pod of 3 CPUs.
"""

import json
from dataclasses import asdict

from lab import civo
from lab.hetzner import Hetzner
from lab.program import ProgramCloud
from lab.rack import Redfish, Server
from lab.server import Reply

TIMING = "settle-time = 2s\nrefresh-interval = 500ms\n"


def lie(api, call, edit, times=None):
    """Until the Fault that it returns is cleared, edit() changes the body of each such reply."""

    def rewrite(reply):
        body = json.loads(reply.body)
        edit(body)
        return Reply(reply.status, body)

    return api.fault(*call, rewrite=rewrite, times=times)


class Supply:
    """`add`, `remove` and `look` recognise each kind of request, for fault() and seen()."""

    group_lines, timing = "", TIMING

    def section(self, folder):
        return self.api.section(folder)

    def text(self, daemon, more="", most=4, name="work"):
        """Its sections of a configuration. `more` holds more lines for the group."""
        group = f"[group {name}]\nmax = {most}\n{self.group_lines}\n{more}\n"
        return self.section(daemon.folder) + self.timing + group

    def bought(self):
        """How many machines have been made or turned on."""
        return len(self.api.created)

    def removals(self):
        """How many requests have come to delete one or turn one off."""
        return len(self.api.seen(*self.remove))

    def start(self, more="", most=4, daemon=None, state="running", **settings):
        daemon = daemon or self.world.burstd
        text = self.text(daemon, more, most)
        return self.world.configure_alone(text, daemon, **settings).start(state=state)

    def finish_removals(self):
        """Ends what slow_removals() has held up."""
        self.api.finish_removals()


class Pool(Supply):
    add, remove, look = ("PUT", ""), ("DELETE", ""), ("GET", "/clusters/")

    def __init__(self, world):
        self.world, self.api = world, world.civo
        self.api.add_pool("work")

    def alive(self):
        return len(self.api.pools["work"].instances + self.api.pools["work"].leaving)

    def slow_removals(self, admits=True):
        """An accepted removal takes until finish_removals(); the list `admits` that it has begun."""
        self.api.lingers_as = "DELETING" if admits else "ACTIVE"

    def list_nothing(self):
        def edit(cluster):
            cluster["pools"] = []
            for pool in cluster["required_pools"]:
                pool.pop("count", None)

        return lie(self.api, self.look, edit)

    def lose_all(self):
        """Someone else deletes the machines, and their Nodes have yet to show it."""
        with self.api.lock:
            self.api.pools["work"] = civo.Pool(self.api.pools["work"].size)

    def dump(self):
        return {name: asdict(pool) for name, pool in self.api.pools.items()}

    def load(self, saved):
        self.api.pools = {name: civo.Pool(**pool) for name, pool in saved.items()}


class Singles(Supply):
    add, remove, look = ("POST", ""), ("DELETE", ""), ("GET", "/servers")
    group_lines = "server-type = cx32\nimage = debian-12\nlocation = fsn1\n"

    def __init__(self, world):
        self.world = world
        self.api = world.provider(Hetzner(world.plane.ca, world.kubelets))

    def alive(self):
        return len(self.api.servers)

    def slow_removals(self, admits=True):
        self.api.lingers_as = "deleting" if admits else "running"

    def list_nothing(self):
        return lie(self.api, self.look, lambda page: page.update(servers=[]))

    def lose_all(self):
        with self.api.lock:
            self.api.servers.clear()

    def dump(self):
        return {"servers": list(self.api.servers.values()), "leaving": self.api.leaving}

    def load(self, saved):
        self.api.servers = {server["id"]: server for server in saved["servers"]}
        self.api.leaving = saved["leaving"]


class Servers(Supply):
    add = ("POST", lambda request: request.json["ResetType"] == "On")
    remove = ("POST", lambda request: request.json["ResetType"] != "On")
    look = ("GET", "/Systems/")
    group_lines = "resources = cpu=4\n"

    def __init__(self, world, count=4):
        self.world = world
        self.servers = [Server(f"m{i}", world.kubelets) for i in range(1, count + 1)]
        self.api = world.provider(Redfish(self.servers, ca=world.plane.ca))

    def section(self, folder):
        return self.api.section(folder, "work")

    def bought(self):
        return sum(len(server.started_at) for server in self.servers)

    def alive(self):
        return sum(server.on for server in self.servers)

    def slow_removals(self, admits=True):
        for server in self.servers:
            server.heeds_shutdown = False

    def say_off(self, name, times=None):
        call = ("GET", f"/Systems/{name}$")
        return lie(self.api, call, lambda system: system.update(PowerState="Off"), times)

    def _shutting_down(self):
        last_resets = dict(self.api.resets)
        return [s.name for s in self.servers if s.on and last_resets.get(s.name, "On") != "On"]

    def finish_removals(self):
        with self.api.lock:
            for server in self.servers:
                server.heeds_shutdown = True
            for name in self._shutting_down():
                self.api.servers[name].power_off()

    def dump(self):
        return {
            "on": [server.name for server in self.servers if server.on],
            "shutting_down": self._shutting_down(),
        }

    def load(self, saved):
        for name in saved["on"]:
            self.api.servers[name].on = True
        self.api.resets += [(name, "GracefulShutdown") for name in saved["shutting_down"]]


class Programs(Supply):
    """Single machines again, through the exec provider."""

    add, remove, look = ("POST", "/add/"), ("POST", "/remove/"), ("POST", "/list/")
    group_lines = "resources = cpu=4\n"

    def __init__(self, world):
        self.world, self.api = world, world.provider(ProgramCloud(world.kubelets))

    def alive(self):
        return len(self.api.machines)

    def list_nothing(self):
        return lie(self.api, self.look, lambda listed: listed.update(machines=[]))


KINDS = {"pool": Pool, "singles": Singles, "servers": Servers}
