"""What is known about programs, as tables: which ones run other commands, and what each does to the files it is given.

A list of options or names is one string, split at spaces. A name may go on with subcommands, as `git rm` does.
"""

import re
from typing import Literal, TypeVar

from msgspec import Struct

from hookledger.engine.shell.words import Word
from hookledger.events.calls import Access

_Row = TypeVar("_Row")
_VERSIONED = re.compile(r"(python|pypy)[\d.]+")


def program_of(words: list[Word]) -> str:
    """The name of a command's program, without its folder."""
    return words[0].value.rpartition("/")[2]


def without_version(program: str) -> str:
    """The name under which a program is listed here: `python3.12` is `python`."""
    return "python" if program.startswith("py") and _VERSIONED.fullmatch(program) else program


def _each(names: str, row: _Row) -> dict[str, _Row]:
    """Gives the same row to each of some names, which are separated by commas."""
    return dict.fromkeys(names.split(", "), row)


def _names(names: str) -> frozenset[str]:
    return frozenset(names.split())


# Programs that run other commands

SHELLS = _names("sh bash zsh dash ksh ash fish")
DATABASE_CLIENTS = _names("psql mysql mariadb sqlite3 duckdb mongosh redis-cli")


class Wrapper(Struct, frozen=True):
    """How a program that runs another command, such as `sudo` or `npx`, takes its arguments."""

    value_options: str = ""  # These take the next word.
    operands: int = 0  # Words that precede the command.
    script: str = ""  # Options whose value goes to a shell.
    joins: bool = False  # The whole command goes to a shell.
    folder: str = ""  # Options whose value is the folder to run in.
    is_remote: bool = False  # The command uses another machine's files.
    takes_package: bool = False  # The command may have a version, as in `vite@5`.


_RUNNER = Wrapper("-p --package -w --workspace --filter --spec --from", script="-c --call", takes_package=True)
_UV_OPTIONS = (
    "--with --with-requirements --with-editable --from -p --python --project --extra --group --package --env-file"
)
_CONTAINER_OPTIONS = (
    "-e --env --env-file -u --user -w --workdir -v --volume -p --publish --name --network --platform --entrypoint "
    "--mount -m --memory -l --label --index"
)
_SUDO_OPTIONS = "-u -g -h -p -C -R -T -U -r -t --user --group --prompt"
WRAPPERS = {
    **_each("command, builtin, nohup, setsid, busybox, coproc, unbuffer, chronic, cross-env, corepack", Wrapper()),
    **_each("{, !, if, then, else, do, while, until", Wrapper()),  # As after `time`.
    **_each("npx, bunx, pnpx, bun x, npm exec, npm x, pnpm exec, pnpm dlx, yarn dlx, yarn exec", _RUNNER),
    **_each("bundle exec, poetry run, pipenv run, pipx run, pdm run, hatch run, rye run, composer exec", _RUNNER),
    **_each("uv run, uvx, uv tool run", Wrapper(_UV_OPTIONS, folder="--directory", takes_package=True)),
    **_each("docker exec, docker run, podman exec, podman run", Wrapper(_CONTAINER_OPTIONS, 1, is_remote=True)),
    **_each("docker compose exec, docker compose run", Wrapper(_CONTAINER_OPTIONS, 1, is_remote=True)),
    **_each("docker-compose exec, docker-compose run", Wrapper(_CONTAINER_OPTIONS, 1, is_remote=True)),
    **_each("sudo, doas", Wrapper(_SUDO_OPTIONS, folder="-D --chdir")),
    **_each("timeout, gtimeout", Wrapper("-s -k --signal --kill-after", operands=1)),
    **_each("tmux new, tmux new-session, tmux new-window", Wrapper("-s -n -t -e -x -y", joins=True, folder="-c")),
    **_each("conda run, mamba run, micromamba run", Wrapper("-n -p --name --prefix", folder="--cwd")),
    **_each("op run, doppler run, dotenvx run", Wrapper("-f -p -c --env-file --project --config")),
    **_each("direnv exec, taskset, aws-vault exec, rustup run", Wrapper(operands=1)),
    **_each("eval, git submodule foreach", Wrapper(joins=True)),
    **_each("pwsh, powershell", Wrapper("-ExecutionPolicy -File", script="-c -Command -command")),
    "kubectl exec": Wrapper("-n --namespace -c --container", operands=1, is_remote=True),
    "ssh": Wrapper("-b -c -D -E -e -F -i -J -L -l -m -O -o -p -R -S -W -w", operands=1, joins=True, is_remote=True),
    "chroot": Wrapper(operands=1, is_remote=True),
    "env": Wrapper("-u --unset", script="-S --split-string", folder="-C --chdir"),
    "dotenv": Wrapper("-e -v -c"),
    "pixi run": Wrapper("-e --environment --manifest-path"),
    "coverage run": Wrapper("--source --rcfile --include --omit --data-file"),
    "xvfb-run": Wrapper("-n -s -e -f"),
    "nodemon": Wrapper("-w -e -i --watch --ext --ignore", script="-x --exec"),
    "time": Wrapper("-f -o --format --output"),
    "nice": Wrapper("-n --adjustment"),
    "ionice": Wrapper("-c -n"),
    "stdbuf": Wrapper("-i -o -e"),
    "caffeinate": Wrapper("-t -w"),
    "exec": Wrapper("-a"),
    "xargs": Wrapper("-a -d -E -I -J -L -n -P -s --arg-file --delimiter --max-args --max-procs"),
    "flock": Wrapper("-w -E --timeout", operands=1, script="-c --command"),
    "su": Wrapper("-s -g", operands=1, script="-c -lc --command"),
    "watch": Wrapper("-n --interval", joins=True),
}
CONCURRENTLY = Wrapper("-n -c -p -m -s --names --prefix --prefix-colors")

