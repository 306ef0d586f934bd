#!/usr/bin/env python3
"""Test `xsm shred` on every kind of output, as PostgreSQL, pyarrow and Python read it back.

.ci/with-postgres python3 tests/suites/outputs.py --xsm target/release/xsm
"""

import argparse
import csv
import datetime
import gzip
import io
import math
import os
import subprocess
import sys
import unittest
import zipfile
from decimal import Decimal
from pathlib import Path
from urllib.parse import urlsplit

import pyarrow.parquet  # type: ignore[import-untyped]
from case import Case
from certificates import Certificates
from connections import Connections, Publications
from targets import KINDS, Database, Folder, Postgres, new_target

ORDERS = """
[[table]]
name = "orders"
path = "/shop/order"

[[table]]
name = "line"
parent = "orders"
path = "./lines/line"
columns = [{ path = "./price", type = "decimal" }, { name = "item", path = "item" }]
"""

TYPES = """
[[table]]
name = "t"
path = "/r/v"
columns = [
  { path = "./text" },
  { path = "./integer", type = "integer" },
  { path = "./decimal", type = "decimal" },
  { path = "./double", type = "double" },
  { path = "./boolean", type = "boolean" },
  { path = "./date", type = "date" },
  { path = "./utc", type = "timestamp" },
  { path = "./local", type = "timestamp" },
  { path = "./list", repeat = "list" },
]
"""

AWKWARD = "007\t\\N \\. \"é\", 'x'\r\n); DROP TABLE t; --"
VALUES = f"""<r>
<v><text>{AWKWARD.replace(chr(13), "&#13;")}</text><integer>-9223372036854775808</integer>
<decimal>12345678901234567890.10</decimal><double>0.1</double><boolean>true</boolean>
<date>2020-02-29</date><utc>2020-01-01T00:30:00.5+01:00</utc><local>1969-12-31T23:59:59</local>
<list>a,"b"\\</list><list>NULL</list><list/></v>
<v><text/><decimal>-0.125</decimal><double>-INF</double><date>0001-01-01</date></v>
<v/>
</r>"""


def order(number: int) -> str:
    lines = "<line><price>19.90</price><about><item>pen</item></about></line>" * 2
    return f'<order no="{number:03}"><note>{"n" * 100}</note><lines>{lines}</lines></order>'


def shop(count: int) -> str:
    return f"<shop>{''.join(map(order, range(count)))}</shop>"


def prices(kind: str) -> str:
    columns = f'[{{ path = "./price", type = "{kind}" }}]'
    return f'[[table]]\nname = "t"\npath = "/r/t"\ncolumns = {columns}'


def priced(price: str) -> str:
    return f"<r><t><price>{price}</price></t></r>"


