//! Writes settled steps to the logs. Each goes to its author's session, whichever session came upon it.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::Result;

use super::notes::tell_of_breaches;
use crate::contract::{Chain, Holder};
use crate::engine::{Engine, notices};
use crate::history::{Author, Moment, News, Source, Step};
use crate::ids::{AgentId, SessionId};
use crate::journal::entry::{CallRef, Change, Entry, Fact, NotSeen, Observed};
use crate::journal::store::Session;
use crate::journal::{Journal, Mask};

/// One session's log, as news is written to it.
struct Recipient<'a> {
    engine: &'a Engine<'a>,
    journal: &'a Journal,
    /// The folder that the paths in its log start from.
    project: &'a Path,
}

/// Steps that go into one entry.
struct Batch<'s> {
    first: &'s Step,
    changes: Vec<Change>,
}

impl Engine<'_> {
    /// Writes every step whose author is settled to its session's log.
    pub(in crate::engine) fn publish(&self) -> Result<()> {
        self.history().conclude(&|_| false, |news| self.deliver(news))
    }

    /// Like [`Self::publish`], for an agent that is about to be reported on. What it may have changed
    /// does not wait for other agents' calls.
    pub(in crate::engine) fn publish_for(&self, agent: &AgentId) -> Result<()> {
        let reported = self.author(agent, None);
        self.history().conclude(&|author| author.is_same_agent(&reported), |news| self.deliver(news))
    }

    fn deliver(&self, news: &News) -> Result<()> {
        let own = self.journal.session();
        let involved =
            news.steps.iter().flat_map(Step::suspects).chain(news.unseen.iter().map(|it| &it.author));
        let mut names: BTreeSet<&SessionId> = involved.map(|author| &author.session).collect();
        names.insert(&own.name);
        for name in names {
            let session = own.project.session_named(name.clone());
            let was_sealed = session.is_sealed();
            let other;
            let (journal, project) = if *name == own.name {
                (&self.journal, self.workspace.project().to_owned())
            } else {
                // A session that has been pruned has no log to tell.
                let Some(project) = project_of(&session) else { continue };
                other = Journal::on_disk(session, Some(&project))?;
                (&other, project)
            };
            Recipient { engine: self, journal, project: &project }.take(news)?;
            if was_sealed {
                journal.lock()?.seal()?;
            }
        }
        Ok(())
    }
}

