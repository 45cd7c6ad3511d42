//! Downloaders: where they save, and which files they send.

use super::super::Shell;
use super::super::state::State;
use super::{Invocation, Output};

/// The file name at the end of a URL.
fn remote_name(url: &str) -> Option<&str> {
    let path = url.split(['?', '#']).next()?.rsplit("://").next()?;
    Some(path.rsplit_once('/')?.1).filter(|name| !name.is_empty())
}

pub fn curl(shell: &mut Shell, Invocation { options, .. }: &Invocation, state: &mut State) -> Output {
    let urls = || options.operands.iter().copied().chain(options.values("--url"));
    for value in options.values("-d -F -H --data --data-binary --data-urlencode --json --form --header") {
        let sent = value.strip_prefix('@').or_else(|| {
            value
                .split_once("=@")
                .or(value.split_once("=<"))
                .filter(|_| options.has("-F --form"))
                .map(|(_, file)| file)
        });
        sent.into_iter().for_each(|file| shell.read(file.split(';').next().unwrap_or(file), state));
    }
    urls().filter_map(|url| url.strip_prefix("file://")).for_each(|file| shell.read(file, state));
    let named = urls().filter(|_| options.has("-O --remote-name --remote-name-all")).filter_map(remote_name);
    for file in options.values("-o --output").filter(|file| *file != "-").chain(named) {
        match options.value("--output-dir") {
            _ if file.contains('#') => shell.lost(),
            Some(folder) => shell.write(&format!("{folder}/{file}"), state),
            None => shell.write(file, state),
        }
    }
    None
}

pub fn wget(shell: &mut Shell, Invocation { options, .. }: &Invocation, state: &mut State) -> Output {
    let folder = options.value("-P --directory-prefix").unwrap_or(".");
    match options.value("-O --output-document") {
        _ if options.has("--spider") => {}
        Some("-") => {}
        Some(file) => shell.write(file, state),
        None => {
            // It picks another name if that one is taken, and may fetch more.
            shell.write_within(folder, state);
            let names = options
                .operands
                .iter()
                .filter(|_| !options.has("-r -m --recursive --mirror"))
                .filter_map(|url| remote_name(url));
            names.for_each(|name| shell.write(&format!("{folder}/{name}"), state));
        }
    }
    None
}
