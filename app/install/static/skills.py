"""What is left of a rule without a hook: a safe name, a text, globs, and words that say when it applies."""

import json
import re
import unicodedata
from collections.abc import Iterable, Iterator
from itertools import islice

from msgspec import Struct

from hookledger.engine.conditions.base import Condition, Phrase
from hookledger.engine.conditions.logic import Not
from hookledger.engine.globs import glob_regex, is_foreign
from hookledger.engine.rules.describe import held_words, restriction_phrases, role_words, trigger_phrases
from hookledger.engine.rules.formats.foreign import is_guide
from hookledger.engine.rules.lowering import lower
from hookledger.events import codec, limits
from hookledger.events.rules import Rule

_INNERMOST_CHOICE = re.compile(r"\{([^{}]*,[^{}]*)\}")
_HOOK_ONLY = ("moments", "subagent-start", "any tool")
_WITHOUT_VERB = re.compile(r"\b(when|unless|; or) ((?:with|on|in) the )")  # As in "unless with the option -f".
_GUARD_WORDS = {"deny": "Stop, and do not make the call,", "ask": "Ask the user first"}


class Skill(Struct, frozen=True):
    """A rule in the form that static files are written from."""

    rule: Rule
    slug: str  # Its name in paths.
    always: bool
    guard: bool
    globs: tuple[str, ...]  # From the project's root, without braces or commas.
    when: str
    hint: str  # A shorter form of that, for a list that is always in the window.
    description: str
    text: str


def one_line(text: str, size: int) -> str:
    """Puts a text on one line of at most `size` characters."""
    line = " ".join(text.split())
    return line if len(line) <= size else line[: size - 1].rstrip() + "…"


def _slug(name: str) -> str:
    """Reduces a name to the letters, digits and hyphens that Agent Skills allows, so it cannot leave a folder."""
    letters = unicodedata.normalize("NFKD", name).encode("ascii", "ignore").decode().lower()
    return "-".join(re.findall("[a-z0-9]+", letters))[: limits.SKILL_NAME].rstrip("-")


def slugs_for(names: Iterable[str]) -> tuple[dict[str, str], list[tuple[str, str]]]:
    """Gives each name a slug of its own. Also lists each name that lost its slug, with the one that has it."""
    holders: dict[str, str] = {}
    collided = []
    for name in sorted(names, key=lambda name: (_slug(name) != name, name)):
        slug = _slug(name)
        if slug in holders:
            collided.append((name, holders[slug]))
        while not slug or slug in holders:
            slug = f"{slug[: limits.SKILL_NAME - 9].rstrip('-') or 'rule'}-{codec.digest_of((name, slug))[:8]}"
        holders[slug] = name
    return {name: slug for slug, name in holders.items()}, collided


def _expanded(glob: str) -> Iterator[str]:
    """Yields the globs that one with braces stands for."""
    pending = [glob]
    while pending:
        if choice := _INNERMOST_CHOICE.search(glob := pending.pop()):
            pending += (glob[: choice.start()] + one + glob[choice.end() :] for one in reversed(choice[1].split(",")))
        else:
            yield glob


def _positive_phrases(condition: Condition) -> Iterator[Phrase]:
    """Describes each key of a written condition by itself, except those under a `not`."""
    if not (parts := getattr(condition, "parts", ())):
        yield condition.describe()
    elif not isinstance(condition, Not):
        for part in parts:
            yield from _positive_phrases(part)


def _globs(rule: Rule) -> Iterator[str]:
    """Rewrites a rule's globs for other tools, which split at commas, take brackets for classes and anchor names."""
    phrases = trigger_phrases(rule)
    if rule.when is not None:
        phrases = [phrase for clause in lower(rule) for phrase in _positive_phrases(clause.trigger)]
    for glob in (glob for phrase in phrases if phrase.globs for glob in phrase.values):
        if not glob_regex(glob, is_foreign(rule)):
            continue
        if not is_foreign(rule):
            glob = re.sub(r"[\[\]]", r"[\g<0>]", glob.replace("\\", "/"))
        for one in islice(_expanded(glob), limits.STATIC_GLOBS):
            whole = one + "**" if one.endswith("/") else one if "/" in one or one == "**" else f"**/{one}"
            yield re.sub(r"[,\x00-\x1f\x7f-\x9f\u2028\u2029]", "?", whole.removeprefix("./").lstrip("/"))


