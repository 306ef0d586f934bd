"""Tests of how `xsm shred` finds a PostgreSQL server, and gets on with its replication."""

import os
import subprocess
from pathlib import Path
from unittest.mock import patch
from urllib.parse import urlsplit

from case import Case
from targets import Postgres

RULES = '[[table]]\nname = "t"\npath = "/r"'


class Connections(Case):
    """The home folder is the test's own, and the default server is the test's too."""

    def setUp(self) -> None:
        super().setUp()
        self.target = Postgres()
        self.target.execute(
            "CREATE FUNCTION peer() RETURNS text LANGUAGE sql AS $$"
            "SELECT concat_ws(' ', ssl, client_dn) FROM pg_stat_ssl WHERE pid = pg_backend_pid()$$;"
            "CREATE TABLE t (il_id bigint PRIMARY KEY, peer text DEFAULT peer())"
        )
        self.server = urlsplit(self.target.url)
        self.certificate = Path(os.environ["XSM_TEST_CERTIFICATE"])
        (self.folder / ".postgresql").mkdir()

    def load(self, url: str, status: int = 0, **variables: str) -> str:
        home = {"HOME": str(self.folder), "PGSYSCONFDIR": str(self.folder)}
        server = {"PGHOST": "127.0.0.1", "PGPORT": str(self.server.port)}
        with patch.dict(os.environ, home | server | variables):
            return self.shred(self.rules(RULES), "--append", "-o", url, xml="<r/>", status=status)

    def secret(self, name: str, text: str) -> str:
        Path(self.file(name, text)).chmod(0o600)
        return str(self.folder / name)

    def test_a_service_comes_after_the_url_and_before_the_variables(self) -> None:
        other = Postgres()
        service = (
            f"[shops]\r\ndbname=missing\r\n\r\n[shop]\r\n# a remark\r\n user=xsm\r\n"
            f"password={self.server.password}\r\ndbname=postgres\r\n"
            f"options=-csearch_path={self.target.schema}\r\n[next]\r\nsslmode=wrong\r\n"
        )
        elsewhere = {"PGOPTIONS": f"-csearch_path={other.schema}"}
        self.file("pg_service.conf", service)
        self.load("postgresql://", 0, PGSERVICE="shop", **elsewhere)
        self.file("pg_service.conf", "[shop]\ndbname=missing")
        self.load("postgresql://?service=shop", PGSERVICEFILE=self.file("named", service))
        self.file(".pg_service.conf", service)
        self.load("postgresql://?service=shop", PGSERVICE="shops")
        self.assert_rows(self.target, "t", "il_id", "1", "2", "3")
        self.assertEqual(other.tables(), [])
        self.load(other.url, PGSERVICE="shop")
        self.assert_rows(other, "t", "il_id", "1")
        self.assertIn("PGSERVICE", self.load(other.url, 2, PGSERVICE="absent"))
        self.assertIn("sslmode at", self.load(other.url, 2, PGSERVICE="next"))

    def test_the_password_comes_from_the_first_line_that_fits(self) -> None:
        url = self.target.url.replace(f":{self.server.password}", "")
        line = f"127.0.0.1:{self.server.port}:*:xsm:{self.server.password}"
        lines = f"*:*:*:other:no\n*:1:*:*:no\n{line}\n*:*:*:*:no\n"
        self.load(url, PGPASSFILE=self.secret("named", lines))
        own = Path(self.secret(".pgpass", lines))
        self.load(url)
        self.load(url, 1, PGPASSWORD="wrong")
        own.chmod(0o644)
        self.assertIn("chmod 600", self.load(url, 1))
        self.assert_rows(self.target, "t", "il_id", "1", "2")

    def test_the_users_root_certificate_is_checked(self) -> None:
        url = self.target.url.replace("127.0.0.1", "localhost")
        root = self.file(".postgresql/root.crt", self.certificate.read_text())
        self.load(f"{url}&sslmode=verify-full")
        self.load(url)
        self.file(".postgresql/root.crl", "")
        self.assertIn("root.crl", self.load(url, 1))
        (self.folder / ".postgresql/root.crl").unlink()
        make = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=other -keyout key -out"
        subprocess.run([*make.split(), root], cwd=self.folder, check=True, capture_output=True)
        self.assertIn("certificate", self.load(f"{url}&sslmode=require", 1))
        self.assertIn("not encrypted", self.load(url))
        self.assert_rows(self.target, "t", "il_id peer", "1|t", "2|t", "3|f")

    def test_a_client_certificate_is_shown(self) -> None:
        url, key = self.target.url, self.certificate.with_suffix(".key").read_text()
        self.load(f"{url}&sslcert={self.certificate}", PGSSLKEY=self.secret("key", key))
        self.file(".postgresql/postgresql.crt", self.certificate.read_text())
        self.assertIn("sslkey", self.load(url, 1))
        own = Path(self.secret(".postgresql/postgresql.key", key))
        self.load(url)
        self.load(url, PGSSLCERTMODE="disable")
        own.chmod(0o644)
        self.assertIn("chmod 600", self.load(url, 1))
        shown = "t /CN=localhost"
        self.assert_rows(self.target, "t", "il_id peer", f"1|{shown}", f"2|{shown}", "3|t")

    def test_what_is_not_followed_is_an_error_that_names_it(self) -> None:
        for name, variable, value in [
            ("gssencmode", "PGGSSENCMODE", "require"),
            ("require_auth", "PGREQUIREAUTH", "md5"),
            ("requirepeer", "PGREQUIREPEER", "postgres"),
            ("sslcertmode", "PGSSLCERTMODE", "require"),
            ("sslcrl", "PGSSLCRL", "list.crl"),
            ("sslcrldir", "PGSSLCRLDIR", "lists"),
            ("target_session_attrs", "PGTARGETSESSIONATTRS", "standby"),
            ("hostaddr", "PGHOSTADDR", "a.name"),
        ]:
            self.assertIn(name, self.load(f"{self.target.url}&{name}={value}", 2))
            self.assertIn(variable, self.load(self.target.url, 2, **{variable: value}))
        self.assertIn("sslmod ", self.load(f"{self.target.url}&sslmod=require", 2))
        self.assertNotIn("rest", self.load(f"{self.target.url}&password=a&rest=b", 2))
        self.load(self.target.url, 1, PGCHANNELBINDING="require", PGSSLMODE="disable")
        self.load(self.target.url, 1, PGTARGETSESSIONATTRS="read-only")
        self.assert_rows(self.target, "t", "il_id")
        self.load(self.target.url, PGGSSENCMODE="disable", PGSSLMINPROTOCOLVERSION="TLSv1.3")


