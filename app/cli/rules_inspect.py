"""`rules list`, `rules check` and `rules test`."""

import re
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING

from hookledger.cli.options import Json, Project, Rules, environment, project_root
from hookledger.cli.terminal import print_json, print_table, say, tell, tell_problems
from hookledger.events.display import count
from hookledger.events.errors import BadInput
from hookledger.sources.home import find_home

if TYPE_CHECKING:
    from hookledger.events.rules import Rule
    from hookledger.rulebook.inventory import Inventory

_OF_EXAMPLES = re.compile(r"^(?:an example|examples|should\w+) |did you mean (?:examples|should)")
_NO_RULES = "No rules found. `hookledger rules new` starts one, and `hookledger rules enable` lists the starters."


def inventory_for(rules: list[Path] | None, project: Path | None) -> "Inventory":
    from hookledger.rulebook.inventory import take_inventory

    return take_inventory(find_home(), project_root(project), environment(rules))


def _from_files(inventory: "Inventory") -> "list[Rule]":
    return [rule for rule in inventory.rules.rules if rule.format != "preset"]


def list_rules(*, rules: Rules = None, project: Project = None, as_json: Json = False) -> int:
    """List the rules in force, with what brings each up and where it is from.

    Example: `hookledger rules list`
    """
    from hookledger.engine.rules.lint import triggers_of

    inventory = inventory_for(rules, project)
    tell_problems(inventory.rules.problems)
    found, muted = _from_files(inventory), inventory.settings.mute
    if as_json:
        fields = ("name", "source", "format", "owner", "scope", "action", "priority", "loaded_by")
        rows = [{field: getattr(rule, field) for field in fields} for rule in found]
        print_json(
            [row | {"triggers": triggers_of(r), "muted": r.name in muted} for row, r in zip(rows, found, strict=True)]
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
                    ", ".join(triggers_of(rule)) or "none",
                    rule.source + (f" (left to {', '.join(rule.loaded_by)})" if rule.loaded_by else ""),
                )
                for rule in found
            ],
        )
    return 0


def check(*, strict: bool = False, rules: Rules = None, project: Project = None, as_json: Json = False) -> int:
    """Find what is wrong in the rules, by file and line. Exits 1 on an error, or if --rules holds none.

    Example: `hookledger rules check`

    Parameters
    ----------
    strict
        Exit 1 on a warning too.
    """
    from hookledger.rulebook.checks import findings_of

    inventory = inventory_for(rules, project)
    findings, total = findings_of(inventory), len(_from_files(inventory))
    errors = sum(finding.severity == "error" for finding in findings)
    ok = not (findings if strict else errors) and bool(total or not (strict or rules))
    if as_json:
        print_json({"ok": ok, "rules": total, "findings": findings})
    elif total or findings:
        for finding in findings:
            style = "red" if finding.severity == "error" else "yellow"
            which = f"{finding.rule}: " if finding.rule and not finding.source.endswith((".md", ".mdc")) else ""
            say(f"{finding.source}:{finding.line}: ", (finding.severity, style), f": {which}{finding.message}")
        say(f"{count(total, 'rule')}, {count(errors, 'error')}, {count(len(findings) - errors, 'warning')}.")
    else:
        tell(_NO_RULES)
    return int(not ok)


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
    known = {rule.name: rule for rule in _from_files(inventory)}
    for name in names:
        if name not in known:
            raise BadInput(f"There is no rule {name}{suggestion(name, known) or '.'} See `hookledger rules list`.")
    with closing(Explainer(find_home(), inventory.project.root, environment(rules), host_named("claude"))) as explainer:
        trials = list(run_examples(explainer, (known[name] for name in names or known)))
    tally = {outcome: sum(trial.outcome == outcome for trial in trials) for outcome in ("passed", "failed")}
    # A file or an example that could not be read was not tried, which must not look like a pass.
    lost = [
        p
        for p in inventory.rules.problems
        if (p.fatal or _OF_EXAMPLES.search(p.message)) and (not names or p.rule in names)
    ]
    for problem in (problem for problem in lost if not problem.fatal):
        tell(str(problem))
    ok = not tally["failed"] and not lost
    if as_json:
        print_json({"ok": ok, **tally, "examples": trials})
    elif not trials:
        tell("No rule has examples. Add `examples` with `shouldMatch` and `shouldNotMatch` lists to its frontmatter.")
    else:
        for trial in (trial for trial in trials if trial.outcome != "passed"):
            wanted = "should match" if trial.should_match else "should not match"
            say(
                f"{trial.source}: ",
                ("failed", "red"),
                f": {trial.rule} {wanted} the {trial.kind} `{trial.example}`: {trial.reason}",
            )
        say(f"{count(len(trials), 'example')}: " + ", ".join(f"{n} {word}" for word, n in tally.items() if n) + ".")
    return int(not ok)
