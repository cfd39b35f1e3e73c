"""What the code in `python -c`, `node -e` and the like plainly does: which files it uses and which commands it runs.

The code is read as a row of tokens, not parsed. A call counts if it is a known one, and its argument is a literal, a
variable set to one, or a path built from those. Words in strings and comments are never calls.
"""

import posixpath
import re
import shlex
from collections.abc import Callable

from msgspec import structs

from hookledger.engine.shell import file_programs as known
from hookledger.engine.shell.commands import FileUse
from hookledger.engine.shell.options import option_values, skip_options
from hookledger.engine.shell.places import READ, WRITE, place
from hookledger.engine.shell.programs import Interpreter
from hookledger.engine.shell.state import ShellState
from hookledger.engine.shell.words import Word, literal
from hookledger.events import limits
from hookledger.events.lazy_patterns import lazy_pattern

_STRING = "|".join(
    [rf"{mark}(?>(?:\\.|(?!{mark}).)*)(?:{mark})?" for mark in ("'''", '"""', "`")]
    + [rf"{mark}(?>(?:\\.|[^{mark}\\\n])*){mark}?" for mark in "'\""]
)
_HASH_COMMENTS = lazy_pattern(rf"#[^\n]*|(?:\b[rbf]{{1,2}})?(?:{_STRING})|[\w$]+|[=!<>]=+|\S|\n", re.S)
_SLASH_COMMENTS = lazy_pattern(rf"//[^\n]*|/\*(?>(?:(?!\*/).)*)|{_STRING}|[\w$]+|[=!<>]=+|\S|\n", re.S)
_LITERAL = lazy_pattern(r"""([rbf]{0,2})('''|\"\"\"|['"`])(.*)\2""", re.S)
_ENDS = frozenset([",", ")", "]", ";", "\n", ".", ""])
_LONGEST_EXPRESSION = 64  # Tokens.
_CALL_REACH = 8  # Tokens on each side of a method's name that say what it is called on, and with.


def code_of(words: list[Word], interpreter: Interpreter, stdin: Word) -> str:
    """The code that an interpreter is given as an option or on standard input."""
    if given := option_values(words, interpreter.code):
        return given[0].value
    start = skip_options(words, 1, interpreter.value_options, "-")
    return stdin.value if start == len(words) or words[start].value == "-" else ""


