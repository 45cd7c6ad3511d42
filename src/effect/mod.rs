//! What a call does, and to which class of path. Plain types, with no I/O.

mod git;

use std::collections::BTreeMap;
use std::path::PathBuf;

pub use git::{Aim, GitEffect, Loss, Work, ref_label, short_id};

use crate::ids::AgentId;

/// The kind of place that a path is in. It decides whether the scope applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Class {
    /// sdc's key: neither read nor written.
    Key,
    /// sdc's state, binary and policy, the client's settings, git's hooks and config.
    Protected,
    /// sdc's plugin: protected, and open to read like any skill.
    Plugin,
    /// Temp folders, `/dev/null` and its kin, the client's memory, plan and tool-result folders.
    Scratch,
    /// Installed skills: open to read, and written by scope.
    Skill,
    /// A well-known build or cache folder that git ignores.
    BuildOutput,
    /// Another ignored file, touched as a program's side effect. Named by a call, it is `Ordinary`.
    Ignored,
    /// Everything else, in the project or outside it.
    Ordinary,
}

/// Why a path may be written only by a pattern that names it, and not by `**` or for want of a `write` term.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reserved {
    /// It steers what agents or git do. A pattern must spell out `name`, such as `.mcp.json`.
    Rights { name: String },
    /// It is in another checkout than the worktree that the agent was given.
    OtherCheckout,
}

/// A resolved path, ready to judge. `Workspace::target` makes one.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Target {
    /// Where the call really lands: absolute, with links followed.
    pub real: PathBuf,
    /// The same place in the project's own checkout, if `real` is in another; otherwise `real`.
    pub placed: PathBuf,
    /// The path as written, with no link followed, placed likewise.
    pub written: PathBuf,
    /// Whether `real` is in a checkout of the repository other than the agent's own.
    pub foreign: bool,
    pub class: Class,
    pub reserved: Option<Reserved>,
    /// What touches it, for messages: `sed -i`, `>`. Left out, the tool does.
    pub by: Option<String>,
    /// A sentence on how to mend the call, shown if this target is refused.
    pub hint: Option<String>,
}

impl Target {
    /// Names what touches the path.
    pub fn by(self, by: impl Into<String>) -> Self {
        Self { by: Some(by.into()), ..self }
    }
}

/// One simple command of a shell line, for `tools`, `deny_tools` and `must_run`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Command {
    /// Its words, unquoted and joined by spaces, without wrappers, assignments and redirects.
    pub text: String,
    /// The same words apart, the program first.
    pub words: Vec<String>,
    /// Whether its input comes from a pipe or a redirect.
    pub piped: bool,
    /// Other spellings that a rule may match: with its wrappers, by base name, without `git -C`.
    pub aliases: Vec<String>,
    /// False for `cd`, `echo` and filters, which need no `tools` rule of their own.
    pub needs_rule: bool,
    /// Whether the line can only succeed if this command ran and succeeded.
    pub decides_status: bool,
}

/// One thing that a call does.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Effect {
    /// Reads a file's content. Listing names is no effect.
    Read(Target),
    /// Searches a folder with a tool whose results are filtered afterwards.
    Search(Target),
    /// Creates, changes or removes a file or folder.
    Write(Target),
    /// Makes a folder, which is also in scope if it leads to the write scope.
    MakeDir(Target),
    /// Runs a simple command. It comes after the command's own reads and writes, those of its
    /// redirects too, and before those of later commands.
    Run(Command),
    /// Leaves a process running when the line ends.
    Detached,
    /// Changes the repository's refs, index or stash; holds the command, such as `git commit`.
    Repository(String),
    /// Does something to the commits, branches, stashes and worktrees that everyone shares.
    Git(GitEffect),
    /// Changes something off this machine; holds the command or the tool.
    Remote(String),
    /// Has a prompt run where the contract does not hold; holds how, such as `schedule a prompt`.
    Escape(&'static str),
    /// Runs `sdc grant`, which no subagent may.
    Grant,
    /// Runs an sdc command that a restricted subagent may not; holds it, such as `sdc uninstall`.
    Manage(String),
    /// Runs `sdc revert --out-of-scope` on the named agent, which a subagent may do only to itself.
    RevertBreaches(String),
    /// Runs `sdc revert` in any form. None if the line does not spell its arguments out.
    Revert(Option<Reverting>),
    /// The call is past a limit and was not analysed; holds the reason.
    TooLarge(String),
    /// Does something that its text does not show; holds what, such as `make`.
    Unknown(String),
}

/// The arguments of `sdc revert`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reverting {
    /// An agent's id, its name or words of its task.
    pub agent: String,
    pub session: Option<String>,
    pub only_breaches: bool,
    /// The folder that it runs in.
    pub folder: PathBuf,
    /// Absolute. With none, every file is reverted.
    pub paths: Vec<PathBuf>,
}

