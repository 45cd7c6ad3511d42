//! Archivers and compressors. What an archive holds is not looked into.

use std::path::Path;

use super::super::glob::text_matches;
use super::super::options::Options;
use super::super::state::State;
use super::super::{Shell, is_known};
use super::{Invocation, Output};
use crate::effect::Effect;

pub fn tar(shell: &mut Shell, Invocation { call, .. }: &Invocation, state: &mut State) -> Output {
    // In the old style, `tar czf FILE`, the letters come first and their values follow in order.
    let mut words = call.arguments.iter().cloned().peekable();
    let mut arguments = Vec::new();
    for letter in words.next_if(|first| !first.starts_with('-')).unwrap_or_default().chars() {
        arguments.push(format!("-{letter}"));
        arguments.extend("fCTXI".contains(letter).then(|| words.next()).flatten());
    }
    arguments.extend(words);
    let options = Options::parse(
        &arguments,
        &[
            "-f -C -T -X -I --file --directory --files-from --exclude --exclude-from --strip-components --transform",
        ],
    );
    let creates = options.has("-c -r -u -A --create --append --update --delete");
    let unfollowed = "-T -X -I -h -P -g --files-from --exclude-from --to-command --use-compress-program --remove-files --absolute-names --dereference";
    if options.vague || options.has(unfollowed) || options.values("-C --directory").count() > 1 {
        shell.lost();
    }
    match options.value("-f --file").filter(|file| *file != "-") {
        Some(archive) if creates => shell.write(archive, state),
        Some(archive) => shell.read(archive, state),
        None => {}
    }
    let folder = options.value("-C --directory").unwrap_or(".");
    if creates {
        let excluded: Vec<_> = options.values("--exclude").collect();
        for member in &options.operands {
            let path = if member.starts_with('/') { (*member).into() } else { format!("{folder}/{member}") };
            shell.read_all(
                &path,
                &|below| {
                    options.has("-X --exclude-from --exclude-vcs-ignores")
                        || is_excluded(&excluded, member, below)
                },
                state,
            );
        }
    } else if options.has("-x --extract --get") && !options.has("-O --to-stdout") {
        shell.write_within(folder, state);
    }
    None
}

/// Whether a pattern matches any run of the path's components.
fn is_excluded(patterns: &[&str], top: &str, below: &Path) -> bool {
    let path = format!("/{}/{}/", top.trim_end_matches('/'), below.to_string_lossy());
    patterns.iter().any(|pattern| {
        !is_known(pattern) || text_matches(&format!("*/{}/*", pattern.trim_end_matches('/')), &path)
    })
}

pub fn zip(shell: &mut Shell, Invocation { call, .. }: &Invocation, state: &mut State) -> Output {
    let end = call
        .arguments
        .iter()
        .position(|word| word == "-x" || word == "--exclude")
        .unwrap_or(call.arguments.len());
    let excluded: Vec<_> = call.arguments.iter().skip(end + 1).map(String::as_str).collect();
    let options = Options::parse(&call.arguments[..end], &["-b -n -t -P"]);
    let (archive, members) = options.operands.split_first()?;
    if options.vague || options.has("-m -@ -i -O -T --move --include --out") {
        shell.lost();
    }
    match Path::new(archive).extension() {
        _ if *archive == "-" => {}
        Some(_) => shell.write(archive, state),
        None => shell.write(&format!("{archive}.zip"), state),
    }
    let skips = |member: &str, below: &Path| {
        !options.has("-r --recurse-paths")
            || options.has("-i --include")
            || is_excluded(&excluded, member, below)
    };
    members.iter().for_each(|member| shell.read_all(member, &|below| skips(member, below), state));
    None
}

pub fn unzip(shell: &mut Shell, Invocation { options, .. }: &Invocation, state: &mut State) -> Output {
    shell.read(options.operands.first()?, state);
    if !options.has("-l -t -p -c -v -z -Z") {
        shell.write_within(options.value("-d").unwrap_or("."), state);
    }
    None
}

/// gzip and its kin, which replace a file by one with another ending.
pub fn compress(shell: &mut Shell, Invocation { call, options }: &Invocation, state: &mut State) -> Output {
    let endings = [("gz", ".gz"), ("gun", ".gz"), ("b", ".bz2"), ("xz", ".xz"), ("unxz", ".xz")];
    let ending =
        endings.iter().find(|(start, _)| call.name.starts_with(start)).map_or(".zst", |(_, ending)| ending);
    for file in options.operands.iter().filter(|file| **file != "-") {
        shell.read(file, state);
        if options.has("-c -l -t -o --stdout --list --test") {
            continue;
        }
        match file.strip_suffix(ending) {
            _ if !call.name.contains("un") && !options.has("-d --decompress") => {
                shell.write(&format!("{file}{ending}"), state)
            }
            Some(plain) => shell.write(plain, state),
            None => shell.lost(),
        }
        let removes = if ending == ".zst" { options.has("--rm") } else { !options.has("-k --keep") };
        if let Some(target) = removes.then(|| shell.changed(file, false, state)).flatten() {
            shell.add(Effect::Write(target));
        }
    }
    None
}
