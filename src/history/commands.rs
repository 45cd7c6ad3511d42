//! Which shell commands were really running, and when.
//!
//! A command has up to two files. The hook writes `NAME.call` with what the host says of it. The shell
//! prefix writes `NAME.run`, and holds its lock for as long as it lives, so that its death shows.

use std::collections::BTreeSet;
use std::fs::{self, File};
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result};
use rustix::process::{Pid, test_kill_process};
use serde::{Deserialize, Serialize};

use super::scope::Scope;
use super::step::{Author, Moment};
use super::store::{History, absolute};
use crate::files;
use crate::ids::{AgentId, RepoPath, SessionId};
use crate::limits::LOCK_WAIT;

/// How long after its last [`Running::beat`] a prefix that died may still have been alive.
const AFTER_LAST_BEAT: Duration = Duration::from_millis(1200);
/// How long after a call has ended the hook may get to hear of it.
const HOOK_DELAY: Duration = Duration::from_secs(2);
/// How long the record of a command that is over is kept for an event that may still come.
const KEPT_FOR: Duration = Duration::from_secs(24 * 3600);

/// Whether the witness sees what a command changes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Watching {
    Witnessed,
    Unwatched,
}

/// How long a command lasts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Lifetime {
    /// Until its call returns.
    Call,
    /// The host runs it in the background, and says when it ends.
    Background,
    /// It leaves processes behind, as with `&`, and nobody says when those end.
    Detached,
    /// No event marks its end, and it is over by its agent's next one.
    Inline,
}

/// A command whose text does not show all that it changes.
pub struct Announced {
    pub author: Author,
    /// The earliest that it can have started.
    pub at: Moment,
    pub scope: Scope,
    /// Whether it runs git in a way that can move HEAD.
    pub moves_head: bool,
    /// The process of the host, whose death shows that the call will never return.
    pub host: Option<u32>,
}

/// What the host has said of a command.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Call {
    author: Author,
    checkout: RepoPath,
    scope: Scope,
    announced: Moment,
    moves_head: bool,
    host: Option<i32>,
    returned: Option<Return>,
    /// When the host said that it, its agent or its session was over.
    closed: Option<(Moment, Closing)>,
    /// Whether its log has been told that a comparison failed.
    #[serde(default)]
    is_reported: bool,
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
struct Return {
    began: Moment,
    at: Moment,
    lifetime: Lifetime,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Closing {
    /// It came to an end by itself.
    Finished,
    Killed,
}

/// A line that the shell prefix writes.
#[derive(Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Report {
    Started {
        author: Author,
        checkout: RepoPath,
        at: Moment,
        watching: Watching,
    },
    InferToo,
    Ended(Moment),
    /// Written by whoever first finds the prefix gone.
    Died(Moment),
}

/// What the shell prefix has said of a command.
#[derive(Clone, Debug)]
struct Run {
    author: Author,
    checkout: RepoPath,
    started: Moment,
    watching: Watching,
    infer_too: bool,
    ended: Option<(Moment, Closing)>,
}

/// A command under the shell prefix. If this is dropped before [`Self::ended`], the command was killed.
pub struct Running {
    file: File,
    path: PathBuf,
}

/// What the shell prefix saw of a command whose call has returned.
#[derive(Clone, Copy, Debug, Default)]
pub struct Returned {
    /// Whether [`History::announce_command`] was told of it.
    pub was_announced: bool,
    pub began: Option<Moment>,
    /// Whether the witness saw all that it changed.
    pub was_witnessed: bool,
    /// Whether only a comparison can show what it changed.
    pub needs_comparing: bool,
}

impl Returned {
    /// The earliest that a call began, if the host has just said that it `took` so long.
    pub fn began_before(took: Duration) -> Moment {
        Moment::now().minus(took + HOOK_DELAY)
    }
}

