//! Programs that make, remove, copy and move files.

use std::path::{Path, PathBuf};

use super::super::paths::{is_folder, link_at};
use super::super::state::{Made, State};
use super::super::{NAME, Shell, is_known};
use super::{Invocation, Output};
use crate::analysis::tree;
use crate::effect::{Effect, Target};

pub fn make_folders(shell: &mut Shell, Invocation { options, .. }: &Invocation, state: &mut State) -> Output {
    options.operands.iter().for_each(|folder| make_folder(shell, folder, state));
    None
}

fn make_folder(shell: &mut Shell, folder: &str, state: &mut State) {
    // A folder that is there already is left as it is.
    let Some(target) = shell.changed(folder, true, state).filter(|target| !is_folder(&target.real, state))
    else {
        return;
    };
    let missing: Vec<PathBuf> = target
        .real
        .ancestors()
        .take_while(|path| path.symlink_metadata().is_err() || *path == target.real)
        .map(Into::into)
        .collect();
    if !target.real.is_file() || state.made.contains_key(&target.real) {
        missing.into_iter().for_each(|path| state.make(path, Made::Folder));
    }
    shell.add(Effect::MakeDir(target));
}

pub fn make_temporary(
    shell: &mut Shell,
    Invocation { options, .. }: &Invocation,
    state: &mut State,
) -> Output {
    let temp = || shell.variable("TMPDIR", state).concat();
    let name = format!("tmp{}{NAME}", shell.steps);
    let path = match (options.value("-p --tmpdir"), options.operands.first()) {
        (Some(folder), _) => format!("{folder}/{name}"),
        (None, Some(template)) if !options.has("-t --tmpdir") => {
            template.rsplit_once('/').map_or(name.clone(), |(folder, _)| format!("{folder}/{name}"))
        }
        _ => format!("{}/{name}", temp()),
    };
    match shell.locate(&path, true, state) {
        _ if options.has("-u --dry-run") => {}
        Some(target) if options.has("-d --directory") => state.make(target.real, Made::Folder),
        Some(target) => drop(shell.written.insert(target.real)),
        None => shell.write_within(path.rsplit_once('/').map_or(".", |(folder, _)| folder), state),
    }
    Some(path + "\n")
}

pub fn remove(shell: &mut Shell, Invocation { call, options }: &Invocation, state: &mut State) -> Output {
    let recursive = options.has("-r -R --recursive") || options.vague || call.name == "trash";
    for path in &options.operands {
        let Some(target) = shell.changed(path, false, state) else { continue };
        let (real, folder) = (target.real.clone(), is_folder(&target.real, state));
        // Through `link/`, only what lies beneath goes.
        let goes = (recursive || !folder)
            && call.name != "rmdir"
            && !path.ends_with("/.")
            && shell.locate(path.trim_end_matches('/'), false, state).is_some_and(|own| own.real == real);
        match (folder, recursive) {
            (true, true) => shell.change_all(target),
            (true, false) => shell.add(Effect::MakeDir(target)),
            (false, _) => shell.add(Effect::Write(target)),
        }
        if goes && (folder || link_at(&real, state).is_some()) {
            state.make(real, Made::Gone);
        }
    }
    None
}

/// `cp`, `mv`, `ln` and `install`.
pub fn transfer(shell: &mut Shell, invocation: &Invocation, state: &mut State) -> Output {
    let Invocation { call, options } = invocation;
    if call.name == "install" && options.has("-d --directory") {
        return make_folders(shell, invocation, state);
    }
    let (sources, destination, into) = match (options.value("-t --target-directory"), &options.operands[..]) {
        (Some(folder), sources) => (sources, folder, true),
        (None, sources @ [_]) if call.name == "ln" => (sources, ".", true),
        (None, [sources @ .., last]) => {
            let as_link = call.name == "ln" && options.has("-n --no-dereference");
            let is_folder =
                shell.locate(last, !as_link, state).is_some_and(|target| is_folder(&target.real, state));
            let must_be_folder = sources.len() > 1
                || (last.ends_with('/') && !sources.iter().any(|source| shell.is_folder(source, state)));
            (sources, *last, !options.has("-T --no-target-directory") && (is_folder || must_be_folder))
        }
        (None, []) => return None,
    };
    if options.vague {
        shell.lost();
    }
    for source in sources {
        let name = source.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
        let path = if into { format!("{destination}/{name}") } else { destination.into() };
        if into && !is_known(name) {
            shell.write_within(destination, state);
        }
        // `cp` writes through a link at the destination; the others replace it.
        let to = shell.changed(&path, call.name == "cp" && !options.has("--remove-destination"), state);
        match call.name {
            "ln" => link(shell, source, to, invocation, state),
            "cp" if options.has("-s -l --symbolic-link --link") => link(shell, source, to, invocation, state),
            name => {
                let deep = name == "mv" || options.has("-r -R -a --recursive --archive");
                let follow = name != "mv"
                    && (options.has("-L -H --dereference")
                        || !(deep || options.has("-P -d --no-dereference")));
                let from = if name == "mv" {
                    shell.changed(source, false, state)
                } else {
                    shell.locate(source, follow, state)
                };
                if name != "mv" {
                    shell.read_all(source, &|_| !deep, state);
                }
                if options.has("-L --dereference") && deep {
                    shell.lost();
                }
                if let Some(to) = to {
                    place(shell, from.as_ref(), to, deep, state);
                }
                if let Some(from) = from.filter(|_| name == "mv") {
                    let real = from.real.clone();
                    shell.change_all(from);
                    if is_folder(&real, state) || link_at(&real, state).is_some() {
                        state.make(real, Made::Gone);
                    }
                }
            }
        }
    }
    None
}

