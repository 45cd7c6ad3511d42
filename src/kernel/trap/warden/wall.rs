//! The Landlock wall around all the folders in which a confined command may write anything.

use std::fs::File;
use std::os::unix::fs::OpenOptionsExt;
use std::path::{Path, PathBuf};

use crate::analysis::Workspace;
use crate::kernel::trap::linux::Descriptors;
use crate::kernel::trap::linux::landlock::{self, Ruleset};
use crate::kernel::trap::rules::{Caches, Rules};

const SCRATCH: [&str; 4] = ["/tmp", "/var/tmp", "/dev", "/proc"];
/// The folders of the client's configuration in which agents keep notes.
const CLIENT_SCRATCH: [&str; 3] = ["projects", "plans", "agent-memory"];

/// `None` if the contract lets the command write anywhere, or the kernel has no Landlock.
pub fn build(rules: &Rules, descriptors: &Descriptors) -> std::io::Result<Option<Ruleset>> {
    if !rules.chain.any(|terms| terms.write.is_some()) {
        return Ok(None);
    }
    let Ok(version) = landlock::version() else { return Ok(None) };
    // A folder that is not there yet can be made only if the nearest one above it is open. For a
    // cache that would be the whole home.
    Caches::make_needed(&rules.workspace);
    let wall = Ruleset::new(version)?;
    for path in open_folders(rules) {
        if let Ok(folder) =
            File::options().read(true).custom_flags(libc::O_PATH | libc::O_DIRECTORY).open(path)
        {
            wall.grant(&folder, landlock::ALL)?;
        }
    }
    for file in descriptors.written_files() {
        // A file that the kernel gives no rule to is on no file system that a path can reach.
        let _ = wall.grant(file, landlock::REWRITE);
    }
    Ok(Some(wall))
}

fn open_folders(rules: &Rules) -> Vec<PathBuf> {
    let workspace = &rules.workspace;
    let mut open = vec![workspace.checkout().to_owned(), workspace.temp().to_owned()];
    open.extend(workspace.git_dir().map(PathBuf::from));
    open.extend(SCRATCH.map(PathBuf::from));
    open.extend(workspace.places().hosts.iter().flat_map(|host| CLIENT_SCRATCH.map(|name| host.join(name))));
    open.extend(rules.caches.folders().cloned());

    let mut wanted: Vec<_> = Caches::named_by_variables().collect();
    for link in &rules.chain.links {
        let patterns = link.terms.write.iter().flat_map(|list| &list.0);
        wanted.extend(patterns.filter_map(|pattern| start_outside(pattern, &link.root, workspace)));
        // Making or removing one takes rights in the folder above it.
        let agreed = link.consent.iter().flat_map(|consent| consent.written_paths());
        let outside = agreed.filter(|path| !path.starts_with(workspace.checkout()));
        wanted.extend(outside.filter_map(|path| path.parent().map(PathBuf::from)));
    }
    for path in wanted {
        open.extend(path.ancestors().find(|above| above.is_dir()).map(PathBuf::from));
    }
    open
}

/// The folder that holds all that a pattern can match, if that may be outside the checkout.
fn start_outside(pattern: &str, root: &Path, workspace: &Workspace) -> Option<PathBuf> {
    if !(pattern.contains("..") || pattern.contains(['~', '{']) || pattern.starts_with('/')) {
        return None;
    }
    let fixed = match pattern.split_once(['*', '?', '[', '{']) {
        Some((head, _)) => head.rsplit_once('/').map_or("", |(folder, _)| folder),
        None => pattern,
    };
    if fixed.is_empty() && pattern.contains(['/', '~']) && pattern.starts_with(['/', '{']) {
        return Some("/".into());
    }
    Some(workspace.absolute(root, fixed))
}
