"""A rule as a Markdown file: ours, and the plugin's `engine/NAME.md` and `skills/NAME/SKILL.md`."""

from collections.abc import Iterable

from msgspec import Struct, structs

from hookledger.engine.conditions.keys import plain_key
from hookledger.engine.rules.formats.condition_keys import OWN_KEYS, read_conditions
from hookledger.engine.rules.formats.fields import Complaint, Keys, suggestion
from hookledger.engine.rules.formats.frontmatter import Document, Node, Unreadable, frontmatter_of, read_document
from hookledger.engine.rules.formats.rule_keys import IGNORED, REFUSALS, read_rule
from hookledger.events import limits
from hookledger.events.lazy_patterns import lazy_pattern
from hookledger.events.rules import Problem, Rule, RuleAction

_VERDICT = lazy_pattern(rf"(?im)^[ \t\"'-]*(\w+)[\"' \t:=]+({'|'.join(REFUSALS)}|ask)[\"', \t]*(?:#.*)?$")
_MISPLACED = lazy_pattern(r"(?im)^-{3,}[ \t]*\n(?:[\w-]+:.*\n){0,20}?(?:action|(?:path|bash)[_-]?patterns?)[ \t]*:")
_HAS_CONDITIONS = lazy_pattern(rf"(?im)^\W*(?:{'|'.join(OWN_KEYS)})\W*:")
ADVICE_PLACEHOLDER = "Write here what the agent should know."  # What `rules new` leaves to be replaced.
GUARD_PLACEHOLDER = "Write here why, and what to do instead."
_EVIDENCE_KEYS = ("requires", "pathsrequire", "unless", "metadata")


class Parsed(Struct, frozen=True):
    """What one file holds. `warnings` are of things that cost nothing, so only `rules check` shows them."""

    rules: tuple[Rule, ...] = ()
    problems: tuple[Problem, ...] = ()
    warnings: tuple[Problem, ...] = ()
    unguarded: bool = False  # A guard is among what the problems spoil.
    voided: bool = False  # A fault in a rule's conditions has left it out.

    @property
    def sources(self) -> set[str]:
        """The file or folder that it is about, as its rules and problems name it."""
        return {rule.source for rule in self.rules} | {problem.source for problem in self.problems}


def problems_of(rule: Rule, complaints: Iterable[Complaint]) -> tuple[Problem, ...]:
    """Turns complaints about a rule's file into problems, in the order of their lines."""
    return tuple(Problem(rule.source, line, message, rule.name) for line, message in sorted(complaints))


def unreadable(base: Rule, error: Unreadable, *, unguarded: bool = False) -> Parsed:
    """Returns what a file that cannot be read at all holds: one fatal problem."""
    problem = Problem(base.source, error.line, error.reason, base.name, fatal=True)
    return Parsed(problems=(problem,), unguarded=unguarded)


def _intended_action(text: str) -> tuple[int, RuleAction] | None:
    """Finds a line that plainly asks for a guard, although its key is misspelt, misplaced or amid damage."""
    head = frontmatter_of(text)[: limits.FRONTMATTER]
    for found in _VERDICT.finditer(head):
        if suggestion(found[1], ("action", "decision", "guard")):
            return head.count("\n", 0, found.start()) + 1, "ask" if found[2].lower() == "ask" else "deny"
    return None


def _spoils_evidence(document: Document, complaints: list[Complaint]) -> bool:
    """Tells whether a complaint is about `requires`, `unless` or their kin."""
    starts = sorted((node.line, plain_key(key)) for key, node in document.fields.items())
    ends = [line for line, _ in starts[1:]] + [document.body_line]
    spans = [range(line, end) for (line, key), end in zip(starts, ends, strict=False) if key in _EVIDENCE_KEYS]
    return any(line in span for line, _ in complaints for span in spans)


def settled(rule: Rule) -> Rule:
    """Bounds a rule's name, and makes a `once` rule deny, since only that has it read before the call."""
    action = "deny" if rule.once and rule.action == "inform" else rule.action
    return structs.replace(rule, name=rule.name[: limits.NAME], action=action)


def voided(rule: Rule, faults: list[Complaint], guards: bool) -> Parsed:
    """Leaves out a rule whose conditions have a fault."""
    problems = (
        Problem(rule.source, line, f"{message} (so the rule is left out)", rule.name, True)
        for line, message in sorted(faults)
    )
    return Parsed(problems=tuple(problems), unguarded=guards, voided=True)


def parse_markdown(text: str, base: Rule) -> Parsed:
    """Reads a rule file. `base` gives its default name and its source; a skill always has its folder's name."""
    try:
        document = read_document(text)
    except Unreadable as error:
        return unreadable(base, error, unguarded=bool(_intended_action(text)))
    if not document.fields and base.format != "skill" and (late := _MISPLACED.search(document.body)):
        reason = "the frontmatter must open the file, with exactly `---` as its first line"
        guarding = _intended_action("---\n" + document.body[late.start() :].partition("\n")[2])
        return unreadable(base, Unreadable(1, reason), unguarded=bool(guarding))
    complaints = list(document.damage)
    keys = Keys(Node(document.fields, 1), lambda line, message: complaints.append((line, message)))
    rule = read_rule(keys, structs.replace(base, text=document.body))
    if base.format == "skill":
        rule = structs.replace(rule, name=base.name)
    rule, faults = read_conditions(keys, rule)
    if document.damage and _HAS_CONDITIONS.search(frontmatter_of(text)):  # What was lost may have narrowed them.
        faults = [*document.damage, *faults]
    if faults and not (base.format == "skill" and isinstance(rule.when, str)):  # Other tools' skills say when in prose.
        return voided(rule, faults, guards=rule.is_guard or bool(_intended_action(text)))
    if faults:
        rule = structs.replace(rule, when=None)
    keys.take(*IGNORED)
    keys.finish(misspelt_only=base.format == "skill")
    return _despite_complaints(rule, complaints, document, text)


def _despite_complaints(rule: Rule, complaints: list[Complaint], document: Document, text: str) -> Parsed:
    """Keeps as much of a rule as is safe: a damaged guard still guards, and a damaged exemption exempts nothing."""
    if complaints and rule.action == "inform" and (intended := _intended_action(text)):
        complaints.append((intended[0], f"this was taken for `action: {intended[1]}`, which belongs unindented"))
        rule = structs.replace(rule, action=intended[1])
    rule = settled(rule)
    guards = rule.is_guard
    if rule.action == "allow" and complaints:
        message = "an exemption with a fault might exempt too much, so it was left out"
        return Parsed(problems=(*problems_of(rule, complaints), Problem(rule.source, 1, message, rule.name, True)))
    if guards and _spoils_evidence(document, complaints):
        complaints.append((1, "this guard's conditions cannot be read, so it applies without them"))
        rule = structs.replace(rule, requires=None, paths_require=None, unless=None)
    warnings = list(document.repairs)
    if rule.text in (ADVICE_PLACEHOLDER, GUARD_PLACEHOLDER):
        warnings.append((document.body_line, "this is still the template's text, so it is not sent; write your own"))
        rule = structs.replace(rule, text="")
    return Parsed((rule,), problems_of(rule, complaints), problems_of(rule, warnings), guards and bool(complaints))
