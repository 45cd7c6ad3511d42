//! Lays the view out on a terminal of any size.

use ratatui::Frame;
use ratatui::layout::{Constraint, Layout, Margin, Rect};
use ratatui::style::Style;
use ratatui::text::{Line, Span};
use ratatui::widgets::{Paragraph, Wrap};

use super::event::{Event, label};
use super::page;
use super::row::Showing;
use super::style::{self, BOLD, DIM, PLAIN, cell, text};
use super::table::Columns;
use super::view::{Scroll, View};
use crate::engine::story::Agent;
use crate::report::status::{self, SEPARATOR, Tone};

/// From this width on, the selected agent is beside the tree rather than beneath it.
const SIDE_BY_SIDE: u16 = 150;
/// The events that an agent's own page lists.
const OWN_EVENTS: usize = 8;
/// The width of the words down the left of that page.
const TOPIC_WIDTH: usize = 11;
/// Columns that the page can move sideways. Ratatui counts them in 16 bits.
const MOST_SIDEWAYS: usize = 10_000;

const NOTHING_YET: &str = "No session has been recorded for this project. One will appear here when it starts; if it does not, run `sdc doctor`.";

impl View {
    pub fn draw(&mut self, frame: &mut Frame) {
        let parts = [Constraint::Length(1), Constraint::Fill(1), Constraint::Length(1)];
        let [header, body, footer] = Layout::vertical(parts).areas(frame.area());
        self.draw_header(frame, header);
        match self.page {
            Some(scroll) => self.page = Some(self.draw_page(frame, body, scroll)),
            None => self.draw_overview(frame, body),
        }
        frame.render_widget(self.keys(footer.width.into()), footer);
    }

    fn draw_header(&self, frame: &mut Frame, area: Rect) {
        let mut counts = Line::default();
        for (words, tone) in status::parts_within(self.follower.counts(self.now), inset(area).width.into()) {
            if !counts.spans.is_empty() {
                counts.push_span(text(SEPARATOR, DIM));
            }
            counts.push_span(text(&words, style::of(tone)));
        }
        let parts = [Constraint::Fill(1), Constraint::Length(counts.width() as u16)];
        let [left, right] = Layout::horizontal(parts).spacing(1).horizontal_margin(1).areas(area);
        frame.render_widget(Line::from(vec![text("sdc watch  ", BOLD), text(&self.title, PLAIN)]), left);
        frame.render_widget(counts, right);
    }

    fn draw_overview(&mut self, frame: &mut Frame, area: Rect) {
        // The feed has a quarter of the height, and whatever the tree does not need.
        let tree_needs = self.rows.len().max(2).saturating_add(1).min(area.height.into()) as u16;
        let feed_needs = (self.feed.len().max(1) as u16 + 1).min((area.height / 4).max(2));
        if self.position().is_none() {
            let tree_height = tree_needs.min(area.height.saturating_sub(feed_needs));
            let [tree, feed] =
                Layout::vertical([Constraint::Length(tree_height), Constraint::Fill(1)]).areas(area);
            self.draw_tree(frame, tree);
            return self.draw_feed(frame, feed);
        }
        let [top, feed] = Layout::vertical([Constraint::Fill(1), Constraint::Length(feed_needs)]).areas(area);
        let [tree, selected] = if area.width >= SIDE_BY_SIDE {
            Layout::horizontal([Constraint::Fill(3), Constraint::Fill(2)]).spacing(1).areas(top)
        } else {
            Layout::vertical([Constraint::Length(tree_needs.min(top.height / 2)), Constraint::Fill(1)])
                .areas(top)
        };
        self.draw_tree(frame, tree);
        self.draw_selected(frame, selected);
        self.draw_feed(frame, feed);
    }

    fn draw_tree(&mut self, frame: &mut Frame, area: Rect) {
        let [heading, list] = Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(area);
        if self.rows.is_empty() {
            let words = if self.follower.sessions.is_empty() { NOTHING_YET } else { "Nothing is running." };
            return frame.render_widget(Paragraph::new(words).wrap(Wrap { trim: true }), inset(list));
        }
        let position = self.position();
        self.tree.fit(self.rows.len(), list.height.into(), position);
        let columns = Columns::fitting(area.width.into());
        frame.render_widget(columns.heading(&place(self.tree, self.rows.len())), heading);
        for ((at, row), line) in self.rows.iter().enumerate().skip(self.tree.top).zip(list.rows()) {
            frame.render_widget(columns.line(row, Some(at) == position), line);
        }
    }

    fn selected_agent(&self) -> Option<&Agent> {
        let who = &self.selected_row()?.who;
        self.follower.session(&who.session)?.story.agent(&who.agent)
    }

    fn diff_lines(&self) -> &[Line<'static>] {
        &self.changes.lines
    }

    /// The start of the selected agent's diff.
    fn draw_selected(&self, frame: &mut Frame, area: Rect) {
        let Some(row) = self.selected_row() else { return };
        let identity = page::identity(row, self.selected_agent());
        let mut lines = vec![Line::from(cell(&identity, inset(area).width.into(), DIM))];
        let room = usize::from(area.height).saturating_sub(lines.len() + 1);
        lines.extend(self.diff_lines().iter().take(room).cloned());
        let hidden = self.diff_lines().len().saturating_sub(room);
        let note = if hidden > 0 { format!("enter: {hidden} more") } else { String::new() };
        let inside = draw_rule(frame, area, &row.label, &note);
        frame.render_widget(Paragraph::new(lines), inset(inside));
    }

