//! The checks on `.claude/sdc.toml`.

use std::cell::LazyCell;
use std::path::{Path, PathBuf};

use super::Severity::{Note, Warning};
use super::discover::markdown;
use super::{Finding, Repository};
use crate::contract::{Anchor, Patterns, Policy, Reach, Terms, same_agent_type};
use crate::hosts::claude::definition::{Document, Tools, facts};
use crate::limits::{TERMS_BYTES, TREE_FILES};
use crate::text::{self, nearest};

/// Every path in a project, ignored ones too, outside the folders that tools fill.
pub fn paths_in(folder: &Path) -> Vec<PathBuf> {
    let (mut entries, mut paths) =
        (walkdir::WalkDir::new(folder).min_depth(1).sort_by_file_name().into_iter(), Vec::new());
    while let Some(entry) = entries.next().filter(|_| paths.len() < TREE_FILES) {
        let Ok(entry) = entry else { continue };
        let name = entry.file_name().to_string_lossy();
        if entry.file_type().is_dir()
            && (name == ".git" || name == "worktrees" || crate::analysis::is_build_folder(&name))
        {
            entries.skip_current_dir();
        }
        paths.push(entry.into_path());
    }
    paths
}

struct Linter<'a> {
    repository: &'a Repository,
    path: String,
    text: &'a str,
    anchor: Anchor<'a>,
    paths: &'a dyn Fn() -> &'a [PathBuf],
}

pub fn check(repository: &Repository, findings: &mut Vec<Finding>) {
    for folder in repository.owners.iter().filter(|owner| owner.plugin.is_none()).map(|owner| &owner.folder) {
        let file = folder.join(Policy::FILE);
        let (path, hint) = (repository.relative(&file), "Mend it: until then no subagent can start.");
        let text = match text::read_file(&file, TERMS_BYTES) {
            Ok(text) => text,
            Err(error) => {
                findings.extend(file.exists().then(|| {
                    Finding::new(
                        "policy-invalid",
                        &path,
                        "",
                        1,
                        "policy",
                        format!("It cannot be read: {error}."),
                        hint,
                    )
                }));
                continue;
            }
        };
        let paths = LazyCell::new(|| paths_in(folder));
        let linter = Linter {
            repository,
            path,
            text: &text,
            anchor: Anchor { root: folder, home: Path::new("/nonexistent") },
            paths: &|| &paths,
        };
        match Policy::parse(&text) {
            Ok(policy) => linter.lint(&policy, findings),
            Err(error) => findings.push(Finding::new(
                "policy-invalid",
                &linter.path,
                &text,
                error.line,
                "policy",
                format!("{}.", error.message),
                hint,
            )),
        }
    }
}

