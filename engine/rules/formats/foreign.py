"""Other tools' rule files: Cursor's, Copilot's and Claude Code's rules, skills, and a subfolder's guides."""

import re

from msgspec import Struct, structs

from hookledger.engine.globs import with_braces
from hookledger.engine.rules.formats.fields import Keys
from hookledger.engine.rules.formats.frontmatter import Document, Node, Unreadable, frontmatter_of, read_document
from hookledger.engine.rules.formats.markdown import Parsed, parse_markdown, problems_of, unreadable
from hookledger.events.rules import Cue, Format, Rule


class Dialect(Struct, frozen=True):
    """One other tool's kind of rule file: where it lies, and how it names the files that it applies to."""

    place: str  # In a project.
    format: Format
    key: str  # The one that holds the globs.
    loaded_by: tuple[str, ...]  # The hosts that read this place themselves.


CLAUDE_RULES = Dialect(".claude/rules", "claude", "paths", ("claude",))
CLAUDE_SKILLS = Dialect(".claude/skills", "claude", "paths", ("claude", "copilot", "cursor"))
CURSOR = Dialect(".cursor/rules", "cursor", "globs", ("cursor",))
COPILOT = Dialect(".github/instructions", "copilot", "applyTo", ("copilot",))
AGENT_SKILLS = Dialect(".agents/skills", "claude", "paths", ("codex", "copilot", "cursor", "gemini", "opencode"))
DIALECTS = (CLAUDE_RULES, CLAUDE_SKILLS, AGENT_SKILLS, CURSOR, COPILOT)
SKILLS = (CLAUDE_SKILLS, AGENT_SKILLS)

AGENTS_GUIDE, CLAUDE_GUIDE = "AGENTS.md", "CLAUDE.md"
GUIDES = (AGENTS_GUIDE, CLAUDE_GUIDE)

_PLUGIN_KEY = re.compile(r"(?m)^[ \t]*(?:(?:path|bash|import|file)Patterns?|promptSignals|chainTo|retrieval):")


def _damage_to_key(text: str, document: Document, key: str) -> list[tuple[int, str]]:
    """What was lost from the lines of one top-level key of the frontmatter."""
    lines = frontmatter_of(text).split("\n")
    start = next((n for n, line in enumerate(lines, 1) if line.lower().startswith(key.lower())), None)
    if start is None:
        return []
    end = min((node.line for node in document.fields.values() if node.line > start), default=len(lines))
    return [(line, message) for line, message in document.damage if start <= line < end]


def _relative_to_scope(globs: tuple[str, ...], scope: str) -> list[str]:
    """Rewrites, from a nested folder, those of its globs that were written from the project's root. People do both."""
    if not scope:
        return []
    return [glob.removeprefix(scope) for glob in globs if glob.startswith(f"{scope}/")]


def parse_foreign(text: str, base: Rule, dialect: Dialect) -> Parsed:
    """Reads one of another tool's rule files as a rule.

    Their frontmatter is often not YAML and has keys of other tools, so only what loses a trigger is a problem.
    """
    if dialect in SKILLS and _PLUGIN_KEY.search(frontmatter_of(text)):
        return parse_markdown(text, structs.replace(base, format="skill"))
    try:
        document = read_document(text)
    except Unreadable as error:
        return unreadable(base, error)
    complaints: list[tuple[int, str]] = []
    keys = Keys(Node(document.fields, 1), lambda line, message: complaints.append((line, message)))
    quiet = Keys(Node(document.fields, 1), lambda line, message: None)
    description, paths = quiet.text("description"), keys.globs(dialect.key, classes=True, split_items=True)
    paths = tuple(map(with_braces, paths))
    complaints += _damage_to_key(text, document, dialect.key)
    scoped = bool(paths or complaints)  # Globs that were lost must not leave a rule always on.
    always = keys.flag("alwaysApply") if dialect is CURSOR else dialect is CLAUDE_RULES and not scoped
    rule = structs.replace(base, format=dialect.format, text=document.body, summary=description)
    if always:
        # A session seldom starts in a nested folder, so there the first call inside it brings the rule.
        cues = (Cue(any_tool=True),) if base.scope else ()
        rule = structs.replace(rule, moments=("session-start", "subagent-start"), cues=cues)
    elif scoped:
        rule = structs.replace(rule, paths=(*paths, *_relative_to_scope(paths, base.scope)))
    elif dialect in (CURSOR, *SKILLS) and not quiet.flag("disable-model-invocation"):
        rule = structs.replace(rule, description=description, summary="")
    return Parsed((rule,), problems_of(rule, complaints))


def guide_rule(source: str, scope: str, text: str, loaded_by: tuple[str, ...]) -> Rule:
    """Makes a rule of a subfolder's guide, which the first call in that folder brings. Its name is its path."""
    summary = f"The instructions for work in {scope}/. Read them before you go on there."
    cues = (Cue(any_tool=True),)
    return Rule(source, source, "project", "claude", scope, loaded_by, text=text, summary=summary, cues=cues)


def is_guide(rule: Rule) -> bool:
    """Whether a rule was made of a subfolder's AGENTS.md or CLAUDE.md."""
    return rule.source.removeprefix(f"{rule.scope}/") in GUIDES and rule.format == "claude"


def loaded_at_start(rule: Rule, host: str, cwd: str, project: str) -> bool:
    """Whether a host has a guide because it was started in `cwd`.

    Codex loads each AGENTS.md from the root down to that folder, and its calls never name another one as theirs.
    """
    if host != "codex" or not (is_guide(rule) and rule.source.endswith(AGENTS_GUIDE)):
        return False
    return f"{cwd}/".startswith(f"{project}/{rule.scope}/")
