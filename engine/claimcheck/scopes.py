"""Pairs each result in a document with the evidence whose scope reaches it."""

import re
from collections.abc import Iterator

import msgspec

from hookledger.engine.claimcheck import terms
from hookledger.engine.claimcheck.blocks import Block, Cell
from hookledger.engine.claimcheck.evidence import TAG, ClaimEvidence, combined, evidence_in
from hookledger.engine.claimcheck.quantities import quantities
from hookledger.engine.claimcheck.results import StatedResult, stated_result
from hookledger.engine.claimcheck.sentences import MASK, Sentence
from hookledger.events import limits

_REFERS_BACK = re.compile(
    r"\W{0,9}(?:measured|claimed|synthetic|unvalidated|status|source|(?:to\s)?reproduc\w+"
    r"|(?:this|that|it|these|both|all)\s(?:is|was|are|were)"
    r"|(?:this|that|the|these|those|all|both)\s(?:figure|number|result|value)s?)\b",
    re.I,
)
_MEASURED_LABEL = re.compile(r"[(\[]MEASURED\b|\bMEASURED\s?[:)\]]")


class Claim(msgspec.Struct, frozen=True):
    """A stated result with the evidence that applies to it.

    `cell_name` names a table's row and column, without which a cell's figure means nothing.
    """

    sentence: Sentence
    result: StatedResult
    evidence: ClaimEvidence
    cell_name: str = ""


class _Introduction(msgspec.Struct, frozen=True):
    """What the words before a list or table pass on to it. `intended` means that it lists goals or settings."""

    evidence: ClaimEvidence = ClaimEvidence()
    label: str = ""
    intended: bool = False


def claims(document: list[Block]) -> Iterator[Claim]:
    """Yields each result in a document, with the evidence from its own sentence and the text around it."""
    introductions = {0: _Introduction()}  # By depth: what the latest block there passes on.
    section = _Introduction()
    for index, block in enumerate(document):
        trailing = _trailing_evidence(document[index + 1]) if index + 1 < len(document) else ClaimEvidence()
        inherited = introductions.get(block.depth - 1, _Introduction())
        if block.kind == "table":
            yield from _table_claims(block.rows, introductions.get(block.depth, inherited), trailing)
        else:
            yield from _prose_claims(block, inherited, trailing)
        if block.kind == "heading":
            section = _introduction_of(block, _Introduction())
        if block.kind == "code":
            before = introductions.get(block.depth, inherited)
            introductions[block.depth] = _Introduction(combined([before.evidence, ClaimEvidence(reproducer=True)]))
        else:
            introductions[block.depth] = _introduction_of(
                block, inherited if block.depth else _Introduction(intended=section.intended)
            )


def _trailing_evidence(block: Block) -> ClaimEvidence:
    """What a block says about the one before it: the command itself, or a note such as "Reproduce with …"."""
    if block.kind == "code":
        return ClaimEvidence(reproducer=True)
    if block.kind == "paragraph" and block.sentences and _is_footnote(block.sentences[0]):
        return combined(map(evidence_in, block.sentences[:2]))
    return ClaimEvidence()


def _is_footnote(sentence: Sentence) -> bool:
    """Whether a sentence only comments on the result before it, as "This was measured with …" does."""
    return (
        bool(_REFERS_BACK.match(sentence.prose))
        and not sentence.prose.rstrip().endswith(":")
        and not stated_result(sentence.prose)
    )


def _introduction_of(block: Block, inherited: _Introduction) -> _Introduction:
    """What a block passes on to a list or table that follows it, added to what it `inherited`."""
    if not block.sentences:
        return _Introduction(intended=inherited.intended)
    last = block.sentences[-1].prose.strip()
    # A tag that sits on a result of its own is spent.
    evidence = [evidence_in(one) for one in block.sentences[-2:] if not stated_result(one.prose)]
    introduces = block.kind == "heading" or last.endswith(":")
    intended = (
        introduces
        and not terms.ATTAINED.search(last)
        and bool(terms.INTENDED.search(last) or terms.WISHED.search(last))
    )
    label = _label([block.sentences[-1]]).rstrip(":") if introduces else ""
    return _Introduction(combined([inherited.evidence, *evidence]), label, intended or inherited.intended)


def _label(cell: Cell) -> str:
    """The text by which a table cell, or a list's opening sentence, names the figures that belong to it."""
    if not cell:
        return ""
    # A column may be called `accuracy`; one called `min_accuracy` is still an identifier.
    text = cell[0].shown.replace("`", "") if re.fullmatch(r"`[A-Za-z\d]+`", cell[0].shown) else cell[0].prose
    return " ".join(text[: limits.CLAIM_REACH].split())