impl Recipient<'_> {
    fn take(&self, news: &News) -> Result<()> {
        for batch in self.batches(&news.steps) {
            self.write(batch.first, batch.changes)?;
        }
        for unseen in news.unseen.iter().filter(|unseen| self.has(&unseen.author)) {
            let Author { agent, call, command, .. } = unseen.author.clone();
            let fact = Fact::NotSeen(NotSeen { call, command, reason: unseen.reason.clone() });
            let chain = self.chain_of(&agent);
            self.journal.lock()?.commit(Entry::new(&agent, fact).under(&chain), &Mask::of(&chain))?;
        }
        Ok(())
    }

    fn has(&self, author: &Author) -> bool {
        author.session == self.journal.session().name
    }

    /// The steps that belong in this log, by who made them. Each file's stay in order.
    fn batches<'s>(&self, steps: &'s [Step]) -> Vec<Batch<'s>> {
        let session = self.journal.session();
        let is_publisher = session.name == self.engine.journal.session().name;
        let began = began(session);
        let belongs = |step: &&Step| match step.source {
            Source::Outside => is_publisher && step.at.at_the_latest() >= began,
            _ => step.suspects().any(|author| self.has(author)),
        };
        let mut batches: Vec<Batch> = Vec::new();
        // The file of the last step, and the batch that it went into.
        let mut last = None;
        for step in steps.iter().filter(belongs) {
            let earliest = match last {
                Some((file, at)) if file == &step.file => at,
                _ => 0,
            };
            let is_alike = |batch: &Batch| {
                batch.first.source == step.source && batch.first.suspects().eq(step.suspects())
            };
            let at = match batches[earliest..].iter().position(is_alike) {
                Some(found) => earliest + found,
                None => {
                    batches.push(Batch { first: step, changes: Vec::new() });
                    batches.len() - 1
                }
            };
            batches[at].changes.push(step.as_change(self.project));
            last = Some((&step.file, at));
        }
        for batch in &mut batches {
            excuse_passing_files(&mut batch.changes);
        }
        batches
    }

    /// Writes one entry, for changes that are known in the same way as `like`.
    fn write(&self, like: &Step, changes: Vec<Change>) -> Result<()> {
        let fact = match &like.author {
            Some(author) => return self.write_authored(author, like.source, changes),
            None if like.source == Source::Outside => Fact::Outside { changes },
            None => {
                let candidates: Vec<_> = like.candidates.iter().map(|author| self.name_of(author)).collect();
                notices::of_breaches(self.journal, &candidates, &changes)?;
                let calls =
                    like.candidates.iter().filter_map(|it| Some((self.name_of(it), it.call.clone()?)));
                let candidate_calls = calls.collect();
                Fact::Observed(Observed { changes, candidates, candidate_calls, ..Observed::default() })
            }
        };
        self.journal.lock()?.commit(Entry::new(&AgentId::main(), fact), &Mask::default())
    }

    fn write_authored(&self, author: &Author, source: Source, changes: Vec<Change>) -> Result<()> {
        let Author { agent, call, command, .. } = author.clone();
        let chain = self.chain_of(&agent);
        tell_of_breaches(self.journal, &self.engine.workspace, &agent, &chain, &changes)?;
        notices::of_breaches(self.journal, std::slice::from_ref(&agent), &changes)?;

        let mut locked = self.journal.lock()?;
        // Files that a script wrote count towards `max_files` too.
        if let Ok(Some(mut tally)) = self.journal.tally(&agent) {
            tally.files.extend(changes.iter().map(|change| change.path.clone()));
            locked.save_tally(&agent, &tally)?;
        }
        let fact = if source == Source::Kernel {
            Fact::KernelSaw { call: CallRef { id: call, tool: "Bash".into() }, changes }
        } else {
            Fact::Observed(Observed { call, command, changes, ..Observed::default() })
        };
        locked.commit(Entry::new(&agent, fact).under(&chain), &Mask::of(&chain))
    }

    /// An agent's own links, if they can be had. Its changes are recorded either way.
    fn chain_of(&self, agent: &AgentId) -> Chain {
        let binding = self.journal.binding(agent).ok().flatten();
        let links = binding.and_then(|binding| self.journal.links(&binding, self.project).ok());
        let chain = self.engine.workspace.chain(Holder::Subagent, links.unwrap_or_default());
        Chain { project: self.project.into(), ..chain }
    }

    /// An agent of another session is named with that session.
    fn name_of(&self, author: &Author) -> AgentId {
        if self.has(author) {
            author.agent.clone()
        } else {
            AgentId::new(format!("{}/{}", author.session, author.agent))
        }
    }
}

/// A file that one command makes and removes again is its temporary file, and no breach.
fn excuse_passing_files(changes: &mut [Change]) {
    for steps in changes.chunk_by_mut(|one, next| one.path == next.path) {
        let was_absent = steps.first().is_some_and(|first| first.before.is_none());
        if was_absent && steps.last().is_some_and(|last| last.after.is_none()) {
            for step in steps {
                step.breach = None;
            }
        }
    }
}

/// The folder that a session started in.
pub fn project_of(session: &Session) -> Option<PathBuf> {
    session.log().first(1).pop()?.project()
}

/// When a session's log was begun, as nearly as the file system says.
pub fn began(session: &Session) -> Moment {
    let made = session.folder.metadata().and_then(|folder| folder.created());
    made.map(Moment::from).unwrap_or_default()
}
