#!/usr/bin/env python3
"""Time stylesheets: two against their twins in XQuery, and any for MARC records against xsltproc.

The records are made up, and none repeats. Results must be equal but for indentation. The commands
of a comparison run in turn, and the fastest run of each counts.
"""

import subprocess
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree.ElementTree import canonicalize

from harness import Command, fastest, parser_for, peak_megabytes, scaled, xsm_command
from made_up import Shape, Values, write

# The tag of each field, the codes of its subfields, and the most times that it occurs.
FIELDS = (
    "010 a 1, 020 ac 2, 035 a 2, 040 acd 1, 042 a 1, 050 ab 1, 082 a2 1, 100 ad 1, 245 abc 1, "
    "250 a 1, 260 abc 1, 300 abc 1, 490 av 1, 500 a 3, 504 a 1, 520 a 1, 600 adx 1, 650 axz 4, "
    "651 ax 2, 700 ad 3, 710 ab 1, 856 u 1"
)


def marc_record(v: Values, n: int) -> str:
    lines = [
        f"<leader>{v.randrange(10**5):05}n{v.choice('aaagj')}m a2200277 a 4500</leader>",
        f'<controlfield tag="001">{n}</controlfield>',
        f'<controlfield tag="008">910926s{v.randint(1900, 2025)}    nyu{" " * 17}eng  </controlfield>',
    ]
    for tag, codes, most in map(str.split, FIELDS.split(", ")):
        for _ in range(1 if tag == "245" else v.randint(0, int(most))):
            lines.append(f'<datafield tag="{tag}" ind1="{v.choice("01 ")}" ind2="0">')
            for code in codes:
                lines.append(f'  <subfield code="{code}">{v.words(5)}{v.choice(".,/")}</subfield>')
            lines.append("</datafield>")
    return "<record>\n" + "".join(f"  {line}\n" for line in lines) + "</record>\n"


MARC = Shape(
    '<collection xmlns="http://www.loc.gov/MARC21/slim">\n', marc_record, "</collection>\n"
)


def marc_file(data: Path, megabytes: int) -> Path:
    path = data / f"marc-{megabytes}.xml"
    if not path.exists():
        write(MARC, megabytes, path)
    return path


def check_equal(commands: list[Command]) -> None:
    def result(command: Command) -> str:
        written = subprocess.check_output(command, text=True)
        content = written.partition("?>")[2] if written.startswith("<?xml") else written
        return canonicalize(f"<all>{content}</all>", strip_text=True)

    if len(set(map(result, commands))) > 1:
        raise SystemExit(f"the results differ: {commands}")


def main() -> None:
    parser = parser_for(__doc__)
    parser.add_argument("marc", type=Path, nargs="*", help="stylesheets for MARCXML")
    parser.add_argument("--runs", type=int, default=5, metavar="N", help="default: 5")
    options = parser.parse_args()
    xsm, dblp = xsm_command(options.xsm), scaled(options.folder, options.data, "dblp-plain", 100)
    with TemporaryDirectory() as folder:

        def back_ends(program: Path) -> dict[str, Command]:
            binary = Path(folder, program.name.replace(".", "-"))
            subprocess.run([xsm, "build", program, "-o", binary], check=True)
            return {"xsm run": [xsm, "run", program], "native": [binary]}

        for stylesheet in sorted(options.folder.glob("xslt/*.xsl")):
            twins = back_ends(options.folder / "queries" / f"{stylesheet.stem}.xq")
            for name, command in back_ends(stylesheet).items():
                pair = [[*it, "--threads", "1"] for it in (command, twins[name])]
                check_equal(
                    [[*it, scaled(options.folder, options.data, "dblp-plain", 2)] for it in pair]
                )
                own, twin = fastest([[*it, dblp] for it in pair], options.runs)
                print(
                    f"{stylesheet.name}, {name}: {own:.3f} s, {own / twin:.2f} of its twin's time"
                )
        for stylesheet in options.marc:
            peer: Command = ["xsltproc", stylesheet]
            ours = back_ends(stylesheet)
            check_equal([[*it, marc_file(options.data, 2)] for it in (peer, *ours.values())])
            source = marc_file(options.data, 20)
            commands = {"xsltproc": [*peer, source]}
            for name, command in ours.items():
                for threads in "12":
                    commands[f"{name}, threads {threads}"] = [
                        *command,
                        source,
                        "--threads",
                        threads,
                    ]
            times = fastest(list(commands.values()), min(options.runs, 3))
            for (name, command), time in zip(commands.items(), times, strict=True):
                ratio, peak = times[0] / time, peak_megabytes(command)
                print(f"{stylesheet.name}, {name}: {time:.3f} s, {ratio:.1f} times, {peak:.0f} MB")


if __name__ == "__main__":
    main()
