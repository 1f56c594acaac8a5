"""A server that logs its requests and misbehaves on demand: the base of stand-ins and proxies."""

import re
import threading
import traceback
from collections.abc import Callable
from dataclasses import dataclass, field

from lab.server import HangUp, Reply, Server
from lab.wait import wait_for


def matches(request, method, pattern):
    """`method` may be "*". `pattern` is searched for in the path and query, or is a predicate."""
    if method not in ("*", request.method):
        return False
    return bool(pattern(request) if callable(pattern) else re.search(pattern, request.target))


@dataclass
class Fault:
    """What happens to matching requests, in the order of the fields."""

    method: str
    pattern: str | Callable
    skip: int = 0  # matching requests to let through first
    times: int | None = 1  # None: until clear()

    before: Callable | None = None  # called with the request before it is acted on
    hang: bool = False  # hold the request, not yet acted on, until release()
    drop: bool = False  # close the connection without acting
    status: int | None = None  # answer with this, `body` and `retry_after`, without acting
    body: object = None
    retry_after: int | str | None = None
    act: bool = False  # with `status`: act all the same

    after: Callable | None = None  # called with the request once it has been acted on
    hold_reply: bool = False  # act, then hold the reply until release()
    lose_reply: bool = False  # act, then close the connection
    cut_body: bool = False  # act, then send half of the body
    malformed: bool = False  # act, then send a well-framed body that does not parse
    rewrite: Callable | None = None  # given the Reply, returns the one to send

    hits: int = field(default=0, init=False)
    released: threading.Event = field(default_factory=threading.Event, init=False)

    def wait(self, hits=1):
        wait_for(lambda: self.hits >= hits, f"{hits} of {self.method} {self.pattern}")

    def release(self):
        self.released.set()

    def clear(self):
        self.times = 0
        self.release()

    def claims(self, request):
        spent = self.times is not None and self.hits >= self.times
        if spent or not matches(request, self.method, self.pattern):
            return False
        if self.skip:
            self.skip -= 1
            return False
        self.hits += 1
        return True


class FaultyServer(Server):
    """Subclasses implement act(). `requests` is the log; any of `violations` fails the test."""

    def __init__(self, tls_context):
        self.requests = []
        self.violations = []
        self._faults = []
        self._faults_lock = threading.Lock()
        super().__init__(tls_context)

    def act(self, request):
        """Does what the request asks and returns the Reply."""
        raise NotImplementedError

    def error_body(self, status):
        """The body of an injected error that was given none."""
        return {"status": status}

    def fault(self, method="*", pattern="", **effects):
        """Arms and returns a Fault: fault("PUT", "/pools/", status=429, retry_after=1)."""
        fault = Fault(method, pattern, **effects)
        self._faults.append(fault)
        return fault

    def clear_faults(self):
        for fault in self._faults:
            fault.clear()

    def seen(self, method="*", pattern=""):
        """The matching requests so far, oldest first."""
        return [request for request in self.requests if matches(request, method, pattern)]

    def wait_request(self, method="*", pattern="", count=1):
        """Waits for the count'th matching request and returns it."""
        wait_for(lambda: len(self.seen(method, pattern)) >= count, f"{method} {pattern}")
        return self.seen(method, pattern)[count - 1]

    def bad_request(self, cause):
        self.violations.append(cause)

    def close(self):
        super().close()
        self.clear_faults()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.close()
        if self.violations:
            raise AssertionError("\n".join([f"{type(self).__name__} objects:", *self.violations]))

    def respond(self, request):
        with self._faults_lock:
            self.requests.append(request)
            fault = next((fault for fault in self._faults if fault.claims(request)), None)
        try:
            return self._respond_badly(request, fault) if fault else self.act(request)
        except HangUp:
            raise
        except Exception:
            self.violations.append(f"{request}: {traceback.format_exc()}")
            return Reply(500, self.error_body(500))

    def _respond_badly(self, request, fault):
        if fault.before:
            fault.before(request)
        if fault.hang:
            fault.released.wait()
        if fault.drop or self.closing.is_set():
            raise HangUp
        if fault.status is None or fault.act:
            reply = self.act(request)
        if fault.status is not None:
            body = self.error_body(fault.status) if fault.body is None else fault.body
            reply = Reply(fault.status, body)
            if fault.retry_after is not None:
                reply.headers["Retry-After"] = fault.retry_after
        if fault.after:
            fault.after(request)
        if fault.hold_reply:
            fault.released.wait()
        if fault.lose_reply:
            raise HangUp
        if fault.malformed:
            reply.body = b'{"unfinished": [<html>\n'
        reply.cut = fault.cut_body
        return fault.rewrite(reply) if fault.rewrite else reply
