"""Decides whether a sentence states a result: a number that belongs to a metric, or perfection."""

import re
from collections.abc import Iterator

import msgspec

from hookledger.engine.claimcheck import terms
from hookledger.engine.claimcheck.performance import is_performance, last_match_end, qualified_words
from hookledger.engine.claimcheck.quantities import UNITS, Kind, Quantity, quantities
from hookledger.events import limits

_CLAUSE = re.compile(r";|,\s(?:and|but|so|yet)\s|\s(?:but|whereas|although|though|because)\s|\s[—–]\s(?=[a-z]+\s[a-z])")
_QUESTION = re.compile(r"\?[\"'”’)\]\s]{0,4}$")
_FULL_MARKS = re.compile(r"100(?:\.0+)?\s?(?:%|per\s?cent)|1\.0+")
_HEADER_UNIT = re.compile(
    "|".join(rf"(?:^|[\s(\[])({UNITS[kind]})(?:[)\]]|$)" for kind in ("rate", "time", "size", "physical")) + "|(%)",
    re.I,
)
_BARE_NUMBER = re.compile(r"[~≈<>]?\s?[\d.,]{1,20}")
_NOT_A_SCORE = re.compile(
    r"(?:finding|item|key|press|bug|double|single|half|mixed|decimal|float\w*|mouse|case)[\s-]$", re.I
)

_COUNTED = re.compile(r" (?:false (?:alarm|positive|negative|alert)|(?:bleu|(?-i:mAP)|rouge|f1)\b)", re.I)
_JUDGED = re.compile(r" (?:[\w-]+ ){1,3}(?:were|was) (?:(?:\w+ed )?correctly|misclassified)\b", re.I)
_DESCRIBES_A_SCALE = re.compile(r" (?:means|indicates|denotes|(?:is|being) (?:best|worst|chance))\b", re.I)
_SCALE = re.compile(r"\b(?:from|between) (?:0|0\.0|0 ?%|-1) (?:to|and) (?:1|1\.0|100 ?%|100)(?!\.?\d)", re.I)
_MODIFIER = re.compile(r"(?:(?:macro|micro|mean|average|weighted|overall|test|val\w*|box|mask|in)[ -])?", re.I)
_NEW_STATEMENT = re.compile(r", (?:(?:it|we|our) |(?:[\w-]+ ){1,4}(?:is|was|are|were|\w+ed|reaches|hits|runs|takes)\b)")
_ENABLES = re.compile(r"\b(?:allow|requir)\w+ (?:\w+ )?$")
_MODAL = re.compile(r"\b(?:must|shall|should|to|if|until|unless) (?:\w+ ){0,2}(?:achieve|beat|measured|reached)")


class StatedResult(msgspec.Struct, frozen=True):
    """Where in its sentence a result is stated, and whether it claims perfection."""

    offset: int
    perfect: bool = False


def stated_result(prose: str, label: str = "") -> StatedResult | None:
    """Finds the result that a sentence states: a claim of perfection if there is one, or else the first.

    `label` is what a table's header and row, or a list's opening, call it.
    """
    if _QUESTION.search(prose) or terms.RETRACTED.search(prose):
        return None
    text = _SCALE.sub(lambda scale: "_" * len(scale[0]), " ".join(prose.split()))
    if label and _BARE_NUMBER.fullmatch(text) and (unit := _HEADER_UNIT.search(label)):
        text += " " + unit[unit.lastindex or 0]
    lead = f"{label}: " if label else ""
    first = None
    for result in _results_in(lead + text, len(lead)):
        if result.perfect or first is None:
            first = result
        if result.perfect:
            break
    return first and StatedResult(_original_offset(prose, first.offset - len(lead)), first.perfect)


def _original_offset(prose: str, offset: int) -> int:
    """Where an offset into the single-spaced text lies in the original."""
    for word in re.finditer(r"\S+", prose):
        offset -= len(word[0]) + 1
        if offset < 0:
            return word.start()
    return 0


