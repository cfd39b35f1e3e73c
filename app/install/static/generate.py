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
from hookledger.install.static.markers import is_stamped, styled_like, with_region
from hookledger.install.static.skills import Skill, left_out, skill_of, slugs_for
from hookledger.install.static.targets import Target, sharing_skills_folder


class FileReport(Struct):
    """What happened to one file. A blocked one was not written, and `collisions` says why."""

    path: str  # From the output folder.
    action: Literal["created", "updated", "unchanged", "removed", "blocked"]
    bytes: int


class SkillReport(Struct):
    """One rule that was written, and how a tool comes to apply it."""

    name: str
    source: str
    applies: Literal["always", "paths", "description"]
    bytes: int


class TargetReport(Struct):
    """The files and rules of one tool."""

    target: str
    files: list[str]
    skills: list[str]
    duration_ms: float = 0


class Remark(Struct):
    """Why a rule or a file was skipped, renamed or found too large."""

    name: str  # A rule's, or a file's path.
    detail: str


class GenerationReport(Struct):
    """What `rules generate` did or, in a dry run, would do. This is its JSON."""

    out: str
    dry_run: bool
    changed: bool = False
    duration_ms: float = 0
    targets: list[TargetReport] = []
    files: list[FileReport] = []
    skills: list[SkillReport] = []
    guards: list[str] = []  # Written as advice, since nothing enforces a file.
    skipped: list[Remark] = []
    collisions: list[Remark] = []
    oversized: list[Remark] = []
    problems: list[Problem] = []


class _PlannedFile(Struct, frozen=True):
    """A file's bytes now and afterwards. None stands for no file."""

    file: FileReport
    before: bytes | None = None
    after: bytes | None = None


def _plan_file(name: str, before: bytes | None, after: bytes | None) -> _PlannedFile:
    """Plans one file's change and names its action. A result past the size limit is BadInput."""
    if after is None:
        return _PlannedFile(FileReport(name, "removed", 0), before, after)
    if before is None:
        file = FileReport(name, "created", len(after))
    else:
        file = FileReport(name, "unchanged" if before == after else "updated", len(after))
    if file.bytes > limits.SETTINGS_BYTES:
        raise BadInput(
            f"{name} would be larger than {limits.SETTINGS_BYTES // limits.MB} MB. Nothing was changed. "
            "Generate from fewer rules, or leave its target out."
        )
    return _PlannedFile(file, before, after)


def _stays_inside(out: Path, name: str) -> bool:
    """Whether a path is still in the output folder, and outside .git, once its links are followed.

    A repository's links must not lead a write, or a removal, out of it or into its version control.
    """
    real = resolved(out / name)
    return real.is_relative_to(out) and ".git" not in real.relative_to(out).parts


def _blocked(report: GenerationReport, name: str, why: str) -> _PlannedFile:
    """Notes in the report why a file cannot be written, and returns a plan that leaves it alone."""
    if (remark := Remark(name, f"{why}, so it was not written")) not in report.collisions:
        report.collisions.append(remark)
    return _PlannedFile(FileReport(name, "blocked", 0))


def _own_files(out: Path, target: Target, skills: Sequence[Skill], report: GenerationReport) -> Iterator[_PlannedFile]:
    """Plans a file for each skill that gets one. A file of the user's with that name is never replaced."""
    for skill in filter(target.has_own_file, skills):
        if not _stays_inside(out, name := target.own.format(skill.slug)):
            yield _blocked(report, name, "a link leads it out of the output folder")
        elif (before := read_file(out / name)) is not None and not is_stamped(before, skill.slug):
            yield _blocked(
                report, name, f"a file that hookledger did not generate has the name of rule {skill.rule.name}"
            )
        else:
            yield _plan_file(name, before, styled_like(before, target.file_text(skill)))


def _shared_file(
    out: Path, target: Target, skills: Sequence[Skill], report: GenerationReport
) -> Iterator[_PlannedFile]:
    """Plans our region in a file that the user also writes in, such as AGENTS.md."""
    if not _stays_inside(out, name := target.shared):
        yield _blocked(report, name, "a link leads it out of the output folder")
        return
    before = read_file(out / name)
    after = with_region(before, target.region_text(skills), str(out / name))
    if after is None and before is not None and (out / name).is_symlink():
        after = b""  # Or the link would dangle.
    if before is not None or after is not None:
        yield _plan_file(name, before, after)
    if after and 0 < target.shared_bytes < len(after):
        detail = f"it has {len(after):,} bytes, and {target.name} reads only the first {target.shared_bytes:,}"
        report.oversized.append(Remark(name, detail))


