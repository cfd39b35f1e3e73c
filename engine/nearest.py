"""How close a rule came to a call that it did not match, and what stood in the way. No decision depends on this."""

import re
from collections.abc import Iterator
from difflib import SequenceMatcher, get_close_matches
from functools import lru_cache

from msgspec import Struct

from hookledger.engine.globs import glob_matches, has_classes
from hookledger.engine.imports import imported_names
from hookledger.engine.index import RuleIndex, across_lines
from hookledger.engine.inquiry import Inquiry, Place
from hookledger.engine.patterns import compile_linear
from hookledger.engine.retrieval.prompt_text import spoken
from hookledger.engine.retrieval.signals import Exact
from hookledger.engine.scene import within
from hookledger.engine.tool_triggers import beyond_names, generated_folder
from hookledger.events import calls, limits
from hookledger.events.rules import Evidence, Rule, RuleSet

NEAR = 0.55  # From here on a miss is worth showing unasked.
_EXCLUDED, ONE_EDIT, _ALIKE = 0.95, 0.9, 0.8  # The pattern matches; it would after one edit; it shares all its words.
_WORD = re.compile(r"[^\W_]{2,}")
_REGEX_SYNTAX = re.compile(r"\\[A-Za-z]|\[[^\]]*\]|\{[\d,]*\}")
_CHOICE = re.compile(r"\(([^()]*\|[^()]*)\)")


class Miss(Struct, frozen=True):
    """`closeness` runs from 0 to 1. `hint` is an edit that would make the pattern match."""

    closeness: float
    words: str
    pattern: str = ""
    hint: str = ""
    outcome: str = "no_match"


def _some(items: tuple[str, ...] | list[str], joint: str = ", ", most: int = 4) -> str:
    return joint.join(items[:most]) + (f" and {len(items) - most} more" if len(items) > most else "")


def evidence_words(evidence: Evidence, rules: RuleSet, depth: int = 0) -> str:
    """What a rule looks for in a project."""
    kinds = {"file": evidence.files, "dependency": evidence.dependencies, "key": evidence.keys}
    items = [f"{kind} {name}" for kind, names in (kinds | {"program": evidence.programs}).items() for name in names]
    for name in evidence.facts:
        known = rules.facts.get(name) if depth < 2 else None
        items.append(f"fact {name}" + (f" ({evidence_words(known, rules, depth + 1)})" if known else ""))
    items += [f"({evidence_words(group, rules, depth + 1)})" for group in evidence.groups]
    words = _some(items, " or ", 6) if evidence.at_least == 1 else f"{evidence.at_least} of {_some(items, most=6)}"
    return f"the absence of {words}" if evidence.absent else words


def trigger_words(rule: Rule) -> str:
    """What a rule waits for. Empty if nothing of its own can bring it up."""
    cues = [pattern for cue in rule.cues for pattern in cue.commands or ("any",)]
    kinds = {
        "paths": rule.paths + rule.path_regexes,
        "commands": (*rule.commands, *cues, *(pattern for label in rule.labels for pattern in label.commands)),
        "imports": rule.imports,
        "edits to": rule.counter.paths if rule.counter else (),
        "the moment": rule.moments,
        "writes outside": () if rule.outside is None else rule.outside or ("the project",),
        "prompts": ("with its signals",) if rule.signals else ("like its description",) * _is_described(rule),
    }
    return "; ".join(f"{kind} {_some(patterns, most=3)}" for kind, patterns in kinds.items() if patterns)


def _is_described(rule: Rule) -> bool:
    return bool(rule.description or rule.retrieval) and rule.action == "inform"


@lru_cache(maxsize=4096)
def _wanted_words(pattern: str, regex: bool) -> tuple[frozenset[str], ...]:
    """The plain words of a pattern. Of alternatives, any one will do."""
    text = _REGEX_SYNTAX.sub(" ", pattern) if regex else pattern.translate(str.maketrans("{},", "()|"))
    groups = [_WORD.findall(choice) for choice in _CHOICE.findall(text.lower())]
    groups += [[word] for word in _WORD.findall(_CHOICE.sub(" ", text.lower()))]
    return tuple(frozenset(group) for group in groups if group)


@lru_cache(maxsize=16384)
def _word_likeness(wanted: str, word: str) -> float:
    if wanted[0] != word[0] or abs(len(wanted) - len(word)) > 3:
        return 0
    ratio = SequenceMatcher(None, wanted, word).ratio()
    return ratio if ratio >= 0.75 else 0


