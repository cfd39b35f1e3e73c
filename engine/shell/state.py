"""What a shell carries from one command to the next: its folder and its variables."""

from msgspec import Struct, structs

from hookledger.engine.shell.patches import absolute_path
from hookledger.engine.shell.programs import PROJECT_VARIABLES, TEMPORARY_VARIABLES
from hookledger.engine.shell.words import WILDCARD, Word, literal, one_of, pattern
from hookledger.engine.shell.wrappers import ASSIGNMENT
from hookledger.events import limits
from hookledger.events.lazy_patterns import lazy_pattern

TEMPORARY_FOLDER = "/tmp"
_VARIABLE = lazy_pattern(r"\$(\w+)|\$\{(\w+)(?:(:?[-=?])([^{}`]*)|(%%?|##?)([^{}`$\[]*))?\}")
_DECLARERS = frozenset(["export", "declare", "typeset", "local", "readonly"])
STATE_CHANGERS = _DECLARERS | {"cd", "pushd", "popd", "for", "select", "read", "unset"}


class ShellState(Struct, frozen=True):
    """A shell at one point of a line. `cwd` is None after a `cd` that cannot be followed."""

    cwd: str | None
    user_home: str = ""
    project: str = ""
    hookledger_home: str = ""
    previous: str | None = None  # Where `cd -` leads.
    pushed: tuple[str | None, ...] = ()  # Where `popd` leads, the last first.
    is_local: bool = True
    is_powershell: bool = False
    variables: dict[str, Word] = {}
    exported: dict[str, Word] = {}

    def path_of(self, word: Word) -> str | None:
        """The absolute path, or the pattern for paths, that a word names. None if that is not known."""
        if len(word.choices) == 1:
            word = word.choices[0]
        name = word.value
        if not name or not (word.exact or word.is_pattern):
            return None
        if name.startswith("~") and (not word.quoted or name.startswith("~/")):
            if name[1:2] not in ("", "/") or not self.user_home:
                return None
            name = self.user_home + name[1:]
        if not (self.cwd or name.startswith("/")):
            return None
        path = absolute_path(name, self.cwd or "/")
        return path if len(path) <= limits.PATH else None

    def expand(self, text: str) -> Word | None:
        """The value of `$NAME`, `${NAME:-default}` and the like, if the line settles it or narrows it down."""
        if not (found := _VARIABLE.fullmatch(text)):
            return None
        value = self._variable(found[1] or found[2])
        if found[5] and value:
            return _trimmed(value.value, found[5], found[6]) if value.exact else None
        if value is None and found[3] and not found[3].endswith("?") and "$" not in found[4]:
            return one_of([pattern(found[4].strip("'\""))], text)
        return value

    def _variable(self, name: str) -> Word | None:
        if name in self.variables:
            return self.variables[name]
        if name in TEMPORARY_VARIABLES:
            return one_of([literal(TEMPORARY_FOLDER)], f"${name}")
        places = {
            "HOME": self.user_home,
            "PWD": self.cwd,
            "OLDPWD": self.previous,
            "HOOKLEDGER_HOME": self.hookledger_home,
        }
        place = self.project if name in PROJECT_VARIABLES else places.get(name)
        return literal(place) if place and self.is_local else None

    def moved_to(self, folder: Word) -> "ShellState":
        """The state in another folder."""
        return structs.replace(self, cwd=None if folder.is_pattern else self.path_of(folder), previous=self.cwd)

    def assigned(self, assignments: list[Word], *, exports: bool = False, is_certain: bool = True) -> "ShellState":
        """The state after some `NAME=value` words. One that may be skipped leaves the old value possible too."""
        state = self
        for word in assignments:
            if not (found := ASSIGNMENT.match(word.value)):
                if exports and word.value in state.variables:
                    state = state._with(word.value, state.variables[word.value], exports)
                continue
            name, value = found[1], word.after(found.end())
            if found[2] or value.value.startswith("("):  # An addition, or an array.
                value = _unknown(name)
            elif value.is_pattern:  # Wildcards count only when it is used.
                value = structs.replace(value, exact=True, is_pattern=False)
            if value.exact and value.value.startswith("~") and not value.quoted:
                value = literal(state.path_of(value) or value.value)
            if not is_certain and name in state.variables:
                value = one_of([value, state.variables[name]], f"${name}")
            state = state._with(name, value, exports)
        return state

    def after(self, words: list[Word], *, is_certain: bool) -> "ShellState":
        """The state after one of the `STATE_CHANGERS`."""
        program = words[0].value
        if program in _DECLARERS:
            exports = program == "export" or any(word.value == "-x" for word in words)
            return self.assigned(words[1:], exports=exports, is_certain=is_certain)
        if program in ("for", "select"):
            if len(words) < 4 or words[2].value != "in":
                return self
            name, items = words[1].value, words[3:]
            return self._with(name, items[0] if len(items) == 1 and items[0].exact else one_of(items, f"${name}"))
        if program in ("read", "unset"):
            names = {word.value for word in words[1:]}
            variables = {name: value for name, value in self.variables.items() if name not in names}
            exported = {name: value for name, value in self.exported.items() if name not in names}
            return structs.replace(self, variables=variables, exported=exported)
        return self._after_cd(words)

    def _after_cd(self, words: list[Word]) -> "ShellState":
        program = words[0].value
        target = words[-1] if words[1:] and words[-1].value not in ("--", "-P", "-L") else literal("~")
        if program == "popd":
            cwd = self.pushed[-1] if self.pushed else None
            return structs.replace(self, cwd=cwd, previous=self.cwd, pushed=self.pushed[:-1])
        if target.value == "-":
            return structs.replace(self, cwd=self.previous, previous=self.cwd)
        if program == "pushd":
            return structs.replace(self.moved_to(target), pushed=(*self.pushed[-limits.SHELL_DEPTH :], self.cwd))
        return self.moved_to(target)

    def _with(self, name: str, value: Word, exports: bool = False) -> "ShellState":
        """The state with one variable set. With too many, the oldest is forgotten."""
        variables = _with_newest(self.variables, name, value)
        exported = _with_newest(self.exported, name, value) if exports or name in self.exported else self.exported
        return structs.replace(self, variables=variables, exported=exported)


def _trimmed(text: str, operator: str, cut: str) -> Word | None:
    """What `${NAME%cut}`, `${NAME##cut}` and their kin leave of a text. A `*` is followed only at the inner end."""
    is_suffix, is_greedy = operator[0] == "%", len(operator) == 2
    plain = cut.removesuffix("*") if is_suffix else cut.removeprefix("*")
    if WILDCARD.search(plain):
        return None
    if plain == cut or plain not in text:
        return literal(text.removesuffix(plain) if is_suffix else text.removeprefix(plain))
    at = text.find(plain) if is_suffix == is_greedy else text.rfind(plain)
    return literal(text[:at] if is_suffix else text[at + len(plain) :])


def _with_newest(variables: dict[str, Word], name: str, value: Word) -> dict[str, Word]:
    variables = {**variables, name: value}
    if len(variables) > limits.SHELL_VARIABLES:
        del variables[next(iter(variables))]
    return variables


def _unknown(name: str) -> Word:
    return Word(f"${name}", f"${name}", exact=False)
