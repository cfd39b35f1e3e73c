"""Finding and reading the rule files of a folder."""

import os
import re
from collections.abc import Iterator, Mapping
from functools import lru_cache, partial

from msgspec import Struct, structs

from hookledger.engine.paths import within
from hookledger.engine.rules.formats.foreign import AGENT_SKILLS, CLAUDE_SKILLS, SKILLS, Dialect, parse_foreign
from hookledger.engine.rules.formats.frontmatter import frontmatter_of
from hookledger.engine.rules.formats.includes import expand
from hookledger.engine.rules.formats.json_rules import parse_json
from hookledger.engine.rules.formats.markdown import Parsed, parse_markdown, problems_of
from hookledger.events import limits
from hookledger.events.lazy_patterns import lazy_pattern
from hookledger.events.redaction.calls import is_secret_file
from hookledger.events.redaction.redactor import Redactor, storable
from hookledger.events.rules import Format, Owner, Problem, Rule
from hookledger.sources.cache import Reads
from hookledger.sources.project import is_inside
from hookledger.sources.rule_layout import CHECKOUT_SIGNS, NOT_RULES, RuleFile, owning_folder, rule_files

CATALOG_VARIABLES = ("DRIFT_CATALOG", "HOOKLEDGER_DRIFT_CATALOG")
_MISNAMED = lazy_pattern(r"(?i)(?!readme\.|\.).+\.(?:markdown|md\.txt)")
_SKIPPED = frozenset({".git", "node_modules", ".venv", "__pycache__"})


class Folder(Struct, frozen=True):
    """A place to look for rules. A project's files must lie in `project` even after links are followed."""

    path: str
    owner: Owner
    project: str
    scope: str = ""
    required: bool = False  # The user named it, so its absence is a problem.
    user_home: str = ""
    is_system: bool = False  # Its parses are not kept in the home, where the user could change them.

    def shown(self, path: str) -> str:
        """A path as messages and rules show it: on one line, and relative to the project if it lies within."""
        return " ".join(storable(within(path, self.project) or path).decode().splitlines())

    def may_read(self, path: str) -> bool:
        """Whether a path may be read: any for the user's folders, but only one within the project for a project's."""
        return self.owner == "user" or is_inside(path, self.project)

    def problem(self, path: str, message: str) -> Parsed:
        """The result for a path that could not be read: no rules, and one fatal problem."""
        name = os.path.splitext(os.path.basename(self.shown(path)))[0]
        return Parsed(problems=(Problem(self.shown(path), 1, message, name, fatal=True),))


def walk_files(
    reads: Reads, folder: Folder, refused: list[Parsed], skip: frozenset[str] = frozenset()
) -> Iterator[str]:
    """Yields the files under a folder, in order, less its subfolders in `skip`.

    A problem is added to `refused` for each folder that cannot be entered.
    """
    pending, seen, allowance = [folder.path], set(), limits.RULE_FOLDER_ENTRIES
    while pending:
        path = pending.pop()
        if (real := os.path.realpath(path)) in seen:
            continue
        seen.add(real)
        if not folder.may_read(path):
            refused.append(folder.problem(path, "it links to a place outside the project, so it was not read"))
        elif (entries := reads.entries(path, allowance)) is None:
            if folder.required or os.path.lexists(path):
                refused.append(folder.problem(path, "it is not a folder that can be read"))
        elif (allowance := allowance - len(entries)) < 0:
            message = f"it holds more than {limits.RULE_FOLDER_ENTRIES:,} files, so the rest were not read"
            refused.append(folder.problem(folder.path, message))
            return
        else:
            skipped = _SKIPPED | skip if path == folder.path else _SKIPPED
            folders = [entry.path for entry in entries if os.path.isdir(entry) and entry.name not in skipped]
            pending += reversed(folders)
            yield from (entry.path for entry in entries if not os.path.isdir(entry))


def read_text(reads: Reads, folder: Folder, path: str) -> str:
    """Reads one of a folder's files as UTF-8, unless it is a link that leads where it must not.

    Raises OSError, with the reason as its `strerror`.
    """
    if os.path.islink(path) and not folder.may_read(path):
        raise OSError(0, "it links to a file outside the project")
    if os.path.islink(path) and is_secret_file(os.path.realpath(path)):
        raise OSError(0, "it links to a file of secrets")
    try:
        return reads.content(path, limits.RULE_FILE_BYTES).decode("utf-8-sig")
    except UnicodeError:
        raise OSError(0, "it is not UTF-8; save it as UTF-8") from None