def _likeness(pattern: str, text: str, *, regex: bool) -> float:
    """The share of a pattern's words that a text has, allowing for slips. Long words count for more."""
    groups, words = _wanted_words(pattern, regex), set(_WORD.findall(text[: limits.NAME].lower()))
    found = total = 0.0
    for group in groups:
        total += (weight := min(max(map(len, group)), 8))
        alike = (_word_likeness(wanted, word) for wanted in group for word in words)
        found += weight * (1 if group & words else max(alike, default=0))
    return _ALIKE * found / total if total else 0


def _exclusion(rule: Rule, place: Place, path: str) -> str:
    if rule.tools and ("read" if place.access == "read" else "write") not in rule.tools:
        return f"the rule has access: {', '.join(rule.tools)}, and this was a {place.access}"
    if rule.scope and within(place.relative or "", rule.scope) is None:
        return f"the rule is confined to {rule.scope}/"
    if glob := glob_matches(rule.except_paths, path) or glob_matches(rule.except_paths, place.local):
        return f"exceptPaths has {glob}"
    if not place.relative:
        return "the file is outside the project"
    return f"{folder}/ is not source" if (folder := generated_folder(place)) else ""


def _glob_edits(glob: str, path: str) -> Iterator[str]:
    rooted = glob.removeprefix("./").lstrip("/")
    folder, slash, name = rooted.rpartition("/")
    deeper = f"{folder}/**/{name}" if slash and not folder.endswith("**") else rooted
    yield from (f"**/{rooted}", deeper, f"{rooted}/**", f"**/{deeper}", f"**/{rooted}/**")
    stem, dot, extension = name.rpartition(".")
    if slash and stem and dot and "." in path.rpartition("/")[2]:
        yield f"{folder}/{stem}.{{{extension.strip('{}')},{path.rpartition('.')[2]}}}"


@lru_cache(maxsize=4096)
def _glob_miss(glob: str, path: str, classes: bool) -> Miss:
    words = f"{path} does not match {glob}"
    if (likeness := _likeness(glob, path, regex=False)) < _ALIKE / 3:
        return Miss(likeness, words, glob)
    if glob_matches((glob.lower(),), path.lower(), classes):
        return Miss(ONE_EDIT, f"{words}: the letter case differs", glob)
    hint = glob_matches(tuple(_glob_edits(glob, path)), path, classes) or ""
    return Miss((ONE_EDIT if likeness >= _ALIKE else max(NEAR, likeness)) if hint else likeness, words, glob, hint)


def _path_misses(inquiry: Inquiry, rule: Rule) -> Iterator[Miss]:
    for place in inquiry.places[: limits.NEAR_SUBJECTS]:
        path = within(place.shown, rule.scope) or place.shown
        for glob in rule.paths + (rule.counter.paths if rule.counter else ()):
            if not any(glob_matches((glob,), text, has_classes(rule)) for text in {path, place.local}):
                yield _glob_miss(glob, path, has_classes(rule))
            elif exclusion := _exclusion(rule, place, path):
                yield Miss(_EXCLUDED, f"{place.shown} matches {glob}, but {exclusion}", glob)
            elif glob not in rule.paths:
                yield Miss(NEAR, f"{place.shown} matches {glob}, but its counter counts only finished edits", glob)
        for pattern in rule.path_regexes:
            yield Miss(_likeness(pattern, path, regex=True), f"{place.shown} does not match {pattern}", pattern)


def _occurs(pattern: str, *texts: str) -> bool:
    compiled = compile_linear(pattern)
    return bool(compiled and any(compiled.search(text) for text in texts))


