//! git's commands and their options. An option that a row does not list makes a command unknown.

use super::super::super::options::{Style, Syntax};
use super::{Git, Shell};

pub struct Command<'a> {
    pub run: Handler<'a>,
    pub syntax: Syntax<'static>,
}

/// Adds a command's effects.
type Handler<'a> = fn(&Git<'a>, &mut Shell);

/// The options that stand before the command.
pub const GLOBAL: Syntax = Syntax {
    style: Style::Exact,
    flags: &[
        "-[pPvh] --paginate --no-pager --no-optional-locks --no-advice --no-lazy-fetch --version --help",
    ],
    valued: &["-C -c --git-dir --work-tree --namespace --config-env --exec-path?"],
};

type Lists = &'static [&'static str];

/// A command that only looks. Any of its options may be turned off with `--no-`.
fn looks(run: Handler<'_>, flags: Lists, valued: Lists) -> Command<'_> {
    Command { run, syntax: Syntax { style: Style::Git, flags, valued } }
}

/// A command that may change something. A `--no-` could take back `--dry-run`, so each is listed.
fn acts(run: Handler<'_>, flags: Lists, valued: Lists) -> Command<'_> {
    Command { run, syntax: Syntax { style: Style::Getopt, flags, valued } }
}

fn nothing(_: &Git, _: &mut Shell) {}

const DIFF_FLAGS: &str = "-[abpsuwzDRW] --patch --raw --patch-with-raw --patch-with-stat --minimal --patience --histogram --numstat \
    --shortstat --summary --compact-summary --name-only --name-status --check --full-index --binary --renames --find-copies-harder \
    --pickaxe-all --pickaxe-regex --text --ignore-cr-at-eol --ignore-space-at-eol --ignore-space-change --ignore-all-space \
    --ignore-blank-lines --function-context --exit-code --quiet --prefix --default-prefix --indent-heuristic --textconv --ext-diff \
    --irreversible-delete --cumulative";
const DIFF_VALUED: &str = "-U? -M? -C? -B? -X? -S -G -I -l -O --unified? --output --stat? --stat-width --stat-name-width --stat-count \
    --dirstat? --submodule? --color? --color-moved? --color-moved-ws --word-diff? --word-diff-regex --color-words? --abbrev? \
    --find-renames? --find-copies? --break-rewrites? --diff-filter --diff-algorithm --anchored --find-object --relative? \
    --ignore-matching-lines --inter-hunk-context --ignore-submodules? --src-prefix --dst-prefix --line-prefix --ws-error-highlight";
const WALK_FLAGS: &str = "-[0-9cgimrtEFP] --all --oneline --graph --reverse --merges --first-parent --follow --abbrev-commit --all-match \
    --invert-grep --regexp-ignore-case --extended-regexp --fixed-strings --perl-regexp --basic-regexp --not --reflog --walk-reflogs \
    --left-right --left-only --right-only --cherry --cherry-mark --cherry-pick --boundary --merge --full-history --dense --sparse \
    --simplify-merges --simplify-by-decoration --date-order --author-date-order --topo-order --parents --children --source --cc \
    --mailmap --use-mailmap --full-diff --relative-date --root --commit-id --count --objects --show-signature --do-walk --ignore-missing";
const WALK_VALUED: &str = "-n -L --max-count --skip --since --after --until --before --author --committer --grep --grep-reflog \
    --min-parents --max-parents --branches? --tags? --remotes? --glob --exclude --format? --pretty? --date --decorate? --decorate-refs \
    --decorate-refs-exclude --notes? --show-notes? --encoding --ancestry-path? --no-walk? --diff-merges --expand-tabs?";
const FILTERS: &str =
    "--contains? --no-contains? --merged? --no-merged? --points-at --sort --format --color? --column?";
const NETWORK_FLAGS: &str = "-[46qv] --quiet --verbose --progress --no-progress --ipv4 --ipv6 --atomic --porcelain --tags --no-tags --all \
    --force --prune --no-prune --dry-run --set-upstream --no-recurse-submodules";
const CHECKOUT_FLAGS: &str = "-[qfdl] --quiet --force --progress --no-progress --guess --no-guess --detach --no-track --ours --theirs \
    --no-recurse-submodules --ignore-other-worktrees";
/// The options that take a value, among those of the commands whose effects only running shows.
const MERGE_VALUED: &str = "-m -s -X -x -F -S? --message --strategy --strategy-option --exec --onto --file --cleanup --empty --depth \
    --rebase? --rebase-merges? --gpg-sign?";

#[rustfmt::skip]
pub fn find<'a>(name: &str) -> Option<Command<'a>> {
    Some(match name {
        "status" => looks(nothing, &["-[sbzv] --short --branch --show-stash --ahead-behind --long --null --renames --verbose"],
            &["-u? -M? --porcelain? --untracked-files? --ignored? --ignore-submodules? --column? --find-renames?"]),
        "diff" | "diff-files" | "diff-index" => looks(Git::diff, &[DIFF_FLAGS, "-[0123cmqr] --cached --staged --merge-base --no-index --base --ours --theirs --cc"],
            &[DIFF_VALUED]),
        "log" | "show" | "whatchanged" | "diff-tree" | "range-diff" => looks(Git::log, &[DIFF_FLAGS, WALK_FLAGS, "-q"], &[DIFF_VALUED, WALK_VALUED]),
        "add" | "stage" => acts(Git::add, &["-[nvfuAN] --dry-run --verbose --force --update --all --no-all --renormalize --intent-to-add --refresh \
            --ignore-removal --ignore-errors --ignore-missing --sparse"], &["--chmod"]),
        "commit" => acts(Git::commit, &["-[aqvsnioz] --all --quiet --verbose --signoff --no-signoff --no-verify --verify --amend --no-edit --only --include \
            --reset-author --allow-empty --allow-empty-message --no-gpg-sign --no-status --no-post-rewrite --dry-run --short --porcelain --long --branch"],
            &["-m -F -C -S? -u? --message --file --author --date --fixup --squash --trailer --reuse-message --cleanup --gpg-sign? --untracked-files?"]),
        "rev-parse" => looks(nothing, &["-q --verify --quiet --symbolic --symbolic-full-name --all --not --show-toplevel --show-prefix --show-cdup --git-dir \
            --absolute-git-dir --git-common-dir --is-inside-work-tree --is-inside-git-dir --is-bare-repository --is-shallow-repository --sq \
            --show-superproject-working-tree --show-ref-format --revs-only --end-of-options"],
            &["--short? --abbrev-ref? --git-path --path-format --branches? --tags? --remotes? --default --show-object-format?"]),
        "branch" => acts(Git::branch, &["-[adDmMcCflrviqt] --all --remotes --list --verbose --quiet --delete --move --copy --force --show-current --no-track \
            --unset-upstream --ignore-case --no-color --no-column --no-abbrev --omit-empty --create-reflog"],
            &[FILTERS, "-u --set-upstream-to --track? --abbrev?"]),
        "checkout" => acts(Git::checkout, &[CHECKOUT_FLAGS, "-t"], &["-b -B --track?"]),
        "switch" => acts(Git::checkout, &[CHECKOUT_FLAGS, "-t --discard-changes"], &["-c -C --create --force-create --track?"]),
        "restore" => acts(Git::restore, &["-[qSW] --quiet --staged --worktree --ours --theirs --ignore-unmerged --progress --no-progress"], &["-s --source"]),
        "reset" => acts(Git::reset, &["-[qN] --quiet --soft --mixed --hard --merge --keep --refresh --no-refresh --intent-to-add"], &[]),
        "stash" => acts(Git::stash, &["-[qkuaS] --quiet --keep-index --no-keep-index --include-untracked --all --staged --index"], &["-m --message"]),
        "clean" => acts(Git::clean, &["-[dfnqxX] --force --dry-run --quiet"], &["-e --exclude"]),
        "rm" => acts(Git::remove, &["-[fnqr] --force --dry-run --quiet --cached --ignore-unmatch --sparse"], &[]),
        "mv" => acts(Git::rename, &["-[fnkv] --force --dry-run --verbose --sparse"], &[]),
        "apply" => acts(Git::apply, &["-[3RvqzN] --stat --numstat --summary --check --apply --index --cached --3way --reverse --verbose --quiet --recount \
            --ignore-space-change --ignore-whitespace --unidiff-zero --allow-empty --inaccurate-eof --intent-to-add"], &["-p -C --whitespace"]),
        "push" => acts(Git::push, &[NETWORK_FLAGS, "-[fdnu] --delete --mirror --branches --follow-tags --no-verify --verify --force-if-includes --thin"],
            &["-o --push-option --repo --force-with-lease? --signed?"]),
        "fetch" => acts(Git::fetch, &[NETWORK_FLAGS, "-[afkmnpPt] --append --multiple --prune-tags --keep --unshallow --refetch --no-write-fetch-head"],
            &["-j --jobs --depth --deepen --shallow-since --filter"]),
        "tag" => acts(Git::tag, &["-[adflsvi] --list --delete --verify --annotate --sign --no-sign --force --ignore-case --no-column --create-reflog"],
            &[FILTERS, "-n? -m -F -u --message --file --local-user --cleanup --trailer"]),
        "grep" => looks(Git::grep, &["-[0-9acEFGhHiIlLnopPqrvwWz] --cached --invert-match --ignore-case --word-regexp --text --recursive --extended-regexp \
            --basic-regexp --fixed-strings --perl-regexp --line-number --column --full-name --files-with-matches --name-only --files-without-match \
            --only-matching --count --break --heading --show-function --function-context --and --or --not --quiet --all-match --null --no-index \
            --untracked --exclude-standard"], &["-[efmABC] --max-depth --context --before-context --after-context --threads --max-count --color?"]),
        "blame" | "annotate" => looks(Git::blame, &["-[bceflnpstw] --root --show-stats --show-name --show-number --porcelain --line-porcelain --show-email \
            --incremental --minimal --progress --first-parent"], &["-L -S -M? -C? --date --since --ignore-rev --ignore-revs-file --contents --abbrev? --reverse?"]),
        "cat-file" => looks(Git::cat_file, &["-[tsep]"], &[]),
        "config" => acts(Git::config, &["-[lz] --global --system --local --worktree --list --get --get-all --get-regexp --get-urlmatch --get-color --add --unset \
            --unset-all --replace-all --rename-section --remove-section --bool --int --path --null --name-only --includes --no-includes --show-origin \
            --show-scope --fixed-value --all --regexp"], &["-f --file --type --default --value"]),
        "ls-files" => looks(Git::list_files, &["-[cdmoiskutvfz] --cached --deleted --modified --others --ignored --stage --killed --directory --eol \
            --empty-directory --unmerged --exclude-standard --full-name --recurse-submodules --error-unmatch --deduplicate --sparse"],
            &["-x -X --exclude --exclude-from --with-tree --format --abbrev?"]),
        "ls-tree" => looks(nothing, &["-[drtlz] --long --name-only --name-status --object-only --full-name --full-tree"], &["--format --abbrev?"]),
        "ls-remote" => looks(nothing, &["-[qtbh] --quiet --tags --heads --branches --refs --get-url --symref --exit-code"], &["--sort"]),
        "rev-list" | "cherry" | "shortlog" => looks(nothing, &[WALK_FLAGS, "-[nsev] --summary --numbered --email --quiet --timestamp"],
            &["--max-count --skip --since --after --until --before --author --grep --min-parents --max-parents --branches? --tags? --remotes? --format? \
            --pretty? --date --group --abbrev? --ancestry-path?"]),
        "describe" | "name-rev" => looks(nothing, &["--contains --all --tags --long --first-parent --exact-match --always --name-only --undefined"],
            &["--abbrev? --candidates --match --exclude --dirty? --broken? --refs"]),
        "for-each-ref" | "show-ref" | "show-branch" => looks(nothing, &["-[adqrs] --all --remotes --tags --heads --branches --head --exists --verify --dereference \
            --quiet --list --current --ignore-case --omit-empty"], &[FILTERS, "--count --exclude --hash? --abbrev?"]),
        "merge-base" => looks(nothing, &["-a --all --octopus --independent --is-ancestor --fork-point"], &[]),
        "check-ignore" | "check-attr" | "check-ref-format" => looks(nothing, &["-[anqvz] --all --cached --quiet --verbose --stdin --non-matching --index --branch \
            --normalize --allow-onelevel"], &[]),
        "count-objects" | "fsck" | "verify-commit" | "verify-tag" | "version" | "var" => looks(nothing, &["-[vHl] --verbose --human-readable --unreachable --dangling --full \
            --connectivity-only --strict --progress --reflogs --raw --build-options"], &[]),
        "help" => looks(nothing, &["-[agc] --all --guides --config --verbose"], &[]),
        "hash-object" => acts(Git::hash_object, &["-w --stdin --no-filters"], &["-t"]),
        "archive" => acts(Git::archive, &["-[0-9lv] --list --verbose --worktree-attributes"], &["-o --output --format --prefix"]),
        "format-patch" => acts(Git::format_patch, &["-[0-9nNsqkp] --stdout --numbered --no-numbered --signoff --cover-letter --keep-subject --quiet --root \
            --binary --no-binary --no-stat --zero-commit --no-signature"], &["-o -v -U? --output --output-directory --subject-prefix --base --start-number"]),
        "clone" | "init" => acts(Git::create, &["-[qnl] --quiet --bare"], &["-b -o -c -j --branch --origin --config --depth --filter --initial-branch --template \
            --reference --jobs --separate-git-dir"]),
        "remote" => acts(Git::remote, &["-[vnfadp] --verbose --push --all --dry-run --prune --auto --delete --add --tags --no-tags"], &["-t -m"]),
        "worktree" => acts(Git::worktree, &["-[fdnqvz] --force --detach --dry-run --quiet --verbose --porcelain --checkout --no-checkout --lock --track --no-track"],
            &["-b -B --reason --expire"]),
        "reflog" => acts(Git::reflog, &[WALK_FLAGS, "--dry-run --rewrite --updateref --stale-fix --verbose"], &[WALK_VALUED, "--expire --expire-unreachable"]),
        "update-ref" => acts(Git::update_ref, &["-d --no-deref --create-reflog"], &["-m"]),
        "symbolic-ref" => acts(Git::symbolic_ref, &["-[qd] --quiet --delete --short"], &["-m"]),
        "gc" | "prune" => acts(Git::collect_garbage, &["-[nqv] --dry-run --quiet --verbose --aggressive --auto --force --no-prune"], &["--prune? --expire"]),
        "repack" | "pack-refs" | "write-tree" | "commit-tree" | "mktag" => acts(Git::changes_repository, &["-[qdA] --all --prune --quiet"], &["-p -m"]),
        "update-index" => acts(Git::changes_repository, &["-q --refresh --really-refresh --assume-unchanged --no-assume-unchanged --skip-worktree \
            --no-skip-worktree"], &[]),
        "notes" => acts(Git::notes, &["-[fnv] --force --dry-run --verbose --allow-empty --ignore-missing"], &["-m -C --message --ref"]),
        "rebase" => acts(Git::rebase, &["-[ifqvnr] --interactive --force-rebase --no-ff --root --autosquash --continue --abort --skip --quit --signoff \
            --show-current-patch --keep-base --reset-author-date --ignore-date --committer-date-is-author-date --autostash --no-autostash --update-refs"],
            &[MERGE_VALUED]),
        "pull" => acts(Git::pull, &[NETWORK_FLAGS, "-r --no-rebase --ff --ff-only --no-ff --autostash --no-edit"], &[MERGE_VALUED]),
        "bisect" | "submodule" | "sparse-checkout" | "rerere" | "replace" | "am" => acts(Git::by_verb, &["-[lq] --list --quiet --recursive --cached"], &["--show-current-patch?"]),
        "filter-branch" | "filter-repo" => acts(Git::filter, &["--analyze --dry-run"], &[]),
        "merge" | "cherry-pick" | "revert" | "read-tree" | "checkout-index" | "maintenance" => acts(Git::unforeseeable, &[], &[]),
        _ => return None,
    })
}
