//! The limits on what sdc reads. Shell analysis keeps its own beside its parser.

use std::time::Duration;

/// Bytes in one hook event.
pub const EVENT_BYTES: usize = 128 << 20;
/// Bytes in a policy, a terms file or a task block.
pub const TERMS_BYTES: usize = 1 << 20;
/// Bytes in a signed contract.
pub const CONTRACT_BYTES: usize = 4 << 20;
/// Levels of nesting in a signed contract.
pub const CONTRACT_DEPTH: usize = 64;
/// Entries in one list of a term.
pub const LIST_ENTRIES: usize = 1000;
/// Bytes in one pattern or rule.
pub const PATTERN_BYTES: usize = 1024;
/// Patterns that one pattern's braces may stand for.
pub const PATTERN_ALTERNATIVES: usize = 256;
/// Bytes in one compiled `forbid_text` expression.
pub const REGEX_BYTES: usize = 4 << 20;
/// Bytes in a path. No file system that sdc runs on takes a longer one.
pub const PATH_BYTES: usize = 4096;
/// Path arguments in one tool call.
pub const PATH_ARGUMENTS: usize = 10_000;
/// Symbolic links followed in one path.
pub const LINKS_FOLLOWED: usize = 40;
/// Times that an agent is sent back to mend its final answer.
pub const STOP_RETRIES: u32 = 2;
/// Levels of delegation, which is more than any host allows.
pub const DELEGATION_DEPTH: usize = 64;
/// How long an event waits for an earlier one of the same agent.
pub const TURN_WAIT: Duration = Duration::from_secs(15);
/// How long the hook waits for the session's lock.
pub const LOCK_WAIT: Duration = Duration::from_secs(5);
/// How long the hook may take over one event. The plugin's time-out is longer.
pub const HOOK_DEADLINE: Duration = Duration::from_secs(20);
/// How long a session or an agent may say nothing before it is taken to have died with its client.
pub const SILENCE: Duration = Duration::from_secs(2 * 60 * 60);
/// Bytes in a file whose content is kept for diffs and revert.
pub const KEPT_BYTES: u64 = 10 << 20;
/// Files in a checkout that is compared around unknown commands.
pub const TREE_FILES: usize = 300_000;
/// How long one comparison may spend on files that it has not seen before.
pub const TREE_PATIENCE: Duration = Duration::from_secs(10);
