//! HTTP clients: where they save, which files they send, and whether they change anything elsewhere.

use url::{Host, Url};

use super::super::super::options::{Options, Style, Syntax, among};
use super::super::super::state::State;
use super::super::super::{Shell, is_known};
use super::super::{Invocation, Output};
use crate::analysis::deeds::file_of;

const CURL_DATA: &str = "-d --data --data-ascii --data-binary --data-raw --data-urlencode --json";
const CURL_UPLOADS: &str = "-F -T --form --form-string --upload-file";
const CURL_READS: &str = "-T --upload-file --cacert --key --netrc-file --etag-compare";
const CURL_WRITES: &str = "-D -c --dump-header --cookie-jar --trace --trace-ascii --stderr --etag-save";
const CURL: Syntax = Syntax {
    style: Style::Getopt,
    flags: &[
        "-[046#fgiIkLNOqRsSvGZ] --silent --show-error --fail --fail-with-body --fail-early --location --include --head --insecure \
        --verbose --get --globoff --compressed --no-buffer --no-progress-meter --progress-bar --remote-name --remote-name-all --remote-time \
        --create-dirs --http1.0 --http1.1 --http2 --http3 --ipv4 --ipv6 --tlsv1.2 --tlsv1.3 --retry-connrefused --retry-all-errors --basic \
        --digest --path-as-is --raw --parallel --disable --no-keepalive",
    ],
    valued: &[
        CURL_DATA,
        CURL_UPLOADS,
        CURL_READS,
        CURL_WRITES,
        "-[oXHuAemwxbrCE] --output --output-dir --request --header --user --user-agent \
        --referer --max-time --connect-timeout --write-out --retry --retry-delay --retry-max-time --max-redirs --max-filesize --limit-rate \
        --proxy --noproxy --proto --resolve --url --cookie --range --continue-at --cert --oauth2-bearer \
        -[yY] --speed-time --speed-limit --aws-sigv4 --keepalive-time --interface --proxy-user --proxy-header --ciphers --tls-max",
    ],
};

const WGET_READS: &str = "--post-file --body-file --load-cookies --ca-certificate";
const WGET_WRITES: &str = "-o -a --output-file --append-output --save-cookies";
const WGET: Syntax = Syntax {
    style: Style::Getopt,
    flags: &[
        "-[46cqvNSrm] -nv -nc --quiet --verbose --no-verbose --no-clobber --continue --timestamping --server-response --spider \
        --show-progress --no-check-certificate --recursive --mirror --retry-connrefused",
    ],
    valued: &[
        WGET_READS,
        WGET_WRITES,
        "-[OPTtUi] --output-document --directory-prefix --header --timeout --tries --user-agent --method \
        --post-data --body-data --user --password --progress --max-redirect --input-file",
    ],
};

pub fn only_looks(method: &str) -> bool {
    among("GET HEAD OPTIONS", &method.to_ascii_uppercase())
}

/// Whether a URL is known to lead to this machine.
pub fn is_local(url: &str) -> bool {
    let (scheme, rest) = url.split_once("://").unwrap_or(("http", url));
    // The port and the path may well be unknown.
    let authority = rest.split(['/', '?', '#']).next().unwrap_or_default();
    let without_port = authority.rsplit_once(':').filter(|(_, port)| !port.contains([']', '@']));
    let host = without_port.map_or(authority, |(host, _)| host);
    let Ok(url) = Url::parse(&format!("http://{host}")) else { return scheme == "file" };
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost" || name.ends_with(".localhost"),
        Some(Host::Ipv4(address)) => address.is_loopback() || address.is_unspecified(),
        Some(Host::Ipv6(address)) => address.is_loopback() || address.is_unspecified(),
        None => false,
    }
}

/// The path in a `file:` URL, which may be only partly known.
fn local_file(url: &str) -> Option<String> {
    if is_known(url) { file_of(url) } else { url.strip_prefix("file://").map(String::from) }
}

/// The file name at the end of a URL.
fn remote_name(url: &str) -> Option<&str> {
    let path = url.split(['?', '#']).next()?.rsplit("://").next()?;
    let (_, name) = path.rsplit_once('/')?;
    (!name.is_empty()).then_some(name)
}

pub fn curl(shell: &mut Shell, Invocation { call, .. }: &Invocation, state: &mut State) -> Output {
    let options = Options::read(call.arguments, &CURL);
    let urls: Vec<&str> = options.operands.iter().copied().chain(options.values("--url")).collect();
    if let Some(option) = options.unlisted {
        shell.unknown(&format!("curl {option}"));
        shell.forbidden_operands(call.arguments, state);
    }
    let local_files: Vec<String> = urls.iter().filter_map(|url| local_file(url)).collect();
    for file in curl_sends(&options).into_iter().chain(local_files.iter().map(String::as_str)) {
        shell.read(file, state);
    }
    if options.has("-T --upload-file") {
        local_files.iter().for_each(|file| shell.write(file, state));
    }
    for file in options.values(CURL_WRITES).filter(|file| *file != "-") {
        shell.write(file, state);
    }
    curl_saves(shell, &options, &urls, state);
    // With `--next`, each part has a method of its own.
    let has_changing_method = !options.values("-X --request").all(only_looks);
    // `-G` puts the data into the URL.
    let has_body = options.has(CURL_UPLOADS) || (options.has(CURL_DATA) && !options.has("-G --get"));
    let changes = has_changing_method || has_body;
    if changes && !stays_here(&options) {
        shell.changes_remote(call);
    }
    None
}

