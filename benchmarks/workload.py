"""Rules, a project and calls for the benchmarks to work on."""

import itertools
import json
import os
import shutil
import uuid
from collections.abc import Callable, Iterator
from pathlib import Path

from hookledger.service.pipeline import Answer, Pipeline, Request
from tests.rig import Rig

PACKAGE = '{"scripts": {"test": "vitest run"}, "dependencies": {"next": "16", "react": "19"}}'
STARTERS = ["destructive-commands", "infrastructure", "protect-rules", "secret-files", "tests-before-done"]
# The rest of a real payload.
USUAL = {
    "transcript_path": "/home/user/.claude/projects/-project/23e55d9d-7167-4d80-9a1d-e5d88bf9707c.jsonl",
    "prompt_id": "dffa8130-b149-484b-8e96-71075399330d",
    "permission_mode": "acceptEdits",
}
RESULT = {"tool_response": {"stdout": "export default function Page() {}"}, "duration_ms": 12}


def real_rules(named: str | None) -> Path | None:
    folder = Path(named or Path(os.environ.get("HOOKLEDGER_CORPUS", "/nowhere"), "vercel/engine"))
    return folder if named or folder.is_dir() else None


def furnish(rig: Rig, real: Path | None, total: int = 47) -> None:
    """A web project with the starters, the real rules if there are any, and generated ones up to the total."""
    rig.save("package.json", PACKAGE)
    rig.save("app/page.tsx", "export default function Page() {}\n")
    if real:
        shutil.copytree(real, rig.project / ".hookledger/rules")
    for number in range(len(list(real.glob("*.md"))) if real else 0, total):
        rig.add_rule(
            f"topic-{number}",
            f"Guidance on topic {number}. " * 20,
            pathPatterns=[f"src/area{number}/**", f"*.kind{number}", "app/**" if number < 2 else f"lib/{number}/*.ts"],
            bashPatterns=[rf"\btool{number}\s+(run|build)\b", rf"\bnpm\s+(i|install)\s+.*\bpackage{number}\b"],
            importPatterns=[f"package{number}"],
        )
    rig.run("rules", "enable", *STARTERS)


def ordinary_calls(rig: Rig, session: str = "s1") -> Callable[[], object]:
    """Reads, commands and edits, before and after, most of which match rules. Each use has its own id."""
    tools = [
        ("Read", {"file_path": "app/page.tsx"}),
        ("Bash", {"command": "cd app && npm run build 2>&1 | tail -20"}),
        ("Edit", {"file_path": "app/page.tsx", "old_string": "Page", "new_string": "Home"}),
    ]

    def payloads() -> Iterator[object]:
        for name, arguments in itertools.cycle(tools):
            request = rig.tool(name, "PreToolUse", session, **arguments) | USUAL
            yield request
            yield request | RESULT | {"hook_event_name": "PostToolUse"}

    return payloads().__next__


def play(pipeline: Pipeline, rig: Rig, payload: object) -> Answer:
    """One call without processes, to fill a ledger quickly."""
    env = rig.env | {"CLAUDE_PROJECT_DIR": str(rig.project)}
    return pipeline.handle(Request("claude", uuid.uuid4().hex[:16], json.dumps(payload).encode(), env))


def source_text(size: int) -> str:
    """A React file in which words such as key and token occur, as they do in real code, but no secret."""
    blocks = (
        f"export function Row{n}({{ items, token }}: Props{n}) {{\n"
        f"  const total = items.reduce((sum, item) => sum + item.price * {n}, 0);\n"
        f'  const label = total > {n * 7} ? "Large order {n}" : "Small order";\n'
        "  return (\n"
        f'    <ul className="grid gap-{n % 8} p-4" aria-label={{label}}>\n'
        "      {items.map((item) => <li key={item.id}>{item.name}</li>)}\n"
        "    </ul>\n  );\n}\n\n"
        for n in range(size // 300)
    )
    return ('import { useMemo } from "react";\n\n' + "".join(blocks))[:size]
