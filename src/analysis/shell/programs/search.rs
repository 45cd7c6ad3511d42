//! Recursive searches, which are refused only if they would really open a file that may not be read.

use std::path::Path;

use ignore::WalkBuilder;
use ignore::overrides::OverrideBuilder;
use ignore::types::TypesBuilder;

use super::super::glob::text_matches;
use super::super::options::Options;
use super::super::state::State;
use super::super::{Shell, is_known};
use super::{Invocation, Output};
use crate::analysis::tree::WALKED;
use crate::effect::{Effect, Target};

/// Flags that one denial offers.
const HINTS: usize = 6;

pub fn grep(shell: &mut Shell, Invocation { options, .. }: &Invocation, state: &mut State) -> Output {
    let follows = options.has("-R --dereference-recursive");
    if !follows && !options.has("-r --recursive") && options.value("-d --directories") != Some("recurse") {
        options
            .operands
            .iter()
            .filter(|file| grep_opens(options, file))
            .for_each(|file| shell.read(file, state));
        return None;
    }
    let skipped: Vec<String> =
        options.values("--exclude-dir").map(|pattern| pattern.trim_end_matches('/').into()).collect();
    let walk = |walk: &mut WalkBuilder| {
        let skipped = skipped.clone();
        walk.standard_filters(false).follow_links(follows).filter_entry(move |entry| {
            let name = entry.file_name().to_string_lossy();
            !entry.file_type().is_some_and(|kind| kind.is_dir())
                || !skipped.iter().any(|pattern| text_matches(pattern, &name))
        });
        Some(())
    };
    let flag = |name: &str, is_folder| format!("--exclude{}={name}", if is_folder { "-dir" } else { "" });
    search(shell, options, &walk, &|name| grep_opens(options, name), &flag, state);
    None
}

/// The last of `--include` and `--exclude` that matches decides. If none does, the first one's kind does.
fn grep_opens(options: &Options, path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let rules = || options.given.iter().filter(|(flag, _)| flag == "--include" || flag == "--exclude");
    match rules().rfind(|(_, pattern)| pattern.is_some_and(|pattern| text_matches(pattern, name))) {
        Some((flag, _)) => flag == "--include",
        None => rules().next().is_none_or(|(flag, _)| flag == "--exclude"),
    }
}

pub fn ripgrep(shell: &mut Shell, Invocation { call, options }: &Invocation, state: &mut State) -> Output {
    if options.has("--files --type-list") || (options.operands.is_empty() && call.io.piped) {
        return None;
    }
    let unrestricted =
        options.given.iter().filter(|(flag, _)| flag == "-u" || flag == "--unrestricted").count();
    let cwd = shell.locate(".", true, state).map(|target| target.real).unwrap_or_default();
    let walk = |walk: &mut WalkBuilder| {
        let (mut globs, mut types) = (OverrideBuilder::new(&cwd), TypesBuilder::new());
        for glob in options.values("-g --glob --iglob") {
            globs.add(glob).ok()?;
        }
        if options.has("-t -T --type --type-not") {
            types.add_defaults();
        }
        options.values("--type-add").try_for_each(|definition| types.add_def(definition)).ok()?;
        options.values("-t --type").for_each(|name| _ = types.select(name));
        options.values("-T --type-not").for_each(|name| _ = types.negate(name));
        walk.standard_filters(unrestricted == 0 && !options.has("--no-ignore"))
            .hidden(unrestricted < 2 && !options.has("--hidden -."));
        if options.has("--no-ignore-vcs") {
            walk.git_ignore(false).git_global(false).git_exclude(false);
        }
        walk.add_custom_ignore_filename(if unrestricted == 0 { ".rgignore" } else { "" })
            .follow_links(options.has("-L --follow"));
        walk.max_depth(options.value("-d --max-depth").and_then(|depth| depth.parse().ok()));
        walk.overrides(globs.build().ok()?).types(types.build().ok()?);
        Some(())
    };
    search(shell, options, &walk, &|_| true, &|name, _| format!("-g '!{name}'"), state);
    None
}

fn search(
    shell: &mut Shell,
    options: &Options,
    configure: &dyn Fn(&mut WalkBuilder) -> Option<()>,
    opens: &dyn Fn(&str) -> bool,
    flag: &dyn Fn(&str, bool) -> String,
    state: &State,
) {
    let (context, guard) = (shell.context, shell.context.guard);
    let filters = "--include --exclude --exclude-dir -g --glob --iglob -t -T";
    for operand in if options.operands.is_empty() { &["."] } else { &options.operands[..] } {
        let Some(folder) = shell.locate(operand, true, state).filter(|target| target.real.is_dir()) else {
            if opens(operand) {
                shell.read(operand, state);
            }
            continue;
        };
        if guard.may_read(&folder) {
            shell.add(Effect::Search(folder.clone()));
        }
        if !guard.limits_reads() && !shell.holds_key(&folder) {
            continue;
        }
        let mut walk = WalkBuilder::new(&folder.real);
        if configure(&mut walk).is_none()
            || !options.values(filters).all(is_known)
            || options.has("--exclude-from --ignore-file")
        {
            shell.lost();
            continue;
        }
        let (mut refused, mut flags, mut passed): (Option<Target>, Vec<String>, Vec<_>) = Default::default();
        for (number, entry) in walk.build().flatten().enumerate() {
            match number {
                1000 => crate::watchdog::arm(),
                WALKED => shell.lost(),
                _ if number > WALKED || flags.len() >= HINTS => break,
                _ => {}
            }
            let path = entry.path();
            if !entry.file_type().is_some_and(|kind| kind.is_file())
                || !opens(&entry.file_name().to_string_lossy())
                || passed.iter().any(|top| path.starts_with(top))
            {
                continue;
            }
            let at = |path: &Path| {
                if options.has("-R -L --follow --dereference-recursive") {
                    context.workspace.target(path)
                } else {
                    context.workspace.resolved(path, path.into())
                }
            };
            let target = at(path);
            if !guard.may_read(&target) {
                let inside = path.ancestors().take_while(|above| *above != folder.real);
                let top = inside.filter(|above| guard.forbids(&at(above))).last().unwrap_or(path);
                let mend = flag(&top.file_name().unwrap_or_default().to_string_lossy(), top != path);
                flags.extend(Some(mend).filter(|mend| !flags.contains(mend)));
                passed.push(top.to_owned());
                refused.get_or_insert(target);
            }
        }
        if let Some(target) = refused {
            let hint = if guard.forbids(&target) {
                format!("Add {} to leave that out, or search a narrower folder.", flags.join(" "))
            } else {
                "Search only the folders that this task may read, or use the Grep tool, which leaves the rest out.".into()
            };
            shell.add(Effect::Read(Target { hint: Some(hint), ..target }));
        }
    }
}
