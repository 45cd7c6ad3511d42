//! `jq` and `yq`.

use super::super::Shell;
use super::super::options::{Options, Style, Syntax, among};
use super::super::state::State;
use super::sed::InPlace;
use super::{Invocation, Output};

const JQ_FLAGS: &str = "-[acCefjMnrRsS0] --compact-output --null-input --exit-status --slurp --raw-output --raw-output0 \
    --join-output --raw-input --ascii-output --color-output --monochrome-output --sort-keys --tab --seq --stream \
    --unbuffered --from-file --args --jsonargs";

pub fn jq(shell: &mut Shell, Invocation { call, .. }: &Invocation, state: &mut State) -> Output {
    // The options that take two values are taken out first.
    let mut arguments = Vec::new();
    let mut words = call.arguments.iter();
    while let Some(word) = words.next() {
        match word.as_str() {
            "--arg" | "--argjson" => drop(words.nth(1)),
            "--slurpfile" | "--rawfile" => shell.read(words.nth(1)?, state),
            _ => arguments.push(word.clone()),
        }
    }
    let options =
        Options::read(&arguments, &Syntax { style: Style::Exact, flags: &[JQ_FLAGS], valued: &["--indent"] });
    if let Some(option) = options.unlisted {
        shell.unknown(&format!("jq {option}"));
    }
    let (filter, operands) = options.operands.split_first()?;
    if options.has("-f --from-file") {
        shell.read(filter, state);
    }
    if options.has("-f --from-file") || ["import \"", "include \""].iter().any(|word| filter.contains(word)) {
        shell.lost_read();
    }
    // What follows `--args` is values.
    let values = arguments.iter().skip_while(|word| !among("--args --jsonargs", word));
    let files = operands.len().saturating_sub(values.filter(|word| !word.starts_with('-')).count());
    for file in &operands[..files] {
        shell.read(file, state);
    }
    None
}

pub fn yq(shell: &mut Shell, Invocation { options, .. }: &Invocation, state: &mut State) -> Output {
    let operands = match &options.operands[..] {
        [command, rest @ ..] if among("e eval ea eval-all", command) => rest,
        all => all,
    };
    // The expression may be left out.
    let files = match operands {
        [first, ..] if *first != "." && shell.exists(first, state) => operands,
        [expression, files @ ..] => {
            if expression.contains("load") || expression.contains("eval") {
                shell.lost_read();
            }
            files
        }
        [] => operands,
    };
    if options.has("-i --inplace --in-place") {
        InPlace { program: "yq", backup: None, follows_links: true }.rewrite(shell, files, state);
    } else {
        files.iter().for_each(|file| shell.read(file, state));
    }
    None
}
