//! Other hosts that load hooks in Claude Code's format. There, sdc says so once and stays out of the way.

use serde_json::json;

use super::codex;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Foreign {
    Codex,
    Copilot,
}

impl Foreign {
    /// The reply to a session's start. No other event gets any.
    pub fn greeting(self) -> Option<String> {
        let reply = match self {
            Self::Codex if codex::install::is_installed() => return None,
            Self::Codex => {
                let line = "sdc: its Claude Code plugin enforces and records nothing in Codex. \
                            Run `sdc install --host codex`.";
                let context = json!({"hookEventName": "SessionStart", "additionalContext": line});
                json!({"systemMessage": line, "hookSpecificOutput": context})
            }
            Self::Copilot => {
                let line = "sdc does not support Copilot CLI: no contract is enforced here, and nothing is recorded.";
                json!({"systemMessage": line, "additionalContext": format!("{line} Tell the user before you delegate.")})
            }
        };
        Some(reply.to_string())
    }
}