def _sentence_result(sentence: Sentence, label: str = "") -> StatedResult | None:
    """The result that a sentence states, if any.

    Whatever is marked MEASURED is a result, even of a metric that the vocabulary lacks.
    """
    if result := stated_result(sentence.prose, label):
        return result
    prose = sentence.prose
    if "MEASURED" not in prose or terms.RETRACTED.search(prose) or prose.rstrip().endswith((":", "?")):
        return None
    labelled = _MEASURED_LABEL.search(prose)
    if any(labelled or found.kind != "count" for found in quantities(prose)):
        return StatedResult(prose.index("MEASURED"))
    return None


def _prose_claims(block: Block, introduction: _Introduction, trailing: ClaimEvidence) -> Iterator[Claim]:
    """Yields the claims of a heading, paragraph or list item. Evidence may stand in the next sentences."""
    if introduction.intended:
        return
    results = [_sentence_result(sentence, introduction.label) for sentence in block.sentences]
    if not any(results):
        return
    own = [evidence_in(sentence) for sentence in block.sentences]
    shared = introduction.evidence
    if block.kind == "item":
        shared = combined([shared, *(found for found, result in zip(own, results, strict=True) if not result)])
    for index, (sentence, result) in enumerate(zip(block.sentences, results, strict=True)):
        if not result:
            continue
        later = _later_evidence(block.sentences, results, own, index, trailing)
        yield Claim(sentence, result, combined([shared, own[index], *later]))


def _later_evidence(
    sentences: list[Sentence],
    results: list[StatedResult | None],
    evidence: list[ClaimEvidence],
    index: int,
    trailing: ClaimEvidence,
) -> list[ClaimEvidence]:
    """The evidence that reaches back to the sentence at `index`. The three lists have one item for each sentence."""
    if index + 1 == len(sentences):
        return [trailing]
    following = [*evidence[index + 1 : index + 3], trailing]
    if _is_footnote(sentences[index + 1]):
        return [following[0], following[1].without_tags()]
    if results[index + 1]:
        return [ClaimEvidence(reproducer=following[0].reproducer)]
    if index + 2 == len(sentences) and sentences[-1].prose.rstrip().endswith(":"):
        return [following[0].without_tags(), trailing.without_tags()]
    return [following[0].without_tags()]


def _table_claims(rows: list[list[Cell]], introduction: _Introduction, trailing: ClaimEvidence) -> Iterator[Claim]:
    """Yields the claims of a table, unless it lists goals or settings."""
    header, *body = rows
    titles = [_label(cell) for cell in header]
    if introduction.intended or terms.SETTINGS.fullmatch(titles[0]):
        return
    shared = combined(
        [introduction.evidence, trailing, *(evidence_in(sentence) for cell in header for sentence in cell)]
    )
    for row in body:
        yield from _row_claims(row, titles, introduction.label, shared)


def _row_claims(row: list[Cell], titles: list[str], caption: str, shared: ClaimEvidence) -> Iterator[Claim]:
    """Yields the claims of one table row. Its sentences that state no result are evidence for those that do."""
    name = _label(row[0])
    stated = []
    notes = []
    for column, cell in enumerate(row):
        for sentence in cell:
            if result := _cell_result(sentence, name if column else "", titles[column], caption):
                stated.append((sentence, column, result))
            else:
                notes.append(sentence)
    if not stated:
        return
    row_evidence = combined([shared, *map(evidence_in, notes)])
    for sentence, column, result in stated:
        cell_name = f"{name[:40]}, {titles[column][:40]}: ".replace(MASK, "").lstrip(", ") if column else ""
        yield Claim(sentence, result, combined([row_evidence, evidence_in(sentence)]), cell_name)


def _cell_result(sentence: Sentence, row: str, column: str, caption: str) -> StatedResult | None:
    """The result that a sentence in a table cell states, given its row's name, column's title and caption."""
    if terms.INTENDED.search(column) or terms.SETTINGS.fullmatch(column) or terms.DEFINING.search(column):
        return None
    if len(sentence.prose.split()) > 6:
        return _sentence_result(sentence)
    if terms.NOT_A_METRIC.search(column):
        return None
    label = TAG.sub("", f"{row} {column}")
    named = any(metric.search(label) for metric in terms.METRICS.values())
    if not named and re.search(r"\b(?:time|duration|elapsed|mean)\b", column, re.I):
        label += " latency"
    elif not named and re.search(r"\d[.%]|\d\s?[mµn]s", sentence.prose):
        label = f"{caption} {label}"
    return _sentence_result(sentence, label)
