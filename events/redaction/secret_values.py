"""Judges names and values: whether a name is a secret's, and whether the value under it can be one."""

import re
from functools import lru_cache

from hookledger.events.lazy_patterns import lazy_pattern

Span = tuple[int, int, str]  # Start, end, and the kind of secret.

PLACEHOLDER = b"[REDACTED:"
# Part of every name that can be a secret's. A bare `key` is no secret, and is everywhere.
SECRET_WORD = r"(?:pass|pwd|psk|secret|token|[\w.-]key|credential|auth)"
SECRET_ENDING = r"(?:pass(?:word|wd|phrase)?|pwd|secret|token|[\w.-]key|credentials?|auth)"  # How most of them end.

_PASSWORDS = ("requirepass", "masterauth", "password", "passwd", "passphrase", "pwd", "pass", "psk")
_SECRET_ENDINGS = (
    "password",
    "passwd",
    "passphrase",
    "secret",
    "token",
    "apikey",
    "secretkey",
    "accesskey",
    "privatekey",
)
_SUFFIXES = {
    "base",
    "value",
    "val",
    "prod",
    "production",
    "dev",
    "staging",
    "test",
    "live",
    "old",
    "new",
    "data",
    "b64",
}
_SECRET_KEYS = {
    "api", "secret", "access", "private", "account", "auth", "signing", "encryption", "license", "master", "client",
    "app", "application", "service", "shared", "subscription", "role", "admin", "deploy", "hmac", "jwt", "consumer",
}  # fmt: skip
_PLAIN_KEYS = {
    "public",
    "publishable",
    "primary",
    "foreign",
    "sort",
    "partition",
    "cache",
    "storage",
    "row",
    "gpg",
    "idempotency",
}
_PLAIN_TOKENS = {"page", "next", "max", "continuation", "cancellation", "pad", "eos", "bos", "unk", "sep", "per"}
_NO_VALUE = {
    b"true", b"false", b"null", b"none", b"nil", b"undefined", b"yes", b"no", b"on", b"off", b"required", b"optional",
    b"str", b"string", b"bytes", b"int", b"number", b"bool", b"boolean", b"any", b"text", b"varchar", b"unknown",
    b"await", b"new", b"async", b"function", b"lambda", b"include", b"omit", b"same-origin", b"read", b"write",
    b"inherit", b"bearer", b"basic", b"password", b"token", b"ok", b"not", b"the",
}  # fmt: skip