def _redacted(parsed: Parsed, redactor: Redactor) -> Parsed:
    """Redacts the words of rules and problems, since they are stored and delivered. Patterns are left alone."""
    words = ("text", "summary", "description", "query")
    rules = (structs.replace(r, **{name: redactor.text(getattr(r, name)) for name in words}) for r in parsed.rules)
    problems = (structs.replace(problem, message=redactor.text(problem.message)) for problem in parsed.problems)
    warnings = (structs.replace(warning, message=redactor.text(warning.message)) for warning in parsed.warnings)
    return structs.replace(parsed, rules=tuple(rules), problems=tuple(problems), warnings=tuple(warnings))


@lru_cache(maxsize=2048)  # An edit to one rule reads its folder again, but parses only that file.
def _parse(text: str, base: Rule, dialect: Dialect | None, redactor: Redactor) -> Parsed:
    """Parses and redacts one Markdown rule file, ours or another tool's."""
    return _redacted(parse_foreign(text, base, dialect) if dialect else parse_markdown(text, base), redactor)


class _FolderReader:
    """Reads one folder's rule files and the files that they refer to, within one allowance."""

    def __init__(self, reads: Reads, folder: Folder, files: list[RuleFile], checkout: bool) -> None:
        self.reads, self.folder, self.checkout = reads, folder, checkout
        self.allowance = limits.RULE_FOLDER_BYTES
        skills_last = sorted(files, key=lambda file: file.is_skill)
        self._paths = {file.name: file.path for file in skills_last if file.kind != "json"}
        self._texts: dict[str, str] = {}

    def _read_referenced(self, path: str) -> str:
        """Reads a file that a rule refers to, once. Raises OSError if it is out of bounds or holds secrets."""
        if path not in self._texts:
            # The user's rules may include a project's skills, whose links are not to be trusted either.
            theirs = any(within(path, f"{self.folder.project}/{skills.place}") is not None for skills in SKILLS)
            if "\0" in path or not (is_inside(path, self.folder.project) if theirs else self.folder.may_read(path)):
                raise OSError(0, "it lies outside the project")
            if is_secret_file(path) or is_secret_file(os.path.realpath(path)):
                raise OSError(0, "it is a file of secrets")
            if self.allowance < 0:
                raise OSError(0, "the folder's rules are too large already")
            self._texts[path] = read_text(self.reads, self.folder, path)
            self.allowance -= len(self._texts[path])
        return self._texts[path]

    def _read_included(self, name: str, beside: str) -> str:
        """Reads the file of the rule or skill `name` or, if `beside` is given, that file in its folder."""
        places = (f"{os.path.dirname(self.folder.path)}/skills", f"{self.folder.project}/{CLAUDE_SKILLS.place}")
        nearby = (f"{place}/{name}/SKILL.md" for place in places if re.fullmatch(r"\w[\w .-]*", name))
        own = self._paths.get(name)
        if not (own and "/skill.md" in own.lower()):  # A stub's text may be in a skill outside this folder.
            own = next(filter(self.reads.exists, nearby), own)
        if not own:
            raise OSError(0, f"there is no skill {name}")
        if not beside:
            return self._read_referenced(own)
        if not within(path := os.path.normpath(os.path.join(os.path.dirname(own), beside)), os.path.dirname(own)):
            raise OSError(0, f"it lies outside the folder of {name}")
        return self._read_referenced(path)

    def _read_body(self, manifest: str, body_path: str) -> str:
        """Reads the text at a manifest entry's `bodyPath`, without frontmatter and with its includes resolved.

        The plugin keeps its manifest one folder below the place from which these paths start.
        """
        here = os.path.dirname(manifest)
        paths = [os.path.normpath(os.path.join(start, body_path)) for start in (here, os.path.dirname(here))]
        path = next((path for path in paths if "\0" not in path and self.reads.exists(path)), paths[0])
        if not re.search(r"(?i)\.(?:mdc?|markdown|txt)(?:\.tmpl)?$", path):
            raise OSError(0, "it is not a Markdown file")
        text = self._read_referenced(path)
        body = expand(text.replace("\r\n", "\n")[len(frontmatter_of(text)) :], self._read_included)[0].strip()
        self.allowance -= len(body)
        if self.allowance < 0:
            raise OSError(0, "the folder's rules are too large already")
        return body

    def _loaded_by(self, file: RuleFile, parent: str | None) -> tuple[str, ...]:
        """The hosts that load a file themselves: only where they look for one, not in any folder that we were given."""
        dialect = file.kind
        if not (isinstance(dialect, Dialect) and parent and file.path.startswith(f"{parent}/{dialect.place}/")):
            return ()
        at_home = parent == self.folder.user_home and dialect.format == "claude"
        if not at_home and within(parent, self.folder.project) is None:
            return ()
        if dialect is CLAUDE_SKILLS and self.reads.exists(f"{parent}/.agents/skills/{file.name}"):
            return (*dialect.loaded_by, "codex", "gemini")  # Skill installers put one skill in both places.
        if dialect is AGENT_SKILLS:
            hosts = dialect.loaded_by if parent == self.folder.project else ()  # They look only at the root.
            twin = self.reads.exists(f"{parent}/{CLAUDE_SKILLS.place}/{file.name}")
            return tuple(dict.fromkeys((*hosts, *CLAUDE_SKILLS.loaded_by))) if twin else hosts
        return dialect.loaded_by

    def _base_rule(self, file: RuleFile) -> Rule:
        """A rule with all that a file's name and place say, for the parser to fill in."""
        folder, parent = self.folder, owning_folder(file.path)
        scope = within(parent, folder.path) if self.checkout and parent else None
        hosts = self._loaded_by(file, parent)
        name = " ".join(storable(file.name).decode().split())
        kind: Format = "skill" if file.kind == "skill" else "markdown"
        return Rule(name, folder.shown(file.path), folder.owner, kind, storable(scope or folder.scope).decode(), hosts)

    def parse(self, file: RuleFile, redactor: Redactor) -> Parsed:
        """Reads and parses one file. The result is empty if the file turns out not to hold rules."""
        try:
            text = read_text(self.reads, self.folder, file.path)
        except OSError as error:
            problem = self.folder.problem(file.path, f"cannot be read: {error.strerror}")
            is_rule_file = file.certain or (file.kind == "markdown" and not self.checkout)  # As API.md may be.
            return structs.replace(problem, unguarded=file.kind in ("markdown", "json")) if is_rule_file else Parsed()
        self.allowance -= len(text)
        if not file.holds_rules(text):
            return Parsed()
        base = self._base_rule(file)
        if file.kind == "json":
            return _redacted(parse_json(text, base, partial(self._read_body, file.path)), redactor)
        whole, complaints = expand(text, self._read_included)
        self.allowance -= len(whole) - len(text)
        dialect = file.kind if isinstance(file.kind, Dialect) else None
        parse = partial(_parse, whole, base, dialect, redactor)
        parses = None if self.folder.is_system else self.reads.cache.parses
        parsed = parses.get((whole, base, dialect, redactor.custom_patterns), Parsed, parse) if parses else parse()
        dropped = _redacted(Parsed(problems=problems_of(base, complaints)), redactor).problems
        return structs.replace(parsed, problems=parsed.problems + dropped)


