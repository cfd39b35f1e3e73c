"""Extracts what a person typed from a prompt, without what programs added, and makes its spelling uniform."""

import re

from hookledger.events.lazy_patterns import lazy_pattern

# Scripts that are written without spaces have no whole words to tell apart, so each character counts as one.
_UNSPACED = r"\u0e00-\u0eff\u3040-\u30ff\u3400-\u9fff"
WORD = rf"[^\W_{_UNSPACED}]+|[{_UNSPACED}]"

# What follows one of these is what the prompt is not about. Wider negation is more often a complaint about the subject.
DENIALS = (", not", "we do not use", "we are not using", "project does not use")

STOP_REFUSAL = "hookledger has held this stop"  # How our refusal opens. Some hosts send it back as a prompt.

_SHORTEST = 10
_IS = lazy_pattern(r"\b(it|what|where|that|there|who|how)'s\b")
_NOT = lazy_pattern(r"\b(is|are|was|were|does|do|did|could|would|should|has|have|wo|ca)n't\b")
_IRREGULAR = {"wo": "will not", "ca": "cannot"}

# Hosts and other hooks wrap what they add in these. Any other tag may be the user's own markup.
_ADDED = lazy_pattern(
    r"<(system[-_](?:reminder|notification|instructions?)|hook[-_](?:context|prompt)|user-prompt-submit-hook"
    r"|ide_[a-z_]+|environment_context|user_instructions|additional_data|attached_files|session_context"
    r"|(?:task|subagent)[-_]notification|teammate-message|turn_aborted|user_shell_command"
    r"|command-(?:name|message|args|contents)|local-command-[a-z]+|bash-(?:input|stdout|stderr))(?:\s[^<>]*)?>",
    re.IGNORECASE,
)
# A prompt that opens so was written by a program throughout, including what follows the block.
_MACHINE_MADE = lazy_pattern(
    r"<(?:(?:task|subagent)[-_]notification|teammate-message|command-(?:name|message)|local-command-[a-z]+)[\s>]"
    r"|\[(?:request interrupted by user|system notification)|stop hook feedback:"
    r"|operation stopped by hook(?::|$)|userpromptsubmit operation blocked by hook:"
    r"|this session is being continued from a previous conversation|caveat: the messages below were generated"
    rf"|{re.escape(STOP_REFUSAL)}",
    re.IGNORECASE,
)


def normalise(text: str) -> str:
    """The text in lower case, with straight apostrophes, single spaces and the common contractions written out."""
    text = " ".join(text.lower().replace("’", "'").replace("‘", "'").split())
    if "'" not in text:
        return text
    return _NOT.sub(lambda found: _IRREGULAR.get(found[1], f"{found[1]} not"), _IS.sub(r"\1 is", text))


def typed(prompt: str) -> str:
    """Returns what the person typed, without the blocks that programs added. It is empty if a program wrote it all."""
    text = prompt.lstrip("\ufeff").strip()
    kept: list[str] = []
    unclosed: set[str] = set()
    start = 0
    opening = True
    for tag in _ADDED.finditer(text):
        if tag.start() < start or tag[1] in unclosed:
            continue
        opening = opening and not text[start : tag.start()].strip()
        if opening and _MACHINE_MADE.match(text, tag.start()):
            return ""
        end = text.find(f"</{tag[1]}>", tag.end())
        if end < 0:
            unclosed.add(tag[1])
            continue
        kept.append(text[start : tag.start()])
        start = end + len(f"</{tag[1]}>")
    own = " ".join([*kept, text[start:]]).strip()
    return "" if _MACHINE_MADE.match(own) else own


def spoken(prompt: str) -> str:
    """Returns what the person typed, normalised. It is empty if that is too short to tell what it is about."""
    text = " ".join(typed(prompt).split())
    return normalise(text) if len(text) >= _SHORTEST else ""