class InlineScript:
    """The `files` that some code uses, the shell `commands` that it runs, and the `queries` that it sends."""

    def __init__(self, code: str, interpreter: Interpreter, state: ShellState, check: Callable[[], None]) -> None:
        self.files: list[FileUse] = []
        self.commands: list[str] = []
        self.queries: list[str] = []
        self._state = state
        self._variables: dict[str, str | None] = {}
        self._stop = 0
        lexer = _SLASH_COMMENTS if interpreter.comment == "//" else _HASH_COMMENTS
        self._tokens = [token for token in lexer.findall(code) if not token.startswith(("#", "//", "/*"))]
        for at, token in enumerate(self._tokens):
            following = self._token(at + 1)
            if following in ("=", "(", "."):
                check()
                self._stop = at + _LONGEST_EXPRESSION
                if following == "=" and self._token(at - 1) not in ("(", ",", "."):
                    value, end = self._value(at + 2)
                    self._variables[token] = value if self._token(end) != "." else None
                elif following == "(":
                    self._read_call(token, at)
                if token == "Path" or token in self._variables:
                    self._read_method(at)

    def _token(self, at: int) -> str:
        return self._tokens[at] if 0 <= at < len(self._tokens) else ""

    def _read_call(self, name: str, at: int) -> None:
        """Follows a call such as `open(…)`, `shutil.rmtree(…)` or `execSync(…)`."""
        if self._token(at - 1) == "." and (owned := f"{self._token(at - 2)}.{name}") in known.CALLS:
            name = owned
        action = known.CALLS.get(name)
        if action == "run":
            self._read_command(at + 2)
        elif action == "query":
            self.queries += filter(None, self._arguments(at + 2)[0][:1])
        elif action == "library query":  # The call is the query, as in `User.objects.all().delete()`.
            self.queries.append("".join(self._tokens[max(0, at - _CALL_REACH) : at + _CALL_REACH]))
        elif action and (values := self._arguments(at + 2)[0]) and values[0]:
            if action == "open" and self._token(at - 1) == "." and self._token(at - 2) not in known.OPENERS:
                return  # A method of a path, whose argument is the mode.
            self._add(action, values[0], values[1] if len(values) > 1 else None)

    def _read_method(self, at: int) -> None:
        """Follows a method of a path, as in `Path(…).read_text()`."""
        path, end = self._term(at)
        if path and self._token(end) == "." and (action := known.PATH_METHODS.get(self._token(end + 1))):
            self._add(action, path, next(iter(self._arguments(end + 3)[0]), None))

    def _add(self, action: str, path: str, second: str | None) -> None:
        """Records a use of a file. `second` is the next argument: a mode, or where the file goes."""
        if action == "open":
            mode = re.fullmatch(r"[rbt]*([wax+])[bt+]*", second or "")
            action = "read" if not mode else "append" if mode[1] == "a" else "write"
        use = READ
        if action in ("write", "append"):
            use = structs.replace(WRITE, appends=action == "append")
        elif action in ("delete", "unlink", "move"):
            use = FileUse("", "delete", is_move=action == "move", is_tree=action != "unlink")
        uses = list(place(literal(path), use, self._state))
        self.files += uses
        if action in ("copy", "move") and second:
            target = structs.replace(WRITE, source=uses[0].path if uses else "", is_move=action == "move")
            self.files += place(literal(second), target, self._state)

    def _read_command(self, at: int) -> None:
        """Follows a command that is given as a line, as a list, or as a program and a list."""
        at += self._token(at) == "\n"
        line, end = (None, at) if self._token(at) == "[" else self._value(at)
        end += self._token(end) == ","
        words = self._arguments(end + 1)[0] if self._token(end) == "[" else []
        quoted = ["$_" if word is None else shlex.quote(word) for word in words]
        if line or end == at:
            self.commands.append(" ".join([line or "", *quoted]))

    def _arguments(self, at: int) -> tuple[list[str | None], int]:
        """Reads values up to a closing bracket. Returns them, and where reading stopped."""
        values: list[str | None] = []
        while at < self._stop and self._token(at) not in (")", "]", ""):
            if self._token(at) in (",", "\n"):
                at += 1
                continue
            if self._token(at + 1) == "=":  # A named argument.
                at += 2
            value, end = self._value(at)
            values.append(value)
            if self._token(end) not in (",", "\n", ")", "]") or end == at:
                return [*values[:-1], None], self._stop
            at = end
        return values, at + 1

    def _value(self, at: int) -> tuple[str | None, int]:
        """Reads terms that are joined by `+` or `/`."""
        value, at = self._term(at)
        while at < self._stop and (operator := self._token(at)) in ("+", "/"):
            right, at = self._term(at + 1)
            if value is None or right is None or len(value) > limits.PATH:
                value = None
            else:
                value = value + right if operator == "+" else posixpath.join(value, right)
        return value if self._token(at) in _ENDS else None, at

    def _term(self, at: int) -> tuple[str | None, int]:
        """Reads a string, a variable, or a call that builds a path."""
        token = self._token(at)
        if found := _LITERAL.fullmatch(token):
            is_template = ("f" in found[1] and "{" in found[3]) or (found[2] == "`" and "${" in found[3])
            return None if is_template else found[3], at + 1
        if token in self._variables or at >= self._stop:
            return self._variables.get(token), at + 1
        while at < self._stop and self._token(at + 1) == ".":
            at += 2
        name = self._token(at)
        if self._token(at + 1) != "(" or name not in known.PATH_BUILDERS:
            return None, at + 1
        parts, end = self._arguments(at + 2)
        known_parts = [part for part in parts if part is not None]
        if len(known_parts) < len(parts) or sum(map(len, known_parts)) > limits.PATH:
            return None, end
        return posixpath.join(known.PATH_BUILDERS[name], *known_parts) or None, end
