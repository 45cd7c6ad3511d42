//! Programs that copy, move and link files.

use std::path::{Path, PathBuf};

use super::super::disk::{is_folder, link_at};
use super::super::options::Options;
use super::super::paths::Links;
use super::super::state::{Made, State};
use super::super::{Shell, is_known};
use super::writers::make_folder;
use super::{Invocation, Output, base_name, within};
use crate::analysis::tree;
use crate::effect::{Effect, Target};

/// Folders of a copied tree that are remembered for the rest of the line.
const FOLDERS_REMEMBERED: usize = 100;

/// Each source with the path that it goes to.
fn pairs<'a>(
    shell: &mut Shell,
    Invocation { call, options }: &Invocation<'a>,
    state: &State,
) -> Vec<(&'a str, String)> {
    let is_link = call.name == "ln";
    let (sources, destination, goes_inside) =
        match (options.value("-t --target-directory"), &options.operands[..]) {
            (Some(folder), sources) => (sources, folder, true),
            (None, sources @ [_]) if is_link => (sources, ".", true),
            (None, [sources @ .., last]) => {
                let follows = !(is_link && options.has("-n -h --no-dereference"));
                let is_there =
                    shell.locate(last, follows, state).is_some_and(|target| is_folder(&target.real, state));
                let is_renamed_folder = sources.iter().any(|source| shell.is_folder(source, state));
                let must_be_folder = sources.len() > 1 || (last.ends_with('/') && !is_renamed_folder);
                (sources, *last, !options.has("-T --no-target-directory") && (is_there || must_be_folder))
            }
            (None, []) => return Vec::new(),
        };
    if options.vague {
        shell.lost();
    }
    let mut found = Vec::new();
    for source in sources {
        let name = if options.has("--parents") {
            source.trim_start_matches('/')
        } else if cfg!(target_os = "macos") && call.name == "cp" && source.ends_with('/') {
            // BSD's `cp` takes `folder/` for what is in the folder.
            "."
        } else {
            base_name(source)
        };
        if goes_inside && !is_known(name) {
            shell.write_within(destination, state);
        }
        found.push((*source, if goes_inside { within(destination, name) } else { destination.into() }));
    }
    found
}

/// `cp`.
pub fn copy(shell: &mut Shell, invocation: &Invocation, state: &mut State) -> Output {
    let options = &invocation.options;
    let is_recursive = options.has("-r -R -a --recursive --archive");
    let links = if options.has("-L --dereference") { Links::Followed } else { Links::Kept };
    let follows_source = links == Links::Followed
        || options.has("-H")
        || !(is_recursive || options.has("-P -d --no-dereference"));
    // What was behind a link, and a tree of links, are not followed further.
    if is_recursive && options.has("-[Lsl] --dereference --symbolic-link --link") {
        shell.lost();
    }
    for (source, destination) in pairs(shell, invocation, state) {
        if options.has("-s -l --symbolic-link --link") {
            make_link(shell, source, &destination, options, state);
            continue;
        }
        shell.read_all(source, links, &|_| !is_recursive, state);
        let from = shell.locate(source, follows_source, state);
        // It writes through a link at the destination, unless it puts a link there.
        let copies_link = from.as_ref().is_some_and(|from| link_at(&from.real, state).is_some());
        let writes_through = !copies_link && !options.has("--remove-destination");
        let Some(to) = shell.changed(&destination, writes_through, state) else { continue };
        match from {
            Some(from) if is_folder(&from.real, state) && !is_recursive => {}
            Some(from) => place(shell, &from, to, state),
            None => place_unknown(shell, to, is_recursive),
        }
    }
    None
}

/// `mv`.
pub fn transfer(shell: &mut Shell, invocation: &Invocation, state: &mut State) -> Output {
    for (source, destination) in pairs(shell, invocation, state) {
        if shell.is_unmatched(source, state) {
            continue;
        }
        let from = shell.changed(source, false, state);
        match (&from, shell.changed(&destination, false, state)) {
            (Some(from), Some(to)) => place(shell, from, to, state),
            (None, Some(to)) => place_unknown(shell, to, true),
            (_, None) => {}
        }
        let Some(from) = from else { continue };
        let real = from.real.clone();
        shell.change_all(from);
        shell.removed.insert(real.clone());
        if is_folder(&real, state) || link_at(&real, state).is_some() {
            state.make(real, Made::Gone);
        }
    }
    None
}

pub fn install(shell: &mut Shell, invocation: &Invocation, state: &mut State) -> Output {
    if invocation.options.has("-d --directory") {
        for folder in &invocation.options.operands {
            make_folder(shell, folder, state);
        }
        return None;
    }
    for (source, destination) in pairs(shell, invocation, state) {
        shell.read(source, state);
        if let Some(to) = shell.changed(&destination, false, state) {
            place_file(shell, None, to, state);
        }
    }
    None
}

