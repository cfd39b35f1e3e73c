"""Splits shell text into simple commands and the punctuation between them.

tree-sitter-bash says where each token lies and what kind it is. Its grouping is not relied on, since it hangs
words on the wrong node after a redirect and gives up on an error: words and commands are put together here, from
the tokens in order.
"""

import re
from collections.abc import Callable, Iterator
from functools import cache

from msgspec import Struct, structs
from tree_sitter import Language, Node, Parser, TreeCursor

from hookledger.engine.shell.scan import find_substitutions, split_script
from hookledger.engine.shell.words import HIDDEN, UNKNOWN, Word, as_path, join, unquoted, with_braces_expanded
from hookledger.events.lazy_patterns import lazy_pattern

__all__ = ["HIDDEN", "UNKNOWN", "Command", "CommandReader", "Word", "unescape"]

_CHUNK = 512  # Text given to the parser at a time. It is quick on any text this short.
_PLAIN = lazy_pattern(r"[A-Za-z0-9_ ./:=@,+%-]*")
# What the grammar misreads, though it is part of an ordinary word. It is shown dots of the same length instead.
_MISREAD = lazy_pattern(r"[^\t\n -~]+|\\[A-Za-z]|\[REDACTED:[\w.-]*\]")
_ESCAPE = lazy_pattern(r"\\(?:\n|(.))")
_QUOTED_ESCAPE = lazy_pattern(r'\\(?:\n|([$`"\\]))')
_C_ESCAPE = lazy_pattern(r"\\(x[0-9a-fA-F]{1,2}|[0-7]{1,3}|.)", re.S)
_PROSE = lazy_pattern(r"[\s|]")
_GLOB = lazy_pattern(r"[*?{]")

_REDIRECTS = frozenset(["<", ">", ">>", ">|", "&>", "&>>", "<&", ">&", "<&-", ">&-", "<<<", "<<", "<<-"])
_OPERATORS = frozenset(["|", "|&", "&&", "||", ";", "&", ";;", ";&", ";;&", "(", ")"])
_KEYWORDS = frozenset(["if", "then", "elif", "else", "fi", "while", "until", "do", "done", "esac", "{", "}", "!"])
_ROLES = dict.fromkeys(_REDIRECTS, "redirect") | dict.fromkeys(_OPERATORS | _KEYWORDS, "operator")
_SUBSTITUTIONS = frozenset(["command_substitution", "process_substitution"])
_EXPANSIONS = frozenset(["simple_expansion", "expansion", "arithmetic_expansion", "brace_expression"])
_UNSPLIT = _SUBSTITUTIONS | _EXPANSIONS | {"string"}
_EXPRESSIONS = frozenset(["test_command", "array", "subscript", "compound_statement", "c_style_for_statement"])


@cache
def bash_grammar() -> Language:
    """Loads the grammar. Its package is slow to import, and most calls have no command."""
    import tree_sitter_bash

    return Language(tree_sitter_bash.language())


class Command(Struct):
    """A simple command: its words, and each redirect's operator and target."""

    words: list[Word] = []
    redirects: list[tuple[str, Word]] = []


