//! The lines of a receipt about what is no file: commits, refs, and changes off this machine.

use super::story::Agent;
use crate::journal::entry::RefMove;
use crate::text::{clip, count, plain};

/// Moves, and changes off this machine, that a receipt lists.
const MOST: usize = 8;

/// The latest move comes first, which is the order to put them back in.
pub fn receipt_lines(agent: &Agent) -> Vec<String> {
    let moves = RefMove::net(&agent.ref_moves);
    let mut lines = Vec::new();
    for moved in moves.iter().rev().take(MOST) {
        let opening = if moved.inferred { "While its command ran, it or someone else" } else { "In git, it" };
        lines.push(format!(
            "{opening} {}. To put it back: {}",
            plain(&moved.describe()),
            plain(&moved.put_back())
        ));
    }
    if moves.len() > MOST {
        lines.push(format!("`sdc audit` has {} in git.", count(moves.len() - MOST, "earlier move")));
    }
    if agent.remote.count > 0 {
        let listed = agent.remote.listed.iter().take(MOST);
        let mut changes: Vec<String> =
            listed.map(|change| plain(&clip(&change.detail, 100)).into_owned()).collect();
        if agent.remote.count > MOST {
            changes.push(format!("and {} more", agent.remote.count - MOST));
        }
        lines.push(format!("Off this machine: {}.", changes.join("; ")));
    }
    lines
}