class EveryOutput(Case):
    kind: str

    def setUp(self) -> None:
        super().setUp()
        self.target = new_target(self.kind, self.folder)

    def load(self, *arguments: str, xml: str = "", status: int = 0) -> str:
        return self.shred(*arguments, *self.target.options, xml=xml, status=status)

    def start(self, *arguments: str) -> subprocess.Popen[bytes]:
        command = [str(self.xsm), "shred", *arguments, *self.target.options]
        process = subprocess.Popen(command, stdin=subprocess.PIPE, stderr=subprocess.PIPE)
        self.enterContext(process)
        self.addCleanup(process.kill)
        return process

    def feed_half(self, process: subprocess.Popen[bytes], orders: int) -> None:
        """When this returns, the load has read all but what a pipe holds."""
        assert process.stdin
        process.stdin.write(shop(orders).removesuffix("</shop>").encode())
        process.stdin.flush()

    def test_nested_records(self) -> None:
        self.load(self.rules(ORDERS), xml=shop(2))
        self.assert_rows(self.target, "orders", "il_id no", "1|000", "2|001")
        lines = [f"{key}|{(key + 1) // 2}|19.90|pen" for key in range(1, 5)]
        self.assert_rows(self.target, "line", "il_id il_parent_id price item", *lines)
        if isinstance(self.target, Database):
            self.assertEqual(self.target.foreign_keys(), [{"child": "line", "parent": "orders"}])

    def test_recursive_records(self) -> None:
        rules = self.rules('[[table]]\nname = "part"\nparent = "part"\npath = "part"')
        wheel = "<part><name>wheel</name><has><part><name>spoke</name></part></has></part>"
        xml = (
            f"<r><part><has>{wheel}<part><name>bell</name></part></has><name>bike</name></part></r>"
        )
        self.load(rules, xml=xml)
        self.load(rules, "--append", xml=f"<r>{wheel}</r>")
        rows = ["1||bike", "2|1|wheel", "3|2|spoke", "4|1|bell", "5||wheel", "6|5|spoke"]
        self.assert_rows(self.target, "part", "il_id il_parent_id name", *rows)

    def test_invalid_messages_are_routed_aside(self) -> None:
        rules = self.rules(
            '[[table]]\nname = "employee"\npath = "/employee"\n'
            'columns = [{ path = "./grade", type = "integer" }]'
        )
        grades = ["<grade>3</grade>", "<grade>high</grade>", "<grade>4", "<grade>5</grade>"]
        bodies = [f"<employee>{grade}</employee>" for grade in grades]
        with (self.folder / "queue.csv").open("w", newline="") as file:
            csv.writer(file).writerows([("sender", "body"), *zip("abcd", bodies, strict=True)])
        self.load(rules, file.name, "--messages", "body", "--rejects")
        self.assert_rows(self.target, "employee", "il_id sender grade", "1|a|3", "2|d|5")
        rejects = [f"3|b|{bodies[1]}", f"4|c|{bodies[2]}"]
        self.assert_rows(self.target, "rejects", "line sender invalid_payload", *rejects)

    def test_two_nights_of_paths(self) -> None:
        self.load("--paths", xml="<b><email>x</email><name>n</name></b>")
        self.load("--paths", "--append", xml="<b><EMAIL>y</EMAIL><email>z</email></b>")
        shredded = ["1|1|x", "1|2|n", "2|3|y", "2|1|z"]
        self.assert_rows(self.target, "shredded", "document_id element_id value", *shredded)
        elements = ["1|/b/email|1", "2|/b/name|2", "3|/b/EMAIL|1"]
        self.assert_rows(self.target, "elements", "element_id xpath group_id", *elements)
        groups = ["1|email|/b/email", "2|name|/b/name"]
        self.assert_rows(self.target, "element_groups", "group_id lower_name lower_xpath", *groups)

    def test_two_nights_of_auto(self) -> None:
        self.load("--auto", xml="<r><p><zip>12</zip></p><p><zip>34</zip></p></r>")
        self.load("--auto", "--append", xml="<r><p><zip>007</zip><new>x</new></p></r>")
        self.assert_rows(self.target, "p", "il_id zip zip_2 new", "1|12||", "2|34||", "3||007|x")

    def test_a_fixed_decimal_is_never_rounded(self) -> None:
        self.load(self.rules(prices("decimal")), xml=priced("1.5"))
        fixed = [self.rules(prices("decimal(6,2)")), "--append"]
        self.load(*fixed, xml=priced("-1234.560"))
        for price in ["19.995", "12345"]:
            self.assertIn(
                "does not fit decimal(6,2)", self.load(*fixed, xml=priced(price), status=1)
            )
        for kind, word in [("decimal", "does not fit"), ("decimal(6,1)", "more digits")]:
            narrow = [self.rules(prices(kind)), "--append"]
            self.assertIn(word, self.load(*narrow, xml=priced("0.125"), status=1))
        self.load(self.rules(prices("decimal(50,3)")), "--append", xml=priced("0.125"))
        held = [Decimal(row["price"]) for row in self.target.rows("t")]
        self.assertEqual(held, [Decimal("1.5"), Decimal("-1234.56"), Decimal("0.125")])

    def test_a_column_first_seen_in_the_last_record(self) -> None:
        xml = shop(12_000).replace("</shop>", "<order><late>x</late></order></shop>")
        self.load(self.rules(ORDERS), xml=xml)
        self.assert_rows(self.target, "orders", "late", *[""] * 12_000, "x")

    def test_names_stay_names(self) -> None:
        long = "n" * 80
        rules = self.rules("[[table]]\nname = 'a\"; DROP TABLE b; --'\npath = '/r/v'")
        xml = f'<r><v select="1" xmin="2"><SELECT>3</SELECT><{long}a>4</{long}a><{long}b>5</{long}b></v></r>'
        for _ in range(2):
            self.load(rules, "--append", xml=xml)
        [rows] = self.target.contents().values()
        self.assertEqual(["".join(map(str, row.values())) for row in rows], ["112345", "212345"])

    def test_keys_continue_or_restart(self) -> None:
        rules = self.rules(ORDERS)
        self.load(rules, xml=shop(1))
        self.assertIn("--append", self.load(rules, xml=shop(1), status=1))
        self.load(rules, "--append", xml=shop(1))
        self.assert_rows(self.target, "line", "il_id il_parent_id", "1|1", "2|1", "3|2", "4|2")
        self.load(rules, "--replace", xml=shop(1))
        self.assert_rows(self.target, "line", "il_id il_parent_id", "1|1", "2|1")

    def test_a_killed_or_failed_load_changes_nothing(self) -> None:
        rules = self.rules(ORDERS)
        for mode in [[], ["--append"], ["--replace"]]:
            before = self.target.contents()
            for is_killed in [True, False]:
                process = self.start(rules, *mode)
                # More than the batches in flight and SQLite's cache hold.
                self.feed_half(process, 60_000 if is_killed else 100)
                if is_killed:
                    process.kill()
                process.communicate()
                self.assertEqual(process.returncode, -9 if is_killed else 1)
                self.assertEqual(self.target.contents(), before)
            self.load(rules, *mode, xml=shop(2))
            keys = "1234" if mode == ["--append"] else "12"
            self.assert_rows(self.target, "orders", "il_id", *keys)

    def test_two_loads_at_once_share_no_key(self) -> None:
        rules = self.rules(ORDERS)
        first = self.start(rules, "--append")
        self.feed_half(first, 2_000)
        second = self.start(rules, "--append", self.file("second.xml", shop(3)))
        assert second.stderr
        self.assertIn(b"waiting", second.stderr.readline())
        first.communicate(b"</shop>")
        second.communicate()
        self.assertEqual((first.returncode, second.returncode), (0, 0))
        lines = [f"{key}|{(key + 1) // 2}" for key in range(1, 4_007)]
        self.assert_rows(self.target, "line", "il_id il_parent_id", *lines)


