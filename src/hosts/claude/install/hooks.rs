//! The events that sdc asks the client for, and the entries that ask.
//!
//! A client that meets an event which it does not know may drop the whole file, and in an old client
//! that goes for a settings file with the user's own rules in it. So an event that is newer than
//! [`OLDEST`] is only ever written to a file of its own, or for a client that is known to have it.

use serde_json::{Map, Value, json};

use super::client::OLDEST;
use crate::hosts::setup::Version;

/// One kind of event.
pub struct Event {
    pub name: &'static str,
    /// The client that brought it, or [`OLDEST`] if that one has it already.
    pub since: Version,
    on_failure: OnFailure,
}

/// What becomes of a call when the hook cannot start, crashes or takes too long.
#[derive(PartialEq)]
enum OnFailure {
    Block,
    GoOn,
}

/// Every event that sdc handles. After a change here, `SDC_BLESS=1 cargo test --lib install::` writes
/// the files in plugin/ and hooks/ again.
pub const EVENTS: &[Event] = &[
    Event { name: "SessionStart", since: OLDEST, on_failure: OnFailure::GoOn },
    Event { name: "UserPromptSubmit", since: OLDEST, on_failure: OnFailure::GoOn },
    Event { name: "SubagentStart", since: OLDEST, on_failure: OnFailure::GoOn },
    Event { name: "PreToolUse", since: OLDEST, on_failure: OnFailure::Block },
    Event { name: "PreSkillShellCommand", since: Version(2, 1, 332), on_failure: OnFailure::Block },
    Event { name: "PostToolUse", since: OLDEST, on_failure: OnFailure::Block },
    Event { name: "PostToolUseFailure", since: OLDEST, on_failure: OnFailure::Block },
    Event { name: "PostToolBatch", since: OLDEST, on_failure: OnFailure::GoOn },
    Event { name: "FileChanged", since: OLDEST, on_failure: OnFailure::GoOn },
    Event { name: "SubagentStop", since: OLDEST, on_failure: OnFailure::GoOn },
    Event { name: "Stop", since: OLDEST, on_failure: OnFailure::GoOn },
    Event { name: "SessionEnd", since: OLDEST, on_failure: OnFailure::GoOn },
];

/// Events that [`OLDEST`] has and some earlier client lacks. sdc enforces every term without them.
const NOT_IN_EVERY_CLIENT: [&str; 1] = ["PostToolBatch"];

const TIMEOUT_SECONDS: u32 = 60;

/// The events to name in the settings of a client of this version. [`OLDEST`] also stands for a client
/// that is not known, which may be older still.
pub fn known_to(client: Version) -> impl Iterator<Item = &'static Event> {
    let is_safe = move |event: &&Event| client > OLDEST || !NOT_IN_EVERY_CLIENT.contains(&event.name);
    EVENTS.iter().filter(move |event| event.since <= client).filter(is_safe)
}

/// The value of a `hooks` key that sends `events` to the program `command`.
pub fn entries<'a>(events: impl Iterator<Item = &'a Event>, command: &str) -> Value {
    let mut entries = Map::new();
    for event in events {
        // With `args` the client starts the program itself, where it would start a shell. The program
        // ignores them, since other hosts that load this format leave them out.
        let mut hook =
            json!({"type": "command", "command": command, "args": ["hook"], "timeout": TIMEOUT_SECONDS});
        if event.on_failure == OnFailure::Block {
            hook["onFailure"] = "block".into();
        }
        entries.insert(event.name.into(), json!([{"hooks": [hook]}]));
    }
    entries.into()
}
