"""Fact events: what a decision needed from outside, recorded so that it can be made again."""

from typing import Literal

from hookledger.events.base import Consequence, Value
from hookledger.events.rules import Delivery, Moment, Passage, RuleSet


class Briefing(Value, frozen=True):
    """How much a new subagent is told."""

    delivery: Delivery = "full"
    budget: int = 8_000


class Settings(Value, frozen=True):
    """The settings on which decisions depend. Budgets are in UTF-8 bytes."""

    max_skills: int = 3
    injection_budget: int = 18_000
    prompt_max_skills: int = 2
    prompt_injection_budget: int = 8_000
    chain_cap: int = 2
    dedup: bool = True
    lexical_prompt: bool = True
    claim_check: bool = False
    mute: tuple[str, ...] = ()
    allowed_roots: tuple[str, ...] = ()
    briefings: dict[str, Briefing] = {}  # By agent type.
    seen_skills: tuple[str, ...] = ()
    likely_skills: tuple[str, ...] = ()
    project_facts: dict[str, bool] = {}  # Overrides what the profile shows.
    tsx_edit_count: int = 0
    user_home: str = ""  # What ~ stands for.
    hookledger_home: str = ""
    # These have shaped the rule set already. They are kept so that other rules can be shaped alike.
    presets: tuple[str, ...] | None = None
    review_threshold: int = 0
    dev_command: str = ""
    notes: str = ""


class Fact(Consequence, frozen=True, kw_only=True):
    """Something that was read from outside for a call, and on which its decisions may depend."""


class RulesLoaded(Fact, frozen=True, kw_only=True, tag="rules.loaded"):
    """The project, rules and settings in force from this call on. `digest` stands for all of them."""

    BULKY = ("rules",)

    digest: str
    project: str
    version: str
    engine: int  # Rises when the same facts can give another decision.
    count: int = 0
    root: str = ""  # Where the session started, if `project` is a linked worktree of that.
    settings: Settings = Settings()
    rules: RuleSet = RuleSet()


class Profile(Value, frozen=True):
    """What a package's folder shows of itself."""

    names: tuple[str, ...] = ()  # Its entries and those of its subfolders. A folder's name ends in a slash.
    unlisted: tuple[str, ...] = ()  # Folders whose entries are not all there; "" is the package's own.
    dependencies: tuple[str, ...] = ()
    keys: tuple[str, ...] = ()  # FILE:KEY and FILE:KEY.SUBKEY.
    answers: dict[str, bool] = {}  # "file:GLOB" and "program:NAME", for what rules asked beyond the above.


class ProjectProfiled(Fact, frozen=True, kw_only=True, tag="project.profiled"):
    """The profile of one package from this call on. `package` is its folder below the root; "" is the root."""

    BULKY = ("profile",)

    digest: str
    package: str = ""
    profile: Profile = Profile()


class BranchObserved(Fact, frozen=True, kw_only=True, tag="branch.observed"):
    """The branches where calls take place, from this call on. "" is none: a detached head, or no repository."""

    branch: str = ""  # Where the agent is.
    trees: dict[str, str | None] = {}  # By the top folder of each working tree. None if it could not be read.
    files: tuple[str, ...] = ()  # The paths that exist, of those that `git checkout` could take for a branch.


class FileObserved(Fact, frozen=True, kw_only=True, tag="file.observed"):
    """A file as it was just after this call wrote it. If that is just what the call wrote, it is not repeated."""

    BULKY = ("content",)

    path: str
    status: Literal["read", "as-written", "missing", "secret", "binary", "too-large", "outside"] = "read"
    content: str = ""


class CommandExited(Fact, frozen=True, kw_only=True, tag="command.exited"):
    """The status of this call's command, from the transcript of a host whose payloads leave it out."""

    code: int


class TextChanged(Fact, frozen=True, kw_only=True, tag="text.changed"):
    """The lines of a file that this call changes, before and after, with as many around them as the rules need.

    `status` is "as-written" if `after` is just what the call writes, and so is not repeated. It is "pending" if the
    new text is not known yet, and `before` is then the whole file. The finished call has that change as "late".
    """

    BULKY = ("before", "after")

    path: str
    status: Literal["known", "as-written", "pending", "late"] = "known"
    before: str = ""
    after: str = ""
    imports: tuple[str, ...] | None = None  # The modules that the whole file newly imports, if a rule asked.


class NotesRetrieved(Fact, frozen=True, kw_only=True, tag="notes.retrieved"):
    """The passages of the notes folder that answer this call's prompt or, at a session's start, the pinned notes."""

    BULKY = ("passages",)

    passages: tuple[Passage, ...] = ()


class GuardChanged(Fact, frozen=True, kw_only=True, tag="guard.changed"):
    """A guard was damaged, removed, weakened or muted, is absent from a worktree, or a new rule exempts from it."""

    rule: str
    source: str
    change: str
    detail: str = ""


class RecalledText(Value, frozen=True):
    """Lines about one session, the most important first. Each comes with its place in the order of reading."""

    lines: tuple[tuple[int, str], ...] = ()
    salt: str = ""  # From that session, so that the text cannot be guessed from its hash once it is forgotten.


class TextRecalled(Fact, frozen=True, kw_only=True, tag="text.recalled"):
    """What the ledger had for a rule's `recall`. Without `sizes`, it had nothing.

    Deciding needs only `sizes`, the UTF-8 bytes of each line. The text is the blob `key`, which belongs to the session
    that it is about, and goes when that is forgotten. So `blobs` cites it only if that session is this one.
    """

    BULKY = ("text",)

    kind: str
    key: str = ""
    sizes: tuple[int, ...] = ()
    text: RecalledText = RecalledText()


class DeviceObserved(Fact, frozen=True, kw_only=True, tag="device.observed"):
    """The latest trouble of one kind on a device that is monitored from this project. `incident` identifies it."""

    device: str
    moment: Moment
    incident: str
    detail: str = ""
    crossed: str = ""  # For the moment `device-reading`: the limit, such as "temp above 80".

    @property
    def topic(self) -> str:
        """Its kind of trouble. Each limit is a kind of its own."""
        return self.crossed or self.moment


class TokensCounted(Fact, frozen=True, kw_only=True, tag="tokens.counted"):
    """All the tokens that one agent has used with one model so far, from the host's transcript.

    `input` includes those read from a cache and those written to one. All are 0 if the host only named the model.
    """

    agent_id: str | None = None
    model: str = ""
    input: int = 0
    output: int = 0
    cache_read: int = 0
    cache_written: int = 0
    partial: bool = False  # `output` is too low, since some messages were counted only as they began.
