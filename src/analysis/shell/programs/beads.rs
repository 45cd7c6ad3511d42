//! `bd`, the Beads issue tracker, which keeps its issues in the project's `.beads` folder.
//!
//! Its database is ignored by git. Whether an edit also reaches the tracked `.jsonl` files depends on
//! its version. So an edit is known where those may be written, and is watched where they may not.

use std::fs;
use std::path::{Path, PathBuf};

use super::super::Shell;
use super::super::options::{Options, Style, Syntax};
use super::super::state::State;
use super::lookups::{asks_for_help, is_one_of};
use super::{Invocation, Output, stranger};
use crate::limits::TERMS_BYTES;

const LOOKS: &str =
    "show, list, ready, search, blocked, stats, count, version, dep tree, dep list, label list";
const EDITS: &str =
    "create, update, close, reopen, dep add, dep remove, label add, label remove, comments add";
const FLAGS: &str = "-[qvw] --json --quiet --verbose --silent --dry-run --force --claim --claim-next --suggest-next --all \
    --long --short --children --refs --thread --flat --tree --pretty --plain --ready --reverse --unassigned --no-pager";
const VALUED: &str = "-[adelnprst] --title --description --type --priority --status --assignee --labels --label --parent \
    --notes --append-notes --design --acceptance --deps --id --due --defer --estimate --external-ref --reason --add-label \
    --remove-label --set-labels --limit --sort --format --actor --label-any --title-contains";
const READS: &str = "--body-file --design-file";
/// The scripts that it runs after an edit, and the file that sends it to another store.
const DIVERSIONS: [&str; 4] = ["hooks/on_create", "hooks/on_update", "hooks/on_close", "redirect"];
/// Parts of the names of settings with which an edit reaches beyond the store.
const REACHING: [&str; 6] = ["push", "git-", "sync", "routing", "repos", "path"];

pub fn bd(shell: &mut Shell, Invocation { call, .. }: &Invocation, state: &mut State) -> Output {
    let syntax = Syntax { style: Style::Exact, flags: &[FLAGS], valued: &[VALUED, READS] };
    let options = Options::read(call.arguments, &syntax);
    for file in options.values(READS) {
        shell.read(file, state);
    }
    let is_known = if options.unlisted.is_some() {
        asks_for_help(call.arguments)
    } else if is_one_of(EDITS, &options.operands) {
        edit_store(shell, state).is_some()
    } else {
        is_one_of(LOOKS, &options.operands)
    };
    if !is_known {
        stranger(shell, call, state);
    }
    None
}

/// Adds the writes of an edit, if they are all that it does and none would be refused.
fn edit_store(shell: &mut Shell, state: &State) -> Option<()> {
    let context = shell.context;
    let cwd = shell.locate(".", true, state)?.real;
    // A worktree shares the store of the main checkout.
    let in_main_checkout = context.workspace.placed(&cwd);
    let stores = [cwd, in_main_checkout]
        .map(|start| start.ancestors().map(|folder| folder.join(".beads")).find(|store| store.is_dir()));
    let mut targets = Vec::new();
    for store in stores.iter().flatten() {
        if reaches_further(store) {
            return None;
        }
        targets.extend(exports(store).iter().map(|file| context.workspace.side_effect(file)));
    }
    if !targets.iter().all(|target| context.guard.may_write(target)) {
        return None;
    }
    targets.into_iter().for_each(|target| shell.write_to(target));
    Some(())
}

fn exports(store: &Path) -> Vec<PathBuf> {
    let files = fs::read_dir(store).into_iter().flatten().flatten().map(|entry| entry.path());
    let exports = files.filter(|file| file.extension().is_some_and(|ending| ending == "jsonl"));
    exports.chain([store.join("issues.jsonl")]).collect()
}

fn reaches_further(store: &Path) -> bool {
    let settings = crate::text::read_file(&store.join("config.yaml"), TERMS_BYTES).unwrap_or_default();
    let mut names = settings.lines().filter_map(|line| Some(line.split('#').next()?.split_once(':')?.0));
    DIVERSIONS.iter().any(|name| store.join(name).exists())
        || names.any(|name| REACHING.iter().any(|part| name.contains(part)))
}
