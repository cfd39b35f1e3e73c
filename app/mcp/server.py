"""The registry's tools and the playbooks, served over stdio by the official SDK."""

import gc
import os
import sys
from collections.abc import Collection, Mapping
from functools import partial
from typing import Any, NoReturn, cast

import msgspec
import trio
from mcp import MCPError, types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from hookledger import __version__
from hookledger.boards.progress import Progress, background_tasks
from hookledger.mcp.lifetime import cancel_on_shutdown, exit_when_idle, read_requests
from hookledger.mcp.tool_sets import set_of
from hookledger.sources.bundled import read_playbooks
from hookledger.tools import registry

RequestContext = ServerRequestContext[Any]
_SWITCH_SECONDS = 0.0005  # An answer takes the event loop a dozen turns, and each waits this long for a busy thread.


def _describe_tool(name: str, tool: registry.Tool) -> types.Tool:
    """Describes a tool for `tools/list`, with the hints that tell a host whether it changes anything."""
    return types.Tool(
        name=name,
        description=" ".join((tool.handler.__doc__ or "").split()),
        input_schema=registry.schema(tool),
        annotations=types.ToolAnnotations(
            read_only_hint=tool.effect == "reads",
            destructive_hint=tool.effect == "overwrites",
            open_world_hint=tool.effect != "reads",
        ),
    )


class _RequestHandlers:
    """Answers MCP requests for one project, and counts the tool calls in progress."""

    def __init__(self, root: str, env: Mapping[str, str], sets: Collection[str]) -> None:
        self._root, self._env = root, env
        self._tools = {name: tool for name, tool in registry.TOOLS.items() if set_of(name) in sets}
        self._playbooks = {name: rule for name, rule in read_playbooks().items() if set_of(name) in sets}
        self._running = 0

    def busy(self) -> bool:
        """Whether a tool call is in progress."""
        return self._running > 0

    async def list_tools(self, context: RequestContext, params: object) -> types.ListToolsResult:
        """Answers `tools/list` with the tools of the chosen sets."""
        return types.ListToolsResult(tools=[_describe_tool(name, tool) for name, tool in self._tools.items()])

    async def call_tool(self, context: RequestContext, params: types.CallToolRequestParams) -> types.CallToolResult:
        """Answers `tools/call`, sending progress meanwhile. The result comes both as text and as structured content."""
        started = trio.current_time()

        async def on_progress(progress: Progress) -> None:
            # It counts the seconds of the whole call, because it must rise from one stage to the next as well.
            done = trio.current_time() - started
            total = done + max(progress.seconds - progress.elapsed, 0) if progress.seconds else None
            await context.session.report_progress(done, total, progress.message)

        self._running += 1
        try:
            result = await registry.call(
                params.name, params.arguments or {}, self._root, self._env, on_progress, self._tools
            )
        finally:
            self._running -= 1
        text = types.TextContent(type="text", text=msgspec.json.encode(result).decode())
        return types.CallToolResult(content=[text], structured_content=result, is_error=not result["ok"])

    async def list_prompts(self, context: RequestContext, params: object) -> types.ListPromptsResult:
        """Answers `prompts/list` with the playbooks."""
        prompts = [types.Prompt(name=name, description=rule.summary) for name, rule in self._playbooks.items()]
        return types.ListPromptsResult(prompts=prompts)

    async def get_prompt(self, context: RequestContext, params: types.GetPromptRequestParams) -> types.GetPromptResult:
        """Answers `prompts/get` with one playbook's text."""
        if not (rule := self._playbooks.get(params.name)):
            raise MCPError(types.INVALID_PARAMS, f"There is no such prompt. There are {', '.join(self._playbooks)}.")
        message = types.PromptMessage(role="user", content=types.TextContent(type="text", text=rule.text))
        return types.GetPromptResult(description=rule.summary, messages=[message])


async def _no_resources(context: RequestContext, params: object) -> types.ListResourcesResult:
    return types.ListResourcesResult(resources=[])


async def _no_templates(context: RequestContext, params: object) -> types.ListResourceTemplatesResult:
    return types.ListResourceTemplatesResult(resource_templates=[])


async def _no_such_resource(context: RequestContext, params: types.ReadResourceRequestParams) -> NoReturn:
    raise MCPError(types.INVALID_PARAMS, "There is no such resource. This server has only tools and prompts.")


async def _serve(handlers: _RequestHandlers, parent_pipe: int) -> None:
    """Runs the SDK's server on stdio until stdin ends or a shutdown cancels it."""
    server = Server(
        "hookledger",
        version=__version__,
        on_list_tools=handlers.list_tools,
        on_call_tool=handlers.call_tool,
        on_list_prompts=handlers.list_prompts,
        on_get_prompt=handlers.get_prompt,
        on_list_resources=_no_resources,
        on_list_resource_templates=_no_templates,
        on_read_resource=_no_such_resource,
    )
    scope, closing = trio.CancelScope(), trio.Event()
    stdin = cast(Any, read_requests(closing, handlers.busy))
    watch_for_shutdown = partial(cancel_on_shutdown, scope, closing, parent_pipe)
    exit_when_idle(closing, handlers.busy)
    async with background_tasks(watch_for_shutdown):
        with scope:
            async with stdio_server(stdin) as (incoming, outgoing):  # It points stray output at stderr.
                await server.run(incoming, outgoing, server.create_initialization_options())


def serve(root: str, env: Mapping[str, str], sets: Collection[str], parent_pipe: int) -> None:
    """Serves MCP on stdio until the host lets go. Relative paths in arguments start at the project."""
    os.chdir(root)
    sys.setswitchinterval(_SWITCH_SECONDS)
    gc.freeze()  # Or each full collection walks the SDK's models, while a ping waits.
    try:
        trio.run(_serve, _RequestHandlers(root, env, sets), parent_pipe)
    except* BrokenPipeError:
        pass  # The host has gone, and there is nobody to tell.
