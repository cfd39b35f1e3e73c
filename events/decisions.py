"""Decision events: what hookledger did about a call, and why."""

from typing import Literal

from hookledger.events.base import Consequence, Value
from hookledger.events.rules import Delivery, Severity

# Both are open: a later release may add values, and this one still reads its events. Release 0.1 does not, so a new
# meaning that it should still see goes in a new field. `engine/conditions/base.py` and `projections/describe.py` put
# the known values into words.
TriggerKind = str
Reason = str


class Trigger(Value, frozen=True):
    """What made a rule apply: which of its patterns, on what."""

    kind: TriggerKind
    pattern: str = ""
    target: str = ""
    detail: str = ""  # For a written condition: the command, or the file and its added line, as a reply names it.


class Recalled(Value, frozen=True):
    """The part of a recalled text that was delivered: its first `lines`. `kind` and `key` are those of its fact."""

    kind: str
    key: str
    lines: int


class Decision(Consequence, frozen=True, kw_only=True):
    """Something that was decided about a call."""

    agent_id: str | None = None  # Whose context it concerns; None for the main agent.


class SkillClaimed(Decision, frozen=True, kw_only=True, tag="skill.claimed"):
    """A skill's text entered one context window. `size` is in UTF-8 bytes, framing included."""

    BULKY = ("lead",)

    skill: str
    trigger: Trigger
    delivery: Delivery = "full"
    size: int = 0
    lead: str = ""  # Text that went before the rule's own: a chain's message, a backtrace, a note's passage.
    source: str = ""  # For a note's passage, which is no rule of the rule set.
    recalled: Recalled | None = None


class SkillWithheld(Decision, frozen=True, kw_only=True, tag="skill.withheld"):
    """A rule applied, but was not delivered."""

    skill: str
    trigger: Trigger
    reason: Reason
    claimed_by: int | None = None  # The index of the call that delivered it.
    lost_to: tuple[str, ...] = ()
    count: int = 0  # For a counter: the edits so far.
    waits: bool = False  # Its moment will not come again, so it follows with a later call.


class ContextReset(Decision, frozen=True, kw_only=True, tag="context.reset"):
    """A context window was compacted or cleared, so its claims lapsed."""

    cause: str


class ToolGuarded(Decision, frozen=True, kw_only=True, tag="tool.guarded"):
    """A guard stopped a tool call, or had the user asked."""

    skill: str
    source: str
    verdict: Literal["ask", "deny"]
    trigger: Trigger
    delivery: Delivery = "full"
    cannot_ask: bool = False  # The guard would have asked, but this host cannot.
    missing: str = ""  # For an obligation: what opened it, and what it still needs.


class UserNotified(Decision, frozen=True, kw_only=True, tag="user.notified"):
    """The user, and not the model, was shown a message."""

    text: str


class TurnStarted(Decision, frozen=True, kw_only=True, tag="turn.started"):
    """The user's prompt began a turn, in which some rules may be `waived`. It is recorded if any rule counts turns."""

    waived: tuple[str, ...] = ()


class ObligationChanged(Decision, frozen=True, kw_only=True, tag="obligation.changed"):
    """An obligation took a `step`, and is now in `state`. `projections/obligations.py` has the table of both."""

    skill: str
    step: str
    state: str
    cause: str = ""  # What the agent did, in a few words.
    item: int | None = None  # The item of `need` that was done or missed.
    is_read: bool = False  # That item was a read, and so counts for this context only.
    scope: str = ""  # The nested folder that the rule is from, whose rules later calls must load too.
    task: str = ""  # The background command whose end will decide that item.


class StopHeld(Decision, frozen=True, kw_only=True, tag="stop.held"):
    """A rule objected to a stop. Either the agent was `sent_back`, or only the user was told."""

    skill: str
    source: str
    trigger: Trigger
    sent_back: bool = False
    delivery: Delivery = "full"
    missing: str = ""  # For an obligation: what opened it, and what it still needs.
    size: int = 0  # The UTF-8 bytes that the agent was sent.


class ViolationFound(Decision, frozen=True, kw_only=True, tag="violation.found"):
    """A written file failed a check. `digest` stands for the file's content."""

    skill: str
    path: str
    line: int
    severity: Severity
    message: str
    digest: str
    upgrade: str = ""  # A pointer to the rule that explains the cure.


class FindingsReported(Decision, frozen=True, kw_only=True, tag="findings.reported"):
    """What a context now knows of one rule's findings in one file. It is recorded whenever that changes."""

    skill: str
    path: str
    marks: tuple[int, ...] = ()  # One for each finding in the file. It stays the same when the line moves.
    unlisted: int = 0  # Findings that the reply gave only as a count.
    size: int = 0  # The UTF-8 bytes that they all took in the reply.


class CommandLabelled(Decision, frozen=True, kw_only=True, tag="command.labelled"):
    """A rule that only keeps a record recognised a command. `route` is the path of a URL in it."""

    skill: str
    label: str
    trigger: Trigger
    route: str = ""


class MatchAbandoned(Decision, frozen=True, kw_only=True, tag="match.abandoned"):
    """A search ran out of time. `pattern` is "OWNER: PATTERN", or empty for the shell parse. Replay obeys it."""

    pattern: str = ""


class ReplyLost(Decision, frozen=True, kw_only=True, tag="reply.lost"):
    """The reply to a call did not reach the host, so its claims were released."""

    told: str = ""  # "ask" or "deny", if the client gave that verdict in the reply's place.
