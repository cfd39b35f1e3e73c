"""Decides whether a sentence states a result: a number that belongs to a metric, or perfection."""

import re
from collections.abc import Iterator

import msgspec

from hookledger.engine.claimcheck import terms as v
from hookledger.engine.claimcheck.quantities import UNITS, Kind, Quantity, quantities
from hookledger.events import limits

_CLAUSE = re.compile(r";|,\s(?:and|but|so|yet)\s|\s(?:but|whereas|although|though|because)\s|\s[—–]\s(?=[a-z]+\s[a-z])")
_PHRASE = re.compile(
    r"[,;:()\[\]]|\s(?:during|before|after|so|and|or|but|with|while|when|which|that|on|at|for|to|from|than|is|are"
    r"|was|were)\s"
)
_QUESTION = re.compile(r"\?[\"'”’)\]\s]{0,4}$")
_WHOLE = re.compile(r"100(?:\.0+)?\s?(?:%|per\s?cent)|1\.0+")
_APPROX = (
    r"(?:(?:about|around|roughly|approximately|just|only|under|over|less than|nearly|almost|a mere"
    r"|an average of)\s|[~≈<]\s?){0,2}$"
)
_IN = re.compile(r"\b(?:in|within)\s" + _APPROX, re.I)
_BY = re.compile(r"\b(?:by|from|to)\s" + _APPROX, re.I)
_DIRECT = re.compile(r"\s(?:\w+\s){0,2}" + _APPROX, re.I)
_HEADER_UNIT = re.compile(
    "|".join(rf"(?:^|[\s(\[])({UNITS[kind]})(?:[)\]]|$)" for kind in ("rate", "time", "size", "physical")) + "|(%)",
    re.I,
)
_BARE = re.compile(r"[~≈<>]?\s?[\d.,]{1,20}")
_NOT_A_SCORE = re.compile(
    r"(?:finding|item|key|press|bug|double|single|half|mixed|decimal|float\w*|mouse|case)[\s-]$", re.I
)

_COUNTED = re.compile(r" (?:false (?:alarm|positive|negative|alert)|(?:bleu|(?-i:mAP)|rouge|f1)\b)", re.I)
_JUDGED = re.compile(r" (?:[\w-]+ ){1,3}(?:were|was) (?:(?:\w+ed )?correctly|misclassified)\b", re.I)
_DESCRIBES_A_SCALE = re.compile(r" (?:means|indicates|denotes|(?:is|being) (?:best|worst|chance))\b", re.I)
_SCALE = re.compile(r"\b(?:from|between) (?:0|0\.0|0 ?%|-1) (?:to|and) (?:1|1\.0|100 ?%|100)(?!\.?\d)", re.I)
_MODIFIER = re.compile(r"(?:(?:macro|micro|mean|average|weighted|overall|test|val\w*|box|mask|in)[ -])?", re.I)
_NEW_STATEMENT = re.compile(r", (?:(?:it|we|our) |(?:[\w-]+ ){1,4}(?:is|was|are|were|\w+ed|reaches|hits|runs|takes)\b)")
_ESTIMATED = re.compile(
    r"\b(?:estimat|locali[sz]|locat|track|predict)\w+ (?:\w+ ){0,4}(?:within ±?|to ±)$|\boff by " + _APPROX, re.I
)
_ENABLES = re.compile(r"\b(?:allow|requir)\w+ (?:\w+ )?$")
_MODAL = re.compile(r"\b(?:must|shall|should|to|if|until|unless) (?:\w+ ){0,2}(?:achieve|beat|measured|reached)")


class Result(msgspec.Struct, frozen=True):
    offset: int
    perfect: bool = False


def stated_result(prose: str, label: str = "") -> Result | None:
    """The gravest result in a sentence. `label` is what a table's header and row, or a list's opening, call it."""
    if _QUESTION.search(prose) or v.RETRACTED.search(prose):
        return None
    text = _SCALE.sub(lambda scale: "_" * len(scale[0]), " ".join(prose.split()))
    if label and _BARE.fullmatch(text) and (unit := _HEADER_UNIT.search(label)):
        text += " " + unit[unit.lastindex or 0]
    lead = f"{label}: " if label else ""
    first = None
    for result in _results(lead + text, len(lead)):
        if result.perfect or first is None:
            first = result
        if result.perfect:
            break
    return first and Result(_unsqueeze(prose, first.offset - len(lead)), first.perfect)


def _unsqueeze(prose: str, offset: int) -> int:
    """Where an offset into the single-spaced text lies in the original."""
    for word in re.finditer(r"\S+", prose):
        offset -= len(word[0]) + 1
        if offset < 0:
            return word.start()
    return 0


