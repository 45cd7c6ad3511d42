// Passes OpenCode's events to sdc, which decides everything. `sdc install --host opencode` writes this
// file, and `sdc uninstall --host opencode` removes it. Edits are lost at the next install.
import { execFile } from "node:child_process";
import { randomUUID } from "node:crypto";
import { existsSync } from "node:fs";
import { basename } from "node:path";

const { hook, shells, duties } = INSTALLATION;
const PATIENCE_MS = 60_000;
const BLOCK = /(?:```|~~~|<).*contract/i;
const REPORT = /(<task_(?:result|error)>\n)([\s\S]*)(\n<\/task_(?:result|error)>)/;
const TASK_ENDED = /^<task id="([^"]+)" state="(completed|error)">/;

export const Sdc = async ({ client, directory }) => {
  if (process.env.SDC_DISABLE === "1") return {};
  const sessions = new Map();
  // The calls that sdc has let through and that have not ended, by session and id.
  const calls = new Map();
  const unfinished = new Set();
  let servers = [];
  const prefix = { ...duties };
  // The user's own shell, and the one that runs agents' commands.
  let terminal, shell;

  function session(id) {
    if (!sessions.has(id)) sessions.set(id, { id, told: [], unsaid: [] });
    return sessions.get(id);
  }

  // A session from an earlier run has to be looked up.
  async function known(id) {
    const found = session(id);
    if (!found.info) found.info = (await client.session.get({ path: { id }, throwOnError: true })).data;
    return found;
  }

  async function rootOf(own) {
    return own.info.parentID ? rootOf(await known(own.info.parentID)) : own;
  }

  function run(event) {
    return new Promise((resolve, reject) => {
      const options = { timeout: PATIENCE_MS, maxBuffer: Infinity };
      const child = execFile(hook, ["--host", "opencode"], options, (error, stdout, stderr) => {
        if (error) reject(Object.assign(error, { refusal: error.code === 2 && stderr }));
        else resolve(stdout);
      });
      // A hook that exits early closes the pipe, and its status says why.
      child.stdin.on("error", () => {});
      child.stdin.end(JSON.stringify(event));
    });
  }

  function show(message) {
    client.tui.showToast({ body: { message, variant: "warning" } }).catch(() => {});
  }

  // If sdc cannot answer, the main agent goes on, unless it hands out terms, and a subagent is refused.
  async function send(name, own, fields = {}) {
    const { parentID: parent, agent: type } = own.info;
    const agent = parent && { id: own.id, parent, type, call: own.call };
    const root = (await rootOf(own)).id;
    let reply;
    try {
      const event = { event: name, agent, root, directory, servers, shell, prefix, ...fields };
      reply = JSON.parse((await run(event)) || "{}");
    } catch (error) {
      const cause = `sdc did not answer: ${error.message.trim()}. Run \`sdc doctor --host opencode\`.`;
      const mayHaveTerms = fields.tool === "task" && BLOCK.test(fields.args?.prompt);
      const mayBeRestricted = agent || mayHaveTerms || process.env.SDC_CONTRACT;
      reply = { deny: error.refusal || (mayBeRestricted && cause), systemMessage: cause };
    }
    if (reply.systemMessage) show(reply.systemMessage);
    return reply;
  }

  // Tells sdc that a child has reported, and returns `text` with the report that sdc accepts.
  async function settle(id, text) {
    const child = await known(id);
    let answer = REPORT.exec(text)?.[2] ?? "";
    for (;;) {
      const { sendBack } = await send("stop", child, { answer });
      if (!sendBack) return text.replace(REPORT, (_, open, __, close) => open + answer + close);
      child.isSentBack = true;
      const body = { agent: child.info.agent, model: child.model, parts: [{ type: "text", text: sendBack }] };
      const { data } = await client.session.prompt({ path: { id }, body });
      child.isSentBack = false;
      answer = data?.parts.findLast((part) => part.type === "text")?.text ?? answer;
    }
  }

  // A failed call skips `tool.execute.after`, and has no result that could carry sdc's notes.
  async function failed(own, call, child) {
    if (child) await send("idle", await known(child));
    const { context } = await send("error", own, { ...call, child });
    if (context) own.unsaid.push(context);
  }

  async function observe({ type, properties: { info, part, sessionID } }) {
    if (type === "session.created") session(info.id).info = info;
    if (type === "session.idle" && sessions.get(sessionID)?.isStarted) {
      const own = await known(sessionID);
      if (!own.info.parentID) await send("idle", own, { answer: own.lastText });
    }
    if (type !== "message.part.updated") return;
    if (part.type === "text") session(part.sessionID).lastText = part.text;
    if (part.type !== "tool") return;
    const child = part.tool === "task" ? part.state.metadata?.sessionId : undefined;
    // A subtask that a command starts is announced under its part's id.
    const key = [part.callID, part.id].map((id) => `${part.sessionID} ${id}`).find((key) => calls.has(key));
    const call = calls.get(key);
    if (child) session(child).call ??= call?.callID;
    if (call && part.state.status === "error") {
      calls.delete(key);
      await failed(await known(part.sessionID), call, child);
    }
  }

  async function start(own) {
    own.isStarted = true;
    const { context } = await send("start", own);
    own.told = context ? [context] : [];
  }

  return {
    async config(config) {
      servers = Object.keys(config.mcp ?? {});
      const usual = process.platform === "darwin" ? "/bin/zsh" : "/bin/bash";
      terminal = config.shell || process.env.SHELL || usual;
      // OpenCode runs no agent's command in these.
      shell = ["fish", "nu"].includes(basename(terminal)) ? usual : terminal;
      // The wrapper has the shell's own name, by which OpenCode chooses its arguments.
      const wrapper = `${shells}/${basename(shell)}`;
      if (prefix.times && existsSync(wrapper)) {
        process.env.SDC_SHELL = shell;
        config.shell = wrapper;
      } else if (prefix.times) {
        show(`sdc cannot wrap the shell ${shell}, so commands are neither witnessed nor confined.`);
        Object.assign(prefix, { times: false, witnesses: false });
      }
    },

    async event({ event }) {
      const work = observe(event).catch((error) => show(`sdc missed an event: ${error.message}`));
      unfinished.add(work);
      await work;
      unfinished.delete(work);
    },

    async "chat.message"({ sessionID }, { message, parts }) {
      const own = await known(sessionID);
      own.model = message.model;
      const notice = parts.find((part) => part.synthetic && TASK_ENDED.test(part.text));
      if (!notice) {
        if (!own.isStarted || (own.info.parentID && !own.isSentBack)) await start(own);
        return;
      }
      const [, child, state] = TASK_ENDED.exec(notice.text);
      if (state === "completed") notice.text = await settle(child, notice.text);
      else await send("idle", await known(child));
      const { context } = await send("prompt", own, { child });
      if (context) notice.text += `\n\n${context}`;
    },

    async "experimental.chat.system.transform"({ sessionID }, { system }) {
      system.push(...(sessions.get(sessionID)?.told ?? []));
    },

    async "tool.execute.before"({ tool, sessionID, callID }, { args }) {
      const own = await known(sessionID);
      // Given an id that it does not know, the task tool starts a new agent.
      const resumed = tool === "task" && args.task_id && (await known(args.task_id).catch(() => {}));
      // Some providers number their calls afresh in each message, so sdc is given an id of the plugin's.
      const call = { tool, callID: randomUUID(), args, resumes: Boolean(resumed), resumedParent: resumed?.info?.parentID };
      const { deny, context, tag } = await send("before", own, call);
      if (deny) throw new Error(deny);
      calls.set(`${sessionID} ${callID}`, { ...call, note: context, tag });
    },

    async "shell.env"({ sessionID, callID }, { env }) {
      const call = calls.get(`${sessionID} ${callID}`);
      if (prefix.times) Object.assign(env, { SDC_SHELL: sessionID ? shell : terminal, SDC_TAG: call?.tag ?? "" });
      if (call) call.hasStarted = true;
    },

    async "tool.execute.after"({ tool, sessionID, callID, args }, result) {
      const own = await known(sessionID);
      const { note, ...call } = { callID, ...calls.get(`${sessionID} ${callID}`), tool, args };
      calls.delete(`${sessionID} ${callID}`);
      // A subtask that a command started and that failed has no result.
      if (!result) return failed(own, call);
      const { sessionId, background, exit } = result.metadata ?? {};
      const child = tool === "task" ? sessionId : undefined;
      if (child && !background) result.output = await settle(child, result.output);

      // An MCP tool's result is a list of parts, and may come as data too.
      const { content, structuredContent } = result;
      const isMcp = Array.isArray(content);
      const given = isMcp ? { content, structuredContent } : result.output;
      const { output, context } = await send("after", own, { ...call, child, background, exit, output: given });
      if (output !== undefined) Object.assign(result, isMcp ? output : { output });
      const text = [note, ...own.unsaid.splice(0), context].filter(Boolean).join("\n");
      if (text && isMcp) result.content.push({ type: "text", text });
      else if (text) result.output += `\n\n${text}`;
    },

    async dispose() {
      await Promise.all(unfinished);
      for (const own of sessions.values()) {
        if (own.isStarted && !own.info.parentID) await send("end", own);
      }
    },
  };
};