class CommandReader:
    """Reads one script as simple commands and the operators between them.

    `substitute` takes a substituted script, and returns its output and how to show it. `expand` gives a variable's
    value, if that is known. `sound` turns false if any of the script could not be parsed.
    """

    def __init__(
        self,
        text: str,
        check_deadline: Callable[[], None],
        substitute: Callable[[str], Word],
        expand: Callable[[str], Word | None],
    ) -> None:
        self.text = text
        self.check_deadline = check_deadline
        self.substitute = substitute
        self.expand = expand
        self.sound = True

    def read(self) -> Iterator[Command | str]:
        """Yields the script's commands, operators and keywords in order. The end of a line is an operator too."""
        text = self.text
        if len(text) <= _CHUNK and _PLAIN.fullmatch(text):
            yield Command([Word(word, word) for word in text.split()])
            return
        source = _MISREAD.sub(lambda found: "." * len(found[0]), text)
        for start, part, operator in (
            split_script(source, self.check_deadline) if len(text) > _CHUNK else [(0, source, "\n")]
        ):
            self.text = text[start : start + len(part)]
            yield from self._commands(part.encode() + b"\n")
            yield operator or "\n"
            self.sound &= operator is not None

    def _commands(self, source: bytes) -> Iterator[Command | str]:
        """Puts the tokens of one part of the script together into words and commands."""
        command = Command()
        pieces: list[Word] = []
        redirect = ""
        for kind, node, spaced in self._tokens(source):
            if pieces and (spaced or kind != "word"):
                word = pieces[0] if len(pieces) == 1 else join(pieces)
                pieces = []
                if word.is_pattern and "{" in word.value:
                    word = with_braces_expanded(word)
                if redirect:
                    command.redirects.append((redirect, word))
                    redirect = ""
                elif kind == "redirect" and not spaced and _is_descriptor(word):
                    redirect = word.value
                else:
                    command.words.append(word)
            if node is None or kind == "operator":
                if command.words or command.redirects:
                    yield command
                    command = Command()
                redirect = ""
                if kind == "operator":
                    yield node.type if node else "\n"
            elif kind == "word":
                pieces.append(self._word_piece(node))
            else:
                redirect = "" if node.type.endswith("-") else redirect + node.type

    def _tokens(self, source: bytes) -> Iterator[tuple[str, Node | None, bool]]:
        """Yields each token's role and node, and whether space precedes it. The end of a line has no node."""
        cursor = self._parse(source).walk()
        end = expression_end = 0
        more = True
        while more and (node := cursor.node):
            self.check_deadline()
            kind = node.type
            if kind not in _UNSPLIT and cursor.goto_first_child():
                if kind == "case_item":
                    self._skip_case_patterns(cursor)
                    yield "operator", None, True
                elif kind in _EXPRESSIONS:
                    expression_end = max(expression_end, _expression_end(node))
                continue
            while more and not cursor.goto_next_sibling():
                more = cursor.goto_parent()
            start = node.start_byte
            if start == node.end_byte:
                continue
            gap = self.text[end:start].replace("\\\n", "")
            end = node.end_byte
            in_expression = start < expression_end  # There, `>` and `&&` compare and combine.
            if "\n" in gap and not in_expression:
                yield "operator", None, True
            if kind != "comment":
                role = "word" if in_expression else _ROLES.get(kind, "word")
                yield role, node, role == "operator" or bool(gap)
        yield "end", None, True

    def _skip_case_patterns(self, cursor: TreeCursor) -> None:
        """Moves to the `)` of a `case` item, since the patterns before it are no commands."""
        while cursor.node and cursor.node.type != ")" and cursor.goto_next_sibling():
            self.check_deadline()

    def _parse(self, source: bytes) -> Node:
        """Returns the root of the syntax tree, and notes whether it has an error."""
        root = (
            Parser(bash_grammar()).parse(source).root_node
            if len(source) <= _CHUNK
            else self._parse_with_deadline(source)
        )
        self.sound &= not root.has_error
        return root

    def _parse_with_deadline(self, source: bytes) -> Node:
        """Parses a long text, and raises TimeoutError if the deadline passes.

        The parser reports progress only between steps, and one step may scan the whole text. So both are watched.
        """
        stopped = False

        def stop(*_progress: object) -> bool:
            nonlocal stopped
            try:
                self.check_deadline()
            except TimeoutError:  # It cannot pass through the parser.
                stopped = True
            return stopped

        def read(offset: int, _point: object) -> bytes:
            return b"" if stop() else source[offset : offset + _CHUNK]

        try:
            tree = Parser(bash_grammar()).parse(read, progress_callback=stop)
        except ValueError:
            if not stopped:
                raise
        if stopped:
            raise TimeoutError
        return tree.root_node

    def _word_piece(self, node: Node) -> Word:
        """Reads one token as a word, or as a piece of a word that is written in several, such as `a"b"$c`."""
        kind, raw = node.type, self.text[node.start_byte : node.end_byte]
        if kind == "string":
            return self._double_quoted(node)
        if kind == "raw_string":
            return _quoted(raw[1:-1])
        if kind == "ansi_c_string":
            return _quoted(unescape(raw[2:-1]))
        if kind in _UNSPLIT:
            return unquoted(self._expansion(kind, raw))
        if kind == "$" and self.text.startswith('"', node.end_byte):
            return Word("", "")
        is_known = not self._substitute_within(raw) and kind != "$"
        is_pattern = is_known and bool(_GLOB.search(raw))
        if "\\" not in raw:
            return Word(raw, raw if "\n" not in raw else HIDDEN, is_known and not is_pattern, is_pattern=is_pattern)
        value = _ESCAPE.sub(r"\1", raw)
        return Word(value, as_path(value), is_known and not is_pattern, is_pattern=is_pattern)

    def _double_quoted(self, node: Node) -> Word:
        """Reads a double-quoted string. If it holds prose, only its expansions stay visible."""
        pieces: list[Word] = []
        position = node.start_byte + 1
        for child in node.named_children:
            self.check_deadline()
            if child.type in _UNSPLIT:
                # The grammar counts space before an expansion as part of it.
                raw = self.text[child.start_byte : child.end_byte].lstrip()
                pieces.append(self._literal(position, child.end_byte - len(raw)))
                pieces.append(self._expansion(child.type, raw))
                position = child.end_byte
        pieces.append(self._literal(position, node.end_byte - 1))
        word = join(pieces)
        if any(piece.shown == HIDDEN for piece in pieces):
            word.shown = '"' + "".join(map(_shown_within_prose, pieces)) + '"'
        return word

    def _literal(self, start: int, end: int) -> Word:
        """Reads the plain text between two offsets of a double-quoted string."""
        raw = self.text[start:end]
        return _quoted(_QUOTED_ESCAPE.sub(r"\1", raw) if "\\" in raw else raw)

    def _expansion(self, kind: str, raw: str) -> Word:
        """Reads a variable, sum or substitution, and follows any commands in it."""
        if kind in _SUBSTITUTIONS and raw.startswith(("$(", "<(", ">(")):
            inner = self.substitute(raw[2:].removesuffix(")"))
            shown = f"{raw[:2]}{inner.shown})"
            if raw[0] != "$":  # The program gets the name of a pipe, which holds the output.
                return Word(inner.value, shown, exact=False)
            return structs.replace(inner, shown=shown)
        if inners := self._substitute_within(raw):
            shown = f"$({inners[0].shown})"
            if raw[0] == "`" and len(inners) == 1:
                return structs.replace(inners[0], shown=shown)
            return Word(inners[0].value if raw[0] == "`" else UNKNOWN, shown, exact=False)
        shown = HIDDEN if _PROSE.search(raw) else raw
        known = self.expand(raw)
        if known and (known.exact or known.choices):
            return structs.replace(known, shown=shown, quoted=False, spelt=raw, parts=())
        return Word(raw, shown, exact=False)

    def _substitute_within(self, raw: str) -> list[Word]:
        """Follows each command that is substituted in a token, and returns their outputs."""
        if "`" not in raw and "$(" not in raw:
            return []
        return [self.substitute(script) for script in find_substitutions(raw, self.check_deadline)]


