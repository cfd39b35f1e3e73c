"""The `mcp` command, which starts the MCP server."""

import sys

from hookledger.cli.options import Project, environment, project_root
from hookledger.cli.terminal import tell
from hookledger.sources.extras import needs_extra
from hookledger.sources.home import find_home


def mcp(*, tools: str | None = None, project: Project = None) -> int:
    """Serve the tools and playbooks to an agent, over MCP on stdio. `install --mcp` registers it.

    Example: `hookledger mcp --tools rules,history`

    Parameters
    ----------
    tools
        Only these sets, with commas between them: rules, history, devices. Default: all.
    """
    from hookledger.mcp.lifetime import serve_in_child
    from hookledger.mcp.tool_sets import read_sets

    sets = read_sets(tools)
    root, env = project_root(project), environment(home=find_home().folder.absolute())

    def run(parent_pipe: int) -> None:
        with needs_extra("mcp", "The MCP server"):
            from hookledger.mcp.server import serve
        if sys.stdin.isatty():
            tell("Waiting for MCP requests on stdin. An agent starts this itself, after `hookledger install --mcp`.")
        serve(root, env, sets, parent_pipe)

    return serve_in_child(run)
