//! Answers the kernel's questions from a contract, with the same judge and log as the hook.

mod allowances;
mod ledger;

use std::collections::BTreeSet;
use std::convert::Infallible;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow};
use rustix::io::Errno;

use super::Job;
use super::linux::{self, Answer, Caller, Descriptors, Filter, Gate, Launch, Place, Request};
use crate::analysis::{Context, Workspace, beneath};
use crate::contract::{Chain, Terms};
use crate::effect::{Class, Guard, Target};
use crate::judge::{Code, Denial, judge_make_dir, judge_read, judge_write};
use allowances::Allowances;
use ledger::Ledger;

/// Runs the job's command confined, and exits as it does. It returns only an error.
pub fn run(job: Job) -> Result<Infallible> {
    linux::probe::prerequisites().map_err(|reason| anyhow!("cannot confine the command: {reason}"))?;
    let Job { command, workspace, mut chain, journal, agent, call, run } = job;
    if !chain.restricts() {
        // Even under a contract with no terms, the key and the protected paths are closed.
        chain.links.push(crate::contract::Link::new(
            crate::contract::Source::File,
            Terms { max_calls: Some(0), ..Terms::default() },
            workspace.project(),
        ));
    }
    let (allowances, descriptors) = (Allowances::new(&workspace, &chain), Descriptors::inherited()?);
    let launch =
        Launch { command, filter: Filter::new(), wall: allowances.wall(&workspace, &chain, &descriptors)? };
    let ledger = Ledger::open(journal, agent, call, run, &chain)?;
    linux::run(
        launch,
        descriptors,
        Warden { workspace: &workspace, chain: &chain, allowances, ledger, provisional: BTreeSet::new() },
    )
}

struct Warden<'a> {
    workspace: &'a Workspace,
    chain: &'a Chain,
    allowances: Allowances,
    ledger: Ledger,
    /// Temporary files and folders outside the scope, which must be renamed into it or removed.
    provisional: BTreeSet<PathBuf>,
}

/// Why a call fails. Without a denial it fails unremarked, as programs expect it may.
type Ruling = Result<(), Option<Denial>>;

impl Gate for Warden<'_> {
    fn answer(&mut self, request: &Request, caller: &Caller) -> Answer {
        let Err(denial) = self.rule(request) else { return Answer::Proceed };
        if let Some(denial) = denial {
            let program = caller
                .program()
                .map_or("the command".into(), |name| format!("`{}`", crate::text::plain(&name)));
            self.ledger.refuse(&Denial { detail: program + &denial.detail, ..denial });
        }
        Answer::Fail(Errno::ACCESS)
    }

    fn unreadable(&mut self) -> Answer {
        self.ledger.refuse(&Denial::new(
            Code::Opaque,
            "a process has closed its memory to sdc, so the files that it names cannot be checked.",
        ));
        Answer::Fail(Errno::ACCESS)
    }

    fn settle(&mut self, last: bool) {
        for path in std::mem::take(&mut self.provisional)
            .into_iter()
            .filter(|path| path.symlink_metadata().is_ok())
            .collect::<Vec<_>>()
        {
            if !last {
                self.provisional.insert(path);
            } else if let Err(denial) =
                judge_write(&self.workspace.link_target(&path), "the command", self.chain)
            {
                let _ = std::fs::remove_file(&path).or_else(|_| std::fs::remove_dir_all(&path));
                self.ledger
                    .refuse(&denial.advice("It was taken for a temporary file, and has been removed."));
            }
        }
        self.ledger.record_changes();
    }
}