def _perfection_in_words(text: str, start: int) -> Iterator[StatedResult]:
    """Yields the claims of perfection that have no figure, such as "never wrong"."""
    for phrase in terms.PERFECT.finditer(text, start):
        before, after = _clause_around(text, *phrase.span())
        if not _is_denied(before) and not _is_intended(before, after):
            yield StatedResult(phrase.start(), perfect=True)


def _results_in(text: str, start: int) -> Iterator[StatedResult]:
    """Yields the claims of perfection in a text from `start` on, and its first other result."""
    yield from _perfection_in_words(text, start)
    numbers = [quantity for quantity in quantities(text) if quantity.start >= start]
    names_metric = numbers and any(metric.search(text) for metric in terms.METRICS.values())
    found = False
    for quantity in numbers:
        if quantity.kind == "plain" and not names_metric:
            continue
        if found and not _FULL_MARKS.fullmatch(text, quantity.start, quantity.end):
            continue  # Only perfection could add anything.
        before, after = _clause_around(text, quantity.start, quantity.end)
        figure = text[quantity.start : quantity.end]
        if not _is_result(quantity, figure, before, after) or _is_intended(before, after):
            continue
        if not _is_perfect_score(figure, before, after):
            found = True
            yield StatedResult(quantity.start)
        elif not _is_denied(before):
            yield StatedResult(quantity.start, perfect=True)


def _clause_around(text: str, start: int, end: int) -> tuple[str, str]:
    """The words of the same clause before `start`, and those after `end`."""
    before = _CLAUSE.split(text[max(0, start - limits.CLAIM_REACH) : start])[-1]
    return before, _CLAUSE.split(text[end : end + limits.CLAIM_REACH], 1)[0]


def _is_denied(before: str) -> bool:
    """Whether the words before a claim negate or weaken it, as "not" and "almost" do."""
    return bool(terms.DENIED.search(re.split("[,:]", before[-40:])[-1]))


def _follows_a_goal(before: str, after: str) -> bool:
    """Whether a word such as "must" or "target" governs the figure."""
    named = max(last_match_end(terms.WISHED, before), last_match_end(terms.INTENDED, before))
    if named < 0 or _NEW_STATEMENT.search(before, named):
        return False
    compares = _ENABLES.search(before) and terms.BETTER.match(qualified_words(after))
    # "We beat the target with 94%" reports; "we must have reached 94%" does not.
    wish_end = max(0, last_match_end(terms.WISHED, before))
    attained = terms.ATTAINED.search(before, wish_end) and not _MODAL.search(before)
    return not compares and not attained


def _is_intended(before: str, after: str) -> bool:
    """Whether a figure is a goal, a requirement, a threshold or a setting, rather than something that happened."""
    if _follows_a_goal(before, after):
        return True
    if _DESCRIBES_A_SCALE.match(after):
        return True
    if terms.BOUND.search(before[-24:]) and (terms.TRIGGER.search(before) or terms.CONSEQUENCE.search(after[:40])):
        return True
    if re.search(r"\bneeds? (?:an? |at least )?$", before) and terms.METRICS["score"].search(qualified_words(after)):
        return True
    if re.search(r"--[\w-]+[ =]$|\bthat (?:does|do) not\b", before) or re.match(
        r" by default\W*$| or (?:more|less|higher|lower|above|below)\b| (?:\w+ )?would\b", after
    ):
        return True
    verdict = re.match(r"[\w\s@-]{0,40}?\s(?:is|are|was|remains|as)\s((?:\w+\s?){1,3})|[\w\s]{0,20}\((\w+)\)", after)
    return bool(
        terms.INTENDED.search(qualified_words(after)) or (verdict and terms.INTENDED.search(verdict[1] or verdict[2]))
    )


def _is_perfect_score(figure: str, before: str, after: str) -> bool:
    """Whether a figure claims all of a quality, as "100% accurate" does.

    Full coverage is a thing that can be counted, and 100% faster is merely twice as fast.
    """
    near = f"{before[-40:]} {qualified_words(after)}"
    if (
        not _FULL_MARKS.fullmatch(figure)
        or re.search(r"cover|loss|perplexity", near, re.I)
        or terms.BETTER.search(qualified_words(after))
    ):
        return False
    return bool(terms.METRICS["score"].search(near) or terms.SUCCEEDS.search(near))


