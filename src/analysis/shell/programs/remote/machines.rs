//! Whether a command runs something on another machine, or copies to one.

use super::super::super::call::Call;
use super::super::super::options::{Options, Style, Syntax, among};

const SSH_VALUED: &str = "-[BbcDEeFIiJLlmOoPpQRSWw]";
const RSYNC: Syntax = Syntax {
    style: Style::Exact,
    flags: &[
        "-[a-dg-zAC-LN-SU-Z0-9] --archive --verbose --compress --recursive --progress --delete --dry-run --checksum --partial",
    ],
    valued: &[
        "-[efBMT] --rsh --exclude --include --filter --exclude-from --include-from --files-from --timeout --port --bwlimit \
        --chmod --chown --usermap --groupmap --rsync-path --log-file --out-format --link-dest --backup-dir --info",
    ],
};
/// rclone's commands that take a source and a destination, and those that change the one place that they take.
const RCLONE_COPYING: &str = "copy copyto copyurl sync";
const RCLONE_CHANGING: &str =
    "move moveto bisync delete deletefile purge mkdir rmdir rmdirs touch rcat cleanup dedupe";

/// What runs on the other machine cannot be told, so it counts as a change.
pub fn ssh(call: &Call) -> bool {
    // ssh reads options before and after the host. From the next word on, all is the command's.
    let (mut options, from_host) = Options::leading(call.arguments, SSH_VALUED);
    let Some((_, after_host)) = from_host.split_first() else { return false };
    let (later, command) = Options::leading(after_host, SSH_VALUED);
    options.given.extend(later.given);
    // These print settings, talk to a connection that is open, or only forward ports.
    if options.has("-G -O -N") {
        return false;
    }
    let has_command = !command.is_empty()
        || (call.io.piped && call.io.file != Some("/dev/null"))
        || options.values("-o").any(|setting| setting.to_ascii_lowercase().starts_with("remotecommand"));
    // `ssh -T git@example.com` only tries the key.
    has_command || !options.has("-T")
}

pub fn sftp(options: &Options) -> bool {
    !options.operands.is_empty()
}

pub fn scp(options: &Options) -> bool {
    matches!(options.operands[..], [_, .., destination] if is_on_a_host(destination))
}

pub fn rsync(call: &Call) -> bool {
    let options = Options::read(call.arguments, &RSYNC);
    if options.has("-n --dry-run --list-only --help") {
        return false;
    }
    match places(&options, 0)[..] {
        [source, .., _] if is_on_a_host(source) => options.has("--remove-source-files"),
        [_, .., destination] => is_on_a_host(destination),
        _ => false,
    }
}

pub fn rclone(options: &Options) -> bool {
    // A word before the command is the value of an option.
    let is_command = |at: &usize| {
        let word = options.operands[*at];
        !options.doubtful.contains(at) || among(RCLONE_COPYING, word) || among(RCLONE_CHANGING, word)
    };
    let Some(at) = (0..options.operands.len()).find(is_command) else { return false };
    let command = options.operands[at];
    if options.has("-n") {
        false
    } else if among(RCLONE_COPYING, command) {
        matches!(places(options, at + 1)[..], [_, .., destination] if is_on_a_host(destination))
    } else {
        among(RCLONE_CHANGING, command) && options.operands[at..].iter().any(|place| is_on_a_host(place))
    }
}

/// The sources and the destination, from operand `first` on. Closing words that may be the values of
/// unlisted options are left out, as long as two places remain.
fn places<'a>(options: &Options<'a>, first: usize) -> Vec<&'a str> {
    let mut places = options.operands[first..].to_vec();
    while let [_, _, .., last] = places[..]
        && options.doubtful.contains(&(first + places.len() - 1))
        && !is_on_a_host(last)
    {
        places.pop();
    }
    places
}

/// `host:path`, as against a path with a `:` in it.
fn is_on_a_host(place: &str) -> bool {
    place.split_once(':').is_some_and(|(host, _)| !host.is_empty() && !host.contains('/'))
}

/// Without arguments a module such as `ping` only looks.
pub fn ansible(options: &Options) -> bool {
    options.has("-a --args") && !options.has("-C --check")
}

pub fn ansible_playbook(options: &Options) -> bool {
    !options.has("-C --check --syntax-check --list-tasks --list-hosts --version")
}
