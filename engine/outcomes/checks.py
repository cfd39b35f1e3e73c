"""Tells which commands are checks: test, lint, type or build runners, and scripts that are named like them."""

import re
from fnmatch import fnmatchcase
from typing import NamedTuple

from hookledger.engine.outcomes.runners.base import CheckKind, Runner
from hookledger.engine.outcomes.runners.static import STATIC_RUNNERS
from hookledger.engine.outcomes.runners.tasks import GRADLE, MAKE, MAVEN, SCRIPT, SCRIPT_RUNNERS, TASK_RUNNERS, TURBO
from hookledger.engine.outcomes.runners.tests import TEST_RUNNERS
from hookledger.engine.shell.arguments import invocations_of
from hookledger.engine.shell.commands import SimpleCommand
from hookledger.engine.shell.dry_runs import dry_run_marks
from hookledger.engine.shell.programs import SHELLS
from hookledger.events import limits
from hookledger.events.lazy_patterns import lazy_pattern

RUNNERS = (*TEST_RUNNERS, *STATIC_RUNNERS)
_WORDS_BY_KIND: dict[CheckKind, str] = {
    "test": "test tests runtests unittest unittests pytest jest vitest spec specs e2e coverage ci",
    "lint": "lint linter eslint ruff clippy vet biome rubocop detekt ktlint checkstyle",
    "types": "types typecheck typechecks type typing tsc mypy pyright",
    "build": "build compile assemble all",
}
_KIND_BY_WORD = {word: kind for kind, words in _WORDS_BY_KIND.items() for word in words.split()}
# A task with one of these in its name prepares for a check, or never ends: `test:watch`, `clean-tests`.
_NOT_A_CHECK = frozenset("watch clean setup install seed generate gen create update deploy publish list data".split())  # noqa: SIM905
_TAKES_VALUE = frozenset(
    "-C -f -F -I -r -x -w -pl --filter --workspace --prefix --cwd --dir --directory --file --config "  # noqa: SIM905
    "-scheme -project -workspace -destination -configuration -testPlan -derivedDataPath".split()
)
_FLAGS_OF_PNPM = frozenset(["-r", "-w"])
_PYTHON = lazy_pattern(r"python[\d.]*|py|pypy3?|coverage")
_INTERPRETERS = SHELLS | {"node", "php"}
_RUN_WORDS = frozenset(["run", "run-script", "task", "run-many", "workspaces", "foreach", "recursive"])
_SHORTHANDS = frozenset(["npm", "pnpm", "yarn", "bun", "composer", "turbo", "nx", "mise"])  # They need no `run`.
_MANY_PACKAGES = frozenset(["--workspaces", "-ws", "-r", "--recursive", "workspaces", "--no-bail", "--parallel"])
_MANY_FILTERED = lazy_pattern(r" (?:--filter|-F)[ =](?:\S*(?:\*|\.\.\.|!|\./)|.* (?:--filter|-F)\b)")


def _by_program(*runners: Runner) -> dict[str, list[tuple[list[str], Runner]]]:
    table: dict[str, list[tuple[list[str], Runner]]] = {}
    for runner in runners:
        for program, *words in map(str.split, runner.commands.split(",")):
            table.setdefault(program, []).append((words, runner))
    return table


_KNOWN = _by_program(*RUNNERS)
_TASK_RUNNERS = {name: found[0][1] for name, found in _by_program(*TASK_RUNNERS, *SCRIPT_RUNNERS).items()}


class Check(NamedTuple):
    """A command as a run of a known runner or of a script."""

    runner: Runner
    kinds: tuple[CheckKind, ...]  # `make lint test` is two. Empty for a script whose name does not say.
    words: list[str]
    repeats: bool = False  # It runs a runner once for each package, and may go on after a failure.
    may_be_killed: bool = False  # It runs under `timeout`, which ends it without a word.


def check_of(command: SimpleCommand) -> Check | None:
    """Finds the runner or script that a command starts. None for any other, and for a help or collect-only run."""
    layers = [_without_interpreter([word.value for word in layer]) for layer in command.layers if layer]
    if not layers or command.scripts:
        return None
    if not (check := _innermost_check(layers) or _project_script(layers)):
        return None
    invocations = invocations_of(command)
    if any(mark for one in invocations if one.program == invocations[-1].program for mark in dry_run_marks(one)):
        return None
    if any(words[0] in ("timeout", "gtimeout") for words in layers):
        return check._replace(may_be_killed=True)
    return check


def _innermost_check(layers: list[list[str]]) -> Check | None:
    """Finds the check behind any wrappers, spelt with all its options: `pnpm -r test`, and not `pnpm test`."""
    checks = list(filter(None, map(check_in, layers)))
    return next((one for one in checks if (one.runner, one.kinds) == (checks[-1].runner, checks[-1].kinds)), None)


def _project_script(layers: list[list[str]]) -> Check | None:
    """Reads `./scripts/test`, `bash run.sh lint` and their kin."""
    for words in layers:
        if "=" not in words[0] and _is_project_script(words[0]):
            names = [words[0].rpartition("/")[2], *_operands(words)[:1]]
            return Check(SCRIPT, _kinds_named(names[:1]) or _kinds_named(names[1:]), words)
    return None


