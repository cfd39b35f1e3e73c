"""The files that a prompt mentions as `@path`. Hosts put their contents before the model without any tool call."""

from itertools import islice

from hookledger.engine.retrieval.prompt_text import typed
from hookledger.events import limits
from hookledger.events.calls import Touch
from hookledger.events.lazy_patterns import lazy_pattern
from hookledger.handlers.hosts.fields import absolute

_MENTION = lazy_pattern(r"""(?<!\S)@(?:"([^"\n]{1,1024})"|((?:\\ |[^\s"`#]){1,1024}))""")
_LIKE_A_PATH = lazy_pattern(r"[./]|file$")  # A bare word is more often a person, an agent or a decorator.


def mentioned_files(prompt: str, cwd: str) -> tuple[Touch, ...]:
    """Lists the files that the user mentions, each once. A range of lines, as in `@a.py#L3-9`, is left off."""
    if "@" not in prompt:
        return ()
    paths = []
    for found in islice(_MENTION.finditer(typed(prompt[: limits.WHOLE_TEXT])), limits.TOUCHES):
        path = found[1] or found[2].replace("\\ ", " ").rstrip(".,;:!?)'")
        if _LIKE_A_PATH.search(path) and not path.startswith("~"):
            paths.append(absolute(path, cwd))
    return tuple(map(Touch, dict.fromkeys(paths)))
