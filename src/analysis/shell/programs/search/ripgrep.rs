//! ripgrep, whose own library picks the files here too.

use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use ignore::overrides::{Override, OverrideBuilder};
use ignore::types::{Types, TypesBuilder};

use super::super::super::options::Options;
use super::super::super::paths::Links;
use super::super::super::state::State;
use super::super::super::{Shell, is_known};
use super::super::{Invocation, Output};
use super::matcher::{Binaries, Language, Matcher};
use super::{HERE, Picker, listing, opened, search};

/// Options that change what `-l` and `--files` print in a way that is followed, or not at all.
const LISTING_OPTIONS: &str = "script -[eFgilnPtTuvwx0.] --regexp --fixed-strings --glob --iglob --ignore-case --files \
    --files-with-matches --type --type-not --invert-match --word-regexp --line-regexp --null --hidden --no-ignore --no-messages";

struct Ripgrep<'a> {
    options: &'a Options<'a>,
    /// The folder that globs start from.
    cwd: PathBuf,
}

impl<'a> Ripgrep<'a> {
    fn new(shell: &Shell, options: &'a Options<'a>, state: &State) -> Self {
        Self { options, cwd: shell.locate(".", true, state).map(|target| target.real).unwrap_or_default() }
    }

    fn globs(&self) -> Option<Override> {
        let mut globs = OverrideBuilder::new(&self.cwd);
        globs.case_insensitive(self.options.has("--glob-case-insensitive")).ok()?;
        for glob in self.options.values("-g --glob") {
            globs.add(glob).ok()?;
        }
        globs.case_insensitive(true).ok()?;
        for glob in self.options.values("--iglob") {
            globs.add(glob).ok()?;
        }
        globs.build().ok()
    }

    fn types(&self) -> Option<Types> {
        let mut types = TypesBuilder::new();
        if self.options.has("-t -T --type --type-not") {
            types.add_defaults();
        }
        for definition in self.options.values("--type-add") {
            types.add_def(definition).ok()?;
        }
        for name in self.options.values("-t --type") {
            types.select(name);
        }
        for name in self.options.values("-T --type-not") {
            types.negate(name);
        }
        types.build().ok()
    }
}

impl Picker for Ripgrep<'_> {
    fn walk(&self, folder: &Path, _: &str) -> Option<WalkBuilder> {
        let options = self.options;
        if options.has("--ignore-file")
            || !options.values("-[gtT] --glob --iglob --type --type-not").all(is_known)
        {
            return None;
        }
        let unrestricted =
            options.given.iter().filter(|(flag, _)| flag == "-u" || flag == "--unrestricted").count();
        let ignores = unrestricted == 0 && !options.has("--no-ignore");
        let by_own_files = ignores && !options.has("--no-ignore-dot");
        let by_git = ignores && !options.has("--no-ignore-vcs");
        let mut walk = WalkBuilder::new(folder);
        walk.hidden(unrestricted < 2 && !options.has("--hidden -."))
            .parents(ignores && !options.has("--no-ignore-parent"))
            .ignore(by_own_files)
            .git_ignore(by_git)
            .git_global(by_git && !options.has("--no-ignore-global"))
            .git_exclude(by_git && !options.has("--no-ignore-exclude"))
            .require_git(!options.has("--no-require-git"))
            .follow_links(self.links() == Links::Followed)
            .max_depth(options.value("-d --max-depth --maxdepth").and_then(|depth| depth.parse().ok()))
            .overrides(self.globs()?)
            .types(self.types()?);
        if by_own_files {
            walk.add_custom_ignore_filename(".rgignore");
        }
        Some(walk)
    }

    fn opens(&self, _: &str) -> bool {
        true
    }

    fn links(&self) -> Links {
        if self.options.has("-L --follow") { Links::Followed } else { Links::Kept }
    }

    fn flag_against(&self, name: &str, _: bool) -> String {
        format!("-g '!{}'", name.replace('\'', r"'\''"))
    }
}

/// What it searches: its operands, or else the working folder, unless it has a pipe to read.
fn operands<'a>(Invocation { call, options }: &Invocation<'a>) -> Vec<&'a str> {
    if options.operands.is_empty() && !call.io.piped { vec![HERE] } else { options.operands.clone() }
}

pub fn ripgrep(shell: &mut Shell, invocation: &Invocation, state: &mut State) -> Output {
    let Invocation { call, options } = invocation;
    let ripgrep = Ripgrep::new(shell, options, state);
    let only_names = options.has("--files --type-list");
    let mut operands = operands(invocation);
    if !only_names {
        search(shell, &ripgrep, &operands, state);
    } else if let Some(first) = options.value("script") {
        operands = [&[first], &options.operands[..]].concat();
    }
    let lists = options.has("-l --files-with-matches --files") && options.has_only(LISTING_OPTIONS);
    if !call.io.captured || !lists || operands.is_empty() {
        return None;
    }
    let files = opened(shell, &ripgrep, &operands, state)?;
    let names = if only_names {
        files.into_iter().map(|file| file.shown).collect()
    } else {
        let language = if options.has("-F --fixed-strings") { Language::Fixed } else { Language::Perl };
        Matcher::new(options, language)?.files_with_matches(files, Binaries::Skipped)?
    };
    Some(listing(shell, names, if options.has("-0 --null") { '\0' } else { '\n' }))
}

/// `ag`, which by default opens what ripgrep does. With a filter of its own, only the files that it names are judged.
pub fn silver_searcher(shell: &mut Shell, invocation: &Invocation, state: &mut State) -> Output {
    let options = &invocation.options;
    if options.has_only("script -[ABCcilnQsSw] --hidden --literal --ignore-case") {
        search(shell, &Ripgrep::new(shell, options, state), &operands(invocation), state);
    } else {
        options.operands.iter().for_each(|file| shell.read(file, state));
    }
    None
}
