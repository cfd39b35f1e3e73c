"""Bringing a folder's static files up to date with a rule set. Every change is planned before any is made."""

import time
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Literal

from msgspec import Struct

from hookledger.events import limits
from hookledger.events.errors import BadInput
from hookledger.events.rules import Problem, RuleSet
from hookledger.install.settings.safe_write import read_file, replace_file, resolved
from hookledger.install.static.marks import is_stamped, styled_like, with_region
from hookledger.install.static.skills import Skill, left_out, skill_of, slugs_for
from hookledger.install.static.targets import Target, among


class File(Struct):
    path: str  # From the output folder.
    action: Literal["created", "updated", "unchanged", "removed", "blocked"]
    bytes: int


class SkillReport(Struct):
    name: str
    source: str
    applies: Literal["always", "paths", "description"]
    bytes: int


class TargetReport(Struct):
    target: str
    files: list[str]
    skills: list[str]
    duration_ms: float = 0


class Remark(Struct):
    name: str  # A rule's, or a file's path.
    detail: str


class Report(Struct):
    out: str
    dry_run: bool
    changed: bool = False
    duration_ms: float = 0
    targets: list[TargetReport] = []
    files: list[File] = []
    skills: list[SkillReport] = []
    guards: list[str] = []  # Written as advice, since nothing enforces a file.
    skipped: list[Remark] = []
    collisions: list[Remark] = []
    oversized: list[Remark] = []
    problems: list[Problem] = []


class _Change(Struct, frozen=True):
    file: File
    before: bytes | None = None
    after: bytes | None = None


def _change(name: str, before: bytes | None, after: bytes | None) -> _Change:
    if after is None:
        return _Change(File(name, "removed", 0), before, after)
    file = File(name, "created" if before is None else "unchanged" if before == after else "updated", len(after))
    if file.bytes > limits.SETTINGS_BYTES:
        raise BadInput(
            f"{name} would be larger than {limits.SETTINGS_BYTES // limits.MB} MB. Nothing was changed. "
            "Generate from fewer rules, or leave its target out."
        )
    return _Change(file, before, after)


def _stays_in(out: Path, name: str) -> bool:
    """A repository's links must not lead a write, or a removal, out of it or into its version control."""
    real = resolved(out / name)
    return real.is_relative_to(out) and ".git" not in real.relative_to(out).parts


def _blocked(report: Report, name: str, why: str) -> _Change:
    if (remark := Remark(name, f"{why}, so it was not written")) not in report.collisions:
        report.collisions.append(remark)
    return _Change(File(name, "blocked", 0))


def _own_files(out: Path, target: Target, skills: Sequence[Skill], report: Report) -> Iterator[_Change]:
    for skill in filter(target.has_own_file, skills):
        if not _stays_in(out, name := target.own.format(skill.slug)):
            yield _blocked(report, name, "a link leads it out of the output folder")
        elif (before := read_file(out / name)) is not None and not is_stamped(before, skill.slug):
            yield _blocked(
                report, name, f"a file that hookledger did not generate has the name of rule {skill.rule.name}"
            )
        else:
            yield _change(name, before, styled_like(before, target.file_text(skill)))


def _shared_file(out: Path, target: Target, skills: Sequence[Skill], report: Report) -> Iterator[_Change]:
    if not _stays_in(out, name := target.shared):
        yield _blocked(report, name, "a link leads it out of the output folder")
        return
    before = read_file(out / name)
    after = with_region(before, target.region_text(skills), str(out / name))
    if after is None and before is not None and (out / name).is_symlink():
        after = b""  # Or the link would dangle.
    if before is not None or after is not None:
        yield _change(name, before, after)
    if after and 0 < target.shared_bytes < len(after):
        detail = f"it has {len(after):,} bytes, and {target.name} reads only the first {target.shared_bytes:,}"
        report.oversized.append(Remark(name, detail))


