"""What one session was asked, changed and checked, as a fold over its stream. Reports, the page and memory share it."""

import posixpath
import re
import shlex
import time
from collections.abc import Iterable, Sequence

from msgspec import Struct

from hookledger.engine.actions import read_command
from hookledger.engine.exit_status import line_status
from hookledger.engine.outcomes.checks import check_of
from hookledger.engine.outcomes.judge import FinishedLine, RunResult, Verdict
from hookledger.engine.retrieval.prompt_text import typed
from hookledger.engine.shell.commands import FileUse, SimpleCommand
from hookledger.engine.shell.script import Script
from hookledger.engine.time_budget import SLACK, TimeBudget
from hookledger.events import codec, limits
from hookledger.events.base import Event, Record
from hookledger.events.calls import Call, HookRejected, PromptSubmitted, ToolCall, ToolCompleted, ToolFailed
from hookledger.events.decisions import ReplyLost
from hookledger.events.display import cut
from hookledger.events.facts import BranchObserved, RulesLoaded, Settings
from hookledger.events.lazy_patterns import lazy_pattern
from hookledger.ledger.store import Store, Stream, records
from hookledger.projections import usage
from hookledger.projections.call_groups import by_call
from hookledger.projections.describe import describe_failure
from hookledger.projections.report_calls import has_run
from hookledger.projections.report_conduct import Conduct
from hookledger.projections.session import Session, evolve
from hookledger.sources.changed_files import FileChanges, covers
from hookledger.sources.worktrees import worktrees

Moment = tuple[int, int, int]  # A call's time and position, and a command's place in its line.

_SLASH_COMMAND = lazy_pattern(
    r"<command-name>([^<]*)</command-name>(?:.*?<command-args>(.+?)</command-args>)?", re.DOTALL
)


class Request(Struct, frozen=True):
    """The start of something that the user typed, on one line."""

    text: str
    position: int


class CheckRun(Struct, frozen=True):
    """The last run of one check. `folder` is from the project's root, and `detail` says why it failed."""

    command: str
    folder: str
    kind: str
    outcome: Verdict
    detail: str
    moment: Moment


