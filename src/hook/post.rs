//! PostToolUse and PostToolUseFailure: record what happened, withhold what may not be seen, and report.

use anyhow::Result;

use super::{Held, Hook, pre, results};
use crate::analysis::tools;
use crate::contract::{Mode, is_shell_tool};
use crate::effect::{Action, Effect, Guard};
use crate::files;
use crate::history::Kept;
use crate::hosts::claude::event::{Object, Reply};
use crate::journal::log::{Change, FileState, Kind, Logged, Outcome, Record};
use crate::journal::store::{Launch, MAIN};
use crate::judge::{self, Spent, Verdict, judge};
use crate::kernel::Ticket;

pub fn handle(hook: &mut Hook) -> Result<Reply> {
    let held = hook.hold()?;
    let (input, response) = (Object::of(hook.event.tool_input), Object::of(hook.event.tool_response));
    let mut record = hook.record(Some(&held));
    let call = record.tool_use_id.clone().unwrap_or_default();
    let start = hook.lock()?.start_of(&call)?.filter(|start| start.agent == record.agent);
    record.outcome = Some(hook.outcome(&input, &response, start.as_ref()));

    // A command's effects depend on the disk before it ran, so it is analysed again only if it was rewritten.
    let command = tools::command(hook.event.tool(), &input).map(|command| pre::digest(&command));
    let action = (command.is_none() || start.as_ref().is_none_or(|start| start.digest != command))
        .then(|| hook.action(&input, &held));
    let unjudged = action.as_ref().filter(|action| {
        start.as_ref().is_none_or(|start| {
            start.digest != command
                || start
                    .paths()
                    .ne(Logged::all(action, hook.workspace.project()).iter().filter_map(Logged::named))
        })
    });
    let refusal =
        unjudged.map(|action| judge(action, &held.chain, &Spent::default())).and_then(
            |verdict| match verdict {
                Verdict::Deny(denial) if held.mode == Mode::Enforce => Some(denial),
                _ => None,
            },
        );
    let succeeded = hook.kind == Kind::PostToolUse;
    record.flag = match (&start, &refusal) {
        (Some(start), _) if !start.ran() && (succeeded || is_shell_tool(hook.event.tool())) => {
            Some(format!("a denied call ran anyway: {}", start.detail))
        }
        (Some(_), Some(denial)) => {
            Some(format!("the call was rewritten after it was judged: {}", denial.summary()))
        }
        (None, Some(denial)) => Some(format!("a call ran that sdc never judged: {}", denial.summary())),
        (Some(start), None) => hook.unconfined(start, record.outcome),
        (None, None) => None,
    }
    .map(|flag| crate::text::mask_secrets(&flag).into());

    let confined = start.as_ref().is_some_and(|start| start.tag.is_some()) && record.flag.is_none();
    let is_unknown = start.as_ref().is_some_and(|start| start.unknown().is_some()) && held.binding.is_some();
    if is_unknown || matches!(hook.event.tool(), "TaskOutput" | "BashOutput" | "TaskStop" | "KillShell") {
        let goes_on = record.outcome == Some(Outcome::Background);
        record.warnings.extend(hook.observe(&held, false, &|id, _| id == call && !goes_on));
    }
    if !confined {
        hook.note_changes(start.as_ref(), unjudged, &held, &mut record)?;
    }

    let mut reply = Reply::default();
    if held.mode == Mode::Enforce {
        let reads = action
            .as_ref()
            .is_none_or(|action| action.effects.iter().any(|effect| !matches!(effect, Effect::Write(_))));
        let leaked = record.flag.is_some()
            && reads
            && (refusal.is_some() || start.as_ref().is_some_and(|start| !start.ran()));
        reply = results::filter(hook, &held, leaked, &mut record)?;
    }
    let mut log = hook.lock()?;
    if log
        .recent("tool_use_id", &call, |twin| twin.event == hook.kind && twin.agent == record.agent)
        .is_some()
    {
        return Ok(Reply { context: Vec::new(), ..reply });
    }
    if record.changes.iter().any(|change| change.breach.is_some()) {
        hook.mark_breaches(&mut record, &held.chain, held.mode)?;
    }
    reply.context.extend(record.flag.iter().map(|flag| format!("sdc: flagged: {flag}")));
    reply.warning = record
        .warnings
        .iter()
        .find(|warning| warning.starts_with("changes"))
        .map(|warning| format!("sdc: {warning}"));
    log.append(record)?;
    let finished = hook.follow_launch(&call, &response)?;
    drop(log);
    reply.context.extend(finished.map(|agent| hook.receipt(&agent)).transpose()?);
    reply.context.extend(hook.session.take_mail(hook.agent)?);
    Ok(reply)
}

