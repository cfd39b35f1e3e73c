"""What is known about programs, as tables: what each does to the files that it is given.

They are written like those in `programs`.
"""

from typing import Literal

from msgspec import Struct

from hookledger.engine.shell.programs import each, name_set
from hookledger.events.calls import Access
from hookledger.events.lazy_patterns import lazy_pattern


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
    quiet_with: str = ""  # Options with which it shows nothing of what its files hold.
    is_quiet: bool = False  # It never does.
    role: Literal["", "search", "format", "copy", "move"] = ""


def _formatter(writes_with: str = "", idle_with: str = "", value_options: str = "") -> FileUsage:
    """Describes a formatter, which rewrites its files unless it needs an option to do so."""
    access: Access | None = None if writes_with else "write"
    value_options += " --config --line-length --exclude --ignore-path"
    return FileUsage(access, value_options, writes_with=writes_with, idle_with=idle_with, role="format")


def _search(access: Access | None, value_options: str = "", globs: str = "", quiet_with: str = "") -> FileUsage:
    """Describes a program that takes grep's options, and these besides."""
    value_options += " -A -B -C -m --max-count --context --after-context --before-context"
    quiet_with += " -q -l -c --quiet --silent --count --files --files-with-matches --files-without-match"
    return FileUsage(access, value_options, "-e --regexp -f --file", globs=globs, quiet_with=quiet_with, role="search")


_COPY = "-t --target-directory -S --suffix"
_RSYNC = "-e -f --rsh --exclude --include --filter --exclude-from --files-from --chmod --chown --port"
_JQ = FileUsage("read", "--indent", "-f --from-file")
FILE_USAGES = {
    **each("cat, tac, less, more, strings, source, .", FileUsage()),
    **each("wc, cmp, sha256sum, sha1sum, sha512sum, md5sum, md5, cksum", FileUsage(is_quiet=True)),
    "shasum": FileUsage("read", "-a --algorithm", is_quiet=True),
    **each("head, tail", FileUsage("read", "-n -c --lines --bytes")),
    **each("awk, gawk", FileUsage("read", "-F -v -i", "-f", writes_with="-i")),
    **each("sed, gsed", FileUsage("read", "-l", "-e --expression -f --file", writes_with="-i --in-place")),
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
    "diff": FileUsage("read", "-U -C -x -I --label", quiet_with="-q --brief"),
    # Searches
    **each("grep, egrep, fgrep", _search("read", "-d -D --exclude --exclude-dir", "--include", "-L")),
    **each("rg, ag", _search("read", "-t -T -r -j -M -E -d --type --replace --sort --max-depth", "-g --glob --iglob")),
    "git grep": _search(None, quiet_with="-L --name-only"),
    # Writes and deletions
    "tee": FileUsage("write", appends_with="-a --append"),
    "sponge": FileUsage("write", appends_with="-a"),
    "touch": FileUsage("write", "-d -r -t"),
    "truncate": FileUsage("write", "-s -r --size"),
    "rm": FileUsage("delete", recursive_with="-r -R --recursive"),
    **each("unlink, rmdir", FileUsage("delete")),
    **each("rimraf, trash, trash-put, del-cli", FileUsage("delete", is_recursive=True)),
    "shred": FileUsage("delete", "-n -s"),
    "git rm": FileUsage("delete", idle_with="--cached -n --dry-run", recursive_with="-r"),
    # Copies
    "cp": FileUsage("read", _COPY, recursive_with="-r -R -a --recursive --archive", role="copy"),
    "ln": FileUsage("read", _COPY, quiet_with="-s --symbolic", role="copy"),
    "install": FileUsage("read", _COPY + " -m -o -g --mode", idle_with="-d", role="copy"),
    "rsync": FileUsage(
        None, _RSYNC, idle_with="-n --dry-run", recursive_with="-r -a --recursive --archive", role="copy"
    ),
    "scp": FileUsage(None, "-i -P -o -F -J -l -c", recursive_with="-r", role="copy"),
    "mv": FileUsage("delete", _COPY, is_recursive=True, role="move"),
    "git mv": FileUsage("delete", idle_with="-n --dry-run", is_recursive=True, role="move"),
    # Formatters
    **each("ruff format, black, isort, rustfmt, cargo fmt", _formatter(idle_with="--check --diff --check-only")),
    **each("go fmt, deno fmt, dprint fmt, terraform fmt, tofu fmt, mix format", _formatter(idle_with="--check -check")),
    **each("prettier", _formatter("--write -w", value_options="--parser --plugin --log-level")),
    **each("gofmt, goimports, gofumpt, shfmt", _formatter("-w", value_options="-i -r")),
    **each("eslint, stylelint, oxlint", _formatter("--fix", value_options="-c -f --ext --max-warnings --rule")),
    **each("ruff check", _formatter("--fix --fix-only", "--diff", "--select --ignore --output-format")),
    **each("biome format, biome check, biome lint", _formatter("--write --fix --apply")),
    **each("clang-format, autopep8, yapf", _formatter("-i --in-place")),
    "rubocop": _formatter("-a -A -x --autocorrect --autocorrect-all"),
}
PATCHERS = frozenset(["apply_patch", "applypatch"])

# What these are given is no program, although they do not plainly read or write it.
NAME_TAKERS = name_set("cd pushd ls tree du mkdir find which man")
FILE_TOOLS = name_set("git stat file chmod chown test [ vi vim nvim nano code")

# A search for files of these kinds is everyday work, and is not worth a walk through the project.
SOURCE_SUFFIXES = name_set("c cc cpp cs css go h html java js jsx kt md mjs php py rb rs sh svelte swift ts tsx vue")