def unescape(text: str) -> str:
    """Resolves backslash escapes as `$'…'` and `printf` do."""

    def character(found: re.Match[str]) -> str:
        code = found[1]
        if code[0] in "01234567":
            return chr(int(code, 8))
        return chr(int(code[1:], 16)) if len(code) > 1 else {"n": "\n", "t": "\t", "r": "\r"}.get(code, code)

    return _C_ESCAPE.sub(character, text)


def _expression_end(node: Node) -> int:
    """Where the part of a node ends that holds no commands: a test, a sum or an array."""
    if node.type == "c_style_for_statement" and (body := node.child_by_field_name("body")):
        return body.start_byte
    first = node.child(0)
    return 0 if first and first.type == "{" else node.end_byte


def _is_descriptor(word: Word) -> bool:
    """Whether a word that touches a redirect is its file descriptor, as in `2>`."""
    return word.value.isdigit() and not word.quoted


def _shown_within_prose(piece: Word) -> str:
    """How a piece of a quoted sentence is shown: an expansion as it is, and plain text as an ellipsis."""
    if not piece.quoted:
        return piece.shown
    return "…" if piece.value else ""


def _quoted(value: str) -> Word:
    """The word for quoted text, which is hidden from patterns if it looks like prose."""
    return Word(value, HIDDEN if _PROSE.search(value) else value, quoted=True)
