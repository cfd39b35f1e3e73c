"""The tools that files are generated for: where each looks, and the form that it reads."""

import json
import re
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from msgspec import Struct, structs

from hookledger.events import limits
from hookledger.events.errors import BadInput
from hookledger.install.static.markers import stamp
from hookledger.install.static.skills import Skill, one_line

_COMMON_SKILLS = ".agents/skills/{}/SKILL.md"
_CODE_OR_IMPORT = re.compile(r"(?s)(?<!`)(`++).*?\1|(?<!\S)@(?=[./A-Za-z])")


def _quoted(text: str) -> str:
    """Quotes text as a YAML string on one line, which parsers that go line by line read too."""
    return json.dumps(re.sub(r"[\x00-\x1f\x7f-\x9f\ufffe\uffff]", " ", text), ensure_ascii=False)


def _skill_keys(skill: Skill) -> list[str]:
    """Returns the frontmatter lines of a SKILL.md. A name that YAML would take for another type is quoted."""
    plain = skill.slug[0].isalpha() and skill.slug not in ("true", "false", "yes", "no", "on", "off", "null")
    return [f"name: {skill.slug if plain else _quoted(skill.slug)}", f"description: {_quoted(skill.description)}"]


def _cursor_keys(skill: Skill) -> list[str]:
    """Returns the frontmatter lines of a Cursor rule.

    Cursor writes its globs bare. One that starts with a letter goes first, where it can, to keep that valid YAML.
    """
    globs = "" if skill.always else ",".join(sorted(skill.globs, key=lambda glob: not glob[:1].isalnum()))
    always = json.dumps(skill.always)
    return [f"description: {_quoted(skill.description)}", f"globs: {globs}".rstrip(), f"alwaysApply: {always}"]


def _copilot_keys(skill: Skill) -> list[str]:
    """Returns the frontmatter lines of a Copilot instructions file."""
    keys = _skill_keys(skill)
    if skill.globs:
        keys.append(f"applyTo: {_quoted(','.join(skill.globs))}")
    return keys


def _section(skill: Skill) -> str:
    """Writes one rule for a shared file: a heading, when it applies unless its text says so, and its text."""
    heading = f"## Rule: {one_line(skill.rule.name, limits.NAME)}"
    if skill.always or not skill.when or skill.text.startswith(f"Applies {skill.when}"):
        return f"{heading}\n\n{skill.text}"
    return f"{heading}\n\nApplies {skill.when}.\n\n{skill.text}"


class Target(Struct, frozen=True):
    """One tool that files are generated for.

    A rule that always applies goes into `shared` and any other into `own`, unless the tool has only one.
    """

    name: str
    shared: str = ""
    own: str = ""  # With {} for the skill's slug.
    keys: Callable[[Skill], list[str]] = _skill_keys
    host: str = ""  # Rules that this host reads from their own files are not repeated.
    reads_common_skills: bool = False
    imports: bool = False  # Whether it takes @word in the shared file for a file to include.
    signs: tuple[str, ...] = ()  # Files and folders which show that a project uses the tool.
    shared_bytes: int = 0  # How much of the shared file it reads, if not all.

    def has_own_file(self, skill: Skill) -> bool:
        """Whether the skill gets a file to itself, rather than a section of the shared one."""
        return bool(self.own) and not (skill.always and self.shared)

    def file_text(self, skill: Skill) -> str:
        """Returns the whole text of a skill's own file."""
        return "\n".join(["---", *self.keys(skill), "---", stamp(skill.slug), "", skill.text, ""])

    def region_text(self, skills: Sequence[Skill]) -> str:
        """Returns our part of the shared file: the rules without a file of their own, then an index of the others.

        The index comes last, as what a tool that cuts the file can best do without.
        """
        blocks, index = [], []
        for skill in sorted(skills, key=lambda skill: (not skill.guard, not skill.always, -skill.rule.priority)):
            if self.has_own_file(skill):
                index.append(f"- `{self.own.format(skill.slug)}`: {skill.hint}")
            else:
                blocks.append(_section(skill))
        if index:
            blocks.append("\n".join(["## Rules to read when they apply", "", *index]))
        text = "\n\n".join(blocks)
        return _CODE_OR_IMPORT.sub(lambda found: found[0] if found[1] else r"\@", text) if self.imports else text


TARGETS = {
    target.name: target
    for target in (
        Target(
            "codex-cli",
            "AGENTS.md",
            _COMMON_SKILLS,
            host="codex",
            signs=(".codex", ".agents"),
            shared_bytes=32 * limits.KB,
        ),
        Target(
            "cursor", own=".cursor/rules/{}.mdc", keys=_cursor_keys, host="cursor", signs=(".cursor", ".cursorrules")
        ),
        Target(
            "vscode-copilot",
            ".github/copilot-instructions.md",
            ".github/instructions/{}.instructions.md",
            _copilot_keys,
            host="copilot",
            signs=(".github/copilot-instructions.md", ".github/instructions"),
        ),
        Target(
            "opencode",
            "AGENTS.md",
            ".opencode/skills/{}/SKILL.md",
            reads_common_skills=True,
            signs=(".opencode", "opencode.json", "opencode.jsonc"),
        ),
        Target(
            "gemini-cli",
            "GEMINI.md",
            ".gemini/skills/{}/SKILL.md",
            host="gemini",
            reads_common_skills=True,
            imports=True,
            signs=("GEMINI.md", ".gemini/settings.json", ".gemini/skills"),
        ),
        Target("gemini-code-assist", ".gemini/styleguide.md", signs=(".gemini/styleguide.md", ".gemini/config.yaml")),
    )
}


def targets_named(names: Sequence[str]) -> list[Target]:
    """Returns the targets that --target names, or all if it names none. Each name may be a list with commas."""
    wanted = [name.strip().lower() for listed in names for name in listed.split(",")]
    if unknown := [name for name in wanted if name not in (*TARGETS, "all")]:
        raise BadInput(f"There is no target {unknown[0]!r}. Use one of {', '.join(TARGETS)}.")
    return [target for name, target in TARGETS.items() if name in wanted or "all" in wanted or not wanted]


def targets_in_use(root: Path, wired: Collection[str]) -> list[Target]:
    """Returns the targets of the `wired` hosts, and of the tools whose files a project has.

    Where nothing shows which tools are used, that is all of them.
    """
    found = [
        target
        for target in TARGETS.values()
        if (target.host or target.name) in wired or any((root / sign).exists() for sign in target.signs)
    ]
    if (root / "AGENTS.md").exists() and not any(target.shared == "AGENTS.md" for target in found):
        found.insert(0, TARGETS["codex-cli"])
    return found if found or wired else list(TARGETS.values())


def sharing_skills_folder(target: Target, others: Sequence[Target]) -> Target:
    """Points a target at the common skills folder, if it reads that and another target fills it.

    It would otherwise find each skill twice.
    """
    shares = target.reads_common_skills and any(other.own == _COMMON_SKILLS for other in others)
    return structs.replace(target, own=_COMMON_SKILLS) if shares else target