def _results(text: str, start: int) -> Iterator[Result]:
    for boast in v.PERFECT.finditer(text, start):
        before, after = _around(text, *boast.span())
        if not _is_denied(before) and not _is_intended(before, after):
            yield Result(boast.start(), perfect=True)
    numbers = [quantity for quantity in quantities(text) if quantity.start >= start]
    names_metric = numbers and any(metric.search(text) for metric in v.METRICS.values())
    found = False
    for quantity in numbers:
        if quantity.kind == "plain" and not names_metric:
            continue
        if found and not _WHOLE.fullmatch(text, quantity.start, quantity.end):
            continue  # Only perfection could add anything.
        before, after = _around(text, quantity.start, quantity.end)
        figure = text[quantity.start : quantity.end]
        if not _is_result(quantity, figure, before, after) or _is_intended(before, after):
            continue
        if not _is_whole(figure, before, after):
            found = True
            yield Result(quantity.start)
        elif not _is_denied(before):
            yield Result(quantity.start, perfect=True)


def _around(text: str, start: int, end: int) -> tuple[str, str]:
    """The rest of the clause, on each side."""
    before = _CLAUSE.split(text[max(0, start - limits.CLAIM_REACH) : start])[-1]
    return before, _CLAUSE.split(text[end : end + limits.CLAIM_REACH], 1)[0]


def _last(pattern: re.Pattern[str], text: str) -> int:
    """Where the last match ends, or -1."""
    return max((found.end() for found in pattern.finditer(text)), default=-1)


def _phrase(after: str) -> str:
    """The few words that a number qualifies."""
    return " ".join(_PHRASE.split(after, 1)[0].split()[:4])


def _is_denied(before: str) -> bool:
    return bool(v.DENIED.search(re.split("[,:]", before[-40:])[-1]))


def _is_intended(before: str, after: str) -> bool:
    """A goal, a requirement, a threshold or a setting."""
    named = max(_last(v.WISHED, before), _last(v.INTENDED, before))
    if named >= 0 and not _NEW_STATEMENT.search(before, named):
        compares = _ENABLES.search(before) and v.BETTER.match(_phrase(after))
        # "We beat the target with 94%" reports; "we must have reached 94%" does not.
        attained = v.ATTAINED.search(before, max(0, _last(v.WISHED, before))) and not _MODAL.search(before)
        if not compares and not attained:
            return True
    if _DESCRIBES_A_SCALE.match(after):
        return True
    if v.BOUND.search(before[-24:]) and (v.TRIGGER.search(before) or v.CONSEQUENCE.search(after[:40])):
        return True
    if re.search(r"\bneeds? (?:an? |at least )?$", before) and v.METRICS["score"].search(_phrase(after)):
        return True
    if re.search(r"--[\w-]+[ =]$|\bthat (?:does|do) not\b", before) or re.match(
        r" by default\W*$| or (?:more|less|higher|lower|above|below)\b| (?:\w+ )?would\b", after
    ):
        return True
    verdict = re.match(r"[\w\s@-]{0,40}?\s(?:is|are|was|remains|as)\s((?:\w+\s?){1,3})|[\w\s]{0,20}\((\w+)\)", after)
    return bool(v.INTENDED.search(_phrase(after)) or (verdict and v.INTENDED.search(verdict[1] or verdict[2])))


def _is_whole(figure: str, before: str, after: str) -> bool:
    """All of a quality. Full coverage is a thing that can be counted, and 100% faster is merely twice."""
    near = f"{before[-40:]} {_phrase(after)}"
    if (
        not _WHOLE.fullmatch(figure)
        or re.search(r"cover|loss|perplexity", near, re.I)
        or v.BETTER.search(_phrase(after))
    ):
        return False
    return bool(v.METRICS["score"].search(near) or v.SUCCEEDS.search(near))


def _is_result(quantity: Quantity, figure: str, before: str, after: str) -> bool:
    kind, phrase = quantity.kind, _phrase(after)
    if kind == "count":
        return bool(_COUNTED.match(after) or _JUDGED.match(after))
    if not before and re.fullmatch(r"[1-9]\d?\.\d", figure) and re.match(r" [A-Z][a-z]", after):
        return False  # A section's number.
    if (
        kind == "share"
        and v.NOT_A_METRIC.search(" ".join(before.split()[-2:]))
        and not v.METRICS["score"].match(phrase)
    ):
        return False
    if phrase.rstrip(".") == "speed" and before.endswith(" at "):
        return False  # How fast something is set to go.
    if _metric_follows(kind, phrase):
        return True
    if kind in ("share", "plain") and v.NOT_A_METRIC.search(" ".join(phrase.split()[:2])):
        return False
    return _metric_precedes(kind, figure, before) or _is_performance(kind, figure, before, after)


def _metric_follows(kind: Kind, phrase: str) -> bool:
    if kind in ("plain", "factor", "physical"):
        # These also count and name things ("2x boards improve coverage"), so the metric must come at once.
        phrase = _MODIFIER.sub("", phrase, 1)
        return any(kind in v.VALUES[family] and metric.match(phrase) for family, metric in v.METRICS.items())
    if phrase.startswith(("of ", "the ")) and not re.match(
        r"of (?:\w+ )?(?:overhead|latency|error|accuracy|recall)", phrase
    ):
        return False
    return any(kind in v.VALUES[family] and metric.search(phrase) for family, metric in v.METRICS.items())


