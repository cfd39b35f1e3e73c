"""The commands that read rules and change nothing: `rules list`, `rules check` and `rules test`."""

import re
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from hookledger.cli.options import Json, Project, Rules, environment, project_root
from hookledger.cli.terminal import print_json, print_table, say, tell, tell_problems
from hookledger.events.display import count, cut
from hookledger.events.errors import BadInput
from hookledger.sources.home import find_home

if TYPE_CHECKING:
    from hookledger.events.rules import Problem, Rule
    from hookledger.rulebook.examples import Attempt
    from hookledger.rulebook.inventory import Inventory

_ABOUT_EXAMPLES = re.compile(r"^(?:an example|examples|should\w+) |did you mean (?:examples|should)")
_TRIGGERS_WIDTH = 64
_NO_RULES = "No rules found. `hookledger rules new` starts one, and `hookledger rules enable` lists the starters."


def inventory_for(rules: list[Path] | None, project: Path | None) -> "Inventory":
    """Loads the rules in force, given the --rules and --project options."""
    from hookledger.rulebook.inventory import take_inventory

    return take_inventory(find_home(), project_root(project), environment(rules))


def _rules_from_files(inventory: "Inventory") -> "list[Rule]":
    """Lists the rules that somebody wrote, leaving out the built-in presets."""
    return [rule for rule in inventory.rules.rules if rule.format != "preset"]


def _triggers_shown(rule: "Rule") -> str:
    """Says what brings a rule up: a written condition in words, and other triggers by their kinds."""
    from hookledger.engine.rules.describe import trigger_topics, trigger_words

    if rule.when is None and rule.need is None:
        return ", ".join(trigger_topics(rule)) or "none"
    return cut(trigger_words(rule).removeprefix("when "), _TRIGGERS_WIDTH)


def list_rules(*, rules: Rules = None, project: Project = None, as_json: Json = False) -> int:
    """List the rules in force, with what brings each up and where it is from.

    Example: `hookledger rules list`
    """
    from hookledger.engine.rules.describe import trigger_topics

    inventory = inventory_for(rules, project)
    tell_problems(inventory.rules.problems)
    found, muted = _rules_from_files(inventory), inventory.settings.mute
    if as_json:
        fields = ("name", "source", "format", "owner", "system", "scope", "action", "priority", "loaded_by")
        rows = [{field: getattr(rule, field) for field in fields} for rule in found]
        print_json(
            [
                row | {"triggers": trigger_topics(r), "muted": r.name in muted}
                for row, r in zip(rows, found, strict=True)
            ]
        )
    elif not found:
        tell(_NO_RULES)
    else:
        print_table(
            ("RULE", "ACTION", "PRIORITY", "TRIGGERS", "SOURCE"),
            [
                (
                    rule.name,
                    ("muted", "dim") if rule.name in muted else rule.action,
                    f"{rule.priority:g}",
                    _triggers_shown(rule),
                    rule.source + (f" (left to {', '.join(rule.loaded_by)})" if rule.loaded_by else ""),
                )
                for rule in found
            ],
        )
    return 0


