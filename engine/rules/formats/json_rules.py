"""Rules in JSON: the plugin's manifests of versions 2 and 3, and the drift catalog."""

import json
import re
from bisect import bisect
from collections.abc import Callable, Iterator
from typing import Any

from msgspec import structs

from hookledger.engine.rules.formats.condition_keys import read_conditions
from hookledger.engine.rules.formats.fields import Complaint, Keys
from hookledger.engine.rules.formats.frontmatter import Node, Unreadable
from hookledger.engine.rules.formats.markdown import Parsed, problems_of, settled, unreadable, voided
from hookledger.engine.rules.formats.rule_keys import IGNORED, read_action, read_rule
from hookledger.events import json_text, limits
from hookledger.events.calls import ToolKind
from hookledger.events.lazy_patterns import lazy_pattern
from hookledger.events.rules import Problem, Rule

# Takes a `bodyPath` and gives that file's text. Raises OSError, with the reason as its `strerror`.
ReadBody = Callable[[str], str]

_SURROGATE = lazy_pattern("[\ud800-\udfff]")
_DERIVED = ("pathRegexSources", "bashRegexSources", "importRegexSources", "hasRealBody", "sessionStartEligible")
_TOOLS: dict[str, ToolKind] = {"Bash": "shell", "Write": "write", "Edit": "write", "Read": "read"}
_CATALOG = lazy_pattern(r'(?i)"(decision|match|tool)"\s*:')
_MANIFEST = lazy_pattern(r'"(?:pathPatterns|bashPatterns|promptSignals|bodyPath)"\s*:')


def _read_nodes(text: str) -> Node:
    """Parses JSON into nodes that know their lines.

    The library checks the syntax but keeps no lines, so sound text is parsed once more for them.
    """
    try:
        json.loads(text, parse_int=str)
    except json.JSONDecodeError as error:
        raise Unreadable(error.lineno, f"not JSON ({error.msg}), so none of its rules were read") from None
    except RecursionError:
        raise Unreadable(1, "it is nested too deeply") from None
    breaks = [found.start() for found in re.finditer("\n", text)]
    try:
        root = json_text.parse(text, lenient=True, max_depth=limits.NESTING + 1)
    except json_text.MalformedJson as error:  # The syntax is sound, which leaves only the depth.
        line = bisect(breaks, error.offset) + 1
        raise Unreadable(line, f"it is nested more than {limits.NESTING} levels deep") from None
    assert root is not None

    def convert(node: json_text.JsonNode) -> Node:
        """Gives a value the form that frontmatter has, in which every scalar is text."""
        line = bisect(breaks, node.start) + 1
        if isinstance(node.value, dict):
            return Node({_SURROGATE.sub("\ufffd", child.key or ""): convert(child) for child in node.children}, line)
        if isinstance(node.value, list):
            return Node([convert(child) for child in node.children], line)
        if isinstance(node.value, str):
            return Node(_SURROGATE.sub("\ufffd", node.value), line)
        return Node("" if node.value is None else text[node.start : node.end], line)

    return convert(root)


def _repair_manifest_entry(entry: dict[str, Node]) -> None:
    """Undoes, in place, two mistakes that the plugin's build makes in an entry."""
    # The chains that it derives from checks lack their skipIfFileContains. Assembly derives them again.
    if "validate" in entry and (chains := entry.get("chainTo")) and isinstance(chains.value, list):
        chains.value = [c for c in chains.value if not (isinstance(c.value, dict) and "synthesized" in c.value)]
    # It takes an unquoted URL for a mapping, and writes {"https": "//…"}.
    for link in entry["docs"].value if "docs" in entry else ():
        if isinstance(link, Node) and isinstance(link.value, dict) and link.value.keys() & {"http", "https"}:
            link.value = next(f"{scheme}:{rest.value}" for scheme, rest in link.value.items())


def _manifest_entry(name: str, entry: Node, base: Rule, read_body: ReadBody) -> Parsed:
    """Reads one entry of a manifest as a rule, whose text is the file at `bodyPath` or else its summary."""
    complaints: list[Complaint] = []
    keys = Keys(entry, lambda line, message: complaints.append((line, message)))
    base = structs.replace(base, name=name, format="manifest")
    if not isinstance(entry.value, dict):
        return unreadable(base, Unreadable(entry.line, f"the entry {name[:80]} is not an object"))
    _repair_manifest_entry(entry.value)
    rule, faults = read_conditions(keys, read_rule(keys, base))
    if faults:
        return voided(rule, faults, guards=rule.is_guard)
    rule, body = settled(rule), ""
    if (path := keys.take("bodyPath")) and isinstance(path.value, str):
        try:
            body = read_body(path.value)
        except OSError as error:
            complaints.append((path.line, f"bodyPath {path.value[:200]} cannot be read: {error.strerror}"))
    keys.take(*_DERIVED, *IGNORED)
    keys.finish(misspelt_only=True)
    rule = structs.replace(rule, text=body) if body else structs.replace(rule, text=rule.summary, summary="")
    return Parsed((rule,), problems_of(rule, complaints), unguarded=bool(complaints) and rule.action != "inform")


