"""What it means for a text to hold a word. Indexes only narrow a search down, and this has the last say.

Letter case and accents do not count. Everything else in a word stands for itself, and a word does not match inside a
longer run of letters and digits.
"""

import re
import unicodedata
from collections.abc import Sequence

from hookledger.events import limits
from hookledger.events.errors import BadInput

# Scripts in which spaces do not set words apart: Thai, Lao, Myanmar, Khmer, Japanese, Chinese and Korean.
_UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17ff\u3040-\u9fff\uac00-\ud7af\U00020000-\U0003ffff"
_LETTER = re.compile(rf"[^\W_{_UNSPACED}]")
_TOKEN = re.compile(rf"{_LETTER.pattern}+|\S")
_WORD_OR_PHRASE = re.compile(r'"([^"]+)"(?!\S)|\S+')
_ACCENTS = re.compile("[\u0300-\u036f]")
_UNPRINTED = re.compile("\x1b\\[[0-9;]*[A-Za-z]|[\x00-\x08\x0e-\x1f\x7f\ud800-\udfff]")  # Colours, and control codes.


def fold(text: str) -> str:
    """Returns a text in lower case, without accents, colours or control characters."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", _ACCENTS.sub("", unicodedata.normalize("NFKD", text)))
    return _UNPRINTED.sub(" ", text).lower().replace("\u03c2", "\u03c3")  # Greek has two small sigmas.


def tokens(folded: str) -> str:
    """Puts one space between the runs of letters and digits, and around every other character."""
    return " ".join(_TOKEN.findall(folded))


class Word:
    """One word that a user looks for. With spaces in it, it is a phrase."""

    def __init__(self, written: str) -> None:
        self.folded = " ".join(fold(written).split())
        self._pattern = re.compile(r"\s+".join(map(re.escape, self.folded.split())))

    def find(self, folded: str) -> int | None:
        """Returns where a folded text first holds the word, or None."""
        start = 0
        while found := self._pattern.search(folded, start):
            if not (_splits_letters(folded, found.start()) or _splits_letters(folded, found.end())):
                return found.start()
            start = found.start() + 1
        return None


def _splits_letters(text: str, at: int) -> bool:
    return at > 0 and bool(_LETTER.match(text, at - 1) and _LETTER.match(text, at))


def split_words(text: str) -> list[str]:
    """Splits a search that came as one text, where no shell has done so. What stands in double quotes is a phrase."""
    return [found[1] or found[0] for found in _WORD_OR_PHRASE.finditer(text)]


def read_words(written: Sequence[str]) -> list[Word]:
    """Reads a search's words, and drops the blank ones. Raises BadInput if there is too much."""
    if len(written) > limits.SEARCH_WORDS or sum(map(len, written)) > limits.SEARCH_TEXT:
        raise BadInput(
            f"A search takes up to {limits.SEARCH_WORDS} words with {limits.SEARCH_TEXT:,} characters in all. "
            "Give only the rarest ones."
        )
    return [word for word in map(Word, written) if word.folded]


def holds_all(texts: Sequence[str], words: Sequence[Word]) -> bool:
    """Whether each word is in one of the texts."""
    folded = [fold(text) for text in texts]
    return all(any(word.find(text) is not None for text in folded) for word in words)


def excerpt(texts: Sequence[str], word: Word) -> str:
    """Returns the part of a line in which the word first stands, or "" if no one line holds it."""
    for line in (line for text in texts for line in text.splitlines()):
        if (at := word.find(fold(line))) is not None:
            start = max(at - limits.SEARCH_EXCERPT // 3, 0)
            while 0 < start < at and _splits_letters(line, start):
                start += 1
            return _UNPRINTED.sub("", line[start : start + limits.SEARCH_EXCERPT]).strip()
    return ""
