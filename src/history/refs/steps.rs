//! Breaks what differs between two looks into steps that each have one author, by the reflogs.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::{Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};

use super::state::State;
use crate::analysis::{Workspace, own_git_dir};
use crate::git::Git;
use crate::journal::entry::{MadeCommit, RefKind, RefMove};

pub const MIRRORS: &str = "refs/remotes/";
/// The end of a reflog that is read.
const REFLOG_BYTES: u64 = 64 << 10;
/// Times that one look asks git for new commits. Further steps are recorded without theirs.
const QUESTIONS: usize = 50;
/// New commits that are recorded for one step.
const COMMITS_LISTED: &str = "--max-count=500";

/// One move, and where it was made.
pub struct Step {
    pub moved: RefMove,
    /// The checkout that is on the branch, or was.
    pub checkout: Option<PathBuf>,
    /// Whether it is what the user or the host does all day in a checkout of their own: a commit,
    /// a pull or a switch, or making and removing an agent's worktree.
    pub is_routine: bool,
}

/// A line of a reflog.
struct Logged {
    from: Option<String>,
    to: Option<String>,
    message: String,
}

struct Finder<'a> {
    before: &'a State,
    now: &'a State,
    workspace: &'a Workspace,
    /// The commits that are not new, or have their step already, with all beneath them.
    known: BTreeSet<String>,
    questions_left: usize,
}

pub fn between(before: &State, now: &State, workspace: &Workspace) -> Vec<Step> {
    let known = before.tips().cloned().chain(fetched_ids(workspace)).collect();
    let mut finder = Finder { before, now, workspace, known, questions_left: QUESTIONS };
    let (mirrors, others): (Vec<_>, Vec<_>) =
        before.moves_to(now).into_iter().partition(|moved| moved.name.starts_with(MIRRORS));
    // What was fetched is not new, so the mirrors come first.
    let mut steps: Vec<Step> = mirrors.into_iter().flat_map(|moved| finder.of_mirror(moved)).collect();
    let pushes_and_fetches = steps.len();
    let mut logged: Vec<_> = others.into_iter().flat_map(|moved| finder.split(moved)).collect();
    // A commit belongs to the step that made it, not to another ref that was then set to it.
    for (moved, message) in &mut logged {
        finder.take_commit_from(message.as_deref(), moved);
    }
    steps.extend(logged.into_iter().map(|(moved, message)| finder.step(moved, message.as_deref())));
    steps.rotate_left(pushes_and_fetches);
    steps
}

