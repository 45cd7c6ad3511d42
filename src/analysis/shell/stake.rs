//! Which commands a line cannot succeed without. `must_run` counts only those.

use super::state::{Jump, State};
use super::syntax::{Joint, Node};

/// What the success of the whole line proves about one part of it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Stake {
    #[default]
    Nothing,
    /// It ran, and did not make its shell exit with a failure.
    Ran,
    /// It ran and succeeded.
    Succeeded,
}

impl Stake {
    /// For the same part in a process of its own, whose `exit` only sets its status.
    pub fn apart(self) -> Self {
        if self == Self::Succeeded { self } else { Self::Nothing }
    }
}

/// Whether `set -e` ends the shell when a command fails.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Errexit {
    /// Shells ignore it in a condition, and before `&&` or `||`. That is where a host may put the whole line.
    #[default]
    Ignored,
    Heeded,
}

/// The stakes of the items of one list.
pub struct Stakes<'a> {
    items: &'a [(Node, Joint)],
    whole: Stake,
    /// Where the run of `&&` ends that the item in hand is in.
    run_end: usize,
    /// Whether an earlier item may have left the list without failing.
    may_have_left: bool,
}

impl<'a> Stakes<'a> {
    pub fn new(items: &'a [(Node, Joint)], whole: Stake) -> Self {
        Self { items, whole, run_end: 0, may_have_left: false }
    }

    /// The stake of an item, which the list reaches in `states`. Items are asked about in order.
    pub fn of(&mut self, index: usize, states: &[State], errexit: Errexit) -> Stake {
        self.may_have_left |= states.iter().any(|state| state.jump.is_some_and(|jump| jump != Jump::Fail));
        let before = index.checked_sub(1).map_or(Joint::Then, |previous| self.items[previous].1);
        if self.whole == Stake::Nothing || self.may_have_left || before == Joint::Or {
            return Stake::Nothing;
        }
        let last = self.items.len() - 1;
        self.run_end = self.run_end.max(index);
        while self.run_end < last && self.items[self.run_end].1 == Joint::And {
            self.run_end += 1;
        }
        let failure_counts = match self.items[self.run_end].1 {
            Joint::Background => false,
            _ if self.run_end == last => self.whole == Stake::Succeeded,
            Joint::Or => {
                let (fallback, _) = &self.items[self.run_end + 1];
                let is_closing = self.run_end + 1 == last && self.whole == Stake::Succeeded;
                passes_failure_on(fallback) || (is_closing && ends_with(fallback, is_false))
            }
            _ => false,
        };
        if failure_counts {
            return Stake::Succeeded;
        }
        if before == Joint::And {
            return Stake::Nothing;
        }
        let (node, joint) = &self.items[index];
        // A compound command can fail without ending the shell, so its own commands are asked about.
        let is_one_command = matches!(node, Node::Simple(_) | Node::Pipeline(_));
        let ends_shell =
            errexit == Errexit::Heeded && *joint == Joint::Then && states.iter().all(|state| state.errexit);
        if is_one_command && ends_shell { Stake::Succeeded } else { Stake::Ran }
    }
}

/// The command in `if ! COMMAND; then exit 1; fi`, which is `COMMAND || exit 1`.
pub fn guarded_command<'a>(condition: &'a Node, then: &Node) -> Option<&'a Node> {
    match condition {
        Node::List(items) if items.len() == 1 && items[0].1 == Joint::Then => {
            guarded_command(&items[0].0, then)
        }
        Node::Not(command) if ends_with(then, is_failing_exit) => Some(command),
        _ => None,
    }
}

/// Whether `exit` fails with this argument.
pub fn is_failure(status: &str) -> bool {
    status.parse::<u8>().is_ok_and(|status| status != 0)
}

/// Whether what stands after `||` ends the shell with a failure.
fn passes_failure_on(fallback: &Node) -> bool {
    let keeps_status = match fallback {
        Node::Simple(simple) if simple.name() == Some("exit") => {
            simple.words[1..].iter().all(|word| word.is_variable("?"))
        }
        _ => false,
    };
    keeps_status || ends_with(fallback, is_failing_exit)
}

/// Whether the node surely comes to a last command whose words pass the test: `{ echo failed; exit 1; }`.
fn ends_with(node: &Node, test: fn(&[Option<&str>]) -> bool) -> bool {
    match node {
        Node::Simple(simple) => test(&simple.words.iter().map(|word| word.plain()).collect::<Vec<_>>()),
        Node::Redirected(inner, _) => ends_with(inner, test),
        Node::List(items) => {
            let Some(((last, _), earlier)) = items.split_last() else { return false };
            items.iter().all(|(_, joint)| *joint == Joint::Then)
                && earlier.iter().all(|(node, _)| goes_on(node))
                && ends_with(last, test)
        }
        _ => false,
    }
}

fn goes_on(node: &Node) -> bool {
    let Node::Simple(simple) = node else { return false };
    !matches!(simple.name(), None | Some("exit" | "return" | "exec" | "eval" | "break" | "continue"))
}

fn is_failing_exit(words: &[Option<&str>]) -> bool {
    matches!(words, [Some("exit"), Some(status)] if is_failure(status))
}

fn is_false(words: &[Option<&str>]) -> bool {
    words == [Some("false")]
}
