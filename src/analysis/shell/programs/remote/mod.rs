//! The commands that change something off this machine, whatever else they do.

mod gh;
mod http;

pub use gh::gh;
pub use http::{curl, wget};

use super::super::Shell;
use super::super::call::Call;
use super::super::options::{Options, among};

/// How a program's words tell a change from a look.
enum Changes {
    /// It changes something if its first operands are one of these, which `,` separates.
    Subcommands(&'static str),
    /// It changes something if any operand is one of these verbs, alone or before a `-`.
    Verbs(&'static str),
    By(fn(&Options) -> bool),
}

struct Row {
    changes: Changes,
    /// The options that take a value, which is then no operand.
    valued: &'static str,
}

const CLOUD_VERBS: &str = "create delete update deploy set add remove start stop restart reset resize patch apply import enable disable \
    submit rollback cancel upload publish attach detach grant revoke scale destroy purge rm mv restore invoke execute up deallocate ssh";
/// Options with which any of these programs only says what it would do.
const REHEARSING: &str = "--dry-run --dryrun --what-if --help";

#[rustfmt::skip]
fn row(program: &str) -> Option<Row> {
    use Changes::{By, Subcommands, Verbs};
    let (changes, valued) = match program {
        "kubectl" | "oc" => (Subcommands("apply, create, delete, edit, patch, replace, scale, autoscale, label, annotate, expose, run, set, \
            cordon, uncordon, drain, taint, exec, cp, debug, rollout restart, rollout undo, rollout pause, rollout resume, certificate"),
            "-[nsflov] --namespace --context --kubeconfig --cluster --user --server --token --as --as-group --request-timeout --filename \
            --as-uid --cache-dir --certificate-authority --client-certificate --client-key --username --password --tls-server-name"),
        "helm" => (Subcommands("install, upgrade, uninstall, delete, del, un, rollback, push"), 
            "-n --namespace --kube-context --kubeconfig --kube-apiserver --kube-token --kube-as-user --kube-ca-file --registry-config"),
        "terraform" | "tofu" | "terragrunt" => (Subcommands("apply, destroy, import, taint, untaint, refresh, force-unlock, state rm, state mv, \
            state push, state replace-provider, workspace new, workspace delete, run-all apply, run-all destroy, \
            run apply, run destroy"), "--working-dir"),
        "pulumi" => (Subcommands("up, update, destroy, down, refresh, import, cancel, stack init, stack rm, state delete"), "-[Cs] --cwd --stack"),
        "cdk" | "sam" | "serverless" | "sls" | "sst" => (Subcommands("deploy, destroy, remove, delete, bootstrap, sync"), "--profile --stage --app"),
        "npm" | "pnpm" | "yarn" | "bun" => (By(changes_registry),
            "-[CwF] --prefix --workspace --registry --dir --filter --cwd --loglevel --tag --access --otp --userconfig --cache"),
        "dart" | "flutter" | "mix" | "pod" | "nuget" | "ovsx" => (Subcommands("pub publish, hex.publish, trunk push, push, publish"), ""),
        "semantic-release" => (By(|options| !options.has("-d -v --version")), ""),
        "goreleaser" => (By(|options| leads("release", &options.operands) && !options.has("--snapshot --skip")), "-f --config"),
        "skopeo" => (By(|options| leads("copy, sync, delete", &options.operands)
            && options.operands.last().is_some_and(|image| image.starts_with("docker://"))), ""),
        "crane" | "oras" => (Subcommands("push, copy, cp, delete, tag, attach"), ""),
        "argocd" | "flux" | "bq" => (Verbs("create delete sync set rollback reconcile suspend resume bootstrap install uninstall rm mk load update"),
            "-n --namespace --context --server"),
        "jj" | "gt" | "hub" => (Subcommands("git push, submit, push, pull-request, release create"), "-R --repository"),
        "ansible" => (By(|options| options.has("-a --args") && !options.has("-C --check")), "-[aielmu] --args"),
        "git" => (Subcommands("send-email, lfs push, subtree push, svn dcommit"), "-[CcP] --prefix"),
        "cargo" => (By(cargo_publishes), "-[ZC] --config --color"),
        "twine" | "uv" | "poetry" | "hatch" | "flit" | "pdm" | "maturin" | "gem" | "deno" | "vsce" | "lerna" | "changeset" | "dotnet" => {
            (Subcommands("upload, publish, push, yank, nuget push, nuget delete"), "-C --directory --project")
        }
        "mvn" | "./mvnw" | "gradle" | "./gradlew" => (By(|options| options.operands.iter().any(|goal| is_publishing_goal(goal))), "-x --exclude-task"),
        "docker" | "podman" => (By(pushes_image), "-[cHlfop] --output --context --host --config --log-level --file --project-name"),
        "aws" => (By(aws_changes), "--profile --region --output --endpoint-url --query --color --exclude --include --acl \
            --sse --sse-c --sse-kms-key-id --storage-class --content-type --source-region --request-payer"),
        "gsutil" => (By(|options| bucket_changes(&options.operands)), "-[oh]"),
        "rclone" => (By(|options| options.operands.first().is_some_and(|verb| among("copy copyto sync move moveto delete purge mkdir rmdir", verb))
            && options.operands.last().is_some_and(|place| is_on_a_host(place))), "--config --exclude --include"),
        "gcloud" | "az" | "doctl" | "eksctl" => (By(cloud_changes), "-[ngo] --project --account --format --filter --name --resource-group --query"),
        "glab" => (By(gitlab_changes), "-[RXfF] --repo --search --method --field --raw-field"),
        "vercel" => (By(|options| options.operands.first().is_none_or(|folder| folder.starts_with(['.', '/'])) && !options.has("-v --version")
            || leads("deploy, promote, rollback, redeploy, remove, rm, env add, env rm, alias set", &options.operands)), "-[tS] --token --scope --cwd"),
        "supabase" => (By(supabase_changes), "--workdir --project-ref"),
        "heroku" => (By(|options| leads("run", &options.operands) || platform_changes(options)), "-[ar] --app --remote"),
        "netlify" | "fly" | "flyctl" | "wrangler" | "firebase" | "railway" => {
            (By(platform_changes), "-[ace] --app --config --env --project")
        }
        "ansible-playbook" => (By(|options| !options.has("-C --check --syntax-check --list-tasks --list-hosts --version")), "-[ielt]"),
        // What runs on the other machine cannot be told, so it counts as a change.
        "ssh" => (By(|options| !options.operands.is_empty() && !options.has("-G -T -N -O")), "-[bcDEeFIiJLlmOopQRSWw]"),
        "sftp" => (By(|options| !options.operands.is_empty()), "-[BbcDFiJloPRSs]"),
        "scp" => (By(copies_to_a_host), "-[cFiJloPS]"),
        "rsync" => (By(|options| copies_to_a_host(options) && !options.has("-n")), "-[ef] --rsh --exclude --include --filter --exclude-from"),
        "http" | "https" | "xh" => (By(http::httpie_changes), "-[ao] --auth --output"),
        _ => return None,
    };
    Some(Row { changes, valued })
}

/// Adds the effect of a command that changes something elsewhere. `git`, `gh`, `curl` and `wget`
/// add it for themselves.
pub fn note(shell: &mut Shell, call: &Call) {
    let Some(row) = row(call.name) else { return };
    let options = Options::parse(call.arguments, &[row.valued]);
    // `-h` with a word after it may name a host.
    let asks_for_help = call.arguments.last().is_some_and(|last| last == "-h")
        || call.arguments.iter().any(|word| word == "-help");
    let is_dry =
        options.has(REHEARSING) && !options.value("--dry-run").is_some_and(|how| among("none false", how));
    // What follows ssh's host is for the other machine.
    let is_rehearsal = (is_dry || asks_for_help) && call.name != "ssh";
    let changes = match row.changes {
        Changes::Subcommands(subcommands) => leads(subcommands, &options.operands),
        Changes::Verbs(verbs) => has_verb(verbs, &options.operands),
        Changes::By(test) => test(&options),
    };
    if changes && !is_rehearsal {
        shell.changes_remote(call);
    }
}

/// Whether the operands start with one of the subcommands.
fn leads(subcommands: &str, operands: &[&str]) -> bool {
    subcommands.split(',').any(|subcommand| {
        let words: Vec<&str> = subcommand.split_whitespace().collect();
        operands.starts_with(&words)
    })
}

/// The first operand that says either what is done or that it only looks decides.
fn has_verb(verbs: &str, operands: &[&str]) -> bool {
    let mut said = operands.iter().map(|word| word.split(['-', ':']).next().unwrap_or(word));
    let deciding =
        said.find(|word| among(verbs, word) || among("list ls get describe show view logs status", word));
    deciding.is_some_and(|word| among(verbs, word))
}

fn cloud_changes(options: &Options) -> bool {
    match options.operands[..] {
        // These change only the settings on this machine.
        ["config" | "auth" | "components" | "account" | "extension" | "login", ..] => false,
        // `gcloud deploy` is a group of commands, each with a verb of its own.
        ["deploy", ref rest @ ..] => has_verb(CLOUD_VERBS, rest),
        ["storage", "cp" | "rsync", ..] => bucket_changes(&options.operands[1..]),
        _ => has_verb(CLOUD_VERBS, &options.operands),
    }
}

fn platform_changes(options: &Options) -> bool {
    let verbs =
        "deploy publish up push launch destroy delete rollback scale restart put set unset create reset";
    let parts: Vec<&str> = options.operands.iter().take(3).flat_map(|word| word.split(':')).collect();
    let only_looks = parts.last().is_some_and(|last| among("show list ls status", last));
    let runs_there = options.has("--remote") && parts.iter().any(|part| among("execute apply", part));
    runs_there || (parts.iter().any(|part| among(verbs, part)) && !only_looks && !options.has("--local"))
}

/// Its commands for databases act on the local one unless they are told otherwise.
fn supabase_changes(options: &Options) -> bool {
    if leads("migration up, db reset", &options.operands) {
        options.has("--linked")
    } else {
        platform_changes(options)
    }
}

fn gitlab_changes(options: &Options) -> bool {
    if leads("api", &options.operands) {
        return gh::api_changes(options);
    }
    has_verb(
        "create merge close reopen delete update note approve retry run cancel upload",
        &options.operands,
    )
}

fn changes_registry(options: &Options) -> bool {
    let subcommands = "publish, unpublish, deprecate, dist-tag add, dist-tag rm, owner add, owner rm, access set, access grant, \
        access revoke, npm publish";
    match &options.operands[..] {
        ["workspace", _, rest @ ..] => leads(subcommands, rest),
        all => leads(subcommands, all),
    }
}

/// A goal of Maven's, or a task of Gradle's such as `:lib:publishToSonatype`.
fn is_publishing_goal(goal: &str) -> bool {
    let task = goal.rsplit(':').next().unwrap_or(goal);
    goal == "release:perform" || task == "deploy" || (task.starts_with("publish") && !task.contains("Local"))
}

fn cargo_publishes(options: &Options) -> bool {
    match options.operands.iter().find(|word| !word.starts_with('+')) {
        Some(&"publish") => !options.has("-n"),
        Some(&"yank") => true,
        Some(&"release") => options.has("-x --execute"),
        Some(&"owner") => options.has("-a -r --add --remove"),
        _ => false,
    }
}

fn pushes_image(options: &Options) -> bool {
    let builds = leads("build, buildx, image build, compose build", &options.operands);
    let to_registry =
        options.has("--push") || options.values("-o --output").any(|how| how.contains("type=registry"));
    leads("push, image push, compose push, manifest push", &options.operands) || (builds && to_registry)
}

fn aws_changes(options: &Options) -> bool {
    let looks = "describe list get head lookup search scan query select filter tail wait help validate simulate estimate test check";
    // An emulator, such as LocalStack.
    if options.value("--endpoint-url").is_some_and(http::is_local) {
        return false;
    }
    match options.operands[..] {
        [_, _, "help"]
        | ["eks", "update-kubeconfig", ..]
        | ["logs", "start-query" | "start-live-tail", ..] => false,
        ["configure" | "help" | "sso" | "sts" | "history", ..] | [] | [_] => false,
        ["s3", ..] => bucket_changes(&options.operands[1..]),
        [_, operation, ..] => {
            !among(looks, operation.trim_start_matches("batch-").split('-').next().unwrap_or_default())
        }
    }
}

/// The words of `aws s3` or `gsutil`.
fn bucket_changes(words: &[&str]) -> bool {
    match words {
        ["rm" | "rb" | "mb" | "mv", ..] => true,
        ["cp" | "sync" | "rsync", _, rest @ ..] => rest.iter().any(|place| place.contains("://")),
        _ => false,
    }
}

fn copies_to_a_host(options: &Options) -> bool {
    matches!(options.operands[..], [_, .., destination] if is_on_a_host(destination))
}

/// `host:path`, as against a path with a `:` in it.
fn is_on_a_host(place: &str) -> bool {
    place.split_once(':').is_some_and(|(host, _)| !host.is_empty() && !host.contains('/'))
}