def _stale_files(out: Path, pattern: str, wanted: Collection[str]) -> Iterator[_Change]:
    prefix, suffix = pattern.split("{}")
    for path in sorted(out.glob(pattern.format("*"))):
        name = path.relative_to(out).as_posix()
        # Behind a link may lie another target's file, which is not stale.
        if name in wanted or resolved(path) != path or not path.is_file():
            continue
        with suppress(BadInput):  # What is too large, or cannot be read, is not ours.
            if is_stamped(before := read_file(path) or b"", name.removeprefix(prefix).removesuffix(suffix)):
                yield _change(name, before, None)


def _skills(rules: RuleSet, muted: Collection[str], report: Report) -> list[Skill]:
    kept = []
    for rule in (rule for rule in rules.rules if rule.format != "preset"):
        if why := "it is muted" if rule.name in muted else left_out(rule):
            report.skipped.append(Remark(rule.name, why))
        else:
            kept.append(rule)
    slugs, collided = slugs_for(rule.name for rule in kept)
    for name, holder in collided:
        report.collisions.append(Remark(name, f"rule {holder} has its file name, so it is written as {slugs[name]}"))
    skills = [skill_of(rule, slugs[rule.name]) for rule in kept]
    for skill in skills:
        name, size, lines = skill.rule.name, len(skill.text.encode()), skill.text.count("\n") + 1
        applies: Literal["paths", "description"] = "paths" if skill.globs else "description"
        report.skills.append(SkillReport(name, skill.rule.source, "always" if skill.always else applies, size))
        report.guards += [name] if skill.rule.action != "inform" else []
        if lines > limits.SKILL_LINES or size > limits.SKILL_BYTES:
            advice = f"{limits.SKILL_LINES} lines and {limits.SKILL_BYTES:,} bytes"
            report.oversized.append(Remark(name, f"it has {lines:,} lines and {size:,} bytes; keep it within {advice}"))
    return skills


def _make(out: Path, change: _Change) -> None:
    replace_file(path := out / change.file.path, change.before, change.after)
    if change.after is None:
        with suppress(OSError):  # Up to the first folder that holds something else.
            for folder in path.relative_to(out).parents[:-1]:
                (out / folder).rmdir()


def _milliseconds(since: float) -> float:
    return round((time.perf_counter() - since) * 1000, 2)


def generate(rules: RuleSet, muted: Collection[str], targets: Sequence[Target], out: Path, *, dry_run: bool) -> Report:
    """A rule that failed to load has not been deleted, so while there is one, no file counts as stale."""
    started, out = time.perf_counter(), resolved(out)
    report = Report(str(out), dry_run)
    for problem in rules.problems:
        if "has the same name as" in problem.message:
            report.collisions.append(Remark(problem.rule, f"{problem.source}: {problem.message}"))
        else:
            report.problems.append(problem)
    skills, complete = _skills(rules, muted, report), not any(problem.fatal for problem in rules.problems)
    planned: dict[Path, tuple[TargetReport, _Change]] = {}  # Targets share files, by name or through links.
    for target in targets:
        began, placed = time.perf_counter(), among(target, targets)
        its = [skill for skill in skills if target.host not in skill.rule.loaded_by]
        changes = list(_own_files(out, placed, its, report))
        changes += _shared_file(out, placed, its, report) if target.shared else ()
        names = [change.file.path for change in changes if change.after is not None]
        changes += _stale_files(out, target.own, set(names)) if target.own and complete else ()
        report.targets.append(row := TargetReport(target.name, names, [skill.rule.name for skill in its]))
        for change in changes:
            key = resolved(out / change.file.path)
            if key not in planned or planned[key][1].file.action == "removed":
                planned[key] = row, change
        row.duration_ms = _milliseconds(began)
    for row, change in planned.values():
        report.files.append(change.file)
        if change.before != change.after:
            report.changed, began = True, time.perf_counter()
            if not dry_run:
                _make(out, change)
            row.duration_ms = round(row.duration_ms + _milliseconds(began), 2)
    report.duration_ms = _milliseconds(started)
    return report
