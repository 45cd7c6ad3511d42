//! The large parts of the hook that the check of a Write or a Read does not run: see layout.rs.
//!
//! A part that is missing here only makes the hook a little slower. A test fails if one of sdc's own
//! or a crate is named here and is gone.

/// sdc's parts that the check of a shell line runs. They are run often, so they are kept together.
pub const SHELL: &[&str] = &["shell", "Git", "Running", "OpenPatch", "command"];

/// sdc's modules, types and functions, each by its last name.
#[rustfmt::skip]
pub const OWN: &[&str] = &[
    // An agent's start and end.
    "Launch", "Policy", "Standing", "beyond_files", "block", "delegation", "duties", "failure", "file_contract",
    "notices", "output", "receipt", "seal", "seal_session", "standing", "story", "summary", "unfinished",
    // What a call has changed.
    "Kept", "after", "baseline", "blobs", "compare", "desk", "finish_write", "head", "ignoring", "inference",
    "news", "publish", "refs", "scope", "snapshot", "span", "survey",
    // Undoing it.
    "merge", "myers", "revert", "work",
    // Rarer calls.
    "KnownTool", "asked", "by_name", "consent", "explain", "git_index", "ownership", "withheld",
    // Other hosts, and the shell prefix.
    "codex", "opencode", "patch", "run_line", "trap",
];

#[rustfmt::skip]
pub const CRATES: &[&str] = &[
    "aho_corasick", "encoding_rs", "flate2", "globset", "icu_normalizer", "idna", "ignore", "miniz_oxide",
    "regex_automata", "regex_syntax", "schemars", "sha1", "shlex", "signal_hook", "similar", "tempfile", "toml",
    "toml_parser", "url", "walkdir", "zmij",
    // The shell's parser comes last, next to the rest of what a shell line needs.
    "rable",
];

/// Backtraces, floats, child processes, threads, sorting and the upkeep of trees, in the standard library.
#[rustfmt::skip]
pub const STANDARD: &[&str] = &[
    "addr2line", "backtrace_rs", "gimli", "rustc_demangle", "dec2flt", "flt2dec", "lexical", "sys::process",
    "cgroups", "mpmc", "thread::functions", "slice::sort", "BalancingContext",
];

/// Members of glibc's archive.
#[rustfmt::skip]
pub const LIBC: &[&str] = &[
    // Formatting, character sets and translations.
    "*printf*", "*scanf*", "strto[fdl]*", "mpn*", "gconv*", "w*ops.o", "*gettext*", "loadmsgcat.o", "plural*",
    "*locale*", "l10nflist.o", "mul*", "divrem.o", "fileops.o", "strops.o", "mbs*", "wcsmbs*", "wc*tomb*",
    // Looking up users and hosts, and loading the libraries that do it.
    "*nss*", "nscd*", "files-*", "res*", "dns*", "ifaddrs.o", "dl-open.o", "dl-close.o", "dl-deps.o",
    "*ent_r.o", "getpw*", "ns_*", "inet_*", "tsearch.o", "dl-cache.o", "dl-profile.o", "dl-runtime.o",
    "dl-sym.o", "dl-trampoline.o", "dl-version.o", "dlerror.o",
    // Threads and child processes.
    "pthread_create.o", "nptl_setxid.o", "tpp.o", "*fork.o", "spawn*", "execvpe.o",
    // The string functions for each kind of processor, of which a machine uses one.
    "*case*-*", "*-avx512*", "*-evex*", "*-rtm*", "*c[mp][py]*-sse*", "*-ssse3*",
];
