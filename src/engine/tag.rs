//! The comment by which the hook tells the shell wrapper that a command is to be confined.

use std::fmt;

const MARK: &str = "\n# sdc:";
const DIGITS: usize = 32;

/// An unguessable name for one command of one agent.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Tag([u8; DIGITS / 2]);

impl Tag {
    pub fn parse(digits: impl AsRef<[u8]>) -> Option<Self> {
        let mut bytes = [0; DIGITS / 2];
        hex::decode_to_slice(digits, &mut bytes).ok().map(|()| Self(bytes))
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
        memchr::memmem::rfind_iter(text, MARK)
            .find_map(|at| Self::parse(text.get(at + MARK.len()..)?.get(..DIGITS)?))
    }
}

impl fmt::Display for Tag {
    fn fmt(&self, formatter: &mut fmt::Formatter) -> fmt::Result {
        formatter.write_str(&hex::encode(self.0))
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
}
