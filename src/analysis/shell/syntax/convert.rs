//! Turns rable's parse into sdc's own nodes.

use rable::{ListItem, ListOperator, NodeKind as Kind};

use super::super::ANY;
use super::{Joint, Node, Redirect, Simple, Word, word};

pub fn node(parsed: rable::Node) -> Node {
    match parsed.kind {
        Kind::Command { assignments, words, redirects } => Node::Simple(Simple {
            assignments: assignments.into_iter().map(raw).collect(),
            words: all_words(words),
            redirects: all_redirects(redirects),
        }),
        Kind::Pipeline { commands, .. } => Node::Pipeline(commands.into_iter().map(node).collect()),
        Kind::List { items } => list(items),
        Kind::If { condition, then_body, else_body, redirects } => {
            let otherwise = else_body.map(|body| boxed(*body));
            redirected(
                Node::If { condition: boxed(*condition), then: boxed(*then_body), otherwise },
                redirects,
            )
        }
        Kind::While { condition, body, redirects } => redirected(repeat(node(*condition), *body), redirects),
        Kind::Until { condition, body, redirects } => {
            redirected(repeat(Node::Not(boxed(*condition)), *body), redirects)
        }
        Kind::ForArith { init, cond, incr, body, redirects } => {
            redirected(repeat(sum(&[init, cond, incr].join(";")), *body), redirects)
        }
        Kind::For { var, words, body, redirects } | Kind::Select { var, words, body, redirects } => {
            let words = words.map_or_else(|| vec![Word::of("\"$@\"")], all_words);
            redirected(Node::For { name: var, words, body: boxed(*body) }, redirects)
        }
        Kind::Case { word, patterns, redirects } => {
            let mut words = vec![Word::of(&raw(*word))];
            let mut arms = Vec::new();
            for pattern in patterns {
                words.extend(all_words(pattern.patterns));
                arms.extend(pattern.body.map(node));
            }
            let steps = vec![(Node::Test(words), Joint::Then), (Node::Either(arms), Joint::Then)];
            redirected(Node::List(steps), redirects)
        }
        Kind::Function { name, body } => Node::Function(name, node(*body).into()),
        Kind::Subshell { body, redirects } => redirected(Node::Subshell(boxed(*body)), redirects),
        Kind::BraceGroup { body, redirects } => redirected(node(*body), redirects),
        Kind::Coproc { command, .. } => Node::List(vec![(node(*command), Joint::Background)]),
        Kind::Negation { pipeline } => Node::Not(boxed(*pipeline)),
        Kind::Time { pipeline, .. } => node(*pipeline),
        Kind::ArithmeticCommand { raw_content, redirects, .. } => redirected(sum(&raw_content), redirects),
        Kind::ConditionalExpr { body, redirects } => redirected(Node::Test(terms(*body)), redirects),
        Kind::Empty | Kind::Comment { .. } => Node::List(Vec::new()),
        _ => Node::Unparsed("syntax that sdc does not follow".into()),
    }
}

fn boxed(parsed: rable::Node) -> Box<Node> {
    Box::new(node(parsed))
}

fn repeat(condition: Node, body: rable::Node) -> Node {
    Node::While { condition: Box::new(condition), body: boxed(body) }
}

fn sum(expression: &str) -> Node {
    Node::Test(vec![word::arithmetic(expression)])
}

fn redirected(node: Node, redirects: Vec<rable::Node>) -> Node {
    if redirects.is_empty() { node } else { Node::Redirected(Box::new(node), all_redirects(redirects)) }
}

/// The parser nests a long list to the left, one level for each command. This one is flat.
fn list(mut items: Vec<ListItem>) -> Node {
    items.reverse();
    let mut flat = Vec::new();
    while let Some(ListItem { command, operator }) = items.pop() {
        match command.kind {
            Kind::List { items: mut inner } if flat.is_empty() && can_be_opened(&inner, joint(operator)) => {
                if let Some(last) = inner.last_mut() {
                    last.operator = last.operator.or(operator);
                }
                items.extend(inner.into_iter().rev());
            }
            kind => flat.push((node(rable::Node { kind, span: command.span }), joint(operator))),
        }
    }
    Node::List(flat)
}

/// In `a && b &`, the `&` is for both commands, so they stay together.
fn can_be_opened(inner: &[ListItem], outer: Joint) -> bool {
    outer != Joint::Background || inner.first().is_some_and(|first| joint(first.operator) == outer)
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
    let mut open = vec![parsed];
    let mut words = Vec::new();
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
        _ => ANY.into(),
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
        _ => Redirect::File { operator: ">".into(), descriptor: -1, word: Word::unknown() },
    };
    parsed.into_iter().map(convert).collect()
}
