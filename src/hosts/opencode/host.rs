//! What the engine asks of OpenCode, answered from the plugin's event.

use serde_json::Value;
use serde_json::value::RawValue;

use super::event::{Name, Sent};
use super::tools::mcp_name;
use super::{OPENCODE, grep};
use crate::analysis::call::Call;
use crate::analysis::{Dialect, Grep, Habits};
use crate::contract::Terms;
use crate::engine::{Abilities, Host, Origin, Part, Readable};
use crate::history::Asked;
use crate::hosts::gaps;
use crate::ids::AgentId;

const LESSON: &str = "\
sdc can hold a subagent to a contract. When delegated work should stay in a scope, put one block in the task tool's prompt:
```contract
write = [\"src/auth/**\", \"tests/auth/**\"]
must_run = [\"Bash(pytest *)\"]
```
Other keys: read, forbid, tools, deny_tools, max_calls, max_minutes, output, must_write. `write = []` is read-only. \
Give parallel agents scopes that do not overlap. To grant an agent one more file, resume it by its task_id with a block \
that has `add_write`. You get a receipt of what each agent really changed.";

/// Tools whose names in rules differ by more than case.
const RENAMED: &[(&str, &str)] =
    &[("apply_patch", "Edit"), ("question", "AskUserQuestion"), ("plan_exit", "ExitPlanMode")];

pub struct OpenCode<'a>(pub &'a Sent<'a>);

impl Host for OpenCode<'_> {
    fn origin(&self, agent: &AgentId) -> Option<Origin> {
        let Sent { agent: Some(own), root, .. } = self.0 else { return None };
        if own.id != *agent {
            return None;
        }
        let parent = if own.parent == *root { None } else { Some(AgentId::new(&own.parent)) };
        Some(Origin {
            call: own.call.clone(),
            parent,
            agent_type: own.agent_type.clone(),
            ..Origin::default()
        })
    }

    fn abilities(&self) -> Abilities {
        Abilities {
            name: OPENCODE.name,
            asks: false,
            sends_back: self.0.event != Name::Idle,
            announces_reports: true,
            announces_failures: true,
        }
    }

    fn lesson(&self) -> Option<String> {
        Some(LESSON.into())
    }

    fn gaps(&self, terms: &Terms) -> Vec<String> {
        let mut gaps = gaps::renamed_tools(terms, RENAMED);
        gaps.extend(gaps::misnamed(terms, |tool| mcp_name(tool, &self.0.servers)));
        gaps
    }

    fn habits(&self) -> Habits {
        Habits { dialect: Dialect::of_shell(&self.0.shell), grep: Grep::System }
    }

    fn asked(&self, _call: &Call, _output: Option<&RawValue>) -> Option<Asked> {
        self.0.given().asked()
    }

    fn parts(&self) -> Vec<Part> {
        self.0.given().parts()
    }

    /// The plugin starts the hook itself.
    fn process(&self) -> Option<u32> {
        Some(std::os::unix::process::parent_id())
    }

    fn is_shape(&self, member: &str) -> bool {
        matches!(member, "type" | "mimeType")
    }

    fn filter_search(&self, output: &mut Value, readable: &mut Readable) -> Option<usize> {
        let (kept, dropped) = grep::filter(output.as_str()?, |path| readable.named(path));
        if dropped > 0 {
            *output = kept.into();
        }
        Some(dropped)
    }
}
