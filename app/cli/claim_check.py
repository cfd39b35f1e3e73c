"""The `claim-check` command, which finds results in Markdown that do not say how they are known."""

import sys
from contextlib import nullcontext
from pathlib import Path
from typing import Annotated

from cyclopts import Parameter

from hookledger.cli.options import Json
from hookledger.cli.terminal import print_json, say
from hookledger.events import limits
from hookledger.events.errors import BadInput
from hookledger.sources.home import find_home

_BYTES = 4 * limits.CLAIM_TEXT + 3  # The most that UTF-8 needs for a text within the limit, and a byte order mark.


def _read_markdown(file: Path) -> str:
    """Reads --file, or stdin for `-`. What is too large or not UTF-8 is BadInput."""
    try:
        with nullcontext(sys.stdin.buffer) if str(file) == "-" else file.open("rb") as source:
            data = source.read(_BYTES + 1)
        if len(data) > _BYTES:
            raise BadInput(f"--file {file} has over {limits.CLAIM_TEXT:,} characters. Split it and check each part.")
        text = data.decode("utf-8-sig")
    except OSError as error:
        raise BadInput(f"--file {file}: {error.strerror}. Nothing was checked.") from None
    except UnicodeDecodeError:
        text = None
    if text is None or "\0" in text:
        raise BadInput(f"--file {file} is not UTF-8 text, so nothing was checked. Save it as UTF-8.")
    return text


def claim_check(
    *,
    text: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
    file: Annotated[Path | None, Parameter(allow_leading_hyphen=True)] = None,
    as_json: Json = False,
) -> int:
    """Find results in Markdown that do not say how they are known. Exits 1 if there are any.

    Example: `hookledger claim-check --file README.md`

    Parameters
    ----------
    text
        The Markdown to check.
    file
        A file to check, or - for stdin.
    """
    from hookledger.history.citations import check_text

    if (text is None) == (file is None):
        raise BadInput("Give exactly one of --text and --file. Nothing was checked.")
    result = check_text(find_home(), _read_markdown(file) if file else text or "")
    if as_json:
        print_json(result)
        return int(not result.ok)
    is_named = file is not None and str(file) != "-"
    prefix = f"{file}:" if is_named else "line "
    for finding in result.findings:
        severity = finding.severity, "red" if finding.severity == "high" else "yellow"
        say((f"{prefix}{finding.line}: ", "bold"), severity, f": {finding.reason}")
        say((f"  │ {finding.excerpt}", "dim"))
        say(f"  {finding.suggestion}")
    say(f"{prefix} " if is_named else "", result.summary)
    return int(not result.ok)
