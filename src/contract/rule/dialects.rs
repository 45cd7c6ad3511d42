//! How common programs spell their options, for deny rules. A program that is not here is matched
//! too, only without knowing which spellings mean the same.

/// The options of a program, or of one of its subcommands.
///
/// Options are separated by spaces, and the spellings of one by `|`. One that ends in `=` takes a
/// value, and one that ends in `?` may have one attached. For a program's own row, every option with a value that may stand before the subcommand
/// is listed, so that any other is known to have none.
pub struct Dialect {
    programs: &'static str,
    subcommand: &'static str,
    options: &'static str,
    pub style: Style,
    has_subcommands: bool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Style {
    /// `-abc` is three options, and a long one may be cut short.
    Getopt,
    /// `-abc` is three options, and a long one is written out.
    Strict,
    /// `-name` is one option, and the same as `--name`.
    SingleDash,
}

/// One option of a [`Dialect`].
#[derive(Clone, Copy)]
pub struct Spellings(&'static str);

impl Spellings {
    pub fn all(self) -> impl Iterator<Item = &'static str> {
        self.0.trim_end_matches(['=', '?']).split('|')
    }

    pub fn takes_value(self) -> bool {
        self.0.ends_with('=')
    }

    pub fn may_have_value(self) -> bool {
        self.0.ends_with(['=', '?'])
    }
}

impl Dialect {
    /// The program's own row, with `""`, or that of a subcommand.
    pub fn of(program: &str, subcommand: &str) -> Option<&'static Self> {
        DIALECTS
            .iter()
            .find(|row| row.subcommand == subcommand && row.programs.split(' ').any(|name| name == program))
    }

    pub fn has_subcommands(&self) -> bool {
        self.has_subcommands
    }

    pub fn options(&self) -> impl Iterator<Item = Spellings> + use<> {
        self.options.split_whitespace().map(Spellings)
    }
}

/// The usual name of a subcommand that has several.
pub fn usual_subcommand<'a>(program: &str, word: &'a str) -> &'a str {
    match (program, word) {
        ("npm" | "pnpm" | "bun", "i") | ("npm", "add") => "install",
        ("npm", "rm" | "remove" | "un" | "r") => "uninstall",
        ("npm", "run-script") => "run",
        ("helm", "delete" | "del" | "un") => "uninstall",
        _ => word,
    }
}

/// A command's words, with the usual ones in place of another name for the same thing.
pub fn usual_words(words: &[String]) -> Vec<String> {
    let given: Vec<&str> = words.iter().map(String::as_str).collect();
    let (start, rest): (&[&str], &[&str]) = match &given[..] {
        ["pip3", rest @ ..] => (&["pip"], rest),
        ["docker-compose", rest @ ..] => (&["docker", "compose"], rest),
        ["docker", "image", "rm", rest @ ..] => (&["docker", "rmi"], rest),
        ["docker", "container", "rm" | "kill" | "stop" | "run" | "exec" | "restart", ..]
        | ["docker", "image", "push" | "build", ..] => (&["docker"], &given[2..]),
        ["tar", first, rest @ ..] if first.chars().all(|letter| letter.is_ascii_alphabetic()) => {
            let letters = format!("-{first}");
            return [&["tar", letters.as_str()][..], rest].concat().into_iter().map(String::from).collect();
        }
        ["kill", "-s" | "-n", signal, rest @ ..] => {
            let option = format!("-{signal}");
            return [&["kill", option.as_str()][..], rest].concat().into_iter().map(String::from).collect();
        }
        all => (&[], all),
    };
    [start, rest].concat().into_iter().map(String::from).collect()
}

/// A program without subcommands.
const fn plain(programs: &'static str, style: Style, options: &'static str) -> Dialect {
    Dialect { programs, subcommand: "", options, style, has_subcommands: false }
}

/// A program with subcommands.
const fn suite(programs: &'static str, style: Style, options: &'static str) -> Dialect {
    Dialect { has_subcommands: true, ..plain(programs, style, options) }
}