def _command_misses(inquiry: Inquiry, rule: Rule, command: str) -> Iterator[Miss]:
    views = inquiry.script.views[: 4 * limits.NEAR_SUBJECTS] or (command,)
    conditions = {pattern: cue.when for cue in rule.cues for pattern in cue.commands}
    for pattern in (*rule.commands, *conditions, *(text for label in rule.labels for text in label.commands)):
        likeness, _, view = max((_likeness(pattern, view, regex=True), -len(view), view) for view in views)
        words = f"`{' '.join(view[: limits.NAME].split())}` does not match {pattern}"
        if inquiry.time_budget.gave_up(rule.owner, across_lines(pattern)):
            yield Miss(_EXCLUDED, f"the search for {pattern} ran out of time", pattern, outcome="abandoned")
        elif _occurs(pattern, *views):
            if (when := conditions.get(pattern)) and not inquiry.holds(when):
                lacking = f"the project lacks {evidence_words(when, inquiry.index.rule_set)}"
                yield Miss(_EXCLUDED, f"the command matches {pattern}, but {lacking}", pattern, outcome="no_evidence")
            elif not inquiry.in_scope(rule):
                yield Miss(_EXCLUDED, f"the command matches {pattern}, but ran outside {rule.scope}/", pattern)
            elif rule.action == "inform" and not beyond_names(inquiry.script, pattern, list(views)):
                yield Miss(NEAR, f"{pattern} occurs only in a name or a mention, and in nothing that runs", pattern)
        elif _occurs(pattern, command):
            yield Miss(ONE_EDIT, f"{pattern} occurs in the command's text, but in nothing that it runs", pattern)
        elif likeness and _occurs(f"(?i){pattern}", *views):
            yield Miss(ONE_EDIT, f"{words}: the letter case differs", pattern, f"(?i){pattern}")
        else:
            yield Miss(likeness, words, pattern)


def _import_misses(rule: Rule, call: calls.ToolCall) -> Iterator[Miss]:
    for path, text in list(call.written.items())[: limits.NEAR_SUBJECTS] if rule.imports else ():
        names = list(imported_names(path, text))
        for wanted in rule.imports:
            for name in get_close_matches(wanted, names, 1, 0):
                closeness = _ALIKE * SequenceMatcher(None, wanted, name).ratio()
                yield Miss(closeness, f"it imports {name}, and the rule waits for {wanted}", wanted)


@lru_cache(maxsize=1)
def _scores(index: RuleIndex, text: str) -> dict[str, Exact]:
    """One prompt is asked about for rule after rule."""
    return index.prompts.exact(text)


def _prompt_misses(inquiry: Inquiry, rule: Rule, prompt: str) -> Iterator[Miss]:
    if rule.action != "inform" or not (rule.signals or _is_described(rule)):
        return
    if not (text := spoken(prompt)):
        yield Miss(0.01, "the prompt is too short to match, or a program wrote it")
    elif signals := rule.signals:
        score, veto, terms = _scores(inquiry.index, text).get(rule.name) or (0, "", ())
        tally = f"the prompt scores {score:g} of the {signals.min_score:g} needed"
        tally += f" (for {_some(terms)})" if terms else ""
        if veto:  # One that stops matching signals is a recorded decision, and does not come here.
            yield Miss(0.1, f'its noneOf has "{veto}", and its signals fall short too', veto, outcome="vetoed")
        elif score >= signals.min_score:
            yield Miss(_EXCLUDED, f"{tally}, but the rule is confined to {rule.scope}/")
        else:
            phrases = (*signals.phrases, *map(" + ".join, signals.all_of), *signals.any_of)
            likeness, phrase = max(((_likeness(p, text, regex=False), p) for p in phrases), default=(0, ""))
            closeness = max(0.45 + 0.45 * score / signals.min_score if score else 0.02, likeness * 0.6)
            yield Miss(closeness, tally + f'; the nearest signal is "{phrase}"' * bool(phrase), phrase)
    elif inquiry.settings.lexical_prompt:
        closeness = 0.02 + _likeness(f"{rule.name} {rule.description}"[: limits.NAME], text, regex=False)
        yield Miss(closeness, "the prompt is not enough like its description, and it has no promptSignals")
    else:
        yield Miss(0.02, "it has no promptSignals, and lexical_prompt was off")


def nearest(inquiry: Inquiry, rule: Rule) -> Miss | None:
    """The rule's best attempt at a call. None if it has no pattern for a call of this kind."""
    misses: list[Miss] = []
    if isinstance(call := inquiry.call, calls.PromptSubmitted):
        misses += _prompt_misses(inquiry, rule, call.prompt)
    elif isinstance(call, calls.ToolCall):
        misses += _path_misses(inquiry, rule)
        misses += _command_misses(inquiry, rule, call.command) if call.command else ()
        misses += _import_misses(rule, call)
    return max(misses, key=lambda miss: miss.closeness, default=None)