def _misnamed_files(folder: Folder, paths: list[str]) -> Iterator[Parsed]:
    """Yields a warning for each file at the top of a folder that looks like a rule but has the wrong extension."""
    for path in paths:
        if os.path.dirname(path) == folder.path and _MISNAMED.fullmatch(os.path.basename(path)):
            warning = Problem(folder.shown(path), 1, "it is not read; a rule file's name ends in .md")
            yield Parsed(warnings=(warning,))


def read_folder(reads: Reads, folder: Folder, redactor: Redactor) -> tuple[Parsed, ...]:
    """Reads all the rule files in a folder.

    A folder that the user named may also be one file, or a whole repository.
    """
    found: list[Parsed] = []
    if not reads.exists(folder.path) and not folder.required and not os.path.islink(folder.path):
        return ()
    if folder.required and os.path.isfile(folder.path):
        paths, checkout = [folder.path], False
    else:
        entries = reads.entries(folder.path, limits.RULE_FOLDER_ENTRIES) if folder.required else None
        checkout = any(entry.name in CHECKOUT_SIGNS for entry in entries or ())
        paths = list(walk_files(reads, folder, found, NOT_RULES if checkout else frozenset()))
    files = list(rule_files(paths, folder.path, checkout=checkout))
    if folder.required:  # In a folder that the user named, these are skills with all of our keys.
        files = [structs.replace(file, kind="skill") if file.kind is AGENT_SKILLS else file for file in files]
    if paths == [folder.path] and not files:
        return (folder.problem(folder.path, "a rule file's name ends in .md, .mdc, .md.tmpl or .json"),)
    if not checkout:
        found += _misnamed_files(folder, paths)
    reader = _FolderReader(reads, folder, files, checkout)
    for file in files:
        if reader.allowance < 0:
            message = f"its rules are larger than {limits.RULE_FOLDER_BYTES // limits.MB} MB, so the rest were not read"
            return (*found, folder.problem(folder.path, message))
        found.append(reader.parse(file, redactor))
    return tuple(found)


def read_catalog_variable(env: Mapping[str, str], redactor: Redactor) -> list[Parsed]:
    """Reads the drift catalogs that are passed whole in environment variables."""

    def no_file(path: str) -> str:
        raise OSError(0, "a variable has no folder")

    given = [(name, storable(env[name]).decode()) for name in CATALOG_VARIABLES if env.get(name, "").strip()]
    return [_redacted(parse_json(text, Rule("catalog", f"${name}"), no_file), redactor) for name, text in given]
