//! The effects of a tool that is described: by a host, by the table of MCP servers, or by the policy.

use std::path::Path;

use serde_json::Value;

use super::call::{Base, Deed, Described, PathUse, Selection, ShellLine};
use super::{Context, action, tree};
use crate::contract::{alternatives, name_matches, path_matches};
use crate::effect::{Class, DeclaredTool, Effect, GitEffect, Loss, Target};
use crate::json::Object;
use crate::limits::{PATH_ARGUMENTS, PATH_BYTES};

pub fn effects(described: &Described, tool: &str, context: &Context) -> Vec<Effect> {
    if described.deeds.len() > PATH_ARGUMENTS {
        return vec![Effect::TooLarge(format!("it names more than {PATH_ARGUMENTS} paths"))];
    }
    let context = match described.base {
        Base::Agent => *context,
        Base::Server => Context { cwd: context.workspace.project(), ..*context },
    };
    let mut effects = Vec::new();
    for deed in &described.deeds {
        match deed {
            Deed::Path(path, _) | Deed::Search(path, _) if path.len() > PATH_BYTES => {
                effects.push(action::too_long())
            }
            Deed::Path(path, used) => effects.extend(touch(path, *used, tool, &context)),
            Deed::Search(path, selection) => effects.extend(search(path, selection, &context)),
            Deed::Run(line) => effects.extend(action::run(line, &context)),
            Deed::Remote => effects.push(Effect::Remote(tool.into())),
            Deed::Escape(how) => effects.push(Effect::Escape(how)),
            Deed::ChangeRepository => effects.push(Effect::Repository(tool.into())),
            Deed::Discard(what) => effects.push(Effect::Git(GitEffect::Discard {
                by: tool.into(),
                losses: vec![Loss::common(what)],
                instead: "Leave it as it is. If the task needs it gone, say so in your report.",
            })),
            Deed::Unknown => effects.push(Effect::Unknown(tool.into())),
        }
    }
    if described.base == Base::Server && context.workspace.is_isolated() {
        effects.iter_mut().for_each(point_to_own_checkout);
    }
    effects
}

/// An agent in a worktree is unlikely to know where its server runs.
fn point_to_own_checkout(effect: &mut Effect) {
    if let Effect::Write(target) | Effect::MakeDir(target) = effect
        && target.foreign
    {
        target.hint = Some("This tool's server runs in the main checkout. Give it the full path into your worktree, or use another tool.".into());
    }
}

fn touch(path: &str, used: PathUse, tool: &str, context: &Context) -> Vec<Effect> {
    let path = context.workspace.absolute(context.cwd, path);
    let target = context.workspace.target(&path);
    let is_folder = target.real.is_dir();
    let unknown = Effect::Unknown(tool.into());
    match used {
        PathUse::Search => Vec::from_iter(search_at(target, &Selection::default(), context)),
        PathUse::ReadSome if is_folder && context.guard.limits_reads() => {
            vec![Effect::Search(target), unknown]
        }
        PathUse::ReadSome if is_folder => vec![Effect::Search(target)],
        PathUse::Read | PathUse::ReadSome => vec![Effect::Read(target)],
        PathUse::WriteSome if is_folder => vec![Effect::MakeDir(target), unknown],
        PathUse::Write | PathUse::WriteSome => vec![Effect::Write(target)],
        PathUse::MakeDir => vec![Effect::MakeDir(target)],
        PathUse::Remove => tree::removal(&path, context),
    }
}

fn search(path: &str, selection: &Selection, context: &Context) -> Option<Effect> {
    let path = context.workspace.absolute(context.cwd, path);
    search_at(context.workspace.target(&path), selection, context)
}

fn search_at(target: Target, selection: &Selection, context: &Context) -> Option<Effect> {
    if target.real.is_dir() {
        first_unreadable(&target, selection, context).map(Effect::Read)
    } else {
        Some(Effect::Read(target))
    }
}

