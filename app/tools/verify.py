"""The `verify` tool: the ledger is unaltered, and its decisions follow from it. No program of the caller's is run."""

from functools import partial
from itertools import islice
from typing import Annotated, Literal

import trio
from msgspec import Meta, Struct

from hookledger.boards.progress import Progress, background_tasks, report
from hookledger.events import limits
from hookledger.history.replay.compare import Difference, Replayer
from hookledger.history.stores import open_local
from hookledger.ledger.verify import verify as check_chain
from hookledger.sources.home import Home
from hookledger.tools.caller import Caller, ToolArguments


class VerifyArguments(ToolArguments):
    """The arguments of `verify`."""

    head: Annotated[
        str, Meta(pattern="^([0-9a-fA-F]{64})?$", description="A head noted earlier. It must still be in the chain.")
    ] = ""


class VerifyResult(Struct, frozen=True, kw_only=True):
    """What the `verify` tool answers.

    `different` counts the replayed `calls` that were decided otherwise, but not by an `older_engine`.
    """

    ok: bool
    verdict: Literal["PASS", "FAIL"]
    reason: str = ""
    hint: str = ""
    events: int
    head: str
    first_bad: int | None = None
    calls: int = 0
    different: int = 0
    older_engine: int = 0
    differences: list[Difference] = []


class _Verification:
    """One run of the checks. `run` blocks on a thread, and `progress` can be asked meanwhile."""

    def __init__(self) -> None:
        self._position = self._calls = 0

    def progress(self, elapsed: float) -> Progress:
        """Says how far the checks have come."""
        message = f"checked the chain to position {self._position:,}, replayed {self._calls:,} calls"
        return Progress(stage="computing", message=message, elapsed=elapsed)

    def _on_position(self, position: int) -> None:
        """Notes how far the chain is checked, and stops here if the call was cancelled."""
        trio.from_thread.check_cancelled()
        self._position = position

    def _on_calls(self, calls: int) -> None:
        """Counts replayed calls, and stops here if the call was cancelled."""
        trio.from_thread.check_cancelled()
        self._calls += calls

    def run(self, home: Home, head: str) -> VerifyResult:
        """Checks the hash chain and, if that holds, replays every call."""
        with open_local(home) as ledger:
            chain = check_chain(ledger, head, self._on_position)
            result = partial(VerifyResult, events=chain.events, head=chain.head, first_bad=chain.first_bad)
            if not chain.ok:
                hint = f"The chain does not hold: {chain.problem}. Nothing was replayed."
                return result(ok=False, verdict="FAIL", reason="chain_broken", hint=hint)
            replayer = Replayer(ledger)
            changes = replayer.run(list(ledger.streams()), self._on_calls)
            faults = (found for found in changes if isinstance(found, Difference) and not found.older_engine)
            shown = list(islice(faults, limits.MCP_ITEMS))
            different = len(shown) + sum(1 for _ in faults)
        result = partial(result, calls=replayer.totals.calls, older_engine=replayer.totals.older_engine)
        if different:
            hint = "Some recorded decisions do not follow from the ledger. `hookledger replay` shows how."
            return result(
                ok=False, verdict="FAIL", reason="replay_differs", hint=hint, different=different, differences=shown
            )
        return result(ok=True, verdict="PASS", hint=chain.note if chain.events else "The ledger holds no event yet.")


async def verify(caller: Caller, given: VerifyArguments) -> VerifyResult:
    """Check the ledger's hash chain, then decide every recorded call again and compare. A PASS shows that the record
    is intact and repeatable, not that any figure in it is good."""
    verification = _Verification()
    async with background_tasks(partial(report, caller.on_progress, verification.progress)):
        return await trio.to_thread.run_sync(verification.run, caller.context.home, given.head.lower())
