// Runs one prompt with the Claude Agent SDK, and holds each subagent to its contract.
//
//     node delegate.mjs 'Have one agent fix the login and another the docs, each in its own folder'
import { homedir } from "node:os";
import { join } from "node:path";

import { query } from "@anthropic-ai/claude-agent-sdk";

// Where `sdc install` puts the plugin.
const plugin = join(process.env.CLAUDE_CONFIG_DIR ?? join(homedir(), ".claude"), "skills", "sdc");

const options = {
  plugins: [{ type: "local", path: plugin }],
  // No settings file is read. sdc still reads the project's .claude/sdc.toml.
  settingSources: [],
  // sdc only ever refuses. What agents may do without a prompt is still yours to say.
  allowedTools: ["Agent", "Read", "Write", "Edit"],
};

for await (const message of query({ prompt: process.argv[2], options })) {
  // The SDK passes over a plugin that is not there, and the agents would then be unchecked.
  if (message.subtype === "init" && !message.plugins.some(({ name }) => name === "sdc")) {
    console.error(`No sdc plugin in ${plugin}. Run \`sdc install\`.`);
    process.exit(1);
  }
  if (message.type === "result") {
    console.log(message.result ?? message.subtype);
    console.log(`For what each agent changed, run: sdc audit --session ${message.session_id}`);
  }
}