def _is_result(quantity: Quantity, figure: str, before: str, after: str) -> bool:
    """Whether a figure is the value of a metric, judged by the words of its clause `before` and `after` it."""
    kind, phrase = quantity.kind, qualified_words(after)
    if kind == "count":
        return bool(_COUNTED.match(after) or _JUDGED.match(after))
    if not before and re.fullmatch(r"[1-9]\d?\.\d", figure) and re.match(r" [A-Z][a-z]", after):
        return False  # A section's number.
    if (
        kind == "share"
        and terms.NOT_A_METRIC.search(" ".join(before.split()[-2:]))
        and not terms.METRICS["score"].match(phrase)
    ):
        return False
    if phrase.rstrip(".") == "speed" and before.endswith(" at "):
        return False  # How fast something is set to go.
    if _metric_follows(kind, phrase):
        return True
    if kind in ("share", "plain") and terms.NOT_A_METRIC.search(" ".join(phrase.split()[:2])):
        return False
    return _metric_precedes(kind, figure, before) or is_performance(kind, figure, before, after)


def _metric_follows(kind: Kind, phrase: str) -> bool:
    """Whether the words after a figure name its metric, as in "94% accuracy"."""
    if kind in ("plain", "factor", "physical"):
        # These also count and name things ("2x boards improve coverage"), so the metric must come at once.
        phrase = _MODIFIER.sub("", phrase, 1)
        return any(kind in terms.VALUES[family] and metric.match(phrase) for family, metric in terms.METRICS.items())
    if phrase.startswith(("of ", "the ")) and not re.match(
        r"of (?:\w+ )?(?:overhead|latency|error|accuracy|recall)", phrase
    ):
        return False
    return any(kind in terms.VALUES[family] and metric.search(phrase) for family, metric in terms.METRICS.items())


def _metric_precedes(kind: Kind, figure: str, before: str) -> bool:
    """Whether the words before a figure name its metric, as in "accuracy was 94%"."""
    if kind == "factor" and not re.search(r"[x×]$|fold|halve|doubled|tripled", figure):
        return False
    for family, metric in terms.METRICS.items():
        if kind in terms.VALUES[family]:
            for mention in metric.finditer(before):
                if _is_value_of(mention, kind, figure, before):
                    return True
    return False


def _is_value_of(metric: re.Match[str], kind: Kind, figure: str, before: str) -> bool:
    """Whether a figure belongs to one mention of a metric in the words `before` it."""
    name, gap = metric[0].lower(), before[metric.end() :]
    if kind == "physical" and name == "coverage":
        return False
    if name == "score" and figure.isdigit():
        return False  # Points in a ranking or a game.
    if _NOT_A_SCORE.search(before, 0, metric.start()) or len(gap.split()) > 14:
        return False
    if kind in ("share", "plain") and terms.NOT_A_METRIC.search(gap[-30:]):
        return False
    if re.search(r"\b(?:every|after|for|with|using|on|each|last|first)\s(?:a\s|an\s|the\s)?$", gap):
        return False
    return kind not in ("plain", "physical") or _links_metric_to_figure(gap, figure)


def _links_metric_to_figure(gap: str, figure: str) -> bool:
    """Whether the words between a metric and a number with no telling unit make it the metric's value."""
    if not gap.strip():
        return not re.fullmatch(r"\d", figure)
    linked = re.search(
        r"(?:[:=≈~(→]|->|\b(?:is|was|are|were|of|to|from|at|by|within|about|around|roughly|approximately|only|just"
        r"|now|under|over|below|above"
        r"|nearly|near|than|reach\w*|hits?|averag\w+|scores?|scored|exceed\w*|stays|remains))\s?[±+-]?$",
        gap,
    )
    if re.search(r"\bat\s$", gap) and not re.search(r"\b(?:in|out|is|was|\w+s|\w+ed|sat|stood)\sat\s$", gap):
        return False
    return bool(linked and ("." in figure or not figure.isdigit() or len(gap.split()) <= 3)) or bool(
        re.fullmatch(r"[@-][\w.:]+\s", gap)
    )