class SessionWork:
    """The state of the fold. `session` has the obligations, and `conduct` the guards, held stops and violations."""

    def __init__(
        self, project: str, read_blob: codec.BlobReader, trees: Iterable[str] = (), slack: int = SLACK
    ) -> None:
        self._slack = slack  # How much longer than in a hook the parse of a command may take.
        self.project, self._read_blob, self.settings = project, read_blob, Settings()
        self.session, self.conduct, self.usage = Session(), Conduct(project), usage.Usage()
        self.requests: list[Request] = []
        self.files = FileChanges(project, trees)
        self.checks: dict[tuple[str, str], CheckRun] = {}  # By folder and command.
        self.edits: dict[str, Moment] = {}  # By path: the last change to each file of the project.
        self.branches: dict[str, None] = {}
        self.rules = 0  # The most that were in force at once.
        self.unread = 0  # Calls that could not be read, or not be matched against every rule.
        self._launches, self._seen_agents = 0, set[str]()
        self._running: dict[str, tuple[Script, ToolCall, Record]] = {}  # The checks in the background, by task.

    @property
    def unseen_agents(self) -> int:
        """How many subagents were launched of which no tool call is on record."""
        return max(0, self._launches - len(self._seen_agents))

    def is_stale(self, check: CheckRun) -> bool:
        """Whether a file of the project was changed after a check."""
        return any(moment > check.moment for moment in self.edits.values())

    def take(self, group: Sequence[Record]) -> None:
        """Takes one group of `by_call`: a call with its facts and decisions, or any other event."""
        for record in group:
            evolve(self.session, record)
            usage.evolve(self.usage, event := record.event)
            if isinstance(event, RulesLoaded):
                self.rules, self.settings = max(self.rules, event.count), event.settings
            elif isinstance(event, BranchObserved) and event.branch:
                self.branches[event.branch] = None
            elif isinstance(event, ReplyLost):
                self.conduct.reply_lost(event.call)
        if isinstance(call := group[0].event, Call):
            call = codec.unpack(call, self._read_blob, ("command", "prompt"))
            self._take_call(call, [record.event for record in group[1:]], group[0])

    def _take_call(self, call: Call, consequences: Sequence[Event], first: Record) -> None:
        self.conduct.take(first.index, first.position, call, consequences)
        if isinstance(call, ToolCall) and call.agent_id:
            self._seen_agents.add(call.agent_id)
        elif isinstance(call, ToolCompleted) and call.kind == "agent":
            self._launches += 1
        for task, code in call.ended.items():
            if task in self._running:
                self._take_ending(*self._running.pop(task), code)
        self.unread += bool(call.spooled or call.fault or isinstance(call, HookRejected))
        if isinstance(call, PromptSubmitted) and call.agent_id is None:
            if text := " ".join(asked(call.prompt)[: 4 * limits.REPORT_TEXT].split()):
                self.requests.append(Request(cut(text, limits.REPORT_TEXT), first.position))
        else:
            self.take_effects(call, consequences, first)

    def take_effects(self, call: Call, consequences: Sequence[Event], record: Record) -> None:
        """Takes only what a call did to files, and the checks that it ran. `take` includes this."""
        if isinstance(call, ToolCompleted | ToolFailed) and has_run(call):
            if isinstance(call, ToolCompleted):
                self._take_tool(call, record)
            if call.command:
                self._take_line(call, consequences, record)

    def _take_use(self, use: FileUse, call: ToolCall, moment: Moment, is_edit: bool = True) -> None:
        if (changed := self.files.take(use, call, moment[1])) and is_edit:
            self.edits[changed.path] = moment
        if use.access == "delete":
            # A moved file is checked again under its new name. Those in a moved folder keep their findings.
            gone = FileUse(use.path, "delete") if use.is_move else use
            self.conduct.violations.files_deleted(
                lambda path: covers(gone, gone.path, posixpath.join(self.project, path))
            )

    def _take_tool(self, call: ToolCall, record: Record) -> None:
        """Takes the files that a tool names."""
        is_whole = not (call.replaced or "replaced" in call.blobs)
        for touch in call.files:
            use = FileUse(touch.path, touch.access, text="" if is_whole else None)
            self._take_use(use, call, (record.time, record.position, 0))

    def _take_line(self, call: ToolCall, consequences: Sequence[Event], record: Record) -> None:
        """Takes the files and checks of a shell line, leaving out the commands that a failure kept from starting."""
        time_budget = TimeBudget(time.thread_time, (), self._slack)
        script = read_command(call, self.settings.user_home, time_budget, self.project, self.settings.hookledger_home)
        checks = {one.number for one in script.commands if (check := check_of(one)) and check.kinds}
        output = codec.unpack(call, self._read_blob, ("output",)).output if checks else call.output
        line, has_failed = FinishedLine(script, line_status(call, consequences), output), False
        if checks and call.task:
            self._running[call.task] = script, call, record
        for command in script.commands:
            result, moment = line.result(command), (record.time, record.position, command.number)
            if has_failed and not result.ran:
                continue
            has_failed = has_failed or result.outcome == "failed"
            if command.is_local and result.outcome != "failed":
                keeps_output = bool(checks and command.layers) and command.layers[-1][0].value == "tee"
                for use in command.files:
                    self._take_use(use, call, moment, is_edit=not keeps_output)
            self._take_check(command, result, call.cwd, output, moment)

    def _take_ending(self, script: Script, call: ToolCall, start: Record, code: int) -> None:
        """Judges the checks of a line that has ended in the background. They are as old as its start."""
        line = FinishedLine(script, "failed" if code else "succeeded", "", is_output_known=False)
        for command in script.commands:
            self._take_check(command, line.result(command), call.cwd, "", (start.time, start.position, command.number))

    def _take_check(self, command: SimpleCommand, result: RunResult, cwd: str, output: str, moment: Moment) -> None:
        """Keeps a command as the last run of its check, if it is one and no later run is known."""
        if not result.check:
            return
        detail = describe_failure(output, None) if result.outcome == "failed" else ""
        cwd = command.cwd or cwd
        folder = self.files.relative(cwd)
        run = CheckRun(_words(command), cwd if folder is None else folder, result.check, result.outcome, detail, moment)
        if self.checks.get((run.folder, run.command), run).moment[1] <= moment[1]:
            self.checks[run.folder, run.command] = run


def asked(prompt: str) -> str:
    """Returns what the user typed: a prompt, or a slash command with its arguments."""
    if not (text := typed(prompt)) and (command := _SLASH_COMMAND.search(prompt[: limits.OUTPUT])) and command[2]:
        return f"{command[1]} {command[2]}"
    return text


def _words(command: SimpleCommand) -> str:
    """Writes a command without its redirections, so that runs which differ only in those are one check."""
    words = (shlex.quote(word.value) if word.quoted else word.value for word in command.layers[0])
    return cut(" ".join(words), limits.REPORT_TEXT)


def trees_of(project: str) -> set[str]:
    """Returns the working trees that a recorded project has on this machine."""
    return worktrees(project) if project.startswith("/") and "\0" not in project else set()


def work_of(store: Store, stream: Stream) -> SessionWork:
    """Folds a whole session. It reads no other stream."""
    work = SessionWork(stream.project, store.blob, trees_of(stream.project))
    for group in by_call(records(store, stream)):
        work.take(group)
    return work
