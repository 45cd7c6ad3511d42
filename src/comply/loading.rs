//! Whether the file under test ever reached the agent. One that did not must not be scored.

use std::path::Path;

use ignore::gitignore::GitignoreBuilder;

use super::{Kind, Target};
use crate::hosts::claude::transcript::{Call, Transcript};

/// For a session that lists its skills and agents, as a stream does.
pub fn why_not_listed(target: &Target, transcript: &Transcript) -> Option<&'static str> {
    let listed = transcript.loaded.as_ref()?;
    if target.kind == Kind::Rule || listed.iter().any(|name| target.answers_to(name)) {
        return None;
    }
    Some("the client did not offer it to the agent; `sdc check` may say why")
}

/// For a recorded session, which nobody staged.
pub fn why_not_in_trace(target: &Target, transcript: &Transcript) -> Option<&'static str> {
    // A stream does not hold what the user typed, so there it cannot be told.
    let was_invoked = transcript.prompts.iter().any(|prompt| invokes(prompt, target));
    if target.is_users_only() && !transcript.prompts.is_empty() && !was_invoked {
        return Some("only the user can invoke this skill, and in this session they did not");
    }
    if was_invoked || target.paths().is_empty() {
        return why_not_listed(target, transcript);
    }
    if touches_its_paths(target, transcript) {
        return None;
    }
    Some("it loads only with a file that matches its `paths`, and no call of this session named one")
}

/// Whether the prompt holds `/name`. A saved session has it between `<command-name>` tags.
fn invokes(prompt: &str, target: &Target) -> bool {
    let words = prompt.split(|letter: char| letter.is_whitespace() || matches!(letter, '<' | '>'));
    target.kind == Kind::Skill
        && words.filter_map(|word| word.strip_prefix('/')).any(|name| target.answers_to(name))
}

fn touches_its_paths(target: &Target, transcript: &Transcript) -> bool {
    let mut builder = GitignoreBuilder::new("");
    for pattern in target.paths() {
        // With a pattern that cannot be read here, it cannot be shown that nothing matched.
        if builder.add_line(None, &pattern).is_err() {
            return true;
        }
    }
    let Ok(patterns) = builder.build() else { return true };
    let project = transcript.project.as_deref().unwrap_or(Path::new("/"));
    let matches = |call: &Call, named: &str| {
        let path = call.cwd.as_deref().unwrap_or(project).join(named);
        path.strip_prefix(project)
            .is_ok_and(|below| patterns.matched_path_or_any_parents(below, false).is_ignore())
    };
    // The user can attach a file too.
    let attached = transcript.prompts.iter().flat_map(|prompt| prompt.split_whitespace());
    let mut attached =
        attached.filter_map(|word| word.strip_prefix('@')).filter(|path| !path.starts_with('/'));
    attached.any(|path| patterns.matched_path_or_any_parents(path, false).is_ignore())
        || transcript.calls.iter().any(|call| named_paths(call).any(|named| matches(call, named)))
}

/// The words of a call that may be the path of a file.
fn named_paths(call: &Call) -> impl Iterator<Item = &str> {
    let files = ["file_path", "notebook_path"].into_iter().filter_map(|key| call.input[key].as_str());
    let command = call.input["command"].as_str().unwrap_or_default();
    let words = command.split(|letter: char| letter.is_whitespace() || "\"';|&<>()".contains(letter));
    files.chain(words.filter(|word| !word.is_empty()))
}