/// The kinds of call that the judge tells apart.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Role {
    /// A shell line, whose commands are matched against rules.
    Shell,
    /// It only reports to whoever delegated, which no term forbids and no budget counts.
    Report,
    #[default]
    Other,
}

/// A tool call as the judge sees it.
#[derive(Clone, Debug, Default)]
pub struct Action {
    /// The tool's name, for the user's rules and for messages.
    pub tool: String,
    pub role: Role,
    /// What a rule's specifier is tested on, besides commands and paths: a URL, an agent type, a
    /// skill's name, a whole shell line.
    pub subject: Option<String>,
    /// The arguments that a rule such as `Agent(model:opus)` tests, as text.
    pub parameters: BTreeMap<String, String>,
    /// A line's commands as they are spelt, be they run or not. Filled only if a deny rule could match.
    pub spelt: Vec<Command>,
    /// The paths that those list, which is no read. Only deny rules are tested on them.
    pub listed: Vec<Target>,
    /// The agent that makes the call.
    pub caller: Option<AgentId>,
    pub effects: Vec<Effect>,
    /// Every string in the arguments. Filled only when the contract forbids text.
    pub texts: Vec<String>,
}

/// What a program does with its operands.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum OperandUse {
    /// They are not files, or only their names are looked at.
    #[default]
    Nothing,
    Read,
    Write,
}

/// A program that a policy describes. Each list of options is separated by spaces, and a call with
/// an option that none of them holds is unknown.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct DeclaredProgram {
    /// Its name, and any subcommands: `just lint`.
    pub words: String,
    pub operands: OperandUse,
    /// Options that take no value.
    pub flags: String,
    /// Options whose value is no file.
    pub valued: String,
    /// Options whose value is a file that is read.
    pub reads: String,
    /// Options whose value is a file that is written.
    pub writes: String,
    /// Whether it changes something off this machine.
    pub remote: bool,
}

/// A tool that a policy describes, by the names of its arguments.
#[derive(Clone, Copy, Debug)]
pub struct DeclaredTool<'a> {
    pub reads: &'a [String],
    pub writes: &'a [String],
    pub removes: &'a [String],
    pub command: Option<&'a str>,
    pub remote: bool,
}

/// What analysis may ask of the contract, so that it walks a folder or asks git only when the
/// answer can matter, and reports only the paths that do.
pub trait Guard {
    /// Whether the agent is under any restriction. If not, nothing is ever refused.
    fn is_restricted(&self) -> bool;
    /// Whether `read` or `forbid` is in force.
    fn limits_reads(&self) -> bool;
    /// Whether `write` or `forbid` is in force.
    fn limits_writes(&self) -> bool;
    /// Whether any text is forbidden.
    fn limits_text(&self) -> bool;
    /// Whether `forbid` names the path, or it is the key.
    fn forbids(&self, target: &Target) -> bool;
    fn may_read(&self, target: &Target) -> bool;
    fn may_write(&self, target: &Target) -> bool;
    /// The first target that may not be read, or else the first that the user would be asked about.
    fn worst_read(&self, targets: &mut dyn Iterator<Item = Target>) -> Option<Target>;
    /// Like [`Self::worst_read`], for writing.
    fn worst_write(&self, targets: &mut dyn Iterator<Item = Target>) -> Option<Target>;
    /// Whether others' commits, branches, stashes and worktrees must be left as they are.
    fn guards_history(&self) -> bool;
    /// Whether a deny rule has a specifier.
    fn denies_by_specifier(&self) -> bool;
    /// The arguments of `tool` that a deny rule tests.
    fn tested_parameters(&self, tool: &str) -> Vec<&str>;
    /// The programs that the policy describes. They go before sdc's own table.
    fn declared_programs(&self) -> Vec<DeclaredProgram>;
    /// What the policy says that a tool does, unless it is one of the host's own.
    fn declared_tool(&self, tool: &str) -> Option<DeclaredTool<'_>>;
}

impl Action {
    /// Whether `agent`, as a command line gives it, is the caller's id.
    pub fn is_made_by(&self, agent: &str) -> bool {
        self.caller.as_ref().is_some_and(|caller| caller.as_str() == agent)
    }

    /// The first thing that the call does which its text does not show.
    pub fn unknown(&self) -> Option<&str> {
        self.effects.iter().find_map(|effect| match effect {
            Effect::Unknown(what) | Effect::TooLarge(what) => Some(what.as_str()),
            _ => None,
        })
    }

    /// The simple commands that it runs.
    pub fn commands(&self) -> impl Iterator<Item = &Command> {
        self.effects.iter().filter_map(|effect| match effect {
            Effect::Run(command) => Some(command),
            _ => None,
        })
    }
}
