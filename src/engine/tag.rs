//! The comment by which the hook tells the shell prefix whose command a line is.

use std::fmt;

const MARK: &str = "\n# sdc:";
/// Comes before the digits of a command that is not to be confined.
const ONLY_WATCHED: &str = "watch-";
const DIGITS: usize = 32;

/// An unguessable name for one command of one agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tag {
    bytes: [u8; DIGITS / 2],
    /// The tag itself says this, since it decides what becomes of a command whose ticket is lost.
    confines: bool,
}

impl Tag {
    /// Reads a tag as it is displayed.
    pub fn parse(text: impl AsRef<[u8]>) -> Option<Self> {
        match Self::leading(text.as_ref())? {
            (tag, []) => Some(tag),
            _ => None,
        }
    }

    /// The tag that `text` starts with, and the rest.
    fn leading(text: &[u8]) -> Option<(Self, &[u8])> {
        let watched = text.strip_prefix(ONLY_WATCHED.as_bytes());
        let (digits, rest) = watched.unwrap_or(text).split_at_checked(DIGITS)?;
        let mut bytes = [0; DIGITS / 2];
        hex::decode_to_slice(digits, &mut bytes).ok()?;
        Some((Self { bytes, confines: watched.is_none() }, rest))
    }

    /// The tag of a command that may run whatever becomes of its ticket.
    pub(super) fn only_watched(self) -> Self {
        Self { confines: false, ..self }
    }

    /// Whether the command must not run unless it is confined.
    pub fn confines(self) -> bool {
        self.confines
    }

    /// The tag as it is appended to a command. On a line of its own, it leaves a heredoc whole and
    /// the user's permission rules matching.
    pub fn comment(self) -> String {
        format!("{MARK}{self}")
    }

    /// Splits a command from the tag that ends it.
    pub fn split(command: &str) -> Option<(&str, Self)> {
        let (command, digits) = command.rsplit_once(MARK)?;
        Some((command, Self::parse(digits)?))
    }

    /// The last tag anywhere in `text`.
    pub fn last_in(text: &[u8]) -> Option<Self> {
        let mut marks = memchr::memmem::rfind_iter(text, MARK);
        let (tag, _) = marks.find_map(|at| Self::leading(&text[at + MARK.len()..]))?;
        Some(tag)
    }
}

impl fmt::Display for Tag {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        let kind = if self.confines { "" } else { ONLY_WATCHED };
        write!(formatter, "{kind}{}", hex::encode(self.bytes))
    }
}

/// A command as the agent wrote it.
pub fn untagged(command: &str) -> &str {
    Tag::split(command).map_or(command, |(command, _)| command)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_tag_at_the_end_is_taken_off() {
        let tag = Tag::parse("0f".repeat(16)).unwrap();
        let tagged = format!("ls{}", tag.comment());
        assert_eq!(Tag::split(&tagged), Some(("ls", tag)));
        for command in
            ["ls\n# sdc:abc", &format!("{tagged}\nls"), &format!("{tagged}0"), &format!("ls # sdc:{tag}")]
        {
            assert_eq!(untagged(command), command);
        }
        assert_eq!(Tag::last_in(format!("eval '{tagged}' \n# sdc:x").as_bytes()), Some(tag));
    }

    #[test]
    fn a_tag_keeps_its_kind() {
        let confined = Tag::parse("0f".repeat(16)).unwrap();
        let watched = confined.only_watched();
        assert!(confined.confines() && !watched.confines());
        assert_eq!(Tag::parse(watched.to_string()), Some(watched));
    }
}
