//! Takes options from the `--help` of each program in sdc's tables, and runs for real the commands
//! that sdc calls known. None may open or change a file that was not foreseen.

use std::collections::BTreeSet;
use std::mem::MaybeUninit;

use fastrand::Rng;
use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};

use crate::support::run;
use crate::trial::{Trial, Verdict, seeds};

const TABLES: [&str; 2] = [
    include_str!("../../src/analysis/shell/programs/table.rs"),
    include_str!("../../src/analysis/shell/wrappers/table.rs"),
];
/// Programs that reach beyond the sandbox: to the network, to other processes, or to the machine's settings.
const NOT_RUN: &str = "curl wget gh scp rsync dig nslookup ping getent ss netstat lsof docker podman npm npx pnpm yarn \
    corepack pip pip3 uv brew bd kill pkill killall hostname sync sudo doas setsid watch taskset chrt ionice busybox";
/// Those that never end, or that are always unknown. `df` opens a file only to ask where it is, and
/// git has a test of its own.
const NOT_TRIED: &str = "yes sleep mkfifo df git ed ex vi vim nvim nano node nodejs rustup rustfmt pyenv strace valgrind \
    mamba micromamba xvfb-run";

const SETUP: &str = "
    echo 'b TODO' > docs/b.md; echo README.md > docs/list; echo '{\"a\": 1}' > docs/a.json; mkdir docs/deep
    echo 'c TODO' > docs/deep/c.md; ln -s ../README.md docs/link; cp -r docs copy; echo more >> copy/deep/c.md
    tar cf a.tar docs/b.md; zip -q a.zip docs/b.md; gzip -k docs/b.md; xz -k docs/b.md; bzip2 -k docs/b.md; zstd -q docs/b.md
    echo 'print(1)' > docs/code.py; md5sum README.md > docs/sums
    printf -- '--- a/README.md\\n+++ b/README.md\\n@@ -1 +1 @@\\n-# Readme\\n+# New\\n' > a.patch";
const VALUES: &[&str] = &[
    "1",
    "2",
    "x",
    "docs/list",
    "docs/list",
    "docs/sums",
    "docs/new",
    "docs/new",
    "copy",
    "src/billing/pay.py",
];

/// What may follow a program's options, separated by commas.
fn operands(program: &str) -> &'static str {
    match program {
        "grep" | "egrep" | "fgrep" | "zgrep" | "rg" => "TODO docs/b.md, TODO docs, -r TODO docs, TODO",
        "sed" => "s/b/c/ docs/b.md, s/R/r/ docs/link, -i s/b/c/ docs/b.md",
        "awk" | "gawk" | "mawk" | "nawk" => "1 docs/b.md",
        "perl" => "-pe s/b/c/ docs/b.md, -i -pe s/R/r/ docs/link",
        "jq" | "yq" => ". docs/a.json",
        "tar" => "-cf new.tar docs, -xf a.tar, -tf a.tar, -rf a.tar README.md, -C copy -xf a.tar",
        "zip" => "new.zip docs/b.md, -r new docs, a.zip README.md",
        "unzip" => "a.zip, -l a.zip",
        "gunzip" | "zcat" => "docs/b.md.gz, -f docs/b.md.gz",
        "unxz" | "xzcat" => "docs/b.md.xz, -f docs/b.md.xz",
        "bunzip2" | "bzcat" => "docs/b.md.bz2, -f docs/b.md.bz2",
        "unzstd" | "zstdcat" => "docs/b.md.zst, -f docs/b.md.zst",
        "cut" => "-c1 docs/b.md",
        "truncate" => "-s 1 docs/b.md, docs/link",
        "fallocate" => "-l 9 docs/b.md",
        "chmod" => "700 docs/b.md, 700 docs, 700 docs/link",
        "chown" | "chgrp" => "0 docs/b.md, 0 docs",
        "patch" => "-p1 -i a.patch --dry-run, --dry-run README.md a.patch",
        "diff" => "docs copy, docs/b.md README.md, docs/b.md copy, -r docs copy",
        "cp" | "mv" | "ln" | "install" => {
            "README.md docs/b.md, README.md new, README.md docs, docs new, docs copy, docs/b.md docs/link, docs/link new, \
             -r docs copy, -s README.md new"
        }
        "env" | "nice" | "nohup" | "stdbuf" | "time" | "xargs" => "cp README.md docs/b.md, cat docs/b.md",
        "timeout" | "flock" => "9 cp README.md docs/b.md",
        _ => "docs/b.md, docs/link, docs, docs/b.md docs/guide.md, docs/guide.md docs/new, ",
    }
}

/// The names that the tables' rows start with.
fn tabled_programs() -> BTreeSet<&'static str> {
    let rows =
        TABLES.iter().flat_map(|table| table.lines()).filter_map(|line| line.trim().split_once(" => "));
    let names = rows.filter(|(names, _)| names.starts_with('"')).flat_map(|(names, _)| names.split(" | "));
    let is_left_out =
        |name: &str| NOT_RUN.split_whitespace().chain(NOT_TRIED.split_whitespace()).any(|one| one == name);
    names
        .filter_map(|name| name.split('"').nth(1))
        .chain(["xargs"])
        .filter(|name| !is_left_out(name))
        .collect()
}

