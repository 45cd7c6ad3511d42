//! What can still be read from a line that does not parse: its plain commands, in order.
//!
//! The shell may well run such a line, if it is in zsh's own syntax or the mistake comes late.

use std::iter::Peekable;
use std::vec::IntoIter;

use super::super::options::among;
use super::scan::extent;
use super::tokens::{Kind, Token, tokens};
use super::{Joint, NESTING, Node, Redirect, Simple, Word};

/// Keywords that a command may follow.
const OPENING: &str = "if then elif else while until do time ! { always";
/// Keywords after which the commands before them may not have run.
const ENDING: &str = "elif else fi done esac end }";
/// Keywords that words follow which are no command.
const HEADING: &str = "for foreach select case function [[";

/// The line as one unknown, and then each command that can be made out in it.
pub fn plain_commands(text: &str) -> Node {
    let mut tokens = tokens(text);
    drop_descriptors(&mut tokens);
    tokens.retain(|token| !matches!(token.kind, Kind::Filler | Kind::Body));
    let mut reader = Reader { tokens: tokens.into_iter().peekable(), has_moved: false };
    let mut items = vec![(Node::Unparsed(text.into()), Joint::Then)];
    items.extend(reader.list(0));
    Node::List(items)
}

/// Makes filler of the `2` in `2>`.
fn drop_descriptors(tokens: &mut [Token]) {
    for at in 1..tokens.len() {
        if tokens[at].kind == Kind::Redirect && tokens[at - 1].text.bytes().all(|byte| byte.is_ascii_digit())
        {
            tokens[at - 1].kind = Kind::Filler;
        }
    }
}

struct Reader<'a> {
    tokens: Peekable<IntoIter<Token<'a>>>,
    /// Whether a `cd` has been read. Branches are not followed, so the end of one loses the folder.
    has_moved: bool,
}

impl Reader<'_> {
    /// The commands up to the bracket that closes the subshell at this depth.
    fn list(&mut self, depth: usize) -> Vec<(Node, Joint)> {
        let mut items = Vec::new();
        let mut stages = Vec::new();
        while self.tokens.peek().is_some() {
            self.skip_keywords(&mut items);
            stages.extend(self.command());
            // After a heading, the next command may follow with no operator.
            let operator =
                self.tokens.next_if(|token| token.kind == Kind::Operator).map_or("", |token| token.text);
            let joint = match operator {
                "|" | "|&" => continue,
                "(" if depth < NESTING => {
                    items.extend(stages.drain(..).map(|stage| (stage, Joint::Then)));
                    stages.push(Node::Subshell(Box::new(Node::List(self.list(depth + 1)))));
                    continue;
                }
                "&&" => Joint::And,
                "||" => Joint::Or,
                "&" => Joint::Background,
                _ => Joint::Then,
            };
            items.extend(pipeline(std::mem::take(&mut stages)).map(|node| (node, joint)));
            if operator == ")" && depth > 0 {
                break;
            }
            if operator.starts_with(";;") && self.has_moved {
                items.push((Node::Elsewhere, Joint::Then));
            }
        }
        items.extend(pipeline(stages).map(|node| (node, Joint::Then)));
        items
    }

    fn skip_keywords(&mut self, items: &mut Vec<(Node, Joint)>) {
        while let Some(keyword) =
            self.tokens.next_if(|token| among(OPENING, token.text) || among(ENDING, token.text))
        {
            if self.has_moved && among(ENDING, keyword.text) {
                items.push((Node::Elsewhere, Joint::Then));
            }
        }
    }

    /// The words and redirects up to the next operator.
    fn command(&mut self) -> Option<Node> {
        if self.tokens.next_if(|token| among(HEADING, token.text)).is_some() {
            return Some(self.heading());
        }
        let mut simple = Simple::default();
        while let Some(token) = self.tokens.next_if(|token| token.kind != Kind::Operator) {
            if token.kind == Kind::Redirect {
                simple.redirects.extend(self.redirect(token.text));
            } else if simple.words.is_empty() && is_assignment(token.text) {
                simple.assignments.push(token.text.into());
            } else if token.text != "}" {
                simple.words.push(word(token.text));
            }
        }
        self.has_moved |= simple.name().is_some_and(|name| among("cd pushd popd", name));
        let is_empty =
            simple.words.is_empty() && simple.assignments.is_empty() && simple.redirects.is_empty();
        if is_empty { None } else { Some(Node::Simple(simple)) }
    }

    /// The head of a loop, or a test. zsh lets a `{` follow it on the same line.
    fn heading(&mut self) -> Node {
        let mut words = Vec::new();
        let mut in_brackets = false;
        while let Some(token) = self.tokens.peek() {
            match (token.kind, token.text) {
                (_, "(") => in_brackets = true,
                (_, ")") if in_brackets => break,
                (Kind::Operator, _) | (_, "{" | "]]" | "do") => break,
                (Kind::Word, text) => words.push(word(text)),
                _ => {}
            }
            self.tokens.next();
        }
        self.tokens.next_if(|token| among(") ]]", token.text));
        Node::Test(words)
    }

    fn redirect(&mut self, operator: &str) -> Option<Redirect> {
        let target = self.tokens.next_if(|token| token.kind == Kind::Word)?;
        Some(match operator {
            "<<" | "<<-" | "<<<" => Redirect::Text(Word::unknown()),
            _ => Redirect::File { operator: operator.into(), descriptor: -1, word: word(target.text) },
        })
    }
}

fn pipeline(mut stages: Vec<Node>) -> Option<Node> {
    if stages.len() > 1 { Some(Node::Pipeline(stages)) } else { stages.pop() }
}

fn is_assignment(word: &str) -> bool {
    let name = word.split_once('=').map_or("", |(name, _)| name.trim_end_matches('+'));
    !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_')
}

/// A word, which is unknown if a quote in it never closes.
fn word(raw: &str) -> Word {
    let is_closed = extent(&format!("({raw})")).is_some();
    if is_closed { Word::of(raw) } else { Word::unknown() }
}
