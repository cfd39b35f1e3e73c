"""Which files hold secrets, and where a tool's output shows the contents of one."""

import posixpath
import re
from collections.abc import Iterator
from fnmatch import fnmatchcase

from hookledger.events import limits
from hookledger.events.lazy_patterns import lazy_pattern
from hookledger.events.redaction.secret_values import Span

_SECRET_FILE = lazy_pattern(
    r"(?:^|/)(?:\.env(?:rc)?(?:[._-][^/]*)?|[^/]*\.env|\.dev\.vars(?:\.[^/]*)?|id_(?:rsa|dsa|ecdsa|ed25519)[^/.]*"
    r"|[^/]*\.(?:pem|key|p8|p12|pfx|jks|keystore|ppk|tfvars(?:\.json)?|tfstate(?:\.backup)?|kubeconfig)"
    r"|[._]netrc|\.pgpass|\.pypirc|\.npmrc|\.htpasswd|\.my\.cnf|\.s3cfg|\.vault-token|\.git-credentials|kubeconfig"
    r"|(?:\.|application_default_)?credentials(?:\.json|\.toml|\.tfrc\.json)?|secrets?\.(?:json|ya?ml|toml)"
    r"|service[_-]?account(?:[_-]?key)?\.json|\.kube/config|\.docker/config\.json|\.config/gh/hosts\.yml"
    r"|run/secrets/[^/]+|\.ssh/(?!config$|known_hosts|authorized_keys)[^/.]+)$",
    re.IGNORECASE,
)
_NOT_SECRET = lazy_pattern(
    r"(?:^|[._-])(?:example|sample|template|tmpl|tpl|schema)(?![a-z]|\.(?:com|org|net)\b)|[._-]dist\b|\.d\.[cm]?ts$"
    r"|(?:^|[._-])pub(?:lic)?(?:[_-]?key)?\.(?:pem|key)$|^(?:ca|cacert|cert|chain|fullchain)\.pem$"
    r"|^(?:process|import\.meta)\.env$",
    re.IGNORECASE,
)
_USUAL_NAMES = (".env", ".env.local", ".envrc", ".npmrc", ".netrc", ".dev.vars", "id_rsa", "id_ed25519", "credentials")
_WILDCARD = lazy_pattern(r"[*?[]")

# A line of a diff, or of `head` with several files, that says which file follows.
_FILE_HEADER = lazy_pattern(rb'^(?:diff -[^\n]* |==> |(?:\+\+\+|---) (?=\S+/|\.))"?([^\s"]+)"?(?: <==|\t.*|\r)?$', re.M)
_DIFF_NOTE = lazy_pattern(rb"(?:index|new file|deleted file|old mode|new mode|similarity|rename|---|\+\+\+) |\\ No ")
_DIFF_LINE = lazy_pattern(rb"@@ [^@]*@@ ?|[ +-]|\r?$")
_SEARCH_HIT = lazy_pattern(rb"([^\s:]+?)(?::\d+:|-\d+-|:(?=[\w/]+ ?=))(.*)")


def is_secret_file(path: str) -> bool:
    """Whether a path names a file of secrets, such as `.env` or a private key.

    Templates, schemas, type declarations and public keys do not count, nor does what lies in a folder named `.env`.
    It goes by the name alone: a caller that can see the disk must leave out the folder itself.
    """
    path = path[-limits.NAME :]
    return bool(_SECRET_FILE.search(path)) and not _NOT_SECRET.search(posixpath.basename(path))


def aims_at_secret_files(pattern: str) -> bool:
    """Whether a path or a wildcard is plainly meant for files of secrets, as `*.pem` and `id_*` are, but not `*`."""
    pattern = pattern[-limits.NAME :]
    if not _WILDCARD.search(pattern):
        return is_secret_file(pattern)
    name = posixpath.basename(pattern)
    if not _WILDCARD.search(name[:2]) and any(fnmatchcase(usual, name) for usual in _USUAL_NAMES):
        return True
    return pattern.endswith(".aws/*") or any(is_secret_file(pattern.replace("*", filling)) for filling in ("", "x"))


def find_file_sections(text: bytes) -> Iterator[Span]:
    """Finds the lines that follow the name of a file of secrets, in a diff or under `==> name <==`."""
    headers = list(_FILE_HEADER.finditer(text))
    for header, end in zip(headers, [*(each.start() for each in headers[1:]), len(text)], strict=False):
        if not is_secret_file(header[1].decode("latin-1")):
            continue
        at = header.end()
        for line in text[at:end].split(b"\n"):
            if header[0].startswith(b"==>"):
                yield at, at + len(line.rstrip()), "secret-file"
            elif not _DIFF_NOTE.match(line):
                if not (mark := _DIFF_LINE.match(line)):
                    break
                yield at + mark.end(), at + len(line.rstrip()), "secret-file"
            at += len(line) + 1


def find_search_hit(text: bytes, start: int, end: int) -> Iterator[Span]:
    """Finds what a search printed of a file of secrets, in a line such as `prod.tfvars:3:dsn = "…"`."""
    hit = _SEARCH_HIT.match(text, start, end)
    if hit and is_secret_file(hit[1].decode("latin-1")):
        yield hit.start(2), hit.start(2) + len(hit[2].rstrip()), "secret-file"


_ENDING = r"(?:\.env|\.tfvars|\.tfstate|\.dev\.vars|rc|\.pem|\.key|\.pgpass|credentials|secrets?\.)[\w.]*"
SEARCH_HIT = rf"(?m)^[\w./~-]*{_ENDING}(?::|-\d+-).+"
FILE_SECTION = r"(?m)^(?:diff -|==> |\+\+\+ )"