_NAME_WORDS = lazy_pattern(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+\d*")
REFERENCE = lazy_pattern(
    rb"\$[{(]|\$[A-Z_][A-Z0-9_]*(?![a-z0-9])|\$[a-z_][a-zA-Z_]*\b|\$\d$|#?\{[\w{ .\[\]'\"]*(?:\}|$)|%[(s]|%\w+%"
    rb"|<[\w -]+>|!vault|id=\w+,|\*{3}|\.{3}|[xX]{4,}$|~?\.{0,2}/[a-z_.-]+(?:/|$)|\w+://|(?:env|file|op|vault):|(?i:your[_-])"
)
_VERSION = lazy_pattern(
    rb"[~^<>= ]*\d{1,4}(?:\.(?:\d{1,4}|[x*])){1,2}(?:-?[a-z]{1,12}[.\d]{0,12})?(?:$|[ ,])"
    rb"|(?:workspace|catalog|npm|link):"
)
_EXPRESSION = lazy_pattern(rb"[!*@]?[A-Za-z_]\w*(?:(?:\??\.|::|->)[A-Za-z_]\w*)*!?(?:\[|$)")
_TYPE = lazy_pattern(rb"(?:[A-Z][a-z]+)*(?:Str|String|Bytes|Token|Type|Key|Secret|Password|Credentials?)\??$")
_DOTTED_LITERAL = lazy_pattern(rb"^[A-Z]\w*\.[A-Z][a-z]|\d[a-z].*\.")
_MEMBER = lazy_pattern(rb"\.|::|->")
_JOINED_WORDS = lazy_pattern(rb"[A-Za-z_-]+(?:[.:/][A-Za-z_-]+)+")
_WORD_OR_NUMBER = lazy_pattern(rb"[A-Za-z][a-z_.-]*|[A-Z_]+|\d{1,9}")
_DIGIT = lazy_pattern(rb"\d")


@lru_cache(maxsize=4096)
def kind_of_name(name: str) -> str | None:
    """The kind of secret that a variable, key or flag of this name holds, if it holds one."""
    words = [word.lower() for word in _NAME_WORDS.findall(name[-80:])]
    while len(words) > 1 and words[-1] in _SUFFIXES:
        words.pop()
    if not words or name in ("PWD", "Pass"):
        return None
    last, before = words[-1].rstrip("0123456789"), words[-2] if len(words) > 1 else ""
    if before in ("no", "has", "is", "use", "show", "require", "ask", "first", "second", "render"):
        return None
    return _kind_of_last_word(last, before, name.isupper())


def _kind_of_last_word(last: str, before: str, upper_case: bool) -> str | None:
    """The kind of secret that a name holds, by its last word and the word before that."""
    if last in _PASSWORDS or last.endswith(_SECRET_ENDINGS[:3]):
        return "password"
    if last == "key":
        is_constant = upper_case and before and before not in _PLAIN_KEYS
        return "api-key" if before in _SECRET_KEYS or is_constant else None
    if last.endswith("token"):
        return None if before in _PLAIN_TOKENS else "token"
    if last in ("auth", "authorization", "credential", "credentials"):
        return "token"
    if last.endswith("secret"):
        return "secret"
    return "api-key" if last.endswith(_SECRET_ENDINGS) else None


def is_reference(value: bytes) -> bool:
    """Whether a value only points at a secret, or stands in for one."""
    return PLACEHOLDER in value or bool(REFERENCE.match(value))


def is_secret(kind: str, value: bytes) -> bool:
    """Whether a literal under a secret's name can be one. Tokens and keys are long, and are not words."""
    if is_reference(value) or value.lower() in _NO_VALUE:
        return False
    if kind != "password" and _VERSION.match(value):
        return False  # A dependency, whose name can end like a secret's.
    if kind in ("password", "secret"):
        return len(value) >= 3
    if _JOINED_WORDS.fullmatch(value) and value[:4].islower() and b"." in value:
        return False
    return len(value) >= 6 and (len(value) >= 20 or not _WORD_OR_NUMBER.fullmatch(value))


def is_unlike_words(value: bytes) -> bool:
    """Whether a value is one piece that reads as neither a word, a name in code nor a number."""
    if len(value) < 6 or re.search(rb"\s|^[\w.]+[(\[]|^`|^0x", value) or not re.search(rb"[A-Za-z]", value):
        return False
    return bool(re.search(rb"\d|\w[!@#$%^&*+]", value)) or len(re.findall(rb"[a-z][A-Z]", value)) > len(value) // 6 + 1


def is_code(name: bytes, spaced: bool, value: bytes, following: bytes) -> bool:
    """Whether an unquoted value is an expression or a type, not a literal."""
    if value[:1] in b"=:[{" or _TYPE.match(value):
        return True
    if not (expression := _EXPRESSION.match(value)):
        return False
    if following[:1] in (b"(", b"<") or expression[0].endswith(b"["):
        return True
    if not spaced and (name.isupper() or _DOTTED_LITERAL.search(value)):
        return bool(re.match(rb"(?:process|os|env|settings|config)\.", value))
    if _DIGIT.search(value) and b"." not in value:
        return False
    ends_expression = following[:1] in (b",", b")") or (spaced and re.match(rb";| *[|?&=+}]| (?:or|if|as) ", following))
    return bool(ends_expression or _MEMBER.search(value) or _names_a_secret(name.rpartition(b".")[2], value, spaced))


def _names_a_secret(name: bytes, value: bytes, spaced: bool) -> bool:
    """Whether a value is itself the name of a variable that holds a secret, as in `password = db_password`."""
    text = value.decode("latin-1")
    return (
        kind_of_name(text) is not None
        and (spaced or len(_NAME_WORDS.findall(text)) > 1)
        and (value != b"secret" or name == value)
    )


def is_message(name: bytes, kind: str, value: bytes) -> bool:
    """Whether a quoted value is a message, as in `token: "Invalid token"`.

    A password may be several words, but hardly a sentence about passwords.
    """
    if b" " not in value or name.isupper():
        return False
    sentence = re.match(rb"[A-Z][a-z]+ ", value) and re.search(rb"(?i)pass|secret|key", value)
    return bool(sentence) or (kind != "password" and b"secret" not in name.lower())
