//! A teammate in a pane of its own, which the client runs as another session.
//!
//! Its events look like a main agent's. Only the arguments of its process say whose teammate it is.

use crate::ids::AgentId;

#[derive(Debug, PartialEq, Eq)]
pub struct Teammate {
    /// `NAME@TEAM`, as the result of the lead's Agent call gives it.
    pub id: AgentId,
    pub name: String,
    pub agent_type: Option<String>,
    pub lead_session: String,
}

impl Teammate {
    /// The teammate that the client which runs this hook is, if it is one.
    pub fn of_client() -> Option<Self> {
        // The client sets this for every teammate. Other sessions are spared the look at their process.
        std::env::var_os("CLAUDE_CODE_EXPERIMENTAL_AGENT_TEAMS")?;
        let named = std::env::var("CLAUDE_PID").ok().and_then(|pid| pid.parse().ok());
        Self::of(&arguments(named.unwrap_or_else(std::os::unix::process::parent_id))?)
    }

    fn of(arguments: &[String]) -> Option<Self> {
        let value = |flag: &str| {
            let mut options = arguments.iter().take_while(|argument| *argument != "--");
            options.find(|argument| *argument == flag)?;
            options.next().cloned()
        };
        let lead_session = value("--parent-session-id")?;
        let name = value("--agent-name")?;
        let id = match value("--agent-id") {
            Some(id) => id,
            None => format!("{name}@{}", value("--team-name")?),
        };
        Some(Self { id: AgentId::new(id), name, agent_type: value("--agent-type"), lead_session })
    }
}

#[cfg(target_os = "linux")]
fn arguments(process: u32) -> Option<Vec<String>> {
    let line = std::fs::read(format!("/proc/{process}/cmdline")).ok()?;
    Some(String::from_utf8_lossy(&line).split('\0').map(String::from).collect())
}

#[cfg(not(target_os = "linux"))]
fn arguments(process: u32) -> Option<Vec<String>> {
    let mut ps = std::process::Command::new("/bin/ps");
    let line = ps.args(["-ww", "-o", "args=", "-p", &process.to_string()]).output().ok()?.stdout;
    Some(String::from_utf8_lossy(&line).split_whitespace().map(String::from).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn of(line: &str) -> Option<Teammate> {
        Teammate::of(&line.split(' ').map(String::from).collect::<Vec<_>>())
    }

    #[test]
    fn a_teammate_is_known_by_its_options_and_not_by_its_prompt() {
        let options = "--agent-name ann --team-name t --parent-session-id s1";
        let teammate = of(&format!("claude {options}")).unwrap();
        assert_eq!((teammate.id.as_str(), teammate.lead_session.as_str()), ("ann@t", "s1"));
        assert_eq!(of(&format!("claude --agent-id a@b {options}")).unwrap().id.as_str(), "a@b");
        assert_eq!(of(&format!("claude -- {options}")), None);
        assert_eq!(of("claude --agent-name ann --parent-session-id"), None);
    }
}
