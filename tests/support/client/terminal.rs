//! A program on a terminal of tmux's, which a test types into and reads.

use std::path::PathBuf;
use std::process::Command;
use std::time::{Duration, Instant};

use super::PATIENCE;
use crate::support::{Sandbox, run};

/// The pane that the program starts in.
const PANE: &str = "%0";

/// A tmux server of the test's own. It ends when this is dropped.
pub struct Terminal<'a> {
    sandbox: &'a Sandbox,
    socket: PathBuf,
}

impl<'a> Terminal<'a> {
    /// Starts `program`, in its own folder and environment. The screen stays after it has exited.
    pub fn start(sandbox: &'a Sandbox, program: &Command, columns: u16, rows: u16) -> Self {
        let folder = tempfile::Builder::new().prefix("tmux").tempdir_in(&sandbox.root).unwrap().keep();
        let terminal = Self { sandbox, socket: folder.join("socket") };
        let mut tmux = terminal.tmux();
        tmux.envs(program.get_envs().filter_map(|(name, value)| Some((name, value?))));
        tmux.current_dir(program.get_current_dir().unwrap_or(&sandbox.project));
        tmux.args(["set-option", "-g", "remain-on-exit", "on", ";", "new-session", "-d"]);
        tmux.args(["-x", &columns.to_string(), "-y", &rows.to_string()]);
        // With more than one word, tmux starts no shell.
        run(tmux.arg("env").arg(program.get_program()).args(program.get_args()), "").ok();
        terminal
    }

    /// The text of every pane, with what has scrolled off.
    pub fn screen(&self) -> String {
        let panes = self.ask(&["list-panes", "-a", "-F", "#{pane_id}"]);
        panes.lines().map(|pane| self.ask(&["capture-pane", "-p", "-J", "-S", "-", "-t", pane])).collect()
    }

    /// What the program's pane shows now. With `colours`, it keeps the escape codes for them.
    pub fn visible(&self, colours: bool) -> String {
        self.ask(&["capture-pane", if colours { "-pe" } else { "-p" }, "-t", PANE])
    }

    /// Presses keys, by tmux's names for them: `Enter`, `Left`, `C-x`, `q`.
    pub fn press(&self, keys: &[&str]) {
        self.ask(&[&["send-keys", "-t", PANE], keys].concat());
    }

    pub fn type_text(&self, text: &str) {
        self.press(&["-l", "--", text]);
    }

    /// Closes the terminal, as when its window is closed.
    pub fn hang_up(&self) {
        self.ask(&["kill-server"]);
    }

    pub fn has_exited(&self) -> bool {
        self.ask(&["display-message", "-p", "-t", PANE, "#{pane_dead}"]).trim() == "1"
    }

    /// Waits until the screen holds `text`, however it is wrapped.
    #[track_caller]
    pub fn shows(&self, text: &str) -> &Self {
        self.until(&format!("{text:?} on the screen"), || unwrapped(&self.screen()).contains(text))
    }

    /// Waits for a condition. If it never holds, the test fails and prints the screen.
    #[track_caller]
    pub fn until(&self, what: &str, mut holds: impl FnMut() -> bool) -> &Self {
        let deadline = Instant::now() + PATIENCE / 2;
        while !holds() {
            assert!(Instant::now() < deadline, "waited in vain for {what}:\n{}", self.screen());
            std::thread::sleep(Duration::from_millis(200));
        }
        self
    }

    fn tmux(&self) -> Command {
        let mut tmux = self.sandbox.command("tmux");
        tmux.env("LANG", "C.UTF-8").args(["-u", "-f", "/dev/null", "-S"]).arg(&self.socket);
        tmux
    }

    fn ask(&self, args: &[&str]) -> String {
        run(self.tmux().args(args), "").stdout
    }
}

impl Drop for Terminal<'_> {
    fn drop(&mut self) {
        self.hang_up();
    }
}

/// The words of a screen, with one space between them.
fn unwrapped(screen: &str) -> String {
    screen.split_whitespace().collect::<Vec<_>>().join(" ")
}
