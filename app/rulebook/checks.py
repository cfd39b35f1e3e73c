"""What is wrong with a project's rules, and whether their manifests are up to date."""

import os
import re
from collections.abc import Collection, Iterator
from functools import lru_cache
from typing import Literal

from msgspec import Struct

from hookledger.engine.rules.formats.foreign import is_guide
from hookledger.engine.rules.lint import Fault, hopeless_guards, idle_rules, unknown_names, unread_globs
from hookledger.events import limits
from hookledger.events.rules import Problem
from hookledger.handlers.hosts import HOSTS
from hookledger.handlers.hosts.host import Host, utf8_bytes
from hookledger.handlers.reply import frame
from hookledger.rulebook.inventory import Inventory
from hookledger.rulebook.manifests import manifest_problems, manifests_of
from hookledger.sources.cache import read_regular


class Finding(Struct, frozen=True, order=True):
    """An error or a warning of `rules check`."""

    source: str
    line: int
    severity: Literal["error", "warning"]
    message: str
    rule: str = ""


def _finding(problem: Problem, severity: Literal["error", "warning"] = "error") -> Finding:
    return Finding(problem.source, problem.line, severity, problem.message, problem.rule)


def _oversized(inventory: Inventory, in_use: Collection[Host]) -> Iterator[Fault]:
    """Finds rules that are too large to be delivered whole."""
    budget = inventory.settings.injection_budget
    for rule in inventory.rules.rules:
        if is_guide(rule):  # It was not written for hookledger, and the agent is sent to read it.
            continue
        text = frame(rule, "full")
        hosts = [host for host in in_use if host.name not in rule.loaded_by]
        over = [f"{host.title} ({host.limit:,})" for host in hosts if host.measure(text) > host.limit]
        if hosts and utf8_bytes(text) > budget:
            over.append(f"injection_budget ({budget:,})")
        if over:
            size = f"at {utf8_bytes(text):,} bytes it is too large for {', '.join(over)}"
            yield Fault(rule, f"{size}, so only its summary and path are sent; split it", is_error=False)


def findings_of(inventory: Inventory, hosts: Collection[Host] = ()) -> list[Finding]:
    """Finds everything that is wrong with the rules and config in force for a project, by file and line.

    Sizes are held against the limits of `hosts`, or else of all hosts.
    """

    @lru_cache(maxsize=4)
    def text_of(source: str) -> str:
        try:
            path = os.path.join(inventory.project.root, source)
            return read_regular(path, limits.RULE_FILE_BYTES).decode("utf-8", "replace")
        except OSError:  # A preset's or a variable's rule has no file.
            return ""

    def located(fault: Fault) -> Finding:
        text, rule = text_of(fault.rule.source), fault.rule
        entry = re.search(rf'"{re.escape(rule.name)}"\s*:\s*\{{', text) if rule.format == "manifest" else None
        start, word = entry.start() if entry else 0, re.escape(fault.word)
        found = fault.word and re.compile(rf"""(?m)(?:^|[:,\[-] *["']?){word}(?![\w-])""").search(text, start)
        line = text.count("\n", 0, found.start() if found else start) + 1
        return Finding(rule.source, line, "error" if fault.is_error else "warning", fault.message, rule.name)

    rules, written = inventory.rules, [rule for parsed in inventory.files for rule in parsed.rules]
    faults = [
        *unknown_names(written, rules, inventory.settings.project_facts),
        *idle_rules(rules),
        *hopeless_guards(rules),
        *unread_globs(rules),
        *_oversized(inventory, hosts or HOSTS.values()),
    ]
    warnings = [_finding(problem, "warning") for parsed in inventory.files for problem in parsed.warnings]
    return sorted({*map(_finding, rules.problems), *warnings, *map(located, faults)})


def parity_findings(inventory: Inventory) -> list[Finding]:
    """Finds where a manifest disagrees with the rule files. There is nothing to find unless there are both."""
    return [_finding(problem) for path in manifests_of(inventory) for problem in manifest_problems(inventory, path)]
