//! Finds the calls that open a file by a literal path, in Python or JavaScript.

use std::collections::HashMap;

use super::super::super::options::among;
use super::super::within;
use super::Language;
use super::tokens::{Token, tokens};

/// Levels of brackets and operators in an expression that is worked out.
const DEPTH: usize = 8;
/// Tokens of one call's arguments that are looked at.
const REACH: usize = 200;
/// Bytes in a path that is put together.
const LENGTH: usize = 1024;
/// Stands for the home folder at the start of a path. A `~` in a literal is only a name.
pub const HOME: &str = "/~";

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    /// Read, with all beneath it.
    ReadAll,
    Write,
    MakeFolder,
    /// Written, where a folder means a file inside it.
    CopyTo,
    /// Removed or renamed, with all beneath it.
    Remove,
}

/// What a function does with the paths that it is given, in order.
enum Use {
    Paths(&'static [Access]),
    /// One path, and then a mode such as `'w'`.
    ByMode,
    /// One path, and then flags such as `os.O_WRONLY`.
    ByFlags,
}

fn python_function(receiver: Option<&str>, name: &str) -> Option<Use> {
    Some(match (receiver.unwrap_or_default(), name) {
        ("" | "io" | "codecs" | "builtins" | "gzip" | "bz2" | "lzma" | "tarfile" | "Image", "open") => {
            Use::ByMode
        }
        ("" | "zipfile", "ZipFile") => Use::ByMode,
        ("os", "open") => Use::ByFlags,
        ("os", "remove" | "unlink" | "rmdir") | ("" | "shutil", "rmtree") => Use::Paths(&[Access::Remove]),
        ("os", "truncate" | "chmod" | "utime") => Use::Paths(&[Access::Write]),
        ("" | "os", "makedirs") | ("os", "mkdir") => Use::Paths(&[Access::MakeFolder]),
        ("os", "rename" | "replace") | ("shutil", "move") => Use::Paths(&[Access::Remove, Access::CopyTo]),
        ("shutil", "copy") | ("" | "shutil", "copy2" | "copyfile") => {
            Use::Paths(&[Access::Read, Access::CopyTo])
        }
        ("" | "shutil", "copytree") => Use::Paths(&[Access::ReadAll, Access::CopyTo]),
        ("pd" | "pandas" | "pl", _) if name.starts_with("read_") && !name.starts_with("read_sql") => {
            Use::Paths(&[Access::Read])
        }
        ("np" | "numpy", "load" | "loadtxt" | "genfromtxt" | "fromfile")
        | ("fileinput", "input")
        | ("linecache", "getline" | "getlines")
        | ("sqlite3", "connect")
        | ("" | "dotenv", "dotenv_values") => Use::Paths(&[Access::Read]),
        ("np" | "numpy", "savetxt") | (_, "to_csv" | "to_excel" | "to_parquet" | "savefig") => {
            Use::Paths(&[Access::Write])
        }
        _ => return None,
    })
}

/// `receiver` is `fs` also for `require('fs')`.
fn javascript_function(receiver: Option<&str>, name: &str) -> Option<Use> {
    let is_synchronous = name.ends_with("Sync");
    let is_on_files = receiver.is_some_and(|receiver| among("fs fsp fse promises Deno", receiver));
    Some(match name.trim_end_matches("Sync") {
        "readFile" | "readTextFile" | "createReadStream" => Use::Paths(&[Access::Read]),
        "writeFile" | "writeTextFile" | "appendFile" | "createWriteStream" => Use::Paths(&[Access::Write]),
        "copyFile" => Use::Paths(&[Access::Read, Access::CopyTo]),
        "file" if receiver == Some("Bun") => Use::Paths(&[Access::Read]),
        "write" if receiver == Some("Bun") => Use::Paths(&[Access::Write]),
        // Many things have methods of the remaining names.
        _ if !is_synchronous && !is_on_files => return None,
        "open" => Use::ByMode,
        "truncate" | "chmod" => Use::Paths(&[Access::Write]),
        "unlink" | "rm" | "rmdir" | "remove" => Use::Paths(&[Access::Remove]),
        "rename" => Use::Paths(&[Access::Remove, Access::CopyTo]),
        "mkdir" => Use::Paths(&[Access::MakeFolder]),
        "cp" => Use::Paths(&[Access::ReadAll, Access::CopyTo]),
        _ => return None,
    })
}

/// The paths that the code opens, in order.
pub fn accesses(code: &str, language: Language) -> Vec<(Access, String)> {
    let tokens = tokens(code, language);
    let mut reader = Reader { language, variables: HashMap::new(), found: Vec::new() };
    let mut has_moved = false;
    let mut kept = Vec::new();
    for at in 0..tokens.len() {
        let (before, rest) = tokens.split_at(at);
        let rest = &rest[..rest.len().min(REACH)];
        has_moved |= rest[0] == Token::Name("chdir");
        reader.step(before, rest);
        kept.extend(reader.found.drain(..).filter(|(_, path)| !has_moved || path.starts_with('/')));
    }
    kept
}

struct Reader<'a> {
    language: Language,
    /// The variables that were last given a literal.
    variables: HashMap<&'a str, String>,
    found: Vec<(Access, String)>,
}

