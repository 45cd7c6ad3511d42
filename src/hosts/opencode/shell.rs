//! The shell prefix, as OpenCode runs it: in the place of the shell, with the shell's own arguments.
//!
//! OpenCode chooses those arguments by the shell's name, and tells the model that name. So the prefix
//! is a link to the hook, named after the shell that it stands for.

use std::env;
use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::ExitCode;

use crate::engine::Tag;
use crate::kernel::{self, Line};

/// The folder of those links.
pub const FOLDER: &str = "sdc-shells";
pub const SHELLS: [&str; 5] = ["bash", "zsh", "sh", "dash", "ksh"];

/// The plugin's variables: the real shell, and the tag of the command that the hook judged.
const SHELL_VAR: &str = "SDC_SHELL";
const TAG_VAR: &str = "SDC_TAG";

/// Acts as the shell if sdc was started by one of those links.
pub fn main() -> Option<ExitCode> {
    let mut arguments = env::args_os();
    let link = PathBuf::from(arguments.next()?);
    if !link.parent()?.ends_with(FOLDER) {
        return None;
    }
    let usual = Path::new("/bin").join(link.file_name()?);
    let mut words = vec![env::var_os(SHELL_VAR).unwrap_or_else(|| usual.into())];
    words.extend(arguments);
    // With no tag it is the user's own command, or their terminal.
    let (Ok(tag), Some(command)) = (env::var(TAG_VAR), command_in(&words)) else {
        return Some(kernel::pass(&words));
    };
    Some(kernel::run_line(Line { words, command: &command, tag: Tag::parse(tag) }))
}

fn command_in(words: &[OsString]) -> Option<String> {
    match words {
        [.., flag, command] if flag == "-c" => Some(command.to_string_lossy().into_owned()),
        _ => None,
    }
}
