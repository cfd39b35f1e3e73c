"""Whether a project shows the evidence that a rule asks for."""

import re
from collections.abc import Iterator, Sequence
from fnmatch import fnmatchcase
from typing import NamedTuple

from hookledger.engine.globs import glob_regex
from hookledger.engine.patterns import compile_linear
from hookledger.events.facts import Profile, Settings
from hookledger.events.rules import Evidence, RuleSet

GREENFIELD, TESTS = "greenfield", "tests"  # The facts that need no definition.
HAS_TESTS = "whether:the project has tests"


class Truth(NamedTuple):
    """Whether some evidence holds. If facts that were never recorded could change that, `missing` names them."""

    holds: bool
    missing: tuple[str, ...] = ()


_NO_PROFILE = Truth(False, ("the project's profile",))


def _is_literal(glob: str) -> bool:
    """Whether a glob has no wildcard or braces, and so names one path."""
    return not re.search(r"[*?{]", glob)


def is_listed(profile: Profile, path: str) -> bool:
    """Tells whether the profile's names would show this path if it existed."""
    folder = path.rstrip("/").rpartition("/")[0]
    return "/" not in folder and folder not in profile.unlisted and "" not in profile.unlisted


def _with_groups(evidence: Evidence | None) -> Iterator[Evidence]:
    if evidence:
        yield evidence
        for group in evidence.groups:
            yield from _with_groups(group)


def all_evidence(rules: RuleSet) -> Iterator[Evidence]:
    """Yields every piece of evidence that a rule set mentions, nested ones too."""
    roots: list[Evidence | None] = [*rules.facts.values()]
    for rule in rules.rules:
        roots += [rule.requires, rule.paths_require, rule.unless, rule.likely]
        roots += [boost.when for boost in rule.boosts] + [cue.when for cue in rule.cues]
    return (evidence for root in roots for evidence in _with_groups(root))


def questions(rules: RuleSet) -> tuple[str, ...]:
    """Lists what the rules want to know that a profile may not show: programs, exact paths, and tests."""
    asked = set()
    for evidence in all_evidence(rules):
        asked |= {f"program:{name}" for name in evidence.programs}
        asked |= {f"file:{path}" for path in evidence.files if _is_literal(path)}
        if TESTS in evidence.facts:
            asked.add(HAS_TESTS)
    return tuple(sorted(asked))


def _recorded_answer(question: str, profiles: Sequence[Profile]) -> Truth:
    """Looks up one of `questions` in profiles, which have it only if a rule asked when they were made."""
    if any(profile.answers.get(question) for profile in profiles):
        return Truth(True)
    if profiles and all(question in profile.answers for profile in profiles):
        return Truth(False)
    return Truth(False, (question.replace(":", " ", 1),))


class ProjectEvidence:
    """Judges evidence by the profiles of a project's root, which comes first, and of some of its packages."""

    def __init__(self, rules: RuleSet, settings: Settings, profiles: Sequence[Profile]) -> None:
        self._named, self._settings, self._profiles = rules.facts, settings, profiles
        self._names = frozenset(name.rstrip("/") for profile in profiles for name in profile.names)
        self._listing = "\n".join(sorted(self._names))
        self._judged: dict[Evidence, Truth] = {}

    def judge(self, evidence: Evidence, pending: tuple[str, ...] = ()) -> Truth:
        """Tells whether evidence holds. `pending` are the named facts being judged, so that a cycle ends."""
        if (truth := self._judged.get(evidence)) is None:
            items = list(self._judge_items(evidence, pending))
            certain = sum(item.holds and not item.missing for item in items)
            doubtful = [item for item in items if item.missing]
            missing: tuple[str, ...] = ()
            if certain < evidence.at_least <= certain + len(doubtful):
                missing = tuple(dict.fromkeys(fact for item in doubtful for fact in item.missing))
            enough = sum(item.holds for item in items) >= evidence.at_least
            truth = self._judged[evidence] = Truth(enough != evidence.absent, missing)
        return truth

    def mentions(self, word: str) -> bool:
        """Tells whether a word opens a word in the name of a dependency or a file, as "tailwind" in `tailwindcss`."""
        names = "\n".join([self._listing, *(name for profile in self._profiles for name in profile.dependencies)])
        return bool(re.search(rf"(?i)(?<![^\W_]){re.escape(word)}", names))

    def _judge_items(self, evidence: Evidence, pending: tuple[str, ...]) -> Iterator[Truth]:
        for glob in evidence.files:
            yield self._has_file(glob) if self._profiles else _NO_PROFILE
        for wanted in evidence.dependencies:
            names = (name for profile in self._profiles for name in profile.dependencies)
            yield Truth(any(fnmatchcase(name, wanted.lower()) for name in names)) if self._profiles else _NO_PROFILE
        for key in evidence.keys:
            yield Truth(any(key in profile.keys for profile in self._profiles)) if self._profiles else _NO_PROFILE
        for name in evidence.programs:
            yield _recorded_answer(f"program:{name}", self._profiles[:1])
        for name in evidence.facts:
            yield self._judge_fact(name, pending)
        for group in evidence.groups:
            yield self.judge(group, pending)

    def _judge_fact(self, name: str, pending: tuple[str, ...]) -> Truth:
        if name in self._settings.project_facts:
            return Truth(self._settings.project_facts[name])
        if name in self._named and name not in pending:
            return self.judge(self._named[name], (*pending, name))
        if name == TESTS:
            return _recorded_answer(HAS_TESTS, self._profiles)
        if name != GREENFIELD or not self._profiles or "" in self._profiles[0].unlisted:
            return Truth(False)
        return Truth(all(re.match(r"\.[^/]*/", entry) for entry in self._profiles[0].names))

    def _has_file(self, glob: str) -> Truth:
        if not _is_literal(glob):
            compiled = (pattern := glob_regex(glob)) and compile_linear(f"(?m){pattern}", within_line=True)
            return Truth(bool(compiled and self._listing and compiled.search(self._listing)))
        if glob.rstrip("/") in self._names:
            return Truth(True)
        unsure = [profile for profile in self._profiles if not is_listed(profile, glob)]
        return _recorded_answer(f"file:{glob}", unsure) if unsure else Truth(False)