/// Whether all that curl calls is on this machine. The value of an unlisted option is no URL.
fn stays_here(options: &Options) -> bool {
    let is_url = |(place, word): &(usize, &&str)| {
        !options.doubtful.contains(place) || word.contains("://") || *place + 1 == options.operands.len()
    };
    let operands = options.operands.iter().enumerate().filter(is_url).map(|(_, word)| *word);
    operands.chain(options.values("--url")).all(is_local)
}

/// The files that curl's options read.
fn curl_sends<'a>(options: &Options<'a>) -> Vec<&'a str> {
    let mut files: Vec<&str> = options.values(CURL_READS).collect();
    let may_name_file =
        options.values("-d -H -w --data --data-ascii --data-binary --json --header --write-out");
    files.extend(may_name_file.filter_map(|value| value.strip_prefix('@')));
    // `name@file`, but not `name=me@example.com`.
    let encoded = options.values("--data-urlencode").filter_map(|value| value.split_once('@'));
    files.extend(encoded.filter(|(name, _)| !name.contains('=')).map(|(_, file)| file));
    let parts =
        options.values("-F --form").filter_map(|part| part.split_once('=')?.1.strip_prefix(['@', '<']));
    files.extend(parts.filter_map(|part| part.split(';').next()));
    files.extend(options.values("-b --cookie").filter(|cookies| !cookies.contains('=')));
    files.extend(options.values("-E --cert").filter_map(|certificate| certificate.split(':').next()));
    files
}

fn curl_saves(shell: &mut Shell, options: &Options, urls: &[&str], state: &State) {
    let mut files: Vec<&str> = options.values("-o --output").filter(|file| *file != "-").collect();
    if options.has("-O --remote-name --remote-name-all") {
        files.extend(urls.iter().filter_map(|url| remote_name(url)));
    }
    for file in files {
        match options.value("--output-dir") {
            // curl fills these in from a range in the URL.
            _ if file.contains(['#', '{', '[']) => shell.lost(),
            Some(folder) => shell.write(&format!("{folder}/{file}"), state),
            None => shell.write(file, state),
        }
    }
    if options.values("-w --write-out").any(|format| format.contains("%output{")) {
        shell.lost();
    }
}

pub fn wget(shell: &mut Shell, Invocation { call, .. }: &Invocation, state: &mut State) -> Output {
    let options = Options::read(call.arguments, &WGET);
    if let Some(option) = options.unlisted {
        shell.unknown(&format!("wget {option}"));
        shell.forbidden_operands(call.arguments, state);
    }
    options
        .values(WGET_READS)
        .chain(options.values("-i --input-file"))
        .for_each(|file| shell.read(file, state));
    options.values(WGET_WRITES).filter(|file| *file != "-").for_each(|file| shell.write(file, state));
    let folder = options.value("-P --directory-prefix").unwrap_or(".");
    match options.value("-O --output-document") {
        _ if options.has("--spider") => {}
        Some("-") => {}
        Some(file) => shell.write(file, state),
        None => {
            // It picks another name if that one is taken, and may fetch more.
            shell.write_within(folder, state);
            if !options.has("-r -m --recursive --mirror") {
                for name in options.operands.iter().filter_map(|url| remote_name(url)) {
                    shell.write(&format!("{folder}/{name}"), state);
                }
            }
        }
    }
    let changes = options.has("--post-data --post-file --body-data --body-file")
        || options.value("--method").is_some_and(|method| !only_looks(method));
    if changes && !options.operands.iter().all(|url| is_local(url)) {
        shell.changes_remote(call);
    }
    None
}

/// HTTPie takes `[METHOD] URL [ITEM…]`, and posts if an item is data.
pub fn httpie_changes(options: &Options) -> bool {
    let is_method = |word: &str| is_known(word) && word.chars().all(|c| c.is_ascii_uppercase());
    // An item's first separator says what it is: `a=1` and `a:=1` are data, `a==1` is a query, `A:b=c` a header.
    let is_data = |item: &&str| match item.find(['=', '@', ':']).map(|at| &item[at..]) {
        Some(rest) => rest.starts_with(":=") || !(rest.starts_with("==") || rest.starts_with(':')),
        None => false,
    };
    let (changes, url) = match &options.operands[..] {
        [method, url, items @ ..] if is_method(method) => {
            (!only_looks(method) || items.iter().any(is_data), url)
        }
        [url, items @ ..] => (items.iter().any(is_data), url),
        [] => return false,
    };
    changes && !url.starts_with(':') && !is_local(url)
}
