"""Runs one QT3 case through the xsm command and judges its assertions.

The query always runs as it was written. What it printed is compared as text where
that settles the matter, else read back by a second query. Only where printing loses
what is asserted (exact types, nodes) does the second query wrap the first.
"""

import re
import tempfile
from pathlib import Path
from xml.etree.ElementTree import Element
from xml.parsers import expat

from qt3_catalog import Case, content, kind
from running import Outcome, Run

ERROR_CODE = re.compile(r"\b(?:[A-Z]{4}|XSM)\d{4}\b")
OUTPUT_OPTION = re.compile("output:|xslt-xquery-serialization")
DEFAULT_NAMESPACE = re.compile(r"default\s+element\s+namespace")
ADAPTIVE_TOKEN = re.compile(
    r"""(?P<string>"(?:[^"]|"")*")
    |(?P<special>NaN|-?INF)
    |Q\{(?P<uri>[^}"]*)\}(?P<local>[\w.-]+)
    |(?P<separator>\n)
    |-?\d+(?:\.\d+)?(?:e-?\d+)?|true\(\)|false\(\)|xs:\w+\(|map\{|[][(),:}]""",
    re.VERBOSE,
)
# Past this, compiling what was printed takes longer than running the query again.
LONGEST_READ_BACK = 100_000
PERMUTATION = """let $expected := ({}) return
    fn:count($result) eq fn:count($expected) and (every $item in $expected satisfies
    fn:count($result[fn:deep-equal(., $item)])
    eq fn:count($expected[fn:deep-equal(., $item)]))"""


def method_for(assertion: Element, case: Case) -> str | None:
    """The output method that shows what an assertion asks about."""
    match kind(assertion):
        case "all-of" | "any-of" | "not":
            return method_for(assertion[0], case)
        case "assert-xml":
            return "xml"
        case "serialization-matches" | "assert-serialization-error":
            # The suite takes the default method to be xml, and the command's is lines.
            return None if OUTPUT_OPTION.search(case.prolog) else "xml"
        case "error" if OUTPUT_OPTION.search(case.prolog):
            return None
        case _:
            return "adaptive"


def input_and_method(context: Path | None, method: str | None) -> list[str]:
    return [str(context or "--no-input"), *(["--method", method] if method else [])]


def escape(text: str) -> str:
    """Keeps an XPath expression's meaning in XQuery, which decodes references."""
    return text.replace("&", "&amp;").replace("\r", "&#13;")


def as_expression(printed: str) -> str | None:
    """Adaptive output as an XQuery expression, or None if it shows nodes."""
    pieces, at = [], 0
    while at < len(printed):
        token = ADAPTIVE_TOKEN.match(printed, at)
        if not token:
            return None
        at = token.end()
        if token["special"]:
            pieces.append(f'xs:double("{token[0]}")')
        elif token["local"]:
            pieces.append(f'fn:QName("{escape(token["uri"])}", "{token["local"]}")')
        else:
            pieces.append("," if token["separator"] else escape(token[0]))
    return " ".join(pieces)


def normalize_space(text: str) -> str:
    return re.sub(r"[ \t\r\n]+", " ", text).strip(" ")


def canonical(xml: str, keep_prefixes: bool) -> list[object] | None:
    """What is significant in a fragment of XML, or None if it is malformed."""
    events: list[object] = []
    scopes: list[dict[str, str]] = [{"xml": "http://www.w3.org/XML/1998/namespace"}]

    def resolve(name: str, is_element: bool) -> tuple[str, str]:
        prefix, _, local = name.rpartition(":")
        uri = scopes[-1].get(prefix, "") if prefix or is_element else ""
        return uri, name if keep_prefixes else local

    def start(name: str, attributes: dict[str, str]) -> None:
        declared = {
            key[len("xmlns:") :]: attributes.pop(key)
            for key in list(attributes)
            if key.partition(":")[0] == "xmlns"
        }
        scope = {key: uri for key, uri in (scopes[-1] | declared).items() if uri}
        scopes.append(scope)
        values = {resolve(key, False): value for key, value in attributes.items()}
        events.append((resolve(name, True), values, scope if keep_prefixes else None))

    def end(_name: str) -> None:
        scopes.pop()
        events.append(None)

    def text(piece: str) -> None:
        last = events[-1]
        if isinstance(last, str):
            events[-1] = last + piece
        else:
            events.append(piece)

    parser = expat.ParserCreate()
    parser.buffer_text = True
    parser.StartElementHandler, parser.EndElementHandler = start, end
    parser.CharacterDataHandler = text
    parser.CommentHandler = lambda comment: events.append(("!", comment))
    parser.ProcessingInstructionHandler = lambda *parts: events.append(("?", parts))
    fragment = re.sub(r"^<\?xml\s.*?\?>\s*", "", xml)
    try:
        parser.Parse(f"<fragment>{fragment}</fragment>", True)
    except expat.ExpatError:
        return None
    return events


def same_xml(outcome: Outcome, expected: str, keep_prefixes: bool) -> bool:
    if expected in (outcome.output, outcome.text):
        return True
    found = canonical(outcome.text, keep_prefixes)
    # The catalog lays some expected documents out on lines of their own.
    layouts = {expected, expected.strip()} if "<" in expected else {expected}
    return found is not None and any(found == canonical(xml, keep_prefixes) for xml in layouts)


def matches(output: str, pattern: str, flags: str) -> bool:
    letters = "".join(flag for flag in flags if flag in "imsx")
    pattern = re.escape(pattern) if "q" in flags else pattern
    return bool(re.search(f"(?{letters}){pattern}" if letters else pattern, output))


