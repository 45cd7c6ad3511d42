//! `sdc watch`.

use std::io::{BufWriter, IsTerminal, Write};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, bail};
use ratatui::DefaultTerminal;
use ratatui::crossterm::event::{self, KeyCode, KeyEvent, KeyModifiers};
use rustix::event::{PollFd, PollFlags, Timespec};
use signal_hook::consts::{SIGINT, SIGTERM};

use crate::cli::{Outcome, complain, here, status};
use crate::clock;
use crate::journal::store::Store;
use crate::report::live::{Follower, Key, View};

/// How often the logs are looked at.
const TICK: Duration = Duration::from_millis(250);
/// The same while a diff is being made.
const SHORT_TICK: Duration = Duration::from_millis(40);

/// Follow every agent of this project, live
///
/// Shows each session's delegation tree, a feed of denials and breaches, and the diff of the agent that you
/// select. Off a terminal it prints a line for each event.
#[derive(clap::Args)]
#[command(after_help = EXAMPLES)]
pub struct Args {
    /// Leave out sessions that have been quiet since before: 30m, 2h, 7d, a date or an RFC 3339 time
    #[arg(long, value_name = "WHEN", default_value = "12h", value_parser = clock::parse_since)]
    since: SystemTime,
    /// Print a line for each event so far, and exit
    #[arg(long)]
    once: bool,
}

const EXAMPLES: &str = "\
Examples:
  sdc watch                     In a second pane, beside your agents
  sdc watch | grep ' denied '   Each denial as it happens

Keys: up and down (or k and j) select, enter opens the diff, esc goes back, n goes to the next agent with a
denial or a breach, r hides those that have ended, q quits.";

impl Args {
    pub fn run(self) -> Outcome {
        let workspace = here()?;
        let follower = Follower::new(Store::locate()?.project_around(&workspace), self.since);
        let can_draw =
            std::io::stdout().is_terminal() && std::env::var_os("TERM").is_none_or(|term| term != "dumb");
        if self.once {
            print_once(follower)?;
        } else if can_draw {
            let title = workspace.root().file_name().unwrap_or_default().to_string_lossy();
            show(View::new(title.into(), follower))?;
        } else {
            print_as_they_come(follower)?;
        }
        Ok(status(true))
    }
}

/// Prints the events that are new, and returns why some logs could not be read.
fn print_news(follower: &mut Follower) -> Result<Vec<String>> {
    let mut out = BufWriter::new(std::io::stdout().lock());
    for event in follower.read_on(|_| true)? {
        writeln!(out, "{event}")?;
    }
    out.flush()?;
    Ok(follower.sessions.iter().filter_map(|followed| followed.problem.clone()).collect())
}

fn print_once(mut follower: Follower) -> Result<()> {
    let problems = print_news(&mut follower)?;
    if !problems.is_empty() {
        bail!(problems.join("\n"));
    }
    Ok(())
}

fn print_as_they_come(mut follower: Follower) -> Result<()> {
    let mut told = Vec::new();
    loop {
        let problems = print_news(&mut follower)?;
        for problem in problems.iter().filter(|problem| !told.contains(*problem)) {
            complain(format_args!("sdc: {problem}"));
        }
        told = problems;
        std::thread::sleep(TICK);
        if has_no_reader() {
            return Ok(());
        }
    }
}

/// Whether standard output is a pipe that was closed, as by `head`. A write would say so, but may be hours off.
fn has_no_reader() -> bool {
    let stdout = std::io::stdout();
    let mut pipe = [PollFd::new(&stdout, PollFlags::OUT)];
    let is_polled = rustix::event::poll(&mut pipe, Some(&Timespec::default())).is_ok();
    is_polled && pipe[0].revents().intersects(PollFlags::ERR | PollFlags::HUP)
}

fn show(mut view: View) -> Result<()> {
    // Without this, a signal would leave the terminal raw and on its second screen.
    let is_ended = Arc::new(AtomicBool::new(false));
    for signal in [SIGINT, SIGTERM] {
        signal_hook::flag::register(signal, Arc::clone(&is_ended))?;
    }
    let mut terminal = ratatui::try_init().context("cannot take over the terminal")?;
    let outcome = interact(&mut view, &mut terminal, &is_ended);
    ratatui::restore();
    outcome
}

fn interact(view: &mut View, terminal: &mut DefaultTerminal, is_ended: &AtomicBool) -> Result<()> {
    while !is_ended.load(Ordering::Relaxed) {
        view.refresh()?;
        terminal.draw(|frame| view.draw(frame))?;
        // Keys that have piled up are all taken before the next diff is made.
        let mut patience = if view.is_waiting() { SHORT_TICK } else { TICK };
        while event::poll(patience)? {
            patience = Duration::ZERO;
            let Some(pressed) = event::read()?.as_key_press_event() else { continue };
            if quits(pressed) {
                return Ok(());
            }
            if let Some(key) = meaning(pressed.code) {
                view.press(key);
            }
        }
    }
    Ok(())
}

fn quits(pressed: KeyEvent) -> bool {
    let is_interrupt =
        pressed.code == KeyCode::Char('c') && pressed.modifiers.contains(KeyModifiers::CONTROL);
    is_interrupt || pressed.code == KeyCode::Char('q')
}

fn meaning(code: KeyCode) -> Option<Key> {
    Some(match code {
        KeyCode::Up | KeyCode::Char('k') => Key::Up,
        KeyCode::Down | KeyCode::Char('j') => Key::Down,
        KeyCode::Left | KeyCode::Char('h') => Key::Left,
        KeyCode::Right | KeyCode::Char('l') => Key::Right,
        KeyCode::PageUp | KeyCode::Char('b') => Key::PageUp,
        KeyCode::PageDown | KeyCode::Char(' ') => Key::PageDown,
        KeyCode::Home | KeyCode::Char('g') => Key::First,
        KeyCode::End | KeyCode::Char('G') => Key::Last,
        KeyCode::Enter => Key::Open,
        KeyCode::Esc => Key::Back,
        KeyCode::Char('n') => Key::NextMarked,
        KeyCode::Char('r') => Key::ToggleEnded,
        _ => return None,
    })
}