class Publications(Case):
    def test_published_tables_load_under_their_own_names(self) -> None:
        target = Postgres(is_apart=True)
        load = [self.rules(RULES), *target.options]
        self.shred(*load, xml="<r v='a'/>")
        # As the first release left it.
        target.execute("ALTER TABLE _xsm_catalog REPLICA IDENTITY DEFAULT")
        target.execute("CREATE PUBLICATION everything FOR ALL TABLES")
        slot = f"'{target.schema}'"
        target.execute(f"SELECT pg_create_logical_replication_slot({slot}, 'test_decoding')")
        self.addCleanup(target.execute, f"SELECT pg_drop_replication_slot({slot})")
        self.shred(*load, "--append", xml="<r v='b'/>")
        self.shred(*load, "--replace", xml="<r v='c'/>")
        self.assert_rows(target, "t", "il_id v", "1|c")
        target.execute("DROP TABLE t, _xsm_catalog")
        self.shred(*load, xml="<r v='d'/>")
        changes = target.query(
            f"SELECT data FROM pg_logical_slot_get_changes({slot}, NULL, NULL) "
            "WHERE data LIKE 'table %' AND data NOT LIKE '%xsm_catalog%'"
        )
        self.assertEqual(
            [row["data"].partition(".")[2] for row in changes],
            [
                "t: INSERT: il_id[bigint]:2 v[text]:'b'",
                "t: TRUNCATE: (no-flags)",
                "t: INSERT: il_id[bigint]:1 v[text]:'c'",
                "t: INSERT: il_id[bigint]:1 v[text]:'d'",
            ],
        )

    def test_replace_refuses_a_table_that_a_publication_lists(self) -> None:
        target = Postgres(is_apart=True)
        load = [self.rules(RULES), *target.options]
        self.shred(*load, xml="<r v='a'/>")
        target.execute("CREATE PUBLICATION chosen FOR TABLE t")
        said = self.shred(*load, "--replace", xml="<r v='b'/>", status=1)
        self.assertIn('publication "chosen"', said)
        self.shred(*load, "--append", xml="<r v='c'/>")
        self.assert_rows(target, "t", "il_id v", "1|a", "2|c")
        listed = target.query("SELECT tablename FROM pg_publication_tables")
        self.assertEqual([row["tablename"] for row in listed], ["t"])
