"""The vendors' own clients drive our stand-ins, so that these do not just echo our guesses."""

import subprocess
import time

import hcloud
import pytest
from azure.core.credentials import AccessToken
from azure.core.exceptions import HttpResponseError
from azure.mgmt.compute import ComputeManagementClient
from azure.mgmt.containerservice import ContainerServiceClient
from azure.mgmt.network import NetworkManagementClient
from hcloud.images import Image
from hcloud.locations import Location

from lab import azure
from lab.hetzner import Hetzner
from lab.ipmi import Controller
from lab.process import clean_environment
from lab.rack import PASSWORD, USERNAME, Server


@pytest.fixture(autouse=True)
def only_loopback(ca, monkeypatch):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(ca.cert_file))
    monkeypatch.setenv("no_proxy", "*")


def test_hetzner_sdk(ca):
    with Hetzner(ca) as api:
        client = hcloud.Client(api.token, api_endpoint=api.url + "/v1", poll_interval=0.01)
        kind = client.server_types.get_by_name("cax21")
        assert (kind.cores, kind.memory, kind.architecture) == (4, 8, "arm")

        def create(name):
            return client.servers.create(
                name,
                type(kind).model(name="cax21"),
                Image(name="debian-12"),
                location=Location(name="fsn1"),
                labels={"k": name[0]},
            )

        for name in ("a1", "a2", "a3", "b1"):
            create(name).action.wait_until_finished()
        with pytest.raises(hcloud.APIException, match="uniqueness"):
            create("a1")
        client.servers.get_by_name("a2").delete()
        assert [server.name for server in client.servers.get_all(label_selector="k=a")] == [
            "a1",
            "a3",
        ]


def test_azure_sdk(ca):
    with azure.Azure(ca) as api:

        class Credential:
            def get_token(self, *scopes, **options):
                return AccessToken(api.issue_token(), int(time.time()) + 3600)

        compute, aks, network = (
            kind(Credential(), "sub", base_url=api.url, polling_interval=0)
            for kind in (ComputeManagementClient, ContainerServiceClient, NetworkManagementClient)
        )
        api.pools |= {"set": azure.Pool("Uniform"), "agents": azure.Pool("aks")}
        sets = compute.virtual_machine_scale_sets
        assert (
            sets.begin_update("Lab-RG", "set", {"sku": {"capacity": 3}}).result().sku.capacity == 3
        )
        members = list(compute.virtual_machine_scale_set_vms.list("Lab-RG", "set"))
        assert [vm.os_profile.computer_name for vm in members] == api.created
        sets.begin_delete_instances(
            "Lab-RG", "set", {"instance_ids": [members[0].instance_id]}
        ).result()
        assert sets.get("Lab-RG", "set").sku.capacity == 2
        assert (
            list(compute.resource_skus.list(filter="location eq 'westeurope'"))[-1]
            .capabilities[2]
            .name
            == "GPUs"
        )

        pool = aks.agent_pools.get("Lab-RG", "aks", "agents")
        pool.count = 2
        assert (
            aks.agent_pools.begin_create_or_update("Lab-RG", "aks", "agents", pool).result().count
            == 2
        )
        names = [machine.name for machine in aks.machines.list("Lab-RG", "aks", "agents")]
        aks.agent_pools.begin_delete_machines(
            "Lab-RG", "aks", "agents", {"machine_names": names}
        ).result()
        assert api.pools["agents"].count == 0

        api.add_template("plain")
        assert (
            compute.virtual_machines.get("Lab-RG", "template").hardware_profile.vm_size
            == "Standard_D4s_v5"
        )
        compute.virtual_machines.begin_deallocate("Lab-RG", "template").result()
        assert (
            compute.virtual_machines.instance_view("Lab-RG", "template").statuses[0].code
            == "PowerState/deallocated"
        )
        nic = {
            "location": "westeurope",
            "ip_configurations": [{"name": "c", "subnet": azure.SUBNET}],
        }
        assert (
            network.network_interfaces.begin_create_or_update("Lab-RG", "new-nic", nic)
            .result()
            .name
            == "new-nic"
        )

        api.late_failure = azure.SOLD_OUT
        with pytest.raises(HttpResponseError, match="ZonalAllocationFailed"):
            sets.begin_update("Lab-RG", "set", {"sku": {"capacity": 3}}).result()


def test_ipmitool_accepts_the_suite_17_controller(need):
    program, server = need("ipmitool", "ipmitool"), Server("one")
    with Controller(server) as controller:

        def ipmitool(*words, password=PASSWORD):
            options = [
                "-I",
                "lanplus",
                "-C",
                "17",
                "-H",
                "127.0.0.1",
                "-p",
                str(controller.port),
                "-U",
                USERNAME,
                "-E",
            ]
            return subprocess.run(
                [program, *options, *words],
                capture_output=True,
                text=True,
                check=False,
                env=clean_environment(IPMI_PASSWORD=password),
            )

        assert ipmitool("power", "on").returncode == 0 and server.on
        assert "Chassis Power is on" in ipmitool("power", "status").stdout
        assert not controller.sessions
        assert ipmitool("power", "off", password="wrong").returncode != 0 and server.on