def _stale_files(out: Path, pattern: str, wanted: Collection[str]) -> Iterator[_PlannedFile]:
    """Plans the removal of generated files that match `pattern` and are no longer wanted."""
    prefix, suffix = pattern.split("{}")
    for path in sorted(out.glob(pattern.format("*"))):
        name = path.relative_to(out).as_posix()
        # Behind a link may lie another target's file, which is not stale.
        if name in wanted or resolved(path) != path or not path.is_file():
            continue
        with suppress(BadInput):  # What is too large, or cannot be read, is not ours.
            if is_stamped(before := read_file(path) or b"", name.removeprefix(prefix).removesuffix(suffix)):
                yield _plan_file(name, before, None)


def _collect_skills(rules: RuleSet, muted: Collection[str], report: GenerationReport) -> list[Skill]:
    """Turns the rules into skills, noting in the report those that are skipped, renamed or too large."""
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
        _report_skill(skill, report)
    return skills


def _report_skill(skill: Skill, report: GenerationReport) -> None:
    """Lists a skill in the report, and also among the guards or the oversized if it is one."""
    name, size, lines = skill.rule.name, len(skill.text.encode()), skill.text.count("\n") + 1
    applies: Literal["paths", "description"] = "paths" if skill.globs else "description"
    report.skills.append(SkillReport(name, skill.rule.source, "always" if skill.always else applies, size))
    if skill.rule.action != "inform":
        report.guards.append(name)
    if lines > limits.SKILL_LINES or size > limits.SKILL_BYTES:
        advice = f"{limits.SKILL_LINES} lines and {limits.SKILL_BYTES:,} bytes"
        report.oversized.append(Remark(name, f"it has {lines:,} lines and {size:,} bytes; keep it within {advice}"))


def _plan_target(
    out: Path, target: Target, targets: Sequence[Target], skills: Sequence[Skill], report: GenerationReport
) -> tuple[TargetReport, list[_PlannedFile]]:
    """Plans the files that one of the `targets` should have, without the rules that its host loads by itself."""
    placed = sharing_skills_folder(target, targets)
    needed = [skill for skill in skills if target.host not in skill.rule.loaded_by]
    changes = list(_own_files(out, placed, needed, report))
    if target.shared:
        changes += _shared_file(out, placed, needed, report)
    names = [change.file.path for change in changes if change.after is not None]
    return TargetReport(target.name, names, [skill.rule.name for skill in needed]), changes


def _write_file(out: Path, change: _PlannedFile) -> None:
    """Carries out one planned change. A removal also takes the folders that it leaves empty."""
    replace_file(path := out / change.file.path, change.before, change.after)
    if change.after is None:
        with suppress(OSError):  # Up to the first folder that holds something else.
            for folder in path.relative_to(out).parents[:-1]:
                (out / folder).rmdir()


def unconverted(plugins: Sequence[Path], report: GenerationReport) -> Iterator[Remark]:
    """Names the commands and agents of plugins, which are no rules and so are not written."""
    written = {Path(skill.source).parts[-2:] for skill in report.skills}
    for plugin in plugins:
        for kind in ("commands", "agents"):
            for file in sorted(plugin.glob(f"{kind}/**/*.md")):
                if file.parts[-2:] not in written:
                    yield Remark(str(file), f"a plugin's {kind} are not rules; copy it to each tool by hand")


def _milliseconds_since(since: float) -> float:
    return round((time.perf_counter() - since) * 1000, 2)


def generate(
    rules: RuleSet, muted: Collection[str], targets: Sequence[Target], out: Path, *, dry_run: bool
) -> GenerationReport:
    """Writes the rules as each target's files under `out`, and removes generated files that are stale.

    A rule that failed to load has not been deleted, so while there is one, no file counts as stale.
    """
    started, out = time.perf_counter(), resolved(out)
    report = GenerationReport(str(out), dry_run)
    for problem in rules.problems:
        if "has the same name as" in problem.message:
            report.collisions.append(Remark(problem.rule, f"{problem.source}: {problem.message}"))
        else:
            report.problems.append(problem)
    skills = _collect_skills(rules, muted, report)
    all_loaded = not any(problem.fatal for problem in rules.problems)
    planned: dict[Path, tuple[TargetReport, _PlannedFile]] = {}  # Targets share files, by name or through links.
    for target in targets:
        began = time.perf_counter()
        row, changes = _plan_target(out, target, targets, skills, report)
        if target.own and all_loaded:
            changes += _stale_files(out, target.own, set(row.files))
        report.targets.append(row)
        for change in changes:
            key = resolved(out / change.file.path)
            if key not in planned or planned[key][1].file.action == "removed":
                planned[key] = row, change
        row.duration_ms = _milliseconds_since(began)
    for row, change in planned.values():
        report.files.append(change.file)
        if change.before != change.after:
            report.changed, began = True, time.perf_counter()
            if not dry_run:
                _write_file(out, change)
            row.duration_ms = round(row.duration_ms + _milliseconds_since(began), 2)
    report.duration_ms = _milliseconds_since(started)
    return report