impl Warden<'_> {
    fn target(&self, place: &Place) -> Target {
        self.workspace.resolved(&place.written, place.real.clone())
    }

    fn rule(&mut self, request: &Request) -> Ruling {
        match request {
            Request::Read(place) => self.read(self.target(place)),
            Request::Write { place, private } if !place.exists => {
                self.create(self.target(place), false, *private)
            }
            Request::MakeDir(place) => self.create(self.target(place), true, false),
            Request::Create(place) => self.create(self.target(place), false, false),
            Request::Write { place, .. } => self.write(self.target(place), false),
            Request::Change(place) | Request::Remove(place) => {
                self.write(self.target(place), is_folder(&place.real))
            }
            Request::Link { from, to } => {
                // A second name for a file is a way to change it, so the file must be in scope too.
                self.write(self.target(from), false)?;
                self.create(self.target(to), false, false)
            }
            Request::Rename { from, to, swap } => {
                self.rename(from, to)?;
                if *swap { self.rename(to, from) } else { Ok(()) }
            }
        }
    }

    fn read(&self, target: Target) -> Ruling {
        let inside =
            target.real.starts_with(self.workspace.root()) || target.foreign || target.placed != target.real;
        let is_gits = || {
            self.workspace.git_dir().is_some_and(|git| target.real.starts_with(git))
                || target.real.ends_with(".git")
                || target.real.ends_with(".gitignore")
        };
        let chain =
            if !inside && allowances::is_system(&target.real) { &self.allowances.system } else { self.chain };
        // Outside the project, and for git's own files, only `forbid` holds, so that programs still load.
        let refused = chain.forbids(&target)
            || (inside
                && chain.any(|terms| terms.read.is_some())
                && !is_gits()
                && !self.is_provisional(&target.real)
                && !chain.may_read(&self.workspace.as_side_effect(target.clone())));
        if !refused || is_folder(&target.real) {
            Ok(())
        } else {
            judge_read(&target, "", chain).map_err(Some)
        }
    }

    fn is_provisional(&self, path: &Path) -> bool {
        !self.provisional.is_empty() && path.ancestors().any(|above| self.provisional.contains(above))
    }

    fn write(&mut self, target: Target, folder: bool) -> Ruling {
        let guarded = matches!(target.class, Class::Key | Class::Protected | Class::Plugin)
            || self.chain.forbids(&target);
        let is_gits = self.workspace.git_dir().is_some_and(|git| target.real.starts_with(git));
        if !guarded && is_gits && self.chain.any(Terms::are_read_only) && target.real.ends_with("index.lock")
        {
            // `git status` tries to refresh the index, and does without.
            return Err(None);
        }
        let is_open = self.is_provisional(&target.real)
            || self.allowances.is_cache(&target.real)
            || (is_gits && !self.chain.any(Terms::are_read_only));
        if !guarded && is_open {
            return Ok(());
        }
        let target = self.workspace.as_side_effect(target);
        let judge = if folder { judge_make_dir } else { judge_write };
        judge(&target, "", self.chain).map_err(Some)?;
        if !folder && matches!(target.class, Class::Ordinary | Class::Skill) {
            self.ledger.keep(&target.real);
        }
        Ok(())
    }

    fn create(&mut self, target: Target, folder: bool, private: bool) -> Ruling {
        let real = target.real.clone();
        match self.write(target, folder) {
            Err(Some(denial)) if denial.code == Code::OutOfScopeWrite => {
                if folder && self.allowances.leads_to_cache(&real, self.workspace) {
                    return Ok(());
                }
                if !allowances::is_temporary(&real, folder, private, self.workspace, self.chain) {
                    return Err(Some(denial));
                }
                self.provisional.insert(real);
                Ok(())
            }
            ruling => ruling,
        }
    }

    fn rename(&mut self, from: &Place, to: &Place) -> Ruling {
        let (folder, old, new) = (is_folder(&from.real), self.target(from), self.target(to));
        self.write(old.clone(), folder)?;
        if to.exists { self.write(new.clone(), folder) } else { self.create(new.clone(), folder, false) }?;
        let context = Context {
            workspace: self.workspace,
            cwd: self.workspace.project(),
            guard: self.chain,
            habits: Default::default(),
        };
        // Under another name, a forbidden file could be read.
        let open = context.is_open_throughout(&old)
            && context.is_open_throughout(&new)
            && !self.chain.any(Terms::forbid_paths);
        let entries = (folder && !open).then(|| beneath(&from.real)).into_iter().flatten();
        entries.filter(|entry| !entry.kind.is_dir()).try_for_each(|entry| {
            self.write(context.below(&old, &entry.below), false)?;
            self.write(context.below(&new, &entry.below), false)
        })
    }
}

fn is_folder(real: &Path) -> bool {
    real.symlink_metadata().is_ok_and(|found| found.is_dir())
}
