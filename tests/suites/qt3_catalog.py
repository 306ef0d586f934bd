"""Reads the cases of a QT3 catalog, and fits each one's environment into its query."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from xml.etree import ElementTree

CATALOG = "{http://www.w3.org/2010/09/qt-fots-catalog}"

DECLARATION = re.compile(
    r"(?:declare|import|xquery)(?:\s|\(:.*?:\))*"
    r"(?:%|(?:variable|function|context|default|boundary-space|base-uri|construction"
    r"|ordering|copy-namespaces|decimal-format|namespace|option|schema|module"
    r"|version|encoding)\b)",
    re.DOTALL,
)
COMMENT_MARK = re.compile(r"\(:|:\)")
# What may hide a semicolon or a quote: strings, references, and text between tags.
PROLOG_TOKEN = re.compile(
    r"""\(:|"[^"]*"|'[^']*'|&#?\w+;|(?<=[\w"'/])>(?![\s/.]*;)[^<>{}()]*(?=<[/\w]|\{)|;"""
)


@dataclass(frozen=True)
class Case:
    """One test case, ready to run."""

    test_set: str
    name: str
    prolog: str
    body: str
    namespaces: str
    """The environment's namespaces as declarations; they are in the prolog too."""
    variables: dict[str, str]
    """The expression of each parameter in use; they are in the prolog too."""
    context: Path | None
    assertion: ElementTree.Element
    folder: Path
    modules: tuple[str, ...] = ()
    """The arguments that name its library modules."""

    @property
    def query(self) -> str:
        return self.prolog + self.body

    @property
    def label(self) -> str:
        return f"{self.test_set}/{self.name}"


def kind(element: ElementTree.Element) -> str:
    """An element's name without the catalog's namespace."""
    return element.tag.removeprefix(CATALOG)


def content(element: ElementTree.Element, folder: Path) -> str:
    """An element's text, or that of the file it names, with line ends untouched."""
    if file := element.get("file"):
        return (folder / file).read_bytes().decode("utf-8-sig")
    return element.text or ""


def after_comment(query: str, start: int) -> int:
    depth = 0
    for mark in COMMENT_MARK.finditer(query, start):
        depth += 1 if mark[0] == "(:" else -1
        if depth == 0:
            return mark.end()
    return len(query)


def declaration_end(query: str, at: int) -> int | None:
    """The end of the declaration that comes next, if one does."""
    while True:
        at = len(query) - len(query[at:].lstrip())
        if not query.startswith("(:", at):
            break
        at = after_comment(query, at)
    if not DECLARATION.match(query, at):
        return None
    while token := PROLOG_TOKEN.search(query, at):
        if token[0] == ";":
            return token.end()
        at = after_comment(query, token.start()) if token[0] == "(:" else token.end()
    return None


def split_query(query: str) -> tuple[str, str, str]:
    """A query's version declaration, the rest of its prolog, and its body."""
    version_end = at = 0
    while (end := declaration_end(query, at)) is not None:
        if at == 0 and re.search(r"\bxquery\b.*(version|encoding)", query[:end], re.DOTALL):
            version_end = end
        at = end
    return query[:version_end], query[version_end:at], query[at:]


@dataclass(frozen=True)
class Environment:
    element: ElementTree.Element
    folder: Path

    def context(self) -> Path | None:
        source = self.element.find(f"{CATALOG}source[@role='.']")
        return None if source is None else self.folder / source.attrib["file"]

    def namespace_declarations(self, prolog: str) -> str:
        """Declares the namespaces that the prolog does not."""
        declarations = ""
        for namespace in self.element.findall(f"{CATALOG}namespace"):
            prefix, uri = namespace.attrib["prefix"], namespace.attrib["uri"]
            if not re.search(rf"declare\s+namespace\s+{re.escape(prefix)}\s*=", prolog):
                binding = f"namespace {prefix} =" if prefix else "default element namespace"
                declarations += f'declare {binding} "{uri}"; '
        return declarations

    def variables(self, query: str) -> dict[str, str]:
        return {
            parameter.attrib["name"]: parameter.attrib["select"]
            for parameter in self.element.findall(f"{CATALOG}param")
            if re.search(rf"\${re.escape(parameter.attrib['name'])}(?![\w.-])", query)
        }


def bind(prolog: str, name: str, value: str) -> str:
    """Gives a variable its value, whether or not the prolog declares it external."""
    external = rf"declare\s+variable\s+\${re.escape(name)}\s[^;]*?external(?=\s*;)"
    if found := re.search(external, prolog):
        return f"{prolog[: found.end()]} := {value}{prolog[found.end() :]}"
    return f"{prolog}declare variable ${name} := {value}; "


def named_environments(root: ElementTree.Element, folder: Path) -> dict[str, Environment]:
    return {
        element.attrib["name"]: Environment(element, folder)
        for element in root.findall(f"{CATALOG}environment")
    }


def module_arguments(case: ElementTree.Element, folder: Path) -> tuple[str, ...]:
    """These also serve an import whose location is not a local file."""
    modules = case.findall(f"{CATALOG}module")
    return tuple(f"--module={it.attrib['uri']}={folder / it.attrib['file']}" for it in modules)


def read_set(name: str, file: Path, shared: dict[str, Environment]) -> Iterator[Case]:
    root, folder = ElementTree.parse(file).getroot(), file.parent
    environments = shared | named_environments(root, folder)
    for case in root.findall(f"{CATALOG}test-case"):
        parts = {kind(part): part for part in case}
        own = parts.get("environment", ElementTree.Element("environment"))
        reference = own.get("ref")
        environment = environments[reference] if reference else Environment(own, folder)
        version, prolog, body = split_query(content(parts["test"], folder))
        namespaces = environment.namespace_declarations(prolog)
        variables = environment.variables(prolog + body)
        for variable, value in variables.items():
            prolog = bind(prolog, variable, value)
        yield Case(
            test_set=name,
            name=case.attrib["name"],
            prolog=version + namespaces + prolog,
            body=body,
            namespaces=namespaces,
            variables=variables,
            context=environment.context(),
            assertion=parts["result"][0],
            folder=folder,
            modules=module_arguments(case, folder),
        )


def read_cases(suite: Path, sets: re.Pattern[str]) -> Iterator[Case]:
    """The cases of the test sets whose whole name matches."""
    catalog = ElementTree.parse(suite / "catalog.xml").getroot()
    shared = named_environments(catalog, suite)
    for entry in catalog.findall(f"{CATALOG}test-set"):
        name = entry.attrib["name"]
        if sets.fullmatch(name):
            yield from read_set(name, suite / entry.attrib["file"], shared)
