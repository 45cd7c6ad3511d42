//! Files and folders that a git command names as `REVISION:PATH`.

use std::path::PathBuf;

use super::ask::Checkout;
use super::reading::refuse_unreadable;
use super::{Git, Shell};

/// The path in `REVISION:PATH`, if the word is that.
fn path_in(word: &str) -> Option<&str> {
    let (revision, path) = word.rsplit_once(':')?;
    // `:/text` searches messages, and `@{12:00}` is a time.
    let is_other = path.starts_with('/') || (revision.contains('{') && !revision.contains('}'));
    (!is_other).then_some(path)
}

/// The two ends of `A:a..B:b`, or else the word itself.
fn ends(word: &str) -> Vec<&str> {
    match word.split_once("..") {
        Some((from, to)) if from.contains(':') && to.contains(':') => vec![from, to],
        _ => vec![word],
    }
}

/// Where such a path is in the checkout.
fn place(checkout: &Checkout, path: &str) -> PathBuf {
    let starts_here = path.starts_with("./") || path.starts_with("../");
    if starts_here { checkout.cwd.join(path) } else { checkout.top.join(path) }
}

fn is_folder(checkout: &Checkout, object: &str) -> bool {
    checkout.text(&["cat-file", "-t", "--end-of-options", object]).is_some_and(|kind| kind == "tree")
}

/// Reads the files that git has named from the top of a tree, which is really `folder`.
fn read_beneath(shell: &mut Shell, checkout: &Checkout, folder: &str, files: &[PathBuf]) {
    let folder = shell.context.workspace.target(&place(checkout, folder)).real;
    let names = files.iter().filter_map(|file| file.strip_prefix(&checkout.top).ok());
    refuse_unreadable(shell, names.map(|name| folder.join(name)).collect());
}

impl Git<'_> {
    /// Reads each file among the operands.
    pub fn read_blobs(&self, shell: &mut Shell) {
        let before_dashes = self.options.dashes.unwrap_or(self.options.operands.len());
        for operand in &self.options.operands[..before_dashes] {
            self.read_blob(shell, operand);
        }
    }

    fn read_blob(&self, shell: &mut Shell, object: &str) {
        let Some(path) = path_in(object) else { return };
        match self.checkout_here(shell) {
            Some(checkout) => shell.read(&place(&checkout, path).to_string_lossy(), &self.state),
            None => shell.read(path, &self.state),
        }
    }

    /// A diff reads the files among its operands, and those that differ in the folders among them.
    pub fn compare_objects(&self, shell: &mut Shell) {
        let (revisions, paths) = self.revisions_and_paths(shell, &self.options.operands, self.options.dashes);
        let objects: Vec<&str> = revisions.iter().flat_map(|word| ends(word)).collect();
        for object in &objects {
            self.read_blob(shell, object);
        }
        if !shell.context.guard.limits_reads() || objects.iter().all(|object| path_in(object).is_none()) {
            return;
        }
        let Some(checkout) = self.checkout_if_spelt_out(shell) else { return shell.lost() };
        if shell.git.stale {
            shell.lost();
        }
        let trees = objects.iter().filter(|object| is_folder(&checkout, object));
        let mut folders: Vec<&str> = trees.filter_map(|tree| path_in(tree)).collect();
        match folders.len() {
            0 => return,
            // The other side is the whole of a commit, or of the checkout.
            1 => folders.push(""),
            _ => {}
        }
        let names = ["diff", "--name-only", "-z", "--no-relative", "--no-renames", "--end-of-options"];
        let Some(files) = checkout.paths(&[&names, &objects, &["--"], paths]) else { return shell.lost() };
        for folder in folders {
            read_beneath(shell, &checkout, folder, &files);
        }
    }

    /// A search or an archive reads the files among `objects`, and all that `paths` select in the folders.
    pub fn search_objects(&self, shell: &mut Shell, objects: &[&str], paths: &[&str]) {
        let Some(checkout) = self.checkout_if_spelt_out(shell) else { return shell.lost() };
        for object in objects {
            let Some(folder) = path_in(object) else { return shell.lost() };
            if !is_folder(&checkout, object) {
                self.read_blob(shell, object);
                continue;
            }
            // `ls-tree` takes no patterns, but a diff from nothing does.
            let Some(nothing) = checkout.text(&["hash-object", "-t", "tree", "/dev/null"]) else {
                return shell.lost();
            };
            let names = ["diff-tree", "-r", "-z", "--name-only", "--end-of-options"];
            match checkout.paths(&[&names, &[&nothing, object, "--"], paths]) {
                Some(files) => read_beneath(shell, &checkout, folder, &files),
                None => shell.lost(),
            }
        }
    }
}
