"""The base of strict stand-ins for providers' APIs.

    class Cloud(StandIn):
        def authorize(self, request):
            require(request.headers["Authorization"], "no credentials")

        @route("DELETE", "/servers/{server_id}")
        def delete_server(self, request, server_id):
            if server_id not in self.servers:
                raise Refusal(404, {"error": "not_found"})
            return {"deleted": self.servers.pop(server_id)}

A Refusal is the API saying no to a well-formed request. A Violation is a request that a correct
client never sends: it is answered with 400 and fails the test when the stand-in's `with` ends.
"""

import re
import threading
from urllib.parse import unquote

from lab.faults import FaultyServer
from lab.server import Reply

__all__ = ["Refusal", "Reply", "StandIn", "Violation", "json_body", "require", "route"]


class Violation(Exception):
    pass


class Refusal(Exception):
    def __init__(self, status, body=b"", headers=None):
        super().__init__(status)
        self.reply = Reply(status, body, headers or {})


def require(condition, complaint):
    if not condition:
        raise Violation(complaint)


def json_body(request, required=None, optional=None):
    """The request's JSON object, which may hold only these fields, given as {name: type}."""
    required = required or {}
    types = required | (optional or {})
    content_type = request.headers.get_content_type()
    require(content_type == "application/json", f"Content-Type is {content_type}")
    try:
        body = request.json
    except ValueError as error:
        raise Violation(f"the body is not JSON: {error}") from error
    require(isinstance(body, dict), "the body is not an object")
    for name in required:
        require(name in body, f"the body lacks {name}")
    for name, value in body.items():
        require(name in types, f"unknown field {name}")
        require(type(value) is types[name], f"{name} has the wrong type: {value!r}")
    return body


def route(method, template):
    """Marks a handler. Each {name} in the path matches one segment and becomes an argument."""
    pattern = re.compile(re.sub(r"\\\{(\w+)\\\}", r"(?P<\1>[^/]+)", re.escape(template)))

    def mark(handler):
        handler.routes = [*getattr(handler, "routes", []), (method, pattern)]
        return handler

    return mark


class StandIn(FaultyServer):
    """Serves HTTPS with a certificate from `ca`, or `identity`; plain HTTP if given neither.

    Handlers run one at a time, under `lock`, and return a Reply or a value to send as JSON.
    """

    def __init__(self, ca=None, identity=None):
        self.lock = threading.RLock()
        self.secrets = []  # texts that must never show in burstd's output
        self.ca_file = ca and ca.cert_file
        self.identity = identity or (ca and ca.server())
        members = (getattr(type(self), name) for name in dir(type(self)))
        self._routes = [
            (method, pattern, handler)
            for handler in members
            for method, pattern in getattr(handler, "routes", [])
        ]
        super().__init__(self.identity and self.identity.server_context())

    def authorize(self, request):
        """Runs before every handler; raises Refusal or Violation."""

    def later(self, seconds, action):
        """Runs action() under the lock after a delay; at once if the delay is 0."""

        def run():
            with self.lock:
                if not self.closing.is_set():
                    action()

        if seconds == 0:
            run()
        else:
            timer = threading.Timer(seconds, run)
            timer.daemon = True
            timer.start()

    def act(self, request):
        try:
            handler, arguments = self._find_route(request)
            with self.lock:
                self.authorize(request)
                result = handler(self, request, **arguments)
                return result if isinstance(result, Reply) else Reply(200, result)
        except Refusal as refusal:
            return refusal.reply
        except Violation as violation:
            self.violations.append(f"{request}: {violation}")
            return Reply(400, self.error_body(400))

    def _find_route(self, request):
        for method, pattern, handler in self._routes:
            if method == request.method and (match := pattern.fullmatch(request.path)):
                return handler, {name: unquote(text) for name, text in match.groupdict().items()}
        raise Violation("no such route")
