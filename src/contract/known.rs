//! The tools and programs that a policy teaches sdc, on top of those that it knows.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use super::glob::text_matches;
use super::keys::Strings;
use crate::effect::{self, DeclaredProgram, DeclaredTool};

/// What a policy declares. The default is nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
pub struct Known {
    /// What tools do that sdc does not know, by name. A `*` in a name stands for any text.
    #[serde(rename = "known_tools", skip_serializing_if = "BTreeMap::is_empty")]
    pub tools: BTreeMap<String, KnownTool>,
    /// What programs do that sdc does not know, by name or by name and subcommand.
    #[serde(rename = "known_programs", skip_serializing_if = "BTreeMap::is_empty")]
    pub programs: BTreeMap<String, KnownProgram>,
}

/// All that a tool does. An empty table says that it touches no file.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "known_tool")]
pub struct KnownTool {
    /// The arguments that name files which it reads.
    #[schemars(with = "Strings")]
    pub reads: Vec<String>,
    /// The arguments that name files which it writes.
    #[schemars(with = "Strings")]
    pub writes: Vec<String>,
    /// The arguments that name files or folders which it removes or renames.
    #[schemars(with = "Strings")]
    pub removes: Vec<String>,
    /// The argument that holds a shell command which it runs.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schemars(with = "String")]
    pub command: Option<String>,
    /// Whether it changes something off this machine.
    pub remote: bool,
}

/// All that a program does. An option that is not listed makes a command unknown.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
#[schemars(rename = "known_program")]
pub struct KnownProgram {
    /// What it does with the files that follow its options.
    pub operands: OperandUse,
    /// The options that take no value.
    #[schemars(with = "Strings")]
    pub flags: Vec<String>,
    /// The options whose value is no file.
    #[schemars(with = "Strings")]
    pub values: Vec<String>,
    /// The options whose value is a file that it reads.
    #[schemars(with = "Strings")]
    pub reads: Vec<String>,
    /// The options whose value is a file that it writes.
    #[schemars(with = "Strings")]
    pub writes: Vec<String>,
    /// Whether it changes something off this machine.
    pub remote: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum OperandUse {
    #[default]
    None,
    Read,
    Write,
}

impl Known {
    pub fn is_empty(&self) -> bool {
        self.tools.is_empty() && self.programs.is_empty()
    }

    /// The declaration of a tool. Of several names that fit, the one with the most plain text holds.
    pub fn tool(&self, name: &str) -> Option<&KnownTool> {
        let fitting = self.tools.iter().filter(|(pattern, _)| text_matches(pattern, name));
        let plain_bytes = |pattern: &str| pattern.bytes().filter(|byte| *byte != b'*').count();
        let best = fitting.max_by_key(|(pattern, _)| (plain_bytes(pattern), !pattern.contains('*')));
        best.map(|(_, tool)| tool)
    }

    /// The programs as analysis takes them, those with the most words first.
    pub fn declared_programs(&self) -> Vec<DeclaredProgram> {
        let mut all: Vec<_> = self.programs.iter().map(|(words, program)| program.declared(words)).collect();
        all.sort_by_key(|program| std::cmp::Reverse(program.words.split_whitespace().count()));
        all
    }
}

impl KnownTool {
    pub fn declared(&self) -> DeclaredTool<'_> {
        let Self { reads, writes, removes, command, remote } = self;
        DeclaredTool { reads, writes, removes, command: command.as_deref(), remote: *remote }
    }

    /// The first entry that is not one argument's name, with the key that lists it. It would match no
    /// argument, and the tool would seem to touch nothing.
    pub(super) fn misspelt_argument(&self) -> Option<(&'static str, &str)> {
        let lists = [
            ("reads", self.reads.as_slice()),
            ("writes", self.writes.as_slice()),
            ("removes", self.removes.as_slice()),
            ("command", self.command.as_slice()),
        ];
        let is_misspelt = |name: &&String| {
            name.is_empty() || name.contains(|letter: char| letter == ',' || letter.is_whitespace())
        };
        lists.into_iter().find_map(|(key, names)| Some((key, names.iter().find(is_misspelt)?.as_str())))
    }
}

impl KnownProgram {
    fn declared(&self, words: &str) -> DeclaredProgram {
        DeclaredProgram {
            words: words.into(),
            operands: match self.operands {
                OperandUse::None => effect::OperandUse::Nothing,
                OperandUse::Read => effect::OperandUse::Read,
                OperandUse::Write => effect::OperandUse::Write,
            },
            flags: self.flags.join(" "),
            valued: self.values.join(" "),
            reads: self.reads.join(" "),
            writes: self.writes.join(" "),
            remote: self.remote,
        }
    }

    /// The first entry that is not spelt as an option, with the key that lists it.
    pub(super) fn misspelt_option(&self) -> Option<(&'static str, &str)> {
        let lists = [
            ("flags", &self.flags),
            ("values", &self.values),
            ("reads", &self.reads),
            ("writes", &self.writes),
        ];
        lists.into_iter().find_map(|(key, options)| {
            let misspelt = options.iter().find(|option| !is_option(option))?;
            Some((key, misspelt.as_str()))
        })
    }
}

fn is_option(text: &str) -> bool {
    let name = text.trim_start_matches('-');
    text.starts_with('-') && !name.is_empty() && name.chars().all(|c| c.is_alphanumeric() || "-_".contains(c))
}