def _code(text: str) -> str:
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if len(fence) > 1 else f"`{text}`"


def _written_out(phrase: Phrase, most: int | None) -> str:
    """Writes a phrase as Markdown, with at `most` so many of its values."""
    listed = ", ".join(_code(one_line(value, limits.PATTERN)) for value in phrase.values[:most])
    others = " and others" if most and len(phrase.values) > most else ""
    return f"{phrase.words} {listed}{others}".strip()


def _when(rule: Rule, most: int | None) -> str:
    """Says when a rule applies, leaving out the triggers that only a hook could tell."""
    phrases = [
        one for one in trigger_phrases(rule) if one.topic not in _HOOK_ONLY and (one.values or one.topic != "prompts")
    ]
    triggers = ", or ".join(f"when {_written_out(phrase, most)}" for phrase in phrases)
    triggers = _WITHOUT_VERB.sub(r"\1 working \2", triggers)
    return "; ".join(filter(None, [triggers, *(_written_out(phrase, most) for phrase in restriction_phrases(rule))]))


def left_out(rule: Rule) -> str:
    """Says why a rule has no static form. The answer is empty if it has one."""
    if is_guide(rule):
        return "it is a guide already"
    if rule.action in ("allow", "record"):
        return f"its action, {rule.action}, means nothing without a hook"
    if rule.recall:
        return "it recalls from the ledger, which needs a hook"
    if rule.action == "inform" and not (rule.text or rule.summary or rule.description or rule.passages or rule.docs):
        return "it has no text"
    return ""


def _demand(rule: Rule) -> str:
    """Words a guard or an obligation as an instruction. One that judges a message has only its text to go by."""
    if '"says"' in json.dumps([rule.when, rule.after, rule.need, rule.before]).lower():
        return ""
    if rule.need is None:
        return f"{_GUARD_WORDS[rule.action]} {_when(rule, None) or 'when this applies'}."
    since = "".join(f" This is due again after {words}." for words in role_words(rule, "after"))
    return f"Required before {held_words(rule)}: {'; and '.join(role_words(rule, 'need'))}.{since}"


def skill_of(rule: Rule, slug: str) -> Skill:
    """Makes the static form of a rule. A guard is always shown, since it must be known before the call."""
    guard = (rule.action != "inform" and not rule.once) or rule.need is not None
    always = guard or "session-start" in rule.moments
    when = _when(rule, limits.STATIC_TRIGGERS)
    parts = [rule.text or rule.summary or rule.description, *(passage.text for passage in rule.passages)]
    if rule.docs:
        parts.append("Docs: " + " ".join(rule.docs))
    if guard:
        parts.insert(0, _demand(rule))
    elif when and restriction_phrases(rule):  # No tool's globs can say these.
        parts.insert(0, f"Applies {when}.")
    about = one_line(rule.description or rule.summary or f"The {rule.name} rule", limits.SKILL_DESCRIPTION)
    by_path = [f"when {_written_out(one, limits.STATIC_TRIGGERS)}" for one in trigger_phrases(rule) if one.globs]
    return Skill(
        rule=rule,
        slug=slug,
        always=always,
        guard=guard,
        globs=tuple(dict.fromkeys(_globs(rule))),
        when=when,
        hint=by_path[0] if by_path else one_line(rule.description or rule.summary or when or about, limits.STATIC_HINT),
        description=one_line(f"{about.rstrip('.')}. Applies {when}." if when else about, limits.SKILL_DESCRIPTION),
        text="\n\n".join(part.strip("\r\n") for part in parts if part).replace("\r\n", "\n"),
    )
