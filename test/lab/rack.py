"""The owner's servers, and a Redfish controller for them, after DMTF's DSP0266."""

import base64
import threading
import time
from dataclasses import dataclass, field

from lab.machines import Machine, NoCluster
from lab.standin import Refusal, Reply, StandIn, json_body, require, route

USERNAME, PASSWORD = "burstd", "bmc-pass-9d41"


@dataclass
class Server:
    name: str
    cluster: object = field(default_factory=NoCluster)
    resources: dict = field(default_factory=lambda: {"cpu": "4", "memory": "16Gi"})
    labels: dict = field(default_factory=dict)
    on: bool = False
    boots: bool = True
    heeds_shutdown: bool = True
    boot_seconds: float = 0.05
    started_at: list = field(default_factory=list)

    def power_on(self):
        self.on = True
        self.started_at.append(time.monotonic())
        if self.boots:
            timer = threading.Timer(
                self.boot_seconds,
                self.cluster.boot,
                [Machine(self.name, dict(self.resources), labels=self.labels)],
            )
            timer.daemon = True
            timer.start()

    def power_off(self, force=False):
        if force or self.heeds_shutdown:
            self.on = False
            self.cluster.power_off(self.name)


def login(folder):
    (folder / "bmc.password").write_text(PASSWORD + "\n")
    return f"username = {USERNAME}\npassword-file = bmc.password\n"


class Redfish(StandIn):
    """One controller for all the servers. `vendor` adds the habits of "idrac", "ilo" or "supermicro"."""

    def __init__(self, servers, vendor="idrac", **certificate):
        self.servers = {server.name: server for server in servers}
        self.vendor = vendor
        self.resets, self.failed_logins = [], 0
        super().__init__(**certificate)
        self.secrets += [PASSWORD, base64.b64encode(f"{USERNAME}:{PASSWORD}".encode()).decode()]

    def section(self, folder, group="metal", more=""):
        trust = f"ca-file = {self.ca_file}" if self.ca_file else ""
        machines = [
            f"[machine {name}]\ngroup = {group}\naddress = {self.url}\nsystem = {name}\n"
            for name in self.servers
        ]
        return (
            "".join(machines)
            + f"[provider rack]\ntype = redfish\n{login(folder)}{trust}\n{more or 'power-on-interval = 0s'}\n"
        )

    @property
    def allowed(self):
        return ["On", "ForceOff", "PushPowerButton"] + (
            [] if self.vendor == "ilo" else ["GracefulShutdown"]
        )

    def authorize(self, request):
        if request.headers["Authorization"] != f"Basic {self.secrets[1]}":
            self.failed_logins += 1
            raise Refusal(
                401, {"error": {"message": f"bad login {request.headers['Authorization']}"}}
            )

    def error_body(self, status, message_id="Base.1.0.GeneralError"):
        key = "MessageID" if self.vendor == "ilo" else "MessageId"
        return {"error": {"@Message.ExtendedInfo": [{key: message_id}]}}

    @route("GET", "/redfish/v1/Systems")
    @route("GET", "/redfish/v1/Systems/")
    def systems(self, request):
        if self.vendor == "ilo" and not request.path.endswith("/"):
            return Reply(308, headers={"Location": request.path + "/"})
        return {"Members": [{"@odata.id": f"/redfish/v1/Systems/{name}"} for name in self.servers]}

    @route("GET", "/redfish/v1/Systems/{name}")
    def system(self, request, name):
        action = {"target": f"{request.path}/Actions/ComputerSystem.Reset"}
        if self.vendor == "supermicro":
            action["@Redfish.ActionInfo"] = f"{request.path}/ResetActionInfo"
        else:
            action["ResetType@Redfish.AllowableValues"] = self.allowed
        return {
            "PowerState": "On" if self.servers[name].on else "Off",
            "Actions": {"#ComputerSystem.Reset": action},
        }

    @route("GET", "/redfish/v1/Systems/{name}/ResetActionInfo")
    def action_info(self, request, name):
        return {"Parameters": [{"Name": "ResetType", "AllowableValues": self.allowed}]}

    @route("POST", "/redfish/v1/Systems/{name}/Actions/ComputerSystem.Reset")
    def reset(self, request, name):
        kind, server = json_body(request, {"ResetType": str})["ResetType"], self.servers[name]
        require(kind in self.allowed, f"{kind} is not allowed")
        if kind != "PushPowerButton" and (kind == "On") == server.on:
            raise Refusal(409, self.error_body(409, "IDRAC.2.8.PSU501"))
        self.resets.append((name, kind))
        if server.on:
            server.power_off(force=kind == "ForceOff")
        else:
            server.power_on()
        return self.error_body(200, "Base.0.10.Success") if self.vendor == "ilo" else Reply(204)
