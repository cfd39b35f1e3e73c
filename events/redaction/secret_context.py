"""Secrets that are known by what stands before them: a name, a flag, a header or a few words of prose.

Each finder is given a place where its opening pattern matched, and looks a bounded way ahead.
"""

import re
from collections.abc import Callable, Iterator

from hookledger.events.lazy_patterns import lazy_pattern
from hookledger.events.redaction.secret_values import (
    PLACEHOLDER,
    REFERENCE,
    SECRET_WORD,
    Span,
    is_code,
    is_message,
    is_reference,
    is_secret,
    kind_of_name,
)

Finder = Callable[[bytes, int, int], Iterator[Span]]

_REACH = 4096  # The longest value that is looked at. Longer secrets are PEM blocks or have a shape.


_BARE = lazy_pattern(rb"(?>(?:[^\s\"'`;&|<>()\\$]++|\$(?![({]))*)")
_OPENING_QUOTE = lazy_pattern(rb"[bru]?(\\*[\"'])")
_SUBSTITUTION = lazy_pattern(rb"\$\(|`")
_MORE_WORDS = lazy_pattern(rb" [a-z]{1,20}\b")
_YAML_BLOCK = lazy_pattern(rb"[|>]-?[\r\n]{1,4}[ \t]+(?=\w)")
_OPERATORS = lazy_pattern(rb"[;&|<>()]")
_SCRIPT_OPENER = lazy_pattern(rb"(?:sh +-\w*c|eval|ssh +\S+) +$")
_PAIRED_NAME = lazy_pattern(rb"(?:(?:name|key)\W+(?=\w))?[ \\\"']*([\w.-]+)")
_COOKIE = lazy_pattern(rb"([\w.-]+)=([^\s\"'`;&|<>()\\]*)(; ?)?")
_ASSIGNMENT = lazy_pattern(rb"([\w.-]+)[\\\"'\]]*(?::[ \t]*&?\w+)?([ \t]*)(:=|=>|=|:)([ \t]*)$")