class Pyarrow(Case):
    def test_convert_and_a_query_give_nested_columns(self) -> None:
        source = self.file("in.xml", "<r><a n='1.5'><b>2020-02-29</b><b>0001-01-01</b></a><a/></r>")
        query = "/r/a ! map { '@n': xs:decimal(@n), 'b': array { b ! xs:date(.) } }"
        first = {"@n": Decimal("1.5"), "b": [datetime.date(2020, 2, 29), datetime.date.min]}
        commands: list[tuple[list[str], list[str] | None]]
        commands = [(["convert"], None), (["run", "-e", query], [])]
        for kind in ["parquet", "arrow"]:
            for command, absent in commands:
                out = self.folder / f"t.{kind}"
                subprocess.run([str(self.xsm), *command, source, "-q", "-o", out], check=True)
                rows = Folder(self.folder, kind).arrow("t").to_pylist()
                self.assertEqual(rows, [first, {"@n": None, "b": absent}])

    def test_values_and_types(self) -> None:
        moment = datetime.datetime
        expected = {
            "il_id": ("int64", [1, 2, 3]),
            "text": ("string", [AWKWARD, "", None]),
            "integer": ("int64", [-(2**63), None, None]),
            "decimal": (
                "decimal128(38, 3)",
                [Decimal("12345678901234567890.10"), Decimal("-0.125"), None],
            ),
            "double": ("double", [0.1, -math.inf, None]),
            "boolean": ("bool", [True, None, None]),
            "date": ("date32[day]", [datetime.date(2020, 2, 29), datetime.date.min, None]),
            "utc": (
                "timestamp[us, tz=UTC]",
                [moment(2019, 12, 31, 23, 30, 0, 500_000, datetime.UTC), None, None],
            ),
            "local": ("timestamp[us]", [moment(1969, 12, 31, 23, 59, 59), None, None]),
            "list": ("list<item: string>", [['a,"b"\\', "NULL", ""], None, None]),
        }
        for kind in ["parquet", "arrow"]:
            target = Folder(self.folder / kind, kind)
            self.shred(self.rules(TYPES), *target.options, xml=VALUES)
            table = target.arrow("t")
            held = {it.name: (str(it.type), table[it.name].to_pylist()) for it in table.schema}
            self.assertEqual(held, expected)

    def test_a_decimal_widens_in_a_later_load(self) -> None:
        decimals = ["1.5", "-0.000000001", "9" * 50]
        for kind in ["parquet", "arrow"]:
            target = Folder(self.folder / kind, kind)
            for text in decimals:
                xml = f"<r><v><decimal>{text}</decimal></v></r>"
                self.shred(self.rules(TYPES), "--append", *target.options, xml=xml)
            column = target.arrow("t")["decimal"]
            self.assertEqual(str(column.type), "decimal256(76, 9)")
            self.assertEqual(column.to_pylist(), list(map(Decimal, decimals)))

    def test_the_folders_of_two_nights_read_as_one(self) -> None:
        infer = [str(self.xsm), "infer", self.file("sample.xml", priced("19.5"))]
        inferred = self.file("inferred.toml", subprocess.check_output(infer, text=True))
        for how, kind in [
            (self.rules(prices("decimal(18,2)")), "decimal128(18, 2)"),
            (inferred, "decimal128(38, 18)"),
            ("--auto", "decimal128(38, 18)"),
        ]:
            nights = [new_target("parquet", self.folder) for _ in range(2)]
            for night, price in zip(nights, ["19.5", "19.99"], strict=True):
                self.shred(how, *night.options, xml=priced(price))
            files = [f"{night.options[1]}/t.parquet" for night in nights]
            column = pyarrow.parquet.read_table(files)["price"]
            self.assertEqual(str(column.type), kind)
            self.assertEqual(column.to_pylist(), [Decimal("19.5"), Decimal("19.99")])

    def test_auto_makes_room_for_any_later_decimal(self) -> None:
        for decimals in [["1.5", "0." + "1" * 25], ["-1.5", "9" * 30 + ".5"]]:
            target = new_target("parquet", self.folder)
            for price in decimals:
                self.shred("--auto", "--append", *target.options, xml=priced(price))
            self.assertEqual(
                [row["price"] for row in target.rows("t")], list(map(Decimal, decimals))
            )