/// The time in which an unwatched command can have changed files.
#[derive(Clone, Debug)]
pub struct Span {
    pub author: Author,
    pub checkout: RepoPath,
    /// None if the hook took the command for a known one.
    pub scope: Option<Scope>,
    pub start: Moment,
    /// None while it goes on.
    pub end: Option<Moment>,
    pub standing: Standing,
    pub moves_head: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Standing {
    /// It ran, and its agent waited for it.
    Foreground,
    /// It ran in the background, and came to an end by itself.
    Job,
    /// It runs in the background or was killed there, like a server.
    Lasting,
    /// It is running or waits for approval; its next event will tell.
    Unconfirmed,
    /// It will never have another event, so whether it ran is not known.
    Lost,
}

impl Span {
    /// Whether it ended before a comparison that began at `compared`.
    fn is_over_by(&self, compared: Option<Moment>) -> bool {
        self.end.is_some_and(|end| Some(end) < compared)
    }
}

impl Running {
    /// Shows that the command still runs. Called every second or so, this dates a kill.
    pub fn beat(&self) {
        // Without it the command only seems to have died earlier.
        let _ = self.file.set_modified(SystemTime::now());
    }

    /// Says that the command can change files out of the witness's sight, as through a daemon.
    #[cfg_attr(not(target_os = "linux"), allow(dead_code, reason = "only the kernel layer uses it"))]
    pub fn infer_too(&mut self) -> Result<()> {
        report(&self.file, &self.path, &Report::InferToo)
    }

    pub fn ended(self) -> Result<()> {
        report(&self.file, &self.path, &Report::Ended(Moment::now()))
    }
}

fn report(mut file: &File, path: &Path, report: &Report) -> Result<()> {
    let mut line = serde_json::to_vec(report)?;
    line.push(b'\n');
    file.write_all(&line).with_context(|| format!("cannot write {}", path.display()))
}

fn touch(path: &Path) -> Result<()> {
    let mark = files::open(path, File::options().append(true));
    let touched = mark.and_then(|mark| mark.set_modified(SystemTime::now()));
    touched.with_context(|| format!("cannot write {}", path.display()))
}

fn is_touched(path: &Path, since: Moment) -> bool {
    fs::metadata(path).and_then(|mark| mark.modified()).is_ok_and(|time| Moment::from(time) > since)
}

/// A command's two files.
struct Command {
    name: PathBuf,
    call: Option<Call>,
    run: Option<Run>,
}

impl History<'_> {
    /// Says that an unknown command may be about to run in the workspace's checkout.
    pub fn announce_command(&self, command: Announced) -> Result<()> {
        let name = self.command_name(&command.author);
        let call = Call {
            author: command.author,
            checkout: absolute(self.workspace.checkout()),
            scope: command.scope,
            announced: command.at,
            moves_head: command.moves_head,
            host: command.host.and_then(|pid| pid.try_into().ok()),
            returned: None,
            closed: None,
            is_reported: false,
        };
        call.write(&name)
    }

    /// Says, from the shell prefix, that a command starts now.
    pub fn command_started(&self, author: &Author, watching: Watching) -> Result<Running> {
        let path = self.command_name(author).with_extension("run");
        let file = files::open(&path, File::options().append(true))
            .with_context(|| format!("cannot write {}", path.display()))?;
        files::lock(&file, &path, LOCK_WAIT)?;
        let checkout = absolute(self.workspace.checkout());
        report(
            &file,
            &path,
            &Report::Started { author: author.clone(), checkout, at: Moment::now(), watching },
        )?;
        Ok(Running { file, path })
    }

    /// Says that a shell call has returned. `took` is how long the host says that it ran.
    pub fn command_returned(
        &self,
        author: &Author,
        lifetime: Lifetime,
        took: Option<Duration>,
    ) -> Result<Returned> {
        let now = Moment::now();
        let Command { name, call, run } = self.command(self.command_name(author))?;
        let began = match &run {
            Some(run) => Some(run.started),
            None => took.map(Returned::began_before),
        };
        let was_announced = call.is_some();
        if let Some(mut call) = call {
            if call.returned.is_none() {
                call.returned =
                    Some(Return { began: began.unwrap_or_default().max(call.announced), at: now, lifetime });
                call.closed = None;
                call.write(&name)?;
            }
        } else if run.as_ref().is_some_and(|run| run.ended.is_some() && !run.is_inferred(false)) {
            files::remove(&name.with_extension("run"))?;
        }
        let was_witnessed = run.as_ref().is_some_and(|run| !run.is_inferred(true));
        let needs_comparing = run.map_or(was_announced, |run| run.is_inferred(was_announced));
        Ok(Returned { was_announced, began, was_witnessed, needs_comparing })
    }

