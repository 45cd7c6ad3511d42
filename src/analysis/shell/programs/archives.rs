//! Archivers and compressors. What an archive holds is not looked into.

use std::path::Path;

use super::super::glob::text_matches;
use super::super::options::{Options, Style, Syntax, among};
use super::super::paths::Links;
use super::super::state::State;
use super::super::{Shell, is_known};
use super::{Invocation, Output, within};

const TAR_FLAGS: &str = "-[acrtuxhjJkmoOpSvzZ] --create --append --update --delete --list --extract --get --to-stdout --gzip \
    --gunzip --bzip2 --xz --zstd --lzma --auto-compress --verbose --dereference --keep-old-files --skip-old-files \
    --overwrite --touch --preserve-permissions --same-permissions --no-same-owner --no-same-permissions --numeric-owner \
    --sparse --wildcards --exclude-vcs --exclude-backups --exclude-caches --one-file-system --ignore-failed-read --totals \
    --no-xattrs --no-mac-metadata --disable-copyfile --posix --full-time --utc";
const TAR_VALUED: &str = "-[bfC] --file --directory --exclude --strip-components --owner --group --mode --mtime --sort \
    --format --warning --blocking-factor --checkpoint?";
/// Options whose value names files, or a program.
const TAR_INDIRECT: &str =
    "-[TXI] --files-from --exclude-from --use-compress-program --to-command --transform --xform";
const TAR_WRITES: &str = "-g --listed-incremental --index-file";

/// In the old style, `tar czf FILE`, the letters come first and their values follow in order.
fn with_dashes(arguments: &[String]) -> Vec<String> {
    let mut words = arguments.iter().cloned().peekable();
    let mut spelt = Vec::new();
    for letter in words.next_if(|first| !first.starts_with('-')).unwrap_or_default().chars() {
        spelt.push(format!("-{letter}"));
        if "bfCTXIg".contains(letter) {
            spelt.extend(words.next());
        }
    }
    spelt.extend(words);
    spelt
}

pub fn tar(shell: &mut Shell, Invocation { call, .. }: &Invocation, state: &mut State) -> Output {
    let arguments = with_dashes(call.arguments);
    let syntax =
        Syntax { style: Style::Getopt, flags: &[TAR_FLAGS], valued: &[TAR_VALUED, TAR_INDIRECT, TAR_WRITES] };
    let options = Options::read(&arguments, &syntax);
    // `-C` and `--exclude` count only for the members that follow them.
    let (leading, _) = Options::read_leading(&arguments, &syntax);
    let packs = options.has("-[cru] --create --append --update");
    let changes_folder_midway =
        packs && leading.values("-C --directory").count() < options.values("-C --directory").count();
    let is_followed = options.unlisted.is_none() && !options.vague && !options.has(TAR_INDIRECT);
    if !is_followed || changes_folder_midway {
        shell.lost();
    }
    for file in options.values(TAR_WRITES) {
        shell.write(file, state);
    }
    for archive in options.values("-f --file").filter(|file| *file != "-") {
        if packs || options.has("--delete") {
            shell.write(archive, state);
        } else {
            shell.read(archive, state);
        }
    }
    let folder = options.values("-C --directory").fold(".".to_owned(), |folder, next| within(&folder, next));
    if options.has("-x --extract --get") && !options.has("-O --to-stdout") {
        shell.write_within(&folder, state);
    }
    if !packs || changes_folder_midway {
        return None;
    }
    let excluded: Vec<_> = leading.values("--exclude").collect();
    let has_unknown_filter = options.has("-X --exclude-from --exclude-vcs-ignores --no-recursion");
    let links = if options.has("-h --dereference") { Links::Followed } else { Links::Kept };
    for member in &options.operands {
        let skips = |below: &Path| has_unknown_filter || is_excluded(&excluded, member, below);
        if !is_excluded(&excluded, member, Path::new("")) {
            shell.read_all(&within(&folder, member), links, &skips, state);
        }
    }
    None
}

/// Whether one of tar's patterns matches any run of the path's components.
fn is_excluded(patterns: &[&str], top: &str, below: &Path) -> bool {
    let path = format!("/{}/{}/", top.trim_end_matches('/'), below.to_string_lossy());
    patterns.iter().any(|pattern| !is_known(pattern) || text_matches(&format!("*/{pattern}/*"), &path))
}

