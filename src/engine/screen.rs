//! Takes out of a tool's result what the agent may not see.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde_json::Value;
use serde_json::value::RawValue;

use super::after::Review;
use super::binding::Held;
use super::{Caller, Engine, Host};
use crate::analysis::Workspace;
use crate::analysis::call::Work;
use crate::contract::Chain;
use crate::effect::Guard;
use crate::judge::TextRules;
use crate::text::count;

#[derive(Default)]
pub(super) struct Screened {
    /// The result to show, if it is not the tool's own.
    pub output: Option<Value>,
    /// What the agent is told was taken out.
    pub notes: Vec<String>,
}

/// Says whether the files that a search names may be read.
pub struct Readable<'a> {
    workspace: &'a Workspace,
    chain: &'a Chain,
    cwd: &'a Path,
    searched: PathBuf,
    known: HashMap<String, Option<bool>>,
}

impl Engine<'_> {
    /// Only links that are enforced take anything out.
    pub(super) fn screen(&self, caller: &Caller, review: &Review, held: &Held) -> Result<Screened> {
        let chain = held.chain.enforced();
        let Some(raw) = review.result.output else { return Ok(Screened::default()) };
        if review.has_leaked() {
            let output = withheld(self.host, raw, "the contract does not allow this call");
            return Ok(Screened { output, notes: Vec::new() });
        }
        let searched = match &review.call.call.work {
            Work::Search { path } if chain.restricts() => Some(self.workspace.absolute(&caller.cwd, path)),
            _ => None,
        };
        if searched.is_none() && !chain.limits_text() {
            return Ok(Screened::default());
        }

        let mut output: Value = serde_json::from_str(raw.get())?;
        let mut notes = Vec::new();
        // A single file was judged as a read, and its lines do not start with its name.
        if let Some(searched) = searched.filter(|path| !path.is_file()) {
            let mut readable = Readable {
                workspace: &self.workspace,
                chain: &chain,
                cwd: &caller.cwd,
                searched,
                known: HashMap::new(),
            };
            match self.host.filter_search(&mut output, &mut readable) {
                Some(0) => {}
                Some(lines) => {
                    notes.push(format!(
                        "sdc withheld {} from files that this task may not read.",
                        count(lines, "line")
                    ));
                }
                None => {
                    let output = withheld(self.host, raw, "sdc could not check this result");
                    return Ok(Screened { output, notes });
                }
            }
        }
        if let Ok(rules) = TextRules::of(&chain) {
            let mut masked = 0;
            edit_texts(self.host, &mut output, &mut |text| masked += rules.mask(text));
            if masked > 0 {
                notes
                    .push(format!("sdc masked {} of forbidden text in this result.", count(masked, "piece")));
            }
        }
        Ok(Screened { output: if notes.is_empty() { None } else { Some(output) }, notes })
    }
}

impl Readable<'_> {
    /// Whether the file called `name` may be read, if there is such a file.
    pub fn existing(&mut self, name: &str) -> Option<bool> {
        if let Some(known) = self.known.get(name) {
            return *known;
        }
        let bases = [self.cwd, self.workspace.project(), &self.searched];
        let file = bases.iter().map(|base| base.join(name)).find(|path| path.is_file());
        let may_read = file.map(|file| self.chain.may_read(&self.workspace.target(&file)));
        self.known.insert(name.into(), may_read);
        may_read
    }

    /// Whether a file called `name` may be read, even if it has gone.
    pub fn named(&mut self, name: &str) -> bool {
        self.existing(name)
            .unwrap_or_else(|| self.chain.may_read(&self.workspace.target(&self.cwd.join(name))))
    }
}

/// A result with all its text replaced.
pub fn withheld(host: &dyn Host, output: &RawValue, reason: &str) -> Option<Value> {
    let mut output: Value = serde_json::from_str(output.get()).ok()?;
    edit_texts(host, &mut output, &mut |text| {
        if !text.is_empty() {
            *text = format!("[withheld: {reason}]");
        }
    });
    Some(output)
}

fn edit_texts(host: &dyn Host, value: &mut Value, edit: &mut dyn FnMut(&mut String)) {
    match value {
        Value::String(text) => edit(text),
        Value::Array(items) => {
            for item in items {
                edit_texts(host, item, edit);
            }
        }
        Value::Object(members) => {
            for (name, member) in members {
                if !host.is_shape(name) {
                    edit_texts(host, member, edit);
                }
            }
        }
        _ => {}
    }
}
