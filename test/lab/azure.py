"""Entra ID and Azure Resource Manager: scale sets, AKS pools and plain VMs.

A test drives it with Azure's own SDK.
"""

import base64
import itertools
import json
from dataclasses import dataclass, field
from urllib.parse import urlencode

from lab.machines import Machine, NoCluster
from lab.standin import Refusal, Reply, StandIn, json_body, require, route

GROUP = "/subscriptions/sub/resourceGroups/Lab-RG/providers/Microsoft."
SETS, VMS = GROUP + "Compute/virtualMachineScaleSets", GROUP + "Compute/virtualMachines"
NICS, AKS = GROUP + "Network/networkInterfaces", GROUP + "ContainerService/managedClusters/aks"
SIZES = {"Standard_D4s_v5": ("4", "16", None), "Standard_NC4as_T4_v3": ("4", "28", "1")}
SUBNET = {"id": GROUP + "Network/virtualNetworks/net/subnets/nodes"}
SOLD_OUT = {
    "code": "ResourceDeploymentFailure",
    "message": "failed",
    "details": [{"code": "ZonalAllocationFailed", "message": "no capacity"}],
}
NO_QUOTA = {
    "code": "OperationNotAllowed",
    "message": "exceeding approved standardDSv5Family Cores quota",
}


@dataclass
class Pool:
    kind: str  # Uniform, Flexible or aks
    size: str = "Standard_D4s_v5"
    count: int = 0
    tags: dict = field(default_factory=dict)
    members: dict = field(default_factory=dict)  # by the name that deletes it
    version: int = 1


def missing():
    raise Refusal(404, {"error": {"code": "ResourceNotFound", "message": "not found"}})


