//! A small model of shell syntax, filled from rable's parse.

mod scan;
pub mod tokens;
mod word;

use std::rc::Rc;

use rable::{ListOperator, NodeKind as Kind};

pub use scan::closing;
pub use word::{Part, Word};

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
    Simple {
        assignments: Vec<String>,
        words: Vec<Word>,
        redirects: Vec<Redirect>,
    },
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
    TooLarge(String),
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
pub fn parse(text: &str) -> Node {
    let too_large = |what: String| Node::TooLarge(format!("the command {what}"));
    if text.len() > COMMAND_BYTES {
        return too_large(format!("is longer than {COMMAND_BYTES} bytes"));
    }
    match scan::measure(text) {
        size if size.nesting > NESTING => too_large(format!("is nested more than {NESTING} deep")),
        size if size.substitutions > SUBSTITUTIONS => {
            too_large(format!("has substitutions more than {SUBSTITUTIONS} deep"))
        }
        size if size.code > CODE_BYTES => {
            too_large(format!("has more than {CODE_BYTES} bytes outside heredocs and quotes"))
        }
        _ => match rable::parse(text, text.contains('(')).or_else(|_| rable::parse(text, false)) {
            Ok(nodes) => Node::List(nodes.into_iter().map(|item| (node(item), Joint::Then)).collect()),
            Err(error) if error.to_string().contains("depth") => too_large("is nested too deeply".into()),
            Err(_) => Node::Unparsed(text.into()),
        },
    }
}

fn node(parsed: rable::Node) -> Node {
    let inner = |parsed: Box<rable::Node>| Box::new(node(*parsed));
    let repeat = |condition, body| Node::While { condition, body };
    let (node, around) = match parsed.kind {
        Kind::Command { assignments, words, redirects } => {
            let assignments = assignments.into_iter().map(raw).collect();
            return Node::Simple {
                assignments,
                words: all_words(words),
                redirects: all_redirects(redirects),
            };
        }
        Kind::Pipeline { commands, .. } => {
            (Node::Pipeline(commands.into_iter().map(node).collect()), Vec::new())
        }
        Kind::List { items } => (list(items), Vec::new()),
        Kind::If { condition, then_body, else_body, redirects } => (
            Node::If { condition: inner(condition), then: inner(then_body), otherwise: else_body.map(inner) },
            redirects,
        ),
        Kind::While { condition, body, redirects } => (repeat(inner(condition), inner(body)), redirects),
        Kind::Until { condition, body, redirects } => {
            (repeat(Box::new(Node::Not(inner(condition))), inner(body)), redirects)
        }
        Kind::ForArith { init, cond, incr, body, redirects } => (
            repeat(Box::new(Node::Test(vec![word::arithmetic(&[init, cond, incr].join(";"))])), inner(body)),
            redirects,
        ),
        Kind::For { var, words, body, redirects } | Kind::Select { var, words, body, redirects } => {
            let words = words.map_or_else(|| vec![Word::of("\"$@\"")], all_words);
            (Node::For { name: var, words, body: inner(body) }, redirects)
        }
        Kind::Case { word, patterns, redirects } => {
            let (mut words, mut arms) = (vec![Word::of(&raw(*word))], Vec::new());
            for pattern in patterns {
                words.extend(all_words(pattern.patterns));
                arms.extend(pattern.body.map(node));
            }
            (Node::List(vec![(Node::Test(words), Joint::Then), (Node::Either(arms), Joint::Then)]), redirects)
        }
        Kind::Function { name, body } => (Node::Function(name, node(*body).into()), Vec::new()),
        Kind::Subshell { body, redirects } => (Node::Subshell(inner(body)), redirects),
        Kind::BraceGroup { body, redirects } => (node(*body), redirects),
        Kind::Coproc { command, .. } => (Node::List(vec![(node(*command), Joint::Background)]), Vec::new()),
        Kind::Negation { pipeline } => (Node::Not(inner(pipeline)), Vec::new()),
        Kind::Time { pipeline, .. } => (node(*pipeline), Vec::new()),
        Kind::ArithmeticCommand { raw_content, redirects, .. } => {
            (Node::Test(vec![word::arithmetic(&raw_content)]), redirects)
        }
        Kind::ConditionalExpr { body, redirects } => (Node::Test(terms(*body)), redirects),
        Kind::Empty | Kind::Comment { .. } => (Node::List(Vec::new()), Vec::new()),
        _ => (Node::Unparsed("syntax that sdc does not follow".into()), Vec::new()),
    };
    if around.is_empty() { node } else { Node::Redirected(Box::new(node), all_redirects(around)) }
}

/// The parser nests a long list to the left, one level for each command. This one is flat.
fn list(mut items: Vec<rable::ListItem>) -> Node {
    items.reverse();
    let mut flat = Vec::new();
    while let Some(item) = items.pop() {
        match (item.command.kind, joint(item.operator)) {
            // In `a && b &`, the `&` is for both commands.
            (Kind::List { items: mut inner }, outer)
                if flat.is_empty()
                    && (outer != Joint::Background
                        || inner.first().is_some_and(|first| joint(first.operator) == outer)) =>
            {
                if let Some(last) = inner.last_mut() {
                    last.operator = last.operator.or(item.operator);
                }
                items.extend(inner.into_iter().rev());
            }
            (kind, joint) => flat.push((node(rable::Node { kind, span: item.command.span }), joint)),
        }
    }
    Node::List(flat)
}

fn joint(operator: Option<ListOperator>) -> Joint {
    match operator {
        Some(ListOperator::And) => Joint::And,
        Some(ListOperator::Or) => Joint::Or,
        Some(ListOperator::Background) => Joint::Background,
        Some(ListOperator::Semi) | None => Joint::Then,
    }
}

/// The words of a `[[ ]]`.
fn terms(parsed: rable::Node) -> Vec<Word> {
    let (mut open, mut words) = (vec![parsed], Vec::new());
    while let Some(next) = open.pop() {
        match next.kind {
            Kind::UnaryTest { operand, .. }
            | Kind::CondNot { operand }
            | Kind::CondParen { inner: operand } => open.push(*operand),
            Kind::BinaryTest { left, right, .. }
            | Kind::CondAnd { left, right }
            | Kind::CondOr { left, right } => {
                open.extend([*right, *left]);
            }
            _ => words.push(Word::of(&raw(next))),
        }
    }
    words
}

/// A word as it was written.
fn raw(parsed: rable::Node) -> String {
    match parsed.kind {
        Kind::Word { value, .. } | Kind::CondTerm { value, .. } | Kind::WordLiteral { value } => value,
        _ => super::ANY.into(),
    }
}

fn all_words(parsed: Vec<rable::Node>) -> Vec<Word> {
    parsed.into_iter().map(|word| Word::of(&raw(word))).collect()
}

fn all_redirects(parsed: Vec<rable::Node>) -> Vec<Redirect> {
    let convert = |parsed: rable::Node| match parsed.kind {
        Kind::HereDoc { content, quoted: true, .. } => Redirect::Text(Word::literal(content)),
        Kind::HereDoc { content, .. } => Redirect::Text(word::heredoc(&content)),
        Kind::Redirect { op, target, .. } if op == "<<<" => {
            Redirect::Text(Word::of(&(raw(*target) + "'\n'")))
        }
        Kind::Redirect { op, target, fd, .. } => {
            Redirect::File { operator: op, descriptor: fd, word: Word::of(&raw(*target)) }
        }
        _ => Redirect::File { operator: ">".into(), descriptor: -1, word: Word::literal(super::ANY.into()) },
    };
    parsed.into_iter().map(convert).collect()
}
