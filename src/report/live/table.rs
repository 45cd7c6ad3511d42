//! An agent's row as a line of columns.

use ratatui::style::Style;
use ratatui::text::{Line, Span};

use super::row::{Row, State};
use super::style::{self, BOLD, CYAN, DIM, GREEN, PLAIN, RED, YELLOW, cell, text};

/// From this width on, a budget has its unit spelt out.
const ROOMY: usize = 110;
/// Below this width there is room only for the agent and what it is doing.
const CRAMPED: usize = 60;
const FILES_WIDTH: usize = 5;
const BRIEF_BUDGET_WIDTH: usize = 7;
const FULL_BUDGET_WIDTH: usize = 13;
/// The share of a budget from which it is shown as running out.
const NEARLY_SPENT: f64 = 0.8;

/// The width of each column. One of no width is left out.
pub struct Columns {
    agent: usize,
    scope: usize,
    doing: usize,
    files: usize,
    budget: usize,
}

impl Columns {
    pub fn fitting(width: usize) -> Self {
        // The margin and the space after each column take one each.
        if width < CRAMPED {
            let room = width.saturating_sub(3);
            return Self { agent: room * 3 / 5, scope: 0, doing: room * 2 / 5, files: 0, budget: 0 };
        }
        let budget = if width < ROOMY { BRIEF_BUDGET_WIDTH } else { FULL_BUDGET_WIDTH };
        let room = width - 6 - FILES_WIDTH - budget;
        let agent = room * 2 / 5;
        let scope = room / 4;
        Self { agent, scope, doing: room - agent - scope, files: FILES_WIDTH, budget }
    }

    /// `place` says which rows are in sight.
    pub fn heading(&self, place: &str) -> Line<'static> {
        let agent = format!("AGENT  {place}");
        let cells = [
            cell(&agent, self.agent, DIM),
            cell("MAY WRITE", self.scope, DIM),
            cell("NOW", self.doing, DIM),
            right("FILES", self.files, DIM),
            right("BUDGET", self.budget, DIM),
        ];
        spaced(vec![Span::raw(" ")], cells)
    }

    pub fn line(&self, row: &Row, is_selected: bool) -> Line<'static> {
        let (sign, colour) = match row.state {
            State::InCall | State::BetweenCalls => ("● ", GREEN),
            State::Asking => ("? ", CYAN.bold()),
            State::Done => ("✓ ", DIM),
            State::Lost => ("○ ", YELLOW),
        };
        let usual = if row.state.is_at_work() { PLAIN } else { DIM };
        let doing = match row.state {
            State::InCall => PLAIN,
            State::Asking => CYAN,
            State::BetweenCalls | State::Done | State::Lost => DIM,
        };
        let start = vec![style::mark(row.tone), text(&row.branch, DIM), text(sign, colour)];
        let indent = start[1].width() + start[2].width();
        let files = if row.files == 0 { String::new() } else { row.files.to_string() };
        let cells = [
            cell(
                &row.label,
                self.agent.saturating_sub(indent),
                if row.who.agent.is_main() { BOLD } else { usual },
            ),
            self.scope_cell(row, usual),
            self.doing_cell(row, doing),
            right(&files, self.files, usual),
            self.budget_cell(row, usual),
        ];
        let mut line = spaced(start, cells);
        if is_selected {
            // One even bar, whatever colours its parts have. The mark keeps its own.
            for span in &mut line.spans[1..] {
                span.style = Style::new().reversed();
            }
        }
        line
    }

    /// All its patterns if they fit, or else the first and how many more.
    fn scope_cell(&self, row: &Row, style: Style) -> Span<'static> {
        let Some(patterns) = &row.scope else { return cell("anything", self.scope, DIM) };
        let Some((first, others)) = patterns.split_first() else { return cell("nothing", self.scope, style) };
        let all = patterns.join(" ");
        if others.is_empty() || text(&all, style).width() <= self.scope {
            return cell(&all, self.scope, style);
        }
        with_ending(first, &format!(" +{}", others.len()), self.scope, style)
    }

    fn doing_cell(&self, row: &Row, style: Style) -> Span<'static> {
        match &row.taking {
            Some(time) => with_ending(&row.doing, &format!(" ({time})"), self.doing, style),
            None => cell(&row.doing, self.doing, style),
        }
    }

    fn budget_cell(&self, row: &Row, usual: Style) -> Span<'static> {
        let Some(budget) = row.budgets.first() else { return cell("", self.budget, usual) };
        let style = match budget.share() {
            1.0.. => RED,
            NEARLY_SPENT.. => YELLOW,
            _ => usual,
        };
        let words = if self.budget == FULL_BUDGET_WIDTH { budget.in_full() } else { budget.in_brief() };
        right(&words, self.budget, style)
    }
}

/// A cell in which `words` are cut short, so that `ending` is not.
fn with_ending(words: &str, ending: &str, width: usize, style: Style) -> Span<'static> {
    let start = cell(words, width.saturating_sub(ending.len()), style);
    cell(&format!("{}{ending}", start.content.trim_end()), width, style)
}

fn right(words: &str, width: usize, style: Style) -> Span<'static> {
    cell(&format!("{words:>width$}"), width, style)
}

fn spaced(start: Vec<Span<'static>>, cells: [Span<'static>; 5]) -> Line<'static> {
    let mut line = Line::from(start);
    for cell in cells.into_iter().filter(|cell| !cell.content.is_empty()) {
        line.push_span(cell);
        line.push_span(" ");
    }
    line
}
