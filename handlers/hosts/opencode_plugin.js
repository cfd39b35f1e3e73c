// Sends opencode's calls to hookledger. Commit it: without hookledger on the machine it does nothing.
import { spawn } from "node:child_process";

const ENTRY = "{entry}";
const TIMEOUT_MS = 5000;

/** Runs the hook on one payload. Resolves to its reply, or to {} if anything goes wrong. */
function runHook(payload) {
  return new Promise((resolve) => {
    const chunks = [];
    const child = spawn("/bin/sh", ["-c", ENTRY], { stdio: ["pipe", "pipe", "ignore"], timeout: TIMEOUT_MS });
    child.on("error", () => resolve("")).on("close", () => resolve(Buffer.concat(chunks).toString()));
    child.stdout.on("data", (chunk) => chunks.push(chunk));
    child.stdin.on("error", () => {}).end(JSON.stringify(payload));
  })
    .then(JSON.parse)
    .catch(() => ({}));
}

export const Hookledger = async ({ client, directory }) => {
  const agents = new Map(); // By opencode's session id: the fields that name its agent. A subagent has a session too.
  const created = new Map(); // What opencode told of the sessions that began in this process.
  const started = new Set();
  const lastMessage = new Map();
  const running = new Set(); // Tool calls that were let through and have no result yet.
  let queue = Promise.resolve(); // opencode does not wait for an event's handler, so this keeps the calls in order.

  async function agentOf(id) {
    if (!agents.has(id)) {
      const info = created.get(id) ?? (await client.session.get({ path: { id } }).catch(() => ({}))).data;
      const parent = info?.parentID && (await agentOf(info.parentID));
      agents.set(id, parent ? { ...parent, agent_id: id, agent_type: info.agent } : { session_id: id });
    }
    return agents.get(id);
  }

  /** Sends one call. `events` names it for the main agent and, if that differs, for a subagent. */
  function send(id, events, fields = {}) {
    const call = async () => {
      const agent = await agentOf(id);
      const event = agent.agent_id ? events.at(-1) : events[0];
      if (!event) return {};
      const reply = await runHook({ opencode: true, hook_event_name: event, cwd: directory, ...agent, ...fields });
      if (reply.notice) client.tui.showToast({ body: { message: reply.notice, variant: "warning" } }).catch(() => {});
      return reply;
    };
    queue = queue.then(call).catch(() => ({}));
    return queue;
  }

  const toolFields = ({ tool, callID }, args) => ({ tool_name: tool, tool_use_id: callID, tool_input: args });
  const textOf = (parts) => parts.filter((part) => part.type === "text" && !part.synthetic).map((part) => part.text).join("\n");

  function partUpdated(part) {
    if (part.type === "text" && part.time?.end) {
      lastMessage.set(part.sessionID, part.text);
    } else if (part.type === "tool" && part.state.status === "error" && running.delete(part.callID)) {
      send(part.sessionID, ["PostToolUseFailure"], { ...toolFields(part, part.state.input), error: part.state.error });
    }
  }

  return {
    "chat.message": async ({ sessionID }, { message, parts }) => {
      const replies = [];
      if (!started.has(sessionID)) {
        started.add(sessionID);
        const source = created.has(sessionID) ? "startup" : "resume";
        replies.push(await send(sessionID, ["SessionStart", "SubagentStart"], { source }));
      }
      replies.push(await send(sessionID, ["UserPromptSubmit", null], { prompt: textOf(parts), message_id: message.id }));
      const text = replies.map((reply) => reply.context).filter(Boolean).join("\n\n");
      if (text) {
        const id = `${parts.at(-1)?.id ?? "prt_"}_${crypto.randomUUID()}`; // Parts are read in the order of their ids.
        parts.push({ id, messageID: message.id, sessionID, type: "text", text, synthetic: true });
      }
    },

    "tool.execute.before": async (input, { args }) => {
      const reply = await send(input.sessionID, ["PreToolUse"], toolFields(input, args));
      if (reply.verdict) throw new Error(reply.reason);
      running.add(input.callID);
    },

    "tool.execute.after": async (input, result) => {
      if (!result) return;
      running.delete(input.callID);
      const isMcp = Array.isArray(result.content);
      const fields = { tool_response: isMcp ? textOf(result.content) : result.output, exit_code: result.metadata?.exit };
      const { context } = await send(input.sessionID, ["PostToolUse"], { ...toolFields(input, input.args), ...fields });
      if (context && isMcp) result.content.push({ type: "text", text: context });
      else if (context) result.output += `\n\n${context}`;
    },

    event: async ({ event: { id, type, properties } }) => {
      const { sessionID } = properties ?? {};
      if (type === "session.created") {
        created.set(properties.info.id, properties.info);
      } else if (type === "message.part.updated") {
        partUpdated(properties.part);
      } else if (type === "session.compacted") {
        send(sessionID, ["PreCompact"], { event_id: id });
      } else if (type === "session.idle") {
        send(sessionID, ["Stop", "SubagentStop"], { last_assistant_message: lastMessage.get(sessionID), event_id: id });
        lastMessage.delete(sessionID);
      }
    },

    dispose: async () => {
      for (const id of started) send(id, ["SessionEnd", null], { reason: "exit" });
      await queue;
    },
  };
};