def check(
    *,
    strict: bool = False,
    locked: bool = False,
    fix: bool = False,
    format: Literal["text", "github"] = "text",
    rules: Rules = None,
    project: Project = None,
    as_json: Json = False,
) -> int:
    """Find what is wrong in the rules, by file and line. Exits 1 on an error, or if --rules holds none.

    Example: `hookledger rules check`

    Parameters
    ----------
    strict
        Exit 1 on a warning too.
    locked
        Also check that shared rules are as the lock file pins them.
    fix
        First mend the faults that have one cure.
    format
        With github, findings are annotations for GitHub Actions.
    """
    from hookledger.cli.rules_fix import curable_files, fix_files, github_annotation
    from hookledger.install.in_use import hosts_in_use
    from hookledger.install.shared.lock import locked_findings
    from hookledger.rulebook.checks import findings_of

    inventory = inventory_for(rules, project)
    fixed = list(fix_files(inventory)) if fix else []
    for source in fixed:
        tell(f"Mended {source}.")
    if fixed:
        inventory = inventory_for(rules, project)
    hosts = hosts_in_use(find_home(), inventory.project.root)
    findings, total = findings_of(inventory, hosts), len(_rules_from_files(inventory))
    if locked:
        findings += locked_findings(inventory.project.root)
    errors = sum(finding.severity == "error" for finding in findings)
    has_faults = bool(findings) if strict else errors > 0
    rules_missing = total == 0 and bool(strict or rules)
    ok = not (has_faults or rules_missing)
    if as_json:
        print_json({"ok": ok, "rules": total, "findings": findings} | ({"fixed": fixed} if fix else {}))
    elif total or findings:
        for finding in findings:
            if format == "github":
                say(github_annotation(finding, inventory.project.root))
                continue
            style = "red" if finding.severity == "error" else "yellow"
            which = f"{finding.rule}: " if finding.rule and not finding.source.endswith((".md", ".mdc")) else ""
            say(f"{finding.source}:{finding.line}: ", (finding.severity, style), f": {which}{finding.message}")
        say(f"{count(total, 'rule')}, {count(errors, 'error')}, {count(len(findings) - errors, 'warning')}.")
        if not fix and (curable := curable_files(inventory)):
            tell(f"`hookledger rules check --fix` can mend faults in {count(len(curable), 'file')}.")
    else:
        tell(_NO_RULES)
    return int(not ok)


def _unread_examples(inventory: "Inventory", names: Sequence[str]) -> "list[Problem]":
    """Lists the problems that kept a file or an example from being tried, which must not look like a pass."""
    problems = [problem for problem in inventory.rules.problems if not names or problem.rule in names]
    return [problem for problem in problems if problem.fatal or _ABOUT_EXAMPLES.search(problem.message)]


def _show_examples(trials: "Sequence[Attempt]", tally: dict[str, int]) -> None:
    """Prints each example that failed, and how many passed and failed."""
    for trial in trials:
        if trial.outcome != "passed":
            wanted = "should match" if trial.should_match else "should not match"
            detail = f": {trial.rule} {wanted} the {trial.kind} `{trial.example}`: {trial.reason}"
            say(f"{trial.source}: ", ("failed", "red"), detail)
    counts = ", ".join(f"{number} {outcome}" for outcome, number in tally.items() if number)
    say(f"{count(len(trials), 'example')}: {counts}.")


def test(*names: str, rules: Rules = None, project: Project = None, as_json: Json = False) -> int:
    """Run the shouldMatch and shouldNotMatch examples of the rules. Exits 1 if one fails.

    Example: `hookledger rules test secret-files`

    Parameters
    ----------
    names
        The rules to test. Default: all.
    """
    from hookledger.engine.rules.formats.fields import suggestion
    from hookledger.handlers.hosts import host_named
    from hookledger.rulebook.examples import run_examples
    from hookledger.rulebook.explain import Explainer

    inventory = inventory_for(rules, project)
    tell_problems(inventory.rules.problems)
    known = {rule.name: rule for rule in _rules_from_files(inventory)}
    for name in names:
        if name not in known:
            raise BadInput(f"There is no rule {name}{suggestion(name, known) or '.'} See `hookledger rules list`.")
    with closing(Explainer(find_home(), inventory.project.root, environment(rules), host_named("claude"))) as explainer:
        trials = list(run_examples(explainer, (known[name] for name in names or known), inventory.rules))
    tally = {outcome: sum(trial.outcome == outcome for trial in trials) for outcome in ("passed", "failed")}
    unread = _unread_examples(inventory, names)
    for problem in unread:
        if not problem.fatal:  # The fatal ones were named above.
            tell(str(problem))
    ok = not tally["failed"] and not unread
    if as_json:
        print_json({"ok": ok, **tally, "examples": trials})
    elif not trials:
        tell("No rule has examples. Add `examples` with `shouldMatch` and `shouldNotMatch` lists to its frontmatter.")
    else:
        _show_examples(trials, tally)
    return int(not ok)
