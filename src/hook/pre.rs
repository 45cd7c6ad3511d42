//! PreToolUse and PreSkillShellCommand: verify, judge, record, reply.

use std::time::SystemTime;

use anyhow::Result;

use super::{Held, Hook};
use crate::analysis::{Context, tools};
use crate::clock;
use crate::contract::{Chain, Mode, Source, Terms};
use crate::effect::{Action, Guard};
use crate::files;
use crate::history::Kept;
use crate::hosts::claude::event::{Decision, Object, Reply};
use crate::journal::log::{Change, Kind, Logged, Record};
use crate::journal::store::{Fault, MAIN, Tally};
use crate::judge::{self, Code, Denial, Spent, TextRules, Verdict, judge};
use crate::kernel::Ticket;
use crate::text::{clip, mask_secrets};

/// Characters of a command that the log keeps.
const COMMAND_CHARS: usize = 1000;

pub fn handle(hook: &mut Hook) -> Result<Reply> {
    let held = hook.hold()?;
    let input = Object::of(hook.event.tool_input);
    anyhow::ensure!(!hook.event.tool().is_empty(), "the event has no `tool_name`");
    anyhow::ensure!(input.raw.starts_with('{'), "the event's `tool_input` is not an object");
    let action = hook.action(&input, &held);
    let mut verdict = hook
        .revocation(&action, &held)?
        .map_or_else(|| judge(&action, &held.chain, &Spent::default()), Verdict::Deny);
    let mut record = hook.describe(&action, &input, &held);
    if !matches!(verdict, Verdict::Deny(_)) || held.mode == Mode::Observe {
        hook.prepare(&action, &held, &mut record)?;
    }

    let mut log = hook.lock()?;
    let same = |other: &Record| {
        other.event == hook.kind
            && other.agent == record.agent
            && other.digest == record.digest
            && other.effects == record.effects
    };
    let twin = record.tool_use_id.as_ref().and_then(|call| log.recent("tool_use_id", call, same));
    let twin_ran = twin.as_ref().is_some_and(|twin| !twin.is_denied());
    let mut tally = held.chain.any(Terms::have_budget).then(|| hook.tally()).transpose()?;
    if let Some(tally) = tally
        .as_ref()
        .filter(|_| !twin_ran && verdict.denial().is_none_or(|denial| denial.code != Code::Revoked))
    {
        verdict = judge(&action, &held.chain, &hook.spent(tally));
    }
    let mut context = Vec::new();
    if !twin_ran && (!matches!(verdict, Verdict::Deny(_)) || held.mode == Mode::Observe) {
        match hook.delegate(&input, &held, &mut log)? {
            Ok(lines) => context = lines,
            Err(denial) => verdict = Verdict::Deny(denial),
        }
    }
    if action.tool == "SubagentHandback" && verdict == Verdict::Pass && !twin_ran {
        let earlier = twin.as_ref().map(|twin| Denial::new(Code::Unmet, twin.detail.clone()));
        verdict = earlier
            .map_or_else(|| hook.hand_back(&input, &held, &mut record, &mut log), |denial| Ok(Some(denial)))?
            .map_or(verdict, Verdict::Deny);
        tally = None;
    }

    let enforced = held.mode == Mode::Enforce
        || session_contract_objects(&action, &held, tally.as_ref().map(|tally| hook.spent(tally)), &verdict);
    let decision = match &verdict {
        Verdict::Pass => None,
        Verdict::Ask(denial) => {
            (record.code, record.detail) = (denial.code.to_string(), mask_secrets(&denial.summary()).into());
            Some((Decision::Ask, denial.to_string()))
        }
        Verdict::Deny(denial) => {
            record.deny(denial);
            record.observed = !enforced;
            Some((Decision::Deny, denial.to_string()))
        }
    };
    let mut reply = Reply { decision: decision.filter(|_| enforced), context, ..Reply::default() };
    if record.ran() {
        reply.input = hook.confine(&action, &input, &held, &mut record)?;
    } else {
        record.kept.clear();
    }
    if twin.is_none_or(|twin| {
        twin.code != record.code && !(twin.is_denied() && action.tool == "SubagentHandback")
    }) {
        let (ran, written) =
            (record.ran(), record.kept.iter().map(|file| file.path.clone()).collect::<Vec<_>>());
        log.append(record)?;
        if let Some(mut tally) = tally.filter(|_| ran && !judge::reports_back(&action)) {
            tally.calls += 1;
            tally
                .files
                .extend(written.into_iter().filter(|_| held.chain.any(|terms| terms.max_files.is_some())));
            hook.session.tally(hook.agent).write(&tally, &hook.key)?;
        }
    }
    Ok(reply)
}

/// `SDC_CONTRACT` holds even where the project's policy only observes.
fn session_contract_objects(action: &Action, held: &Held, spent: Option<Spent>, verdict: &Verdict) -> bool {
    let links = held.chain.links.iter().filter(|link| link.source == Source::Session).cloned().collect();
    let chain = Chain { links, ..held.chain.clone() };
    let revoked =
        verdict.denial().is_some_and(|denial| denial.code == Code::Revoked) && !chain.links.is_empty();
    revoked || judge(action, &chain, &spent.unwrap_or_default()) != Verdict::Pass
}

