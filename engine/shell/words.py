"""A word of a command, and what the shell makes of it: braces, splitting, and the rounds of a loop."""

import re
from collections.abc import Iterator, Sequence

from msgspec import Struct, structs

from hookledger.events import limits
from hookledger.events.lazy_patterns import lazy_pattern

HIDDEN = '"…"'  # Stands in a view for text that is only mentioned.
UNKNOWN = "$_"  # Stands in a value for output that cannot be known.
WILDCARD = lazy_pattern(r"[*?]")
_BRACES = lazy_pattern(r"\{([^{},]*+,[^{}]*+)\}")


class Word(Struct, gc=False):
    """One word of a command.

    `value` is what the program gets and `shown` what patterns see. It is `exact` if the line itself settles its value.
    """

    value: str
    shown: str
    exact: bool = True
    quoted: bool = False
    is_pattern: bool = False  # Only its wildcards or braces keep it from being exact.
    is_tree: bool = False  # It stands for a folder and all in it, as a name that `find` gives does.
    spelt: str = ""  # Its value with variables left as they were written, if that differs.
    choices: "tuple[Word, ...]" = ()  # What it may be, as a loop's variable may be each item.
    parts: "tuple[Word, ...]" = ()  # The several words that it becomes, as `{a,b}` does.
    leaves_out: tuple[str, ...] = ()  # What `find` was told to pass over: names, and paths, which have a slash.

    def after(self, start: int) -> "Word":
        """The rest of the word from an offset, such as the value in `--out=x`."""
        choices = tuple(choice.after(start) for choice in self.choices)
        return Word(self.value[start:], self.shown[start:], self.exact, self.quoted, self.is_pattern, choices=choices)


def literal(value: str) -> Word:
    """The word for a name that is known."""
    return Word(value, as_path(value))


def pattern(value: str) -> Word:
    """The word for a name in which wildcards count."""
    is_pattern = bool(WILDCARD.search(value))
    return Word(value, as_path(value), exact=not is_pattern, is_pattern=is_pattern)


def one_of(choices: Sequence[Word], shown: str) -> Word:
    """The word that may be any of several."""
    flat = [each for choice in choices for each in choice.choices or choice.parts or (choice,)]
    return Word(shown, shown, exact=False, choices=tuple(flat[: limits.SHELL_CHOICES]))


def as_path(value: str) -> str:
    """Escapes the spaces in a name, so that it stays one word to a pattern."""
    return "\\ ".join(value.split())


def join(pieces: list[Word]) -> Word:
    """Joins adjacent pieces into one word."""
    if len(pieces) == 1:
        return pieces[0]
    exact = all(piece.exact for piece in pieces)
    word = Word(
        "".join([piece.value for piece in pieces]),
        "".join([piece.shown for piece in pieces]),
        exact,
        any(piece.quoted for piece in pieces),
    )
    if any(piece.spelt for piece in pieces):
        word.spelt = "".join([piece.spelt or piece.value for piece in pieces])
    if not exact:
        word.is_pattern = all(piece.exact or piece.is_pattern for piece in pieces)
        if len(word.value) <= limits.PATH and any(piece.choices for piece in pieces):
            word.choices = tuple(join(each) for each in rounds(pieces))
            if len(filled := [piece for piece in pieces if piece.value or piece.choices]) == 1:
                word.choices = filled[0].choices
    return word


def rounds(words: list[Word]) -> Iterator[list[Word]]:
    """Yields the words once for each choice that they have, as the rounds of a loop would give them."""
    count = max([len(word.choices) for word in words], default=0)
    if not count:
        yield words
    for number in range(count):
        yield [word.choices[number % len(word.choices)] if word.choices else word for word in words]


def with_braces_expanded(word: Word) -> Word:
    """Gives a word such as `a.{js,ts}` its parts. One with too many is left as a pattern that covers them all."""
    if len(word.value) > limits.PATH:
        return word
    done: list[str] = []
    waiting = [word.value]
    while waiting:
        text = waiting.pop()
        if not (found := _BRACES.search(text)):
            done.append(text)
            continue
        waiting += [text[: found.start()] + item + text[found.end() :] for item in reversed(found[1].split(","))]
        if len(done) + len(waiting) > limits.SHELL_CHOICES:
            return structs.replace(word, choices=(pattern(re.sub(r"\{.*\}", "*", word.value)),))
    if len(done) > 1:
        return structs.replace(word, parts=tuple(pattern(text) for text in dict.fromkeys(done) if text))
    is_pattern = bool(WILDCARD.search(word.value))  # Braces without a comma are plain text.
    return structs.replace(word, exact=not is_pattern, is_pattern=is_pattern)


def unquoted(word: Word) -> Word:
    """What an expansion gives outside quotes: it is split at spaces, and its wildcards count."""
    if not word.exact:
        return word
    items = word.value.split()
    if 1 < len(items) <= limits.SHELL_CHOICES:
        return structs.replace(word, parts=tuple(map(pattern, items)))
    return structs.replace(word, exact=False, is_pattern=True) if WILDCARD.search(word.value) else word
