//! Programs whose output a later command may use as a path.

use std::path::Path;

use super::super::state::State;
use super::super::{NAME, Shell, is_known};
use super::{Invocation, Output};

/// `echo`, `printf` and `pwd`.
pub fn print(_: &mut Shell, Invocation { call, .. }: &Invocation, state: &mut State) -> Output {
    match (call.name, call.arguments) {
        _ if !call.io.captured => None,
        ("pwd", []) => Some(format!("{}\n", state.cwd.as_ref()?.to_str()?)),
        ("echo", [flag, words @ ..]) if flag == "-n" => Some(words.join(" ")),
        ("echo", words) if words.first().is_none_or(|first| !first.starts_with('-')) => {
            Some(words.join(" ") + "\n")
        }
        ("printf", [format, words @ ..]) => {
            let format = format.replace("\\n", "\n").replace("\\0", "\0");
            match format.split("%s").collect::<Vec<_>>()[..] {
                _ if format.replace("%s", "").contains(['%', '\\']) || format.starts_with('-') => None,
                [text] => Some(text.into()),
                [before, after] if !words.is_empty() => {
                    Some(words.iter().map(|word| format!("{before}{word}{after}")).collect())
                }
                _ => None,
            }
        }
        _ => None,
    }
}

pub fn cat(shell: &mut Shell, Invocation { call, options }: &Invocation, state: &mut State) -> Output {
    options.operands.iter().for_each(|file| shell.read(file, state));
    call.io.input.filter(|_| call.arguments.is_empty() && call.io.captured).map(String::from)
}

/// `ls` of files, or of one folder.
pub fn list(shell: &mut Shell, Invocation { call, options }: &Invocation, state: &mut State) -> Output {
    if !call.io.captured || options.given.iter().any(|(name, _)| name != "-1" && name != "-d") {
        return None;
    }
    let names = match options.operands[..] {
        [folder] if !options.has("-d") && shell.is_folder(folder, state) => {
            shell.names_in(folder, state).into_iter().filter(|name| !name.starts_with('.')).collect()
        }
        [] => return None,
        ref files
            if files
                .iter()
                .all(|file| is_known(file) && (options.has("-d") || !shell.is_folder(file, state))) =>
        {
            files
                .iter()
                .filter(|file| shell.exists(file, state))
                .map(|file| (*file).to_owned())
                .collect::<Vec<_>>()
        }
        _ => return None,
    };
    Some(names.iter().map(|name| format!("{name}\n")).collect())
}

/// `dirname`, `basename`, `realpath`, `readlink` and `date`.
pub fn names(shell: &mut Shell, Invocation { call, options }: &Invocation, state: &mut State) -> Output {
    let name = |path: &'_ str| Some(Path::new(path).file_name()?.to_str()?.to_owned());
    let line = match (call.name, &options.operands[..]) {
        _ if !call.io.captured => return None,
        ("date", [format])
            if format.starts_with('+') && !format.contains(['/', ' ']) && !format.contains("%D") =>
        {
            NAME.into()
        }
        (_, operands)
            if operands.concat().contains(super::super::ANY)
                || options.given.iter().any(|(name, _)| name != "-f") =>
        {
            return None;
        }
        ("dirname", [path]) => Some(Path::new(path).parent()?.to_str()?)
            .filter(|parent| !parent.is_empty())
            .unwrap_or(".")
            .into(),
        ("basename", [path]) => name(path)?,
        ("basename", [path, suffix]) => name(path)?.strip_suffix(suffix).map_or(name(path)?, String::from),
        ("realpath" | "readlink", [path]) if call.name == "realpath" || options.has("-f") => {
            shell.locate(path, true, state)?.real.to_str()?.into()
        }
        _ => return None,
    };
    Some(line + "\n")
}
