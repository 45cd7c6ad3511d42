//! The effects of a call.

use std::collections::BTreeMap;

use serde_json::Value;

use super::call::{Access, Call, FileOperation, ShellLine, Work};
use super::{Context, deeds, shell, tree};
use crate::effect::{Action, Effect, Role};
use crate::json;
use crate::limits::PATH_BYTES;

/// Analyses one call. It looks at the disk, and changes nothing.
pub fn analyse(call: &Call, context: &Context) -> Action {
    let mut action = Action { tool: call.tool.clone(), ..Action::default() };
    let declared = declared_work(call, context);
    match declared.as_ref().unwrap_or(&call.work) {
        Work::Shell(line) => {
            action.role = Role::Shell;
            action.subject = Some(line.command.clone());
            action.effects = run(line, context);
        }
        Work::Files(files) => action.effects = touch_all(files, context),
        Work::Search { path } => action.effects.push(search(path, context)),
        Work::Fetch { url } => action.subject = Some(url.clone()),
        Work::Delegate(delegation) => {
            action.subject = Some(delegation.agent_type.clone());
            if delegation.elsewhere {
                action.effects = vec![
                    Effect::Remote(call.tool.clone()),
                    Effect::Escape("start an agent on another machine"),
                ];
            }
        }
        Work::Described(described) => {
            if let Some(line) = described.shell_line() {
                action.role = Role::Shell;
                action.subject = Some(line.command.clone());
            }
            action.effects = deeds::effects(described, &call.tool, context);
        }
        Work::Spawn(spawning) => {
            action.subject.clone_from(&spawning.subject);
            action.effects = touch_all(&spawning.files, context);
        }
        Work::Message { to, .. } if to.is_main => action.role = Role::Report,
        Work::Message { to, .. } => action.subject = Some(to.address.clone()),
        Work::Report { .. } => action.role = Role::Report,
        Work::Poll | Work::Inert => {}
        Work::Other { files, subject } => {
            action.subject.clone_from(subject);
            action.effects = touch_all(files, context);
            action.effects.push(Effect::Unknown(call.tool.clone()));
        }
        Work::TooLarge(reason) => action.effects.push(Effect::TooLarge(reason.clone())),
        Work::Malformed(reason) => action.effects.push(Effect::TooLarge((*reason).into())),
    }
    if let (Role::Shell, Some(line)) = (action.role, &action.subject)
        && context.guard.denies_by_specifier()
    {
        action.spelt = shell::spelt::commands(line, context);
        action.listed = shell::spelt::listed(&action.spelt, context);
    }
    action.parameters = tested_parameters(call, context);
    if context.guard.limits_text() {
        action.texts = match serde_json::from_str(call.arguments) {
            Ok(arguments) => json::strings(&arguments),
            Err(_) => vec![call.arguments.into()],
        };
    }
    action
}

/// What the policy says that the tool does. That goes before sdc's table, and before its guess from the name.
fn declared_work(call: &Call, context: &Context) -> Option<Work> {
    if !matches!(call.work, Work::Described(_) | Work::Other { .. } | Work::Files(_) | Work::Inert) {
        return None;
    }
    let tool = context.guard.declared_tool(&call.tool)?;
    Some(Work::Described(deeds::declared(tool, &json::Object::new(call.arguments))))
}

/// The arguments that a deny rule tests. One that is no string is tested as JSON: `true`, `5`.
fn tested_parameters(call: &Call, context: &Context) -> BTreeMap<String, String> {
    let names = context.guard.tested_parameters(&call.tool);
    if names.is_empty() {
        return BTreeMap::new();
    }
    let input = json::Object::new(call.arguments);
    let text = |name: &str| input.text(name).or_else(|| Some(input.get::<Value>(name)?.to_string()));
    names.into_iter().filter_map(|name| Some((name.to_owned(), text(name)?))).collect()
}

pub(super) fn run(line: &ShellLine, context: &Context) -> Vec<Effect> {
    let Some(folder) = &line.folder else { return shell::effects(&line.command, context) };
    let cwd = context.workspace.absolute(context.cwd, folder);
    shell::effects(&line.command, &Context { cwd: &cwd, ..*context })
}

fn search(path: &str, context: &Context) -> Effect {
    if path.len() > PATH_BYTES {
        return too_long();
    }
    let path = context.workspace.absolute(context.cwd, path);
    let target = context.workspace.target(&path);
    if path.is_file() { Effect::Read(target) } else { Effect::Search(target) }
}

fn touch_all(files: &[FileOperation], context: &Context) -> Vec<Effect> {
    files.iter().flat_map(|file| touch(file, context)).collect()
}

fn touch(file: &FileOperation, context: &Context) -> Vec<Effect> {
    if file.path.len() > PATH_BYTES {
        return vec![too_long()];
    }
    let path = context.workspace.absolute(context.cwd, &file.path);
    match file.access {
        Access::Read => vec![Effect::Read(context.workspace.target(&path))],
        Access::Write => vec![Effect::Write(context.workspace.target(&path))],
        Access::MakeDir => vec![Effect::MakeDir(context.workspace.target(&path))],
        Access::Remove => tree::removal(&path, context),
    }
}

pub(super) fn too_long() -> Effect {
    Effect::TooLarge(format!("a path is longer than {PATH_BYTES} bytes"))
}
