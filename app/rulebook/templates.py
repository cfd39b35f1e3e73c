"""What a new rule starts from: the template of `rules new`, and the starters of `rules enable`."""

from collections.abc import Mapping, Sequence
from textwrap import dedent, indent

from hookledger.engine.rules.formats.markdown import ADVICE_PLACEHOLDER, GUARD_PLACEHOLDER, parse_markdown
from hookledger.events.rules import Rule
from hookledger.sources.bundled import PLAYBOOKS, starter_files

_SAMPLE_KEYS = """\
# Say when the rule applies. All keys of a mapping must hold, and any one item of a list.
when:
  - read: 'src/{name}/**'
  - write: 'src/{name}/**'
# - {{run: git commit, branch: main}}
# - {{write: '*.ts', adds: 'as any', not: {{write: '*.test.ts'}}}}
# Or, in place of `when`, hold the agent until something is done:
# after: {{write: 'src/**'}}
# need: {{check: test, outcome: passed}}
# `hookledger rules test` tries these:
examples:
  shouldMatch:
    - path: src/{name}/index.ts
  shouldNotMatch:
    - path: README.md
"""
_OBLIGATIONS = "Have the work checked before the agent finishes"
_GUARDS = "Stop a mistake before it is made"
_ADVICE = "Give advice at the right moment"
_DEVICES = "Watch a connected board"
_PLAYBOOKS = "Walk the agent through a task (playbooks)"


def _condition_lines(key: str, value: str) -> str:
    """Writes a condition under its key, as the user spelt it: on the same line if it can stand there."""
    value = dedent(value).strip()
    if "\n" not in value and (value.startswith(("{", "[")) or ":" not in value):
        return f"{key}: {value}\n"
    return f"{key}:\n{indent(value, '  ')}\n"


def new_rule_text(
    name: str,
    action: str,
    conditions: Mapping[str, str | None],
    globs: Sequence[str],
    commands: Sequence[str],
    text: str,
) -> str:
    """Returns a new rule's Markdown. Without a trigger, it gets sample keys to edit."""
    keys = "".join(_condition_lines(key, value) for key, value in conditions.items() if value is not None)
    for key, values in (("pathPatterns", globs), ("bashPatterns", commands)):
        if values:
            quoted = (value.replace("'", "''") for value in values)
            keys += f"{key}:\n" + "".join(f"  - '{value}'\n" for value in quoted)
    keys = keys or _SAMPLE_KEYS.format(name=name)
    if action == "inform":
        return f"---\n{keys}---\n{text or ADVICE_PLACEHOLDER}\n"
    return f"---\naction: {action}\n{keys}---\n{text or GUARD_PLACEHOLDER}\n"


def _purpose(rule: Rule) -> str:
    if rule.need is not None:
        return _OBLIGATIONS
    if rule.is_guard:
        return _GUARDS
    return _DEVICES if any(moment.startswith("device-") for moment in rule.moments) else _ADVICE


def starters_by_purpose() -> dict[str, list[Rule]]:
    """Groups what `rules enable` can copy, with what most projects want first."""
    groups: dict[str, list[Rule]] = {name: [] for name in (_OBLIGATIONS, _GUARDS, _ADVICE, _DEVICES, _PLAYBOOKS)}
    for file in starter_files():
        rule = parse_markdown(file.read_text("utf-8"), Rule(file.stem)).rules[0]
        groups[_PLAYBOOKS if file.parent == PLAYBOOKS else _purpose(rule)].append(rule)
    return groups
