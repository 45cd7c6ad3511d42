//! A small model of shell syntax, filled from rable's parse.

mod convert;
mod salvage;
mod scan;
pub mod tokens;
mod word;
mod zsh;

use std::rc::Rc;

pub use scan::closing;
pub use word::{Part, Word};

use crate::analysis::Dialect;

/// Bytes in one command.
pub const COMMAND_BYTES: usize = 256 << 10;
/// Bytes of it that are not in quotes or the body of a heredoc. Each `$(…)` around a byte doubles it.
const CODE_BYTES: usize = 12 << 10;
/// Levels of substitutions, brackets and compound commands.
const NESTING: usize = 32;
/// Levels of `$(…)`, each of which the parser reads again.
const SUBSTITUTIONS: usize = 6;

#[derive(Debug)]
pub enum Node {
    Simple(Simple),
    /// Each command with what joins it to the next.
    List(Vec<(Node, Joint)>),
    Pipeline(Vec<Node>),
    Subshell(Box<Node>),
    Not(Box<Node>),
    Redirected(Box<Node>, Vec<Redirect>),
    If {
        condition: Box<Node>,
        then: Box<Node>,
        otherwise: Option<Box<Node>>,
    },
    While {
        condition: Box<Node>,
        body: Box<Node>,
    },
    For {
        name: String,
        words: Vec<Word>,
        body: Box<Node>,
    },
    /// The arms of a `case`, of which any or none may run.
    Either(Vec<Node>),
    Function(String, Rc<Node>),
    /// A test or arithmetic, which matters only for the substitutions in it.
    Test(Vec<Word>),
    Unparsed(String),
    /// Syntax that was not understood may have left the shell in another folder.
    Elsewhere,
    TooLarge(String),
}

#[derive(Debug, Default)]
pub struct Simple {
    /// Each `name=value` before the command, as it is written.
    pub assignments: Vec<String>,
    pub words: Vec<Word>,
    pub redirects: Vec<Redirect>,
}

impl Simple {
    /// The first word, if it is plain text.
    pub fn name(&self) -> Option<&str> {
        self.words.first()?.plain()
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Joint {
    And,
    Or,
    Then,
    Background,
}

#[derive(Debug)]
pub enum Redirect {
    /// An operator such as `>>`, the descriptor that it is for if one is given, and its word.
    File { operator: String, descriptor: i32, word: Word },
    /// A heredoc or a here-string.
    Text(Word),
}

/// Parses a command line. What cannot be parsed, or is past a limit, is a node that says so.
pub fn parse(text: &str, dialect: Dialect) -> Node {
    if let Some(excess) = excess(text) {
        return Node::TooLarge(format!("the command {excess}"));
    }
    let text = if dialect == Dialect::Zsh { &zsh::as_bash(text) } else { text };
    let with_extended_patterns = text.contains('(');
    match rable::parse(text, with_extended_patterns).or_else(|_| rable::parse(text, false)) {
        Ok(nodes) => Node::List(nodes.into_iter().map(|item| (convert::node(item), Joint::Then)).collect()),
        Err(error) if error.to_string().contains("depth") => {
            Node::TooLarge("the command is nested too deeply".into())
        }
        Err(_) => salvage::plain_commands(text),
    }
}

/// How the text is past a limit, if it is.
fn excess(text: &str) -> Option<String> {
    if text.len() > COMMAND_BYTES {
        return Some(format!("is longer than {COMMAND_BYTES} bytes"));
    }
    let size = scan::measure(text);
    if size.nesting > NESTING {
        Some(format!("is nested more than {NESTING} deep"))
    } else if size.substitutions > SUBSTITUTIONS {
        Some(format!("has substitutions more than {SUBSTITUTIONS} deep"))
    } else if size.code > CODE_BYTES {
        Some(format!("has more than {CODE_BYTES} bytes outside heredocs and quotes"))
    } else {
        None
    }
}