# Programs whose own options come before their subcommand.
_COMPOSE = Wrapper("-f --file -p --project-name --profile --env-file --project-directory")
OWN_OPTIONS = {
    **_each("docker compose, docker-compose", _COMPOSE),
    **_each("terraform, tofu", Wrapper(folder="-chdir")),
    **_each("yarn, bun", Wrapper("--filter", folder="--cwd")),
    **_each("go, cargo", Wrapper("--config -Z --color", folder="-C")),
    "git": Wrapper("-c --git-dir --work-tree --namespace", folder="-C"),
    "docker": Wrapper("-H -c -l --host --context --config --log-level"),
    "kubectl": Wrapper("-n -s --namespace --context --kubeconfig --cluster --server"),
    "make": Wrapper("-f --file", folder="-C --directory"),
    "pnpm": Wrapper("-F --filter --reporter", folder="-C --dir"),
    "npm": Wrapper("-w --workspace --loglevel --registry", folder="-C --prefix"),
    "uv": Wrapper("--project --cache-dir --config-file", folder="--directory"),
    "poetry": Wrapper("-P --project", folder="-C --directory"),
}
FOLDER_ANYWHERE = _names("make npm pnpm")  # These take their folder after the subcommand too.
# pnpm, yarn and bun run an installed program by its bare name. Other names are taken for the project's scripts.
PACKAGE_MANAGERS = _names("pnpm yarn bun")
PACKAGE_PROGRAMS = _names(
    "vitest jest mocha playwright cypress tsc tsx eslint prettier biome oxlint stylelint prisma drizzle-kit knex "
    "rimraf turbo nx next vite changeset wrangler vercel cdk"
)


class Interpreter(Struct, frozen=True):
    """How a language's program is given something to run: a file, a module or the code itself."""

    value_options: str = ""
    code: str = ""  # Options whose value is code.
    module: str = ""  # The option whose value is a module to run.


INTERPRETERS = {
    **_each("python, py", Interpreter("-W -X", "-c", "-m")),
    **_each("node, tsx, ts-node", Interpreter("-r --require --import --env-file --input-type", "-e -p --eval --print")),
    "ruby": Interpreter("-I -r", "-e"),
    "php": Interpreter("-d", "-r"),
}

# Variables that hosts set to the project's root.
PROJECT_VARIABLES = _names("CLAUDE_PROJECT_DIR GEMINI_PROJECT_DIR CURSOR_PROJECT_DIR CODEX_PROJECT_DIR")
TEMPORARY_VARIABLES = _names("TMPDIR TEMP TMP")


# Programs that use files


class FileUsage(Struct, frozen=True):
    """How a program's arguments name files, and what it does to them. With no `access`, it only may read them."""

    access: Access | None = "read"
    value_options: str = ""  # These take the next word.
    script: str = ""  # Options that give its pattern or script. Without one, the first operand is that.
    writes_with: str = ""  # Options with which it writes its operands.
    idle_with: str = ""  # Options with which it changes nothing.
    recursive_with: str = ""  # Options with which a folder stands for all that is in it.
    is_recursive: bool = False  # It always does.
    appends_with: str = ""
    outputs: str = ""  # Options whose value is a file that it writes.
    globs: str = ""  # Options whose value picks files, by name, in the folders that it is given.
    role: Literal["", "search", "format", "copy", "move"] = ""


def _formatter(writes_with: str = "", idle_with: str = "", value_options: str = "") -> FileUsage:
    """Describes a formatter, which rewrites its files unless it needs an option to do so."""
    access: Access | None = None if writes_with else "write"
    value_options += " --config --line-length --exclude --ignore-path"
    return FileUsage(access, value_options, writes_with=writes_with, idle_with=idle_with, role="format")