fn link(
    shell: &mut Shell,
    source: &str,
    to: Option<Target>,
    Invocation { options, .. }: &Invocation,
    state: &mut State,
) {
    let symbolic = options.has("-s --symbolic --symbolic-link");
    if !symbolic {
        // A second name for a file is a way to read and change it.
        shell.write(source, state);
    }
    let Some(to) = to else { return };
    let replaces = options.has("-f --force")
        || (link_at(&to.real, state).is_none() && to.real.symlink_metadata().is_err());
    match shell.locate(source, true, state).filter(|_| options.has("-r --relative")) {
        _ if !symbolic || !replaces => {}
        Some(from) => state.make(to.real.clone(), Made::Link(from.real)),
        None if is_known(source) => state.make(to.real.clone(), Made::Link(source.into())),
        None => shell.lost(),
    }
    shell.write_to(to);
}

/// Puts a copy of `from`, which may be a folder, at `to`.
fn place(shell: &mut Shell, from: Option<&Target>, to: Target, deep: bool, state: &mut State) {
    let Some(from) = from.filter(|from| is_folder(&from.real, state)) else {
        match from.and_then(|from| link_at(&from.real, state)) {
            Some(link) => state.make(to.real.clone(), Made::Link(link)),
            None if link_at(&to.real, state).is_some() => state.make(to.real.clone(), Made::Gone),
            None if from.is_none() && deep && !shell.context.is_open_throughout(&to) => shell.lost(),
            None => {}
        }
        return shell.write_to(to);
    };
    if !deep {
        return;
    }
    let below = |path: &Path| {
        Some(path.strip_prefix(&from.real).ok()?.to_owned()).filter(|below| !below.as_os_str().is_empty())
    };
    let mut made: Vec<_> =
        state.made.iter().filter_map(|(path, made)| Some((below(path)?, made.clone()))).collect();
    let mut files: Vec<_> = shell.written.iter().filter_map(|path| below(path)).collect();
    let open = shell.context.is_open_throughout(&to);
    for entry in tree::beneath(&from.real).take(if open { tree::LISTED } else { tree::WALKED }) {
        match entry.kind {
            kind if kind.is_dir() => made.extend((made.len() < 100).then_some((entry.below, Made::Folder))),
            kind => {
                let link = kind.is_symlink().then(|| from.real.join(&entry.below).read_link().ok()).flatten();
                made.extend(link.map(|link| (entry.below.clone(), Made::Link(link))));
                files.push(entry.below);
            }
        }
    }
    if !open {
        // A link that is already there is written through.
        let (context, fresh) = (shell.context, !to.real.exists());
        let targets = files.iter().map(|file| {
            if fresh { context.below(&to, file) } else { context.workspace.target(&to.real.join(file)) }
        });
        tree::writes(targets, context).into_iter().for_each(|effect| shell.add(effect));
    }
    shell.written.extend(files.iter().take(tree::LISTED).map(|file| to.real.join(file)));
    state.make(to.real.clone(), Made::Folder);
    made.into_iter()
        .filter(|(_, made)| *made != Made::Gone)
        .for_each(|(below, made)| state.make(to.real.join(below), made));
    shell.add(Effect::MakeDir(to));
}

/// `rsync` and `scp`, whose filters and remote ends are not followed.
pub fn synchronize(shell: &mut Shell, Invocation { options, .. }: &Invocation, state: &mut State) -> Output {
    let (destination, sources) = options.operands.split_last()?;
    let is_local = |path: &str| !path.split('/').next().unwrap_or_default().contains(':');
    let filtered = options
        .given
        .iter()
        .any(|(name, _)| name.contains("clude") || name.contains("filter") || name == "-C");
    shell.lost();
    if options.has("-n --dry-run") {
        return None;
    }
    for source in sources.iter().filter(|source| is_local(source)) {
        shell.read_all(source, &|_| filtered, state);
    }
    match sources {
        [] => {}
        _ if !is_local(destination) => {}
        [source] if shell.exists(source, state) && !shell.is_folder(source, state) => {
            let name = source.rsplit('/').next().unwrap_or_default();
            let into = shell.is_folder(destination, state) || destination.ends_with('/');
            shell.write(&if into { format!("{destination}/{name}") } else { (*destination).into() }, state);
        }
        _ => shell.write_within(destination, state),
    }
    None
}

pub fn change_mode(
    shell: &mut Shell,
    Invocation { call, options }: &Invocation,
    state: &mut State,
) -> Output {
    // In `chmod -x file`, the mode looks like an option.
    let mode_given = options.has("--reference") || (call.name == "chmod" && options.has("-r -w -x -X -s -t"));
    for path in options.operands.iter().skip(usize::from(!mode_given)) {
        match shell.changed(path, !options.has("-h --no-dereference"), state) {
            Some(target) if options.has("-R --recursive") => shell.change_all(target),
            Some(target) => shell.add(Effect::Write(target)),
            None => {}
        }
    }
    None
}

pub fn dd(shell: &mut Shell, Invocation { options, .. }: &Invocation, state: &mut State) -> Output {
    for operand in &options.operands {
        match operand.split_once('=') {
            Some(("if", file)) => shell.read(file, state),
            Some(("of", file)) => shell.write(file, state),
            _ if !is_known(operand) && !operand.contains('=') => shell.lost(),
            _ => {}
        }
    }
    None
}

pub fn split(shell: &mut Shell, Invocation { call, options }: &Invocation, state: &mut State) -> Output {
    options.operands.iter().take(1).for_each(|file| shell.read(file, state));
    let prefix =
        if call.name == "split" { options.operands.get(1).copied() } else { options.value("-f --prefix") };
    shell.write_within(
        prefix.and_then(|prefix| prefix.rsplit_once('/')).map_or(".", |(folder, _)| folder),
        state,
    );
    None
}
