//! What one row of the table says of a program.

use super::super::Shell;
use super::super::options::{Options, Style, Syntax};
use super::super::state::State;
use super::{Invocation, Output};
use crate::effect::{DeclaredProgram, OperandUse};

/// Adds the effects that a row's lists cannot express, and returns what the program prints.
pub type Handler = fn(&mut Shell, &Invocation, &mut State) -> Output;

/// What a program does with its operands.
#[derive(Clone, Copy)]
pub enum Operands {
    /// They are not files, or only their names are looked at.
    Nothing,
    /// It reads them, or with a `switch` option rewrites them.
    Read,
    /// It rewrites them, or with a `switch` option only reads them.
    Format,
    Write,
    /// It reads the first and writes the second.
    ReadThenWrite,
    Special(Handler),
}

/// How much of what a program does its row tells.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Coverage {
    /// All of it, as long as the row lists each option that is given.
    Listed,
    /// All of it, whatever the options: they change nothing, or the handler reads them itself.
    AnyOption,
    /// Only a part, since it runs plugins or the project's code.
    Part,
}

/// When a command needs a rule of its own in `tools`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum NeedsRule {
    Always,
    UnlessFiltering,
    Never,
}

/// Each list is written as [`super::super::options`] says.
#[derive(Clone, Copy)]
pub struct Program<'a> {
    pub operands: Operands,
    pub coverage: Coverage,
    pub needs_rule: NeedsRule,
    pub style: Style,
    /// How many words after the name are the subcommand that the row is for.
    pub subcommands: usize,
    /// Options without a value that touch no file.
    pub flags: &'a str,
    /// Options whose value is no file.
    pub valued: &'a str,
    /// Options whose value is a file that is read.
    pub reads: &'a str,
    /// Options whose value is a file that is written.
    pub writes: &'a str,
    /// Options that switch between reading and rewriting the operands.
    pub switch: &'a str,
    /// Options with which it reads files that the command does not name.
    pub indirect: &'a str,
    /// Options with which it does things that cannot be told. So does any that the row leaves out;
    /// listing one says that a word which is not known could be harmful.
    pub unknown: &'a str,
    /// If the first operand is a pattern or a script, the options that give one in its place.
    pub script: Option<&'a str>,
    /// The endings of the files that it reads when it is given a folder.
    pub sources: &'a str,
}

pub const fn row(operands: Operands) -> Program<'static> {
    Program {
        operands,
        coverage: Coverage::Listed,
        needs_rule: NeedsRule::Always,
        style: Style::Getopt,
        subcommands: 0,
        flags: "",
        valued: "",
        reads: "",
        writes: "",
        switch: "",
        indirect: "",
        unknown: "",
        script: None,
        sources: "",
    }
}

macro_rules! setters {
    ($($field:ident)*) => {
        $(pub const fn $field(self, $field: &'a str) -> Self { Self { $field, ..self } })*
    };
}

impl<'a> Program<'a> {
    setters!(flags valued reads writes switch indirect unknown sources);

    pub const fn script(self, options: &'a str) -> Self {
        Self { script: Some(options), ..self }
    }

    pub const fn style(self, style: Style) -> Self {
        Self { style, ..self }
    }

    pub const fn subcommand(self) -> Self {
        Self { subcommands: 1, ..self }
    }

    pub const fn any_option(self) -> Self {
        Self { coverage: Coverage::AnyOption, ..self }
    }

    /// It may always do more than its row says.
    pub const fn opaque(self) -> Self {
        Self { coverage: Coverage::Part, ..self }
    }

    /// It needs no rule in `tools` at the end of a pipe.
    pub const fn filter(self) -> Self {
        Self { needs_rule: NeedsRule::UnlessFiltering, ..self }
    }

    /// It never needs one.
    pub const fn free(self) -> Self {
        Self { needs_rule: NeedsRule::Never, ..self }
    }

    /// The row for a program that a policy describes.
    pub fn declared(program: &'a DeclaredProgram) -> Self {
        let operands = match program.operands {
            OperandUse::Nothing => Operands::Nothing,
            OperandUse::Read => Operands::Read,
            OperandUse::Write => Operands::Write,
        };
        Self {
            subcommands: program.words.split_whitespace().skip(1).count(),
            style: Style::Exact,
            flags: &program.flags,
            valued: &program.valued,
            reads: &program.reads,
            writes: &program.writes,
            ..row(operands)
        }
    }

    /// Splits the arguments. A leading pattern or script becomes the value of the option `script`.
    pub fn options<'w>(&self, arguments: &'w [String]) -> Options<'w> {
        let script = self.script.unwrap_or_default();
        let syntax = Syntax {
            style: self.style,
            flags: &[self.flags, self.switch, self.indirect, self.unknown, "--help --version"],
            valued: &[self.valued, self.reads, self.writes, script],
        };
        let mut options = Options::read(arguments, &syntax);
        if self.script.is_some() && !options.has(script) && !options.operands.is_empty() {
            let script = options.operands.remove(0);
            options.given.push(("script".into(), Some(script)));
            options.doubtful.clear();
        }
        options
    }

    /// Whether some option makes it change a file or run a program.
    pub fn has_harmful_option(&self) -> bool {
        [self.writes, self.switch, self.unknown].iter().any(|list| !list.is_empty())
    }
}
