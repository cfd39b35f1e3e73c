"""The fields of JSON output, found by running the commands and the MCP tools on one small session."""

import json
import tempfile
from contextlib import chdir
from pathlib import Path

import msgspec
import trio

from hookledger.cli import device
from hookledger.testing import Session
from hookledger.tools import registry
from tests.fixture_maker import play
from tests.inline import Inline
from tests.surface.rule_keys import IS_RELEASE_0_1

# Each is a command, its arguments and its exit status. They run in this order.
COMMANDS = [
    ("sessions", [], 0),
    ("state", [], 0),
    ("timeline", [], 0),
    ("why", ["pages"], 0),
    ("why", ["tested"], 0),
    ("replay", ["--rules", "edited"], 1),
    ("verify", [], 0),
    ("export", [], 0),
    ("export --format vercel", [], 0),
    ("explain", ["app/page.tsx"], 0),
    ("explain", ["--command", "git push --force"], 0),
    ("explain", ["--prompt", "add a migration"], 0),
    ("rules list", [], 0),
    ("rules check", [], 1),
    ("rules test", [], 0),
    ("rules stats", [], 0),
    ("rules new", ["fresh", "--path", "lib/**"], 0),
    ("rules enable", [], 0),
    ("rules enable", ["react-review"], 0),
    ("claim-check", ["--file", "claims.md"], 1),
    ("device onboard", [], 0),
    ("service status", [], 0),
    ("service stop", [], 0),
    ("import", ["session.bundle"], 0),
    ("emit", ["deployed"], 0),
    ("doctor", [], 1),
    ("install", ["--host", "claude"], 0),
    ("uninstall", [], 0),
]
# These need the rule with a fault to be gone, and then end the session.
LAST_COMMANDS = [
    ("rules generate", ["--target", "cursor"], 0),
    ("rules build", [], 0),
    ("rules build", ["--check"], 0),
    ("forget", ["last", "--yes"], 0),
    ("prune", ["--older-than", "1d", "--yes"], 0),
]
COMMANDS_SINCE_0_2 = [
    ("report", [], 0),
    ("search", ["push"], 0),
    ("rules suggest", [], 0),
    ("rules adopt", ["--dry-run"], 0),
]
TOOL_CALLS = [
    ("sessions", {}),
    ("timeline", {}),
    ("why", {"rule": "pages"}),
    ("explain", {"file_path": "app/page.tsx"}),
    ("verify", {}),
    ("onboard", {}),
    ("claim_check", {"text": "It is 40% faster."}),
]
TOOL_CALLS_SINCE_0_2 = [
    ("report", {}),
    ("search", {"words": "push"}),
    *((f"rules_{name}", {}) for name in ("list", "check", "test", "replay")),
]
# These commands need a board, so their result types stand in for their output.
RESULT_TYPES = {
    "device monitor": device.monitoring.Monitored,
    "device calibrate": device.calibrating.Calibration,
    "device flash": device.flashing.Flashed,
}


def value_paths(value, path=""):
    """Yields the path of each field in a JSON value, such as `.contexts[].status`."""
    if isinstance(value, dict):
        for key, inner in value.items():
            name = "PATH" if key.startswith("/") else key
            yield f"{path}.{name}"
            yield from value_paths(inner, f"{path}.{name}")
    elif isinstance(value, list):
        for inner in value:
            yield from value_paths(inner, f"{path}[]")


def type_paths(info, path=""):
    """Yields the same paths for a type."""
    for field in getattr(info, "fields", ()):
        yield f"{path}.{field.encode_name}"
        yield from type_paths(field.type, f"{path}.{field.encode_name}")
    for inner in getattr(info, "types", ()):
        yield from type_paths(inner, path)
    if hasattr(info, "item_type"):
        yield from type_paths(info.item_type, f"{path}[]")


def record_session(folder):
    with Session(folder) as session:
        examples = {"shouldMatch": [{"path": "db/one.sql"}]}
        signals = {"phrases": ["add a migration"]}
        session.add_rule("tested", "Keep it.", pathPatterns=["db/**"], promptSignals=signals, examples=examples)
        session.add_rule("faulty", "Mend it.", pathPatterns=["old/**"], bashPatterns=["("])
        play(session)
    (session.project / "edited").mkdir()
    (session.project / "edited/other.md").write_text("---\npathPatterns: ['app/**']\n---\nAnother rule.\n")
    (session.project / "claims.md").write_text("It is 40% faster.\n")
    (session.project / "AGENTS.md").write_text("- Never run `git push --force`.\n- Be kind.\n")
    return session


def command_lines(cli, commands):
    for command, arguments, status in commands:
        for line in cli.run(*command.split(), *arguments, "--json", status=status).splitlines():
            yield from (f"json {command} {path}" for path in value_paths(json.loads(line)))


async def ignore_progress(progress):
    pass


def tool_lines(session, calls):
    env = {"HOME": str(session.home.parent), "HOOKLEDGER_HOME": str(session.home)}
    for name, arguments in calls:
        result = trio.run(registry.call, name, arguments, str(session.project), env, ignore_progress)
        assert not result.get("hint"), result
        yield from (f"mcp {name} gives {path}" for path in value_paths(result))


def json_lines():
    lines = []
    with tempfile.TemporaryDirectory() as folder:
        session = record_session(Path(folder))
        cli = Inline(session.home)
        with chdir(session.project):
            cli.run("export", "--format", "bundle", "--session", session.id, "-o", "session.bundle")
            if not IS_RELEASE_0_1:
                lines += tool_lines(session, TOOL_CALLS_SINCE_0_2)
                lines += command_lines(cli, COMMANDS_SINCE_0_2)
            lines += tool_lines(session, TOOL_CALLS)
            lines += command_lines(cli, COMMANDS)
            Path(".hookledger/rules/faulty.md").unlink()
            lines += command_lines(cli, LAST_COMMANDS)
    for command, kind in RESULT_TYPES.items():
        lines += (f"json {command} {path}" for path in type_paths(msgspec.inspect.type_info(kind)))
    return lines