def _is_closing_quote(text: bytes, at: int, quote: bytes) -> bool:
    """Whether the quote at `at` ends a string rather than opens one, as in: echo 'PASSWORD='; reboot; echo ''.

    The string may have been opened on an earlier line.
    """
    start = max(0, at - _REACH // 4)
    return bool(text.count(quote, start, at) % 2 or text.count(quote, max(start, text.rfind(b"\n", start, at)), at) % 2)


def value_span(text: bytes, at: int) -> tuple[int, int, bool]:
    """The start and end of the value at `at`, and whether it is quoted. It never holds what a shell would run."""
    if not (opening := _OPENING_QUOTE.match(text, at, at + 8)):
        return at, _bare_end(text, at), False
    start, quote = opening.end(), opening[1]
    line = text[start : start + _REACH].partition(b"\n")[0]
    end = line.find(quote)
    while end > 0 and len(quote) == 1 and line[end - 1] == ord("\\"):
        end = line.find(quote, end + 1)
    if end < 0 or ((_OPERATORS.search(line, 0, end) or line[:1] in b" ,)+") and _is_closing_quote(text, at, quote)):
        return start, _bare_end(text, start) if line[:1].isalnum() else start, False
    runs = _SUBSTITUTION.search(line, 0, end)
    return start, start + (runs.start() if runs else end), True


def _bare_end(text: bytes, at: int) -> int:
    """Where the unquoted value at `at` ends."""
    match = _BARE.match(text, at, at + _REACH)
    return at + len(match[0].rstrip(b",}")) if match else at


def _find_assigned(text: bytes, start: int, end: int) -> Iterator[Span]:
    """Finds the value in `NAME=value`, `name: value` and the like, where the name is a secret's."""
    if PLACEHOLDER in text[end : end + len(PLACEHOLDER) + 1]:
        return
    head = _ASSIGNMENT.match(text, max(start, end - 160), end)
    if not head or not (kind := kind_of_name(head[1].decode())):
        return
    if REFERENCE.match(text, end, end + 80):
        return
    name, operator = head[1], head[3]
    if text[start:end] == name + b":" and text[start - 1 : start] in (b"/", b":", b"{"):
        return  # A URL's user, part of a resource's name, or a variable with a default.
    if _assigns_nothing(head, text, end):
        return
    if operator == b":" and (block := _YAML_BLOCK.match(text, end)):
        end = block.end()
    first, last, quoted = value_span(text, end)
    value = text[first:last]
    if not is_secret(kind, value):
        return
    is_literal = not is_message(name, kind, value) if quoted else _is_bare_literal(head, text, first, last)
    if is_literal:
        yield first, last, kind


def _assigns_nothing(head: re.Match[bytes], text: bytes, end: int) -> bool:
    """Whether a match of _ASSIGNMENT only looks as if it gave a value to a name."""
    name, space_before, operator, space_after = head.groups()
    if operator == b"=" and space_after and not space_before and name.isupper():
        return True  # In a shell, `TOKEN= deploy` empties the variable and runs the word.
    is_tally = name.lower() == b"pass" and operator == b":"  # As a test runner prints it.
    return is_tally and bool(re.match(rb"\d+\b|Test", text[end : end + 8]))


def _is_bare_literal(head: re.Match[bytes], text: bytes, first: int, last: int) -> bool:
    """Whether the unquoted value after a match of _ASSIGNMENT is a literal, rather than code or prose."""
    name, space_before, operator, space_after = head.groups()
    value, spaced = text[first:last], bool(space_before or space_after)
    if is_code(name, spaced, value, text[last : last + 5]):
        return False
    is_prose = operator == b":" and value.isalpha() and (not spaced or _MORE_WORDS.match(text, last))
    return not is_prose


def find_argument(text: bytes, at: int, kind: str) -> Iterator[Span]:
    """Finds the value at `at`, unless it is another flag or cannot be a secret."""
    first, last, _ = value_span(text, at)
    if text[first : first + 1] != b"-" and is_secret(kind, text[first:last]):
        yield first, last, kind


def _find_flag_value(text: bytes, start: int, end: int) -> Iterator[Span]:
    """Finds the value in `--token value` or `ENV TOKEN value`."""
    if kind := kind_of_name(text[start:end].split()[-1].strip(b"\"',").decode()):
        yield from find_argument(text, end, kind)


def _find_paired_value(text: bytes, start: int, end: int) -> Iterator[Span]:
    """Finds a value that stands next to its name: as two arguments, two attributes, or two keys of one item."""
    name = _PAIRED_NAME.match(text[start:end])
    if name and (kind := kind_of_name(name[1].decode())):
        yield from find_argument(text, end, kind)


def _find_setter_argument(text: bytes, start: int, end: int) -> Iterator[Span]:
    """Finds the quoted argument in a call such as `setPassword("value")`."""
    if _OPENING_QUOTE.match(text, end, end + 8):
        yield from _find_paired_value(text, start, end)


def _find_second_argument(text: bytes, start: int, end: int) -> Iterator[Span]:
    """Finds the quoted value in a call such as `define("PASSWORD", "value")`."""
    yield from _find_setter_argument(text, text.index(b"(", start) + 1, end)


def _find_quoted_url_password(text: bytes, start: int, end: int) -> Iterator[Span]:
    """Finds the password of a quoted URL, where it holds characters that would otherwise end a command."""
    first = text.index(b":", text.index(b"://", start) + 3) + 1
    if _OPERATORS.search(text, first, end) and not is_reference(text[first : end - 1]):
        script = _SCRIPT_OPENER.search(text, max(0, start - 80), start)
        if not script and not _is_closing_quote(text, start, text[start : start + 1]):
            yield first, end - 1, "url-password"


def _program_flag_finder(program: bytes, flag: bytes) -> tuple[str, Finder]:
    """A pattern for a program and the rest of its line, and a finder for the values of its password flag."""
    commands = lazy_pattern(rb"\b(?:%s)(?= )((?>(?:[^ ;]++|;(?! )| (?![;&|]))*))" % program)
    flags = lazy_pattern(flag)

    def find(text: bytes, start: int, end: int) -> Iterator[Span]:
        for command in commands.finditer(text, start, end):
            for match in flags.finditer(command[1]):
                at = command.start(1) + match.end()
                if not match.lastindex:
                    yield from find_argument(text, at, "password")
                elif not is_reference(match[1]):  # Only the part after USER: is secret.
                    yield at - len(match[1]), at, "password"

    return rf"\b(?:{program.decode()}) (?:\\\n|[^\n])*", find


_USER_COLON = rb"[ =]*[\"']?[^\s:\"']*:((?:[^\s\"'`;&|<>()\\$]|\$(?![({]))+)"
_PROGRAM_FLAGS = (
    (rb"(?:mysql|mariadb)[\w-]*|7z[az]?", rb" -p(?=\S)"),
    (rb"sshpass", rb"^ +-p *"),
    (rb"mongo\w*|(?:docker|podman|az|oc|cf|helm registry) login|twine", rb" -p +"),
    (rb"redis-cli|valkey-cli", rb" -a +"),
    (rb"sqlcmd|bcp|mosquitto_[ps]ub|zip|unzip|ipmitool", rb" -P *"),
    (rb"ldap[a-z]+", rb" -w *"),
    (rb"curl", rb" (?:-[a-zA-Z]*u|-U|--user|--proxy-user)" + _USER_COLON),
    (rb"http|xh", rb" (?:-a|--auth)" + _USER_COLON),
    (rb"openssl", rb" (?:-k +|-pass(?:in|out|word)? +pass:)"),
    (rb"keytool|jarsigner", rb" -(?:store|key|srcstore|deststore)pass +"),
    (rb"htpasswd", rb"^ +-\w*b\w* +\S+ +\S+ +"),
    (rb"smbclient|rpcclient", rb" -U *[^\s%]*%((?:[^\s\"'`;&|<>()\\$])+)"),
    (rb"vercel", rb" -t +(?=\w{20})"),
    (rb"ssh-keygen", rb" -[NP] +"),
    (rb"nmcli", rb" password +"),
    (rb"(?:configure|config) set", rb"(?i)^ +\S*(?:secret_access_key|token|password|api[_-]?key) +"),
    (rb"secrets? set", rb" (?:(?:--body|-b|--value) +|[A-Z][A-Z0-9_]*+=)"),
    (rb"create secret|secretsmanager", rb" --(?:from-literal[ =][\"']?[\w.-]++=|secret-string[ =]+)"),
    (rb"put-parameter", rb"(?s)^(?=.*SecureString).*? --value[ =]+"),
)


def _find_cookies(text: bytes, start: int, end: int) -> Iterator[Span]:
    """Finds each cookie's value in a header or flag, leaving out attributes such as `Path`."""
    while match := _COOKIE.match(text, end, end + _REACH):
        attribute = match[1].lower() in (b"path", b"domain", b"expires", b"max-age", b"samesite")
        if match[2] and not attribute and not is_reference(match[2]):
            yield match.start(2), match.end(2), "cookie"
        end = match.end()
        if not match[3]:
            return


def _find_in_prose(text: bytes, start: int, end: int) -> Iterator[Span]:
    """Finds the value in a sentence such as "the password is hunter2".

    A plain word counts only if it ends the sentence and is no adjective.
    """
    ticked = text[end : end + 1] == b"`"
    first, last, quoted = value_span(text, end + ticked)
    value = text[first:last] if quoted else text[first:last].rstrip(b".,!?:")
    kind = "password" if b"pass" in text[start:end].lower() else "token"
    if not is_secret(kind, value) or text[last : last + 1] == b"(":
        return
    if ticked and (text[last : last + 1] != b"`" or value.isalpha()):
        return  # To a shell, it is a command.
    if not quoted and re.fullmatch(rb"[A-Za-z][a-z]*|[a-z]+-[a-z]+|\d{1,3}", value):
        adjective = re.search(
            rb"(?:ed|ing|ble|id|al|ect|ent|ive|ory|ly|ure|ong|ort|eak|pty|ank|et|en|own|ere|ic|ate|ous)$", value
        )
        ends = re.match(rb"[.,!]?[ \t]*(?:$|\n)|[.,] ", text[first + len(value) : first + len(value) + 8])
        if adjective or not ends or len(value) < 6 or text[start:end].rstrip().endswith(b"to"):
            return
    yield first, first + len(value), kind


_PEM_LINE = lazy_pattern(
    rb"(?>(?:[\s\\]|[\"'+,](?=\s|[A-Za-z0-9])|(?<=\s)\d{1,6}(?:[\t\r]|\xe2\x86\x92)"
    rb"|(?:Proc-Type|DEK-Info|Version|Comment): [^\r\n]{1,80}){0,80})"
    rb"([A-Za-z0-9+/=]{20,}|[A-Za-z0-9+/=]{1,19}(?=(?:[\s\"'+,\\]|\d+[\t\r]|=\w{4}){0,40}-----END))"
)


def _find_pem_lines(text: bytes, start: int, end: int) -> Iterator[Span]:
    """Finds the body of a PEM private key.

    It goes line by line, so that line numbers hold and a command cannot hide between the markers.
    """
    while line := _PEM_LINE.match(text, end):
        yield line.start(1), line.end(1), "private-key"
        end = line.end()


FINDERS: tuple[tuple[str, Finder], ...] = (
    (r"-----BEGIN [A-Z0-9 ]*PRIVATE KEY(?: BLOCK)?-----", _find_pem_lines),
    (
        rf"(?i)[\w.-]*{SECRET_WORD}[\w.-]*\\*[\"']?\]?(?::[ \t]*&?str(?:ing)?[ \t]*=|[ \t]*(?::=|=>|=|:))[ \t]*",
        _find_assigned,
    ),
    (rf"(?i)(?:^|[\s\"'])--[\w-]*{SECRET_WORD}[\w-]*[ \t]+", _find_flag_value),
    (r"(?:\bENV|#define|\bsetenv|\bsetx|\bset -g?x)[ \t]+\w+[ \t]+", _find_flag_value),
    (
        rf"\b(?:name|key)[\"']?[ \t]*[:=][ \t]*[\"']?\w*(?i:{SECRET_WORD})\w*[\"']?,?"
        r"\s+[\"']?value[\"']?[ \t]*[:=][ \t]*",
        _find_paired_value,
    ),
    (
        r"\b(?:getenv|environ\.get|fetch|env)\([\"']\w+[\"'], *",
        lambda text, start, end: _find_paired_value(text, text.index(b"(", start) + 1, end),
    ),
    (
        rf"\b(?:define|put|add|append|[sS]et\w*)\( ?\\*[\"'][\w.-]*(?i:{SECRET_WORD})\w*\\*[\"'], *",
        _find_second_argument,
    ),
    (rf"\b(?:set|with)\w*(?i:{SECRET_WORD})\w*\(", _find_setter_argument),
    (r"[\"'][\w+]+://[^\s:/@\"'`]*:(?:[^\s/\"'`$]|\$\w)+@", _find_quoted_url_password),
    *(_program_flag_finder(program, flag) for program, flag in _PROGRAM_FLAGS),
    (r"(?i)(?:cookie\\*[\"']?[ \t]*:| --cookie| -b)[ \t]*\\*[\"']?", _find_cookies),
    (
        r"(?i)\b(?:pass(?:word|phrase|code)|api[ _-]?key|secret(?: key)?|token|access key)"
        r"(?: (?:for|of|to|on) \S+(?: \S+){0,2})? (?:is|was|to)(?: now)?:? +",
        _find_in_prose,
    ),
)
