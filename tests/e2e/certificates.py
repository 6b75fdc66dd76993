"""Certificates for a server on loopback, made by OpenSSL's own command."""

import ssl
import subprocess

NEW_KEY = ("-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-noenc")


def openssl(directory, *arguments):
    subprocess.run(("openssl", *arguments), cwd=directory, check=True, capture_output=True)


class Authority:
    """A root and an intermediate, so that a server has to send its chain."""

    def __init__(self, directory):
        self.directory = directory
        self.root = directory / "root.pem"
        self._make("root")
        self._make("middle", "-CA", "root.pem", "-CAkey", "root.key")

    def _make(self, name, *options):
        files = ("-keyout", f"{name}.key", "-out", f"{name}.pem")
        openssl(self.directory, "req", "-x509", *NEW_KEY, "-subj", f"/CN={name}", *files, *options)

    def issue(self, name):
        """Write NAME.pem and NAME.key."""
        issuer = ("-CA", "middle.pem", "-CAkey", "middle.key")
        names = ("-addext", "subjectAltName=IP:127.0.0.1,DNS:localhost")
        self._make(name, *issuer, *names, "-addext", "basicConstraints=CA:FALSE")
        with (self.directory / f"{name}.pem").open("a") as chain:
            chain.write((self.directory / "middle.pem").read_text())

    def client_context(self):
        return ssl.create_default_context(cafile=self.root)
