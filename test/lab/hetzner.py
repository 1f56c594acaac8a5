"""Hetzner Cloud's API for servers. A test drives it with Hetzner's own SDK."""

import itertools
import re
from datetime import datetime, timezone

from lab.machines import Machine, NoCluster
from lab.standin import Refusal, Reply, StandIn, json_body, require, route

TYPES = {"cx32": (4, 8, 80, "x86"), "cax21": (4, 8.0, 80, "arm")}
OPTIONAL = {
    "user_data": str,
    "labels": dict,
    "ssh_keys": list,
    "networks": list,
    "firewalls": list,
    "placement_group": int,
    "public_net": dict,
    "start_after_create": bool,
}


def refuse(status, code):
    raise Refusal(
        status, {"error": {"code": code, "message": code.replace("_", " "), "details": None}}
    )


class Hetzner(StandIn):
    token = "hcloud-token-61c0de"

    def __init__(self, ca, cluster=None):
        self.cluster = cluster or NoCluster()
        self.servers, self.created = {}, []
        self.refusal = self.late_failure = None
        self.page_size = 2
        self.lingers_as = None  # the status of a deleted server until finish_removals()
        self.leaving = []
        self._ids = itertools.count(2**33)
        super().__init__(ca)
        self.secrets += [self.token, "root-password-51"]

    def section(self, folder):
        (folder / "hcloud.token").write_text(self.token)
        (folder / "join.yaml").write_text("#cloud-config\n")
        return f"[provider hetzner]\napi-url = {self.url}/v1\nca-file = {self.ca_file}\ntoken-file = hcloud.token\ncluster-name = lab\n"

    def authorize(self, request):
        if request.headers["Authorization"] != f"Bearer {self.token}":
            refuse(401, "unauthorized")

    def error_body(self, status):
        return {
            "error": {
                "code": "rate_limit_exceeded" if status == 429 else "server_error",
                "message": "no",
            }
        }

    def _action(self, status):
        error = {"code": self.late_failure, "message": "sold out"} if status == "error" else None
        return {"id": 7, "command": "create_server", "status": status, "error": error}

    @route("GET", "/v1/server_types")
    def server_types(self, request):
        keys = ("cores", "memory", "disk", "architecture")
        types = [
            {"id": 1, "name": name} | dict(zip(keys, facts, strict=True))
            for name, facts in TYPES.items()
        ]
        return {
            "server_types": [
                each for each in types if request.query.get("name", each["name"]) == each["name"]
            ]
        }

    @route("GET", "/v1/servers")
    def list_servers(self, request):
        query = request.query
        require(
            set(query) <= {"name", "label_selector", "sort", "page", "per_page"},
            "unknown parameter",
        )
        require(int(query.get("per_page", 25)) <= 50, "per_page is 50 at most")
        key, _, value = query.get("label_selector", "").partition("=")
        found = [
            s
            for s in self.servers.values()
            if s["labels"].get(key, "") == value and query.get("name", s["name"]) == s["name"]
        ]
        page = int(query.get("page", 1))
        end = page * self.page_size
        pagination = {
            "page": page,
            "per_page": self.page_size,
            "next_page": page + 1 if end < len(found) else None,
        }
        return {"servers": found[end - self.page_size : end], "meta": {"pagination": pagination}}

    @route("POST", "/v1/servers")
    def create_server(self, request):
        body = json_body(
            request, {"name": str, "server_type": str, "image": str, "location": str}, OPTIONAL
        )
        require(re.fullmatch(r"[a-z0-9][a-z0-9-]{0,62}", body["name"]), "not a host name")
        if any(server["name"] == body["name"] for server in self.servers.values()):
            refuse(409, "uniqueness_error")
        if self.refusal:
            refuse(403, self.refusal)
        number = next(each for each in self._ids if each not in self.servers)
        address = f"10.0.0.{number % 250 + 1}"
        server = {
            "id": number,
            "name": body["name"],
            "status": "running",
            "labels": body.get("labels", {}),
        }
        server |= {
            "created": datetime.now(timezone.utc).isoformat(),
            "private_net": [{"network": 1, "ip": address, "alias_ips": [], "mac_address": ""}],
        }
        self.servers[number] = server
        self.created.append(body["name"])
        if not self.late_failure:
            # As when joining a cluster of one's own: no provider id, and a longer name.
            machine = Machine(body["name"] + ".lab", {"cpu": "4", "memory": "7Gi"}, address=address)
            self.later(0.05, lambda: self.cluster.boot(machine))
        return Reply(
            201,
            {
                "server": server,
                "action": self._action("running"),
                "next_actions": [],
                "root_password": "root-password-51",
            },
        )

    @route("GET", "/v1/actions/{number}")
    def get_action(self, request, number):
        return {"action": self._action("error" if self.late_failure else "success")}

    @route("DELETE", "/v1/servers/{number}")
    def delete_server(self, request, number):
        server = self.servers.get(int(number)) or refuse(404, "not_found")
        if self.lingers_as:
            server["status"] = self.lingers_as
            self.leaving.append(server["id"])
        else:
            self.destroy(server["id"])
        return {"action": self._action("running")}

    def destroy(self, number):
        self.cluster.power_off(self.servers.pop(number)["name"] + ".lab")

    def finish_removals(self):
        with self.lock:
            for number in set(self.leaving):
                self.destroy(number)
            self.lingers_as, self.leaving = None, []
