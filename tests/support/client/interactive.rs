//! The client as people use it: on a terminal.
//!
//! ```ignore
//! Client::new(&sandbox).with_sdc().interact(scripts, |live| {
//!     live.shows("launched");
//!     live.enter("/clear");
//!     live.hears("main", "sdc receipt");
//! });
//! ```

use std::ops::Deref;
use std::sync::Arc;
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use super::{Client, Model, Scripts, Seen, Terminal, claude, offline};
use crate::support::run;

/// How long a new question is left alone.
const SETTLING: Duration = Duration::from_secs(1);
/// How long a key may take to have its effect, before it counts as ignored.
const KEY_PATIENCE: Duration = Duration::from_secs(10);

/// A running client. It is a [`Terminal`] too.
pub struct Live<'a> {
    terminal: Terminal<'a>,
    scripts: Arc<Scripts>,
    client: &'a Client<'a>,
}

impl Client<'_> {
    /// Starts an interactive session with the prompt, in which the model follows `scripts` (see
    /// [`Scripts`]), and ends it when `steer` returns.
    pub fn interact(&self, scripts: Value, steer: impl FnOnce(&Live) + Send) {
        self.skip_onboarding();
        let scripts = Arc::new(Scripts::new(scripts, &self.cwd));
        let responder = Arc::clone(&scripts);
        let mut command = self.command(self.program.clone().unwrap_or_else(claude));
        command.args(&self.args).args(["--", &self.prompt]);
        offline(|| {
            let model = Model::start(move |request| responder.respond(request));
            let terminal = Terminal::start(self.sandbox, command.envs(model.env()), 160, 100);
            steer(&Live { terminal, scripts, client: self });
        });
    }

    fn skip_onboarding(&self) {
        let state = json!({
            "hasCompletedOnboarding": true,
            "customApiKeyResponses": {"approved": [Model::KEY]},
            "projects": {self.sandbox.project.to_str().unwrap(): {"hasTrustDialogAccepted": true}},
        });
        self.sandbox.write(self.sandbox.home.join(".claude.json"), state.to_string());
    }
}

impl Live<'_> {
    /// Types a prompt or a command, and sends it.
    #[track_caller]
    pub fn enter(&self, line: &str) {
        let times_shown = || self.visible(false).matches(line).count();
        let before = times_shown();
        self.type_text(line);
        // An Enter that arrives with the text is taken for part of a paste.
        self.until(&format!("{line:?} in the prompt"), || times_shown() > before);
        self.press(&["Enter"]);
    }

    /// Waits for `question` on the screen, and presses `key` until it has gone. The client ignores keys
    /// for a moment after it has put a question.
    #[track_caller]
    pub fn choose(&self, question: &str, key: &str) {
        let is_asked = || self.visible(false).contains(question);
        self.until(question, is_asked);
        let mut next_press = Instant::now() + SETTLING;
        self.until(&format!("{question:?} to be answered"), || {
            if !is_asked() {
                return true;
            }
            if Instant::now() > next_press {
                self.press(&[key]);
                next_press = Instant::now() + KEY_PATIENCE;
            }
            false
        });
    }

    /// Waits until the conversation that plays `script` has been shown `text`, and returns all it was shown.
    #[track_caller]
    pub fn hears(&self, script: &str, text: &str) -> Seen {
        let has_heard = || self.scripts.seen().get(script).is_some_and(|seen| seen.all().contains(text));
        self.until(&format!("{script} to hear {text:?}"), has_heard);
        self.scripts.seen().remove(script).unwrap()
    }
}

impl Drop for Live<'_> {
    /// A session that was sent to the background runs under a daemon, which outlives the terminal.
    fn drop(&mut self) {
        if self.client.sandbox.home.join(".claude/daemon.log").exists() {
            let program = self.client.program.clone().unwrap_or_else(claude);
            run(self.client.command(program).args(["daemon", "stop", "--any"]), "");
        }
    }
}

impl<'a> Deref for Live<'a> {
    type Target = Terminal<'a>;

    fn deref(&self) -> &Self::Target {
        &self.terminal
    }
}
