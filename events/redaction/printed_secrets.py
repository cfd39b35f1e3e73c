"""Output that is known to be a secret by the command that printed it, such as `printenv DB_PASSWORD`."""

import re

from hookledger.events import limits
from hookledger.events.lazy_patterns import lazy_pattern
from hookledger.events.redaction.memory import looks_random
from hookledger.events.redaction.secret_files import aims_at_secret_files
from hookledger.events.redaction.secret_values import Span, kind_of_name

# Commands whose job is to print a secret.
_PRINTS_SECRET = lazy_pattern(
    r"\b(?:(?:gh|glab|fly|flyctl) auth token|auth:token|print-(?:access|identity)-token|get-login-password"
    r"|get-access-token|create token|whoami (?:-t|--show-token)|secrets versions access|op read|(?:go)?pass show"
    r"|bw get|secret-tool lookup|keyring get|(?:doppler|infisical) secrets get|credential fill|vault print token"
    r"|find-(?:generic|internet)-password\b.* -[wg]|vault (?:kv get|read)\b.* --?(?:field|format)"
    r"|op item get\b.* --(?:fields|reveal)"
    r"|(?:kubectl|oc)\b.* secrets?\b.*(?:\.data|base64)|sops (?:-d|--decrypt|decrypt)|ansible-vault view"
    r"|(?:get-secret-value|secret show|with-decryption)\b.*(?:--query|\bjq |--output text)"
    r"|openssl rand|rails secret|credentials:show|key:generate --show|print\(secrets\.token_\w+"
    r"|create-access-key\b.* --output text|az (?:[a-z]+ ){1,2}keys list)\b"
)
# Commands that print what they are asked for by name.
_PRINTS_NAMED = lazy_pattern(
    r"\b(?:printenv|(?:terraform|tofu|terragrunt|pulumi)\b.*? output|config(?:ure)?[ :]+(?:--\w+ )*get|git config"
    r"|[jy]q|redis-cli\b.*? (?i:h?get)|env \| grep(?=.*\| *(?:cut|awk|sed))|(?i:select)(?= [\w.]+ (?i:from)))\s([^|]*)"
    r"|--query[ =](\S+)"
)
_PRINTS = lazy_pattern(r"\b(?:echo|printf|print|puts|console\.log|node -p|Write-(?:Host|Output))\b(.*)")
_VARIABLE = lazy_pattern(r"(?:\$(?:env:|\{)?|\benv\.|(?i:environ|environ\.get|getenv|env)[\[(]\\?[\"'])(\w++)(?!:?\+)")
_NAME = lazy_pattern(r"(?<![\w./-])[\w.:/-]+")
_FILE_NAME = lazy_pattern(r"\.(?:json|ya?ml|toml|txt)$")
_SUBSTITUTION = lazy_pattern(r"\$\([^()]*\)|`[^`]*`")
_PIPELINES = lazy_pattern(r"&&|\|\||[;\n]")
# Its output goes to a file, or to a program that does not pass it on.
_CONSUMED = lazy_pattern(
    r"(?<![2=-])>\s*[\w/.~$]|\|\s*+(?!(?:base64|[jy]q|tr|cut|head|tail|cat|tee|sed|awk|e?grep|sort|xargs echo)\b)\w"
)
_SILENT = lazy_pattern(r"\s*(?:$|(?:cd|export|source|set|\.) )")
_LISTS_NAMES = lazy_pattern(r"\s*(?:ls|find|rm|chmod|stat|echo|git (?:ls-files|check-ignore|status))\b")
_ONLY_LISTS = lazy_pattern(r"(?:ls|stat) (?>(?:2>&1|[^|;&`(<\n])*)")
_ENV_FILE = lazy_pattern(r"\.env(?<![^\s/:\"']\.env)(?:[.*][\w.*-]{0,64})?(?![^\s\"';|&)])")
_WILDCARD_WORD = lazy_pattern(r"(?<![^\s\"'=])[\w./~-]*+[*?][\w./*?-]*+")
_WORD = lazy_pattern(rb"\S+")


def names_secret_files(command: str) -> bool:
    """Whether a command is given an env file, or a wildcard for files of secrets. Any program may print those."""
    if any(map(aims_at_secret_files, _ENV_FILE.findall(command))):
        return not _ONLY_LISTS.fullmatch(command)
    if "*" not in command and "?" not in command:
        return False
    return any(
        aims_at_secret_files(word)
        for pipeline in _pipelines(command)
        if not _LISTS_NAMES.match(pipeline) or re.search(r"-exec|xargs", pipeline)
        for word in _WILDCARD_WORD.findall(pipeline)
    )


def _pipelines(command: str) -> list[str]:
    """A command's pipelines, roughly. Of a long one, such as a heredoc, those at its two ends."""
    if len(command) > limits.OUTPUT:
        command = f"{command[: limits.OUTPUT // 2]}\n{command[-limits.OUTPUT // 2 :]}"
    parts = _PIPELINES.split(command.replace("\\\n", " "))
    return [part[: limits.KB] for part in parts if not _SILENT.match(part)]


def _pipeline_prints_secret(pipeline: str) -> bool:
    if printing := _PRINTS.search(pipeline):
        if any(map(kind_of_name, _VARIABLE.findall(printing[1]))):
            return not _CONSUMED.search(printing[1])
    else:
        pipeline = _SUBSTITUTION.sub("", pipeline)  # What it prints goes to another program.
    if found := _PRINTS_SECRET.search(pipeline):
        return not _CONSUMED.search(pipeline, found.end())
    for found in _PRINTS_NAMED.finditer(pipeline):
        names = _NAME.findall(re.split(r"(?i) from ", found[1] or found[2] or "")[0])
        if any(kind_of_name(name) for name in names if not name.startswith("-") and not _FILE_NAME.search(name)):
            return not _CONSUMED.search(pipeline, found.start())
    return False


def prints_secret(command: str) -> bool:
    """Whether some part of a command prints a secret."""
    return any(map(_pipeline_prints_secret, _pipelines(command)))


def printed_spans(command: str, output: bytes, succeeded: bool) -> list[Span]:
    """The secrets in the output of a command that prints one.

    If it does nothing else, they are all its lines. Otherwise they are lines of one word, and words that look random.
    """
    does_nothing_else = succeeded and len(_pipelines(command)) == 1
    spans: list[Span] = []
    at = 0
    for line in output.split(b"\n"):
        words = list(_WORD.finditer(output, at, at + len(line)))
        spans += [(*word.span(), "secret") for word in words if len(words) == 1 or looks_random(word[0])]
        if words and does_nothing_else:
            spans.append((words[0].start(), words[-1].end(), "secret"))
        at += len(line) + 1
    return spans
