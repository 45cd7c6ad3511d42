//! The expression of a `find` command: reading it, and trying it on a file.

use std::path::Path;

use super::super::super::glob::text_matches;
use super::super::super::is_known;
use super::super::super::options::among;
use super::super::base_name;

/// Tests, actions and options that take no argument, in GNU's find, BSD's or bfs.
const PLAIN: &str = "-print -print0 -ls -prune -quit -delete -rm -empty -true -false -depth -xdev -mount -follow -daystart \
    -noleaf -nouser -nogroup -readable -writable -executable -nowarn -ignore_readdir_race -hidden -nohidden";
/// Those that take one.
const VALUED: &str = "-name -iname -path -ipath -wholename -iwholename -type -xtype -maxdepth -mindepth -regex -iregex \
    -regextype -newer -anewer -cnewer -mnewer -newermt -newerat -newerct -newerBt -mtime -mmin -atime -amin -ctime -cmin \
    -Btime -Bmin -used -size -perm -user -group -uid -gid -links -inum -samefile -lname -ilname -fstype -flags -printf \
    -fprint -fprint0 -fls";
/// Those that hold for every file.
const SETTINGS: &str =
    "-true -maxdepth -mindepth -depth -xdev -mount -daystart -noleaf -nowarn -regextype -ignore_readdir_race";
/// Words in one expression.
const TERMS: usize = 400;

pub enum Expression<'a> {
    Test(&'a str, &'a str),
    /// The command of `-exec`, by its number.
    Run(usize),
    Not(Box<Self>),
    All(Vec<Self>),
    Any(Vec<Self>),
}

/// The command of `-exec` or its kin.
pub struct Command<'a> {
    pub words: &'a [String],
    pub takes_all_at_once: bool,
    pub runs_beside_file: bool,
}

/// All that an expression holds, in order.
#[derive(Default)]
pub struct Parts<'a> {
    pub commands: Vec<Command<'a>>,
    pub tests: Vec<(&'a str, &'a str)>,
    /// bfs also takes starting points in among the tests.
    pub starts: Vec<&'a str>,
}

impl<'a> Parts<'a> {
    /// The last value of any of these tests, which is empty for one that takes none.
    pub fn value(&self, names: &str) -> Option<&'a str> {
        self.tests.iter().rfind(|(name, _)| among(names, name)).map(|(_, value)| *value)
    }

    pub fn has(&self, names: &str) -> bool {
        self.value(names).is_some()
    }
}

/// Reads an expression, unless it holds a word that is not known.
pub fn parse(words: &[String]) -> Option<(Expression<'_>, Parts<'_>)> {
    if words.len() > TERMS {
        return None;
    }
    let mut parser = Parser { words, parts: Parts::default() };
    let expression = parser.any()?;
    parser.words.is_empty().then_some((expression, parser.parts))
}

struct Parser<'a> {
    words: &'a [String],
    parts: Parts<'a>,
}

impl<'a> Parser<'a> {
    fn next(&mut self) -> Option<&'a str> {
        self.words.split_off_first().map(String::as_str)
    }

    fn take(&mut self, words: &str) -> bool {
        self.words.first().is_some_and(|word| among(words, word)) && self.next().is_some()
    }

    fn any(&mut self) -> Option<Expression<'a>> {
        let mut choices = vec![Vec::new()];
        while !self.words.is_empty() && !self.take(")") {
            if self.take("-o -or") {
                choices.push(Vec::new());
            } else if !self.take("-a -and") {
                choices.last_mut()?.push(self.one()?);
            }
        }
        Some(Expression::Any(choices.into_iter().map(Expression::All).collect()))
    }

    fn one(&mut self) -> Option<Expression<'a>> {
        let word = self.next()?;
        let value = match word {
            "(" => return self.any(),
            "!" | "-not" => return Some(Expression::Not(Box::new(self.one()?))),
            "-exec" | "-execdir" | "-ok" | "-okdir" => return self.command(word),
            _ if among(PLAIN, word) => "",
            _ if among(VALUED, word) => self.next()?,
            // After `-depth`, a number is BSD's test of that name.
            _ if word.starts_with(['-', '+', ',']) || word.parse::<u32>().is_ok() || !is_known(word) => {
                return None;
            }
            _ => {
                self.parts.starts.push(word);
                return Some(Expression::Test("-true", ""));
            }
        };
        self.parts.tests.push((word, value));
        Some(Expression::Test(word, value))
    }

    fn command(&mut self, action: &str) -> Option<Expression<'a>> {
        let all = self.words;
        let ends = |at: &usize| all[*at] == ";" || (all[*at] == "+" && all[at - 1] == "{}");
        let (words, rest) = all.split_at((1..all.len()).find(ends)?);
        let command =
            Command { words, takes_all_at_once: rest[0] == "+", runs_beside_file: action.ends_with("dir") };
        self.parts.commands.push(command);
        self.words = &rest[1..];
        Some(Expression::Run(self.parts.commands.len() - 1))
    }
}

