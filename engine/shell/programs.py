"""What is known about programs, as tables: which ones run other commands, and how. `file_programs` has their files.

A list of options or names is one string, split at spaces. A name may go on with subcommands, as `git rm` does.
"""

from typing import TypeVar

from msgspec import Struct

from hookledger.engine.shell.words import Word
from hookledger.events.lazy_patterns import lazy_pattern

_Row = TypeVar("_Row")
_VERSIONED = lazy_pattern(r"(python|pypy)[\d.]+")


def program_of(words: list[Word]) -> str:
    """The name of a command's program, without its folder."""
    return words[0].value.rpartition("/")[2]


def without_version(program: str) -> str:
    """The name under which a program is listed here: `python3.12` is `python`."""
    return "python" if program.startswith("py") and _VERSIONED.fullmatch(program) else program


def each(names: str, row: _Row) -> dict[str, _Row]:
    """Gives the same row to each of some names, which are separated by commas."""
    return dict.fromkeys(names.split(", "), row)


def name_set(names: str) -> frozenset[str]:
    return frozenset(names.split())


SHELLS = name_set("sh bash zsh dash ksh ash fish")
DATABASE_CLIENTS = name_set("psql mysql mariadb sqlite3 duckdb mongosh redis-cli")


class Wrapper(Struct, frozen=True):
    """How a program that runs another command, such as `sudo` or `npx`, takes its arguments."""

    value_options: str = ""  # These take the next word.
    operands: int = 0  # Words that precede the command.
    script: str = ""  # Options whose value goes to a shell.
    joins: bool = False  # The whole command goes to a shell.
    folder: str = ""  # Options whose value is the folder to run in.
    is_remote: bool = False  # The command uses another machine's files.
    takes_package: bool = False  # The command may have a version, as in `vite@5`.
    marker: str = ""  # The command comes after one of these words.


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
    **each("command, builtin, nohup, setsid, busybox, coproc, unbuffer, chronic, cross-env, corepack", Wrapper()),
    **each("microk8s, k3s", Wrapper()),
    **each("{, !, if, then, else, do, while, until", Wrapper()),  # As after `time`.
    **each("npx, bunx, pnpx, bun x, npm exec, npm x, pnpm exec, pnpm dlx, yarn dlx, yarn exec", _RUNNER),
    **each("bundle exec, poetry run, pipenv run, pipx run, pdm run, hatch run, rye run, composer exec", _RUNNER),
    **each("uv run, uvx, uv tool run", Wrapper(_UV_OPTIONS, folder="--directory", takes_package=True)),
    **each("docker exec, docker run, podman exec, podman run", Wrapper(_CONTAINER_OPTIONS, 1, is_remote=True)),
    **each("docker compose exec, docker compose run", Wrapper(_CONTAINER_OPTIONS, 1, is_remote=True)),
    **each("docker-compose exec, docker-compose run", Wrapper(_CONTAINER_OPTIONS, 1, is_remote=True)),
    **each("sudo, doas", Wrapper(_SUDO_OPTIONS, folder="-D --chdir")),
    **each("timeout, gtimeout", Wrapper("-s -k --signal --kill-after", operands=1)),
    **each("tmux new, tmux new-session, tmux new-window", Wrapper("-s -n -t -e -x -y", joins=True, folder="-c")),
    **each("conda run, mamba run, micromamba run", Wrapper("-n -p --name --prefix", folder="--cwd")),
    **each("op run, doppler run, dotenvx run", Wrapper("-f -p -c --env-file --project --config")),
    **each("direnv exec, taskset, aws-vault exec, rustup run", Wrapper(operands=1)),
    **each("eval, git submodule foreach", Wrapper(joins=True)),
    **each("pwsh, powershell", Wrapper("-ExecutionPolicy -File", script="-c -Command -command")),
    "kubectl exec": Wrapper("-n --namespace -c --container --context", operands=1, is_remote=True),
    "ssh": Wrapper("-b -c -D -E -e -F -i -J -L -l -m -O -o -p -R -S -W -w", operands=1, joins=True, is_remote=True),
    **each("heroku run, railway run", Wrapper("-a -r -s -e --app --remote --service --environment", is_remote=True)),
    "fly ssh console": Wrapper("-a -u --app --user", script="-C --command", is_remote=True),
    **each("nix develop, nix shell", Wrapper(marker="-c --command")),
    **each("mise exec, mise x", Wrapper(marker="--")),
    **each("fvm, sail", Wrapper()),
    "chroot": Wrapper(operands=1, is_remote=True),
    "env": Wrapper("-u --unset", script="-S --split-string", folder="-C --chdir"),
    "sshpass": Wrapper("-p -f -d -P"),
    **each("dotenv, godotenv", Wrapper("-e -v -c -f")),
    "env-cmd": Wrapper("-f -e -r --file --environments --rc-file"),
    "pixi run": Wrapper("-e --environment --manifest-path"),
    "coverage run": Wrapper("--source --rcfile --include --omit --data-file"),
    **each("c8, nyc", Wrapper("-r -x -n --reporter --exclude --include")),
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
    **each("docker compose, docker-compose", _COMPOSE),
    **each("terraform, tofu", Wrapper(folder="-chdir")),
    **each("yarn, bun", Wrapper("--filter -e --eval --print", folder="--cwd")),
    **each("go, cargo", Wrapper("--config -Z --color", folder="-C")),
    "git": Wrapper("-c --git-dir --work-tree --namespace", folder="-C"),
    "docker": Wrapper("-H -c -l --host --context --config --log-level"),
    "kubectl": Wrapper("-n -s --namespace --context --kubeconfig --cluster --server"),
    "make": Wrapper("-f --file", folder="-C --directory"),
    "pnpm": Wrapper("-F --filter --reporter", folder="-C --dir"),
    "npm": Wrapper("-w --workspace --loglevel --registry", folder="-C --prefix"),
    "uv": Wrapper("--project --cache-dir --config-file", folder="--directory"),
    "poetry": Wrapper("-P --project", folder="-C --directory"),
}
FOLDER_ANYWHERE = name_set("make npm pnpm")  # These take their folder after the subcommand too.
# pnpm, yarn and bun run an installed program by its bare name. Other names are taken for the project's scripts.
PACKAGE_MANAGERS = name_set("pnpm yarn bun")
PACKAGE_PROGRAMS = name_set(
    "vitest jest mocha playwright cypress tsc tsx eslint prettier biome oxlint stylelint prisma drizzle-kit knex "
    "rimraf turbo nx next vite changeset wrangler vercel cdk cdktf sst serverless supabase lerna "
    "sequelize sequelize-cli typeorm"
)
# Packages whose program has another name.
PACKAGE_ALIASES = {"aws-cdk": "cdk", "cdktf-cli": "cdktf", "firebase-tools": "firebase", "netlify-cli": "netlify"}
PACKAGE_ALIASES |= {"@changesets/cli": "changeset", "@railway/cli": "railway"}


class Interpreter(Struct, frozen=True):
    """How a language's program is given something to run: a file, a module or the code itself."""

    value_options: str = ""
    code: str = ""  # Options whose value is code.
    module: str = ""  # The option whose value is a module to run.
    comment: str = "#"


_NODE_OPTIONS = "-r --require --import --env-file --input-type"
INTERPRETERS = {
    **each("python, py", Interpreter("-W -X", "-c", "-m")),
    **each("node, tsx, ts-node", Interpreter(_NODE_OPTIONS, "-e -p --eval --print", comment="//")),
    "ruby": Interpreter("-I -r", "-e"),
    "php": Interpreter("-d", "-r"),
}
# These take code too, but what else they are given is a subcommand or a file to change.
EVALUATORS = {
    "perl": Interpreter("-I", "-e -E"),
    "bun": Interpreter(code="-e -p --eval --print", comment="//"),
    "deno": Interpreter(code="eval", comment="//"),
}

# Variables that hosts set to the project's root.
PROJECT_VARIABLES = name_set("CLAUDE_PROJECT_DIR GEMINI_PROJECT_DIR CURSOR_PROJECT_DIR CODEX_PROJECT_DIR")
TEMPORARY_VARIABLES = name_set("TMPDIR TEMP TMP")