/// Whether a search may open the file. Servers differ on whether `*` crosses folders, so each glob is
/// read in the way that opens more.
fn may_select(selection: &Selection, file: &str) -> bool {
    let flat = |text: &str| text.replace('/', "\u{1}");
    let may_include = |glob: &str| name_matches(&flat(&glob.replace("**/", "*")), &flat(file));
    let excludes = |glob: &str| {
        let parts: Vec<&str> = glob.split('/').collect();
        let names: Vec<&str> = file.split('/').collect();
        path_matches(&parts, &names, name_matches)
    };
    let included = selection.include.as_deref().and_then(|glob| alternatives(glob.trim()));
    let excluded = selection.exclude.as_deref().and_then(|glob| alternatives(glob.trim()));
    included.is_none_or(|globs| globs.iter().any(|glob| may_include(glob.trim_start_matches("./"))))
        && !excluded.is_some_and(|globs| globs.iter().any(|glob| excludes(glob)))
}

/// The first selected file beneath a folder that git does not ignore and that may not be read.
fn first_unreadable(folder: &Target, selection: &Selection, context: &Context) -> Option<Target> {
    if !context.guard.limits_reads() {
        return None;
    }
    crate::watchdog::arm();
    let is_passed_over = |path: &Path| {
        let class = context.workspace.side_effect(path).class;
        path.ends_with(".git")
            || matches!(class, Class::Ignored | Class::BuildOutput)
            || context.workspace.is_checkout(path)
    };
    let entries = walkdir::WalkDir::new(&folder.real).min_depth(1).into_iter();
    let entries = entries.filter_entry(|entry| !is_passed_over(entry.path())).flatten().take(tree::WALKED);
    let is_selected = |path: &Path| match path.strip_prefix(context.cwd) {
        Ok(relative) => may_select(selection, &relative.to_string_lossy()),
        Err(_) => true,
    };
    let files = entries.filter(|entry| entry.file_type().is_file() && is_selected(entry.path()));
    let mut targets = files.map(|entry| context.workspace.resolved(entry.path(), entry.path().into()));
    let hint = Some("Search a narrower folder.".into());
    context.guard.worst_read(&mut targets).map(|target| Target { hint, ..target })
}

/// A call of a tool, by what the policy declares.
pub fn declared(tool: DeclaredTool, input: &Object) -> Described {
    let mut deeds = Vec::new();
    for (arguments, used) in
        [(tool.reads, PathUse::Search), (tool.writes, PathUse::WriteSome), (tool.removes, PathUse::Remove)]
    {
        deeds.extend(arguments.iter().flat_map(|argument| paths(input, argument, used)));
    }
    if let Some(argument) = tool.command {
        deeds.push(command(input, argument));
    }
    if tool.remote {
        deeds.push(Deed::Remote);
    }
    Described { base: Base::Server, deeds }
}

/// A deed for each path in an argument, which holds one or a list of them.
pub fn paths(input: &Object, argument: &str, used: PathUse) -> Vec<Deed> {
    let deed = |value: &Value| match value {
        Value::String(path) => Deed::Path(file_of(path).unwrap_or_else(|| path.clone()), used),
        _ => Deed::Unknown,
    };
    match input.get::<Value>(argument) {
        None | Some(Value::Null) => Vec::new(),
        Some(Value::Array(items)) => items.iter().map(deed).collect(),
        Some(one) => vec![deed(&one)],
    }
}

/// The path of a `file:` URL, or of one whose source a browser is asked to show.
pub fn file_of(url: &str) -> Option<String> {
    let mut url = url::Url::parse(url).ok()?;
    if url.scheme() == "view-source" {
        url = url::Url::parse(url.path()).ok()?;
    }
    if url.scheme() != "file" {
        return None;
    }
    Some(url.to_file_path().ok()?.to_string_lossy().into_owned())
}

/// Runs the shell line in an argument, which may be a list of words.
pub fn command(input: &Object, argument: &str) -> Deed {
    let joined = || shlex::try_join(input.get::<Vec<String>>(argument)?.iter().map(String::as_str)).ok();
    let folder = ["cwd", "workdir", "directory"].into_iter().find_map(|key| input.text(key));
    match input.text(argument).or_else(joined) {
        Some(command) => Deed::Run(ShellLine { command, folder, ..ShellLine::default() }),
        None => Deed::Unknown,
    }
}