    /// All about the selected agent. Returns how it is scrolled.
    fn draw_page(&self, frame: &mut Frame, area: Rect, mut scroll: Scroll) -> Scroll {
        let Some(row) = self.selected_row() else { return scroll };
        let agent = self.selected_agent();
        let width = usize::from(inset(area).width);
        let mut about = topic("agent", DIM, &page::identity(row, agent), width);
        about.extend(topic("now", DIM, &row.doing, width));
        for terms in page::terms(agent) {
            about.extend(topic("terms", DIM, &terms, width));
        }
        let is_own = |event: &&Event| event.session == row.who.session && event.agent == row.who.agent;
        for event in self.feed.iter().rev().filter(is_own).take(OWN_EVENTS) {
            let style = style::of(event.kind.tone().unwrap_or(Tone::Plain));
            about.extend(topic(event.kind.word(), style, &event.detail, width));
        }
        about.push(Line::default());

        let length = about.len() + self.diff_lines().len();
        scroll.fit(length, area.height.saturating_sub(1).into(), None);
        let inside = draw_rule(frame, area, &row.label, &place(scroll, length));
        let shown = about.iter().chain(self.diff_lines()).skip(scroll.top).take(scroll.height);
        let shown: Vec<_> = shown.cloned().collect();
        let widest = shown.iter().map(Line::width).max().unwrap_or_default();
        scroll.left = scroll.left.min(widest.saturating_sub(width)).min(MOST_SIDEWAYS);
        frame.render_widget(Paragraph::new(shown).scroll((0, scroll.left as u16)), inset(inside));
        scroll
    }

    fn draw_feed(&self, frame: &mut Frame, area: Rect) {
        let hidden = self.feed.len().saturating_sub(area.height.saturating_sub(1).into());
        let note = if hidden > 0 { format!("{hidden} earlier") } else { String::new() };
        let inside = draw_rule(frame, area, "Denials and breaches", &note);
        if self.feed.is_empty() {
            frame.render_widget(text("None so far.", DIM), inset(inside));
        }
        for (event, line) in self.feed.iter().rev().zip(inside.rows()) {
            frame.render_widget(self.feed_line(event, area.width.into()), line);
        }
    }

    fn feed_line(&self, event: &Event, width: usize) -> Line<'static> {
        let tone = event.kind.tone().unwrap_or(Tone::Plain);
        let who = match self.follower.session(&event.session) {
            Some(followed) => label(&followed.story, &event.agent),
            None => event.agent.to_string(),
        };
        let mut line = Line::from(vec![
            style::mark(tone),
            text(&format!("{:>4} ", style::age(&event.ts, self.now)), DIM),
            text(&format!("{:7} ", event.kind.word()), style::of(tone)),
            cell(&who, (width / 5).min(32), BOLD),
            Span::raw(" "),
        ]);
        line.push_span(cell(&event.detail, width.saturating_sub(line.width() + 1), PLAIN));
        line
    }

    /// The keys that there is room for. The way out is always among them.
    fn keys(&self, width: usize) -> Line<'static> {
        let hint = |key: &str, what: &str| [text(&format!(" {key} "), BOLD), text(&format!("{what}  "), DIM)];
        let toggle = if self.showing == Showing::All { "running only" } else { "show all" };
        let keys: &[(&str, &str)] = match self.page {
            Some(_) => &[("↑↓←→", "scroll"), ("esc", "back"), ("n", "next marked")],
            None => &[("↑↓", "select"), ("enter", "diff"), ("n", "next marked"), ("r", toggle)],
        };
        let quit = Line::from_iter(hint("q", "quit"));
        let mut line = Line::default();
        for (key, what) in keys {
            let next = Line::from_iter(hint(key, what));
            if line.width() + next.width() + quit.width() <= width {
                line.extend(next);
            }
        }
        line.extend(quit);
        line
    }
}

/// Draws a rule with a title and a note across the top of `area`, and returns the rest.
fn draw_rule(frame: &mut Frame, area: Rect, title: &str, note: &str) -> Rect {
    let [rule, rest] = Layout::vertical([Constraint::Length(1), Constraint::Fill(1)]).areas(area);
    let end = text(&if note.is_empty() { String::new() } else { format!(" {note} ─") }, DIM);
    let room = usize::from(area.width).saturating_sub(end.width() + "─  ─".chars().count());
    let title = cell(title, text(title, BOLD).width().min(room), BOLD);
    let dashes = "─".repeat(room - title.width() + 1);
    frame
        .render_widget(Line::from(vec![text("─ ", DIM), title, text(&format!(" {dashes}"), DIM), end]), rule);
    rest
}

fn inset(area: Rect) -> Rect {
    area.inner(Margin::new(1, 0))
}

/// `1-17 of 52`, if the list does not fit.
fn place(scroll: Scroll, length: usize) -> String {
    if length <= scroll.height {
        return String::new();
    }
    format!("{}-{} of {length}", scroll.top + 1, scroll.top + scroll.height)
}

/// A word, and beside it `words` on as many lines as they need.
fn topic(name: &str, style: Style, words: &str, width: usize) -> Vec<Line<'static>> {
    let room = width.saturating_sub(TOPIC_WIDTH);
    let mut lines = vec![Line::from(cell(name, TOPIC_WIDTH, style))];
    let mut used = 0;
    for word in words.split_inclusive(' ').map(|word| text(word, PLAIN)) {
        if used > 0 && used + word.width() > room {
            lines.push(cell("", TOPIC_WIDTH, PLAIN).into());
            used = 0;
        }
        used += word.width();
        if let Some(line) = lines.last_mut() {
            line.push_span(word);
        }
    }
    lines
}