impl Finder<'_> {
    /// A mirror that is gone has no reflog to say whether a push or a fetch did it, and stays a `Ref`.
    fn of_mirror(&mut self, moved: RefMove) -> Vec<Step> {
        let mut steps = Vec::new();
        for (mut moved, message) in self.split(moved) {
            match message.as_deref() {
                Some("update by push") => moved.kind = RefKind::Pushed,
                Some(message) if message.starts_with("fetch") || message.starts_with("pull") => {
                    moved.kind = RefKind::Fetched;
                    self.known.extend(moved.to.clone());
                }
                _ => {}
            }
            steps.push(Step { moved, checkout: None, is_routine: false });
        }
        steps
    }

    /// The move's steps with their messages, or the move itself if no reflog accounts for all of it.
    fn split(&self, moved: RefMove) -> Vec<(RefMove, Option<String>)> {
        let mut steps = Vec::new();
        let mut reached = moved.to.clone();
        if let (RefKind::Ref, Some(git_dir)) = (moved.kind, self.workspace.git_dir()) {
            for Logged { from, to, message } in
                reflog(&git_dir.join("logs").join(&moved.name)).into_iter().rev()
            {
                // A branch that was renamed brought its reflog along.
                if to != reached || message.starts_with("Branch: ") {
                    break;
                }
                reached.clone_from(&from);
                if from != to {
                    steps.insert(0, (RefMove { from, to, ..moved.clone() }, Some(message)));
                }
                if reached == moved.from {
                    return steps;
                }
            }
        }
        vec![(moved, None)]
    }

    /// The commonest step needs no question to git: its message is `commit: SUBJECT`.
    fn take_commit_from(&mut self, message: Option<&str>, moved: &mut RefMove) {
        let Some((action, subject)) = message.and_then(|message| message.split_once(": ")) else { return };
        if let Some(id) = &moved.to
            && action.split(' ').next() == Some("commit")
        {
            self.known.insert(id.clone());
            moved.commits.push(MadeCommit { id: id.clone(), subject: subject.into() });
        }
    }

    fn step(&mut self, mut moved: RefMove, message: Option<&str>) -> Step {
        let only_points = message.is_some_and(|message| {
            message.starts_with("reset:")
                || message.starts_with("branch:")
                || message.ends_with("Fast-forward")
        });
        let may_have_commits = match (moved.kind, &moved.to) {
            (RefKind::Ref, _) => moved.name.starts_with("refs/heads/"),
            (RefKind::Head, Some(head)) => !head.starts_with("refs/"),
            _ => false,
        };
        if may_have_commits && !only_points && moved.commits.is_empty() {
            moved.commits = self.new_commits(moved.to.as_deref()).unwrap_or_default();
        }
        let top = match moved.kind {
            RefKind::Head | RefKind::Worktree => Some(moved.name.as_str()),
            _ => self.now.checkout_on(&moved.name).or_else(|| self.before.checkout_on(&moved.name)),
        };
        let is_routine = top.is_some_and(|top| {
            let is_new_or_gone = !self.before.heads.contains_key(top) || !self.now.heads.contains_key(top);
            let overrides =
                message.is_some_and(|message| message.is_empty() || message.starts_with("reset:"));
            if is_new_or_gone { self.workspace.is_hosts_worktree(Path::new(top)) } else { !overrides }
        });
        Step { checkout: top.map(PathBuf::from), is_routine, moved }
    }

    /// The commits up to `tip` that the repository did not have, the oldest first.
    fn new_commits(&mut self, tip: Option<&str>) -> Option<Vec<MadeCommit>> {
        let tip = tip.filter(|tip| !self.known.contains(*tip))?;
        self.questions_left = self.questions_left.checked_sub(1)?;
        let excluded: String = self.known.iter().map(|id| format!("^{id}\n")).collect();
        let options =
            ["rev-list", "--ignore-missing", "--reverse", "--pretty=oneline", COMMITS_LISTED, "--stdin"];
        let answer = Git::asking(self.workspace.root())
            .args(options)
            .input(format!("{tip}\n{excluded}"))
            .line()
            .ok()?;
        self.known.insert(tip.into());
        let lines = answer.lines().map(|line| line.split_once(' ').unwrap_or((line, "")));
        Some(lines.map(|(id, subject)| MadeCommit { id: id.into(), subject: subject.into() }).collect())
    }
}

/// What the last fetch in each checkout brought, which no ref may mirror.
fn fetched_ids(workspace: &Workspace) -> Vec<String> {
    let mut ids = Vec::new();
    for dirs in workspace.checkouts().iter().filter_map(|top| own_git_dir(top)) {
        let fetched = fs::read_to_string(dirs.own.join("FETCH_HEAD")).unwrap_or_default();
        ids.extend(fetched.lines().filter_map(|line| object_id(line.split('\t').next()?)));
    }
    ids
}

/// The last lines of a reflog, the oldest first.
fn reflog(path: &Path) -> Vec<Logged> {
    let mut end = Vec::new();
    let read = File::open(path).and_then(|mut file| {
        file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(REFLOG_BYTES)))?;
        file.read_to_end(&mut end)
    });
    if read.is_err() {
        return Vec::new();
    }
    let parse = |line: &str| {
        let (fields, message) = line.split_once('\t').unwrap_or((line, ""));
        let mut ids = fields.split(' ').map(object_id);
        Some(Logged { from: ids.next()?, to: ids.next()?, message: message.into() })
    };
    String::from_utf8_lossy(&end).lines().filter_map(parse).collect()
}

/// git writes zeros where there is no object.
fn object_id(word: &str) -> Option<String> {
    let is_id = word.len() >= 40 && word.bytes().all(|byte| byte.is_ascii_hexdigit());
    (is_id && word.bytes().any(|digit| digit != b'0')).then(|| word.into())
}
