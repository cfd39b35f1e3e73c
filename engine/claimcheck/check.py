"""Judges each claim in a document by its evidence, and words the findings."""

from collections.abc import Callable
from functools import cache
from typing import Literal

import msgspec

from hookledger.engine.claimcheck.blocks import blocks
from hookledger.engine.claimcheck.scopes import Claim, claims
from hookledger.events import limits
from hookledger.events.errors import BadInput

_EXCERPT_LENGTH = 160


class ClaimFinding(msgspec.Struct, frozen=True):
    """A stated result that does not say how it is known. `line` counts from 1 and is the line of the figure."""

    line: int
    severity: Literal["high", "medium"]
    excerpt: str
    reason: str
    suggestion: str


def check_claims(markdown: str, cited: Callable[[int], str | None] | None = None) -> list[ClaimFinding]:
    """Finds the results in a Markdown text that do not say how they are known: in order, at most one for a sentence.

    `cited(position)` says why a cited ledger position is not good evidence, or None if it is. Without `cited`, a
    citation counts as a reproducer, unchecked.
    """
    if len(markdown) > limits.CLAIM_TEXT:
        raise BadInput(
            f"The text has {len(markdown):,} characters and the claim check reads at most {limits.CLAIM_TEXT:,}. "
            "Split it and check each part."
        )
    if not markdown.removeprefix("\ufeff").strip():
        raise BadInput("The text is blank, so nothing was checked. Give the Markdown to check.")
    citation_fault = cache(cited or (lambda position: None))
    return [finding for claim in claims(blocks(markdown)) if (finding := _judge(claim, citation_fault))]


def _judge(claim: Claim, citation_fault: Callable[[int], str | None]) -> ClaimFinding | None:
    """Returns what is wrong with a claim, or None if its evidence is enough."""
    evidence = claim.evidence
    if claim.result.perfect:
        return _finding(
            claim,
            "high",
            "Claims perfection, which no test can show, whatever the tag.",
            "Give the count and the conditions instead, such as '48 of 48 test cases', with a tag; or retract it.",
        )
    for position in evidence.positions if evidence.measured else ():
        if (why := citation_fault(position)) is not None:
            return _finding(
                claim,
                "medium",
                f"Cites ledger position {position}, which is not evidence: {why}",
                "Cite the position of the event that recorded this result, or give the command that reproduces it.",
            )
    if evidence.disclosed or (evidence.measured and (evidence.reproducer or evidence.positions)):
        return None
    if evidence.measured:
        return _finding(
            claim,
            "medium",
            "Says MEASURED but gives no way to reproduce it.",
            "Add a command, file path, URL, commit or ledger position in this sentence or the next; or tag it CLAIMED.",
        )
    return _finding(
        claim,
        "medium",
        "States a result without saying how it is known.",
        "Tag it MEASURED and give the command that reproduces it; or tag it CLAIMED, SYNTHETIC or UNVALIDATED.",
    )


def _finding(claim: Claim, severity: Literal["high", "medium"], reason: str, suggestion: str) -> ClaimFinding:
    """Builds the finding for a claim, with an excerpt centred on its figure."""
    shown, offset = claim.sentence.shown, claim.result.offset
    start = max(0, min(offset - _EXCERPT_LENGTH // 2, len(shown) - _EXCERPT_LENGTH))
    # Control characters would act on the terminal that prints the excerpt.
    visible = "".join(
        char if char.isprintable() else " " for char in claim.cell_name + shown[start : start + _EXCERPT_LENGTH]
    )
    excerpt = " ".join(visible.split())
    if start > 0:
        excerpt = "..." + excerpt
    if start + _EXCERPT_LENGTH < len(shown):
        excerpt += "..."
    return ClaimFinding(claim.sentence.line_at(offset), severity, excerpt, reason, suggestion)
