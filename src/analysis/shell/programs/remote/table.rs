//! The programs that can change something off this machine. To teach sdc one more, add a row here and
//! two lines to tests/terms/remote.rs.
//!
//! Spaces separate the entries of every list.

use super::super::super::call::Call;
use super::super::super::options::Options;
use super::{clouds, gh, http, machines, publishing};

/// How a program's words tell a change from a look.
pub enum Changes {
    /// Its first operands are one of these. A `/` joins the words of one: `state/rm`.
    Subcommands(&'static str),
    /// Any operand is one of these verbs, alone or before a `-`.
    Verbs(&'static str),
    By(fn(&Options) -> bool),
    /// For a program whose options end early, or whose `-h` is not for help.
    ByItsOwnReading(fn(&Call) -> bool),
}

pub struct Row {
    pub changes: Changes,
    /// The options that take a value, which is then no operand.
    pub valued: &'static str,
}

const KUBECTL_VALUED: &str = "-[cnsflov] --namespace --context --kubeconfig --cluster --user --server --token --as --as-group --as-uid \
    --request-timeout --filename --cache-dir --certificate-authority --client-certificate --client-key --username --password \
    --tls-server-name --container --retries";
const HELM_VALUED: &str = "-n --namespace --kube-context --kubeconfig --kube-apiserver --kube-token --kube-as-user --kube-ca-file --registry-config";
const TERRAFORM_CHANGES: &str = "apply destroy import taint untaint refresh force-unlock state/rm state/mv state/push \
    state/replace-provider workspace/new workspace/delete run-all/apply run-all/destroy run/apply run/destroy";
const AWS_VALUED: &str = "--profile --region --output --endpoint-url --query --color --ca-bundle --cli-read-timeout \
    --cli-connect-timeout --cli-binary-format --exclude --include --acl --sse --sse-c --sse-kms-key-id --storage-class --content-type \
    --source-region --request-payer --page-size";
const NPM_VALUED: &str = "-[CwF] --prefix --workspace --registry --dir --filter --cwd --loglevel --tag --access --otp --userconfig --cache";

#[rustfmt::skip]
pub fn find(program: &str) -> Option<Row> {
    use Changes::{By, ByItsOwnReading, Subcommands, Verbs};
    let (changes, valued) = match program {
        // Repositories.
        "git" => (Subcommands("send-email lfs/push subtree/push svn/dcommit"), "-[CcP] --prefix"),
        "jj" => (Subcommands("git/push"), "-R --repository"),
        "gt" => (Subcommands("submit"), ""),
        "hub" => (Subcommands("push pull-request release/create"), ""),
        "glab" => (By(gh::gitlab), "-[RXfF] --repo --search --method --field --raw-field"),

        // Clusters and infrastructure.
        "kubectl" | "oc" => (By(clouds::kubectl), KUBECTL_VALUED),
        "helm" => (Subcommands("install upgrade uninstall delete del un rollback push"), HELM_VALUED),
        "argocd" | "flux" => (Verbs("create delete sync set rollback reconcile suspend resume bootstrap install uninstall rm update"),
            "-n --namespace --context --server"),
        "terraform" | "tofu" | "terragrunt" => (Subcommands(TERRAFORM_CHANGES), "--working-dir"),
        "pulumi" => (Subcommands("up update destroy down refresh import cancel stack/init stack/rm state/delete"), "-[Cs] --cwd --stack"),
        "cdk" | "sam" | "serverless" | "sls" | "sst" => (Subcommands("deploy destroy remove delete bootstrap sync"), "--profile --stage --app"),

        // Clouds and platforms.
        "aws" => (By(clouds::aws), AWS_VALUED),
        "gcloud" | "az" | "doctl" | "eksctl" => (By(clouds::by_verb), "-[ngo] --project --account --format --filter --name --resource-group --query"),
        "gsutil" => (By(clouds::gsutil), "-[oh]"),
        "bq" => (Verbs("rm mk load update set"), ""),
        "vercel" => (By(clouds::vercel), "-[tS] --token --scope --cwd"),
        "supabase" => (By(clouds::supabase), "--workdir --project-ref"),
        "heroku" => (By(clouds::heroku), "-[ar] --app --remote"),
        "netlify" | "fly" | "flyctl" | "wrangler" | "firebase" | "railway" => (By(clouds::platform), "-[ace] --app --config --env --project"),

        // Packages and images.
        "npm" | "pnpm" | "yarn" | "bun" => (By(publishing::npm), NPM_VALUED),
        "deno" | "lerna" | "changeset" | "vsce" | "ovsx" => (Subcommands("publish unpublish"), ""),
        "uv" | "poetry" | "hatch" | "flit" | "pdm" => (Subcommands("publish"), "-C --directory --project"),
        "twine" | "maturin" => (Subcommands("upload publish"), ""),
        "cargo" => (By(publishing::cargo), "-[ZC] --config --color"),
        "gem" => (Subcommands("push yank"), "-C"),
        // `dotnet publish` only fills a folder.
        "dotnet" => (Subcommands("nuget/push nuget/delete"), ""),
        "nuget" => (Subcommands("push delete"), ""),
        "dart" | "flutter" => (Subcommands("pub/publish"), ""),
        "mix" => (Subcommands("hex.publish"), ""),
        "pod" => (Subcommands("trunk/push"), ""),
        "mvn" | "./mvnw" | "gradle" | "./gradlew" => (By(publishing::java), "-x --exclude-task"),
        "semantic-release" => (By(publishing::semantic_release), ""),
        "goreleaser" => (By(publishing::goreleaser), "-f --config"),
        "docker" | "podman" => (By(publishing::docker), "-[cHlfop] --output --context --host --config --log-level --file --project-name"),
        "skopeo" => (By(publishing::skopeo), "--creds --src-creds --dest-creds"),
        "crane" | "oras" => (Subcommands("push copy cp delete tag attach"), ""),

        // Other machines.
        "ssh" => (ByItsOwnReading(machines::ssh), ""),
        "rsync" => (ByItsOwnReading(machines::rsync), ""),
        "scp" => (By(machines::scp), "-[cDFiJloPSX]"),
        "sftp" => (By(machines::sftp), "-[BbcDFiJloPRSsX]"),
        "rclone" => (By(machines::rclone), "-f --config --exclude --include --filter --transfers --checkers --bwlimit --log-file --log-level"),
        "ansible" => (By(machines::ansible), "-[aielmu] --args"),
        "ansible-playbook" => (By(machines::ansible_playbook), "-[ielt]"),
        "http" | "https" | "xh" => (By(http::httpie_changes), "-[ao] --auth --output"),
        _ => return None,
    };
    Some(Row { changes, valued })
}
