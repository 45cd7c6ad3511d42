//! No agent excuses its own strays by having git ignore them.
//!
//! What git ignores is open to scripts. So while a restricted agent's command runs, a file counts as
//! ignored only if it would be without that agent's changes to the rules. Well-known build folders are
//! not in question, since adding `target/` to a `.gitignore` and then building is honest work.

use std::cell::RefCell;
use std::collections::{BTreeMap, HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::Result;
use serde::{Deserialize, Serialize};

use super::commands::{Span, Standing};
use super::scope::{Permission, Scopes};
use super::snapshot::{Content, Entry, Snapshot};
use super::step::{Moment, Source, Step};
use super::store::History;
use super::tree::Tree;
use crate::analysis::{Ignores, Workspace};
use crate::effect::Class;
use crate::{files, text};

const GITIGNORE: &str = ".gitignore";

/// The ignore rules without some agents' changes.
#[derive(Default)]
pub struct TrustedRules {
    ignores: Ignores,
    /// Each file of rules that has been asked for.
    files: RefCell<HashMap<PathBuf, Vec<u8>>>,
}

impl TrustedRules {
    /// Whether they ignore a file in one of the workspace's checkouts. `trusted` gives the content that
    /// counts for a file of rules.
    pub fn ignore(&self, workspace: &Workspace, real: &Path, trusted: &dyn Fn(&Path) -> Vec<u8>) -> bool {
        let Some(top) = workspace.checkout_of(real) else { return false };
        let read =
            |file: &Path| self.files.borrow_mut().entry(file.into()).or_insert_with(|| trusted(file)).clone();
        self.ignores.is_excluded_by(top, real.strip_prefix(top).unwrap_or(real), workspace.git_dir(), &read)
    }
}

impl History<'_> {
    /// The `rules` of an ignore file, with the steps that `is_distrusted` picks taken back.
    pub fn rules_without(&self, file: &Path, rules: &[u8], is_distrusted: impl Fn(&Step) -> bool) -> Vec<u8> {
        let lines_of =
            |content: &[u8]| content.split(|byte| *byte == b'\n').map(Vec::from).collect::<Vec<_>>();
        let mut lines = lines_of(rules);
        for step in self.steps(file).unwrap_or_default().iter().rev() {
            // A cache that ignores itself makes such a file. Where that is a breach, one is enough.
            let is_flagged_as_a_whole = step.before.is_none() && step.breach.is_some();
            if is_flagged_as_a_whole || !is_distrusted(step) {
                continue;
            }
            let [before, after] = [&step.before, &step.after].map(|version| {
                lines_of(&version.as_ref().and_then(|it| self.kept().get(it).ok()).unwrap_or_default())
            });
            lines.retain(|line| before.contains(line) || !after.contains(line));
            // A line such as `!keep.log` may have been taken out.
            lines.extend(before.into_iter().filter(|line| line.starts_with(b"!") && !after.contains(line)));
        }
        lines.join(&b'\n')
    }
}

/// A file of rules that no comparison covers: `.git/info/exclude`, or the user's own.
#[derive(Clone, PartialEq, Serialize, Deserialize)]
struct Uncompared {
    changed: Option<Moment>,
    /// What it held when it had last changed with no restricted command running.
    trusted: String,
}

/// The rules as one comparison trusts them.
pub(super) struct Distrust<'d> {
    history: &'d History<'d>,
    /// The restricted commands that have run, or are about to.
    commands: &'d [&'d Span],
    scopes: Scopes<'d>,
    /// From the last snapshot: the names of its folders, and its ignore files.
    folders: HashSet<Vec<u8>>,
    ignore_files: Vec<Entry>,
    uncompared: RefCell<BTreeMap<String, Uncompared>>,
    rules: TrustedRules,
}

