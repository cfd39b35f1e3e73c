"""The rules that follow from a project's own files."""

import os
from collections.abc import Iterator

from msgspec import Struct

from hookledger.engine.rules.formats.markdown import parse_markdown
from hookledger.events.rules import Rule
from hookledger.proposals.drafts import Condition, one_or_list, rule_text
from hookledger.proposals.project_traits import LOCKFILES, NODE_MANAGERS, PYTHON_MANAGERS, ProjectTraits
from hookledger.sources.bundled import BUNDLED

TESTS_STARTER, BRANCH_STARTER = "tests-before-done", "no-commit-on-main"
_INSTALLS = {
    "npm": ["npm install", "npm i", "npm ci", "npm add", "npm uninstall", "npm update"],
    "pnpm": ["pnpm install", "pnpm i", "pnpm add", "pnpm remove", "pnpm update"],
    "yarn": ["yarn install", "yarn add", "yarn remove", "yarn upgrade"],
    "bun": ["bun install", "bun i", "bun add", "bun remove", "bun update"],
    "uv": ["uv add", "uv remove", "uv sync"],
    "poetry": ["poetry add", "poetry remove", "poetry install"],
    "pdm": ["pdm add", "pdm remove", "pdm install"],
    "pipenv": ["pipenv install", "pipenv uninstall"],
}
# A generator may write its file through the shell, so of commands only these count as editing by hand.
_BY_HAND = [{"not": {"tool": "shell"}}, {"run": ["sed", "perl", "cat", "echo", "printf"]}]


class Proposal(Struct, frozen=True):
    """A rule that may be worth having. `text` is its file, and `reason` what in the project speaks for it."""

    name: str
    text: str
    reason: str = ""
    is_starter: bool = False  # An unchanged one, which `install` keeps up to date.


def starter_text(name: str) -> str:
    """Returns the file of a starter rule."""
    return (BUNDLED / "starters" / f"{name}.md").read_text("utf-8")


def _package_manager(traits: ProjectTraits, family: tuple[str, ...]) -> Iterator[Proposal]:
    if not (manager := traits.manager(family)):
        return
    others = [command for name in family if name != manager for command in _INSTALLS[name]]
    exceptions: list[Condition] = [{"flag": ["-g", "--global"]}]
    if family is PYTHON_MANAGERS:
        others, exceptions = ["pip install", *others], [{"run": "uv pip"}]
    elsewhere = (path for path in traits.lockfiles() if LOCKFILES[os.path.basename(path)] in set(family) - {manager})
    if folders := sorted({os.path.dirname(path) for path in elsewhere} - {""}):
        exceptions.append({"in": folders})
    keys = {
        "summary": f"Denies installing packages with anything but {manager}.",
        "action": "deny",
        "when": {"run": others, "in": "**", "not": exceptions},
        "examples": {"shouldMatch": [{"command": others[0]}], "shouldNotMatch": [{"command": _INSTALLS[manager][0]}]},
    }
    body = f"This project uses {manager}. Another package manager would ignore its lock file. Do this with `{manager}`."
    yield Proposal(f"use-{manager}", rule_text(keys, body), f"The project uses {manager}.")


def _tests(traits: ProjectTraits) -> Iterator[Proposal]:
    if command := traits.test_command():
        text = f"{starter_text(TESTS_STARTER)}\nHere the tests run with `{command}`.\n"
        yield Proposal(TESTS_STARTER, text, f"The tests run with `{command}`.")


def _lint(traits: ProjectTraits) -> Iterator[Proposal]:
    if not (command := traits.task("lint")):
        return
    keys = {
        "summary": "Denies a commit after a change to code, until the linter has passed.",
        "action": "deny",
        "after": parse_markdown(starter_text(TESTS_STARTER), Rule(TESTS_STARTER)).rules[0].after,
        "need": {"any": [{"run": command}, {"check": "lint"}], "outcome": "passed"},
        "before": {"run": "git commit"},
        "examples": {
            "shouldMatch": [{"steps": [{"write": "src/a.ts"}, {"run": "git commit -am Fix"}]}],
            "shouldNotMatch": [{"steps": [{"write": "src/a.ts"}, {"run": command}, {"run": "git commit -am Fix"}]}],
        },
    }
    body = f"Code has changed since the linter last passed. Run `{command}`, mend what it finds, and then commit."
    yield Proposal("lint-before-commit", rule_text(keys, body), f"The linter runs with `{command}`.")


def _not_by_hand(name: str, what: str, globs: list[str], cure: str) -> Iterator[Proposal]:
    if globs:
        when = {"write": one_or_list(globs), "any": _BY_HAND}
        keys = {"summary": f"Denies editing {what} by hand.", "action": "deny", "when": when}
        reason = f"The project has {globs[0].removeprefix('./')}" + (" and others." if globs[1:] else ".")
        yield Proposal(name, rule_text(keys, f"A program writes this file, and would undo your edit. {cure}"), reason)


def _default_branch(traits: ProjectTraits) -> Iterator[Proposal]:
    branch = traits.default_branch()
    reason = f"The default branch is {branch}."
    if branch in ("main", "master"):
        yield Proposal(BRANCH_STARTER, starter_text(BRANCH_STARTER), reason, is_starter=True)
    elif branch:
        starter = parse_markdown(starter_text(BRANCH_STARTER), Rule(BRANCH_STARTER)).rules[0]
        when = {"run": "git commit", "branch": branch, "dryRun": False}
        keys = {"summary": f"Denies a commit on {branch}.", "action": "deny", "when": when}
        yield Proposal("no-commit-on-default-branch", rule_text(keys, starter.text), reason)


def project_rules(traits: ProjectTraits) -> Iterator[Proposal]:
    """Yields the rules for which the project's files give a reason."""
    yield from _tests(traits)
    yield from _lint(traits)
    yield from _package_manager(traits, NODE_MANAGERS)
    yield from _package_manager(traits, PYTHON_MANAGERS)
    cure = "Change what it is made from, and run its generator."
    yield from _not_by_hand("generated-files", "generated files", traits.generated_globs(), cure)
    lockfiles = sorted({os.path.basename(path) for path in traits.lockfiles()})
    yield from _not_by_hand("lock-files", "a lock file", lockfiles, "Have the package manager change it.")
    yield from _default_branch(traits)
