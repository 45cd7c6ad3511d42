//! What is on the screen, and how keys move through it.

use std::collections::VecDeque;
use std::time::SystemTime;

use anyhow::Result;

use super::changes::Changes;
use super::event::Event;
use super::follow::Follower;
use super::row::{Row, Showing, Who, rows};
use crate::report::status::Tone;

/// Events that the feed remembers.
const FEED: usize = 2000;
/// Columns that a page moves sideways at one key.
const SIDESTEP: usize = 20;

/// What a key asks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Key {
    Up,
    Down,
    /// Sideways on an agent's page, for lines that are wider than the screen.
    Left,
    Right,
    PageUp,
    PageDown,
    First,
    Last,
    Open,
    Back,
    /// On to the next agent with a denial or a breach.
    NextMarked,
    ToggleEnded,
}

pub struct View {
    /// The project's name.
    pub(super) title: String,
    pub(super) follower: Follower,
    pub(super) now: SystemTime,
    pub(super) rows: Vec<Row>,
    /// The latest events that are not routine, oldest first.
    pub(super) feed: VecDeque<Event>,
    pub(super) showing: Showing,
    /// It stays with the agent while rows come and go.
    selected: Option<Who>,
    pub(super) changes: Changes,
    pub(super) tree: Scroll,
    /// The selected agent's own page, if that fills the screen.
    pub(super) page: Option<Scroll>,
}

/// The part of a list that is on the screen.
#[derive(Clone, Copy, Default)]
pub struct Scroll {
    pub top: usize,
    /// The columns that are out of sight to the left.
    pub left: usize,
    /// The lines that there was room for when it was last drawn.
    pub height: usize,
}

impl View {
    pub fn new(title: String, follower: Follower) -> Self {
        Self {
            title,
            follower,
            now: SystemTime::now(),
            rows: Vec::new(),
            feed: VecDeque::new(),
            showing: Showing::default(),
            selected: None,
            changes: Changes::default(),
            tree: Scroll::default(),
            page: None,
        }
    }

    /// Takes in what the logs have gained.
    pub fn refresh(&mut self) -> Result<()> {
        self.feed.extend(self.follower.read_on(|event| !event.is_routine())?);
        self.feed.drain(..self.feed.len().saturating_sub(FEED));
        self.now = SystemTime::now();
        self.rows = rows(&self.follower, self.showing, self.now);
        if self.position().is_none() {
            self.selected = None;
            self.page = None;
        }
        match self.selected.as_ref().and_then(|who| Some((self.follower.session(&who.session)?, who))) {
            Some((followed, who)) => self.changes.keep_up(followed, who),
            None => self.changes.clear(),
        }
        Ok(())
    }

    /// Whether a refresh will soon have more to show.
    pub fn is_waiting(&self) -> bool {
        self.changes.are_awaited()
    }

    /// The number of the selected row.
    pub(super) fn position(&self) -> Option<usize> {
        let who = self.selected.as_ref()?;
        self.rows.iter().position(|row| row.who == *who)
    }

    pub(super) fn selected_row(&self) -> Option<&Row> {
        self.rows.get(self.position()?)
    }

    /// Acts on a key. What it brings into view is read at the next refresh.
    pub fn press(&mut self, key: Key) {
        match (key, self.page) {
            (Key::Back, Some(_)) | (Key::Open, Some(_)) => self.page = None,
            (Key::Back, None) => self.selected = None,
            (Key::Open, None) => {
                self.select(self.position().unwrap_or(0));
                self.page = Some(Scroll::default());
            }
            (Key::NextMarked, _) => self.select_next_marked(),
            (Key::ToggleEnded, Some(_)) => {}
            (Key::ToggleEnded, None) => {
                self.showing = if self.showing == Showing::All { Showing::Running } else { Showing::All };
            }
            (Key::Left | Key::Right, None) => {}
            (Key::Left, Some(page)) => {
                self.page = Some(Scroll { left: page.left.saturating_sub(SIDESTEP), ..page })
            }
            (Key::Right, Some(page)) => self.page = Some(Scroll { left: page.left + SIDESTEP, ..page }),
            (_, Some(page)) => self.page = Some(Scroll { top: moved(page.top, key, page.height), ..page }),
            (Key::Down, None) if self.selected.is_none() => self.select(self.tree.top),
            (_, None) => self.select(moved(self.position().unwrap_or(self.tree.top), key, self.tree.height)),
        }
    }

    fn select(&mut self, position: usize) {
        self.selected = self.rows.get(position).or(self.rows.last()).map(|row| row.who.clone());
    }

    fn select_next_marked(&mut self) {
        let start = self.position().map_or(0, |position| position + 1);
        let mut round = (start..self.rows.len()).chain(0..start);
        if let Some(next) = round.find(|at| self.rows[*at].tone != Tone::Plain) {
            self.select(next);
            if let Some(page) = &mut self.page {
                *page = Scroll::default();
            }
        }
    }
}

/// Where a key that moves leads from `position`. It may be past the end.
fn moved(position: usize, key: Key, page: usize) -> usize {
    match key {
        Key::Up => position.saturating_sub(1),
        Key::Down => position.saturating_add(1),
        Key::PageUp => position.saturating_sub(page),
        Key::PageDown => position.saturating_add(page),
        Key::First => 0,
        Key::Last => usize::MAX,
        Key::Left | Key::Right | Key::Open | Key::Back | Key::NextMarked | Key::ToggleEnded => position,
    }
}

impl Scroll {
    /// Fits a list of `length` lines into `height`, with the line `wanted` in sight.
    pub fn fit(&mut self, length: usize, height: usize, wanted: Option<usize>) {
        self.height = height;
        if let Some(wanted) = wanted {
            self.top = self.top.max((wanted + 1).saturating_sub(height)).min(wanted);
        }
        self.top = self.top.min(length.saturating_sub(height));
    }
}
