//! What the name of a tool says that it does.
//!
//! `list`, `view` and `search` are nouns as often as verbs, so a name says that its tool only looks
//! only if such a word leads it: `list_cards`, but not `archive_list`.

use super::call::Access;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Meaning {
    /// It only looks at names, and not into files.
    Lists,
    /// It only reads.
    Reads,
    /// It probably reads the paths that it is given, and may do anything.
    MayRead,
    /// It does this to the paths that it is given, and may do anything.
    Changes(Access),
}

// These count anywhere in a name, and as part of a word: `overwrite`, `deletefile`.
const REMOVING: &str = "delete remove rm move rename";
const WRITING: &str = "write edit patch replace create update save run exec eval send set";
/// These count only as whole words, and after a verb that looks they may be nouns: `get_archive`.
const CHANGING: &str =
    "add append insert put push pop drop clear purge reset archive mark apply import upload refresh rebuild";

const READING: &str = "read search grep cat head tail view";
const LISTING: &str = "list ls tree stat status info glob";
/// Words after which a name may go on with another verb.
const JOINING: &str = "and or then";

const FILE_NOUNS: &str = "file files directory dir folder path";
const FILE_VERBS: &str = "move mv copy cp rename";

pub fn meaning(tool: &str) -> Meaning {
    let words = words_of(tool);
    let has_form_of = |verbs: &str| verbs.split(' ').any(|verb| words.iter().any(|word| says(word, verb)));
    let has = |list: &str| words.iter().any(|word| among(list, stem(word)));
    if has_form_of(REMOVING) {
        return Meaning::Changes(Access::Remove);
    }
    if has_form_of("mkdir") || words.ends_with(&["create".into(), "directory".into()]) {
        return Meaning::Changes(Access::MakeDir);
    }
    let starts_by_looking = leads_with_looking(tool, &words);
    let mentions_looking = words.iter().any(|word| is_looking(word));
    if has_form_of(WRITING) || !mentions_looking || (has(CHANGING) && !starts_by_looking) {
        return Meaning::Changes(Access::Write);
    }
    if !(starts_by_looking || names_a_look_up(&words)) || has(JOINING) || has(CHANGING) {
        Meaning::MayRead
    } else if has(LISTING) && !has(READING) {
        Meaning::Lists
    } else {
        Meaning::Reads
    }
}

/// Whether the name has a word by which a `source` or a `target` is a path, whatever it looks like.
pub fn is_about_files(tool: &str) -> bool {
    words_of(tool).iter().any(|word| among(FILE_NOUNS, word) || among(FILE_VERBS, word))
}

/// Whether the word, as a verb, changes something.
pub fn is_changing(word: &str) -> bool {
    [REMOVING, WRITING, CHANGING].iter().any(|verbs| among(verbs, word))
}

fn is_looking(word: &str) -> bool {
    [READING, LISTING, "get"].iter().any(|verbs| among(verbs, stem(word)))
}

/// The verb may follow the server's own name or a word for a file: `slack_list_users`, `file_read`.
fn leads_with_looking(tool: &str, words: &[String]) -> bool {
    let server = tool.rsplit("__").nth(1).map(words_of).unwrap_or_default();
    let is_prefix = |word: &String| !is_looking(word) && (server.contains(word) || among(FILE_NOUNS, word));
    let verb = words.iter().find(|word| !is_prefix(word));
    // `get` is never a noun, so any one word may stand before it: `jira_get_issue`.
    verb.is_some_and(|verb| is_looking(verb)) || words.get(1).is_some_and(|second| second == "get")
}

/// Whether the name says what is looked through before its verb: `web_search`, `pods_list`.
fn names_a_look_up(words: &[String]) -> bool {
    let lists_several = matches!(words, [things, verb] if things.ends_with('s') && verb == "list");
    lists_several || words.iter().any(|word| word == "search")
}

/// `read` for `readfile`.
fn stem(word: &str) -> &str {
    FILE_NOUNS.split(' ').chain(["lines"]).find_map(|noun| word.strip_suffix(noun)).unwrap_or(word)
}

fn among(list: &str, word: &str) -> bool {
    list.split(' ').any(|one| one == word)
}

/// The words of a tool's own name, without its server's, in lower case.
pub fn words_of(tool: &str) -> Vec<String> {
    let own = tool.rsplit("__").next().unwrap_or(tool);
    let mut spaced = String::new();
    let mut after_lower = false;
    for letter in own.chars() {
        if after_lower && letter.is_uppercase() {
            spaced.push('_');
        }
        spaced.extend(letter.to_lowercase());
        after_lower = letter.is_lowercase();
    }
    spaced.split(|letter: char| !letter.is_alphanumeric()).map(String::from).collect()
}

/// Whether `word` is a form of `verb`, as `writefile` and `overwrite` are.
fn says(word: &str, verb: &str) -> bool {
    let may_lead = verb.len() > 3;
    let may_follow = matches!(verb, "write" | "edit" | "delete");
    word == verb || (may_lead && word.starts_with(verb)) || (may_follow && word.ends_with(verb))
}

#[cfg(test)]
mod tests {
    use super::*;

    const WRITES: Meaning = Meaning::Changes(Access::Write);

    #[test]
    fn a_name_says_what_a_tool_does() {
        for (tool, expected) in [
            ("READ_FILE", Meaning::Reads),
            ("readfile", Meaning::Reads),
            ("file_read", Meaning::Reads),
            ("mcp__editor__readFile", Meaning::Reads),
            ("get_file_contents", Meaning::Reads),
            ("mcp__atlassian__jira_get_issue", Meaning::Reads),
            ("mcp__brave-search__search", Meaning::Reads),
            ("mcp__brave__brave_web_search", Meaning::Reads),
            ("readlines", Meaning::Reads),
            ("mcp__k8s__pods_list", Meaning::Lists),
            ("mcp__es__clear_search_index", WRITES),
            ("mcp__fs__list_directory", Meaning::Lists),
            ("mcp__fs__get_file_info", Meaning::Lists),
            ("mcp__slack__slack_list_channels", Meaning::Lists),
            ("mcp__git__git_status", Meaning::Lists),
            ("mcp__db__materialize_view", Meaning::MayRead),
            ("mcp__queue__get_and_acknowledge", Meaning::MayRead),
            ("mcp__redis__list_push", Meaning::MayRead),
            ("mcp__x__generate_readme", WRITES),
            ("mcp__x__listen", WRITES),
            ("mcp__fs__create_file", WRITES),
            ("mcp__docs__export_spreadsheet", WRITES),
            ("search_and_replace", WRITES),
            ("overwrite", WRITES),
            ("get_or_create", WRITES),
            ("run_and_get_output", WRITES),
            ("mcp__fs__move_file", Meaning::Changes(Access::Remove)),
            ("mcp__fs__create_directory", Meaning::Changes(Access::MakeDir)),
        ] {
            assert_eq!(meaning(tool), expected, "{tool}");
        }
    }
}
