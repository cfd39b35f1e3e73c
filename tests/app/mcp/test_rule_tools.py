"""The tools for rules, through the entry that `install --mcp` writes in a project without devices."""

import json
import re
import textwrap

import pytest

from hookledger.sources.bundled import read_playbooks
from tests.app.mcp.serving import call

pytestmark = pytest.mark.extras


async def test_an_agent_can_follow_the_playbook(rig):
    from mcp import Client, StdioServerParameters

    rig.run("install", "--host", "claude", "--mcp")
    rig.hook(rig.tool("Write", file_path=str(rig.project / "src/a.ts"), content="x as any"))
    samples = re.findall(r"(?s)```markdown\n(.*?) *```", read_playbooks()["adopt-instructions"].text)
    for name, sample in zip(("no-any", "tests"), samples, strict=True):
        rig.save(f".hookledger/drafts/{name}.md", textwrap.dedent(sample))
    entry = json.loads((rig.project / ".mcp.json").read_text())["mcpServers"]["hookledger"]
    server = StdioServerParameters(command=entry["command"], args=entry["args"], env=rig.env, cwd=rig.project)
    drafts = {"folder": ".hookledger/drafts"}

    async with Client(server) as client:
        assert {prompt.name for prompt in (await client.list_prompts()).prompts} == {"adopt-instructions", "verify"}
        assert "node_flash" not in [tool.name for tool in (await client.list_tools()).tools]
        assert (await call(client, "ruview_onboard"))["reason"] == "unknown_tool"
        assert (await call(client, "rules_list"))["rules"] == []
        assert (await call(client, "rules_check", **drafts)) == {"ok": True, "rules": 2, "findings": []}
        assert (await call(client, "rules_test", **drafts))["passed"] == 5
        assert (await call(client, "rules_replay", names=["no-any"], **drafts))["rules"][0]["calls"] == 1
        assert (await call(client, "rules_list", folder=".."))["reason"] == "invalid_arguments"
        rig.save(".hookledger/drafts/typo.md", "---\naction: deny\nwhen: {rnu: make}\n---\nNo.\n")
        assert (await call(client, "rules_check", **drafts))["reason"] == "findings"
