//! GitHub's command line. Most of its commands act only on the server.

use super::super::super::options::{Options, Style, Syntax, among};
use super::super::super::state::State;
use super::super::super::{Shell, is_known};
use super::super::{Invocation, Output, git};
use super::{has_verb, is_on, leads};

/// A letter means different things to different commands. One that is listed as a flag here may
/// leave a value among the operands, where it does no harm.
const SYNTAX: Syntax = Syntax {
    style: Style::Exact,
    flags: &[
        "-[cdfmprsuy] --help --comments --draft --fill --fill-first --fill-verbose --yes --squash --merge --rebase --auto --admin \
        --delete-branch --approve --comment --request-changes --log --log-failed --failed --exit-status --watch --required --fail-fast \
        --name-only --patch --files --raw --public --private --prerelease --latest --generate-notes --verify-tag --clobber --all --force \
        --undo --verbose --archived --no-archived --source --fork --edit-last --no-maintainer-edit --active --dry-run",
    ],
    valued: &[
        "-[abiqtABFHLRST] -l -n --repo --json --jq --template --title --body --body-file --base --head --label --assignee --reviewer \
        --author --milestone --project --state --search --limit --add-label --remove-label --add-assignee --remove-assignee --add-reviewer \
        --reason --branch --workflow --status --event --user --commit --job --attempt --interval --color --filename --desc --description \
        --notes --notes-file --target --ref --owner --language --topic --sort --order --hostname --subject --created --updated --mention \
        --visibility --env --env-file --field --raw-field",
    ],
};
const API_SYNTAX: Syntax = Syntax {
    style: Style::Exact,
    flags: &["-i --help --include --paginate --slurp --silent --verbose"],
    valued: &[
        "-[XfFHqtp] --method --field --raw-field --header --input --jq --template --preview --cache --hostname",
    ],
};

/// The verbs that only look, under any command.
const LOOKS: &str =
    "view list ls status diff checks watch get check verify verify-asset logs item-list field-list";
/// The commands that are about this machine, whatever their verb.
const LOCAL: &str = "alias auth browse completion config copilot extension ext help version";
/// The verbs that change nothing but files here.
const LOCAL_VERBS: &str = "checkout co clone download set-default";
/// The verbs that change nothing here, and read only the files that they are given.
const SERVER_VERBS: &str = "create new comment review edit ready close reopen merge rerun cancel delete lock unlock pin unpin transfer \
    run enable disable set upload update-branch";

pub fn gh(shell: &mut Shell, Invocation { call, .. }: &Invocation, state: &mut State) -> Output {
    let is_api = call.arguments.first().is_some_and(|command| command == "api");
    let options = Options::read(call.arguments, if is_api { &API_SYNTAX } else { &SYNTAX });
    if asks_for_help(call.arguments, &options) {
        return None;
    }
    for file in files_sent(&options, is_api) {
        shell.read(file, state);
    }
    let (changes_server, stays_on_server) = match options.operands[..] {
        _ if is_api => (api_changes(&options), true),
        [] | ["search" | "status" | "version" | "help", ..] | ["auth", "status", ..] => (false, true),
        [command, ..] if among(LOCAL, command) => (false, false),
        [_, verb, ..] if among(LOOKS, verb) => (false, true),
        ["repo", "autolink" | "deploy-key" | "gitignore" | "license", verb, ..] if among(LOOKS, verb) => {
            (false, true)
        }
        ["pr", "checkout" | "co", ..] => {
            git::switches_branch(shell, call, state);
            (false, false)
        }
        [_, verb, ..] if among(LOCAL_VERBS, verb) => (false, false),
        [command, verb, ..] => (!is_on(&options, "--dry-run"), stays_on_server(command, verb, &options)),
        [_] => (false, false),
    };
    if changes_server {
        shell.changes_remote(call);
    }
    if !stays_on_server || options.unlisted.is_some() {
        shell.forbidden_operands(call.arguments, state);
        shell.unseen(call);
    }
    None
}

fn asks_for_help(arguments: &[String], options: &Options) -> bool {
    let Some(at) = arguments.iter().position(|word| word == "-h") else { return is_on(options, "--help") };
    // To these, `-h` with a word after it names a home page or a host.
    let may_take_value = leads("repo auth config", &options.operands) && at + 1 < arguments.len();
    is_on(options, "--help") || (options.has("-h") && !may_take_value)
}

fn stays_on_server(command: &str, verb: &str, options: &Options) -> bool {
    match (command, verb) {
        // Without `--head` it may push the branch first, which runs hooks.
        ("pr", "create" | "new") => options.has("-H --head"),
        // This also deletes the local branch, and leaves it for another.
        ("pr", "merge" | "close") => !options.has("-d --delete-branch"),
        ("repo" | "codespace", _) => false,
        _ => among(SERVER_VERBS, verb),
    }
}

fn files_sent<'a>(options: &Options<'a>, is_api: bool) -> Vec<&'a str> {
    let fields = options.values("-F --field").filter_map(|field| Some(field.split_once("=@")?.1));
    let mut files: Vec<&str> =
        fields.chain(options.values("--input --body-file --notes-file --env-file")).collect();
    if !is_api {
        files.extend(options.values("-F").filter(|value| !value.contains('=')));
    }
    match &options.operands[..] {
        ["gist", "create" | "new", named @ ..] | ["release", "create" | "upload", _, named @ ..] => {
            files.extend(named.iter().map(|file| file.split('#').next().unwrap_or(file)));
        }
        _ => {}
    }
    files
}

/// GitLab's `glab`, which follows `gh`.
pub fn gitlab(options: &Options) -> bool {
    if leads("api", &options.operands) {
        return api_changes(options);
    }
    has_verb(
        "create merge close reopen delete update note approve retry run cancel upload",
        &options.operands,
    )
}

fn is_graphql(endpoint: &str) -> bool {
    let path = match endpoint.split_once("://") {
        Some((_, address)) => address.split_once('/').map_or("", |(_, path)| path),
        None => endpoint,
    };
    among("graphql api/graphql", path.trim_matches('/'))
}

fn api_changes(options: &Options) -> bool {
    if options.operands.get(1).is_some_and(|endpoint| is_graphql(endpoint)) {
        // Every GraphQL request is a POST. Only one whose text shows can be told to be a query.
        let query =
            options.values("-f -F --field --raw-field").find_map(|field| field.strip_prefix("query="));
        let is_mutation =
            |query: &str| query.split(|c: char| !c.is_alphanumeric()).any(|word| word == "mutation");
        return query.is_none_or(|query| {
            query.starts_with('@')
                || !is_known(query.trim_start().get(..3).unwrap_or(query))
                || is_mutation(query)
        });
    }
    match options.value("-X --method") {
        Some(method) => !super::http::only_looks(method),
        None => options.has("-f -F --field --raw-field --input"),
    }
}
