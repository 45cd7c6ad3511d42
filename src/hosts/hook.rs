//! The hook's process, in any host: reads one event, has the host's adapter answer it, and prints the reply.

use std::io::{Read, Write};
use std::process::ExitCode;
use std::sync::OnceLock;

use memchr::memmem;
use serde::Deserialize;

use crate::engine::{Answer, Knowledge, Response, Setting};
use crate::journal::entry::Delivery;
use crate::limits::EVENT_BYTES;
use crate::text::{complain, plain};
use crate::{files, json, watchdog};

/// The exit status by which a hook blocks a call without printing a reply.
const BLOCK: u8 = 2;
/// Bytes in an event whose parsing alone may be slow.
const LARGE_EVENT: usize = 1 << 20;

/// The event, kept where a panic or the deadline can still answer it.
static EVENT: OnceLock<String> = OnceLock::new();

/// How one host's events are read and answered. `text` is all of the event as it was sent.
pub trait Adapter {
    /// The event as the host sends it.
    type Sent<'a>: Deserialize<'a>;

    fn serve(sent: &Self::Sent<'_>, text: &str) -> Response;

    /// The response when `serve` has panicked or run out of time. It may take no lock.
    fn give_up(sent: &Self::Sent<'_>, text: &str, cause: &str) -> Response;

    /// What to print, if there is anything to say.
    fn encode(response: Response, sent: &Self::Sent<'_>) -> Option<String>;

    /// What an event that cannot be parsed is, going by the words in it.
    fn guess(event: &Unparsed) -> Guess;
}

/// An event that is malformed or cut short.
pub struct Unparsed<'a>(&'a [u8]);

pub enum Guess {
    /// It is from a host that sdc has no part in.
    AnotherHosts,
    /// It asks leave for nothing.
    NoCall,
    /// A call of the main agent's that starts no subagent.
    MainAgents,
    /// It may be a restricted subagent's call, or set the terms for one.
    Unsure,
}

impl Unparsed<'_> {
    /// Whether `word` is in it as a whole JSON string.
    pub fn has(&self, word: &str) -> bool {
        memmem::find(self.0, format!("\"{word}\"").as_bytes()).is_some()
    }

    /// The guess for an event with Claude Code's fields, which Codex has too.
    pub fn guess_by_fields(&self, is_call: bool, may_delegate: bool) -> Guess {
        // `agent_id` is sent before `tool_input`, so an event that is cut short still shows it.
        let is_main_agents = self.has("tool_input") && !self.has("agent_id");
        if !self.has("hook_event_name") {
            Guess::Unsure
        } else if !is_call {
            Guess::NoCall
        } else if is_main_agents && !may_delegate {
            Guess::MainAgents
        } else {
            Guess::Unsure
        }
    }
}

/// How an event arrived, in a host that has one installation of the hook.
pub fn delivery(event: &str) -> Delivery {
    Delivery { digest: files::short_digest(event.as_bytes()), via: String::new() }
}

pub fn main<A: Adapter>() -> ExitCode {
    let mut bytes = Vec::with_capacity(8 << 10);
    let read = std::io::stdin().lock().take(EVENT_BYTES as u64 + 1).read_to_end(&mut bytes);
    if std::env::var_os("SDC_DISABLE").is_some_and(|value| value == "1") {
        return ExitCode::SUCCESS;
    }
    let status = match read {
        Err(error) => unreadable::<A>(&bytes, &format!("cannot read the event: {error}")),
        Ok(length) if length > EVENT_BYTES => {
            unreadable::<A>(&bytes, &format!("the event is larger than the limit of {EVENT_BYTES} bytes"))
        }
        Ok(_) => serve::<A>(keep(bytes)),
    };
    ExitCode::from(status)
}

fn keep(event: Vec<u8>) -> &'static str {
    EVENT.get_or_init(|| json::mended(event))
}

fn serve<A: Adapter>(text: &str) -> u8 {
    let sent = match parse::<A>(text) {
        Ok(sent) => sent,
        Err(error) => return unreadable::<A>(text.as_bytes(), &format!("the event is malformed: {error}")),
    };
    std::panic::set_hook(Box::new(|panic| give_up::<A>(&format!("sdc has a bug: {panic}"))));
    watchdog::on_expiry(give_up::<A>);
    if text.len() > LARGE_EVENT {
        watchdog::arm();
    }
    answer::<A>(A::serve(&sent, text), &sent)
}

fn parse<A: Adapter>(text: &str) -> serde_json::Result<A::Sent<'_>> {
    serde_json::from_str(text.trim_start_matches('\u{FEFF}'))
}

/// Prints the reply. If a refusal cannot be printed, the exit status refuses.
fn answer<A: Adapter>(response: Response, sent: &A::Sent<'_>) -> u8 {
    let objects = matches!(response.answer, Answer::Ask(_) | Answer::Deny(_));
    let Some(reply) = A::encode(response, sent) else { return 0 };
    let printed = writeln!(std::io::stdout(), "{reply}");
    if objects && printed.is_err() { BLOCK } else { 0 }
}

/// Answers and exits from wherever the hook has got to.
fn give_up<A: Adapter>(cause: &str) {
    let mut status = BLOCK;
    if let Some(text) = EVENT.get()
        && let Ok(sent) = parse::<A>(text)
    {
        status = answer::<A>(A::give_up(&sent, text, cause), &sent);
    }
    std::process::exit(status.into());
}

/// Answers an event that cannot be parsed. It is let through only if it is plainly not a restricted agent's call.
fn unreadable<A: Adapter>(bytes: &[u8], cause: &str) -> u8 {
    let is_free = match A::guess(&Unparsed(bytes)) {
        Guess::AnotherHosts => return 0,
        Guess::NoCall => true,
        Guess::MainAgents => Setting::from_env(Knowledge::Live).session_contract.is_none(),
        Guess::Unsure => false,
    };
    if is_free {
        // Every host reads a line for the user under this key.
        let line = format!("sdc: {}. It was not checked or recorded.", plain(cause));
        // With standard output gone there is nobody left to tell.
        let _ = writeln!(std::io::stdout(), "{}", serde_json::json!({"systemMessage": line}));
        return 0;
    }
    complain(format_args!("sdc: {cause}. The call is refused, since it may be a restricted subagent's."));
    BLOCK
}
