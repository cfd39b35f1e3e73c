"""What programs do with their arguments: run them, hand them to a shell, print them or only search for them."""

import re
from collections.abc import Iterator

from msgspec import Struct

from hookledger.engine.shell.syntax import HIDDEN, Word, unescape

SHELLS = frozenset(["sh", "bash", "zsh", "dash", "ksh", "ash", "fish"])
_ASSIGNMENT = re.compile(r"[A-Za-z_]\w*\+?=")
_COMMAND_FLAG = re.compile(r"-[a-zA-Z]*c[a-zA-Z]*|--command")
_MESSAGE_FLAG = re.compile(r"-[a-z]{0,3}m|--(?:message|title|body|grep|notes)")
_DATABASE_CLIENTS = frozenset(["psql", "mysql", "mariadb", "sqlite3", "duckdb", "mongosh", "redis-cli"])


class Wrapper(Struct, frozen=True):
    """How a program that runs another command, such as `sudo` or `npx`, takes its arguments.

    `value_options` options take the next word, and `operands` words precede the command. The value of a `script` option
    goes to a shell, and so does the whole command if the wrapper `joins` it.
    """

    value_options: str = ""
    operands: int = 0
    script: str = ""
    joins: bool = False


_RUNNER = Wrapper("-p --package -w --workspace --filter", script="-c --call")
_CONTAINER = Wrapper(
    "-e --env --env-file -u --user -w --workdir -v --volume -p --publish --name --network --platform --entrypoint "
    "--mount -m --memory -l --label",
    operands=1,
)
_WRAPPERS = {
    **dict.fromkeys(["command", "builtin", "nohup", "setsid", "busybox", "coproc", "unbuffer", "chronic"], Wrapper()),
    **dict.fromkeys(["{", "!", "if", "then", "else", "do", "while", "until"], Wrapper()),  # As after `time`.
    **dict.fromkeys(["npx", "bunx", "pnpx", "bun x", "npm exec", "npm x", "pnpm exec", "pnpm dlx"], _RUNNER),
    **dict.fromkeys(["yarn dlx", "yarn exec", "bundle exec", "poetry run", "pipenv run", "pipx run"], _RUNNER),
    **dict.fromkeys(["uv run", "uvx"], Wrapper("--with --from -p --python --project --directory --extra --group")),
    **dict.fromkeys(["docker exec", "docker run", "podman exec", "podman run"], _CONTAINER),
    **dict.fromkeys(["sudo", "doas"], Wrapper("-u -g -h -p -C -D -R -T -U -r -t --user --group --chdir --prompt")),
    **dict.fromkeys(["timeout", "gtimeout"], Wrapper("-s -k --signal --kill-after", operands=1)),
    "kubectl exec": Wrapper("-n --namespace -c --container", operands=1),
    "env": Wrapper("-u -C --unset --chdir", script="-S --split-string"),
    **dict.fromkeys(["docker compose exec", "docker-compose exec"], _CONTAINER),
    **dict.fromkeys(["tmux new", "tmux new-session", "tmux new-window"], Wrapper("-s -n -c -t -e -x -y", joins=True)),
    "cross-env": Wrapper(),
    "dotenv": Wrapper("-e -v -c"),
    "direnv exec": Wrapper(operands=1),
    "conda run": Wrapper("-n -p --name --prefix --cwd"),
    "nodemon": Wrapper("-w -e -i --watch --ext --ignore", script="-x --exec"),
    "time": Wrapper("-f -o --format --output"),
    "nice": Wrapper("-n --adjustment"),
    "ionice": Wrapper("-c -n"),
    "stdbuf": Wrapper("-i -o -e"),
    "caffeinate": Wrapper("-t -w"),
    "exec": Wrapper("-a"),
    "xargs": Wrapper("-a -d -E -I -J -L -n -P -s --arg-file --delimiter --max-args --max-procs"),
    "chroot": Wrapper(operands=1),
    "taskset": Wrapper(operands=1),
    "flock": Wrapper("-w -E --timeout", operands=1, script="-c --command"),
    "su": Wrapper("-s -g", operands=1, script="-c -lc --command"),
    "eval": Wrapper(joins=True),
    "watch": Wrapper("-n --interval", joins=True),
    "ssh": Wrapper("-b -c -D -E -e -F -i -J -L -l -m -O -o -p -R -S -W -w", operands=1, joins=True),
}
# Their commands use another machine's files.
ELSEWHERE = frozenset(["ssh", "docker", "docker-compose", "podman", "kubectl", "chroot"])
# Programs whose own options come before the subcommand, and those options that take the next word.
_BEFORE_SUBCOMMAND = {
    "git": "-C -c --git-dir --work-tree --namespace",
    "docker": "-H -c -l --host --context --config --log-level",
    "kubectl": "-n -s --namespace --context --kubeconfig --cluster --server",
    "terraform": "",
    "make": "-C -f --directory --file",
}


def program_of(words: list[Word]) -> str:
    """The name of a command's program, without its folder."""
    return words[0].value.rpartition("/")[2]


def unwrap(words: list[Word]) -> tuple[list[list[Word]], str]:
    """The commands that this one stands for or runs, one layer down, and any text that it hands to a shell."""
    first, program = words[0], program_of(words)
    if "=" in first.value and _ASSIGNMENT.match(first.value):
        start = next((at for at, word in enumerate(words) if not _ASSIGNMENT.match(word.value)), len(words))
        return [words[start:]], ""
    if program and program != first.value:
        return [[Word(program, first.shown.rpartition("/")[2], first.exact), *words[1:]]], ""
    if len(words) == 1:
        return [], ""
    return _unwrap_arguments(program, words)


