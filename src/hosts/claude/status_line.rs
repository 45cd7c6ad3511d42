//! The client's status line: what it is told, and the command that shows sdc's counts there.

use std::path::PathBuf;

use serde_json::Value;

/// Makes `sdc status` act as the client's status line.
pub const FLAG: &str = "--status-line";
/// Holds the user's own status line, which is shown first.
pub const AFTER_FLAG: &str = "--after";

/// The folder that the session started in, from the JSON that a status line gets.
pub fn project_in(input: &[u8]) -> Option<PathBuf> {
    let session: Value = serde_json::from_slice(input).ok()?;
    let folder = session["workspace"]["project_dir"].as_str().or_else(|| session["cwd"].as_str())?;
    Some(PathBuf::from(folder)).filter(|folder| folder.is_absolute())
}