impl Linter<'_> {
    fn finding(
        &self,
        check: &'static str,
        table: &[&str],
        key: &str,
        message: String,
        hint: &str,
    ) -> Finding {
        Finding::new(
            check,
            &self.path,
            self.text,
            Policy::line(self.text, &[table, &[key]].concat()),
            &table.join("."),
            message,
            hint,
        )
    }

    fn lint(&self, policy: &Policy, findings: &mut Vec<Finding>) {
        self.patterns(&["subagents"], &policy.subagents, &Terms::default(), findings);
        self.patterns(&["main"], &policy.main, &Terms::default(), findings);
        for (name, terms) in &policy.agents {
            let (table, repository) = (["agents", name], self.repository);
            self.patterns(&table, terms, &policy.subagents, findings);
            let own = repository.agents.iter().find(|agent| {
                same_agent_type(&agent.full_name, name) && repository.why_not_loaded(agent).is_none()
            });
            let built_in = facts::BUILT_IN_AGENTS.iter().find(|(known, _)| same_agent_type(known, name));
            match own
                .map(|agent| Tools::of(&agent.document, repository.in_plugin(agent), true))
                .or(built_in.map(|(_, lean)| Tools::built_in(*lean, true)))
            {
                Some(tools) => self.tools(&table, terms, &tools, findings),
                None if users_agents().iter().any(|known| same_agent_type(known, name)) => {}
                None => {
                    let known = facts::BUILT_IN_AGENTS
                        .iter()
                        .map(|(name, _)| *name)
                        .chain(repository.agents_by_name.keys().map(String::as_str));
                    let in_plugin = repository
                        .agents
                        .iter()
                        .find(|agent| agent.name == *name && agent.full_name != *name)
                        .map(|agent| &*agent.full_name);
                    let hint = in_plugin
                        .or_else(|| nearest(name, known))
                        .map_or("Mend the name, or remove the table.".into(), |meant| {
                            format!("Did you mean `{meant}`?")
                        });
                    let finding = self.finding(
                        "policy-agent-unknown",
                        &table,
                        "",
                        format!("No agent here has the type `{name}`, so these terms hold nobody."),
                        &hint,
                    );
                    // A plugin's agent may well be installed from elsewhere.
                    findings.push(if name.contains(':') { finding.graded(Note) } else { finding });
                }
            }
        }
    }

    fn patterns(&self, table: &[&str], terms: &Terms, common: &Terms, findings: &mut Vec<Finding>) {
        let lists = [
            ("read", terms.read.as_ref(), Reach::Scope),
            ("write", terms.write.as_ref(), Reach::Scope),
            ("forbid", Some(&terms.forbid), Reach::Forbid),
        ];
        for (key, pattern, reach) in lists.iter().flat_map(|(key, list, reach)| {
            list.iter().flat_map(|list| &list.0).map(move |pattern| (key, pattern, *reach))
        }) {
            if pattern.starts_with(['!', '/', '~']) || pattern.starts_with("..") {
                continue;
            }
            let one = Patterns(vec![pattern.clone()]);
            let mut matches = (self.paths)()
                .iter()
                .filter(|path| one.matching(path, self.anchor, reach).is_some())
                .peekable();
            let unmatched = matches.peek().is_none();
            let sample = self.anchor.root.join(pattern.replace("**/", "").replace(['*', '?'], "x"));
            let is_forbidden = |path: &PathBuf| {
                [terms, common]
                    .iter()
                    .any(|terms| terms.forbid.matching(path, self.anchor, Reach::Forbid).is_some())
            };
            if *key == "write"
                && is_forbidden(&sample)
                && matches.all(|path| path.is_dir() || is_forbidden(path))
            {
                let message = format!("All that `{pattern}` grants is forbidden, and `forbid` wins.");
                findings.push(self.finding(
                    "policy-write-forbidden",
                    table,
                    key,
                    message,
                    "Narrow `forbid`, or remove the pattern.",
                ));
            } else if unmatched {
                let hint = "Check its spelling. `read` and `write` start from the folder that holds .claude, and `*` does not cross folders.";
                findings.push(self.finding(
                    "policy-pattern-unmatched",
                    table,
                    key,
                    format!("`{pattern}` matches nothing here."),
                    hint,
                ));
            }
        }
    }

    fn tools(&self, table: &[&str], terms: &Terms, tools: &Tools, findings: &mut Vec<Finding>) {
        let mut lacks = |key: &str, what: String, severity| {
            let finding = self.finding(
                "policy-tool-missing",
                table,
                key,
                format!("{what}, which this agent does not have."),
                "Add the tool to its file, or remove the term.",
            );
            findings.push(Option::map_or(severity, finding.clone(), |severity| finding.graded(severity)));
        };
        let is_absent = |rule: &&crate::contract::ToolRule| {
            let from_server = rule.tool().starts_with("mcp__")
                && (tools.inherits
                    || tools.kept.iter().any(|tool| rule.tool().starts_with(tool.trim_end_matches('*'))));
            !from_server && !tools.kept.iter().chain(&tools.conditional).any(|tool| rule.is_for(tool))
        };
        terms
            .must_run
            .iter()
            .filter(is_absent)
            .for_each(|rule| lacks("must_run", format!("`{rule}` needs {}", rule.tool()), None));
        terms
            .tools
            .iter()
            .flatten()
            .filter(is_absent)
            .for_each(|rule| lacks("tools", format!("`{rule}` allows {}", rule.tool()), Some(Note)));
        if !tools.can_edit()
            && !tools.has("Bash")
            && !tools.has("Agent")
            && !tools.kept.iter().any(|tool| tool.starts_with("mcp__"))
        {
            if !terms.must_write.is_empty() {
                lacks("must_write", "`must_write` needs Write, Edit or Bash".into(), None);
            } else if terms.write.is_some() && !terms.are_read_only() {
                lacks("write", "`write` is of use only with Write, Edit or Bash".into(), Some(Warning));
            }
        }
    }
}

/// The names of the agents in the user's own configuration folder.
fn users_agents() -> Vec<String> {
    let files =
        crate::places::claude_config().into_iter().flat_map(|config| markdown(&config.join("agents")));
    files.filter_map(|file| Some(Document::read(&file).text_of("name")?.into())).collect()
}
