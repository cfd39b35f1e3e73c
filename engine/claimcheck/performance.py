"""Recognises a result whose metric goes unnamed: "3x faster", "boots in 40 ms", "right 93% of the time".

Throughout, `before` and `after` are the rest of the figure's clause, `near` is the end of `before`, and `phrase` is
the few words that the figure qualifies.
"""

import re

from hookledger.engine.claimcheck import terms
from hookledger.engine.claimcheck.quantities import Kind

_PHRASE_END = re.compile(
    r"[,;:()\[\]]|\s(?:during|before|after|so|and|or|but|with|while|when|which|that|on|at|for|to|from|than|is|are"
    r"|was|were)\s"
)
_APPROX = (
    r"(?:(?:about|around|roughly|approximately|just|only|under|over|less than|nearly|almost|a mere"
    r"|an average of)\s|[~≈<]\s?){0,2}$"
)
_IN = re.compile(r"\b(?:in|within)\s" + _APPROX, re.I)
_BY = re.compile(r"\b(?:by|from|to)\s" + _APPROX, re.I)
_DIRECT = re.compile(r"\s(?:\w+\s){0,2}" + _APPROX, re.I)
_ESTIMATED = re.compile(
    r"\b(?:estimat|locali[sz]|locat|track|predict)\w+ (?:\w+ ){0,4}(?:within ±?|to ±)$|\boff by " + _APPROX, re.I
)


def last_match_end(pattern: re.Pattern[str], text: str) -> int:
    """Where the last match of a pattern ends, or -1."""
    return max((found.end() for found in pattern.finditer(text)), default=-1)


def qualified_words(after: str) -> str:
    """The few words that a figure qualifies, out of the text after it."""
    return " ".join(_PHRASE_END.split(after, 1)[0].split()[:4])


def is_performance(kind: Kind, figure: str, before: str, after: str) -> bool:
    """Whether a figure says how well something performs, although no metric is named."""
    phrase, near = qualified_words(after), before[-60:]
    if kind == "physical":
        return bool(_ESTIMATED.search(before) or re.match(r" of (?:the )?(?:ground truth|true )", after))
    if kind == "plain":
        return False
    if _is_comparison(kind, phrase):
        return True
    if kind in ("share", "factor") and terms.TRIALS.search(f"{before[-4:]}\0{after}"):
        return True
    if kind == "factor" and not re.search(r"\d|fold|magnitude", figure):
        return _halves_a_resource(figure, near, phrase)
    verb_end = last_match_end(terms.IMPROVES, before)
    if verb_end >= 0 and not terms.NOT_A_METRIC.search(f"{near} {phrase}") and not figure.endswith("times"):
        gap = before[verb_end:]
        if kind == "size" and re.fullmatch(r" (?:down )?to (?:a |the )?", gap):
            return bool(re.search(r"reduc|shr[iau]nk|compress", near, re.I))  # "Cut to 4 KB" is a limit.
        if _is_amount_of_improvement(kind, gap, near):
            return True
    return _is_resource_change(kind, before, near, after) or _is_typical_of_kind(kind, figure, before, after)


def _is_comparison(kind: Kind, phrase: str) -> bool:
    """Whether a comparative follows the figure, as in "3x faster" and "40% memory savings"."""
    if terms.BETTER.match(phrase):
        return True
    return kind == "share" and bool(terms.BETTER.search(" ".join(phrase.split()[:2])))


def _halves_a_resource(figure: str, near: str, phrase: str) -> bool:
    """Whether a factor in words says that a cost was halved, as in "halves memory" and "cut build time in half"."""
    if re.match(r"halve", figure, re.I):
        return bool(terms.RESOURCES.search(f"{near} {phrase}"))
    return figure == "half" and bool(terms.IMPROVES.search(near) and terms.RESOURCES.search(near))


def _is_amount_of_improvement(kind: Kind, gap: str, near: str) -> bool:
    """Whether a figure says how much a verb such as "reduces" achieves. `gap` is the words between the two."""
    if kind == "factor" or _BY.search(gap) or re.search(r"(?::|\bof|\bis|\bwas)\s$", gap):
        return True
    return bool(_DIRECT.fullmatch(gap) and (kind == "share" or re.search(r"\b(?:sav|shav|cut)", near, re.I)))


def _is_resource_change(kind: Kind, before: str, near: str, after: str) -> bool:
    """Whether the use of a resource changed, as in "memory fell to 9 MB" and "the bundle is now 3 MB instead of 11"."""
    verb_end = last_match_end(terms.CHANGES, near)
    if verb_end < 0:
        return False
    direct = kind == "share" and re.fullmatch(" " + _APPROX, near[verb_end:])
    if not (direct or _BY.search(near) or re.match(r",? (?:instead of|down from) \d", after)):
        return False
    return bool(terms.RESOURCES.search(before)) and not terms.NOT_A_METRIC.search(before)


def _is_typical_of_kind(kind: Kind, figure: str, before: str, after: str) -> bool:
    """Whether a figure stands in one of the wordings in which results of its kind are usually given."""
    phrase, near = qualified_words(after), before[-60:]
    match kind:
        case "factor":
            return bool(re.match(r" (?:over|vs|versus|compared)\b", after)) and not figure.endswith("times")
        case "share":
            return bool(terms.USES.search(near) and terms.MEMORY.search(phrase)) or _is_success_rate(
                figure, near, after
            )
        case "time":
            return _is_running_time(figure, before, near, after)
        case "rate":
            # A rate is a result unless it is what some source is set to produce.
            return not terms.EMITS.search(f"{near} {phrase}")
        case "size":
            return bool(terms.USES.search(near) and terms.MEMORY.search(f"{near} {phrase}"))
    return False


def _is_success_rate(figure: str, near: str, after: str) -> bool:
    """Whether a share says how often something succeeds or fails, as in "catches 9 out of 10"."""
    if re.search(r"\b(?:I|we|you) agree|\bsplit\b", near, re.I):
        return False
    if terms.CORRECT.search(after[:50]):
        return True
    if not terms.SUCCEEDS.search(" ".join(near.split()[-5:])) or re.search(r"\bat\s$", near):
        return False
    is_percentage = re.search(r"%|cent", figure)
    return bool(is_percentage) or not re.search(r"\b(?:step|page|item|match|cover|work)", near, re.I)


def _is_running_time(figure: str, before: str, near: str, after: str) -> bool:
    """Whether a duration is how long a machine takes, as in "boots in 40 ms" and "2 ms per frame"."""
    if re.match(r"\s?(?:per|/)\s?(?:frame|call|request|query|op|image|token|event|inference|iteration|sample)", after):
        return True
    minutes_or_hours = re.search(r"(?:m|h)\w*$", figure) and re.search(r"min|h", figure)
    if minutes_or_hours and not terms.MACHINE_WORK.search(before):
        return False
    if re.search(r"\bdown (?:to|from) $", near):
        return True
    if re.match(r" of (?!\w+ time)", after):
        return False  # An amount of something, as in "2 s of silence".
    if _IN.search(near) and terms.PERFORMS.search(before):
        return True
    verb_end = last_match_end(terms.TAKES, near)
    return verb_end >= 0 and bool(_DIRECT.fullmatch(near[verb_end:]))