pub struct File<'a> {
    pub shown: &'a str,
    pub real: &'a Path,
    /// Its letter for `-type`.
    pub kind: char,
}

/// Whether it is sure that find comes to a part of the expression.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Reached {
    Surely,
    Perhaps,
}

/// What the expression did with the files so far.
#[derive(Default)]
pub struct Found {
    pub printed: String,
    pub deleted: Vec<String>,
    /// Each file that a command gets, with that command's number.
    pub handed: Vec<(usize, String)>,
    pub pruned: bool,
    /// Whether an action may have run on a file for which the tests gave no sure answer.
    pub unsure: bool,
}

impl Found {
    /// Whether the file passes, if that can be told.
    pub fn evaluate(&mut self, expression: &Expression, file: &File, reached: Reached) -> Option<bool> {
        match expression {
            Expression::Not(inner) => self.evaluate(inner, file, reached).map(|passed| !passed),
            Expression::All(parts) => self.until(false, parts, file, reached),
            Expression::Any(parts) => self.until(true, parts, file, reached),
            Expression::Run(number) => {
                match reached {
                    Reached::Surely => self.handed.push((*number, file.shown.into())),
                    Reached::Perhaps => self.unsure = true,
                }
                None
            }
            Expression::Test(action @ ("-prune" | "-print" | "-print0" | "-delete" | "-rm"), _) => {
                match *action {
                    _ if reached == Reached::Perhaps => self.unsure = true,
                    "-prune" => self.pruned = true,
                    "-print" => self.printed.extend([file.shown, "\n"]),
                    "-print0" => self.printed.extend([file.shown, "\0"]),
                    _ => self.deleted.push(file.shown.into()),
                }
                Some(true)
            }
            Expression::Test(name, value) => passes(name, value, file),
        }
    }

    /// Evaluates the parts until one gives `decisive`.
    fn until(
        &mut self,
        decisive: bool,
        parts: &[Expression],
        file: &File,
        mut reached: Reached,
    ) -> Option<bool> {
        let mut result = Some(!decisive);
        for part in parts {
            match self.evaluate(part, file, reached) {
                Some(passed) if passed == decisive => return Some(decisive),
                Some(_) => {}
                None => {
                    reached = Reached::Perhaps;
                    result = None;
                }
            }
        }
        result
    }
}

fn passes(test: &str, value: &str, file: &File) -> Option<bool> {
    let in_any_case = |text: &str| text_matches(&value.to_lowercase(), &text.to_lowercase());
    match test {
        _ if !is_known(value) || value.contains("[:") => None,
        "-name" => Some(text_matches(value, base_name(file.shown))),
        "-iname" => Some(in_any_case(base_name(file.shown))),
        "-path" | "-wholename" => Some(text_matches(value, file.shown)),
        "-ipath" | "-iwholename" => Some(in_any_case(file.shown)),
        "-type" => Some(value.contains(file.kind)),
        "-empty" if file.kind == 'f' => Some(file.real.metadata().ok()?.len() == 0),
        "-false" => Some(false),
        _ if among(SETTINGS, test) => Some(true),
        _ => None,
    }
}
