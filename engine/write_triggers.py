"""What follows a finished tool call: checks and chains on written files, edit counters, and labels for commands."""

import re
from collections.abc import Iterator
from functools import lru_cache

from hookledger.engine.globs import glob_matches
from hookledger.engine.inquiry import Inquiry, Place, ranked
from hookledger.engine.patterns import PatternSet, matching_lines
from hookledger.engine.scene import Candidate, Matches, within
from hookledger.engine.tool_triggers import generated_folder, import_hits, path_hits
from hookledger.events import limits
from hookledger.events.calls import ToolCall
from hookledger.events.codec import digest_of
from hookledger.events.decisions import CommandLabelled, Trigger, ViolationFound
from hookledger.events.facts import FileObserved
from hookledger.events.rules import Chain, Check, Rule

CLAIM_CHECK = "claim-check"
_SEVERITIES = ("error", "recommended", "warn")
_ROUTE = re.compile(r"(?:https?://[^\s/\"']+|localhost(?::\d+)?)(/[^\s?#\"']*)")


def _contents(inquiry: Inquiry, call: ToolCall, place: Place) -> str | None:
    """A written file's text: as it was read back or, if it was not there, as the call wrote it whole."""
    seen = next((f for f in inquiry.observed if isinstance(f, FileObserved) and f.path == place.path), None)
    if seen and seen.status == "as-written":
        return call.written[place.path]
    if seen and seen.status != "missing":
        return seen.content if seen.status == "read" else None
    return None if call.replaced else call.written.get(place.path)


def _upgrade(inquiry: Inquiry, check: Check) -> str:
    if not (target := inquiry.index.rules.get(check.upgrade_to)):
        return ""
    verb = "Read" if check.upgrade_mode == "hard" else "See"
    return f"{verb} rule {target.name} in {target.source}. {check.upgrade_why}".strip()


@lru_cache(maxsize=32)
def _pattern_set(owner: str, patterns: tuple[str, ...]) -> PatternSet:
    return PatternSet(owner, patterns, flags="(?m)")


def _present(inquiry: Inquiry, rules: list[Rule], text: str) -> dict[str, set[str]]:
    """By owner, which of these rules' patterns occur in a file. It is read once for each owner, not for each rule."""
    patterns: dict[str, list[str]] = {}
    for rule in rules:
        items: list[Check | Chain] = [*rule.checks, *rule.chains]
        patterns.setdefault(rule.owner, []).extend(p for item in items for p in (item.pattern, item.skip_if))
    return {
        owner: set(_pattern_set(owner, tuple(wanted)).search((text,), inquiry.time_budget))
        for owner, wanted in patterns.items()
    }


def _check(
    inquiry: Inquiry, rule: Rule, place: Place, text: str, present: set[str], matches: Matches
) -> Iterator[tuple[Check, int]]:
    def applies(pattern: str, skip_if: str) -> bool:
        return pattern in present and not (
            skip_if and (skip_if in present or inquiry.time_budget.gave_up(rule.owner, skip_if))
        )

    for chain in rule.chains:
        if applies(chain.pattern, chain.skip_if):
            for candidate in inquiry.offer(chain.target, Trigger("chain", chain.pattern, place.shown)):
                candidate.lead = chain.message
                matches.chained.append(candidate)
    for check in sorted(rule.checks, key=lambda check: _SEVERITIES.index(check.severity)):
        if applies(check.pattern, check.skip_if):
            yield from ((check, line) for line in matching_lines(rule.owner, check.pattern, text, inquiry.time_budget))


def _claims(place: Place, text: str) -> Iterator[tuple[Check, int]]:
    if place.path.lower().endswith((".md", ".markdown", ".mdx")) and text.strip():
        if len(text) > limits.CLAIM_WRITTEN:
            yield Check("", "Too long to check for claims here. Run `hookledger claim-check --file` on it."), 1
            return
        from hookledger.engine.claimcheck import check_claims  # Opt-in, and its Markdown parser is slow to import.

        for finding in check_claims(text):
            message = f"{finding.reason} {finding.suggestion}"
            yield Check("", message, "error" if finding.severity == "high" else "warn"), finding.line


def check_written(inquiry: Inquiry, call: ToolCall, matches: Matches) -> None:
    """Adds the violations in each written file, and the rules that its text chains to."""
    for place in [place for place in inquiry.places if place.access == "write"][: limits.OBSERVED_FILES]:
        text = _contents(inquiry, call, place)
        hits = {
            r.name: inquiry.candidate(r, Trigger("path")) for r, _ in path_hits(inquiry, place) if r.checks or r.chains
        }
        if text is None:
            if any(not hit.barred for hit in hits.values()) and not inquiry.observed:
                inquiry.unknown.add(f"the contents of {place.shown}")
            continue
        text = text.removeprefix("\ufeff").replace("\r\n", "\n")
        hits |= {r.name: inquiry.candidate(r, Trigger("import")) for r, _ in import_hits(inquiry, place, text)}
        rules = [hit.rule for hit in ranked(list(hits.values())) if not hit.barred]
        present = _present(inquiry, rules, text)
        found = [
            (rule.name, check, line)
            for rule in rules
            for check, line in _check(inquiry, rule, place, text, present[rule.owner], matches)
        ]
        if inquiry.settings.claim_check:
            found += [(CLAIM_CHECK, check, line) for check, line in _claims(place, text)]
        digest = digest_of(text) if found else ""
        matches.violations += [
            ViolationFound(
                skill=name,
                path=place.shown,
                line=line,
                severity=check.severity,
                message=check.message[: limits.OUTPUT],
                digest=digest,
                upgrade=_upgrade(inquiry, check)[: limits.OUTPUT],
            )
            for name, check, line in found[: limits.FINDINGS]
        ]


def counter_candidates(inquiry: Inquiry, call: ToolCall) -> Iterator[Candidate]:
    places = [inquiry.place(touch.path, "write") for touch in call.files if touch.access == "write"]
    places = [place for place in places if place.relative and not generated_folder(place)]
    for rule in inquiry.index.counters if places else ():
        globs = rule.counter.paths if rule.counter else ()
        counted = [
            (glob, place.shown)
            for place in places
            if (path := within(place.shown, rule.scope))
            if (glob := glob_matches(globs, path) or glob_matches(globs, place.local))
        ]
        if counted:
            candidate = inquiry.candidate(rule, Trigger("counter", *counted[0]))
            candidate.edits = len(counted)
            yield candidate


def command_labels(inquiry: Inquiry) -> list[CommandLabelled]:
    labels: dict[str, CommandLabelled] = {}
    for rule, (pattern, name), where in inquiry.index.labels.search(inquiry.script.views, inquiry.time_budget):
        view = min((inquiry.script.views[at] for at in where), key=len)
        candidate = inquiry.candidate(rule, Trigger("command", pattern, view))
        if rule.name not in labels and not candidate.barred and inquiry.in_scope(rule):
            route = found[1] if (found := _ROUTE.search(view[: limits.PATH])) else ""
            labels[rule.name] = CommandLabelled(skill=rule.name, label=name, trigger=candidate.trigger, route=route)
    return list(labels.values())