const fn git(subcommand: &'static str, options: &'static str) -> Dialect {
    Dialect { subcommand, ..plain("git", Style::Getopt, options) }
}

const fn gh(subcommand: &'static str, options: &'static str) -> Dialect {
    Dialect { subcommand, ..plain("gh", Style::Strict, options) }
}

#[rustfmt::skip]
static DIALECTS: &[Dialect] = &[
    suite("git", Style::Getopt, "-C= -c= --git-dir= --work-tree= --namespace= --config-env= --attr-source= --no-pager|-P"),
    git("push", "--force|-f --force-with-lease --force-if-includes --delete|-d --set-upstream|-u --dry-run|-n --push-option|-o= --repo= --all|--branches"),
    git("commit", "--all|-a --no-verify|-n --message|-m= --file|-F= --reuse-message|-C= --reedit-message|-c= --signoff|-s --author= --date= --amend \
        --untracked-files|-u? --gpg-sign|-S? --template|-t= --edit|-e --patch|-p --only|-o --include|-i"),
    git("fetch", "--prune|-p --prune-tags|-P --force|-f --tags|-t --no-tags|-n --jobs|-j= --depth="),
    git("add", "--all|-A --force|-f --update|-u --patch|-p --dry-run|-n"),
    git("clean", "--force|-f --dry-run|-n --exclude|-e= -d -x -X"),
    git("branch", "--delete|-d --force|-f --move|-m --copy|-c --all|-a --remotes|-r"),
    git("tag", "--delete|-d --force|-f --annotate|-a --message|-m="),
    git("checkout", "--force|-f --merge|-m --patch|-p -b= -B="),
    git("switch", "--force|-f|--discard-changes --create|-c= --force-create|-C= --detach|-d"),
    git("restore", "--staged|-S --worktree|-W --source|-s="),
    git("rebase", "--interactive|-i --exec|-x= --onto= --force-rebase|-f --strategy|-s= --strategy-option|-X= --gpg-sign|-S?"),
    git("pull", "--rebase|-r --force|-f --prune|-p --strategy|-s= --strategy-option|-X="),
    git("merge", "--message|-m= --strategy|-s= --strategy-option|-X= --gpg-sign|-S?"),
    git("cherry-pick", "--no-commit|-n --mainline|-m= --strategy-option|-X= --gpg-sign|-S?"),
    git("revert", "--no-commit|-n --mainline|-m= --strategy-option|-X= --gpg-sign|-S?"),
    git("stash", "--include-untracked|-u --all|-a --message|-m="),
    git("worktree", "--force|-f -b= -B="),
    git("rm", "--force|-f -r"),
    plain("rm", Style::Getopt, "--recursive|-r|-R --force|-f --dir|-d --verbose|-v"),
    plain("cp", Style::Getopt, "--recursive|-r|-R --force|-f --archive|-a --target-directory|-t="),
    plain("mv ln", Style::Getopt, "--force|-f --symbolic|-s --target-directory|-t="),
    plain("chmod chown chgrp", Style::Getopt, "--recursive|-R --verbose|-v"),
    plain("sed gsed", Style::Getopt, "--in-place|-i? --expression|-e= --file|-f= --regexp-extended|-E|-r"),
    plain("grep egrep", Style::Getopt, "--recursive|-r|-R|--dereference-recursive --regexp|-e= --file|-f= --ignore-case|-i --files-with-matches|-l"),
    plain("tar", Style::Getopt, "--extract|-x|--get --create|-c --list|-t --gzip|-z --file|-f= --directory|-C= --absolute-names|-P"),
    plain("kill", Style::SingleDash, "-9|-KILL|-SIGKILL -15|-TERM|-SIGTERM"),
    plain("rsync", Style::Strict, "--recursive|-r --archive|-a --dry-run|-n --rsh|-e= --exclude= --include="),
    plain("curl", Style::Strict, "--request|-X= --data|-d= --form|-F= --upload-file|-T= --output|-o= --header|-H= --user|-u= --insecure|-k \
        --location|-L --silent|-s --remote-name|-O"),
    plain("wget", Style::Getopt, "--output-document|-O= --recursive|-r --quiet|-q"),
    suite("gh", Style::Strict, "--repo|-R= --method|-X= --hostname= --yes|-y"),
    gh("pr review", "--approve|-a --request-changes|-r --comment|-c --body|-b= --body-file|-F="),
    gh("pr merge", "--squash|-s --merge|-m --rebase|-r --delete-branch|-d --body|-b= --body-file|-F= --subject|-t="),
    gh("pr create", "--draft|-d --fill|-f --base|-B= --head|-H= --title|-t= --body|-b= --body-file|-F= --reviewer|-r= --label|-l="),
    gh("pr close", "--delete-branch|-d --comment|-c="),
    gh("release create", "--draft|-d --prerelease|-p --title|-t= --notes|-n= --notes-file|-F="),
    suite("kubectl oc", Style::Strict, "--namespace|-n= --context= --kubeconfig= --cluster= --user= --server|-s= --token= --as= --as-group= \
        --request-timeout= --cache-dir= --as-uid= --client-key= --client-certificate= --username= --password= --tls-server-name= \
        --certificate-authority= --v|-v= --filename|-f= --kustomize|-k= --selector|-l= --output|-o= --all-namespaces|-A --all"),
    suite("helm", Style::Strict, "--namespace|-n= --kube-context= --kubeconfig= --values|-f= --kube-apiserver= --kube-token= \
        --kube-as-user= --kube-as-group= --kube-ca-file= --registry-config= --repository-config= --repository-cache="),
    suite("docker podman", Style::Strict, "--context|-c= --host|-H= --config= --log-level|-l= --force|-f --all|-a --volume|--volumes|-v --file= \
        --tlscacert= --tlscert= --tlskey="),
    Dialect { subcommand: "compose", ..plain("docker podman", Style::Strict, "--file|-f= --project-name|-p= --project-directory= --profile= \
        --env-file= --volume|--volumes|-v --detach|-d") },
    suite("terraform tofu terragrunt", Style::SingleDash, "-chdir= -var= -var-file= -target= -out="),
    suite("go", Style::SingleDash, "-C="),
    plain("find", Style::SingleDash, "-name= -iname= -path= -type= -maxdepth= -mindepth="),
    suite("aws", Style::Getopt, "--profile= --region= --output= --endpoint-url= --query= --color= --ca-bundle= --cli-read-timeout= --cli-connect-timeout="),
    suite("gcloud", Style::Strict, "--project= --account= --configuration= --format= --verbosity= --impersonate-service-account= --quiet|-q"),
    suite("npm", Style::Strict, "--prefix|-C= --workspace|-w= --registry= --loglevel= --userconfig= --cache= --tag= --access= --otp= \
        --location= --omit= --include= --global|-g --force|-f --save-dev|-D --yes|-y"),
    suite("pnpm yarn bun", Style::Strict, "--dir|-C|--cwd= --filter|-F= --registry= --global|-g --recursive|-r --save-dev|--dev|-D"),
    suite("cargo", Style::Strict, "--config= --color= -Z= -C= --manifest-path= --package|-p= --release|-r --force|-f"),
    suite("pip pip3", Style::Getopt, "--python= --proxy= --cache-dir= --log= --timeout= --retries= --cert= --trusted-host= \
        --index-url|-i= --upgrade|-U --requirement|-r= --editable|-e= --yes|-y"),
    suite("make gmake", Style::Getopt, "--directory|-C= --file|--makefile|-f= --dry-run|-n --jobs|-j? --always-make|-B \
        --keep-going|-k --ignore-errors|-i --include-dir|-I= --old-file|-o= --what-if|-W="),
    suite("systemctl", Style::Getopt, "--host|-H= --machine|-M= --type|-t= --force|-f"),
];
