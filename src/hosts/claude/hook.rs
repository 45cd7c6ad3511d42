//! The hook's process: reads one event, has the engine answer it, and prints the reply.

use std::io::{Read, Write};
use std::process::ExitCode;
use std::sync::OnceLock;

use memchr::memmem;

use super::event::HookEvent;
use super::host::Claude;
use super::reply;
use crate::engine::{self, Answer, Knowledge, Response, Setting};
use crate::limits::EVENT_BYTES;
use crate::text::{complain, plain};
use crate::{json, watchdog};

/// The exit status by which a hook blocks a call without printing a reply.
const BLOCK: u8 = 2;
/// Bytes in an event whose parsing alone may be slow.
const LARGE_EVENT: usize = 1 << 20;

/// The event, kept where a panic or the deadline can still answer it.
static EVENT: OnceLock<String> = OnceLock::new();

pub fn main() -> ExitCode {
    let mut bytes = Vec::with_capacity(8 << 10);
    let read = std::io::stdin().lock().take(EVENT_BYTES as u64 + 1).read_to_end(&mut bytes);
    if std::env::var_os("SDC_DISABLE").is_some_and(|value| value == "1") {
        return ExitCode::SUCCESS;
    }
    let status = match read {
        Err(error) => unreadable(&bytes, &format!("cannot read the event: {error}")),
        Ok(length) if length > EVENT_BYTES => {
            unreadable(&bytes, &format!("the event is larger than the limit of {EVENT_BYTES} bytes"))
        }
        Ok(_) => serve(EVENT.get_or_init(|| json::mended(bytes))),
    };
    ExitCode::from(status)
}

fn serve(text: &str) -> u8 {
    let sent = match parse(text) {
        Ok(sent) => sent,
        Err(error) => return unreadable(text.as_bytes(), &format!("the event is malformed: {error}")),
    };
    std::panic::set_hook(Box::new(|panic| give_up(&format!("sdc has a bug: {panic}"))));
    watchdog::on_expiry(give_up);
    if text.len() > LARGE_EVENT {
        watchdog::arm();
    }
    let host = Claude::of(sent.transcript_path.as_deref());
    let Some(event) = sent.decode(text, host.teammate.as_ref()) else { return 0 };
    let response = engine::serve(&event, &host, &setting());
    answer(response, &sent)
}

fn parse(text: &str) -> serde_json::Result<HookEvent<'_>> {
    serde_json::from_str(text.trim_start_matches('\u{FEFF}'))
}

fn setting() -> Setting {
    Setting { prefix: super::prefix::wanted(), ..Setting::from_env(Knowledge::Live) }
}

/// Prints the reply. If a refusal cannot be printed, the exit status refuses.
fn answer(response: Response, sent: &HookEvent) -> u8 {
    let objects = matches!(response.answer, Answer::Ask(_) | Answer::Deny(_));
    let Some(reply) = reply::encode(response, sent) else { return 0 };
    let printed = writeln!(std::io::stdout(), "{reply}");
    if objects && printed.is_err() { BLOCK } else { 0 }
}

/// Answers and exits from wherever the hook has got to.
fn give_up(cause: &str) {
    let mut status = BLOCK;
    if let Some(text) = EVENT.get()
        && let Ok(sent) = parse(text)
        && let host = Claude::of(sent.transcript_path.as_deref())
        && let Some(event) = sent.decode(text, host.teammate.as_ref())
    {
        status = answer(engine::give_up(&event, &host, &setting(), cause), &sent);
    }
    std::process::exit(status.into());
}

/// Answers an event that cannot be parsed. It is let through only if it is plainly not a restricted agent's call.
fn unreadable(bytes: &[u8], cause: &str) -> u8 {
    let has = |word: &str| memmem::find(bytes, format!("\"{word}\"").as_bytes()).is_some();
    let is_call = has("PreToolUse") || has("PreSkillShellCommand");
    let may_delegate = has("Agent") || has("Task");
    // The client sends `agent_id` before `tool_input`, so an event that is cut short still shows it.
    let is_main_agents = has("tool_input") && !has("agent_id");
    let is_free = is_main_agents && !may_delegate && setting().session_contract.is_none();
    if has("hook_event_name") && (!is_call || is_free) {
        let notice = reply::notice(&format!("sdc: {}. It was not checked or recorded.", plain(cause)));
        // With standard output gone there is nobody left to tell.
        let _ = writeln!(std::io::stdout(), "{notice}");
        return 0;
    }
    complain(format_args!("sdc: {cause}. The call is refused, since it may be a restricted subagent's."));
    BLOCK
}
