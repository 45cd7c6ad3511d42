//! `grep`, which is the system's or, in Claude Code's own shell, ugrep.

use std::path::Path;

use ignore::WalkBuilder;

use super::super::super::call::Call;
use super::super::super::glob::text_matches;
use super::super::super::options::{Options, among};
use super::super::super::paths::Links;
use super::super::super::state::State;
use super::super::super::{Shell, is_known};
use super::super::{Invocation, Output, base_name};
use super::matcher::{Binaries, Language, Matcher};
use super::{HERE, Picker, listing, opened, search};
use crate::analysis::Grep;

/// The folders that Claude Code tells ugrep to leave out.
const VERSION_CONTROL: &str = ".git .svn .hg .bzr .jj .sl";
/// Options that change what is printed in a way that is followed, or not at all.
const LISTING_OPTIONS: &str = "script -[eEFGiIlnPrRsvwxZ] --regexp --extended-regexp --fixed-strings --basic-regexp \
    --perl-regexp --ignore-case --files-with-matches --recursive --no-messages --invert-match --word-regexp --line-regexp \
    --null --include --exclude --exclude-dir";

#[derive(Clone, Copy, PartialEq, Eq)]
enum Program {
    System,
    /// It skips what a `.gitignore` in or below the folder names, and looks into a folder without `-r`.
    Ugrep,
}

struct GrepCall<'a> {
    program: Program,
    options: &'a Options<'a>,
}

/// The programs that the call may run.
fn candidates(shell: &Shell, Invocation { call, options }: &Invocation, state: &State) -> &'static [Program] {
    // The client's `grep` is a shell function, which no wrapper sees.
    let is_function = call.name == "grep" && call.wrapped.is_empty() && !state.is_bare;
    if !is_function || call.arguments.iter().any(|word| is_handed_to_system(word)) {
        return &[Program::System];
    }
    let guard = shell.context.guard;
    let may_enter_folder = || {
        options.has("-[rRd] --recursive --dereference-recursive --directories")
            || options.operands.iter().any(|operand| shell.is_folder(operand, state))
    };
    let difference_matters = guard.limits_reads() || (call.io.captured && guard.is_restricted());
    match shell.context.habits.grep {
        Grep::System => &[Program::System],
        Grep::UgrepIf(is_sure) if difference_matters && may_enter_folder() && is_sure() => &[Program::Ugrep],
        Grep::UgrepIf(_) | Grep::Unsure => &[Program::System, Program::Ugrep],
    }
}

/// Whether the word makes the client's function run the system's grep.
fn is_handed_to_system(word: &str) -> bool {
    let Some(rest) = word.strip_prefix('-') else { return false };
    let has_z = !rest.starts_with('-') && rest.contains(['z', 'Z']);
    let is_special =
        ["-filter", "-pager", "-view", "-format-open", "-config", "-decompress", "-fuzzy", "-hexdump"]
            .iter()
            .any(|part| rest.contains(part));
    has_z
        || is_special
        || rest.starts_with("--")
        || rest.starts_with('@')
        || among("--null --null-data", word)
}

pub fn grep(shell: &mut Shell, invocation: &Invocation, state: &mut State) -> Output {
    let Invocation { call, options } = invocation;
    let programs = candidates(shell, invocation, state);
    for program in programs {
        let grep = GrepCall { program: *program, options };
        search(shell, &grep, &grep.operands(shell, state), state);
    }
    if !call.io.captured || !options.has_only(LISTING_OPTIONS) || call.name == "zgrep" {
        return None;
    }
    let matcher = || Matcher::new(options, language(call, options));
    let grep = GrepCall { program: programs[0], options };
    if options.operands.is_empty() && !grep.is_recursive() {
        let input = call
            .io
            .input
            .filter(|input| is_known(input) && !options.has("-[lnZ] --files-with-matches --null"))?;
        let matcher = matcher()?;
        let lines = input.lines().filter(|line| matcher.selects(line.as_bytes()));
        return Some(lines.flat_map(|line| [line, "\n"]).collect());
    }
    if !options.has("-l --files-with-matches") {
        return None;
    }
    // Of two programs that it may be, the system's lists more, and ugrep lists no file that it does not.
    let files = opened(shell, &grep, &grep.operands(shell, state), state)?;
    let skips_binaries = grep.program == Program::Ugrep || options.has("-I");
    let binaries = if skips_binaries { Binaries::Skipped } else { Binaries::Searched };
    let names = matcher()?.files_with_matches(files, binaries)?;
    Some(listing(shell, names, if options.has("-Z --null") { '\0' } else { '\n' }))
}