impl<'d> Distrust<'d> {
    /// None if no command is restricted.
    pub fn of(
        history: &'d History<'d>,
        commands: &'d [&'d Span],
        tree: &Tree,
        old: &Snapshot,
    ) -> Result<Option<Self>> {
        if commands.is_empty() {
            return Ok(None);
        }
        let record = tree.folder.join("excludes");
        let known: BTreeMap<String, Uncompared> = files::read_replaceable(&record)?.unwrap_or_default();
        let folders = old.entries.iter().filter(|entry| entry.content == Content::Folder);
        let ignore_files = old.entries.iter().filter(|entry| entry.name.ends_with(GITIGNORE.as_bytes()));
        let distrust = Self {
            history,
            commands,
            scopes: Scopes::new(history.workspace),
            folders: folders.map(|entry| entry.name.clone()).collect(),
            ignore_files: ignore_files.cloned().collect(),
            uncompared: RefCell::new(known.clone()),
            rules: TrustedRules::default(),
        };
        // Any question reads the files that hold for the whole checkout, so they are known for next time.
        distrust.is_ignored_all_the_same(history.workspace.checkout());
        if *distrust.uncompared.borrow() != known {
            files::replace(&record, &serde_json::to_vec(&distrust.uncompared)?)?;
        }
        Ok(Some(distrust))
    }

    /// Whether a file or folder is ignored by distrusted rules alone, and some command may not write it.
    pub fn is_hidden_stray(&self, real: &Path) -> bool {
        let is_closed_to =
            |span: &&Span| matches!(self.scopes.permission_if_not_ignored(span, real), Permission::Breach(_));
        let workspace = self.history.workspace;
        // Another checkout inside this one is never compared with it.
        workspace.checkout_of(real) == Some(workspace.checkout())
            && workspace.changed_file(real).class == Class::Ignored
            && !self.is_ignored_all_the_same(real)
            && self.commands.iter().any(is_closed_to)
    }

    fn is_ignored_all_the_same(&self, real: &Path) -> bool {
        self.rules.ignore(self.history.workspace, real, &|file| self.trusted(file))
    }

    fn trusted(&self, file: &Path) -> Vec<u8> {
        let changed = file.metadata().ok().as_ref().map(Moment::of_change);
        let may_be_a_commands = changed.is_some_and(|time| self.did_any_run_at(time));
        let now = fs::read(file).unwrap_or_default();
        let below = match file.strip_prefix(self.history.workspace.checkout()) {
            Ok(below) if below.ends_with(GITIGNORE) => below,
            _ => return self.trusted_of_uncompared(file, changed, may_be_a_commands, &now),
        };
        let rules = if may_be_a_commands { self.as_last_compared(below).unwrap_or(now) } else { now };
        self.history.rules_without(file, &rules, |step| match step.source {
            // Its author may not be settled yet.
            Source::Outside => self.did_any_run_at(step.at),
            _ => step.suspects().any(|author| self.commands.iter().any(|it| it.author.is_same_agent(author))),
        })
    }

    fn trusted_of_uncompared(
        &self,
        file: &Path,
        changed: Option<Moment>,
        may_be_a_commands: bool,
        now: &[u8],
    ) -> Vec<u8> {
        let mut uncompared = self.uncompared.borrow_mut();
        let name = text::path::encode(file).into_owned();
        let trusted = match uncompared.get(&name) {
            Some(known) if may_be_a_commands || known.changed == changed => known.trusted.clone(),
            _ => String::from_utf8_lossy(now).into_owned(),
        };
        uncompared.insert(name, Uncompared { changed, trusted: trusted.clone() });
        trusted.into_bytes()
    }

    /// What an ignore file held at the last comparison. None for that of a folder which is new or was not
    /// compared, such as a cache that ignores itself.
    fn as_last_compared(&self, below: &Path) -> Option<Vec<u8>> {
        let Some(entry) = self.ignore_files.iter().find(|entry| entry.path() == below) else {
            let folder = below.parent()?.as_os_str().as_encoded_bytes();
            return self.folders.contains(folder).then(Vec::new);
        };
        let version = self.history.versions(self.history.workspace.checkout(), &[entry]).ok()?.pop()?;
        self.history.kept().get(&version).ok()
    }

    /// What a command has left running does not count, or a build server would void a person's new rules.
    fn did_any_run_at(&self, time: Moment) -> bool {
        let did_run = |span: &&Span| {
            span.standing != Standing::LeftBehind
                && span.start <= time.at_the_latest()
                && span.end.is_none_or(|end| time <= end)
        };
        self.commands.iter().any(did_run)
    }
}
