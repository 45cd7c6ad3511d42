//! Whether a command changes a cluster, a cloud or a hosting platform.

use super::super::super::options::{Options, among};
use super::{has_verb, http, leads};

const KUBECTL_CHANGES: &str = "apply create delete edit patch replace scale autoscale label annotate expose run set cordon uncordon \
    drain taint exec debug certificate rollout/restart rollout/undo rollout/pause rollout/resume";
const CLOUD_VERBS: &str = "create delete update deploy set add remove start stop restart reset resize patch apply import enable disable \
    submit rollback cancel upload publish attach detach grant revoke scale destroy purge rm mv restore invoke execute up deallocate ssh";
const PLATFORM_VERBS: &str =
    "deploy publish up push launch destroy delete rollback scale restart put set unset create reset";
/// The first words of the operations of `aws` that only look.
const AWS_LOOKS: &str = "describe list get head lookup search scan query select filter tail wait help validate simulate estimate test check";

pub fn kubectl(options: &Options) -> bool {
    match options.operands[..] {
        // One side is in a pod, `[NAMESPACE/]POD:PATH`, and the other is here.
        ["cp", source, ..] => !source.contains(':') || source.starts_with(['/', '.']),
        _ => leads(KUBECTL_CHANGES, &options.operands),
    }
}

pub fn aws(options: &Options) -> bool {
    // An emulator, such as LocalStack.
    if options.value("--endpoint-url").is_some_and(http::is_local) {
        return false;
    }
    match options.operands[..] {
        [_, _, "help"]
        | ["eks", "update-kubeconfig", ..]
        | ["logs", "start-query" | "start-live-tail", ..] => false,
        ["configure" | "help" | "sso" | "sts" | "history", ..] | [] | [_] => false,
        ["s3", ..] => changes_bucket(&options.operands[1..]),
        [_, operation, ..] => {
            let verb = operation.trim_start_matches("batch-").split('-').next().unwrap_or_default();
            !among(AWS_LOOKS, verb)
        }
    }
}

/// `gcloud`, `az` and their like, whose verb follows any number of nouns.
pub fn by_verb(options: &Options) -> bool {
    match options.operands[..] {
        // These change only the settings on this machine.
        ["config" | "auth" | "components" | "account" | "extension" | "login", ..] => false,
        // `gcloud deploy` is a group of commands, each with a verb of its own.
        ["deploy", ref rest @ ..] => has_verb(CLOUD_VERBS, rest),
        ["storage", "cp" | "rsync", ..] => changes_bucket(&options.operands[1..]),
        _ => has_verb(CLOUD_VERBS, &options.operands),
    }
}

pub fn gsutil(options: &Options) -> bool {
    changes_bucket(&options.operands)
}

/// `words` are those of `aws s3` or `gsutil`.
fn changes_bucket(words: &[&str]) -> bool {
    match words {
        ["rm" | "rb" | "mb" | "mv", ..] => true,
        ["cp" | "sync" | "rsync", _, rest @ ..] => rest.iter().any(|place| place.contains("://")),
        _ => false,
    }
}

pub fn platform(options: &Options) -> bool {
    let parts: Vec<&str> = options.operands.iter().take(3).flat_map(|word| word.split(':')).collect();
    let has_verb = parts.iter().any(|part| among(PLATFORM_VERBS, part));
    let only_looks = parts.last().is_some_and(|last| among("show list ls status", last));
    let runs_there = options.has("--remote") && parts.iter().any(|part| among("execute apply", part));
    runs_there || (has_verb && !only_looks && !options.has("--local"))
}

pub fn vercel(options: &Options) -> bool {
    // With no command, it deploys a folder.
    let has_no_command = options.operands.first().is_none_or(|folder| folder.starts_with(['.', '/']));
    if has_no_command {
        return !options.has("-v --version");
    }
    leads("deploy promote rollback redeploy remove rm env/add env/rm alias/set", &options.operands)
}

/// Its commands for databases act on the local one unless they are told otherwise.
pub fn supabase(options: &Options) -> bool {
    if leads("migration/up db/reset", &options.operands) {
        options.has("--linked")
    } else {
        platform(options)
    }
}

pub fn heroku(options: &Options) -> bool {
    leads("run", &options.operands) || platform(options)
}