def _metric_precedes(kind: Kind, figure: str, before: str) -> bool:
    if kind == "factor" and not re.search(r"[x×]$|fold|halve|doubled|tripled", figure):
        return False
    for family, metric in v.METRICS.items():
        for found in metric.finditer(before) if kind in v.VALUES[family] else ():
            gap = before[found.end() :]
            if kind == "physical" and found[0].lower() == "coverage":
                continue
            if found[0].lower() == "score" and figure.isdigit():
                continue  # Points in a ranking or a game.
            if _NOT_A_SCORE.search(before, 0, found.start()) or len(gap.split()) > 14:
                continue
            if kind in ("share", "plain") and v.NOT_A_METRIC.search(gap[-30:]):
                continue
            if re.search(r"\b(?:every|after|for|with|using|on|each|last|first)\s(?:a\s|an\s|the\s)?$", gap):
                continue
            if kind in ("plain", "physical") and not _is_predicate(gap, figure):
                continue
            return True
    return False


def _is_predicate(gap: str, figure: str) -> bool:
    """A number with no telling unit is a metric's value only if the words between them say so."""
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


def _is_change(kind: Kind, near: str, after: str) -> bool:
    """Such as "fell to 9 MB", "is down 38%" and "is now 3 MB instead of 11"."""
    if (changed := _last(v.CHANGES, near)) < 0:
        return False
    direct = kind == "share" and re.fullmatch(" " + _APPROX, near[changed:])
    return bool(direct or _BY.search(near) or re.match(r",? (?:instead of|down from) \d", after))


def _is_performance(kind: Kind, figure: str, before: str, after: str) -> bool:
    """A result whose metric goes unnamed: "3x faster", "boots in 40 ms", "right 93% of the time"."""
    phrase, near = _phrase(after), before[-60:]
    if kind == "physical":
        return bool(_ESTIMATED.search(before) or re.match(r" of (?:the )?(?:ground truth|true )", after))
    if kind == "plain":
        return False
    if v.BETTER.match(phrase) or (kind == "share" and v.BETTER.search(" ".join(phrase.split()[:2]))):
        return True
    if kind in ("share", "factor") and v.TRIALS.search(f"{before[-4:]}\0{after}"):
        return True
    if kind == "factor" and not re.search(r"\d|fold|magnitude", figure):
        changed = re.match(r"halve|double[sd]|triple", figure, re.I)
        return bool(changed and re.match(r"halve", figure, re.I) and v.RESOURCES.search(f"{near} {phrase}")) or (
            figure == "half" and bool(v.IMPROVES.search(near) and v.RESOURCES.search(near))
        )
    improves = _last(v.IMPROVES, before)
    if improves >= 0 and not v.NOT_A_METRIC.search(f"{near} {phrase}") and not figure.endswith("times"):
        gap = before[improves:]
        if kind == "size" and re.fullmatch(r" (?:down )?to (?:a |the )?", gap):
            return bool(re.search(r"reduc|shr[iau]nk|compress", near, re.I))  # "Cut to 4 KB" is a limit.
        direct = _DIRECT.fullmatch(gap) and (
            kind in ("share", "factor") or re.search(r"\b(?:sav|shav|cut)", near, re.I)
        )
        if direct or _BY.search(gap) or kind == "factor" or re.search(r"(?::|\bof|\bis|\bwas)\s$", gap):
            return True
    if _is_change(kind, near, after) and v.RESOURCES.search(before) and not v.NOT_A_METRIC.search(before):
        return True
    match kind:
        case "factor":
            return bool(re.match(r" (?:over|vs|versus|compared)\b", after)) and not figure.endswith("times")
        case "share":
            if v.USES.search(near) and v.MEMORY.search(phrase):
                return True
            if re.search(r"\b(?:I|we|you) agree|\bsplit\b", near, re.I):
                return False
            counted = not re.search(r"%|cent", figure)
            verbs = v.SUCCEEDS.search(" ".join(near.split()[-5:])) and not re.search(r"\bat\s$", near)
            return bool(
                v.CORRECT.search(after[:50])
                or (verbs and not (counted and re.search(r"\b(?:step|page|item|match|cover|work)", near, re.I)))
            )
        case "time":
            if re.match(
                r"\s?(?:per|/)\s?(?:frame|call|request|query|op|image|token|event|inference|iteration|sample)", after
            ):
                return True
            if re.search(r"(?:m|h)\w*$", figure) and re.search(r"min|h", figure) and not v.MACHINE_WORK.search(before):
                return False
            if re.search(r"\bdown (?:to|from) $", near):
                return True
            if re.match(r" of (?!\w+ time)", after):
                return False  # An amount of something, as in "2 s of silence".
            takes = _last(v.TAKES, near)
            return bool(
                (_IN.search(near) and v.PERFORMS.search(before)) or (takes >= 0 and _DIRECT.fullmatch(near[takes:]))
            )
        case "rate":
            # A rate is a result unless it is what some source is set to produce.
            return not v.EMITS.search(f"{near} {phrase}")
        case "size":
            return bool(v.USES.search(near) and v.MEMORY.search(f"{near} {phrase}"))
    return False
