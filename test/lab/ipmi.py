"""An IPMI 2.0 controller with cipher suite 17 alone. A test checks that ipmitool accepts it."""

import contextlib
import hmac
import os
import socket
import struct
import threading

from cryptography.hazmat.primitives.ciphers import Cipher, algorithms, modes

from lab.rack import PASSWORD, USERNAME

RMCP = b"\x06\x00\xff\x07"
GUID = b"lab-controller-1"


def mac(key, *parts):
    return hmac.digest(key, b"".join(parts), "sha256")


def checksummed(data):
    return data + bytes([-sum(data) & 0xFF])


class Controller:
    """`sessions` are those still open. It drops every `drop_every`th packet."""

    def __init__(self, server, drop_every=0):
        self.server, self.drop_every = server, drop_every
        self.sessions, self.logins = {}, 0
        self.secrets = [PASSWORD]
        self.sock = socket.socket(socket.AF_INET, socket.SOCK_DGRAM)
        self.sock.bind(("127.0.0.1", 0))
        self.port = self.sock.getsockname()[1]
        threading.Thread(target=self._serve, daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.sock.close()

    def _serve(self):
        count = 0
        with contextlib.suppress(OSError):
            while True:
                packet, peer = self.sock.recvfrom(1024)
                count += 1
                if not self.drop_every or count % self.drop_every:
                    with contextlib.suppress(KeyError, AssertionError):
                        self.sock.sendto(self._answer(packet), peer)

    def _answer(self, packet):
        assert packet[:4] == RMCP
        if packet[4] == 0:
            message = self._command(packet[14:], None)
            return RMCP + bytes(9) + bytes([len(message)]) + message
        kind, length = packet[5], struct.unpack_from("<H", packet, 14)[0]
        payload = packet[16 : 16 + length]
        if kind == 0xC0:
            return self._sealed(packet, payload)
        reply = {0x10: self._open, 0x12: self._rakp1, 0x14: self._rakp3}[kind](payload)
        return RMCP + struct.pack("<BB8xH", 6, kind + 1, len(reply)) + reply

    def _open(self, request):
        if (request[12], request[20], request[28]) != (3, 4, 1):
            return request[:1] + b"\x11\0\0" + request[4:8]
        ours = os.urandom(4)
        self.sessions[ours] = {"theirs": request[4:8], "sequence": 0}
        return request[:1] + b"\0\4\0" + request[4:8] + ours + request[8:32]

    def _rakp1(self, request):
        ours, name = request[4:8], request[28 : 28 + request[27]]
        session = self.sessions[ours]
        if name != USERNAME.encode():
            return request[:1] + b"\x0d\0\0" + session["theirs"]
        self.logins += 1
        session |= {"their random": request[8:24], "user": request[24:25] + request[27:28] + name}
        session.setdefault("random", os.urandom(16))
        proof = mac(
            PASSWORD.encode(),
            session["theirs"],
            ours,
            request[8:24],
            session["random"],
            GUID,
            session["user"],
        )
        return request[:1] + bytes(3) + session["theirs"] + session["random"] + GUID + proof

    def _rakp3(self, request):
        ours = request[4:8]
        session, key = self.sessions[ours], PASSWORD.encode()
        assert request[8:] == mac(key, session["random"], session["theirs"], session["user"])
        secret = mac(key, session["their random"], session["random"], session["user"])
        session |= {"k1": mac(secret, b"\1" * 20), "k2": mac(secret, b"\2" * 20)[:16]}
        return (
            request[:1]
            + bytes(3)
            + session["theirs"]
            + mac(secret, session["their random"], ours, GUID)[:16]
        )

    def _sealed(self, packet, payload):
        session = self.sessions[packet[6:10]]
        assert len(packet) % 4 == 0 and packet[-16:] == mac(session["k1"], packet[4:-16])[:16]
        plain = (
            Cipher(algorithms.AES(session["k2"]), modes.CBC(payload[:16]))
            .decryptor()
            .update(payload[16:])
        )
        message = self._command(plain[: -plain[-1] - 1], packet[6:10])
        padding = -(len(message) + 1) % 16
        iv = os.urandom(16)
        padded = message + bytes(range(1, padding + 1)) + bytes([padding])
        sealed = iv + Cipher(algorithms.AES(session["k2"]), modes.CBC(iv)).encryptor().update(
            padded
        )
        session["sequence"] += 1
        body = (
            struct.pack("<BB4sIH", 6, 0xC0, session["theirs"], session["sequence"], len(sealed))
            + sealed
            + b"\xff\xff\2\7"
        )
        return RMCP + body + mac(session["k1"], body)[:16]

    def _command(self, message, session_id):
        assert message == checksummed(message[:2]) + checksummed(message[3:-1])
        which, data = (message[1] >> 2, message[5]), message[6:-1]
        answers = {
            (6, 0x38): b"\0\1\x80\4\2\0\0\0\0",
            (6, 0x3B): b"\0" + data,
            (6, 0x3C): b"\0",
            (0, 1): bytes([0, self.server.on, 0, 0]),
            (0, 2): b"\0",
        }
        assert session_id or which == (6, 0x38)
        if which == (6, 0x3C):
            del self.sessions[session_id]
        elif which == (0, 2) and data == b"\1":
            self.server.power_on()
        elif which == (0, 2):
            self.server.power_off(force=data == b"\0")
        head = checksummed(bytes([message[3], message[1] + 4]))
        return head + checksummed(message[:1] + message[4:6] + answers.get(which, b"\xc1"))
