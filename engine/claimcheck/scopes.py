"""Pairs each result in a document with the evidence whose scope reaches it."""

import re
from collections.abc import Iterator

import msgspec

from hookledger.engine.claimcheck import terms as v
from hookledger.engine.claimcheck.blocks import Block, Cell
from hookledger.engine.claimcheck.evidence import TAG, Evidence, combined, evidence_in
from hookledger.engine.claimcheck.quantities import quantities
from hookledger.engine.claimcheck.results import Result, stated_result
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
    """`place` names a table's row and column, without which a cell's figure means nothing."""

    sentence: Sentence
    result: Result
    evidence: Evidence
    place: str = ""


class _Opening(msgspec.Struct, frozen=True):
    """What the words before a list or table pass on to it."""

    evidence: Evidence = Evidence()
    label: str = ""
    intended: bool = False


def claims(document: list[Block]) -> Iterator[Claim]:
    openings = {0: _Opening()}  # By depth: what the latest block there passes on.
    section = _Opening()
    for index, block in enumerate(document):
        sequel = _sequel(document[index + 1]) if index + 1 < len(document) else Evidence()
        inherited = openings.get(block.depth - 1, _Opening())
        if block.kind == "table":
            yield from _table(block.rows, openings.get(block.depth, inherited), sequel)
        else:
            yield from _prose(block, inherited, sequel)
        if block.kind == "heading":
            section = _opening(block, _Opening())
        if block.kind == "code":
            before = openings.get(block.depth, inherited)
            openings[block.depth] = _Opening(combined([before.evidence, Evidence(reproducer=True)]))
        else:
            openings[block.depth] = _opening(block, inherited if block.depth else _Opening(intended=section.intended))


def _sequel(block: Block) -> Evidence:
    """What a block says about the one before it: the command itself, or a note such as "Reproduce with …"."""
    if block.kind == "code":
        return Evidence(reproducer=True)
    if block.kind == "paragraph" and block.sentences and _is_footnote(block.sentences[0]):
        return combined(map(evidence_in, block.sentences[:2]))
    return Evidence()


def _is_footnote(sentence: Sentence) -> bool:
    return (
        bool(_REFERS_BACK.match(sentence.prose))
        and not sentence.prose.rstrip().endswith(":")
        and not stated_result(sentence.prose)
    )


def _opening(block: Block, inherited: _Opening) -> _Opening:
    if not block.sentences:
        return _Opening(intended=inherited.intended)
    last = block.sentences[-1].prose.strip()
    # A tag that sits on a result of its own is spent.
    evidence = [evidence_in(one) for one in block.sentences[-2:] if not stated_result(one.prose)]
    introduces = block.kind == "heading" or last.endswith(":")
    intended = introduces and not v.ATTAINED.search(last) and bool(v.INTENDED.search(last) or v.WISHED.search(last))
    label = _label([block.sentences[-1]]).rstrip(":") if introduces else ""
    return _Opening(combined([inherited.evidence, *evidence]), label, intended or inherited.intended)


def _label(cell: Cell) -> str:
    if not cell:
        return ""
    # A column may be called `accuracy`; one called `min_accuracy` is still an identifier.
    text = cell[0].shown.replace("`", "") if re.fullmatch(r"`[A-Za-z\d]+`", cell[0].shown) else cell[0].prose
    return " ".join(text[: limits.CLAIM_REACH].split())


def _result(sentence: Sentence, label: str = "") -> Result | None:
    """Whatever is marked MEASURED is a result, even of a metric that the vocabulary lacks."""
    if result := stated_result(sentence.prose, label):
        return result
    prose = sentence.prose
    if "MEASURED" not in prose or v.RETRACTED.search(prose) or prose.rstrip().endswith((":", "?")):
        return None
    labelled = _MEASURED_LABEL.search(prose)
    if any(labelled or found.kind != "count" for found in quantities(prose)):
        return Result(prose.index("MEASURED"))
    return None


def _prose(block: Block, opening: _Opening, sequel: Evidence) -> Iterator[Claim]:
    if opening.intended:
        return
    results = [_result(sentence, opening.label) for sentence in block.sentences]
    if not any(results):
        return
    own = [evidence_in(sentence) for sentence in block.sentences]
    shared = opening.evidence
    if block.kind == "item":
        shared = combined([shared, *(found for found, result in zip(own, results, strict=True) if not result)])
    for index, (sentence, result) in enumerate(zip(block.sentences, results, strict=True)):
        if not result:
            continue
        parts = [shared, own[index]]
        following = [*own[index + 1 : index + 3], sequel]
        if index + 1 == len(own):
            parts.append(sequel)
        elif _is_footnote(block.sentences[index + 1]):
            parts += [following[0], following[1].untagged()]
        elif results[index + 1]:
            parts.append(Evidence(reproducer=following[0].reproducer))
        else:
            parts.append(following[0].untagged())
            if index + 2 == len(own) and block.sentences[-1].prose.rstrip().endswith(":"):
                parts.append(sequel.untagged())
        yield Claim(sentence, result, combined(parts))


def _table(rows: list[list[Cell]], opening: _Opening, sequel: Evidence) -> Iterator[Claim]:
    header, *body = rows
    titles = [_label(cell) for cell in header]
    if opening.intended or v.SETTINGS.fullmatch(titles[0]):
        return
    shared = combined([opening.evidence, sequel, *(evidence_in(sentence) for cell in header for sentence in cell)])
    for row in body:
        name = _label(row[0])
        found = [
            (sentence, column, _cell_result(sentence, name if column else "", titles[column], opening.label))
            for column, cell in enumerate(row)
            for sentence in cell
        ]
        if any(result for _, _, result in found):
            notes = combined([shared, *(evidence_in(sentence) for sentence, _, result in found if not result)])
            for sentence, column, result in found:
                if result:
                    place = f"{name[:40]}, {titles[column][:40]}: ".replace(MASK, "").lstrip(", ") if column else ""
                    yield Claim(sentence, result, combined([notes, evidence_in(sentence)]), place)


def _cell_result(sentence: Sentence, row: str, column: str, caption: str) -> Result | None:
    if v.INTENDED.search(column) or v.SETTINGS.fullmatch(column) or v.DEFINING.search(column):
        return None
    if len(sentence.prose.split()) > 6:
        return _result(sentence)
    if v.NOT_A_METRIC.search(column):
        return None
    label = TAG.sub("", f"{row} {column}")
    named = any(metric.search(label) for metric in v.METRICS.values())
    if not named and re.search(r"\b(?:time|duration|elapsed|mean)\b", column, re.I):
        label += " latency"
    elif not named and re.search(r"\d[.%]|\d\s?[mµn]s", sentence.prose):
        label = f"{caption} {label}"
    return _result(sentence, label)
