"""Certificate authorities, and the server and client certificates that they issue."""

import ipaddress
import itertools
import ssl
from datetime import datetime, timedelta, timezone
from pathlib import Path

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, ed25519, rsa
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

LOOPBACK_NAMES = ("localhost", "127.0.0.1", "::1")
KEY_KINDS = {
    "ec": lambda: ec.generate_private_key(ec.SECP256R1()),
    "ec384": lambda: ec.generate_private_key(ec.SECP384R1()),
    "ec521": lambda: ec.generate_private_key(ec.SECP521R1()),
    "rsa": lambda: rsa.generate_private_key(65537, 2048),
    "rsa4096": lambda: rsa.generate_private_key(65537, 4096),
    "ed25519": ed25519.Ed25519PrivateKey.generate,
}
KEY_FORMATS = {
    "pkcs8": serialization.PrivateFormat.PKCS8,
    "pkcs1": serialization.PrivateFormat.TraditionalOpenSSL,  # RSA keys
    "sec1": serialization.PrivateFormat.TraditionalOpenSSL,  # EC keys
}
_file_numbers = itertools.count(1)


def days(count):
    """The moment `count` days from now, for `not_before` and `not_after`."""
    return datetime.now(timezone.utc) + timedelta(days=count)


class Identity:
    """A certificate and its key: `cert_pem`, `key_pem`, and the paths `cert_file`, `key_file`.

    `cert_pem` includes any intermediate authorities. Without an issuer it is self-signed.
    """

    def __init__(
        self,
        folder,
        common_name,
        *,
        issuer=None,
        organizations=(),
        extensions=(),
        key="ec",
        key_format="pkcs8",
        not_before=None,
        not_after=None,
    ):
        self.folder = Path(folder)
        self.key = KEY_KINDS[key]()
        self.subject = x509.Name(
            [x509.NameAttribute(NameOID.ORGANIZATION_NAME, name) for name in organizations]
            + [x509.NameAttribute(NameOID.COMMON_NAME, common_name)]
        )
        self.cert = self._sign(issuer or self, extensions, not_before, not_after)
        self.cert_pem = self.cert.public_bytes(serialization.Encoding.PEM).decode()
        self.is_root = issuer is None
        if issuer and not issuer.is_root:
            self.cert_pem += issuer.cert_pem
        self.key_pem = self.key.private_bytes(
            serialization.Encoding.PEM, KEY_FORMATS[key_format], serialization.NoEncryption()
        ).decode()

        self.folder.mkdir(parents=True, exist_ok=True)
        stem = f"identity-{next(_file_numbers)}"
        self.cert_file = self.folder / f"{stem}.crt"
        self.key_file = self.folder / f"{stem}.key"
        self.cert_file.write_text(self.cert_pem)
        self.key_file.touch(0o600)
        self.key_file.write_text(self.key_pem)

    def _sign(self, signer, extensions, not_before, not_after):
        not_after = not_after or max(days(0), not_before or days(0)) + timedelta(days=365)
        not_before = not_before or min(days(0), not_after) - timedelta(days=1)
        builder = x509.CertificateBuilder(
            issuer_name=signer.subject,
            subject_name=self.subject,
            public_key=self.key.public_key(),
            serial_number=x509.random_serial_number(),
            not_valid_before=not_before,
            not_valid_after=not_after,
        )
        key_ids = [
            x509.SubjectKeyIdentifier.from_public_key(self.key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(signer.key.public_key()),
        ]
        for extension in [*extensions, *key_ids]:
            critical = isinstance(extension, x509.BasicConstraints | x509.KeyUsage)
            builder = builder.add_extension(extension, critical)
        digest = None if isinstance(signer.key, ed25519.Ed25519PrivateKey) else hashes.SHA256()
        return builder.sign(signer.key, digest)

    def server_context(self, client_ca=None):
        """An ssl context that serves this identity, and demands one from `client_ca` if given."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.cert_file, self.key_file)
        if client_ca:
            context.verify_mode = ssl.CERT_REQUIRED
            context.load_verify_locations(client_ca.cert_file)
        return context


class CA(Identity):
    """An authority; an intermediate one if given an `issuer`. All options are Identity's."""

    def __init__(self, folder, common_name=None, **options):
        signs_certificates = x509.KeyUsage(
            digital_signature=True,
            content_commitment=False,
            key_encipherment=False,
            data_encipherment=False,
            key_agreement=False,
            key_cert_sign=True,
            crl_sign=True,
            encipher_only=False,
            decipher_only=False,
        )
        extensions = [x509.BasicConstraints(ca=True, path_length=None), signs_certificates]
        common_name = common_name or f"lab authority {next(_file_numbers)}"
        super().__init__(folder, common_name, extensions=extensions, **options)

    def intermediate(self, **options):
        return CA(self.folder, issuer=self, **options)

    def server(self, *names, common_name="lab server", **options):
        """A certificate for these host names and IP addresses; loopback's by default."""
        extensions = _server_extensions(names or LOOPBACK_NAMES)
        return Identity(self.folder, common_name, issuer=self, extensions=extensions, **options)

    def client(self, user, groups=(), **options):
        return Identity(
            self.folder,
            user,
            issuer=self,
            organizations=groups,
            extensions=[x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH])],
            **options,
        )

    def client_context(self, identity=None):
        """An ssl context that trusts only this authority, and presents `identity` if given."""
        context = ssl.create_default_context(cafile=self.cert_file)
        if identity:
            context.load_cert_chain(identity.cert_file, identity.key_file)
        return context


def self_signed(folder, *names, common_name="lab server", **options):
    """A certificate like a management controller's: it has only the names given, maybe none."""
    extensions = _server_extensions(names) if names else []
    return Identity(folder, common_name, extensions=extensions, **options)


def _server_extensions(names):
    return [
        x509.SubjectAlternativeName([_general_name(name) for name in names]),
        x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH]),
    ]


def _general_name(name):
    try:
        return x509.IPAddress(ipaddress.ip_address(name))
    except ValueError:
        return x509.DNSName(name)