pub fn zip(shell: &mut Shell, Invocation { call, .. }: &Invocation, state: &mut State) -> Output {
    // `-x` takes all the words up to the next option.
    let mut arguments = Vec::new();
    let mut excluded = Vec::new();
    let mut is_excluding = false;
    for word in call.arguments {
        if word.starts_with('-') {
            is_excluding = among("-x --exclude", word);
        }
        if !is_excluding {
            arguments.push(word.clone());
        } else if !word.starts_with('-') {
            excluded.push(word.trim_start_matches("./"));
        }
    }
    let flags = "-[DjoqruvXy0-9] --recurse-paths --quiet --verbose --junk-paths --symlinks --update";
    let options =
        Options::read(&arguments, &Syntax { style: Style::Exact, flags: &[flags], valued: &["-[nP]"] });
    let (archive, members) = options.operands.split_first()?;
    let is_followed = options.unlisted.is_none() && !options.vague && !members.is_empty();
    if !is_followed || members.iter().any(|member| member.contains(['*', '?', '['])) {
        shell.lost();
    }
    match Path::new(archive).extension() {
        _ if *archive == "-" => {}
        _ if call.arguments.iter().any(|word| among("-sf --show-files", word)) => shell.read(archive, state),
        Some(_) => shell.write(archive, state),
        None => shell.write(&format!("{archive}.zip"), state),
    }
    if options.has("-[di] --delete --include") {
        return None;
    }
    let links = if options.has("-y --symlinks") { Links::Kept } else { Links::Followed };
    let is_excluded = |name: &str| {
        let name = name.trim_start_matches("./");
        excluded.iter().any(|pattern| !is_known(pattern) || text_matches(pattern, name))
    };
    for member in members.iter().filter(|member| !is_excluded(member)) {
        let skips = |below: &Path| {
            !options.has("-r --recurse-paths") || is_excluded(&within(member, &below.to_string_lossy()))
        };
        shell.read_all(member, links, &skips, state);
    }
    None
}

pub fn unzip(shell: &mut Shell, Invocation { options, .. }: &Invocation, state: &mut State) -> Output {
    read_packed(shell, options.operands.first()?, ".zip", state);
    if !options.has("-[ltpcvzZ]") {
        shell.write_within(options.value("-d").unwrap_or("."), state);
    }
    None
}

/// Reads an archive, whose name may be given without its ending.
fn read_packed(shell: &mut Shell, file: &str, ending: &str, state: &State) {
    let longer = format!("{file}{ending}");
    let is_meant = !shell.exists(file, state) && shell.exists(&longer, state);
    shell.read(if is_meant { &longer } else { file }, state);
}

/// `zcat`.
pub fn print_unpacked(
    shell: &mut Shell,
    Invocation { options, .. }: &Invocation,
    state: &mut State,
) -> Output {
    options.operands.iter().for_each(|file| read_packed(shell, file, ".gz", state));
    None
}

/// gzip and its kin, which replace a file by one with another ending.
pub fn compress(shell: &mut Shell, Invocation { call, options }: &Invocation, state: &mut State) -> Output {
    let ending = match call.name {
        "gzip" | "gunzip" => ".gz",
        "bzip2" | "bunzip2" => ".bz2",
        "xz" | "unxz" => ".xz",
        _ => ".zst",
    };
    let unpacks = call.name.contains("un") || options.has("-d --decompress --uncompress");
    let only_reads = options.has("-[clt] --stdout --to-stdout --list --test");
    let removes =
        if ending == ".zst" { options.has("--rm") } else { !only_reads && !options.has("-k --keep") };
    for file in options.operands.iter().filter(|file| **file != "-") {
        if shell.is_folder(file, state) {
            if options.has("-r --recursive") && !only_reads {
                shell.write_within(file, state);
            }
            continue;
        }
        read_packed(shell, file, ending, state);
        if removes && let Some(target) = shell.changed(file, false, state) {
            shell.removed.insert(target.real.clone());
            shell.write_to(target);
        }
        if only_reads || options.has("-o -S --suffix") {
            continue;
        }
        match file.strip_suffix(ending) {
            _ if !unpacks => shell.replace(&format!("{file}{ending}"), state),
            Some(plain) => shell.replace(plain, state),
            None => shell.lost(),
        }
    }
    None
}
