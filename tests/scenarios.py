"""Plays scenarios through the pipeline, in this process. Commands are sent as payloads, and never run.

A scenario has `rules` (frontmatter by name) or starters to `enable`, the `files` and `branch` at the start, and
`steps`, each with what it should get in `expect`.

`python -m tests.scenarios FILE [ID…]` prints the steps that go wrong.
"""

import json
import shutil
import sys
import tempfile
import uuid
from pathlib import Path

from hookledger.sources.bundled import BUNDLED
from hookledger.testing import Session


def load(path):
    return [json.loads(line) for line in Path(path).read_text("utf-8").split("\n") if line.strip()]


class Player:
    def __init__(self, folder, scenario):
        self.user_home = Path(folder).resolve()
        self.project = self.user_home / "code/shop"
        text = json.dumps(scenario).replace("{project}", str(self.project)).replace("{home}", str(self.user_home))
        self.scenario, self.agents, self.sent_back = json.loads(text), set(), set()
        files = {".git/config": "", ".claude/settings.json": "{}"}
        for name, keys in self.scenario.get("rules", {}).items():
            head = "".join(f"{key}: {json.dumps(value)}\n" for key, value in keys.items())
            files[f"{Path(name).parent}/.hookledger/rules/{Path(name).name}.md"] = f"---\n{head}---\nText of {name}.\n"
        self.leave({"files": files, "branch": "main"})
        self.leave(self.scenario)
        for starter in self.scenario.get("enable", []):
            (self.project / ".hookledger/rules").mkdir(parents=True, exist_ok=True)
            shutil.copy(BUNDLED / f"starters/{starter}.md", self.project / ".hookledger/rules")
        # The folder is a temporary one, in which guards would otherwise let the agent do as it likes.
        self.session = Session(self.user_home, project=self.project, env={"TMPDIR": "/tmp/elsewhere"})
        self.session.start()

    def path(self, name):
        return self.user_home / name[2:] if name.startswith("~/") else self.project / name

    def leave(self, state):
        for name, text in state.get("files", {}).items():
            path = self.path(name)
            assert path.resolve().is_relative_to(self.user_home)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.unlink(missing_ok=True) if text is None else path.write_text(text)
        if "branch" in state:
            (self.project / ".git/HEAD").write_text(f"ref: refs/heads/{state['branch']}\n")

    def send(self, event, step, **fields):
        agent = {"agent_id": step["agent"], "agent_type": "general-purpose"} if "agent" in step else {}
        result = self.session.call(event, cwd=str(self.path(step.get("cwd", "."))), **agent, **fields)
        told = getattr(result, "notice", "") if event.endswith("Stop") else result.text
        return result.guard or ("inform" if told else "none")

    def tool_use(self, step):
        """The tool's name, its input and response, and the files that it leaves."""
        if "run" in step:
            return "Bash", {"command": step["run"]}, {"stdout": step.get("output", ""), "stderr": ""}, {}
        if "tool" in step:
            return step["tool"], step.get("input", {}), {"text": step.get("output", "")}, {}
        path = self.path(name := step.get("read") or step.get("write") or step["edit"])
        given, before = {"file_path": str(path)}, path.read_text() if path.is_file() else None
        if "read" in step:
            return "Read", given, {"type": "text", "file": {"content": before or ""}}, {}
        response = {"filePath": str(path), "originalFile": before}
        if "write" in step:
            return "Write", given | {"content": step.get("content", "")}, response, {name: step.get("content", "")}
        given |= {"old_string": step["old"], "new_string": step["new"]}
        return "Edit", given, response, {name: (before or "").replace(step["old"], step["new"], 1)}

    def play_tool(self, step):
        tool, given, response, files = self.tool_use(step)
        fields = {"tool_name": tool, "tool_input": given, "tool_use_id": uuid.uuid4().hex}
        got = self.send("PreToolUse", step, **fields)
        if got == "deny" or (got == "ask" and not step.get("approved")):
            return got
        self.leave({"files": {} if step.get("exit") else files})
        self.leave(step)
        if step.get("exit"):
            error = f"Exit code {step['exit']}\n{step.get('output', '')}"
            after = self.send("PostToolUseFailure", step, **fields, error=error)
        else:
            after = self.send("PostToolUse", step, **fields, tool_response=response)
        return after if got == "none" else got

    def play(self, step):
        if (agent := step.get("agent")) and agent not in self.agents:
            self.agents.add(agent)
            self.send("SubagentStart", step)
        if "prompt" in step:
            self.sent_back.discard(None)
            return self.send("UserPromptSubmit", step, prompt=step["prompt"])
        if "compact" in step:
            self.send("PreCompact", step, trigger="auto")
            return self.send("SessionStart", step, source="compact")
        if "stop" not in step:
            return self.play_tool(step)
        fields = {"stop_hook_active": agent in self.sent_back, "last_assistant_message": step["stop"]}
        got = self.send("SubagentStop" if agent else "Stop", step, **fields)
        self.sent_back = self.sent_back | {agent} if got == "deny" else self.sent_back - {agent}
        return got


def wrong_steps(folder, scenario):
    """Each step that did not get what it expected, with what it got. The session must also replay exactly."""
    player, wrong = Player(folder, scenario), []
    with player.session:
        for number, step in enumerate(player.scenario["steps"]):
            want, got = step.get("expect", "none"), player.play(step)
            if want != "any" and got not in (("ask", "deny") if want == "guarded" else (want,)):
                wrong.append(f"{scenario['id']} step {number}: {got}, not {want}: {json.dumps(step)[:170]}")
        return wrong if player.session.replays_exactly() else [*wrong, f"{scenario['id']} does not replay"]


if __name__ == "__main__":
    for one in load(sys.argv[1]):
        if one["id"] in sys.argv[2:] or not sys.argv[2:]:
            # Not under /tmp, where guards rightly allow more.
            with tempfile.TemporaryDirectory(prefix=".scenarios-", dir=Path.home()) as scratch:
                for line in wrong_steps(scratch, one):
                    print(line)