class Azure(StandIn):
    secret = "azure-secret~Q8x"

    def __init__(self, ca, cluster=None):
        self.cluster = cluster or NoCluster()
        self.pools, self.vms, self.nics, self.created = {}, {}, {}, []
        self.availability_sets, self.deallocated = set(), set()
        self.refusal = self.late_failure = None
        self.tokens, self.operations = set(), []
        self.sku_padding = []
        self._numbers = itertools.count(1)
        super().__init__(ca)
        self.secrets += [self.secret]

    def section(self, folder, **more):
        settings = {
            "tenantId": "tenant",
            "subscriptionID": "sub",
            "resourceGroup": "Lab-RG",
            "clusterName": "aks",
            "aadClientId": "app",
            "aadClientSecret": self.secret,
        }
        (folder / "azure.json").write_text(json.dumps(settings | more))
        (folder / "join.sh").write_text("#!/bin/sh\njoin\n")
        urls = "".join(f"{key}-url = {self.url}\n" for key in ("api", "login", "metadata"))
        return f"[provider azure]\nconfig-file = azure.json\nca-file = {self.ca_file}\n{urls}"

    def add_template(self, availability_set):
        self.availability_sets.add(availability_set)
        configuration = {
            "name": "c",
            "properties": {"subnet": SUBNET, "privateIPAddress": "10.1.0.4"},
        }
        self.nics["template-nic"] = {
            "name": "template-nic",
            "properties": {"ipConfigurations": [configuration]},
        }
        ssh = {
            "publicKeys": [{"path": "/home/u/.ssh/authorized_keys", "keyData": "ssh-ed25519 AAAA"}]
        }
        self.vms["template"] = {
            "name": "template",
            "id": f"{VMS}/template",
            "location": "westeurope",
            "properties": {
                "provisioningState": "Succeeded",
                "vmId": "1",
                "availabilitySet": {
                    "id": f"{GROUP}Compute/availabilitySets/{availability_set.upper()}"
                },
                "hardwareProfile": {"vmSize": "Standard_D4s_v5"},
                "storageProfile": {
                    "imageReference": {"offer": "debian", "exactVersion": "1"},
                    "osDisk": {"name": "os", "managedDisk": {"id": "disk"}},
                },
                "osProfile": {
                    "adminUsername": "u",
                    "linuxConfiguration": {"ssh": ssh},
                    "requireGuestProvisionSignal": True,
                },
                "networkProfile": {"networkInterfaces": [{"id": f"{NICS}/template-nic"}]},
            },
        }

    def error_body(self, status):
        return {
            "error": {
                "code": "TooManyRequests" if status == 429 else "InternalError",
                "message": "no",
            }
        }

    def authorize(self, request):
        if not request.path.endswith("/token"):
            require("api-version" in request.query, "no api-version")
            if request.headers.get("Authorization", "").removeprefix("Bearer ") not in self.tokens:
                raise Refusal(
                    401,
                    {
                        "error": {
                            "code": "ExpiredAuthenticationToken",
                            "message": str(request.headers["Authorization"]),
                        }
                    },
                )

    def issue_token(self):
        token = f"azure-token-{next(self._numbers):06}"
        self.tokens.add(token)
        self.secrets.append(token)
        return token

    @route("POST", "/tenant/oauth2/v2.0/token")
    def login(self, request):
        form = request.form
        require(
            (form["grant_type"], form["client_id"]) == ("client_credentials", "app")
            and form["scope"].endswith("/.default"),
            "bad grant",
        )
        require(
            "client_assertion" not in form or form["client_assertion_type"].endswith("jwt-bearer"),
            "bad assertion type",
        )
        if form.get("client_secret", form.get("client_assertion")) != self.secret:
            raise Refusal(
                401,
                {
                    "error": "invalid_client",
                    "error_description": "AADSTS7000215: Invalid client secret.\r\nTrace",
                },
            )
        return {"access_token": self.issue_token(), "expires_in": 3599, "token_type": "Bearer"}

    @route("GET", "/metadata/identity/oauth2/token")
    def managed_identity(self, request):
        require(
            request.headers["Metadata"] == "true" and request.query["resource"],
            "not a request for the metadata service",
        )
        return {"access_token": self.issue_token(), "expires_in": "3599"}

    def _page(self, request, items, size=2):
        start = int(request.query.get("skip", 0))
        link = f"{self.url}{request.path}?{urlencode(request.query | {'skip': start + size})}"
        return {
            "value": list(items)[start : start + size],
            "nextLink": link if start + size < len(items) else None,
        }

    def _begin(self, status, body=b"", error=None, header="Azure-AsyncOperation"):
        self.operations.append({"polls": 0, "error": error, "header": header})
        return Reply(
            status,
            body,
            {header: f"{self.url}/operations/{len(self.operations) - 1}?api-version=1"},
        )

    @route("GET", "/operations/{number}")
    def operation(self, request, number):
        operation = self.operations[int(number)]
        operation["polls"] += 1
        if operation["header"] == "Location":
            return Reply(202 if operation["polls"] == 1 else 204)
        if operation["error"]:
            return {"status": "Failed", "error": operation["error"]}
        return {"status": "InProgress" if operation["polls"] == 1 else "Succeeded"}

    @route("GET", "/subscriptions/sub/providers/Microsoft.Compute/skus")
    def skus(self, request):
        require(request.query["$filter"] == "location eq 'westeurope'", "the list is not filtered")
        sizes = {f"Standard_X{i}": ("1", "0.75", None) for i in range(3000)} | SIZES
        names = ("vCPUs", "MemoryGB", "GPUs")
        skus = [
            {
                "resourceType": "virtualMachines",
                "name": name,
                "capabilities": [
                    {"name": n, "value": v} for n, v in zip(names, facts, strict=True) if v
                ]
                + self.sku_padding,
            }
            for name, facts in sizes.items()
        ]
        return self._page(request, skus, 2000)

    def _boot(self, host, resource_id, size):
        resources = {"cpu": "3920m", "memory": "14Gi"} | (
            {"nvidia.com/gpu": 1} if SIZES[size][2] else {}
        )
        machine = Machine(
            host, resources, provider_id="azure://" + resource_id.replace("Lab-RG", "lab-rg")
        )
        self.later(0.05, lambda: self.cluster.boot(machine))

    def _resize(self, request, name, count):
        pool = self.pools[name]
        if request.headers["If-Match"] not in (None, f'"{pool.version}"'):
            raise Refusal(412, {"error": {"code": "PreconditionFailed", "message": "changed"}})
        if self.refusal:
            raise Refusal(409, {"error": self.refusal})
        require(count >= len(pool.members), "lowered a count, which lets Azure choose the victim")
        error = self.late_failure if count > pool.count else None
        pool.count, pool.version = count, pool.version + 1
        while len(pool.members) < count and not error:
            number = next(self._numbers)
            host = f"{name}{number:06}"
            vm = {
                "name": f"{name}_{number}",
                "properties": {
                    "provisioningState": "Succeeded",
                    "osProfile": {"computerName": host},
                },
            }
            if pool.kind == "Flexible":
                vm["id"] = f"{VMS}/{vm['name']}"
            else:
                vm |= {"id": f"{SETS}/{name}/virtualMachines/{number}", "instanceId": str(number)}
            pool.members[
                {"Uniform": str(number), "Flexible": vm["name"], "aks": host}[pool.kind]
            ] = vm
            self.created.append(host)
            self._boot(host, vm["id"], pool.size)
        return error

    def _delete_members(self, name, keys, header):
        pool = self.pools[name]
        for key in keys:
            require(
                key in pool.members,
                "deleted a machine that is not there; its id may be in use again",
            )
            self.cluster.power_off(pool.members.pop(key)["properties"]["osProfile"]["computerName"])
            pool.count, pool.version = pool.count - 1, pool.version + 1
        return self._begin(202, header=header)

    def _scale_set(self, name):
        pool = self.pools.get(name) or missing()
        identity = {
            "id": f"{SETS}/{name}",
            "name": name,
            "location": "westeurope",
            "zones": ["2"],
            "tags": pool.tags,
            "etag": f'"{pool.version}"',
        }
        return identity | {
            "sku": {"name": pool.size, "tier": "Standard", "capacity": pool.count},
            "properties": {"orchestrationMode": pool.kind},
        }

    @route("GET", SETS)
    def list_sets(self, request):
        return self._page(request, [self._scale_set(name) for name in self.pools])

    @route("GET", SETS + "/{name}")
    def get_set(self, request, name):
        return self._scale_set(name)

    @route("PATCH", SETS + "/{name}")
    def patch_set(self, request, name):
        error = self._resize(request, name, json_body(request, {"sku": dict})["sku"]["capacity"])
        return self._begin(200, self._scale_set(name), error)

    @route("GET", SETS + "/{name}/virtualMachines")
    def list_members(self, request, name):
        require(self.pools[name].kind == "Uniform", "a flexible set's members are ordinary VMs")
        return self._page(request, self.pools[name].members.values())

    @route("POST", SETS + "/{name}/delete")
    def delete_members(self, request, name):
        return self._delete_members(
            name, json_body(request, {"instanceIds": list})["instanceIds"], "Azure-AsyncOperation"
        )

    @route("GET", AKS)
    def get_cluster(self, request):
        return {"location": "westeurope"}

    @route("GET", AKS + "/agentPools/{name}")
    def get_agent_pool(self, request, name):
        pool = self.pools.get(name) or missing()
        settings = {
            "count": pool.count,
            "vmSize": pool.size,
            "mode": "User",
            "tags": pool.tags,
            "eTag": f'"{pool.version}"',
        }
        return {
            "name": name,
            "properties": settings | {"provisioningState": "Succeeded", "maxPods": 30},
        }

    @route("PUT", AKS + "/agentPools/{name}")
    def put_agent_pool(self, request, name):
        wanted = json_body(request, {"properties": dict})["properties"]
        require("mode" in wanted and "vmSize" in wanted, "a PUT must carry the whole pool")
        self.pools.setdefault(name, Pool("aks", wanted["vmSize"], tags=wanted.get("tags", {})))
        error = self._resize(request, name, wanted["count"])
        return self._begin(200, self.get_agent_pool(request, name), error)

    @route("DELETE", AKS + "/agentPools/{name}")
    def delete_agent_pool(self, request, name):
        require(not self.pools.pop(name).members, "deleted a pool that has machines")
        return self._begin(202)

    @route("GET", AKS + "/agentPools/{name}/machines")
    def list_machines(self, request, name):
        return self._page(
            request,
            [
                {"name": host, "properties": {"resourceId": vm["id"]}}
                for host, vm in self.pools[name].members.items()
            ],
        )

    @route("POST", AKS + "/agentPools/{name}/deleteMachines")
    def delete_machines(self, request, name):
        return self._delete_members(
            name, json_body(request, {"machineNames": list})["machineNames"], "Location"
        )

    @route("GET", GROUP + "Compute/availabilitySets/{name}")
    def get_availability_set(self, request, name):
        return {"name": name} if name in self.availability_sets else missing()

    @route("GET", VMS)
    def list_vms(self, request):
        if "$filter" not in request.query:
            return self._page(request, self.vms.values())
        name = request.query["$filter"].removeprefix(f"'virtualMachineScaleSet/id' eq '{SETS}/")[
            :-1
        ]
        return self._page(request, self.pools[name].members.values())

    @route("GET", VMS + "/{name}")
    def get_vm(self, request, name):
        return self.vms.get(name) or missing()

    @route("GET", VMS + "/{name}/instanceView")
    def get_instance_view(self, request, name):
        self.get_vm(request, name)
        return {
            "statuses": [
                {"code": "PowerState/" + ("deallocated" if name in self.deallocated else "running")}
            ]
        }

    @route("PUT", VMS + "/{name}")
    def put_vm(self, request, name):
        vm = json_body(request, {"location": str, "properties": dict}, {"tags": dict})
        properties = vm["properties"]
        for copied in (
            "vmId",
            "exactVersion",
            "requireGuestProvisionSignal",
            '"disk"',
            "template-nic",
        ):
            require(copied not in request.body.decode(), f"copied {copied} from the template")
        require(
            b"join" in base64.b64decode(properties["osProfile"].pop("customData")), "no join script"
        )
        require(
            properties["storageProfile"]["osDisk"]["deleteOption"] == "Delete",
            "its disk would be left behind",
        )
        nic = self.nics[properties["networkProfile"]["networkInterfaces"][0]["id"].split("/")[-1]]
        if self.refusal:
            raise Refusal(409, {"error": self.refusal})
        nic["properties"]["virtualMachine"] = {"id": f"{VMS}/{name}"}
        properties["provisioningState"] = "Succeeded"
        self.created += [] if name in self.vms else [name]
        self.vms[name] = vm | {"name": name, "id": f"{VMS}/{name}"}
        self._boot(name, f"{VMS}/{name}", properties["hardwareProfile"]["vmSize"])
        return self._begin(201, self.vms[name])

    @route("DELETE", VMS + "/{name}")
    def delete_vm(self, request, name):
        if not self.vms.pop(name, None):
            return Reply(204)
        del self.nics[f"{name}-nic"]
        self.cluster.power_off(name)
        return self._begin(202)

    @route("POST", VMS + "/{name}/deallocate")
    def deallocate(self, request, name):
        require(request.headers["Content-Length"] == "0", "a POST needs a length")
        self.deallocated.add(name)
        self.cluster.power_off(name)
        return self._begin(202)

    @route("POST", VMS + "/{name}/start")
    def start(self, request, name):
        self.deallocated.discard(name)
        self._boot(name, f"{VMS}/{name}", "Standard_D4s_v5")
        return self._begin(202)

    @route("GET", NICS)
    def list_nics(self, request):
        return self._page(request, self.nics.values())

    @route("GET", NICS + "/{name}")
    def get_nic(self, request, name):
        return self.nics.get(name) or missing()

    @route("PUT", NICS + "/{name}")
    def put_nic(self, request, name):
        nic = json_body(request, {"location": str, "properties": dict}, {"tags": dict})
        address = nic["properties"]["ipConfigurations"][0]["properties"]
        require(
            address["subnet"] == SUBNET and "privateIPAddress" not in address,
            "wrong subnet, or the template's address",
        )
        self.nics[name] = nic | {"name": name}
        return self._begin(201, self.nics[name])

    @route("DELETE", NICS + "/{name}")
    def delete_nic(self, request, name):
        return self._begin(202) if self.nics.pop(name, None) else Reply(204)
