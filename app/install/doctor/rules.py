"""Checks of the config and the rules that are in force for a project."""

import os
import time
from collections.abc import Iterator, Mapping, Sequence

from hookledger.events import limits
from hookledger.install.doctor.findings import Diagnosis, Status
from hookledger.install.in_use import hosts_in_use
from hookledger.projections.describe import describe
from hookledger.rulebook.checks import Finding, findings_of, parity_findings
from hookledger.rulebook.inventory import take_inventory
from hookledger.rulebook.manifests import manifests_of
from hookledger.sources.config import PROJECT_CONFIG
from hookledger.sources.home import Home
from hookledger.sources.known_guards import SYSTEM, USER, KnownGuards
from hookledger.sources.project_config import Project, current_project
from hookledger.sources.rule_set import guard_owner
from hookledger.sources.system_folder import system_folder


def check_config(home: Home, root: str, env: Mapping[str, str]) -> Iterator[Diagnosis]:
    """Checks the config for errors, and for settings that switch off recording or deliver rules repeatedly."""
    project = current_project(home, root, env)
    config = project.config
    for problem in project.problems:
        yield Diagnosis("config", "fail", str(problem), "Correct that setting.")
    if not project.problems:
        yield Diagnosis("config", "ok", "no errors")
    silenced = "nothing is recorded, and no rule or guard runs"
    if os.path.exists(system_folder(env)):
        silenced = "nothing is recorded, and only the system's rules run"
    if config.disable:
        fix = f"Unset HOOKLEDGER_DISABLE, and remove `disable` from {home.config}."
        yield Diagnosis("recording", "fail", f"disabled: {silenced}", fix)
    elif project.excluded:
        fix = f"If that is not meant, take it out of `exclude` in {home.config} and of HOOKLEDGER_EXCLUDE."
        yield Diagnosis("recording", "warn", f"{root} is excluded: {silenced}", fix)
    if config.dedup:
        yield Diagnosis("dedup", "ok", "each rule is delivered once in a context")
    else:
        places = f"{home.config}, and unset HOOKLEDGER_DEDUP and VERCEL_PLUGIN_HOOK_DEDUP"
        fix = f"Remove `dedup` from {PROJECT_CONFIG if 'dedup' in project.from_project else places}."
        yield Diagnosis("dedup", "warn", "dedup is off, so every matching call delivers its rules again", fix)


def _group_findings(name: str, findings: Sequence[Finding], fix: str) -> Iterator[Diagnosis]:
    """Makes one diagnosis of the errors and one of the warnings, with a line for each of the first few."""
    severities: dict[str, Status] = {"error": "fail", "warning": "warn"}
    for severity, status in severities.items():
        if lines := [f"{one.source}:{one.line}: {one.message}" for one in findings if one.severity == severity]:
            shown = lines[: limits.LISTED_FINDINGS]
            if len(lines) > len(shown):
                shown.append(f"and {len(lines) - len(shown):,} more")
            yield Diagnosis(name, status, "\n".join(shown), fix)


def _recent_guard_changes(home: Home, project: Project) -> Iterator[Diagnosis]:
    """Reports the guards that were lately damaged, removed, muted or weakened, since not every host can say so."""
    known, since = KnownGuards(home), time.time() - limits.FAULT_DAYS * 24 * 3600
    owners = dict.fromkeys([SYSTEM, USER, project.root, guard_owner(project)])
    recent = [one for owner in owners for one in known.read(owner).announcements if one.time >= since]
    if lines := [describe(one.change) for one in recent if one.change.change != "damaged"]:  # `rules` has the damage.
        fix = f"If that was meant, there is nothing to do. This warning ends after {limits.FAULT_DAYS} days."
        yield Diagnosis("guards", "warn", "\n".join(lines[-limits.LISTED_FINDINGS :]), fix)


def check_rules(home: Home, root: str, env: Mapping[str, str]) -> Iterator[Diagnosis]:
    """Checks that the rules load cleanly, and that any manifest agrees with them."""
    inventory = take_inventory(home, root, env)
    of_config = {(problem.source, problem.line) for problem in inventory.project.problems}
    findings = [
        one for one in findings_of(inventory, hosts_in_use(home, root)) if (one.source, one.line) not in of_config
    ]
    yield from _group_findings("rules", findings, "Correct those lines. `hookledger rules check` lists them all.")
    if not findings:
        loaded = sum(rule.format != "preset" for rule in inventory.rules.rules)
        yield Diagnosis("rules", "ok", f"{loaded:,} loaded" if loaded else "none yet; see `hookledger rules enable`")
    yield from _recent_guard_changes(home, inventory.project)
    manifests = manifests_of(inventory)
    if manifests and (differences := parity_findings(inventory)):
        yield from _group_findings("manifest parity", differences, "Run `hookledger rules build`.")
    else:
        agreed = f"the rule files agree with {', '.join(manifests)}"
        yield Diagnosis("manifest parity", "ok", agreed if manifests else "no manifest to compare")