    /// Says that a call was refused, and never ran.
    pub fn call_refused(&self, author: &Author) -> Result<()> {
        // That ends its claims on the files that it named.
        self.agent_moved_on(&author.session, &author.agent)?;
        files::remove(&self.command_name(author).with_extension("call"))
    }

    /// Records, once for each command that has run in `checkout`, that its changes were not looked for.
    pub fn comparison_failed(&self, checkout: &Path, cause: &str) -> Result<()> {
        let last = self.last_comparisons()?.remove(&absolute(checkout));
        for command in self.commands()? {
            let Some(span) = self.span(&command) else { continue };
            if span.checkout != absolute(checkout)
                || span.standing == Standing::Unconfirmed
                || span.is_over_by(last)
            {
                continue;
            }
            if command.call.as_ref().is_some_and(|call| call.is_reported) {
                continue;
            }
            self.not_seen(&span.author, &format!("the checkout could not be compared: {cause}"))?;
            if let Some(call) = command.call {
                Call { is_reported: true, ..call }.write(&command.name)?;
            }
        }
        Ok(())
    }

    /// The checkouts in which commands of a session have run since they were last compared.
    pub fn uncompared_checkouts(&self, session: &SessionId) -> Result<BTreeSet<PathBuf>> {
        let compared = self.last_comparisons()?;
        let mut spans = self.spans()?;
        spans.retain(|span| span.author.session == *session && span.standing != Standing::Unconfirmed);
        spans.retain(|span| !span.is_over_by(compared.get(&span.checkout).copied()));
        Ok(spans.iter().map(|span| span.checkout.real(Path::new(""))).collect())
    }

    /// Says that the commands which `is_over` picks have ended. It is given the lifetime of one whose
    /// call has returned.
    pub fn close_commands(
        &self,
        closing: Closing,
        is_over: impl Fn(&Author, Option<Lifetime>) -> bool,
    ) -> Result<()> {
        for Command { name, call, .. } in self.commands()? {
            if let Some(mut call) = call
                && call.is_open()
                && is_over(&call.author, call.returned.map(|returned| returned.lifetime))
            {
                call.closed = Some((Moment::now(), closing));
                call.write(&name)?;
            }
        }
        Ok(())
    }

    /// Says that an agent has gone on to something else. A call of its own that has not returned by now
    /// was refused, since a host sends no event for that.
    pub fn agent_moved_on(&self, session: &SessionId, agent: &AgentId) -> Result<()> {
        touch(&self.marks(session).join(&*files::name(agent.as_str())))
    }

    /// Says that an agent has ended, perhaps by being killed. Its open calls will not return, and may
    /// have run. The host says for itself when background commands end.
    pub fn agent_ended(&self, session: &SessionId, agent: &AgentId) -> Result<()> {
        touch(&self.stop_mark(session, agent))?;
        self.close_commands(Closing::Killed, |author, lifetime| {
            author.session == *session && author.agent == *agent && lifetime != Some(Lifetime::Background)
        })
    }

    /// The commands that may have changed the workspace's checkout since it was last compared.
    pub fn uncompared(&self) -> Result<Vec<Author>> {
        let mut spans = self.spans()?;
        if !spans.is_empty() {
            let checkout = absolute(self.workspace.checkout());
            let last = self.last_compared()?;
            spans.retain(|span| span.checkout == checkout && !span.is_over_by(last));
        }
        Ok(spans.into_iter().map(|span| span.author).collect())
    }

    pub(super) fn has_moved_on(&self, author: &Author, since: Moment) -> bool {
        is_touched(&self.marks(&author.session).join(&*files::name(author.agent.as_str())), since)
    }

    pub(super) fn was_stopped(&self, author: &Author, since: Moment) -> bool {
        is_touched(&self.stop_mark(&author.session, &author.agent), since)
    }

    /// The folder of empty files whose times say when a session's agents last moved on or were stopped.
    fn marks(&self, session: &SessionId) -> PathBuf {
        self.folder.join("agents").join(session.as_str())
    }

