"""Reads what a text says about how its results are known: tags, reproducers and ledger positions."""

import re
from collections.abc import Iterable

import msgspec

from hookledger.engine.claimcheck.quantities import words
from hookledger.engine.claimcheck.sentences import Sentence
from hookledger.events import limits

TAG = re.compile(
    r"(?<![\w/])(?<!un-)(?<!non-)(?<!re-)(?<!not-)(?<!never-)(?:measured|claimed|synthetic|unvalidated)(?![\w/]|\.\w)",
    re.I,
)
_NEGATED = re.compile(
    r"(?:\b(?:not|never|nobody|no one|yet to|to be|will be|cannot|rather than|without)"
    r"|n['’]t)\s+(?:(?:yet|been|be|being|has|have|ever|\w+ly)\s+){0,3}$",
    re.I,
)
_POSITION = re.compile(
    r"\b(?:ledger(?:\s+(?:position|pos\.?|event|entry))?|position)[\s:#@=]{1,4}(\d{1,30})(?![\w%]|\.\d)", re.I
)
_NAMED_REPRODUCER = words(
    r"witness bundles?|boot logs?|(?:commit|revision|rev|sha(?:256)?)[\s:`]{1,3}[0-9a-f]{6,64}"
    r"|(?=[a-f]*\d)(?=\d*[a-f])[0-9a-f]{7,40}"
    r"|pytest|tox|ctest|hyperfine|(?:cargo|go|npm|pnpm|yarn|make|just|mvn|gradle|dotnet|swift|bazel) (?:run|test"
    r"|bench\w*|check|eval\w*|verify|pack)"
)
_LOCATION = re.compile(
    r"https?://\S|\bwww\.\w|(?<![\w/.~])(?:\.{1,2}|~)?/[a-z_][\w.-]+"
    r"|\b(?:bench\w*|scripts?|tests?|docs|results|data|logs|eval\w*|examples|tools)/\w*"
    r"|(?:\b[a-z\d_]{1,99}\.m?js\b)|\w\.(?:py|sh|rs|go|ts|rb|c|cpp|java|ipynb|jsonl?|csv|tsv|log|txt|md|ya?ml"
    r"|toml|html|pdf|parquet|npz|pcap|zip|tar|sql)\b"
)
_CODE = re.compile(r"`([^`]{1,2000})`")
_COMMAND = re.compile(r"(?:\$\s)?(?:\w+=\S+\s){0,9}[\w./-]+\s+[\w./\"'-].*|[\w.-]+/[\w./-]*|make")
_RUN = re.compile(r"\b(?:run|running|rerun|reproduce\w*(?: with| by| via)?:?)\s+`", re.I)


class ClaimEvidence(msgspec.Struct, frozen=True):
    """What a text says about how a result is known.

    `disclosed` is any tag but MEASURED. `reproducer` is a command, path, link or commit. `positions` are the cited
    ledger positions.
    """

    disclosed: bool = False
    measured: bool = False
    reproducer: bool = False
    positions: tuple[int, ...] = ()

    def without_tags(self) -> "ClaimEvidence":
        """Returns the evidence less its tags: the reproducer and the positions, which reach further than a tag."""
        return ClaimEvidence(reproducer=self.reproducer, positions=self.positions)


def evidence_in(sentence: Sentence) -> ClaimEvidence:
    """Reads a sentence's tags, reproducers and ledger positions. A negated tag ("not measured") does not count."""
    prose, shown = sentence.prose, " ".join(sentence.shown.split())
    tags = {
        tag[0].lower()
        for tag in TAG.finditer(prose)
        if not _NEGATED.search(prose, max(0, tag.start() - 40), tag.start())
    }
    reproducer = (
        sentence.links
        or any(pattern.search(shown) for pattern in (_NAMED_REPRODUCER, _LOCATION, _RUN))
        or any(_COMMAND.fullmatch(code) for code in _CODE.findall(shown))
    )
    positions = tuple(int(digits) for digits in _POSITION.findall(shown))
    return ClaimEvidence(bool(tags - {"measured"}), "measured" in tags, reproducer, positions[: limits.CLAIM_POSITIONS])


def combined(parts: Iterable[ClaimEvidence]) -> ClaimEvidence:
    """Merges several pieces of evidence into one that has whatever any of them has."""
    found = list(parts)
    return ClaimEvidence(
        any(part.disclosed for part in found),
        any(part.measured for part in found),
        any(part.reproducer for part in found),
        tuple(dict.fromkeys(position for part in found for position in part.positions))[: limits.CLAIM_POSITIONS],
    )
