"""The one rule type that every file format compiles to. Rule sets are stored, so it is part of the ledger format."""

from typing import Any, Literal

from hookledger.events.base import Value
from hookledger.events.calls import ToolKind

Owner = Literal["user", "project"]
Format = Literal["markdown", "skill", "manifest", "catalog", "cursor", "copilot", "claude", "preset"]
RuleAction = Literal["inform", "deny", "ask", "allow", "record"]
Severity = Literal["error", "recommended", "warn"]
Delivery = Literal["full", "summary", "name"]
Moment = str  # Open, so that a rule set from a later release can be read. These are the known values:
MOMENTS = ("session-start", "after-compaction", "subagent-start", "device-panic", "device-reset", "device-disconnect")
RECALLS = ("working-state", "last-session", "related-session")  # What a rule can ask to have recalled.


class Evidence(Value, frozen=True):
    """Something about a project. It holds if `at_least` of the listed things do."""

    files: tuple[str, ...] = ()  # Globs, from the package's folder.
    dependencies: tuple[str, ...] = ()  # Names, in which * is any text.
    keys: tuple[str, ...] = ()  # FILE:KEY or FILE:KEY.SUBKEY, of a JSON file in the package's folder.
    programs: tuple[str, ...] = ()  # On the host's PATH.
    facts: tuple[str, ...] = ()  # Named evidence of the rule set, or "greenfield".
    groups: tuple["Evidence", ...] = ()  # Each counts once.
    at_least: int = 1
    absent: bool = False  # Holds when the rest does not.


class Signals(Value, frozen=True):
    """Exact words in a prompt."""

    phrases: tuple[str, ...] = ()
    all_of: tuple[tuple[str, ...], ...] = ()
    any_of: tuple[str, ...] = ()
    none_of: tuple[str, ...] = ()
    min_score: int | float = 6


class Retrieval(Value, frozen=True):
    """Loose descriptions of the prompts that a rule is for."""

    aliases: tuple[str, ...] = ()
    intents: tuple[str, ...] = ()
    entities: tuple[str, ...] = ()
    examples: tuple[str, ...] = ()


class Check(Value, frozen=True):
    """A line that should not be in a written file."""

    pattern: str
    message: str = ""
    severity: Severity = "warn"
    skip_if: str = ""
    upgrade_to: str = ""
    upgrade_why: str = ""
    upgrade_mode: Literal["soft", "hard"] = "soft"


class Chain(Value, frozen=True):
    """Text in a written file that calls for another rule."""

    pattern: str
    target: str
    message: str = ""
    skip_if: str = ""


class Companion(Value, frozen=True):
    """A rule that goes right after this one."""

    target: str
    force: bool = False
    project_facts: tuple[str, ...] = ()
    runtime_facts: tuple[str, ...] = ()


class Boost(Value, frozen=True):
    """A change of priority on evidence, for calls that touch `paths` or, without any, for all."""

    by: int | float
    when: Evidence | None = None
    paths: tuple[str, ...] = ()


class Counter(Value, frozen=True):
    """Fires on every so many completed edits to `paths`."""

    paths: tuple[str, ...]
    every: int = 3


class Cue(Value, frozen=True):
    """A further trigger with its own condition, rank and repeat limit."""

    commands: tuple[str, ...] = ()
    any_tool: bool = False
    when: Evidence | None = None
    priority: int | float | None = None
    repeat: int = 1  # Deliveries by this cue in one context.
    again: Delivery = "full"  # What is sent if the context has had the rule already.


class Route(Value, frozen=True):
    """Wording in a prompt that adds or removes rules. The first route that matches is the only one taken."""

    pattern: str
    add: tuple[str, ...] = ()
    remove: tuple[str, ...] = ()


class Label(Value, frozen=True):
    """A name under which matching commands are recorded. The first of a rule's labels that matches is taken."""

    name: str
    commands: tuple[str, ...] = ()


class Passage(Value, frozen=True):
    """A piece of a Markdown note."""

    source: str
    heading: str
    text: str
    pinned: bool = False  # It is a whole note, which every session gets at its start.


