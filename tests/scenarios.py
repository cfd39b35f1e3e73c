"""Plays scenarios through the pipeline, in this process. Commands are sent as payloads, and never run.

A scenario has `rules` (frontmatter by name) or starters to `enable`, the `files` and `branch` at the start, and
`steps`, each with what it should get in `expect`.

`python -m tests.scenarios FILE [ID…]` prints the steps that go wrong.
"""

import json
import sys
import tempfile
from pathlib import Path

from hookledger.rulebook.steps import StepPlayer
from hookledger.sources.bundled import BUNDLED
from hookledger.testing import Session


def load(path):
    return [json.loads(line) for line in Path(path).read_text("utf-8").split("\n") if line.strip()]


def set_up(user_home, scenario):
    """A session in a project with the scenario's rules and files, and the scenario with its placeholders filled in."""
    project = user_home / "code/shop"
    scenario = json.loads(json.dumps(scenario).replace("{project}", str(project)).replace("{home}", str(user_home)))
    files = {".git/config": "", ".claude/settings.json": "{}"}
    for name, keys in scenario.get("rules", {}).items():
        head = "".join(f"{key}: {json.dumps(value)}\n" for key, value in keys.items())
        files[f"{Path(name).parent}/.hookledger/rules/{Path(name).name}.md"] = f"---\n{head}---\nText of {name}.\n"
    for starter in scenario.get("enable", []):
        files[f".hookledger/rules/{starter}.md"] = (BUNDLED / f"starters/{starter}.md").read_text("utf-8")
    player = StepPlayer(None, project, user_home)
    player.leave(files, "main")
    player.leave(scenario.get("files", {}), scenario.get("branch"))
    # The folder may be a temporary one, in which guards would otherwise let the agent do as it likes.
    return Session(user_home, project=project, env={"TMPDIR": "/tmp/elsewhere"}), scenario


def wrong_steps(folder, scenario):
    """Each step that did not get what it expected, with what it got. The session must also replay exactly."""
    session, scenario = set_up(Path(folder).resolve(), scenario)
    wrong = []
    with session:
        session.start()
        for number, step in enumerate(scenario["steps"]):
            step.pop("kind", None)  # It only groups the steps for a reader.
            want, result = step.get("expect", "none"), session.play(**step)
            got = result.guard or ("inform" if (result.notice if "stop" in step else result.text) else "none")
            if want != "any" and got not in (("ask", "deny") if want == "guarded" else (want,)):
                wrong.append(f"{scenario['id']} step {number}: {got}, not {want}: {json.dumps(step)[:170]}")
        return wrong if session.replays_exactly() else [*wrong, f"{scenario['id']} does not replay"]


if __name__ == "__main__":
    for one in load(sys.argv[1]):
        if one["id"] in sys.argv[2:] or not sys.argv[2:]:
            # Not under /tmp, where guards rightly allow more.
            with tempfile.TemporaryDirectory(prefix=".scenarios-", dir=Path.home()) as scratch:
                for line in wrong_steps(scratch, one):
                    print(line)
