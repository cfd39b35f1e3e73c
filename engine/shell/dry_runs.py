"""The options with which a program only prints help, its version, or what it would do."""

from collections.abc import Iterator

from hookledger.engine.shell.arguments import Invocation
from hookledger.engine.shell.option_syntax import OWN_SUBCOMMANDS, table

# Those under "" mean the same in any program.
_OPTIONS = table(
    {
        "": "--help --dry-run --dryrun --collect-only",
        "pytest, py.test": "--co --collectonly --fixtures --markers --setup-plan --setup-only",
        "jest": "--listTests --showConfig --clearCache",
        "npm, pnpm, yarn, bun": "--listTests --showConfig --list",
        "tox": "-l -a --listenvs --notest",
        "nox": "-l --list-sessions",
        "just": "-n -l --show",
        "playwright, tox, nox, just, task, cargo test, cargo nextest": "--list",
        "cargo test, cargo bench, cargo nextest": "--list --no-run",
        "go test": "-list -c -n",
        "tsc": "--showConfig --listFilesOnly --init -v",
        "eslint": "--print-config",
        "ruff": "--show-settings --show-files",
        "phpunit, dotnet test": "--list-tests",
        "ctest": "-N --show-only",
        "make": "-n -q -t --just-print --recon",
        "terraform, tofu, terragrunt": "-refresh-only",
        "pulumi": "--preview-only",
        "git filter-repo": "--analyze",
        "semantic-release, release-it": "-d --release-version --changelog",
        "goreleaser": "--snapshot",
        "rake, rails": "-T -D --tasks --describe",
        "gradle, gradlew": "-m",
        "rsync, git clean, git push, git add, git rm, git mv, git prune, cargo publish": "-n",
        "git apply, ansible-playbook": "--check",
        "apt, apt-get": "-s --simulate",
    }
)
_SUBCOMMANDS = table(
    {
        "vitest": "list init",
        "tox": "list config",
        "gradle, gradlew": "help tasks",
        "git, go, cargo, npm, pnpm, yarn, docker, kubectl, helm, gh, uv, pip": "help",
    }
)
_ALONE = ("-v", "-V", "version", "help")  # These count only as a program's single word.
_H_IS_NOT_HELP = table({"": "ls du df free sort tar rsync ln cp chown chmod grep shutdown"})[""]
_TURNED_OFF = ("false", "none", "0", "no")


def dry_run_marks(invocation: Invocation) -> Iterator[str]:
    """Yields each option or word that keeps a command from doing its work."""
    program, words = invocation.program, invocation.words
    names = _OPTIONS[""].union(_OPTIONS.get(program, ()), _OPTIONS.get(f"{program} {invocation.subcommand}", ()))
    passes_on = program in OWN_SUBCOMMANDS or program == "cargo"  # What follows `--` goes to the script.
    has_options = invocation.options or any(word.value in names for word in words)
    for name in sorted(names) if has_options else ():
        values = [option.value if option.takes_value else None for option in invocation.named(name)]
        is_on = any(value is None or value.value.lower() not in _TURNED_OFF for value in values)
        if is_on or (passes_on and not values and any(word.value == name for word in words)):
            yield name
    # With a value, these name a release and a host.
    if any(option.value is None for option in invocation.named("--version")):
        yield "--version"
    if program not in _H_IS_NOT_HELP and any(option.value is None for option in invocation.named("-h")):
        yield "-h"
    if invocation.subcommand in _SUBCOMMANDS.get(program, ()):
        yield invocation.subcommand
    elif program == "aws" and words and words[-1].value == "help":
        yield "help"
    elif len(words) == 1 and words[0].value in _ALONE and _asks_alone(program, words[0].value):
        yield words[0].value


def _asks_alone(program: str, word: str) -> bool:
    """Tells whether a lone word asks for help or the version. To a test runner, `-v` means verbose."""
    if word == "-v":
        return program in OWN_SUBCOMMANDS or program in ("node", "ruby", "php", "docker", "eslint", "git", "make")
    return word == "-V" or program not in ("rm", "cat", "touch", "mkdir", "make")