type Tokens<'t, 'a> = &'t [Token<'a>];

impl<'a> Reader<'a> {
    fn step(&mut self, before: Tokens<'_, 'a>, rest: Tokens<'_, 'a>) {
        use Token::{Name, Sign, Text};
        let receiver = match before {
            [.., Text("fs" | "node:fs" | "fs/promises" | "node:fs/promises"), Sign(')'), Sign('.')] => {
                Some("fs")
            }
            [.., Name(receiver), Sign('.')] => Some(*receiver),
            [.., Sign('.')] => Some("."),
            _ => None,
        };
        let starts_statement =
            matches!(before, [] | [.., Sign('\n' | ';' | ':' | '{') | Name("const" | "let" | "var")]);
        match rest {
            [Name(name), Sign('='), value @ ..]
            | [Name(name), Sign(':'), Name("str" | "Path" | "string"), Sign('='), value @ ..]
                if starts_statement && value.first() != Some(&Sign('=')) =>
            {
                match self.expression(value, 0) {
                    Some((text, [] | [Sign('\n' | ';' | ',' | '}'), ..])) => {
                        self.variables.insert(name, text)
                    }
                    _ => self.variables.remove(name),
                };
            }
            // These give names values that cannot be told.
            [Name("for" | "def" | "lambda" | "as" | "function"), later @ ..] => {
                let bound = later
                    .iter()
                    .take_while(|token| !matches!(token, Name("in" | "of") | Sign(':' | '{' | '\n')));
                self.forget(bound);
            }
            [Name(_), Sign('+'), Sign('='), ..] | [Name(_), Sign('='), Sign('>'), ..] => {
                self.forget(rest.iter().take(1))
            }
            [Name(name), Sign('('), arguments @ ..] => self.call(receiver, name, arguments),
            _ => {}
        }
        // After an operator or a name, these tokens are only the end of a longer expression.
        let is_continued = matches!(before, [.., Sign('.' | '/' | '+')])
            || (rest[0] == Sign('(') && matches!(before, [.., Name(name)] if !among("with in return", name)));
        if self.language == Language::Python && !is_continued {
            self.path_method(rest);
        }
    }

    fn forget<'t>(&mut self, tokens: impl Iterator<Item = &'t Token<'a>>)
    where
        'a: 't,
    {
        for token in tokens {
            if let Token::Name(name) = token {
                self.variables.remove(name);
            }
        }
    }

    fn call(&mut self, receiver: Option<&str>, name: &str, arguments: Tokens) {
        let used = match self.language {
            Language::Python => python_function(receiver, name),
            Language::JavaScript => javascript_function(receiver, name),
        };
        let Some(used) = used else { return };
        let arguments = split_arguments(arguments);
        // The path then starts from a folder that was opened earlier.
        if arguments.iter().any(|argument| argument.first() == Some(&Token::Name("dir_fd"))) {
            return;
        }
        match used {
            Use::Paths(accesses) => {
                for (access, argument) in accesses.iter().zip(&arguments) {
                    self.found.extend(self.value(argument).map(|path| (*access, path)));
                }
            }
            Use::ByMode => {
                let path = self.argument(&arguments, 0, "file");
                let access = self.access_by_mode(&arguments, 1);
                self.found.extend(access.zip(path));
            }
            Use::ByFlags => {
                let is_writing = |token: &Token| {
                    matches!(token, Token::Name("O_WRONLY" | "O_RDWR" | "O_CREAT" | "O_TRUNC"))
                };
                let writes = arguments.get(1).is_some_and(|flags| flags.iter().any(is_writing));
                let access = if writes { Access::Write } else { Access::Read };
                self.found.extend(self.argument(&arguments, 0, "path").map(|path| (access, path)));
            }
        }
    }

    /// `Path('a').read_text()` and its kin.
    fn path_method(&mut self, tokens: Tokens) {
        use Token::{Name, Sign};
        let Some((path, [Sign('.'), Name(method), Sign('('), arguments @ ..])) = self.term(tokens, 0) else {
            return;
        };
        let access = match *method {
            "read_text" | "read_bytes" => Some(Access::Read),
            "write_text" | "write_bytes" | "touch" => Some(Access::Write),
            "unlink" | "rmdir" | "rename" => Some(Access::Remove),
            "mkdir" => Some(Access::MakeFolder),
            "open" => self.access_by_mode(&split_arguments(arguments), 0),
            _ => None,
        };
        self.found.extend(access.map(|access| (access, path)));
        if *method == "rename" {
            let destination = self.argument(&split_arguments(arguments), 0, "target");
            self.found.extend(destination.map(|path| (Access::Write, path)));
        }
    }

    fn access_by_mode(&self, arguments: &[Tokens], place: usize) -> Option<Access> {
        if find_argument(arguments, place, "mode").is_none() {
            return Some(Access::Read);
        }
        let mode = self.argument(arguments, place, "mode")?;
        let writes = mode.split([':', '|']).next()?.contains(['w', 'a', 'x', '+']);
        Some(if writes { Access::Write } else { Access::Read })
    }

