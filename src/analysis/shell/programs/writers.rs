//! Programs that make, remove and alter the files that they are given.

use std::path::Path;

use super::super::disk::{is_folder, link_at};
use super::super::state::{Made, State};
use super::super::{NAME, Shell, is_known};
use super::{Invocation, Output};
use crate::effect::Effect;

pub fn make_folders(shell: &mut Shell, Invocation { options, .. }: &Invocation, state: &mut State) -> Output {
    let mut succeeds = options.unlisted.is_none() && !options.operands.is_empty();
    for folder in &options.operands {
        // Without `-p`, the folder must be new and the one above it must be there.
        let is_new = || !shell.exists(folder, state) && shell.is_folder(&format!("{folder}/.."), state);
        succeeds &= options.has("-p --parents") || is_new();
        succeeds &= make_folder(shell, folder, state);
    }
    if succeeds {
        state.succeeded = Some(true);
    }
    None
}

/// Makes a folder and those above it, and says whether it is sure to be there afterwards.
pub fn make_folder(shell: &mut Shell, folder: &str, state: &mut State) -> bool {
    let Some(target) = shell.changed(folder, true, state) else { return false };
    let missing: Vec<&Path> = target.real.ancestors().take_while(|path| !is_folder(path, state)).collect();
    // A folder that is there already is left as it is.
    if missing.is_empty() {
        return true;
    }
    let is_blocked = missing.iter().any(|path| path.is_file() && !state.made.contains_key(*path));
    // The line may have put a file in the way, or taken one away.
    let is_unsure = missing.iter().any(|path| shell.written.contains(*path));
    if !is_blocked {
        missing.into_iter().for_each(|path| state.make(path.into(), Made::Folder));
    }
    shell.add(Effect::MakeDir(target));
    !is_blocked && !is_unsure
}

pub fn make_temporary(
    shell: &mut Shell,
    Invocation { options, .. }: &Invocation,
    state: &mut State,
) -> Output {
    let template = options.operands.first();
    let base = match options.value("-p --tmpdir") {
        Some(folder) => format!("{folder}/"),
        None if template.is_none() || options.has("-t --tmpdir") => {
            shell.variable("TMPDIR", state).concat() + "/"
        }
        None => String::new(),
    };
    let below =
        template.and_then(|template| template.rfind('/').map(|end| &template[..=end])).unwrap_or_default();
    let folder = format!("{base}{below}");
    let path = format!("{folder}tmp{}{NAME}", shell.steps);
    if !options.has("-u --dry-run") {
        match shell.locate(&path, true, state) {
            Some(target) if options.has("-d --directory") => state.make(target.real, Made::Folder),
            Some(target) => drop(shell.written.insert(target.real)),
            None => shell.write_within(if folder.is_empty() { "." } else { &folder }, state),
        }
    }
    Some(path + "\n")
}

/// `rm`, `rmdir`, `unlink` and `trash`.
pub fn remove(shell: &mut Shell, Invocation { call, options }: &Invocation, state: &mut State) -> Output {
    let is_recursive = options.has("-r -R --recursive") || options.vague || call.name == "trash";
    for path in &options.operands {
        let Some(target) = shell.altered(path, false, state) else { continue };
        let real = target.real.clone();
        let is_folder = is_folder(&real, state);
        // Through `link/` or `folder/.`, only what lies beneath goes.
        let names_itself = !path.ends_with("/.")
            && shell.locate(path.trim_end_matches('/'), false, state).is_some_and(|own| own.real == real);
        match (is_folder, is_recursive) {
            (true, true) => shell.change_all(target),
            (true, false) => shell.add(Effect::MakeDir(target)),
            (false, _) => shell.add(Effect::Write(target)),
        }
        shell.removed.insert(real.clone());
        // Only folders and links bear on where later paths lead.
        let goes = if is_folder { is_recursive } else { link_at(&real, state).is_some() };
        if goes && names_itself && call.name != "rmdir" && !options.has("-i -I --interactive") {
            state.make(real, Made::Gone);
        }
    }
    None
}

pub fn touch(shell: &mut Shell, Invocation { options, .. }: &Invocation, state: &mut State) -> Output {
    for file in &options.operands {
        if options.has("-h --no-dereference") {
            shell.replace(file, state);
        } else {
            shell.write(file, state);
        }
    }
    None
}

pub fn shred(shell: &mut Shell, Invocation { options, .. }: &Invocation, state: &mut State) -> Output {
    for file in &options.operands {
        shell.write(file, state);
        if options.has("-u --remove") {
            shell.replace(file, state);
        }
    }
    None
}

/// `chmod`, `chown` and `chgrp`.
pub fn change_mode(
    shell: &mut Shell,
    Invocation { call, options }: &Invocation,
    state: &mut State,
) -> Output {
    // In `chmod -x file`, the mode looks like an option.
    let has_no_mode = options.has("--reference") || (call.name == "chmod" && options.has("-[rwxXst]"));
    let is_recursive = options.has("-R --recursive");
    // `chown -R` changes a link itself, where `chmod -R` follows one that it is given.
    let keeps_link = options.has("-h --no-dereference") || (is_recursive && call.name != "chmod");
    for path in options.operands.iter().skip(usize::from(!has_no_mode)) {
        match shell.altered(path, !keeps_link, state) {
            Some(target) if is_recursive => shell.change_all(target),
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
            Some((name, _)) if is_known(name) => {}
            _ if is_known(operand) => {}
            _ => shell.lost(),
        }
    }
    None
}

/// `split` and `csplit`.
pub fn split(shell: &mut Shell, Invocation { call, options }: &Invocation, state: &mut State) -> Output {
    if let Some(file) = options.operands.first() {
        shell.read(file, state);
    }
    let prefix =
        if call.name == "split" { options.operands.get(1).copied() } else { options.value("-f --prefix") };
    let folder = prefix.and_then(|prefix| Some(&prefix[..=prefix.rfind('/')?]));
    shell.write_within(folder.unwrap_or("."), state);
    None
}