def check_in(words: list[str]) -> Check | None:
    """Finds the known runner or task runner that these words, which have no wrapper, start."""
    program, operands = words[0].rpartition("/")[2].partition("@")[0], _operands(words)
    if program.endswith(".py") and (program.startswith("test_") or program.endswith("_test.py")):
        program = "test_*.py"
    for needed, runner in _KNOWN.get(program, ()):
        globs = [word for word in needed if not word.startswith("-")]
        if any(word in words for word in runner.unless):
            continue
        has_options = all(word in words for word in needed if word.startswith("-"))
        if runner.kind and has_options and len(operands) >= len(globs) and all(map(fnmatchcase, operands, globs)):
            named = _kinds_named(_sessions(words)) if runner.is_script else ()
            return Check(runner, named or (runner.kind,), words)
    if program not in _TASK_RUNNERS:
        return None
    if _TASK_RUNNERS[program] in SCRIPT_RUNNERS:
        return _package_script(program, operands, words)
    return Check(_TASK_RUNNERS[program], _kinds_of_tasks(_TASK_RUNNERS[program], operands, words), words)


def _package_script(program: str, operands: list[str], words: list[str]) -> Check | None:
    """Reads `npm test`, `pnpm run lint`, `yarn workspace web test` and their kin."""
    if operands[:1] == ["workspace"]:
        operands = operands[2:]
    elif program == "mise" and operands[:1] == ["r"]:
        operands = operands[1:]
    names = [word for word in operands if word not in _RUN_WORDS]
    if program == "nx":
        names = _nx_targets(words) or names[:1]
    says_run = bool(operands) and operands[0] in _RUN_WORDS
    if not names or not (says_run or (program in _SHORTHANDS and names[0] != "ci")):
        return None
    if check := check_in(words[words.index(names[0], 1) :]) if names[0] in _KNOWN and names[0] in words[1:] else None:
        return check  # As in `yarn jest`.
    scripts = names if program in ("turbo", "nx") else names[:1]
    kinds = _kinds_named([{"t": "test", "check": "lint"}.get(name, name) for name in scripts])
    runner = _TASK_RUNNERS[program]
    repeats = program in ("nx", "lerna") or not _MANY_PACKAGES.isdisjoint(words)
    repeats |= runner is not TURBO and bool(_MANY_FILTERED.search(" ".join(words)[: limits.PATH]))
    return Check(runner, kinds, words, repeats) if kinds or says_run else None


def _nx_targets(words: list[str]) -> list[str]:
    """Returns the tasks in `nx affected -t lint,test build`."""
    found = re.search(r" (?:-t|--targets?)[ =]([\w:-]+(?:[, ]\w[\w:-]*)*)", " ".join(words)[: limits.NAME])
    return found[1].replace(",", " ").split() if found else []


def _kinds_of_tasks(runner: Runner, operands: list[str], words: list[str]) -> tuple[CheckKind, ...]:
    """Says what the targets of make, Gradle or the like check. By convention, `check` runs the tests."""
    tasks = ["test" if word == "check" else word for word in operands if "=" not in word and not word.isdecimal()]
    if runner is MAKE and not tasks:
        return ("build",)
    if words[0].rpartition("/")[2] == "rake" and len(words) == 1:
        return ("test",)
    if runner in (GRADLE, MAVEN):
        if {"build", "package", "verify", "install"}.intersection(tasks):
            tasks += "build", "test"
        if any(word.startswith(("-DskipTests", "-Dmaven.test.skip", "-x", "--exclude-task")) for word in words):
            return tuple(kind for kind in _kinds_named(tasks) if kind != "test")
    return _kinds_named(tasks)


def _kinds_named(names: list[str]) -> tuple[CheckKind, ...]:
    """Says what tasks check by their names. The first telling word decides: `test:unit`, `build-tests`, `unitTest`."""
    kinds: dict[CheckKind, None] = {}
    for name in names:
        parts = [part.lower() for part in re.findall(r"e2e|[A-Z]?[a-z]+", name)]
        telling = [_KIND_BY_WORD[part] for part in parts if part in _KIND_BY_WORD and (part != "all" or name == "all")]
        if telling[:2] in (["test", "types"], ["test", "lint"]):  # `test:types` runs no tests.
            del telling[0]
        if not telling and "check" in parts and not {"format", "fmt", "prettier", "spotless"}.isdisjoint(parts):
            telling = ["lint"]
        if telling and _NOT_A_CHECK.isdisjoint(parts):
            kinds[telling[0]] = None
    return tuple(kinds)


def _sessions(words: list[str]) -> list[str]:
    """Returns the environments that tox or nox is asked for. Those named after a Python version run the tests."""
    asked = [words[at] for at in range(1, len(words)) if words[at - 1] in ("-e", "-s", "--session")]
    return ["test" if re.match(r"py(\d|$)|3\.", name) else name for names in asked for name in names.split(",")]


def _operands(words: list[str]) -> list[str]:
    """Returns the words after the program that are neither options nor their values."""
    takes_value = _TAKES_VALUE - _FLAGS_OF_PNPM if words[0] in ("pnpm", "make") else _TAKES_VALUE
    return [
        words[at]
        for at in range(1, len(words))
        if not words[at].startswith(("-", "+")) and words[at - 1] not in takes_value
    ]


def _without_interpreter(words: list[str]) -> list[str]:
    """Takes off `python -m`, `bash` and the like, so that the module or script comes first."""
    program = words[0].rpartition("/")[2]
    if _PYTHON.fullmatch(program) and "-m" in words[1:-1]:
        return _without_interpreter(words[words.index("-m") + 1 :]) if words.count("-m") < 4 else words
    if (_PYTHON.fullmatch(program) or program in _INTERPRETERS) and words[1:] and not words[1].startswith("-"):
        return [words[1] if "/" in words[1] else f"./{words[1]}", *words[2:]] if "--test" not in words else words
    return words


def _is_project_script(program: str) -> bool:
    return "/" in program and not program.startswith(("/bin/", "/usr/")) and "venv/" not in program