def _missing_catalog_keys(entry: Node) -> list[str]:
    """The required keys that an entry of a catalog lacks or leaves empty."""
    fields = entry.value if isinstance(entry.value, dict) else {}
    given = {key.lower() for key, node in fields.items() if node.value}
    return [key for key in ("name", "tool", "match", "decision") if key not in given]


def _unique_name(name: str, names: set[str], entry: Node, complaints: list[Complaint]) -> str:
    """Adds an entry's name to `names` and returns it. One that is taken gets a number, with a complaint."""
    if name in names:
        complaints.append((entry.line, f"the name {name} is taken, so this entry is called {name}:{len(names) + 1}"))
        name += f":{len(names) + 1}"
    names.add(name)
    return name


def _catalog_tool_kinds(keys: Keys) -> set[ToolKind]:
    """The kinds of tool that an entry's `tool` names, as a list or as in "Write|Edit"."""
    if (tool := keys.take("tool")) and isinstance(tool.value, str):
        tool = Node(tool.value.replace("|", ","), tool.line)
    names = Keys(Node({"tool": tool or Node("")}), keys.complain).choices(tuple(_TOOLS), "tool")
    return {_TOOLS[name] for name in names}


def _catalog_entry(entry: Node, base: Rule, names: set[str]) -> Parsed:
    """Reads one entry of a drift catalog as a rule. `names` holds those taken so far, and gains this one's."""
    complaints: list[Complaint] = []
    keys = Keys(entry, lambda line, message: complaints.append((line, message)))
    missing = _missing_catalog_keys(entry)
    for key in missing:
        complaints.append((entry.line, f"this entry has no {key}"))
    name = _unique_name(" ".join(keys.text("name").split())[: limits.NAME] or base.name, names, entry, complaints)
    action = "ask" if "decision" in missing else read_action(keys, "decision")
    kinds = _catalog_tool_kinds(keys)
    patterns, query, text = keys.patterns("match"), keys.text("query"), keys.text("message", "text", "reason")
    if action == "inform" and not (query or text):
        complaints.append((entry.line, "an entry that injects needs a query or a message"))
    keys.take("description", "comment")
    keys.finish()
    guards = action in ("deny", "ask")
    if guards and not kinds:
        kinds = {"shell", "write"}
    if not (patterns and kinds):
        problems = (structs.replace(p, rule=name, fatal=True) for p in problems_of(base, complaints))
        return Parsed(problems=tuple(problems), unguarded=guards)
    rule = structs.replace(
        base,
        name=name,
        format="catalog",
        action=action,
        text=text,
        summary=f"Guidance to look up: {query}" if query and not text and not guards else "",
        query=query,
        commands=patterns if "shell" in kinds else (),
        path_regexes=patterns if kinds - {"shell"} else (),
        tools=tuple(sorted(kinds - {"shell"})),
    )
    return Parsed((rule,), problems_of(rule, complaints), unguarded=guards and bool(complaints))


def _entries(root: Node, base: Rule, read_body: ReadBody) -> Iterator[Parsed]:
    """Reads each entry of a catalog or a manifest. Raises Unreadable if the JSON is neither."""
    if isinstance(root.value, list):
        names: set[str] = set()
        for number, entry in enumerate(root.value):
            priority = base.priority + len(root.value) - number  # The first entry that matches wins.
            yield _catalog_entry(
                entry, structs.replace(base, name=f"{base.name}-{number + 1}", priority=priority), names
            )
        return
    fields: dict[str, Any] = root.value if isinstance(root.value, dict) else {}
    if "skills" not in fields or not isinstance(fields["skills"].value, dict):
        raise Unreadable(1, "it is neither a manifest (an object with `skills`) nor a catalog (an array)")
    if (version := fields.get("version", Node("", 1))).value not in ("2", "3"):
        raise Unreadable(version.line, "a manifest's version must be 2 or 3")
    for name, entry in fields["skills"].value.items():
        yield _manifest_entry(name, entry, base, read_body)


def holds_rules(text: str) -> bool:
    """Whether JSON, sound or not, was meant as rules rather than as some other data."""
    if len({key.lower() for key in _CATALOG.findall(text)}) > 1:
        return True
    return '"skills"' in text and '"version"' in text and bool(_MANIFEST.search(text))


def parse_json(text: str, base: Rule, read_body: ReadBody) -> Parsed:
    """Reads a manifest or a catalog. Faults come back as problems, and are never raised."""
    try:
        entries = list(_entries(_read_nodes(text), base, read_body))
    except Unreadable as error:
        return unreadable(base, error, unguarded=bool(re.search(r'"(?:deny|ask)"', text)))
    problems: list[Problem] = [problem for entry in entries for problem in entry.problems]
    rules = tuple(rule for entry in entries for rule in entry.rules)
    return Parsed(rules, tuple(problems), unguarded=any(entry.unguarded for entry in entries))
