//! The `go` command. Building and vetting run none of the project's code.

use std::fs;
use std::path::Path;

use walkdir::WalkDir;

use super::super::Shell;
use super::super::options::{Options, Style, Syntax, among};
use super::super::state::State;
use super::linters::read_sources;
use super::lookups::asks_for_help;
use super::{Invocation, Output, stranger, within};
use crate::analysis::tree::WALKED;
use crate::limits::TERMS_BYTES;

const FLAGS: &str = "-[aemnvx] -race -msan -asan -cover -trimpath -buildvcs -json -deps -test -all -short -src -cmd -versions";
const VALUED: &str = "-[fpC] -tags -ldflags -gcflags -asmflags -buildmode -covermode -coverpkg -mod -run -bench -count \
    -timeout -skip -outputdir";
/// The files that `go test` writes, in `-outputdir` if that is given.
const PROFILES: &str = "-coverprofile -cpuprofile -memprofile -blockprofile -mutexprofile -trace";

pub fn go(shell: &mut Shell, Invocation { call, .. }: &Invocation, state: &mut State) -> Output {
    let syntax = Syntax { style: Style::Go, flags: &[FLAGS], valued: &[VALUED, PROFILES, "-o"] };
    let options = Options::read(call.arguments, &syntax);
    let (command, packages) = options.operands.split_first()?;
    if *command == "help" || asks_for_help(call.arguments) {
        return None;
    }
    let mut state = state.clone();
    if let Some(folder) = options.value("-C") {
        shell.enter(folder, &mut state);
    }
    if among("build test", command) {
        write_outputs(shell, &options, &state);
    }
    let is_plain = options.unlisted.is_none() && !options.vague && options.value("-mod") != Some("mod");
    let is_known = match *command {
        "version" | "env" | "list" | "doc" | "vet" => true,
        "build" => options.has("-o -n") || leaves_no_program(shell, packages, &state),
        _ => false,
    };
    if !is_plain || !is_known {
        stranger(shell, call, &state);
    } else if !among("version env", command) {
        read_sources(shell, ".", "go", &state);
    }
    None
}

fn write_outputs(shell: &mut Shell, options: &Options, state: &State) {
    for output in options.values("-o") {
        if output.ends_with('/') || shell.is_folder(output, state) {
            shell.write_within(output, state);
        } else {
            shell.write(output, state);
        }
    }
    let folder = options.value("-outputdir").unwrap_or(".");
    for profile in options.values(PROFILES) {
        shell.write(&within(folder, profile), state);
    }
}

/// `go build` leaves a program only if it is given exactly one package, and that one is `main`.
fn leaves_no_program(shell: &Shell, packages: &[&str], state: &State) -> bool {
    let located = |folder: &str| shell.locate(folder, true, state).map(|folder| folder.real);
    match packages {
        [] => located(".").is_some_and(|folder| package_in(&folder) == Some(Package::Library)),
        [only] if !only.starts_with(['.', '/']) => false,
        [only] => match only.strip_suffix("/...") {
            Some(top) => located(top).is_some_and(|top| packages_beneath(&top) != [Package::Main]),
            None => located(only).is_some_and(|folder| package_in(&folder) == Some(Package::Library)),
        },
        // Several files are one package.
        several => !several.iter().any(|word| word.ends_with(".go")),
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Package {
    Main,
    Library,
}

/// The first two packages beneath a folder.
fn packages_beneath(top: &Path) -> Vec<Package> {
    let is_searched = |entry: &walkdir::DirEntry| {
        let name = entry.file_name().to_string_lossy();
        let is_left_out = name.starts_with(['.', '_'])
            || among("testdata vendor node_modules", &name)
            || entry.path().join("go.mod").exists();
        entry.file_type().is_dir() && (entry.depth() == 0 || !is_left_out)
    };
    let folders = WalkDir::new(top).into_iter().filter_entry(is_searched).flatten().take(WALKED);
    folders.filter_map(|folder| package_in(folder.path())).take(2).collect()
}

fn package_in(folder: &Path) -> Option<Package> {
    let mut files = fs::read_dir(folder).ok()?.flatten().map(|entry| entry.path());
    let is_source = |name: &str| name.ends_with(".go") && !name.ends_with("_test.go");
    let source = files.find(|file| is_source(&file.to_string_lossy()))?;
    let text = crate::text::read_file(&source, TERMS_BYTES).unwrap_or_default();
    let name = text.lines().find_map(|line| line.strip_prefix("package ")?.split_whitespace().next());
    Some(if name.is_none_or(|name| name == "main") { Package::Main } else { Package::Library })
}
