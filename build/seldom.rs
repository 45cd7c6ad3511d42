//! The large parts of the hook that the check of a Write or a Read does not run: see layout.rs.
//!
//! A part that is missing here only makes the hook a little slower. A test fails if one of sdc's own
//! or a crate is named here and is gone.

/// What only a shell line needs. It is run often, so it is kept together.
pub const SHELL: &[&str] = &["shell", "rable"];

/// sdc's modules, types and functions, each by its last name.
#[rustfmt::skip]
pub const OWN: &[&str] = &[
    // An agent's start and end.
    "Policy", "block", "delegation", "duties", "failure", "receipt", "story", "summary", "unfinished",
    // What a call has changed.
    "after", "baseline", "blobs", "compare", "desk", "news", "publish", "refs", "snapshot", "span", "survey",
    // Undoing it.
    "merge", "myers", "revert", "work",
    // Rarer calls.
    "by_name", "git_index",
    // Other hosts, and the shell prefix.
    "codex", "opencode", "run_line", "trap",
];

#[rustfmt::skip]
pub const CRATES: &[&str] = &[
    "aho_corasick", "encoding_rs", "globset", "icu_normalizer", "idna", "ignore", "miniz_oxide",
    "regex_automata", "regex_syntax", "schemars", "sha1", "similar", "toml", "toml_parser", "url", "walkdir",
];

/// Backtraces, floats, child processes, threads and sorting, in the standard library.
#[rustfmt::skip]
pub const STANDARD: &[&str] = &[
    "addr2line", "backtrace_rs", "gimli", "rustc_demangle", "dec2flt", "flt2dec", "lexical", "sys::process",
    "cgroups", "mpmc", "slice::sort",
];

/// Members of glibc's archive.
#[rustfmt::skip]
pub const LIBC: &[&str] = &[
    // Formatting, character sets and translations.
    "*printf*", "*scanf*", "strto[fdl]*", "mpn*", "gconv*", "w*ops.o", "*gettext*", "loadmsgcat.o", "plural*",
    // Looking up users and hosts, and loading the libraries that do it.
    "*nss*", "nscd*", "files-*", "res*", "dns*", "ifaddrs.o", "dl-open.o", "dl-close.o", "dl-deps.o",
    // The string functions for each kind of processor, of which a machine uses one.
    "*case*-*", "*-avx512*", "*-evex*", "*-rtm*", "*c[mp][py]*-sse*", "*-ssse3*",
];
