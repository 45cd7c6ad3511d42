//! Text from users and agents: reading it as saved, showing it safely, masking its secrets.

mod decode;
mod escape;
mod mask;
pub mod path;

use std::io::Write;

pub use decode::{decode, has_byte_order_mark, is_utf16, read_as_utf8, read_file};
pub use escape::{clip, plain, plain_json, plain_lines};
pub use mask::mask_secrets;

/// Prints a message on standard error, as text whatever it holds.
pub fn complain(message: impl std::fmt::Display) {
    // With standard error gone there is nobody left to tell.
    let _ = writeln!(std::io::stderr(), "{}", plain_lines(&message.to_string()));
}

/// `1 file`, `2 files`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}

/// One word of a command that is shown for someone to type.
pub fn shell_word(word: &str) -> String {
    plain(&shlex::try_quote(word).unwrap_or_default()).into()
}

/// A TOML list of strings, on one line.
pub fn toml_list(items: &[String]) -> String {
    format!("[{}]", items.iter().map(|item| toml_string(item)).collect::<Vec<_>>().join(", "))
}

/// A TOML key, quoted if it must be.
pub fn toml_key(name: &str) -> String {
    let bare =
        !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    if bare { name.into() } else { toml_string(name) }
}

fn toml_string(text: &str) -> String {
    plain_json(&serde_json::Value::from(text).to_string()).into()
}

/// The candidate that `word` is most likely a slip for.
pub fn nearest<'a>(word: &str, candidates: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let word = clip(word, 64).to_lowercase();
    let distance = |candidate: &str| strsim::osa_distance(&word, &candidate.to_lowercase());
    let best = candidates.into_iter().min_by_key(|candidate| distance(candidate))?;
    let slips_allowed = (word.len() / 3).clamp(1, 3);
    if distance(best) <= slips_allowed { Some(best) } else { None }
}
