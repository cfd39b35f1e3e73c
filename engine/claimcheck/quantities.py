"""Finds the numbers of a sentence that measure something, and says what kind of thing each measures."""

import re
from collections.abc import Iterator
from typing import Literal

import msgspec

Kind = Literal["share", "factor", "rate", "time", "size", "physical", "plain", "count"]


def words(pattern: str) -> re.Pattern[str]:
    """Compiles alternatives that match as whole words, in any case. A space stands for a space or a hyphen."""
    return re.compile(r"(?<!\w)(?:" + pattern.replace(" ", r"[\s-]") + r")(?!\w)", re.I)


class Quantity(msgspec.Struct, frozen=True):
    """A number with its unit: what kind of thing it measures, and where it lies in the text."""

    kind: Kind
    start: int
    end: int


_DIGITS = r"(?:\d{1,15}(?:,\d{1,3}){0,5}(?:\.\d{1,20})?(?:e-?\d{1,3})?|\.\d{1,20})"
_SPELLED = (
    r"(?:(?:twenty|thirty|forty|fifty|sixty|seventy|eighty"
    r"|ninety)(?:[ -](?:one|two|three|four|five|six|seven|eight|nine))?"
    r"|(?:a\s|one\s)?(?:hundred|thousand|million)|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve"
    r"|fifteen)"
)
UNITS: dict[Kind, str] = {
    "rate": r"fps|[qrt]ps|[kmg]bps|[gt]?flops|iops|wpm|(?:[a-zµ]{1,15}[\s-]){0,2}[a-zµ]{0,15}\s?"
    r"(?:/\s?(?:s|sec|second|min|minute)|(?:per|a|each|every)\s(?:sec|second|minute))",
    "share": (
        r"%|％|per\s?cent|(?:percentage\s)?points?(?!\s(?:of(?!\s(?:accuracy|recall))|are|is)\b)|pp|pts"
        rf"|(?:(?:[a-z]{{1,15}}\s)?out\sof|of|(?:times\s)?in)\s(?:every\s|the\s)?(?:{_DIGITS}|ten|twenty|fifty)"
        r"|/\d{1,9}(?:\.\d{1,9})?"
    ),
    "factor": r"[x×](?!\s?\d)|times|fold",
    "time": r"[nµμum]s|msecs?|s|secs?|(?:nano|micro|milli)?seconds?|mins?|minutes?|h|hrs?|hours?",
    "size": r"[kmgt]i?b|(?:kilo|mega|giga)?bytes?",
    "physical": r"[mck]?m|(?:centi|milli)?met(?:er|re)s?|°[cf]?|deg(?:rees?)?|bpm|db|px|pixels?|m?w|k?hz",
}
_QUANTITY = re.compile(
    rf"(?<![\w.#@§$€£/])(?:(?<![a-z]-)|(?<=sub-))(?<!\d[:,×])(?:(?P<digits>{_DIGITS})|{_SPELLED}\b"
    rf"|[x×]{_DIGITS}(?=\s(?:faster|speed)))"
    rf"(?:\s?(?:±|\+/-|[-–]|to)\s?{_DIGITS})?(?:(?-i:[kKMB])\b|\s(?:thousand|million|billion))?\+?"
    r"(?:[\s-]{0,2}(?:"
    + "|".join(f"(?P<{kind}>{unit})" for kind, unit in UNITS.items())
    + r"))?(?![\w%]|[.:,/-]\d|\s?[x×]\s?\d)"
    r"|\b(?P<idiom>twice|half|a\s(?:third|quarter|fifth|tenth)(?:\sof)?|halve[sd]|double[sd]|triple[sd]"
    r"|(?:an|two|three)\sorders?\sof\smagnitude|(?:ten|two|three)fold|\d{1,4}(?:\.\d)?:1(?![\d:]))\b"
    r"|\b(?P<brief>sub-(?:milli|micro)?second)\b",
    re.I,
)
# A number after one of these names a thing, and measures nothing.
_NAMING_WORD = re.compile(
    r"\b(?:sections?|chapters?|fig\.?|figures?|tables?|appendix|pages?|steps?|stage|phase|items?|lines?|issues?"
    r"|pr|rfc|adr"
    r"|version|release|v|python|node|epochs?|rounds?|seed|port|channel|position|ledger:?|commit|level|class|layer"
    r"|top|no\."
    r"|equation|eq\.|since|jan\w*|feb\w*|march|april|may|june|july|aug\w*|sep\w*|oct\w*|nov\w*|dec(?:ember)?"
    r"|[kn]\s?=)\s?$",
    re.I,
)
_YEAR = re.compile(r"(?:19|20)\d\d(?:-\d\d)?")
_ENDS_A_VALUE = re.compile(
    r"\s?(?:$|[^\w\s-]|-\s|(?:on|in|at|for|with|and|or|but|to|from|after|across|over|under|when|while|against|vs|versus"
    r"|per|by|using|which|overall|now|here|today|if|as|is|was|measured|claimed|synthetic|unvalidated|last|this"
    r"|once|since|before|so|compared|without|during|according)\b)",
    re.I,
)


def quantities(text: str) -> Iterator[Quantity]:
    """Yields the quantities in a text, leaving out years and numbers that only name something ("step 3").

    A whole number with no unit is a `count` if a noun follows it ("3 nodes"), else `plain`.
    """
    for found in _QUANTITY.finditer(text):
        start, end = found.span()
        kind: Kind | None = "time" if found["brief"] else next((kind for kind in UNITS if found[kind]), None)
        if found["idiom"] or found[0][0] in "x×":
            yield Quantity("factor", start, end)
        elif kind:
            yield Quantity(kind, start, end)
        elif not found["digits"]:
            yield Quantity("count", start, end)
        elif not _YEAR.fullmatch(found[0]) and not _NAMING_WORD.search(text, max(0, start - 12), start):
            yield Quantity("plain" if "." in found[0] or _ENDS_A_VALUE.match(text, end) else "count", start, end)