impl Hook<'_> {
    fn outcome(&self, input: &Object, response: &Object, start: Option<&Record>) -> Outcome {
        let detached = self.agent != MAIN
            && start
                .into_iter()
                .flat_map(|start| &start.effects)
                .any(|effect| matches!(effect, Logged::Unknown(what) if what.ends_with(" &")));
        let is_shell = is_shell_tool(self.event.tool());
        match self.kind {
            _ if detached => Outcome::Background,
            Kind::PostToolUseFailure => Outcome::Failed,
            _ if self.event.tool() == "Monitor"
                || (is_shell && (input.has("run_in_background") || response.has("backgroundTaskId"))) =>
            {
                Outcome::Background
            }
            // The client takes some failures, such as grep's finding nothing, for success.
            _ if response.has("interrupted") || response.has("returnCodeInterpretation") => Outcome::Failed,
            _ => Outcome::Ok,
        }
    }

    /// Says so if a tagged command was not taken on by the kernel layer.
    fn unconfined(&self, start: &Record, outcome: Option<Outcome>) -> Option<String> {
        let ticket = Ticket::file(&self.session.project.store, start.tag.as_ref()?).path;
        // A background command may not have started yet.
        for _ in (0..200).take_while(|_| outcome == Some(Outcome::Background) && ticket.exists()) {
            std::thread::sleep(std::time::Duration::from_millis(10));
        }
        ticket.exists().then(|| "this command should have been confined, and the kernel layer has no record of it; see `sdc doctor`".into())
    }

    /// Adds the changes to the files that the call named.
    fn note_changes(
        &self,
        start: Option<&Record>,
        unjudged: Option<&Action>,
        held: &Held,
        record: &mut Record,
    ) -> Result<()> {
        let (kept, project) = (Kept::of(&self.session), self.workspace.project());
        let mut files: Vec<Change> = start.map(|start| start.kept.clone()).unwrap_or_default();
        if files.is_empty() && unjudged.is_none() {
            return Ok(());
        }
        let secrets = self.secrets(held);
        // Nothing was kept of a file that the call was not seen to name, unless the client says what it held.
        let response = Object::of(self.event.tool_response);
        for target in
            unjudged.into_iter().flat_map(judge::counted_files).filter(|_| self.kind == Kind::PostToolUse)
        {
            let (path, now) = (Logged::path(&target.real, project), kept.capture(&target.real, false)?);
            let mode = now.map_or(0o100_644, |now| now.mode);
            let before = match response.text("originalFile").filter(|_| !secrets.forbids(target)) {
                _ if files.iter().any(|file| file.path == path) => continue,
                Some(content) => Some(kept.put(content.as_bytes(), mode)?),
                None if response.text("type").as_deref() == Some("create") => None,
                None => Some(FileState { mode, sha256: None, stamp: Some("unknown".into()) }),
            };
            files.push(Change { path, before, ..Change::default() });
        }
        for file in files {
            let target = self.workspace.link_target(&Logged::real(&file.path, project));
            if !FileState::holds(file.before.as_ref(), &target.real) {
                let after = kept.capture(&target.real, !secrets.forbids(&target))?;
                let excused = held.mode == Mode::Enforce && record.flag.is_none();
                let breach = judge::judge_write(&target, "", &held.chain)
                    .err()
                    .filter(|_| !excused)
                    .map(|denial| denial.code.to_string());
                record.changes.push(Change { after, breach, ..file });
            }
        }
        Ok(())
    }

    /// Follows up a call that starts agents, and returns the agent if it has finished. The log's lock is held.
    fn follow_launch(&self, call: &str, response: &Object) -> Result<Option<String>> {
        if !matches!(self.event.tool(), "Agent" | "Task" | "Skill" | "SendMessage") {
            return Ok(None);
        }
        let (agent, file) = (
            response.text("agentId"),
            self.session.launch(self.event.tool_use_id.as_deref().unwrap_or(call)),
        );
        let running = response
            .text("status")
            .is_some_and(|status| status.ends_with("launched") || status.ends_with("spawned"))
            || response.has("background");
        match file.read::<Launch>(&self.key)? {
            Some(launch) if running => file.write(
                &Launch { agent: agent.clone().or(launch.agent.clone()), background: true, ..launch },
                &self.key,
            )?,
            Some(launch) if agent.is_none() && self.kind == Kind::PostToolUseFailure => {
                files::remove(&file.path)?;
                return Ok(launch.agent);
            }
            _ => files::remove(&file.path)?,
        }
        Ok(agent.filter(|_| !running))
    }
}
