//! A line's simple commands as they are spelt, whether or not they would run.
//!
//! Claude Code tests its deny rules on those, so sdc does too, besides on what really runs.

use super::options::among;
use super::syntax::{self, Node, Part, Redirect, Simple, Word};
use super::{CALL_DEPTH, shown};
use crate::analysis::Context;
use crate::effect::{Command, Target};

/// The programs that the client looks through.
const WRAPPERS: &str = "env timeout time nice nohup stdbuf command builtin noglob xargs";
/// The programs that open no file, and whose operands the client still tests on a `Read` rule.
const LISTERS: &str = "ls find stat cd";

pub fn commands(line: &str, context: &Context) -> Vec<Command> {
    let mut walk = Walk { context, found: Vec::new(), depth: 0 };
    walk.script(line);
    walk.found
}

/// The paths that the commands list or enter, as far as they are there.
pub fn listed(commands: &[Command], context: &Context) -> Vec<Target> {
    let mut targets = Vec::new();
    for command in commands {
        let Some((program, operands)) = command.words.split_first() else { continue };
        if among(LISTERS, program) {
            let paths = operands.iter().map(|operand| context.workspace.absolute(context.cwd, operand));
            targets.extend(
                paths.filter(|path| path.exists()).map(|path| context.workspace.target(&path).by(program)),
            );
        }
    }
    targets
}

struct Walk<'a> {
    context: &'a Context<'a>,
    found: Vec<Command>,
    depth: usize,
}

impl Walk<'_> {
    fn script(&mut self, text: &str) {
        if self.depth < CALL_DEPTH {
            self.depth += 1;
            self.node(&syntax::parse(text, self.context.habits.dialect));
            self.depth -= 1;
        }
    }

    fn node(&mut self, node: &Node) {
        match node {
            Node::Simple(simple) => self.simple(simple),
            Node::List(items) => items.iter().for_each(|(item, _)| self.node(item)),
            Node::Pipeline(items) | Node::Either(items) => items.iter().for_each(|item| self.node(item)),
            Node::Subshell(inner) | Node::Not(inner) | Node::Redirected(inner, _) => self.node(inner),
            Node::For { body, .. } => self.node(body),
            Node::Function(_, body) => self.node(body),
            Node::If { condition, then, otherwise } => {
                [condition, then].into_iter().chain(otherwise).for_each(|part| self.node(part));
            }
            Node::While { condition, body } => {
                self.node(condition);
                self.node(body);
            }
            _ => {}
        }
    }

    fn simple(&mut self, simple: &Simple) {
        let all: Vec<String> = simple.words.iter().map(|word| self.word(word)).collect();
        let words = without_wrappers(&all).to_vec();
        let assigned = [&simple.assignments[..], &all[..]].concat().join(" ");
        let mut redirected = assigned.clone();
        for redirect in &simple.redirects {
            if let Redirect::File { operator, word, .. } = redirect {
                redirected += &format!(" {operator} {}", self.word(word));
            }
        }
        let aliases = vec![all.join(" "), assigned, redirected];
        self.found.push(Command { text: words.join(" "), words, aliases, ..Command::default() });
    }

    /// A word without its quotes. The commands in its substitutions are taken in.
    fn word(&mut self, word: &Word) -> String {
        let mut spelt = String::new();
        for part in &word.0 {
            match part {
                Part::Text { text, .. } => spelt += text,
                Part::Variable { name, .. } => spelt += &format!("${name}"),
                Part::Command { script, .. } | Part::Process(script) => {
                    self.script(script);
                    spelt.push('…');
                }
                _ => spelt.push('…'),
            }
        }
        shown(&spelt)
    }
}

fn without_wrappers(words: &[String]) -> &[String] {
    // `command -v git` only looks git up.
    let is_wrapped = words.first().is_some_and(|first| among(WRAPPERS, first))
        && !words.iter().skip(1).take(1).any(|next| among("-v -V", next));
    if !is_wrapped {
        return words;
    }
    let is_wrappers = |word: &&String| {
        among(WRAPPERS, word)
            || word.contains('=')
            || word.starts_with(|first: char| first == '-' || first.is_ascii_digit())
    };
    &words[words.iter().take_while(is_wrappers).count()..]
}
