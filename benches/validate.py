#!/usr/bin/env python3
"""Compare `xsm validate` on one thread with `xmllint --stream --schema`.

FOLDER holds the published schemas, at any depth: camt.053.001.08.xsd of ISO 20022, gpx.xsd of
GPX 1.1, and UBL-Invoice-2.1.xsd with the files that it imports. The inputs are made up, with
values that do not repeat.
"""

import argparse
import random
import string
from collections.abc import Callable
from pathlib import Path

from harness import TARGET, Command, peak_megabytes, seconds, xsm_command

CAMT_HEAD = """<?xml version="1.0" encoding="UTF-8"?>
<Document xmlns="urn:iso:std:iso:20022:tech:xsd:camt.053.001.08"><BkToCstmrStmt>
<GrpHdr><MsgId>1</MsgId><CreDtTm>2024-01-31T18:00:00</CreDtTm></GrpHdr>
<Stmt><Id>1</Id><Acct><Id><IBAN>DE02120300000000202051</IBAN></Id></Acct>
<Bal><Tp><CdOrPrtry><Cd>CLBD</Cd></CdOrPrtry></Tp><Amt Ccy="EUR">0</Amt>
<CdtDbtInd>CRDT</CdtDbtInd><Dt><Dt>2024-01-31</Dt></Dt></Bal>
"""
CAMT_TAIL = "</Stmt></BkToCstmrStmt></Document>\n"
GPX_HEAD = """<?xml version="1.0" encoding="UTF-8"?>
<gpx xmlns="http://www.topografix.com/GPX/1/1" version="1.1" creator="made up"><trk><trkseg>
"""
GPX_TAIL = "</trkseg></trk></gpx>\n"
UBL = "urn:oasis:names:specification:ubl:schema:xsd"
INVOICE = f"""<Invoice xmlns="{UBL}:Invoice-2" xmlns:a="{UBL}:CommonAggregateComponents-2"
 xmlns:b="{UBL}:CommonBasicComponents-2"><b:ID>1</b:ID><b:IssueDate>2024-01-31</b:IssueDate>
<a:AccountingSupplierParty/><a:AccountingCustomerParty/>
<a:LegalMonetaryTotal><b:PayableAmount currencyID="EUR">1</b:PayableAmount></a:LegalMonetaryTotal>
<a:InvoiceLine><b:ID>1</b:ID><b:LineExtensionAmount currencyID="EUR">1</b:LineExtensionAmount>
<a:Item/></a:InvoiceLine></Invoice>
"""


def letters(chance: random.Random, count: int) -> str:
    return "".join(chance.choices(string.ascii_uppercase, k=count))


def words(chance: random.Random, count: int) -> str:
    return " ".join(letters(chance, chance.randint(3, 10)).title() for _ in range(count))


def day(chance: random.Random) -> str:
    return f"{chance.randint(1990, 2030)}-{chance.randint(1, 12):02}-{chance.randint(1, 28):02}"


def moment(chance: random.Random) -> str:
    parts = (chance.randrange(limit) for limit in (24, 60, 60))
    return f"{day(chance)}T{':'.join(f'{part:02}' for part in parts)}Z"


def entry(chance: random.Random) -> str:
    amount = f'<Amt Ccy="{letters(chance, 3)}">{chance.randrange(10**8) / 100:.2f}</Amt>'
    iban = f"{letters(chance, 2)}{chance.randrange(10**19, 10**20)}"
    return f"""<Ntry>
  <NtryRef>{chance.randrange(10**15)}</NtryRef>
  {amount}
  <CdtDbtInd>{chance.choice(["CRDT", "DBIT"])}</CdtDbtInd>
  <Sts><Cd>BOOK</Cd></Sts>
  <BookgDt><DtTm>{moment(chance)}</DtTm></BookgDt>
  <ValDt><Dt>{day(chance)}</Dt></ValDt>
  <BkTxCd><Prtry><Cd>{letters(chance, 8)}</Cd></Prtry></BkTxCd>
  <NtryDtls><TxDtls>
    <Refs><EndToEndId>{letters(chance, 20)}</EndToEndId></Refs>
    {amount}
    <RltdPties>
      <Dbtr><Pty><Nm>{words(chance, 2)}</Nm>
        <PstlAdr><TwnNm>{words(chance, 1)}</TwnNm><Ctry>{letters(chance, 2)}</Ctry></PstlAdr>
      </Pty></Dbtr>
      <DbtrAcct><Id><IBAN>{iban}</IBAN></Id></DbtrAcct>
    </RltdPties>
    <RltdAgts>
      <DbtrAgt><FinInstnId><BICFI>{letters(chance, 11)}</BICFI></FinInstnId></DbtrAgt>
    </RltdAgts>
    <RmtInf><Ustrd>{words(chance, 5)}</Ustrd></RmtInf>
  </TxDtls></NtryDtls>
</Ntry>
"""


def point(chance: random.Random) -> str:
    return f"""<trkpt lat="{chance.uniform(-89, 89):.7f}" lon="{chance.uniform(-179, 179):.7f}">
  <ele>{chance.uniform(0, 4000):.1f}</ele>
  <time>{moment(chance)}</time>
  <sat>{chance.randint(3, 24)}</sat>
  <hdop>{chance.uniform(0, 20):.2f}</hdop>
</trkpt>
"""


def write(
    path: Path, head: str, record: Callable[[random.Random], str], tail: str, size: int
) -> None:
    chance = random.Random(1)
    with path.open("w", encoding="utf-8") as file:
        written = file.write(head)
        while written < size:
            written += file.write(record(chance))
        file.write(tail)


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    add("folder", type=Path)
    add("--xsm", type=Path, help="the command to use (default: build it from this checkout)")
    add("--data", type=Path, default=TARGET / "data", help="where the inputs are written")
    add("--megabytes", type=int, default=30)
    options = parser.parse_args()
    xsm, size = xsm_command(options.xsm), options.megabytes * 10**6
    options.data.mkdir(parents=True, exist_ok=True)
    camt, gpx, invoice = (options.data / f"valid-{name}.xml" for name in ("camt", "gpx", "ubl"))
    write(camt, CAMT_HEAD, entry, CAMT_TAIL, size)
    write(gpx, GPX_HEAD, point, GPX_TAIL, size)
    invoice.write_text(INVOICE, encoding="utf-8")
    print(f"{'schema':<22}{'MB':>6}{'xsm ms':>9}{'xmllint ms':>12}{'ratio':>7}{'xsm peak MB':>13}")
    inputs = {"camt.053.001.08.xsd": camt, "gpx.xsd": gpx, "UBL-Invoice-2.1.xsd": invoice}
    for name, source in inputs.items():
        schema = min(options.folder.rglob(name), default=None)
        if schema is None:
            raise SystemExit(f"{options.folder} has no {name}")
        ours: Command = [xsm, "validate", "--quiet", "--threads", "1", "--schema", schema, source]
        theirs: Command = ["xmllint", "--quiet", "--noout", "--stream", "--schema", schema, source]
        own, other = (1000 * min(seconds(command) for _ in range(5)) for command in (ours, theirs))
        times = f"{own:>9.1f}{other:>12.1f}{other / own:>7.1f}"
        print(f"{name:<22}{source.stat().st_size / 1e6:>6.1f}{times}{peak_megabytes(ours):>13.1f}")


if __name__ == "__main__":
    main()