class Inputs(Case):
    """Files as Python packs and encodes them."""

    def load(self, name: str, content: bytes, status: int) -> str:
        (self.folder / name).write_bytes(content)
        self.target = new_target("csv", self.folder)
        rules = self.rules('[[table]]\nname = "t"\npath = "/r"')
        return self.shred(rules, str(self.folder / name), *self.target.options, status=status)

    def zip(self, method: int = zipfile.ZIP_DEFLATED) -> bytes:
        packed = io.BytesIO()
        with zipfile.ZipFile(packed, "w", method) as archive:
            for name in "abc":
                archive.writestr(f"{name}.xml", f'<r v="{name}"/>')
                archive.getinfo(f"{name}.xml").comment = b"a note"
        return packed.getvalue()

    def test_no_member_of_a_zip_is_passed_over(self) -> None:
        whole = self.zip()
        self.load("in.zip", whole + bytes(512), 0)
        self.assert_rows(self.target, "t", "v", "a", "b", "c")
        counts_one = whole[:-14] + b"\1\0\1\0" + whole[-10:]
        self.assertIn("more members than it counts", self.load("in.zip", counts_one, 1))
        self.assertIn("another archive", self.load("in.zip", whole + whole[:-30], 1))
        self.assertIn("not Deflate", self.load("in.zip", self.zip(zipfile.ZIP_LZMA), 1))

    def test_what_an_unpacker_refuses_is_explained(self) -> None:
        packed = gzip.compress(b"<r/>")
        for padding in (b"\n", bytes(512)):
            self.assertIn("--lenient skips them", self.load("in.gz", packed + padding, 1))
        self.assertIn("stray bytes", self.load("in.gz", packed + b"x", 1))
        self.assertIn("after its end", self.load("in.gz", packed + b"x" * 512, 1))

    def test_packing_is_known_by_the_first_bytes_and_not_the_name(self) -> None:
        self.load("in.gz", b'<r v="plain"/>', 0)
        self.assert_rows(self.target, "t", "v", "plain")
        only_a_skipped_frame = b"\x50\x2a\x4d\x18" + bytes(4)
        self.assertIn("empty", self.load("in.xml", only_a_skipped_frame, 1))

    def test_labels_of_encodings(self) -> None:
        xml = '<?xml version="1.0" encoding="{}"?><r v="é"/>'
        for label, codec in [("unicodeFFFE", "utf-16-be"), ("csUnicode", "utf-16")]:
            self.load("in.xml", xml.format(label).encode(codec), 0)
            self.assert_rows(self.target, "t", "v", "é")
        said = self.load("in.xml", xml.format("x-user-defined").encode("latin-1"), 1)
        self.assertIn("unknown encoding", said)


