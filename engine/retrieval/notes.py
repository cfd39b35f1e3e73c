"""Markdown notes, cut into passages and searched."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice, pairwise

from markdown_it import MarkdownIt

from hookledger.engine.retrieval.lexical import DocumentLine, DocumentMatch, Index, covers_label
from hookledger.engine.rules.formats.fields import Keys
from hookledger.engine.rules.formats.frontmatter import Node, Unreadable, read_document
from hookledger.events import limits
from hookledger.events.rules import Passage

_SENTENCE_END = re.compile(r"\n|\. ")
_FRONTMATTER = re.compile(r"\s*---[ \t]*\n(?:[^\n]*\n)*?(?:---|\.\.\.)[ \t]*(?:\n|\Z)")

_HEADING = 2.0  # The weight of a passage's own heading, against one sentence.
_CONFIDENT = 1.1  # Evidence.
_ANSWERING = 1.2  # Evidence times coverage.
_HEADED_COVERAGE = 1 / 3
_FAIR = 0.7  # Evidence, for a query that was written to find notes.
_FAIR_COVERAGE = 0.5
_RIVAL = 0.5  # The share of the best score that a further passage needs.


def split_note(source: str, markdown: str) -> list[Passage]:
    """Splits a note into passages of limited size, by heading. Each has the headings above it too: `A > B`."""
    text = re.sub(r"\r\n?", "\n", markdown.lstrip("\ufeff"))
    if frontmatter := _FRONTMATTER.match(text):
        text = text[frontmatter.end() :]
    lines = text.split("\n")
    passages: list[Passage] = []
    trail: dict[str, str] = {}
    start = 0

    def close(end: int) -> None:
        heading = " > ".join(filter(None, trail.values()))
        pieces = _pieces("\n".join(lines[start:end]).strip("\n"))
        passages.extend(Passage(source=source, heading=heading, text=piece) for piece in pieces)

    for token, inline in pairwise(MarkdownIt("commonmark").disable("inline").parse(text)):
        if token.type == "heading_open" and token.level == 0 and token.map:
            close(token.map[0])
            trail = {tag: title for tag, title in trail.items() if tag < token.tag}
            trail[token.tag] = " ".join(inline.content.split())[: limits.PASSAGE_HEADING]
            start = token.map[1]
    close(len(lines))
    return passages


def pinned_note(source: str, markdown: str) -> Passage | None:
    """Returns a note as one passage if its frontmatter says `pinned: true`. Raises Unreadable for an unclear value."""
    frontmatter = _FRONTMATTER.match(re.sub(r"\r\n?", "\n", markdown.lstrip("\ufeff")))
    if not frontmatter or not re.search(r"(?im)^pinned\b", frontmatter[0]):
        return None

    def refuse(line: int, message: str) -> None:
        raise Unreadable(line, message)

    document = read_document(markdown)
    if Keys(Node(document.fields, 1), refuse).flag("pinned") and document.body.strip():
        return Passage(source, "", document.body.strip(), pinned=True)
    return None


def _pieces(text: str) -> Iterator[str]:
    """Cuts a text to the size of passages: between paragraphs if it can, else between lines, sentences or words."""
    start = 0
    while start < len(text):
        end = start + limits.PASSAGE
        if end < len(text):
            cuts = (text.rfind(gap, start + limits.PASSAGE // 3, end) for gap in ("\n\n", "\n", ". ", " "))
            end = next((cut + 1 for cut in cuts if cut >= 0), end)
        if piece := text[start:end].rstrip().lstrip("\n"):
            yield piece
        start = end


class NoteIndex:
    """Passages, ready to be searched. `pinned` has the pinned notes, whole, by their sources."""

    def __init__(self, passages: Iterable[Passage], pinned: Iterable[Passage] = ()) -> None:
        self.pinned = {note.source: note for note in pinned}
        self._passages = tuple(passages)
        self._index = Index(map(_lines, self._passages))

    def search(self, query: str, limit: int = 3, confident: bool = False) -> tuple[Passage, ...]:
        """The best passages. With `confident`, as for a user's prompt, there are none unless the match is strong."""
        good = (match for match in self._index.search(query) if (self._strong(match) if confident else _fair(match)))
        best = list(islice(good, max(limit, 0)))
        return tuple(self._passages[match.position] for match in best if match.score >= _RIVAL * best[0].score)

    def for_prompt(self, prompt: str) -> tuple[Passage, ...]:
        """What answers a user's prompt. A pinned note stands for its passages, since a context may have it already."""
        return tuple(dict.fromkeys(self.pinned.get(one.source, one) for one in self.search(prompt, confident=True)))

    def _strong(self, match: DocumentMatch) -> bool:
        """Whether a passage matches well enough to be offered for a user's prompt."""
        # A passage has many words, so some of them are in any prompt. It must also answer much of what was asked, or
        # have as its heading the very thing that was.
        if match.evidence < _CONFIDENT:
            return False
        if match.evidence * match.coverage >= _ANSWERING:
            return True
        heading = self._passages[match.position].heading.rpartition(" > ")[2]
        return match.coverage >= _HEADED_COVERAGE and covers_label(heading, match.terms)


def _fair(match: DocumentMatch) -> bool:
    """Whether a passage matches well enough for a query that was written to find notes."""
    return match.coverage >= _FAIR_COVERAGE or match.evidence >= _FAIR


def _lines(passage: Passage) -> Iterator[DocumentLine]:
    """The text by which a passage is found: its headings, its file's name and its sentences."""
    *above, own = passage.heading.split(" > ")
    yield DocumentLine(own, _HEADING, label=True)
    yield from map(DocumentLine, above)
    yield DocumentLine(passage.source.rpartition("/")[2].rpartition(".")[0])
    yield from map(DocumentLine, _SENTENCE_END.split(passage.text))
