"""The `report` and `show` commands, which say what sessions did, and print one call."""

from typing import Annotated, Literal

import msgspec
from cyclopts import Parameter

from hookledger.cli.options import AllProjects, Json, LedgerUrl, scope_root
from hookledger.cli.origins import say_origin, with_origin
from hookledger.cli.terminal import local_time, print_json, progress, say
from hookledger.cli.times import parse_since
from hookledger.events.display import short_id
from hookledger.events.errors import BadInput
from hookledger.history.stores import open_store
from hookledger.ledger.store import read_position
from hookledger.sources.home import find_home

_RESULT_STYLES = {"ran": "green", "failed": "red", "denied": "red", "not_run": "yellow"}


def report(
    session: Annotated[
        str, Parameter(help="A session's id, or a unique prefix. Default: the last in this project.")
    ] = "",
    /,
    *,
    branch: str | None = None,
    since: str = "",
    format: Literal["text", "markdown"] = "text",
    check: bool = False,
    all_projects: AllProjects = False,
    ledger: LedgerUrl = None,
    as_json: Json = False,
) -> int:
    """Say what was asked, changed and checked, and which rules were kept.

    Example: `hookledger report --branch fix-login --format markdown`

    Parameters
    ----------
    branch
        Take every session that worked on this git branch.
    since
        Take every session that was active since then: 2h, 7d or a date.
    format
        Markdown fits a pull request comment.
    check
        Exit with 1 unless every obligation is idle, met or waived by the user.
    """
    from hookledger.history.reports.render import markdown, text_lines
    from hookledger.history.reports.report import build_report, choose_sessions

    if branch == "":  # As from `git branch --show-current` on a detached HEAD.
        raise BadInput("--branch is empty. Name the branch, or leave the option out for the last session.")
    start = parse_since(since) if since else None
    with open_store(find_home(), ledger) as store:
        streams = choose_sessions(store, scope_root(all_projects), session, branch or "", start)
        with progress("Reading", sum(stream.calls for stream in streams)) as advance:
            found = build_report(store, streams, advance)
    if as_json:
        print_json(found)
    elif format == "markdown":
        print(markdown(found))
    else:
        for line in text_lines(found):
            say(*line)
    return 1 if check and not found.obligations_hold else 0


def _show_text(title: str, text: str) -> None:
    """Prints recorded text under a heading, indented so that it cannot pass for one. An empty one prints nothing."""
    if text:
        say()
        say((title, "bold"))
        for line in text.splitlines():
            say(f"  {line}")


def show(
    position: Annotated[str, Parameter(help="An event's position: N or, with --ledger, LEDGER:N.")],
    /,
    *,
    ledger: LedgerUrl = None,
    as_json: Json = False,
) -> None:
    """Print one call with its output and decisions.

    Example: `hookledger show 42`
    """
    from hookledger.history.origins import Origins
    from hookledger.history.replay.why import stream_at
    from hookledger.history.reports.calls import show_call

    with open_store(find_home(), ledger) as store:
        ledger_id, number = read_position(store, position)
        call = show_call(store, number, ledger_id)
        origin = Origins(store).on_server(stream_at(store, number, ledger_id))
    if as_json:
        return print_json(with_origin(call, origin))
    result = (call.result or "").replace("_", " ") + (f", exit {call.exit_code}" if call.exit_code else "")
    say((f"{call.position}  {call.tool or call.type}  ", "bold"), (result, _RESULT_STYLES.get(call.result or "", "")))
    agent = f"subagent {short_id(call.agent_id)}" if call.agent_id else ""
    place = (local_time(call.time, "%Y-%m-%d %H:%M:%S"), call.host, short_id(call.session_id), agent, call.cwd)
    say(("  ".join(filter(None, place)), "dim"))
    say_origin(origin)
    if not (call.tool or call.prompt):
        _show_text("Summary", call.summary)
    _show_text("Prompt", call.prompt)
    _show_text("Command", call.command)
    _show_text("Files", "\n".join(call.files))
    _show_text("Input", msgspec.json.format(msgspec.json.encode(call.input).decode()) if call.input else "")
    _show_text("Replaced", call.replaced)
    for path, text in call.written.items():
        _show_text("Written" if len(call.written) == 1 else f"Written to {' '.join(path.split())}", text)
    _show_text("Output", call.output)
    _show_text("Decisions", "\n".join(decision.summary for decision in call.decisions))
    _show_text("Shortened when it was stored", ", ".join(call.cut))
    return None
