//! The commands of a line whose words are plain text, for a host's adapter that acts on one of them.

use super::syntax::{self, Joint, Node, Part, Redirect, Simple, Word};
use crate::analysis::Dialect;

/// A simple command in which nothing is expanded.
#[derive(Debug, PartialEq, Eq)]
pub struct Literal {
    pub words: Vec<String>,
    /// Its heredoc.
    pub input: Option<String>,
}

/// The commands of a line that is only such commands, joined by `&&`, `;` or newlines.
pub fn literal_commands(line: &str) -> Option<Vec<Literal>> {
    let mut commands = Vec::new();
    collect(&syntax::parse(line, Dialect::Bash), &mut commands)?;
    Some(commands)
}

fn collect(node: &Node, commands: &mut Vec<Literal>) -> Option<()> {
    match node {
        Node::Simple(Simple { assignments, words, redirects }) if assignments.is_empty() => {
            let input = match redirects.as_slice() {
                [] => None,
                [Redirect::Text(body)] => Some(text(body)?),
                _ => return None,
            };
            commands.push(Literal { words: words.iter().map(plain_word).collect::<Option<_>>()?, input });
        }
        Node::List(items) => {
            for (item, joint) in items {
                if matches!(joint, Joint::Or | Joint::Background) {
                    return None;
                }
                collect(item, commands)?;
            }
        }
        _ => return None,
    }
    Some(())
}

/// A word's text, unless the shell would expand any of it.
fn plain_word(word: &Word) -> Option<String> {
    let expands = |part: &Part| matches!(part, Part::Text { text, quoted: false } if text.contains(['*', '?', '[', '{', '~']));
    if word.0.iter().any(expands) { None } else { text(word) }
}

fn text(word: &Word) -> Option<String> {
    let mut whole = String::new();
    for part in &word.0 {
        let Part::Text { text, .. } = part else { return None };
        whole.push_str(text);
    }
    Some(whole)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_line_with_nothing_to_expand_is_literal() {
        let commands = literal_commands("cd 'a b' && cat <<'E'\n$x\nE").unwrap();
        assert_eq!(commands[0], Literal { words: vec!["cd".into(), "a b".into()], input: None });
        assert_eq!(commands[1].input.as_deref(), Some("$x\n"));
        for line in ["a $x", "a *", "a | b", "a || b", "a &", "a >f", "X=1 a", "a <<E\n$(b)\nE", "a 'b"] {
            assert_eq!(literal_commands(line), None, "{line}");
        }
    }
}
