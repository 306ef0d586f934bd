"""Tests of which certificates `xsm shred` trusts, with a relay that shows them for the server."""

import os
import select
import socket
import ssl
import subprocess
import threading
from contextlib import suppress
from unittest.mock import patch
from urllib.parse import urlsplit

from case import Case
from targets import Postgres

NAMED = "subjectAltName=DNS:localhost"
AUTHORITY = "basicConstraints=critical,CA:TRUE"


def relay(listener: socket.socket, context: ssl.SSLContext, port: int | None) -> None:
    """Takes one client's request for TLS, and passes the rest on in the clear."""
    with suppress(OSError), listener.accept()[0] as plain:
        plain.recv(8)
        plain.sendall(b"S")
        with (
            context.wrap_socket(plain, server_side=True) as client,
            socket.create_connection(("127.0.0.1", port)) as server,
        ):
            while True:
                ready = select.select([client, server], [], [])[0][0]
                if not (data := ready.recv(1 << 16)):
                    return
                (server if ready is client else client).sendall(data)


class Certificates(Case):
    def setUp(self) -> None:
        super().setUp()
        self.target = Postgres()
        self.make("root", "root", None, AUTHORITY)

    def make(
        self, name: str, subject: str, issuer: str | None, more: str = "", days: int = 1
    ) -> None:
        """With no extensions it is of version 1, as in PostgreSQL's manual."""
        key = f"-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -keyout {name}.key"
        signer = f"-CA {issuer}.crt -CAkey {issuer}.key" if issuer else f"-signkey {name}.key"
        extensions = f"-extfile {self.file('extensions', more)}" if more else ""
        for words in (
            f"req -new {key} -subj /CN={subject} -out request",
            f"x509 -req -in request -days {days} {signer} {extensions} -out {name}.crt",
        ):
            command = ["openssl", *words.split()]
            subprocess.run(command, cwd=self.folder, check=True, capture_output=True)

    def check(self, chain: str, parameters: str, *, is_trusted: bool, system: str = "") -> None:
        """`chain` names the certificates that the server shows. Each version of TLS is tried."""
        texts = [(self.folder / f"{it}.crt").read_text() for it in chain.split()]
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        key = self.folder / f"{chain.split()[0]}.key"
        context.load_cert_chain(self.file("chain", "".join(texts)), key)
        rules, port = (
            self.rules('[[table]]\nname = "t"\npath = "/r"'),
            urlsplit(self.target.url).port,
        )
        variables = {"HOME": str(self.folder), "SSL_CERT_FILE": f"{self.folder}/{system}.crt"}
        parameters = parameters.replace("=@", f"={self.folder}/")
        for version in ("TLSv1.2", "TLSv1.3"):
            with (
                socket.create_server(("127.0.0.1", 0)) as listener,
                patch.dict(os.environ, variables),
            ):
                threading.Thread(target=relay, args=[listener, context, port], daemon=True).start()
                own = f"localhost:{listener.getsockname()[1]}"
                url = self.target.url.replace(f"127.0.0.1:{port}", own)
                url += f"&hostaddr=127.0.0.1&ssl_max_protocol_version={version}&{parameters}"
                status = 0 if is_trusted else 1
                said = self.shred(rules, "--append", "-o", url, xml="<r/>", status=status)
            self.assertEqual("certificate" in said, not is_trusted, said)

    def test_what_libpq_trusts_is_trusted(self) -> None:
        full = "sslmode=verify-full&sslrootcert=@root.crt"
        self.make("middle", "middle", "root", AUTHORITY)
        self.make("usual", "server", "middle", NAMED)
        self.check("usual middle", full, is_trusted=True)
        self.check("usual middle", "sslrootcert=system", is_trusted=True, system="root")
        self.make("old", "localhost", "root")
        self.check("old", full, is_trusted=True)
        self.make("alone", "localhost", None, "basicConstraints=CA:FALSE")
        self.check("alone", "sslmode=verify-full&sslrootcert=@alone.crt", is_trusted=True)
        self.make("unknown", "elsewhere", None)
        self.check("unknown", "sslmode=require", is_trusted=True)

    def test_another_issuer_another_name_or_an_old_date_is_refused(self) -> None:
        any_name, full = (f"sslmode=verify-{it}&sslrootcert=@root.crt" for it in ("ca", "full"))
        self.make("namesake", "root", None, AUTHORITY)
        self.check("namesake", any_name, is_trusted=False)
        for more in ("", NAMED):
            self.make("forged", "localhost", "namesake", more)
            self.check("forged namesake", any_name, is_trusted=False)
            self.check("forged", "sslrootcert=system", is_trusted=False, system="root")
            self.make("expired", "localhost", "root", more, days=-1)
            self.check("expired", any_name, is_trusted=False)
        for subject, more in [("elsewhere", ""), ("localhost", "subjectAltName=DNS:elsewhere")]:
            self.make("other", subject, "root", more)
            self.check("other", any_name, is_trusted=True)
            self.check("other", full, is_trusted=False)
            self.check("other", "sslmode=verify-ca", is_trusted=False, system="root")