    fn stop_mark(&self, session: &SessionId, agent: &AgentId) -> PathBuf {
        self.marks(session).join(format!("{}+stopped", files::name(agent.as_str())))
    }

    pub(super) fn has_commands(&self) -> Result<bool> {
        Ok(!self.commands()?.is_empty())
    }

    /// The unwatched commands that can have made a change which no comparison has accounted for.
    pub fn spans(&self) -> Result<Vec<Span>> {
        Ok(self.commands()?.iter().filter_map(|command| self.span(command)).collect())
    }

    /// When the supervisor of a command ended. None while it lives.
    pub(super) fn end_of_supervisor(&self, author: &Author) -> Result<Option<Moment>> {
        Ok(match self.run(&self.command_name(author))? {
            Some(run) => run.ended.map(|(at, _)| at),
            None => Some(Moment::default()),
        })
    }

    /// Removes the commands that ended before `accounted_for` says of their checkout.
    pub(super) fn retire_commands(&self, accounted_for: impl Fn(&RepoPath) -> Moment) -> Result<()> {
        let long_ago = Moment::now().minus(KEPT_FOR);
        for command in self.commands()? {
            let is_running = command.run.as_ref().is_some_and(|run| run.ended.is_none());
            let has_returned = command.call.as_ref().is_some_and(|call| call.returned.is_some());
            let last_news = command
                .run
                .as_ref()
                .map(|run| run.started)
                .max(command.call.as_ref().map(|call| call.announced));
            // One that was killed or refused has no last event, and is needed only for changes in its time.
            let is_done = match self.span(&command) {
                Some(span) => span.end.is_some_and(|end| {
                    let is_awaited = !has_returned && command.may_return(self);
                    end < long_ago || (end < accounted_for(&span.checkout) && !is_awaited)
                }),
                None => has_returned || !command.may_return(self) || last_news < Some(long_ago),
            };
            if is_done && !is_running {
                files::remove(&command.name.with_extension("call"))?;
                files::remove(&command.name.with_extension("run"))?;
            }
        }
        Ok(())
    }

    fn span(&self, Command { call, run, .. }: &Command) -> Option<Span> {
        let returned = call.as_ref().and_then(|call| call.returned);
        let lifetime = returned.map_or(Lifetime::Call, |returned| returned.lifetime);
        let closed = call.as_ref().and_then(|call| call.closed);
        let (author, checkout) = match (call, run) {
            (_, Some(run)) if !run.is_inferred(call.is_some()) => return None,
            (Some(call), _) => (&call.author, &call.checkout),
            (None, Some(run)) => (&run.author, &run.checkout),
            (None, None) => return None,
        };
        let (start, ended) = match (run, returned) {
            (Some(run), _) if lifetime == Lifetime::Detached => (run.started, closed),
            (Some(run), _) => (run.started, run.ended),
            (None, Some(returned)) if lifetime == Lifetime::Call => {
                (returned.began, Some((returned.at, Closing::Finished)))
            }
            (None, Some(returned)) => (returned.began, closed),
            (None, None) => (call.as_ref()?.announced, closed),
        };
        let has_run = run.is_some() || returned.is_some();
        let standing = match (lifetime, ended) {
            _ if !has_run && self.has_moved_on(author, start) => return None,
            (_, None) if !has_run => Standing::Unconfirmed,
            (_, Some(_)) if !has_run => Standing::Lost,
            (Lifetime::Call | Lifetime::Inline, _) => Standing::Foreground,
            (Lifetime::Background, _) if matches!(closed, Some((_, Closing::Finished))) => Standing::Job,
            (Lifetime::Background | Lifetime::Detached, _) => Standing::Lasting,
        };
        Some(Span {
            author: author.clone(),
            checkout: checkout.clone(),
            scope: call.as_ref().map(|call| call.scope.clone()),
            start,
            end: ended.map(|(at, _)| at),
            standing,
            moves_head: call.as_ref().is_some_and(|call| call.moves_head),
        })
    }

    fn command_name(&self, author: &Author) -> PathBuf {
        let call = author.call.as_ref().map_or("", |call| call.as_str());
        let digest = files::digest(format!("{}\0{}\0{call}", author.session, author.agent).as_bytes());
        self.folder.join("commands").join(&digest[..32])
    }

