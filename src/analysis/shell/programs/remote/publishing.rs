//! Whether a command publishes a package or an image.

use super::super::super::options::Options;
use super::leads;

const REGISTRY_CHANGES: &str = "publish unpublish deprecate dist-tag/add dist-tag/rm owner/add owner/rm access/set access/grant access/revoke npm/publish";

pub fn npm(options: &Options) -> bool {
    match &options.operands[..] {
        ["workspace", _, rest @ ..] => leads(REGISTRY_CHANGES, rest),
        all => leads(REGISTRY_CHANGES, all),
    }
}

pub fn cargo(options: &Options) -> bool {
    match options.operands.iter().find(|word| !word.starts_with('+')) {
        Some(&"publish") => !options.has("-n"),
        Some(&"yank") => true,
        Some(&"release") => options.has("-x --execute"),
        Some(&"owner") => options.has("-a -r --add --remove"),
        _ => false,
    }
}

pub fn java(options: &Options) -> bool {
    options.operands.iter().any(|goal| is_publishing_goal(goal))
}

/// A goal of Maven's, or a task of Gradle's such as `:lib:publishToSonatype`.
fn is_publishing_goal(goal: &str) -> bool {
    let task = goal.rsplit(':').next().unwrap_or(goal);
    goal == "release:perform" || task == "deploy" || (task.starts_with("publish") && !task.contains("Local"))
}

/// Its `-d` is a dry run.
pub fn semantic_release(options: &Options) -> bool {
    !options.has("-d -v --version")
}

pub fn goreleaser(options: &Options) -> bool {
    leads("release", &options.operands) && !options.has("--snapshot --skip")
}

pub fn docker(options: &Options) -> bool {
    let builds = leads("build buildx image/build compose/build", &options.operands);
    let to_registry =
        options.has("--push") || options.values("-o --output").any(|how| how.contains("type=registry"));
    leads("push image/push compose/push manifest/push", &options.operands) || (builds && to_registry)
}

pub fn skopeo(options: &Options) -> bool {
    match options.operands[..] {
        ["delete", ref images @ ..] => images.iter().any(|image| image.starts_with("docker://")),
        ["copy", ..] => {
            // Each image starts with its transport, which tells it from an option's value.
            let destination = options.operands.iter().rfind(|word| word.contains(':'));
            destination.is_some_and(|image| image.starts_with("docker://"))
        }
        ["sync", ..] => options.operands.last().is_some_and(|image| image.starts_with("docker://")),
        _ => false,
    }
}
