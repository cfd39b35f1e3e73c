"""Writing a rule's file as a person would, and reading it back to see that it is sound."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import yaml
from msgspec import Struct

from hookledger.engine.rules.formats.markdown import parse_markdown
from hookledger.events.rules import Rule

Condition = dict[str, Any]
ANY_FILE = "/**"
NOT_THE_SHELL: Condition = {"not": {"tool": "shell"}}


class Draft(Struct, frozen=True):
    """A rule that is not saved yet. `text` is its whole file, and `is_private` says that it is not for teammates."""

    name: str
    text: str
    is_private: bool = False


class NoCounterpart(Exception):
    """Raised for another tool's rule that cannot be converted. The message says why."""


class _Dumper(yaml.SafeDumper):
    """Writes a repeated value out again, where PyYAML would use an anchor."""

    def ignore_aliases(self, data: object) -> bool:
        return True


def _inline(value: object) -> str:
    """Writes a value as YAML on one line. Letters outside ASCII are escaped only beside an invisible character."""
    style = '"' if isinstance(value, str) and "\n" in value else None
    options: dict[str, Any] = {
        "default_flow_style": True,
        "default_style": style,
        "width": math.inf,
        "sort_keys": False,
    }
    listed: str = yaml.dump([value], Dumper=_Dumper, allow_unicode=True, **options).strip()
    if not listed.isprintable():
        listed = yaml.dump([value], Dumper=_Dumper, **options).strip()
    return listed[1:-1]


def rule_text(keys: Mapping[str, object], body: str, alternatives: Sequence[tuple[str, Condition]] = ()) -> str:
    """Writes a rule's file. Each of the `alternatives` is one item of `when`, under a comment."""
    lines = []
    for key, value in keys.items():
        if isinstance(value, dict):
            lines += [f"{key}:", *(f"  {name}: {_inline(inner)}" for name, inner in value.items())]
        else:
            lines.append(f"{key}: {_inline(value)}")
    if alternatives:
        lines.append("when:")
    for comment, condition in alternatives:
        printable = "".join(character if character.isprintable() else " " for character in comment)
        lines += [f"  # {printable}", f"  - {_inline(condition)}"]
    return "\n".join(["---", *lines, "---", body.strip(), ""])


def fault_in(text: str) -> str:
    """Says what is wrong with a rule's file, or returns "" if nothing is."""
    return next((problem.message for problem in parse_markdown(text, Rule("draft")).problems), "")


def one_or_list(values: Sequence[str]) -> str | list[str]:
    """Returns a lone value by itself, which reads better than a list of one."""
    return values[0] if len(values) == 1 else list(values)


def literal(text: str) -> str:
    """Returns a regular expression for exactly this text. Unlike `re.escape`, it leaves spaces and dashes readable."""
    return "".join(f"\\{character}" if character in r"\.^$*+?()[]{}|" else character for character in text)