    fn commands(&self) -> Result<Vec<Command>> {
        let folder = self.folder.join("commands");
        let names: BTreeSet<_> =
            files::list(&folder)?.iter().map(|name| folder.join(name).with_extension("")).collect();
        names.into_iter().map(|name| self.command(name)).collect()
    }

    fn command(&self, name: PathBuf) -> Result<Command> {
        let stored = files::read(&name.with_extension("call"))?;
        let mut call: Option<Call> = stored.and_then(|bytes| serde_json::from_slice(&bytes).ok());
        if let Some(call) = &mut call
            && let Some(closing) = self.unreported_end(call)
        {
            call.closed = Some((Moment::now(), closing));
            call.write(&name)?;
        }
        let run = self.run(&name)?;
        Ok(Command { name, call, run })
    }

    /// How an open command has ended, if no event says so.
    fn unreported_end(&self, call: &Call) -> Option<Closing> {
        if !call.is_open() {
            return None;
        }
        let is_inline = call.returned.is_some_and(|returned| returned.lifetime == Lifetime::Inline);
        if is_inline && self.has_moved_on(&call.author, call.announced) {
            return Some(Closing::Finished);
        }
        let host = Pid::from_raw(call.host?)?;
        (test_kill_process(host) == Err(rustix::io::Errno::SRCH)).then_some(Closing::Killed)
    }

    fn run(&self, name: &Path) -> Result<Option<Run>> {
        let path = name.with_extension("run");
        let Some(run) = Run::read(&path)? else { return Ok(None) };
        if run.ended.is_some() {
            return Ok(Some(run));
        }
        let Ok(file) = File::options().append(true).open(&path) else { return Ok(Some(run)) };
        if file.try_lock().is_err() {
            return Ok(Some(run));
        }
        // The prefix is gone. It may have ended properly since the file was read.
        let Some(mut run) = Run::read(&path)? else { return Ok(None) };
        if run.ended.is_none() {
            let last_beat = Moment::from(file.metadata()?.modified()?);
            let died = last_beat.plus(AFTER_LAST_BEAT).min(Moment::now());
            if run.watching == Watching::Witnessed {
                self.not_seen(&run.author, "the witness was killed while the command ran")?;
            }
            report(&file, &path, &Report::Died(died))?;
            run.ended = Some((died, Closing::Killed));
        }
        Ok(Some(run))
    }
}

impl Command {
    /// Whether the host may still send the event that ends its call.
    fn may_return(&self, history: &History) -> bool {
        match (&self.call, &self.run) {
            (Some(call), _) => call.closed.is_none() && !history.has_moved_on(&call.author, call.announced),
            (None, Some(run)) => !history.has_moved_on(&run.author, run.started),
            // The prefix has made its file, and not written to it yet.
            (None, None) => true,
        }
    }
}

impl Call {
    fn write(&self, name: &Path) -> Result<()> {
        files::replace(&name.with_extension("call"), &serde_json::to_vec(self)?)
    }

    fn is_open(&self) -> bool {
        self.closed.is_none() && self.returned.is_none_or(|returned| returned.lifetime != Lifetime::Call)
    }
}

impl Run {
    fn read(path: &Path) -> Result<Option<Self>> {
        let mut run = None;
        for line in files::read(path)?.unwrap_or_default().split(|byte| *byte == b'\n') {
            match (serde_json::from_slice(line), &mut run) {
                (Ok(Report::Started { author, checkout, at, watching }), _) => {
                    run =
                        Some(Self { author, checkout, started: at, watching, infer_too: false, ended: None });
                }
                (Ok(Report::InferToo), Some(run)) => run.infer_too = true,
                (Ok(Report::Ended(at)), Some(run)) => run.ended = Some((at, Closing::Finished)),
                (Ok(Report::Died(at)), Some(run)) => run.ended = Some((at, Closing::Killed)),
                _ => {}
            }
        }
        Ok(run)
    }

    /// Whether some of its changes have to be inferred.
    fn is_inferred(&self, is_unknown: bool) -> bool {
        self.infer_too || (is_unknown && self.watching == Watching::Unwatched)
    }
}