    fn argument(&self, arguments: &[Tokens], place: usize, keyword: &str) -> Option<String> {
        self.value(find_argument(arguments, place, keyword)?)
    }

    /// The text that all of the tokens stand for.
    fn value(&self, tokens: Tokens) -> Option<String> {
        let (text, rest) = self.expression(tokens, 0)?;
        rest.is_empty().then_some(text)
    }

    /// Terms that are joined by pathlib's `/`, and what follows them.
    fn expression<'t, 'c>(&self, tokens: Tokens<'t, 'c>, depth: usize) -> Option<(String, Tokens<'t, 'c>)> {
        let (mut text, mut rest) = self.term(tokens, depth)?;
        while let [Token::Sign('/'), later @ ..] = rest {
            let (next, after) = self.term(later, depth)?;
            text = within(&text, &next);
            rest = after;
            if text.len() > LENGTH {
                return None;
            }
        }
        Some((text, rest))
    }

    fn term<'t, 'c>(&self, tokens: Tokens<'t, 'c>, depth: usize) -> Option<(String, Tokens<'t, 'c>)> {
        use Token::{Name, Sign, Text};
        match tokens {
            _ if depth > DEPTH => None,
            [Text(text), rest @ ..] if text.len() <= LENGTH => Some(((*text).into(), rest)),
            [Name("process" | "Path"), Sign('.'), Name("cwd"), Sign('('), Sign(')'), rest @ ..]
            | [Name("os"), Sign('.'), Name("getcwd"), Sign('('), Sign(')'), rest @ ..]
            | [Name("__dirname"), rest @ ..] => Some((".".into(), rest)),
            [Name("Path"), Sign('.'), Name("home"), Sign('('), Sign(')'), rest @ ..]
            | [Name("os"), Sign('.'), Name("homedir"), Sign('('), Sign(')'), rest @ ..] => {
                Some((HOME.into(), rest))
            }
            [Name("os"), Sign('.'), Name("path"), Sign('.'), Name("expanduser"), Sign('('), inner @ ..] => {
                let (path, rest) = self.joined(inner, depth + 1)?;
                Some((path.strip_prefix("~/").map_or(path.clone(), |below| within(HOME, below)), rest))
            }
            [Sign('('), inner @ ..]
            | [Name("Path"), Sign('('), inner @ ..]
            | [Name("pathlib"), Sign('.'), Name("Path"), Sign('('), inner @ ..]
            | [Name("path"), Sign('.'), Name("join" | "resolve"), Sign('('), inner @ ..]
            | [
                Name("os"),
                Sign('.'),
                Name("path"),
                Sign('.'),
                Name("join" | "abspath" | "realpath"),
                Sign('('),
                inner @ ..,
            ] => self.joined(inner, depth + 1),
            [Name(name), rest @ ..] => Some((self.variables.get(*name)?.clone(), rest)),
            _ => None,
        }
    }

    /// The path that the arguments of a call make together, and what follows its closing bracket.
    fn joined<'t, 'c>(&self, tokens: Tokens<'t, 'c>, depth: usize) -> Option<(String, Tokens<'t, 'c>)> {
        let (mut path, mut rest) = self.expression(tokens, depth)?;
        while let [Token::Sign(','), later @ ..] = rest {
            let (next, after) = self.expression(later, depth)?;
            path = within(&path, &next);
            rest = after;
        }
        Some((path, rest.strip_prefix(&[Token::Sign(')')])?))
    }
}

/// The arguments of a call, from the tokens after its opening bracket.
fn split_arguments<'t, 'a>(tokens: Tokens<'t, 'a>) -> Vec<Tokens<'t, 'a>> {
    let mut arguments = Vec::new();
    let mut start = 0;
    let mut depth = 0;
    for (at, token) in tokens.iter().enumerate() {
        match (token, depth) {
            (Token::Sign('\n'), 0) if at == start => start += 1,
            (Token::Sign(end @ (',' | ')' | '\n')), 0) => {
                if at > start {
                    arguments.push(&tokens[start..at]);
                }
                if *end == ')' {
                    break;
                }
                start = at + 1;
            }
            (Token::Sign('(' | '[' | '{'), _) => depth += 1,
            (Token::Sign(')' | ']' | '}'), _) => depth -= 1,
            _ => {}
        }
    }
    arguments
}

/// An argument that is given by its keyword, or else at its place.
fn find_argument<'t, 'a>(
    arguments: &[Tokens<'t, 'a>],
    place: usize,
    keyword: &str,
) -> Option<Tokens<'t, 'a>> {
    let named = arguments.iter().find_map(|argument| match argument {
        [Token::Name(name), Token::Sign('='), value @ ..] if *name == keyword => Some(value),
        _ => None,
    });
    let placed = arguments.get(place).filter(|argument| argument.get(1) != Some(&Token::Sign('=')));
    named.or(placed.copied())
}