/// `ln`.
pub fn link(shell: &mut Shell, invocation: &Invocation, state: &mut State) -> Output {
    for (source, destination) in pairs(shell, invocation, state) {
        make_link(shell, source, &destination, &invocation.options, state);
    }
    None
}

fn make_link(shell: &mut Shell, source: &str, destination: &str, options: &Options, state: &mut State) {
    let is_symbolic = options.has("-s --symbolic --symbolic-link");
    if !is_symbolic {
        // A second name for a file is a way to read and change it.
        shell.write(source, state);
    }
    let Some(to) = shell.changed(destination, false, state) else { return };
    let is_free = link_at(&to.real, state).is_none() && to.real.symlink_metadata().is_err();
    if is_symbolic && (is_free || options.has("-f --force")) {
        let pointed = if options.has("-r --relative") {
            shell.locate(source, true, state).map(|from| from.real)
        } else {
            is_known(source).then(|| source.into())
        };
        match pointed {
            Some(pointed) => state.make(to.real.clone(), Made::Link(pointed)),
            None => shell.lost(),
        }
    }
    shell.write_to(to);
}

/// Puts a copy of `from`, which may be a folder or a link, at `to`.
fn place(shell: &mut Shell, from: &Target, to: Target, state: &mut State) {
    if is_folder(&from.real, state) {
        place_folder(shell, &from.real, to, state);
    } else {
        place_file(shell, link_at(&from.real, state), to, state);
    }
}

fn place_unknown(shell: &mut Shell, to: Target, may_be_folder: bool) {
    if may_be_folder && !shell.context.is_open_throughout(&to) {
        shell.lost();
    }
    shell.write_to(to);
}

fn place_file(shell: &mut Shell, link: Option<PathBuf>, to: Target, state: &mut State) {
    match link {
        Some(link) => state.make(to.real.clone(), Made::Link(link)),
        None if link_at(&to.real, state).is_some() => state.make(to.real.clone(), Made::Gone),
        None => {}
    }
    shell.write_to(to);
}

fn place_folder(shell: &mut Shell, from: &Path, to: Target, state: &mut State) {
    let context = shell.context;
    let below = |path: &Path| path.strip_prefix(from).ok().filter(|below| *below != "").map(PathBuf::from);
    let mut made: Vec<_> =
        state.made.iter().filter_map(|(path, made)| Some((below(path)?, made.clone()))).collect();
    let mut files: Vec<_> = shell.written.iter().filter_map(|path| below(path)).collect();
    let is_open = context.is_open_throughout(&to);
    for entry in tree::beneath(from).take(if is_open { tree::LISTED } else { tree::WALKED }) {
        if entry.kind.is_dir() {
            if made.len() < FOLDERS_REMEMBERED {
                made.push((entry.below, Made::Folder));
            }
            continue;
        }
        if entry.kind.is_symlink()
            && let Ok(link) = from.join(&entry.below).read_link()
        {
            made.push((entry.below.clone(), Made::Link(link)));
        }
        files.push(entry.below);
    }
    if !is_open {
        // A link that is already there is written through.
        let is_fresh = !is_folder(&to.real, state);
        let targets = files.iter().map(|file| {
            if is_fresh { context.below(&to, file) } else { context.workspace.target(&to.real.join(file)) }
        });
        tree::writes(targets, context).into_iter().for_each(|effect| shell.add(effect));
    }
    shell.written.extend(files.iter().take(tree::LISTED).map(|file| to.real.join(file)));
    state.make(to.real.clone(), Made::Folder);
    for (below, made) in made.into_iter().filter(|(_, made)| *made != Made::Gone) {
        state.make(to.real.join(below), made);
    }
    shell.add(Effect::MakeDir(to));
}

/// `rsync` and `scp`, whose filters and remote ends are not followed.
pub fn synchronize(shell: &mut Shell, Invocation { options, .. }: &Invocation, state: &mut State) -> Output {
    let (destination, sources) = options.operands.split_last()?;
    if options.has("-n --dry-run") || sources.is_empty() {
        return None;
    }
    let is_local = |path: &str| !path.split('/').next().unwrap_or_default().contains(':');
    let is_filtered =
        options.has("-[CfF] --exclude --include --filter --exclude-from --include-from --files-from");
    for source in sources.iter().filter(|source| is_local(source)) {
        shell.read_all(source, Links::Kept, &|_| is_filtered, state);
    }
    match sources {
        _ if !is_local(destination) => {}
        [source] if shell.exists(source, state) && !shell.is_folder(source, state) => {
            if shell.is_folder(destination, state) || destination.ends_with('/') {
                shell.write(&within(destination, base_name(source)), state);
            } else {
                shell.write(destination, state);
            }
        }
        _ => shell.write_within(destination, state),
    }
    None
}