/// A short digest of a command line.
pub fn digest(command: &str) -> String {
    files::digest(command.as_bytes())[..12].into()
}

impl Hook<'_> {
    pub(super) fn action(&self, input: &Object, held: &Held) -> Action {
        let context = Context { workspace: &self.workspace, cwd: &self.cwd, guard: &held.chain };
        let mut action = tools::action(self.event.tool(), input, &context, TextRules::any_in(&held.chain));
        action.caller = self.agent.into();
        // A message to its own parent is reporting back.
        let parent = held.binding.as_ref().and_then(|binding| binding.parent.as_ref());
        if action.tool == "SendMessage" && parent.is_some() && action.subject.as_ref() == parent {
            action.subject = Some(MAIN.into());
        }
        action
    }

    fn revocation(&self, action: &Action, held: &Held) -> Result<Option<Denial>> {
        let Err(error) = self.session.project.store.check_revoked(&held.chain.links) else { return Ok(None) };
        let fault = error.downcast::<Fault>()?;
        let denial = Denial::new(fault.code, format!("{fault}."))
            .advice("Stop here and report what is done and what is left.");
        Ok(Some(denial).filter(|_| !judge::reports_back(action)))
    }

    pub(super) fn spent(&self, tally: &Tally) -> Spent {
        let time = clock::parse(&tally.started)
            .map(|start| clock::since(start, SystemTime::now()))
            .unwrap_or_default();
        Spent {
            time,
            calls: tally.calls,
            files: tally.files.iter().map(|path| Logged::real(path, self.workspace.project())).collect(),
        }
    }

    fn describe(&self, action: &Action, input: &Object, held: &Held) -> Record {
        let (project, checkout) = (self.workspace.project(), self.workspace.checkout());
        let command = tools::command(&action.tool, input);
        let logged = command.as_deref().map(|command| {
            // A heredoc's body is a file's content, which the log never holds.
            let body = command.find("<<").and_then(|at| Some(at + command[at..].find('\n')?));
            let mut text = mask_secrets(&clip(&command[..body.unwrap_or(command.len())], 4 * COMMAND_CHARS))
                .into_owned();
            TextRules::of(&held.chain).iter().for_each(|rules| _ = rules.mask(&mut text));
            format!("{}{}", clip(&text, COMMAND_CHARS), if body.is_some() { " …" } else { "" })
        });
        Record {
            effects: Logged::all(action, project),
            digest: command.as_deref().map(digest),
            command: logged,
            satisfies: judge::satisfied_rules(action, &held.chain),
            checkout: (checkout != self.workspace.root()).then(|| Logged::path(checkout, project)),
            ..self.record(Some(held))
        }
    }

    /// Keeps what the call may change: the files that it names, and for an unknown command the whole tree.
    fn prepare(&self, action: &Action, held: &Held, record: &mut Record) -> Result<()> {
        let (kept, mut seen) = (Kept::of(&self.session), std::collections::BTreeSet::new());
        let secrets = self.secrets(held);
        for target in judge::counted_files(action).filter(|target| seen.insert(&target.real)) {
            let before = kept.capture(&target.real, !secrets.forbids(target))?;
            record.kept.push(Change {
                path: Logged::path(&target.real, self.workspace.project()),
                before,
                ..Change::default()
            });
        }
        if action.unknown().is_some() && held.binding.is_some() {
            record.warnings.extend(self.observe(held, true, &|_, _| false));
        }
        Ok(())
    }

    /// Tags a restricted subagent's command for the kernel layer, if that is on.
    fn confine(
        &self,
        action: &Action,
        input: &Object,
        held: &Held,
        record: &mut Record,
    ) -> Result<Option<serde_json::Value>> {
        let applies = self.kind == Kind::PreToolUse
            && matches!(self.event.tool(), "Bash" | "Monitor")
            && held.mode == Mode::Enforce;
        // sdc's own commands need the key, and have been judged.
        let applies = applies
            && (action.unknown().is_some()
                || !action.commands().any(|command| command.text.starts_with("sdc ")));
        let is_held =
            held.binding.is_some() || held.chain.links.iter().any(|link| link.source == Source::Session);
        let command = (applies && is_held && crate::kernel::is_on() && held.chain.restricts())
            .then(|| tools::command(self.event.tool(), input));
        let Some((command, call)) = command.flatten().zip(record.tool_use_id.clone()) else {
            return Ok(None);
        };
        let ticket = Ticket::new(&self.session, self.agent, &call, &command, &self.workspace, &held.chain);
        let tag = ticket.issue(&self.session.project.store, &self.key)?;
        record.tag = Some(tag.to_string());
        let mut updated = input.value()?;
        updated["command"] = (command + &tag.comment()).into();
        Ok(Some(updated))
    }
}