class Example(Value, frozen=True):
    """A call that a rule should, or should not, match."""

    matches: bool
    path: str = ""
    command: str = ""
    prompt: str = ""
    content: str = ""
    session: str = ""  # As JSON: its `steps`, and the files and branch at its `start`.


class Rule(Value, frozen=True):
    """When a text applies, and what happens then."""

    name: str
    source: str = ""  # The file, as the model and the user are told.
    owner: Owner = "user"
    format: Format = "markdown"
    scope: str = ""  # The folder below the project root to which it is confined.
    loaded_by: tuple[str, ...] = ()  # Hosts that read this file themselves.

    text: str = ""
    summary: str = ""
    description: str = ""
    docs: tuple[str, ...] = ()
    query: str = ""
    passages: tuple[Passage, ...] = ()  # The notes that best answer `query`.
    recall: tuple[str, ...] = ()  # What goes before the text, from the ledger. See RECALLS.

    priority: int | float = 5
    paths: tuple[str, ...] = ()
    path_regexes: tuple[str, ...] = ()
    except_paths: tuple[str, ...] = ()
    commands: tuple[str, ...] = ()
    imports: tuple[str, ...] = ()
    tools: tuple[ToolKind, ...] = ()  # Confines path triggers to reads or writes; empty means both.
    signals: Signals | None = None
    retrieval: Retrieval | None = None
    moments: tuple[Moment, ...] = ()
    counter: Counter | None = None
    cues: tuple[Cue, ...] = ()
    routes: tuple[Route, ...] = ()
    pairs_with: tuple[str, ...] = ()  # On a prompt, this rule and the best of these displace all others.

    requires: Evidence | None = None
    paths_require: Evidence | None = None  # The same, for path triggers only.
    unless: Evidence | None = None
    likely: Evidence | None = None
    boosts: tuple[Boost, ...] = ()
    agents: tuple[str, ...] = ()  # Agent types, or "main"; empty means all.
    repeat: int = 1  # Deliveries in one context.

    checks: tuple[Check, ...] = ()
    chains: tuple[Chain, ...] = ()
    companions: tuple[Companion, ...] = ()

    action: RuleAction = "inform"
    once: bool = False  # A guard that stops the first matching call of a context, so that its text is read.
    outside: tuple[str, ...] | None = None  # Triggers on a write outside these roots; if empty, the allowed ones.
    labels: tuple[Label, ...] = ()
    examples: tuple[Example, ...] = ()

    # Conditions, as they were written: text, lists and mappings. `engine/conditions/when.py` reads them.
    when: Any = None
    after: Any = None  # Opens an obligation.
    need: Any = None  # Meets it. A rule with this key is an obligation.
    before: Any = None  # Where it is enforced. None means at a stop.
    waive: Any = None
    any_order: bool = False
    latest_run: bool = False  # `after` clears nothing: the session's latest run of each item counts.
    retries: int = 2

    system: bool = False  # It is from the system folder. Its `owner` is "user", since release 0.1 reads no third.

    def __hash__(self) -> int:
        return hash((self.name, self.source))  # Conditions hold lists and mappings, which have no hash.

    @property
    def is_guard(self) -> bool:
        return self.action in ("deny", "ask")


class Problem(Value, frozen=True):
    """Something wrong in a rule or config file. `fatal` means that the rule, or the file, was left out."""

    source: str
    line: int
    message: str
    rule: str = ""
    fatal: bool = False

    def __str__(self) -> str:
        return f"{self.source}:{self.line}: {self.message}"


class FileKind(Value, frozen=True):
    """A named kind of written file, which a companion can ask for as a runtime fact."""

    paths: tuple[str, ...]
    except_paths: tuple[str, ...] = ()


class RuleSet(Value, frozen=True):
    """All rules in force, and what failed to load."""

    rules: tuple[Rule, ...] = ()
    problems: tuple[Problem, ...] = ()
    facts: dict[str, Evidence] = {}
    runtime_facts: dict[str, FileKind] = {}