def _unwrap_arguments(program: str, words: list[Word]) -> tuple[list[list[Word]], str]:
    """Does `unwrap` for a command that starts with a bare program name and has arguments."""
    first, second = words[0], words[1].value
    if program in SHELLS:
        return [], _shell_script(words)
    if program == "trap":
        return [], words[2].value if second == "--" and len(words) > 2 else second
    if program == "find":
        return list(_find_actions(words)), ""
    if program == "command" and second in ("-v", "-V"):
        return [], ""
    if program in _BEFORE_SUBCOMMAND and second.startswith("-"):
        rest = words[_skip_options(words, 1, Wrapper(_BEFORE_SUBCOMMAND[program])) :]
        return [[first, *rest]] if rest else [], ""
    if program == "concurrently":
        scripts = words[_skip_options(words, 1, Wrapper("-n -c -p -m -s --names --prefix --prefix-colors")) :]
        return [], "\n".join(word.value for word in scripts if not word.value.startswith("-"))
    name = program
    for length, word in enumerate(words[1:4], 1):
        if wrapper := _WRAPPERS.get(name):
            return _unwrap_wrapper(words, length, wrapper)
        name += f" {word.value}"
    return [], ""


def _shell_script(words: list[Word]) -> str:
    """The script that a shell is given with `-c`, or "" if there is none."""
    flag = next((at for at, word in enumerate(words) if _COMMAND_FLAG.fullmatch(word.value)), len(words))
    script = _skip_options(words, flag + 1, Wrapper("-o -O"))
    return words[script].value if script < len(words) else ""


def runs_input(words: list[Word]) -> bool:
    """Whether the command runs what it reads on standard input."""
    program = program_of(words)
    if program in SHELLS or program in ("source", "."):
        start = _skip_options(words, 1, Wrapper("-o -O -eo -euo -euxo"))
        options = [word.value for word in words[1:start]]
        if any(_COMMAND_FLAG.fullmatch(option) or option == "-n" for option in options):
            return False
        return start == len(words) or "-s" in options or words[start].value == "/dev/stdin"
    return program in ("ssh", "su", "sudo") and unwrap(words) == ([[]], "")


def runs_queries(words: list[Word]) -> bool:
    """Whether the command executes its quoted text and input, which are then no mere mention."""
    return program_of(words) in _DATABASE_CLIENTS


def output_of(words: list[Word], stdin: str) -> str:
    """What the command prints, where that is plain from its words or its standard input. Otherwise ""."""
    program = program_of(words)
    if program in ("cat", "tee"):
        return stdin
    if program not in ("echo", "printf"):
        return ""
    values = [word.value for word in words[_skip_options(words, 1, Wrapper()) :]]
    if program == "echo" or not values:
        return " ".join(values).replace("\\n", "\n")
    rest = iter(values[1:])
    first = re.sub("%[sb]", lambda _: next(rest, ""), unescape(values[0]))
    return "\n".join([first, *rest])


def hide_mentions(words: list[Word]) -> None:
    """Hides the single words that are plainly prose: a quoted message, and the name given to a new branch."""
    git = program_of(words) == "git"
    creates_branch = git and len(words) > 1 and words[1].value in ("checkout", "switch")
    for at in range(2, len(words)):
        word, flag = words[at], words[at - 1].value
        message = word.quoted and word.exact and (git or flag.startswith("--")) and _MESSAGE_FLAG.fullmatch(flag)
        if message or (creates_branch and flag in ("-b", "-c")):
            word.shown = HIDDEN


def _unwrap_wrapper(words: list[Word], start: int, wrapper: Wrapper) -> tuple[list[list[Word]], str]:
    """Does `unwrap` for a known wrapper whose own arguments begin at `start`."""
    start = _skip_options(words, start, wrapper)
    scripts = wrapper.script.split()
    if wrapper.operands and start < len(words) and words[start].value not in scripts:
        start = _skip_options(words, start + wrapper.operands, wrapper)
    rest = words[start:]
    if rest and rest[0].value in scripts:
        return [], " ".join(word.value for word in rest[1:])
    if rest and wrapper.joins:
        return [], " ".join(word.value for word in rest)
    if rest and wrapper is _RUNNER and (version := rest[0].shown.find("@", 1)) > 0:
        rest[0] = Word(rest[0].shown[:version], rest[0].shown[:version])
    return [rest], ""


def _skip_options(words: list[Word], at: int, wrapper: Wrapper) -> int:
    """The index of the first word from `at` on that is neither an option nor an option's value."""
    value_options, scripts = wrapper.value_options.split(), wrapper.script.split()
    while at < len(words) and (option := words[at].value).startswith("-") and option not in scripts:
        if option == "--":
            return at + 1
        # In a cluster such as `-Eu root`, the last letter takes the value, unless an earlier one took the rest.
        cluster = option[1:].isalpha() and [f"-{letter}" in value_options for letter in option[1:8]]
        at += 2 if option in value_options or (cluster and cluster[-1] and not any(cluster[:-1])) else 1
    return min(at, len(words))


def _find_actions(words: list[Word]) -> Iterator[list[Word]]:
    """Yields the commands that `find` runs with `-exec` and the like."""
    start = 0
    for at, word in enumerate(words):
        if not start and word.value in ("-exec", "-execdir", "-ok", "-okdir"):
            start = at + 1
        elif start and word.value in (";", "+"):
            yield words[start:at]
            start = 0
    if start:
        yield words[start:]
