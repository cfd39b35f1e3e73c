"""Turns one block's inline Markdown into sentences that know their lines."""

import re
from collections.abc import Iterator

import msgspec
from markdown_it import MarkdownIt
from markdown_it.token import Token
from markdown_it.utils import EnvType

from hookledger.events import limits

# The parser drops line ends inside code spans, so they travel as a space that nobody types.
LINE_END = "\u1680"
MASK = "\ufffc"

_INLINE = MarkdownIt("js-default", {"html": True, "maxNesting": 20})
_PIECE = re.compile(rf".{{1,{limits.CLAIM_INLINE}}}(?:\s|\Z)|.{{{limits.CLAIM_INLINE}}}", re.S)
_FIGURE = re.compile(
    r"[~≈<>+-]?\s?\d[\d.,]*\s?[%×\w/°]*(?:\s[A-Za-z]\w*){0,3}|\[?(?:MEASURED|CLAIMED|SYNTHETIC|UNVALIDATED)]?"
)
_BOUNDARY = re.compile(
    r"(?<!\b[eE]\.g)(?<!\bi\.e)(?<!\bvs)(?<!\bcf)(?<!\bca)(?<!\b[aA]pprox)(?<!\b[fF]ig)(?<!\b[aA]vg)(?<!\b[aA]cc)"
    r"(?<!\bal)(?<!\bNo)(?<!\b[mM]ax)(?<!\b[mM]in)(?<!\bincl)(?<!\bSec)[.!?][\"'”’)\]]{0,3}\s"
    rf"|(?={LINE_END}[A-Z][\w -]{{0,30}}:\s)"  # Lines of `Label: value` are statements, though they lack full stops.
)


class Sentence(msgspec.Struct, frozen=True):
    """One sentence, and the line on which it starts.

    `shown` is what a reader sees; `prose` is the same, character for character, with identifiers masked.
    """

    line: int
    shown: str
    prose: str
    links: bool = False

    def line_at(self, offset: int) -> int:
        """The document's line for an offset into the sentence."""
        return self.line + self.shown.count(LINE_END, 0, offset)


def sentences(source: str, line: int, env: EnvType) -> list[Sentence]:
    """Splits inline Markdown that starts at `line` into sentences. `env` holds the document's link definitions."""
    runs = [
        run
        for piece in _PIECE.findall(source.replace(LINE_END, " ").replace("\n", f" {LINE_END}"))
        for run in _text_runs(_INLINE.parseInline(piece, env)[0].children or [])
    ]
    shown = "".join(text for text, _, _ in runs)
    prose = "".join(MASK * len(text) if masked else text for text, masked, _ in runs)
    linked = "".join(("L" if link else " ") * len(text) for text, _, link in runs)
    found = []
    start = 0
    for end in [*(boundary.end() for boundary in _BOUNDARY.finditer(prose)), len(prose)]:
        if prose[start:end].strip():
            found.append(Sentence(line, shown[start:end], prose[start:end], "L" in linked[start:end]))
        line += shown.count(LINE_END, start, end)
        start = end
    return found


def _text_runs(tokens: list[Token]) -> Iterator[tuple[str, bool, bool]]:
    """Yields each run of visible text, whether to mask it (code, or struck out), and whether it is in a link."""
    link = struck = False
    for token in tokens:
        match token.type:
            case "text" | "text_special":
                yield token.content, struck, link
            case "code_inline" if _FIGURE.fullmatch(token.content):
                yield token.content, struck, link
            case "code_inline":
                yield f"`{token.content}`", True, link
            case "link_open":
                link = not str(token.attrs["href"]).startswith("#")
            case "link_close":
                link = False
            case "s_open" | "s_close":
                struck = token.type == "s_open"
            case "html_inline" | "image":
                yield " " + LINE_END * token.content.count(LINE_END), False, False
