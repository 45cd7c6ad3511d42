//! Masks secrets in commands and other text. It runs in the hook, so it builds no regex.

use std::borrow::Cow;
use std::ops::Range;

const MASK: &str = "***";

/// How the tokens of well-known services begin.
const TOKEN_PREFIXES: &[&str] = &[
    "sk-",
    "sk_live_",
    "sk_test_",
    "rk_live_",
    "whsec_",
    "ghp_",
    "gho_",
    "ghu_",
    "ghs_",
    "ghr_",
    "github_pat_",
    "glpat-",
    "xoxb-",
    "xoxp-",
    "xoxa-",
    "xoxs-",
    "xapp-",
    "AKIA",
    "ASIA",
    "AIza",
    "ya29.",
    "npm_",
    "pypi-",
    "hf_",
    "dop_v1_",
    "SG.",
    "eyJ",
];
const SHORTEST_TOKEN: usize = 16;

/// How the name of a variable, flag, header or field that holds a secret ends.
const SECRET_NAMES: &[&str] = &[
    "secret",
    "token",
    "password",
    "passwd",
    "passphrase",
    "_pass",
    "_pwd",
    "apikey",
    "api-key",
    "_key",
    "access-key",
    "secret-key",
    "private-key",
    "accesskey",
    "secretkey",
    "privatekey",
    "credential",
    "credentials",
    "authorization",
    "cookie",
    "_auth",
    "signature",
];

/// Replaces with `***` the tokens of well-known services, private keys, passwords in URLs, and
/// the values of variables, flags, headers and fields whose names say that they are secret.
pub fn mask_secrets(text: &str) -> Cow<'_, str> {
    let mut masked = String::new();
    // `masked` stands for the text up to `copied`, and the search goes on from `at`.
    let mut copied = 0;
    let mut at = 0;
    while let Some(skipped) = text[at..].find(is_word) {
        let start = at + skipped;
        at = run_end(text, start, is_word);
        if let Some(secret) = secret_at(text, start..at).filter(|secret| !secret.is_empty()) {
            masked.push_str(&text[copied..secret.start]);
            masked.push_str(MASK);
            copied = secret.end;
            at = secret.end;
        }
    }
    if copied == 0 { text.into() } else { (masked + &text[copied..]).into() }
}

/// The secret that `word` is, or introduces.
fn secret_at(text: &str, word: Range<usize>) -> Option<Range<usize>> {
    let name = &text[word.clone()];
    let rest = &text[word.end..];
    if is_token(name) {
        return Some(word);
    }
    if name.ends_with("--BEGIN")
        && rest.get(..rest.len().min(40)).is_some_and(|head| head.contains("PRIVATE KEY"))
    {
        return Some(word.end..rest.find("-----END").map_or(text.len(), |end| word.end + end));
    }
    if rest.starts_with("://") {
        let start = word.end + 3;
        let authority = &text[start..run_end(text, start, |c| c != '/' && !ends_value(c))];
        let user = &authority[..authority.rfind('@')?];
        return Some(start + user.find(':')? + 1..start + user.len());
    }
    if name == "-u" || name == "--user" {
        let value = value_at(text, run_end(text, word.end, |c| c == ' ' || c == '='))?;
        let colon = text[value.clone()].find(':')?;
        return Some(value.start + colon + 1..value.end);
    }
    if name == "Bearer" {
        return value_at(text, run_end(text, word.end, |c| c == ' ')).filter(|value| value.len() >= 8);
    }
    named_value(text, name, word.end)
}

/// The value after `name`, which ends at `end`, if the name says that it is secret.
fn named_value(text: &str, name: &str, end: usize) -> Option<Range<usize>> {
    let ends_with = |suffix: &&str| {
        name.len().checked_sub(suffix.len()).is_some_and(|from| name[from..].eq_ignore_ascii_case(suffix))
    };
    let kind = SECRET_NAMES.iter().copied().find(ends_with)?;
    let after_quote = if text[end..].starts_with(['"', '\'']) { end + 1 } else { end };
    let sign = run_end(text, after_quote, |c| c == ' ');
    let start = match text[sign..].chars().next()? {
        '=' | ':' => run_end(text, sign + 1, |c| c == ' '),
        _ if name.starts_with("--") && text[end..].starts_with(' ') => sign,
        _ => return None,
    };
    if matches!(kind, "authorization" | "cookie") && !text[start..].starts_with(['"', '\'']) {
        return Some(start..run_end(text, start, |c| !matches!(c, '"' | '\'' | '\n')));
    }
    value_at(text, start)
}

/// A quoted or bare value. One that only names a variable is no secret.
fn value_at(text: &str, start: usize) -> Option<Range<usize>> {
    let value = match text[start..].chars().next()? {
        quote @ ('"' | '\'') => start + 1..run_end(text, start + 1, |c| c != quote && c != '\n'),
        _ => start..run_end(text, start, |c| !ends_value(c)),
    };
    let is_a_reference = text[value.clone()].starts_with(['$', '=', ':']);
    if is_a_reference { None } else { Some(value) }
}

fn is_token(word: &str) -> bool {
    // `npm_config_cache_folder` starts like a token too, but goes on in lower-case words.
    let looks_random = |rest: &str| {
        rest.contains(|c: char| c.is_ascii_digit() || c.is_ascii_uppercase())
            || !rest.contains(['_', '-', '.'])
    };
    word.len() >= SHORTEST_TOKEN
        && TOKEN_PREFIXES.iter().filter_map(|prefix| word.strip_prefix(prefix)).any(looks_random)
}

fn is_word(c: char) -> bool {
    c.is_ascii_alphanumeric() || matches!(c, '_' | '-' | '.')
}

fn ends_value(c: char) -> bool {
    c.is_whitespace() || matches!(c, '"' | '\'' | '&' | ';' | '|' | ')' | '`')
}

/// Where the run of characters `within` that begins at `start` ends.
fn run_end(text: &str, start: usize, within: impl Fn(char) -> bool) -> usize {
    text[start..].find(|c| !within(c)).map_or(text.len(), |length| start + length)
}

#[cfg(test)]
mod tests {
    use super::mask_secrets;

    #[test]
    fn secrets_are_masked() {
        for (text, masked) in [
            ("API_TOKEN=abc123 make", "API_TOKEN=*** make"),
            ("export DB_PASSWORD='two words'; ls", "export DB_PASSWORD='***'; ls"),
            ("login --password hunter2 -v", "login --password *** -v"),
            ("curl -H 'Authorization: Basic abc' x", "curl -H 'Authorization: ***' x"),
            ("curl -u me:hunter2 x", "curl -u me:*** x"),
            ("psql postgres://me:p@ss@db/app", "psql postgres://me:***@db/app"),
            ("curl 'x?access_token=abc&b=1'", "curl 'x?access_token=***&b=1'"),
            (r#"{"api_key": "abc", "a": 1}"#, r#"{"api_key": "***", "a": 1}"#),
            ("echo ghp_madeUp0123456789abcdef é", "echo *** é"),
            ("-----BEGIN RSA PRIVATE KEY-----\nabc\n-----END RSA", "-----BEGIN***-----END RSA"),
        ] {
            assert_eq!(mask_secrets(text), masked);
        }
    }

    #[test]
    fn ordinary_text_is_kept() {
        for text in [
            "grep -rn token src/",
            "TOKEN=$TOKEN make",
            "git push -u origin main",
            "curl https://example.com:8080/a@b",
            "echo $npm_config_cache_folder",
            "if token == other",
            "token::parse()",
        ] {
            assert_eq!(mask_secrets(text), text);
        }
    }
}