class PostgresAlone(Case):
    def setUp(self) -> None:
        super().setUp()
        self.target = Postgres()

    def test_values_and_types(self) -> None:
        expected: dict[str, tuple[str, list[object]]] = {
            "text": ("text", [AWKWARD, "", None]),
            "integer": ("bigint", [-(2**63), None, None]),
            "decimal": ("numeric", [Decimal("12345678901234567890.10"), Decimal("-0.125"), None]),
            "double": ("double precision", [Decimal("0.1"), "-Infinity", None]),
            "boolean": ("boolean", [True, None, None]),
            "date": ("date", ["2020-02-29", "0001-01-01", None]),
            "utc": ("timestamp with time zone", ["2019-12-31T23:30:00.5+00:00", None, None]),
            "local": ("timestamp without time zone", ["1969-12-31T23:59:59", None, None]),
            "list": ("text[]", [['a,"b"\\', "NULL", ""], None, None]),
        }
        for loads in [1, 2]:
            self.shred(self.rules(TYPES), "--append", *self.target.options, xml=VALUES)
            for name, (kind, cells) in expected.items():
                select = (
                    f'SELECT pg_typeof("{name}") AS kind, "{name}" AS cell FROM t ORDER BY il_id'
                )
                rows = [{"kind": kind, "cell": cell} for cell in cells]
                self.assertEqual(self.target.query(select), rows * loads)

    def test_a_zone_that_comes_in_a_later_load(self) -> None:
        for text in ["2020-01-01T12:00:00", "2020-01-01T12:00:00+02:00"]:
            xml = f"<r><v><utc>{text}</utc></v></r>"
            self.shred(self.rules(TYPES), "--append", *self.target.options, xml=xml)
        hours = self.target.query("SELECT extract(hour FROM utc)::int AS h FROM t ORDER BY il_id")
        self.assertEqual(hours, [{"h": 12}, {"h": 10}])

    def test_a_column_of_the_users_changes_no_value(self) -> None:
        for column, declared, kept, changed in [
            ("decimal", "numeric(10,2)", "19.900", "19.905"),
            ("decimal", "integer", "2.0", "2.5"),
            ("double", "real", "0.1", "0.123456789"),
            ("integer", "double precision", "5", str(2**53 + 1)),
            ("local", "date", "2020-01-01T00:00:00", "2020-01-01T10:00:00"),
            (
                "utc",
                "timestamp(0) with time zone",
                "2020-01-01T10:00:00Z",
                "2020-01-01T10:00:00.5Z",
            ),
            ("text", "character varying(2)", "ab", "ab "),
        ]:
            target = Postgres()
            target.execute(f'CREATE TABLE t (il_id integer PRIMARY KEY, "{column}" {declared})')
            load = [self.rules(TYPES), "--append", *target.options]
            xml = f"<r><v/><v><{column}>{{}}</{column}></v></r>"
            self.shred(*load, xml=xml.format(kept))
            said = self.shred(*load, xml=xml.format(changed), status=1)
            self.assertIn(f"{declared}, which would change", said)
            self.assert_rows(target, "t", "il_id", "1", "2")

    def test_a_fixed_decimal_is_a_numeric_of_those_digits(self) -> None:
        self.shred(self.rules(prices("decimal(18,2)")), *self.target.options, xml=priced("19.5"))
        self.assert_rows(self.target, "t", "price", "19.50")
        wider = [self.rules(prices("decimal(18,4)")), "--append", *self.target.options]
        said = self.shred(*wider, xml=priced("0.125"), status=1)
        self.assertIn("numeric(18,2), which would change", said)

    def test_a_row_that_is_too_wide_is_refused(self) -> None:
        rules = self.rules('[[table]]\nname = "t"\npath = "/r"')
        cells = "".join(f"<c{at}>{'x' * 20}</c{at}>" for at in range(500))
        said = self.shred(rules, *self.target.options, xml=f"<r>{cells}</r>", status=1)
        self.assertRegex(said, "row is too big.*folder")

    def test_tls_is_as_the_url_says(self) -> None:
        rules = self.rules('[[table]]\nname = "t"\npath = "/r"')
        self.target.execute(
            "CREATE FUNCTION is_tls() RETURNS boolean LANGUAGE sql AS "
            "'SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()';"
            "CREATE TABLE t (il_id bigint PRIMARY KEY, tls boolean DEFAULT is_tls())"
        )
        by_address, by_name = self.target.url, self.target.url.replace("127.0.0.1", "localhost")
        root = f"sslrootcert={os.environ['XSM_TEST_CERTIFICATE']}"
        for url, status in [
            (f"{by_address}&sslmode=disable", 0),
            (f"{by_address}&sslmode=require", 0),
            (f"{by_address}&sslmode=verify-ca&{root}", 0),
            (f"{by_name}&sslmode=verify-full&{root}", 0),
            (f"{by_address}&sslmode=verify-full&{root}", 1),
            (f"{by_name}&sslmode=verify-full", 1),
        ]:
            said = self.shred(rules, "--append", "-o", url, xml="<r/>", status=status)
            self.assertEqual("certificate" in said, bool(status), said)
        self.assert_rows(self.target, "t", "il_id tls", "1|False", "2|True", "3|True", "4|True")

    def test_no_password_is_printed(self) -> None:
        url = self.target.url
        password = urlsplit(url).password or ""
        for changed, status in [
            (url, 0),
            (url, 1),
            (url.replace(password, f"{password}x"), 1),
            (url.replace("/postgres?", "/missing?"), 1),
            (f"{url}&unknown={password}", 2),
        ]:
            said = self.shred(
                self.rules(ORDERS), "--stats", "-o", changed, xml=shop(1), status=status
            )
            self.assertNotIn(password, said)

    def test_a_view_keeps_its_table_from_being_replaced(self) -> None:
        load = [self.rules(ORDERS), "--replace", *self.target.options]
        self.shred(*load, xml=shop(1))
        self.target.execute("CREATE VIEW mine AS SELECT * FROM orders")
        self.assertIn("view mine", self.shred(*load, xml=shop(2), status=1))
        self.assert_rows(self.target, "mine", "il_id", "1")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--xsm", type=Path, required=True)
    parser.add_argument("-k", default="", help="run only the tests with this in their names")
    arguments = parser.parse_args()
    if "XSM_TEST_POSTGRES" not in os.environ:
        parser.error("run this under .ci/with-postgres")
    Case.xsm = arguments.xsm
    cases = [type(kind, (EveryOutput,), {"kind": kind}) for kind in KINDS]
    loader = unittest.TestLoader()
    loader.testNamePatterns = [f"*{arguments.k}*"]
    cases += [Inputs, Pyarrow, PostgresAlone, Connections, Certificates, Publications]
    suite = unittest.TestSuite(map(loader.loadTestsFromTestCase, cases))
    return int(not unittest.TextTestRunner().run(suite).wasSuccessful())


if __name__ == "__main__":
    sys.exit(main())
