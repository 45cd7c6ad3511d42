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

use serde_json::{Value, json};

use super::{Client, Model, Scripts, Seen, Terminal, claude, offline};

/// A running client. It is a [`Terminal`] too.
pub struct Live<'a> {
    terminal: Terminal<'a>,
    scripts: Arc<Scripts>,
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
            steer(&Live { terminal, scripts });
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

    /// Waits until the conversation that plays `script` has been shown `text`, and returns all it was shown.
    #[track_caller]
    pub fn hears(&self, script: &str, text: &str) -> Seen {
        let has_heard = || self.scripts.seen().get(script).is_some_and(|seen| seen.all().contains(text));
        self.until(&format!("{script} to hear {text:?}"), has_heard);
        self.scripts.seen().remove(script).unwrap()
    }
}

impl<'a> Deref for Live<'a> {
    type Target = Terminal<'a>;

    fn deref(&self) -> &Self::Target {
        &self.terminal
    }
}