def is_error(outcome: Outcome, code: str) -> bool:
    first = ERROR_CODE.search(outcome.errors)
    if outcome.status == 0 or (first and first[0] == "XSM0001"):
        return False
    local = code.rpartition("}")[2]
    if ERROR_CODE.fullmatch(local):
        return first is not None and first[0] == local
    return code == "*" or local in outcome.errors.partition("\n")[0]


def with_context(condition: str) -> str:
    """A condition that starts with a slash has the result as its context."""
    return f"$result ! ({condition})" if condition.lstrip().startswith("/") else condition


def with_one_assert(assertions: Element) -> list[Element]:
    """Joins the conditions of an all-of, since each takes a run of the whole query."""
    asserts = [part for part in assertions if kind(part) == "assert"]
    joined = Element("assert")
    joined.text = " and ".join(f"({with_context(part.text or '')})" for part in asserts)
    return [part for part in assertions if part not in asserts] + ([joined] if asserts else [])


class Judge:
    """Judges one case, running each distinct query once."""

    def __init__(self, command: Run, case: Case) -> None:
        self.command = command
        self.case = case
        self.outcomes: dict[tuple[str, str | None], Outcome] = {}

    def run(self, query: str, context: Path | None, method: str | None) -> Outcome:
        if (query, method) not in self.outcomes:
            with tempfile.NamedTemporaryFile(suffix=".xq") as file:
                file.write(query.encode())
                file.flush()
                arguments = ["run", file.name, *input_and_method(context, method)]
                self.outcomes[query, method] = self.command([*arguments, *self.case.modules])
        return self.outcomes[query, method]

    def holds_of_result(self, condition: str) -> bool:
        """Whether a condition on `$result` is true of the query's own result."""
        case = self.case
        condition = f"fn:boolean(({condition}))"
        if DEFAULT_NAMESPACE.search(case.prolog) and not DEFAULT_NAMESPACE.search(case.namespaces):
            # The query's default namespace does not apply to the names in an assertion.
            condition = f"xs:boolean(<holds xmlns=''>{{ {condition} }}</holds>)"
        test = f"let $result := ({case.body}\n) return {condition}"
        outcome = self.run(case.prolog + test, case.context, "adaptive")
        return outcome.status == 0 and outcome.text == "true()"

    def holds_of_printed(self, outcome: Outcome, condition: str) -> bool:
        """Whether a condition on `$result` is true of the value that was printed."""
        value = as_expression(outcome.text) if len(outcome.text) < LONGEST_READ_BACK else None
        if value is not None:
            test = f"{self.case.namespaces}let $result := ({value}) return {condition}"
            second = self.run(test, None, "adaptive")
            if second.status == 0 and second.text == "true()":
                return True
            # A text node prints like a number, and an untyped value like a string.
            untyped = "fn:data($result) ! (. instance of xs:untypedAtomic) = fn:true()"
            condition = f"({untyped}) and ({condition})"
        return self.holds_of_result(condition)

    def has_string_value(self, expected: str, normalize: bool) -> bool:
        tidy = normalize_space if normalize else str
        outcome = self.run(self.case.query, self.case.context, "text")
        if outcome.status == 0 and tidy(expected) in map(tidy, (outcome.output, outcome.text)):
            return True
        value = 'fn:string-join($result ! fn:string(.), " ")'
        value = f"fn:normalize-space({value})" if normalize else value
        literal = escape(tidy(expected)).replace('"', '""')
        has_nodes = "fn:not($result instance of xs:anyAtomicType*)"
        return self.holds_of_result(f'{has_nodes} and {value} eq "{literal}"')

    def passes(self, assertion: Element) -> bool:
        if kind(assertion) == "all-of":
            return all(map(self.passes, with_one_assert(assertion)))
        if kind(assertion) == "any-of":
            return any(map(self.passes, assertion))
        case = self.case
        outcome = self.run(case.query, case.context, method_for(assertion, case))
        if kind(assertion) in ("error", "assert-serialization-error"):
            return is_error(outcome, assertion.attrib["code"])
        return outcome.status == 0 and self.accepts(assertion, outcome)

    def accepts(self, assertion: Element, outcome: Outcome) -> bool:
        """Judges a run that succeeded."""
        expected = content(assertion, self.case.folder)
        expression = escape(expected)
        match kind(assertion):
            case "not":
                return not self.passes(assertion[0])
            case "assert-true":
                return outcome.text == "true()"
            case "assert-false":
                return outcome.text == "false()"
            case "assert-empty":
                return outcome.output == ""
            case "assert-eq" | "assert-deep-eq" if outcome.text == expected.strip():
                return True
            case "assert-eq":
                return self.holds_of_printed(
                    outcome,
                    f"let $expected := ({expression}) return fn:count($result) eq 1 and "
                    "(if (fn:data($result) instance of xs:untypedAtomic) "
                    "then $result = $expected else fn:deep-equal($result, $expected))",
                )
            case "assert-deep-eq":
                return self.holds_of_printed(outcome, f"fn:deep-equal($result, ({expression}))")
            case "assert-permutation":
                return self.holds_of_printed(outcome, PERMUTATION.format(expression))
            case "assert-count":
                return self.holds_of_printed(outcome, f"fn:count($result) eq {expression}")
            case "assert-type":
                return self.holds_of_result(f"$result instance of {expression}")
            case "assert":
                return self.holds_of_result(with_context(expression))
            case "assert-string-value":
                return self.has_string_value(expected, assertion.get("normalize-space") == "true")
            case "assert-xml":
                return same_xml(outcome, expected, assertion.get("ignore-prefixes") != "true")
            case "serialization-matches":
                return matches(outcome.output, expected, assertion.get("flags", ""))
            case unknown:
                raise ValueError(f"{self.case.label}: unknown assertion {unknown}")