# Programs keep their keys in these, so a search of one is a search of its files.
KEY_FOLDERS = name_set(".ssh .aws .kube .docker .gnupg")

# git's subcommands that use files, each with its options that take the next word.
GIT_VALUE_OPTIONS = {
    **each("add, show, diff, cat-file, apply", ""),
    "log": "-n -S -G -L --author --since --until --grep",
    "commit": "-m -F -C -c -t --message --file --author --date --fixup --squash --template --trailer",
    "blame": "-L",
    "checkout": "-b -B --orphan",
    "restore": "-s --source",
    "clean": "-e --exclude",
}
GIT_SHOWS_NO_TEXT = "--stat --numstat --shortstat --name-only --name-status --quiet --no-patch -s"

# Any other program may read a file that it is given. These only use its name, or use it without showing it.
ONLY_NAME = NAME_TAKERS | name_set(
    "[ [[ test stat file chmod chown chgrp echo printf basename dirname realpath readlink mktemp popd for select case "
    "export declare typeset local readonly read unset set type command alias kill sleep exit return code open xdg-open "
    "fd fdfind lsof pgrep pkill ssh ssh-add ssh-keygen ssh-copy-id direnv venv virtualenv hookledger npm pnpm yarn "
    "make redis-cli eza exa lsd getfacl lsattr xattr namei readelf sftp mosh autossh mkcert http-server dotenv-linter"
)
SUBCOMMANDS_THAT_ONLY_NAME = each(
    "aws configure, uv venv, uv add, pip install, go test, go build, go vet, docker build", True
)
NAMING_OPTION = lazy_pattern(
    r"-[me]|--(?:message|title|body|grep|name|head|base|filter|jq|query|set|set-string)"
    r"|--?(?:[\w-]*-)?(?:env|env-?file|dotenv|exclude|ignore|kubeconfig|config|key|keyfile|key-file|cert|cacert|var-file)"
    r"|--(?:[\w-]*-)?(?:secrets?|netrc|credentials?|password|token|identity|config|cert|dotenv)-?(?:file|path)"
)
READING_OPTIONS = name_set("--file --from-file --from-env-file --post-file --body-file --upload-file --input")
OUTPUT_OPTIONS = {
    "openssl": "-out -keyout",
    "curl": "-o --output",
    "wget": "-O --output-document",
}

# Functions that inline scripts call, and what each does with its first argument.
CALLS = {
    **each("open, fopen", "open"),
    **each("readFile, readFileSync, createReadStream, dotenv_values, File.read, file_get_contents", "read"),
    **each("writeFile, writeFileSync, createWriteStream", "write"),
    **each("appendFile, appendFileSync", "append"),
    **each("File.write, file_put_contents", "write"),
    **each("rmtree, remove_tree, rm, rmSync, rmdirSync, removeSync, rm_r, rm_rf, Deno.remove", "delete"),
    **each("os.remove, unlink, unlinkSync, File.delete", "unlink"),
    **each("readTextFile, readTextFileSync, Bun.file", "read"),
    **each("shutil.copy, copy2, copyfile, copytree, copyFile, copyFileSync, cpSync", "copy"),
    **each("shutil.move, os.rename, os.replace, fs.rename, renameSync", "move"),
    **each("system, popen, Popen, subprocess.run, subprocess.call, check_call, check_output, getoutput", "run"),
    **each("execute, executescript, exec_driver_sql, exec, query, prepare, raw, $executeRawUnsafe", "query"),
    **each("drop_all, deleteMany, dropDatabase, delete, flushall, flushdb, flushAll, flushDb", "library query"),
    **each("execSync, execFileSync, spawn, spawnSync, child_process.exec, shell_exec", "run"),
}
OPENERS = name_set("io codecs gzip File")  # Their `open` takes a path.
PATH_METHODS = {
    **each("read_text, read_bytes", "read"),
    **each("write_text, write_bytes, touch", "write"),
    "unlink": "unlink",
    "rename": "move",
    "open": "open",
}
# Functions that join their arguments into a path, each with where that starts.
PATH_BUILDERS = {
    **each("Path, join, resolve, abspath, expanduser, str, text", ""),
    **each("home, homedir", "~"),
    **each("cwd, getcwd", "."),
}

# PowerShell's cmdlets, as the commands that do the same.
CMDLETS = {
    **each("set-content, out-file, clear-content, tee-object", "tee"),
    **each("move-item, rename-item", "mv"),
    **each("get-childitem, get-item, test-path, resolve-path", "ls"),
    **each("write-output, write-host", "echo"),
    "get-content": "cat",
    "add-content": "tee -a",
    "new-item": "touch",
    "remove-item": "rm",
    "copy-item": "cp",
    "select-string": "grep",
    "set-location": "cd",
    "push-location": "pushd",
    "pop-location": "popd",
}
CMDLET_ALIASES = {
    **each("gc, type", "get-content"),
    **each("ri, del, erase, rd, rmdir", "remove-item"),
    **each("cpi, copy", "copy-item"),
    **each("mi, move, ren, rni", "move-item"),
    **each("gci, dir, gi", "get-childitem"),
    **each("sl, chdir", "set-location"),
    "ac": "add-content",
    "ni": "new-item",
    "sls": "select-string",
}
CMDLET_PATH_OPTIONS = ("-path", "-literalpath", "-filepath")
CMDLET_VALUE_OPTIONS = frozenset(CMDLET_PATH_OPTIONS) | name_set(
    "-destination -newname -value -pattern -itemtype -encoding -erroraction -ea -filter -include -exclude -totalcount "
    "-tail -head -first -context -inputobject"
)
