//! Compares the tree around unknown commands, records what changed, and tells an agent of its breaches.

use anyhow::Result;

use super::{Held, Hook};
use crate::contract::{Chain, Mode};
use crate::effect::Guard;
use crate::history::{Finding, Watch};
use crate::journal::log::{Change, Kind, Logged, Record};
use crate::journal::store::{Binding, MAIN};
use crate::judge::judge_write;
use crate::text::{clip, plain};

impl Hook<'_> {
    /// A chain whose `forbid` says which files' content is never copied.
    pub(super) fn secrets<'c>(&self, held: &'c Held) -> std::borrow::Cow<'c, Chain> {
        if held.binding.is_some() {
            return std::borrow::Cow::Borrowed(&held.chain);
        }
        let mut chain = held.chain.clone();
        chain.links.extend(self.session.project.standing(&self.workspace, &self.key).links_for(""));
        std::borrow::Cow::Owned(chain)
    }

    /// Looks at the caller's checkout. A failure refuses nothing, and is returned as a warning.
    pub(super) fn observe(
        &self,
        held: &Held,
        always: bool,
        ending: &dyn Fn(&str, &str) -> bool,
    ) -> Option<String> {
        let looked = (always || Watch::exists(&self.session)).then(|| self.look(held, always, ending))?;
        looked.err().map(|error| format!("changes were not observed: {error:#}"))
    }

    fn look(&self, held: &Held, always: bool, ending: &dyn Fn(&str, &str) -> bool) -> Result<()> {
        // What any agent of the session may not read is not copied for another's sake.
        let all = std::cell::LazyCell::new(|| {
            let mut chain = self.secrets(held).into_owned();
            let chains = self
                .session
                .bindings(&self.key)
                .unwrap_or_default()
                .into_iter()
                .filter_map(|binding| self.chain_of(&binding).ok());
            for link in chains.flat_map(|chain| chain.links).filter(|link| link.terms.forbid_paths()) {
                if !chain.links.iter().any(|own| {
                    (&own.terms.forbid, &own.terms.forbid_any) == (&link.terms.forbid, &link.terms.forbid_any)
                }) {
                    chain.links.push(link);
                }
            }
            chain
        });
        let is_secret = |target: &_| all.forbids(target);
        let watch = Watch::lock(&self.session, &self.workspace, &is_secret)?;
        let Some(Finding { changes, candidates, call, command }) = watch.look(always, ending)? else {
            return Ok(());
        };
        let mut record = Record { changes, tool_use_id: call, command, ..Record::new(Kind::Observed, "") };
        match &candidates[..] {
            [agent] if agent == MAIN => return Ok(()),
            [agent] => {
                (record.agent, record.subagent) = (agent.clone(), agent.clone());
                if let Some(binding) = self.session.binding(agent).read::<Binding>(&self.key)? {
                    let chain = self.chain_of(&binding)?;
                    record.contract_id = chain.contract_id().unwrap_or_default().into();
                    self.mark_breaches(&mut record, &chain, binding.mode)?;
                }
            }
            _ => record.candidates = candidates,
        }
        self.count_files(&record)?;
        self.lock()?.append(record)
    }

    /// Marks the record's changes that break the chain, and leaves its agent a note of them.
    pub(super) fn mark_breaches(&self, record: &mut Record, chain: &Chain, mode: Mode) -> Result<()> {
        for change in &mut record.changes {
            let target = self.workspace.side_effect(&Logged::real(&change.path, self.workspace.project()));
            change.breach = judge_write(&target, "", chain).err().map(|denial| denial.code.to_string());
        }
        let breaches: Vec<&Change> = record.changes.iter().filter(|change| change.breach.is_some()).collect();
        let Some(first) = breaches.first().filter(|_| mode == Mode::Enforce) else { return Ok(()) };
        let mut names: Vec<_> =
            breaches.iter().take(10).map(|change| plain(&clip(&change.path, 200)).into_owned()).collect();
        names.extend((breaches.len() > 10).then(|| format!("{} more files", breaches.len() - 10)));
        let agent = shlex::try_quote(&record.agent).unwrap_or_default();
        let note = format!(
            "sdc: BREACH: your command changed {}, outside your contract.\nRun `sdc revert {agent} --out-of-scope` to put that back. \
             Do not use git for it, which could lose others' uncommitted work. Then mention this in your report.",
            names.join(", "),
        );
        self.session.post(&record.agent, &first.path, &note)
    }

    /// Files that a script wrote count towards `max_files` too.
    fn count_files(&self, record: &Record) -> Result<()> {
        let (_lock, file) = (self.lock()?, self.session.tally(&record.agent));
        let Some(mut tally) = file.read::<crate::journal::store::Tally>(&self.key)? else { return Ok(()) };
        tally.files.extend(record.changes.iter().map(|change| change.path.clone()));
        file.write(&tally, &self.key)
    }
}