fn language(call: &Call, options: &Options) -> Language {
    if call.name == "fgrep" || options.has("-F --fixed-strings") {
        Language::Fixed
    } else if options.has("-P --perl-regexp") {
        Language::Perl
    } else if call.name == "egrep" || options.has("-E --extended-regexp") {
        Language::Extended
    } else {
        Language::Basic
    }
}

impl<'a> GrepCall<'a> {
    fn is_recursive(&self) -> bool {
        self.options.has("-r -R --recursive --dereference-recursive")
            || self.options.value("-d --directories").is_some_and(|action| action.starts_with("rec"))
    }

    /// Whether it reads the files at the top of a folder although it is not recursive.
    fn looks_into_folders(&self) -> bool {
        // For these, the client tells ugrep to refuse a folder, or runs the system's grep.
        let refuses =
            self.options.has("-[lLf] --files-with-matches --files-without-match --file -d --directories");
        self.program == Program::Ugrep && !refuses
    }

    /// The operands that it reads or enters.
    fn operands(&self, shell: &Shell, state: &State) -> Vec<&'a str> {
        let named = self.options.operands.iter().copied();
        if self.is_recursive() && self.options.operands.is_empty() {
            return vec![HERE];
        }
        let enters = self.is_recursive() || self.looks_into_folders();
        let is_entered = |folder: &str| enters && !self.skips_folder(folder);
        named.filter(|operand| !shell.is_folder(operand, state) || is_entered(operand)).collect()
    }

    fn skips_folder(&self, shown: &str) -> bool {
        !among(". ..", base_name(shown))
            && self.options.values("--exclude-dir").any(|pattern| self.program.matches(pattern, shown))
    }
}

impl Program {
    /// Whether a pattern of `--include` or its kin matches a path. Only ugrep looks at more than the name.
    fn matches(self, pattern: &str, shown: &str) -> bool {
        let pattern = pattern.trim_end_matches('/');
        if self == Self::Ugrep && pattern.contains('/') {
            text_matches(pattern.trim_start_matches("./"), shown.trim_start_matches("./"))
        } else {
            text_matches(pattern, base_name(shown))
        }
    }
}

impl Picker for GrepCall<'_> {
    fn walk(&self, folder: &Path, shown: &str) -> Option<WalkBuilder> {
        let options = self.options;
        if options.has("--exclude-from") || !options.values("--include --exclude --exclude-dir").all(is_known)
        {
            return None;
        }
        let mut skipped: Vec<String> = options.values("--exclude-dir").map(String::from).collect();
        let mut walk = WalkBuilder::new(folder);
        walk.standard_filters(false).follow_links(self.links() == Links::Followed);
        if self.program == Program::Ugrep {
            walk.add_custom_ignore_filename(".gitignore");
            skipped.extend(VERSION_CONTROL.split(' ').map(String::from));
        }
        // To ugrep, `-3` is a depth.
        if !self.is_recursive() && !options.has("-[0-9]") {
            walk.max_depth(Some(1));
        }
        let program = self.program;
        let top = folder.to_owned();
        let shown = Path::new(shown).to_owned();
        walk.filter_entry(move |entry| {
            let is_skipped = || {
                let path = shown.join(entry.path().strip_prefix(&top).unwrap_or(entry.path()));
                skipped.iter().any(|pattern| program.matches(pattern, &path.to_string_lossy()))
            };
            !entry.file_type().is_some_and(|kind| kind.is_dir()) || !is_skipped()
        });
        Some(walk)
    }

    fn opens(&self, shown: &str) -> bool {
        let matches = |pattern: &str| self.program.matches(pattern, shown);
        if self.program == Program::Ugrep {
            let is_included = !self.options.has("--include") || self.options.values("--include").any(matches);
            return is_included && !self.options.values("--exclude").any(matches);
        }
        // The last rule that matches decides. If none does, the first one's kind does.
        let rules =
            || self.options.given.iter().filter(|(flag, _)| flag == "--include" || flag == "--exclude");
        match rules().rfind(|(_, pattern)| pattern.is_some_and(matches)) {
            Some((flag, _)) => flag == "--include",
            None => rules().next().is_none_or(|(flag, _)| flag == "--exclude"),
        }
    }

    fn links(&self) -> Links {
        if self.options.has("-R --dereference-recursive") { Links::Followed } else { Links::Kept }
    }

    fn flag_against(&self, name: &str, is_folder: bool) -> String {
        let name = shlex::try_quote(name).unwrap_or_default();
        if is_folder { format!("--exclude-dir={name}") } else { format!("--exclude={name}") }
    }
}
