"""The texts that command patterns search, and the words in them that are only mentioned.

There is a view of each simple command as written, and one for each wrapper taken off it; of each pipeline; and of each
whole script, with a line break after `&&`, `||`, `;` and `&`, so that `.*` stays within one pipeline while `&&\\s*`
crosses to the next. Quotes are removed, and quoted prose is replaced by `"…"`.
"""

from collections.abc import Iterator

from hookledger.engine.shell.file_programs import FILE_TOOLS, FILE_USAGES, NAME_TAKERS
from hookledger.engine.shell.words import HIDDEN, Word
from hookledger.events.lazy_patterns import lazy_pattern

_MESSAGE_FLAG = lazy_pattern(r"-[a-z]{0,3}m|--(?:message|title|body|grep|notes)")


def view_of(words: list[Word]) -> str:
    """Shows one layer of a command."""
    return " ".join([word.shown or '""' for word in words])


def append_operator(whole: list[str], mark: str, piped: bool) -> None:
    """Adds an operator or keyword to a script's view, in which each item is followed by its spacing."""
    if mark in ("\n", ";"):
        if whole and whole[-1] == " " and not piped and whole[-2] not in ("do", "then", "else", "{", "("):
            whole[-1:] = ";", "\n"
    elif mark == ")" and whole[-2:] == ["(", " "] and len(whole) > 2:
        whole[-3:] = "()", " "
    else:
        whole += mark, "\n" if mark in ("&&", "||", "&", ";;") else " "


def hide_messages(program: str, words: list[Word]) -> None:
    """Hides a quoted message, which is prose even if it is one word."""
    for at in range(2, len(words)):
        word, flag = words[at], words[at - 1].value
        is_plain = word.quoted and word.exact and not word.spelt and "$(" not in word.shown
        if is_plain and (program == "git" or flag.startswith("--")) and _MESSAGE_FLAG.fullmatch(flag):
            word.shown = HIDDEN


def mentions_of(program: str, words: list[Word]) -> Iterator[tuple[str, bool]]:
    """Yields the words that are only a name or a search term, so that a pattern found within one does not count.

    Each comes with whether that holds even for a pattern that matches the whole word.
    """
    usage = FILE_USAGES.get(program)
    idle = program in NAME_TAKERS or (usage is not None and usage.role == "search")
    if idle or program in FILE_TOOLS or (usage and usage.role != "format"):
        names_branch = program == "git" and any(word.value in ("branch", "switch", "commit") for word in words[1:2])
        for at in range(2 if program == "git" else 1, len(words)):
            shown = words[at].shown
            if not shown.startswith("-") and ":" not in shown:
                yield shown, idle or names_branch or (program == "git" and words[at - 1].value == "-b")