_CONTEXT = "-A -B -C -m --max-count --context --after-context --before-context"
_PATTERN = "-e --regexp -f --file"
_RIPGREP = _CONTEXT + " -t -T -r -j -M -E -d --type --replace --sort --max-depth"
_COPY = "-t --target-directory -S --suffix"
_RSYNC = "-e -f --rsh --exclude --include --filter --exclude-from --files-from --chmod --chown --port"
_JQ = FileUsage("read", "--indent", "-f --from-file")
FILE_USAGES = {
    **_each("cat, tac, less, more, wc, cmp, strings, source, ., sha256sum", FileUsage()),
    **_each("head, tail", FileUsage("read", "-n -c --lines --bytes")),
    **_each("awk, gawk", FileUsage("read", "-F -v", "-f")),
    **_each("sed, gsed", FileUsage("read", "-l", "-e --expression -f --file", writes_with="-i --in-place")),
    "perl": FileUsage("read", "-I", "-e -E", writes_with="-i"),
    "jq": _JQ,
    "yq": FileUsage(None, "-o -p -I", "--from-file", writes_with="-i --inplace"),
    "bat": FileUsage("read", "-l -r --language --line-range --style"),
    "nl": FileUsage("read", "-b -n -s -w -v -i"),
    "od": FileUsage("read", "-A -t -N -j"),
    "xxd": FileUsage("read", "-l -s -c -g"),
    "hexdump": FileUsage("read", "-n -s -e"),
    "base64": FileUsage("read", "-w"),
    "cut": FileUsage("read", "-d -f -c -b"),
    "sort": FileUsage("read", "-k -t -S -T", outputs="-o --output"),
    "diff": FileUsage("read", "-U -C -x -I --label"),
    # Searches
    **_each(
        "grep, egrep, fgrep",
        FileUsage("read", _CONTEXT + " -d -D --exclude --exclude-dir", _PATTERN, globs="--include", role="search"),
    ),
    **_each("rg, ag", FileUsage("read", _RIPGREP, _PATTERN, globs="-g --glob --iglob", role="search")),
    "git grep": FileUsage(None, _CONTEXT, _PATTERN, role="search"),
    # Writes and deletions
    "tee": FileUsage("write", appends_with="-a --append"),
    "sponge": FileUsage("write", appends_with="-a"),
    "touch": FileUsage("write", "-d -r -t"),
    "truncate": FileUsage("write", "-s -r --size"),
    "rm": FileUsage("delete", recursive_with="-r -R --recursive"),
    **_each("unlink, rmdir", FileUsage("delete")),
    **_each("rimraf, trash, trash-put, del-cli", FileUsage("delete", is_recursive=True)),
    "shred": FileUsage("delete", "-n -s"),
    "git rm": FileUsage("delete", idle_with="--cached -n --dry-run", recursive_with="-r"),
    # Copies
    "cp": FileUsage("read", _COPY, recursive_with="-r -R -a --recursive --archive", role="copy"),
    "ln": FileUsage("read", _COPY, role="copy"),
    "install": FileUsage("read", _COPY + " -m -o -g --mode", idle_with="-d", role="copy"),
    "rsync": FileUsage(
        None, _RSYNC, idle_with="-n --dry-run", recursive_with="-r -a --recursive --archive", role="copy"
    ),
    "scp": FileUsage(None, "-i -P -o -F -J -l -c", recursive_with="-r", role="copy"),
    **_each("mv", FileUsage("delete", _COPY, is_recursive=True, role="move")),
    "git mv": FileUsage("delete", idle_with="-n --dry-run", is_recursive=True, role="move"),
    # Formatters
    **_each("ruff format, black, isort, rustfmt, cargo fmt", _formatter(idle_with="--check --diff --check-only")),
    **_each(
        "go fmt, deno fmt, dprint fmt, terraform fmt, tofu fmt, mix format", _formatter(idle_with="--check -check")
    ),
    **_each("prettier", _formatter("--write -w", value_options="--parser --plugin --log-level")),
    **_each("gofmt, goimports, gofumpt, shfmt", _formatter("-w", value_options="-i -r")),
    **_each("eslint, stylelint, oxlint", _formatter("--fix", value_options="-c -f --ext --max-warnings --rule")),
    **_each("ruff check", _formatter("--fix --fix-only", "--diff", "--select --ignore --output-format")),
    **_each("biome format, biome check, biome lint", _formatter("--write --fix --apply")),
    **_each("clang-format, autopep8, yapf", _formatter("-i --in-place")),
    "rubocop": _formatter("-a -A -x --autocorrect --autocorrect-all"),
}
PATCHERS = frozenset(["apply_patch", "applypatch"])

# What these are given is no program, although they do not plainly read or write it.
NAME_TAKERS = _names("cd pushd ls tree du mkdir find which man")
FILE_TOOLS = _names("git stat file chmod chown test [ vi vim nvim nano code")
