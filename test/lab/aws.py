"""AWS, played by moto with signatures checked, behind a front that can misbehave."""

import contextlib
import http.client
import json
import socket
import sys
import threading
import uuid
from datetime import datetime, timezone

import boto3

from lab.faults import FaultyServer
from lab.machines import Machine, NoCluster
from lab.process import Process, free_port
from lab.server import Reply
from lab.wait import wait_for

REGION, ZONE = "eu-west-1", "eu-west-1a"
EVERYTHING = json.dumps(
    {"Version": "2012-10-17", "Statement": [{"Effect": "Allow", "Action": "*", "Resource": "*"}]}
)


class Moto(Process):
    def __init__(self, folder):
        self.port = free_port()
        command = [sys.executable, "-m", "moto.server", "-H", "127.0.0.1", "-p", self.port]
        # The three calls that make the user go unchecked; every later one must be signed.
        super().__init__(command, folder / "moto.log", {"INITIAL_NO_AUTH_ACTION_COUNT": 3})
        wait_for(self._listens, timeout=180)
        self.key = {"AccessKeyId": "none", "SecretAccessKey": "none"}
        iam = self.client("iam")
        iam.create_user(UserName="burstd")
        iam.put_user_policy(UserName="burstd", PolicyName="all", PolicyDocument=EVERYTHING)
        self.key = iam.create_access_key(UserName="burstd")["AccessKey"]
        self.scaling, ec2 = self.client("autoscaling"), self.client("ec2")
        self.image = ec2.describe_images()["Images"][0]["ImageId"]
        data = {"ImageId": self.image, "InstanceType": "m5.xlarge"}
        ec2.create_launch_template(LaunchTemplateName="nodes", LaunchTemplateData=data)

    def _listens(self):
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True
        return not self.require_running()

    def client(self, service):
        key = {
            "aws_access_key_id": self.key["AccessKeyId"],
            "aws_secret_access_key": self.key["SecretAccessKey"],
        }
        return boto3.client(service, REGION, endpoint_url=f"http://127.0.0.1:{self.port}", **key)


def action(name):
    return lambda request: request.form.get("Action") == name


class Aws(FaultyServer):
    """moto reports no failed launches, so with `failure` set the front plays that part."""

    def __init__(self, moto, ca, cluster=None):
        self.moto, self.ca_file, self.cluster = moto, ca.cert_file, cluster or NoCluster()
        self.secrets = [moto.key["SecretAccessKey"]]
        self.groups, self.running, self.created = [], set(), []
        self.failure = self.unfilled = None
        self.lock = threading.Lock()
        super().__init__(ca.server().server_context())

    def section(self, folder, credentials="credentials-file = aws.credentials"):
        key = self.moto.key
        (folder / "aws.credentials").write_text(
            f"[default]\naws_access_key_id={key['AccessKeyId']}\naws_secret_access_key = {key['SecretAccessKey']}\n"
        )
        return f"[provider aws]\nregion = {REGION}\napi-url = {self.url}\nca-file = {self.ca_file}\n{credentials}\n"

    def add_group(self, tags=None, **options):
        name = f"asg-{uuid.uuid4().hex[:8]}"
        options = options or {"LaunchTemplate": {"LaunchTemplateName": "nodes", "Version": "1"}}
        tags = [
            {"Key": key, "Value": value, "PropagateAtLaunch": False}
            for key, value in (tags or {}).items()
        ]
        self.moto.scaling.create_auto_scaling_group(
            AutoScalingGroupName=name,
            MinSize=0,
            MaxSize=9,
            DesiredCapacity=0,
            AvailabilityZones=[ZONE],
            Tags=tags,
            **options,
        )
        self.groups.append(name)
        return name

    def error_body(self, status, code=None):
        code = code or ("Throttling" if status == 429 else "InternalFailure")
        return f"<ErrorResponse><Error><Code>{code}</Code><Message>no</Message></Error></ErrorResponse>"

    def _metadata(self, request):
        key = self.moto.key | {"Expiration": "2099-01-01T00:00:00Z", "CreateDate": None}
        if request.path == "/latest/api/token":
            assert (
                request.method == "PUT" and request.headers["X-aws-ec2-metadata-token-ttl-seconds"]
            )
            return Reply(200, "session")
        if request.path.startswith("/latest/"):
            assert request.headers["X-aws-ec2-metadata-token"] == "session"
            return Reply(200, "role" if request.path.endswith("/") else key)
        assert request.headers["Authorization"] == "container-token"
        return Reply(200, key)

    def _forward(self, request):
        connection = http.client.HTTPConnection("127.0.0.1", self.moto.port)
        connection.request("POST", "/", request.body, dict(request.headers))
        reply = connection.getresponse()
        return Reply(reply.status, reply.read())

    def _follow_instances(self):
        groups = self.moto.scaling.describe_auto_scaling_groups(AutoScalingGroupNames=self.groups)[
            "AutoScalingGroups"
        ]
        present = {instance["InstanceId"] for group in groups for instance in group["Instances"]}
        for name in present - self.running:
            self.created.append(name)
            self.cluster.boot(
                Machine(
                    f"ip-{name}",
                    {"cpu": "3920m", "memory": "14Gi"},
                    provider_id=f"aws:///{ZONE}/{name}",
                )
            )
        for name in self.running - present:
            self.cluster.power_off(f"ip-{name}")
        self.running = present

    def act(self, request):
        if request.path != "/":
            return self._metadata(request)
        name, form = request.form["Action"], request.form
        with self.lock:
            if name == "SetDesiredCapacity" and self.failure:
                self.unfilled = int(form["DesiredCapacity"]) - len(self.running)
                return Reply(200, "<SetDesiredCapacityResponse/>")
            if name == "DescribeScalingActivities" and self.failure:
                when = datetime.now(timezone.utc).isoformat()
                member = f"<StatusCode>Failed</StatusCode><StartTime>{when}</StartTime><StatusMessage>{self.failure}</StatusMessage>"
                return Reply(
                    200,
                    f"<Response><AResult><Activities><member>{member}</member></Activities></AResult></Response>",
                )
            reply = self._forward(request)
            if name in ("SetDesiredCapacity", "TerminateInstanceInAutoScalingGroup"):
                self._follow_instances()
            if self.unfilled:
                count = len(self.running)
                reply.body = reply.body.replace(
                    b"<DesiredCapacity>%d<" % count,
                    b"<DesiredCapacity>%d<" % (count + self.unfilled),
                )
            return reply
