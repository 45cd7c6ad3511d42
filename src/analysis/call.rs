//! A tool call in no host's words. A host's adapter makes one, and all that follows works from it.

use serde::{Deserialize, Serialize};

#[derive(Clone, Debug)]
pub struct Call<'a> {
    /// The tool's name. Only the user's own rules are matched against it.
    pub tool: String,
    /// All its arguments, as JSON.
    pub arguments: &'a str,
    pub work: Work,
}

/// What a call asks for.
#[derive(Clone, Debug)]
pub enum Work {
    Shell(ShellLine),
    Files(Vec<FileOperation>),
    /// Searches a file or a folder, with a tool whose results can be filtered afterwards.
    Search {
        path: String,
    },
    Fetch {
        url: String,
    },
    /// Starts one agent, whose prompt may hold a contract block.
    Delegate(Delegation),
    /// May start agents that no call of their own announces.
    Spawn(Spawning),
    /// Sends another agent a message, which may amend its terms.
    Message {
        to: Recipient,
        text: String,
    },
    /// Reports to whoever delegated, or is needed for that. No term forbids it.
    Report {
        /// The final answer, if this call is how the agent gives it.
        answer: Option<String>,
    },
    /// Looks at a background command, or stops it.
    Poll,
    /// Touches no file and starts nothing.
    Inert,
    /// A tool whose every deed is known, though it is none of the kinds above.
    Described(Described),
    /// A tool that may do anything, besides what its arguments show.
    Other {
        files: Vec<FileOperation>,
        /// What a rule's specifier is tested on.
        subject: Option<String>,
    },
    /// The arguments are past a limit, for the reason given.
    TooLarge(String),
    /// The host's event lacks what a call must have, as the text says.
    Malformed(&'static str),
}

/// A line for a POSIX shell.
#[derive(Clone, Debug, Default)]
pub struct ShellLine {
    /// As the agent wrote it.
    pub command: String,
    /// The folder that it runs in, if the call names one.
    pub folder: Option<String>,
    /// Whether the host runs it through sdc's shell prefix, once that is installed.
    pub passes_prefix: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FileOperation {
    /// As the call gives it: it may be relative, or start with `~`.
    pub path: String,
    pub access: Access,
}

/// What a tool does with a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    Read,
    Write,
    /// Removes or renames, which does not follow a link and takes in all beneath a folder.
    Remove,
    MakeDir,
}

#[derive(Clone, Debug)]
pub struct Described {
    pub base: Base,
    pub deeds: Vec<Deed>,
}

/// Where a tool's relative paths start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Base {
    Agent,
    /// Where the session started, since all its agents share one server.
    Server,
}

/// One thing that a described tool does.
#[derive(Clone, Debug)]
pub enum Deed {
    Path(String, PathUse),
    /// Like [`PathUse::Search`], of only some files.
    Search(String, Selection),
    Run(ShellLine),
    /// Changes something off this machine.
    Remote,
    /// Has a prompt run where the contract does not hold; holds how.
    Escape(&'static str),
    ChangeRepository,
    /// Drops work in git that may be anyone's; holds what.
    Discard(&'static str),
    Unknown,
}

/// The globs that narrow a search. They start where the tool's relative paths do.
#[derive(Clone, Debug, Default)]
pub struct Selection {
    pub include: Option<String>,
    pub exclude: Option<String>,
}

/// What a described tool does with a path.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum PathUse {
    Read,
    /// Of a folder, it reads every file that git does not ignore.
    Search,
    /// Of a folder, it reads files that the call does not show.
    ReadSome,
    Write,
    /// Of a folder, it writes files that the call does not show.
    WriteSome,
    MakeDir,
    Remove,
}

#[derive(Clone, Debug, Default)]
pub struct Delegation {
    /// The type of agent, as the model spelt it.
    pub agent_type: String,
    pub name: Option<String>,
    pub description: String,
    pub prompt: String,
    pub background: bool,
    /// Whether the agent gets a worktree of its own.
    pub isolated: bool,
    /// Whether it runs on another machine, where no hook sees it.
    pub elsewhere: bool,
}

#[derive(Clone, Debug)]
pub struct Spawning {
    pub kind: LaunchKind,
    /// The name of what it runs, which a rule's specifier is tested on.
    pub subject: Option<String>,
    /// The script that it is given as text, with that script's arguments.
    pub script: String,
    /// The script that it reads, if any.
    pub files: Vec<FileOperation>,
}

/// How a call starts agents.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum LaunchKind {
    /// It starts one, and the host says which.
    #[default]
    Agent,
    /// It runs a skill, which may go on in an agent of its own.
    Skill,
    /// It runs a script that starts any number, and may outlive its caller.
    Workflow,
}

#[derive(Clone, Debug)]
pub struct Recipient {
    /// An agent's id or name.
    pub address: String,
    /// Whether that is the host's address for the main agent.
    pub is_main: bool,
}

impl Work {
    /// Whether its result may tell of an agent that it started or resumed.
    pub fn may_run_an_agent(&self) -> bool {
        matches!(
            self,
            Self::Delegate(_) | Self::Message { .. } | Self::Spawn(Spawning { kind: LaunchKind::Skill, .. })
        )
    }
}

impl Call<'_> {
    pub fn shell_line(&self) -> Option<&ShellLine> {
        match &self.work {
            Work::Shell(line) => Some(line),
            Work::Described(described) => described.shell_line(),
            _ => None,
        }
    }
}

impl Described {
    pub fn shell_line(&self) -> Option<&ShellLine> {
        self.deeds.iter().find_map(|deed| match deed {
            Deed::Run(line) => Some(line),
            _ => None,
        })
    }
}