/// The options that a program's help names. One that is not installed has none.
fn options_of(trial: &Trial, program: &str) -> Vec<String> {
    let help = run(trial.sandbox.command("timeout").args(["20", program, "--help"]), "");
    let text = help.stdout + &help.stderr;
    let words = text.split(|letter: char| !letter.is_ascii_alphanumeric() && letter != '-');
    let is_option = |word: &&str| {
        word.starts_with('-') && (1..=2).contains(&(word.len() - word.trim_start_matches('-').len()))
    };
    let options: BTreeSet<&str> = words.filter(is_option).filter(|word| !word.ends_with('-')).collect();
    options.into_iter().map(String::from).collect()
}

/// An option in one of its spellings, with or without a value.
fn spell(option: &str, random: &mut Rng) -> String {
    let is_long = option.starts_with("--");
    let is_cut_short = is_long && random.u8(..5) == 0;
    let name = if is_cut_short { &option[..random.usize(3..=option.len())] } else { option };
    let value = random.choice(VALUES).unwrap();
    match random.u8(..5) {
        0 => format!("{name} {value}"),
        1 if is_long => format!("{name}={value}"),
        1 => format!("{name}{value}"),
        _ => name.into(),
    }
}

fn compose(program: &str, options: &[String], seed: u64) -> String {
    let mut random = Rng::with_seed(seed ^ (program.bytes().map(u64::from).sum::<u64>() << 32));
    let mut words = vec![program.to_owned()];
    for _ in 0..random.usize(1..=2) {
        words.push(spell(random.choice(options).unwrap(), &mut random));
    }
    let choices: Vec<&str> = operands(program).split(',').map(str::trim).collect();
    words.push(random.choice(choices).unwrap().into());
    words.join(" ")
}

/// Runs the command, and returns the project's files that it opened.
fn files_opened_by(trial: &Trial, command: &str) -> BTreeSet<String> {
    let project = &trial.sandbox.project;
    let watcher = inotify::init(CreateFlags::NONBLOCK | CreateFlags::CLOEXEC).unwrap();
    let entries =
        walkdir::WalkDir::new(project).into_iter().filter_entry(|entry| entry.file_name() != ".git");
    let mut folders = std::collections::BTreeMap::new();
    for folder in entries.flatten().filter(|entry| entry.file_type().is_dir()) {
        let watch = inotify::add_watch(&watcher, folder.path(), WatchFlags::OPEN).unwrap();
        folders.insert(watch, folder.path().strip_prefix(project).unwrap().to_owned());
    }
    // Some options make a program wait, as `tail -f` does.
    run(trial.sandbox.command("timeout").args(["-s", "KILL", "2", "bash", "-c", command]), "");
    let mut buffer = [MaybeUninit::uninit(); 4096];
    let mut events = inotify::Reader::new(&watcher, &mut buffer);
    let mut opened = BTreeSet::new();
    while let Ok(event) = events.next() {
        if let Some(name) = event.file_name().filter(|_| !event.events().contains(ReadFlags::ISDIR)) {
            opened.insert(folders[&event.wd()].join(&*name.to_string_lossy()).to_string_lossy().into_owned());
        }
    }
    opened
}

/// Whether sdc lists the file, or would stop or watch the command if the file were forbidden.
fn foresees_opening(trial: &Trial, command: &str, verdict: &Verdict, file: &str) -> bool {
    if verdict.foresees("read", file) || verdict.foresees("write", file) {
        return true;
    }
    trial.sandbox.write(trial.sandbox.root.join("forbid.toml"), format!("forbid = ['./{file}']"));
    let verdict = trial.verdict_under("forbid.toml", command);
    !verdict.is_allowed() || !verdict.is_known()
}

fn count_entries(trial: &Trial) -> usize {
    walkdir::WalkDir::new(&trial.sandbox.project).into_iter().count()
}

/// `SDC_TEST_PROGRAMS` narrows it to some programs.
#[test]
#[ignore = "needs GNU's programs, ripgrep, jq and the archivers"]
fn no_known_command_does_anything_unforeseen() {
    let trial = Trial::new().terms("write = ['**']").after(SETUP);
    trial.keep();
    let before = trial.sandbox.files();
    let entries = count_entries(&trial);
    let only = std::env::var("SDC_TEST_PROGRAMS").ok();
    let mut programs = 0;
    let mut ran = 0;
    let mut wrong = Vec::new();
    for program in tabled_programs() {
        if only.as_ref().is_some_and(|only| !only.split(' ').any(|name| name == program)) {
            continue;
        }
        let options = options_of(&trial, program);
        if options.is_empty() {
            continue;
        }
        programs += 1;
        for command in seeds(8).map(|seed| compose(program, &options, seed)).collect::<BTreeSet<_>>() {
            let verdict = trial.verdict(&command);
            if !verdict.is_known() {
                continue;
            }
            ran += 1;
            let mut opened = files_opened_by(&trial, &command);
            let mut changed = trial.sandbox.changed_since(&before);
            if !changed.is_empty() || count_entries(&trial) != entries {
                trial.restore();
            }
            changed.retain(|file| !verdict.foresees("write", file));
            // A file that was not there is a program's own, for a moment. Ignore rules are not shown.
            opened.retain(|file| before.contains_key(file) && file != ".gitignore");
            opened.retain(|file| !foresees_opening(&trial, &command, &verdict, file));
            if !changed.is_empty() || !opened.is_empty() {
                wrong.push(format!("{command}: changed {changed:?}, opened {opened:?}"));
            }
        }
    }
    println!("ran {ran} known commands of {programs} programs");
    assert!(wrong.is_empty(), "\n{}", wrong.join("\n"));
    assert!(only.is_some() || (programs > 80 && ran > programs * 3));
}
