//! The standing terms of `.claude/sdc.toml`.

use std::collections::BTreeMap;
use std::path::Path;

use schemars::{JsonSchema, Schema, SchemaGenerator, json_schema};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toml::de::DeTable;

use super::keys::Keys;
use super::known::{Known, KnownProgram, KnownTool};
use super::written::{LineError, Table, line_of, toml_table};
use super::{Link, Source, Terms, TermsError, same_agent_type};

/// Standing terms for the agents of a project. The default restricts nothing.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default)]
#[schemars(title = "sdc policy (.claude/sdc.toml)", extend("additionalProperties" = false))]
#[schemars(transform = add_check_table)]
pub struct Policy {
    /// "observe" records what would be denied, and denies nothing.
    pub mode: Mode,
    /// Whether an Agent call without a contract is denied.
    pub require_contract: bool,
    /// Terms for every subagent.
    pub subagents: Terms,
    /// Terms for one agent type each.
    pub agents: BTreeMap<String, Terms>,
    /// Terms for the main agent's own calls. Subagents do not inherit them.
    pub main: Terms,
    #[serde(flatten)]
    pub known: Known,
}

/// Whether terms are enforced, or what they would deny is only recorded.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize, JsonSchema)]
#[serde(rename_all = "lowercase")]
#[schemars(inline)]
pub enum Mode {
    #[default]
    Enforce,
    Observe,
}

/// `[check]` stands in the same file, but belongs to `sdc check`, which reads it for itself.
fn add_check_table(policy: &mut Schema) {
    let check = json_schema!({
        "description": "Settings of `sdc check`.",
        "type": "object",
        "additionalProperties": false,
        "properties": {
            "exclude": { "description": "Globs of paths to leave out.", "type": "array", "items": { "type": "string" } },
            "strict": { "description": "Exit 1 on any finding.", "type": "boolean" },
        },
    });
    if let Some(Value::Object(properties)) = policy.get_mut("properties") {
        properties.insert("check".into(), check.into());
    }
}

impl Policy {
    /// Where the policy lies, below the folder that its patterns are anchored at.
    pub const FILE: &str = ".claude/sdc.toml";

    /// The JSON Schema of the file, for editors.
    pub fn schema() -> Value {
        SchemaGenerator::default().into_root_schema_for::<Self>().into()
    }

    pub fn parse(text: &str) -> Result<Self, LineError> {
        let reader = Reader { text };
        let keys = Keys::of::<Self>();
        let mut policy = Self::default();
        for (key, value) in toml_table(text)? {
            if Terms::keys().has(&key) {
                let misplaced =
                    TermsError::at(&key, "a term belongs under [subagents], [agents.TYPE] or [main]");
                return Err(reader.fault(&[], misplaced));
            }
            let value = keys.conform(&key, value).map_err(|error| reader.fault(&[], error))?;
            match key.as_str() {
                "mode" => policy.mode = reader.typed(&[&key], value)?,
                "require_contract" => policy.require_contract = reader.typed(&[&key], value)?,
                "subagents" => policy.subagents = reader.terms(&[&key], value)?,
                "main" => policy.main = reader.terms(&[&key], value)?,
                "agents" => policy.agents = reader.each(&key, value, Reader::terms)?,
                "known_tools" => policy.known.tools = reader.each(&key, value, Reader::tool)?,
                "known_programs" => policy.known.programs = reader.each(&key, value, Reader::program)?,
                _ => {}
            }
        }
        Ok(policy)
    }

    /// The line of a key such as `["agents", "Explore", "write"]`, or of as much of it as exists.
    pub fn line(text: &str, path: &[&str]) -> usize {
        let Ok(document) = DeTable::parse(text) else { return 1 };
        let mut table = document.get_ref();
        let mut offset = 0;
        for name in path {
            let Some((key, value)) = table.iter().find(|(key, _)| key.get_ref() == name) else { break };
            offset = key.span().start;
            let Some(inner) = value.get_ref().as_table() else { break };
            table = inner;
        }
        line_of(text, offset)
    }

    /// The standing links of a subagent of this type, for a policy anchored at `root`.
    pub fn links_for(&self, agent_type: &str, root: &Path) -> Vec<Link> {
        let typed = self.agents.iter().filter(|(name, _)| same_agent_type(name, agent_type));
        let typed = typed.map(|(name, terms)| (Source::Agent(name.clone()), terms));
        self.links(std::iter::once((Source::Subagents, &self.subagents)).chain(typed), root)
    }

    /// The main agent's links.
    pub fn main_links(&self, root: &Path) -> Vec<Link> {
        self.links([(Source::Main, &self.main)], root)
    }

    /// A link for each table that says anything. The first carries the declarations.
    fn links<'a>(&self, tables: impl IntoIterator<Item = (Source, &'a Terms)>, root: &Path) -> Vec<Link> {
        let mut known = self.known.clone();
        let mut links = Vec::new();
        for (source, terms) in tables {
            if *terms != Terms::default() || !known.is_empty() {
                links.push(Link {
                    known: std::mem::take(&mut known),
                    ..Link::new(source, terms.clone(), root)
                });
            }
        }
        links
    }
}

/// Reads the parts of one policy, each at a path of keys, and gives a fault its line.
struct Reader<'a> {
    text: &'a str,
}

impl Reader<'_> {
    fn fault(&self, path: &[&str], error: TermsError) -> LineError {
        let path: Vec<&str> = path.iter().copied().chain(error.key.as_deref()).collect();
        LineError { line: Policy::line(self.text, &path), message: error.message }
    }

    fn wrong(&self, path: &[&str], message: impl std::fmt::Display) -> LineError {
        self.fault(path, TermsError::at(&path.join("."), message))
    }

    fn typed<T: DeserializeOwned>(&self, path: &[&str], value: Value) -> Result<T, LineError> {
        serde_json::from_value(value).map_err(|error| self.wrong(path, error))
    }

    /// Reads each table of `[key.NAME]`.
    fn each<T>(
        &self,
        key: &str,
        value: Value,
        read: impl Fn(&Self, &[&str], Value) -> Result<T, LineError>,
    ) -> Result<BTreeMap<String, T>, LineError> {
        let Value::Object(tables) = value else {
            return Err(self.wrong(&[key], format!("must hold a table for each name, as [{key}.NAME]")));
        };
        let mut all = BTreeMap::new();
        for (name, value) in tables {
            let one = read(self, &[key, &name], value)?;
            all.insert(name, one);
        }
        Ok(all)
    }

    fn terms(&self, path: &[&str], value: Value) -> Result<Terms, LineError> {
        let Value::Object(table) = value else { return Err(self.wrong(path, "must be a table of terms")) };
        Terms::default().with(table).map_err(|error| self.fault(path, error))
    }

    fn declared<T: JsonSchema + DeserializeOwned>(
        &self,
        path: &[&str],
        value: Value,
    ) -> Result<T, LineError> {
        let Value::Object(table) = value else { return Err(self.wrong(path, "must be a table")) };
        let keys = Keys::of::<T>();
        let mut conformed = Table::new();
        for (key, value) in table {
            let value = keys.conform(&key, value).map_err(|error| self.fault(path, error))?;
            conformed.insert(key, value);
        }
        self.typed(path, conformed.into())
    }

    fn tool(&self, path: &[&str], value: Value) -> Result<KnownTool, LineError> {
        let tool: KnownTool = self.declared(path, value)?;
        if let Some((key, entry)) = tool.misspelt_argument() {
            let message = format!("{entry:?} is no argument's name; write one to an entry, without spaces");
            return Err(self.fault(path, TermsError::at(key, message)));
        }
        Ok(tool)
    }

    fn program(&self, path: &[&str], value: Value) -> Result<KnownProgram, LineError> {
        let program: KnownProgram = self.declared(path, value)?;
        if let Some((key, entry)) = program.misspelt_option() {
            let message = format!("{entry:?} is no option; write each as -x or --name, one to an entry");
            return Err(self.fault(path, TermsError::at(key, message)));
        }
        Ok(program)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_type_gets_the_common_table_and_its_own() {
        let policy =
            Policy::parse("[subagents]\nforbid='a'\n[agents.explore]\nwrite=[]\n[main]\nwrite='b'").unwrap();
        let sources = |kind| {
            policy.links_for(kind, Path::new("/")).into_iter().map(|link| link.source).collect::<Vec<_>>()
        };
        assert_eq!(sources("Explore"), [Source::Subagents, Source::Agent("explore".into())]);
        assert_eq!(sources("Plan"), [Source::Subagents]);
    }

    #[test]
    fn the_closest_declaration_holds() {
        let text = "[known_tools.'mcp__a__*']\n[known_tools.mcp__a__save]\nwrites = 'to'\n\
                    [known_programs.lint]\n[known_programs.'lint fix']\noperands = 'write'";
        let known = Policy::parse(text).unwrap().known;
        assert_eq!(known.tool("mcp__a__save").unwrap().writes, ["to"]);
        assert_eq!(known.tool("mcp__a__load"), Some(&KnownTool::default()));
        assert_eq!(known.tool("mcp__b__save"), None);
        assert!(known.declared_programs().iter().map(|program| &program.words).eq(["lint fix", "lint"]));
    }

    #[test]
    fn the_published_schema_is_the_declared_one() {
        let published: Value = serde_json::from_str(include_str!("../../schema/sdc.schema.json")).unwrap();
        assert_eq!(published, Policy::schema(), "run: cargo run -- schema > schema/sdc.schema.json");
    }

    #[test]
    fn faults_have_a_line_and_a_cause() {
        for (text, expected) in [
            ("\n[agents.a]\n\nwirte = []", "4: `wirte`: unknown key; did you mean `write`?"),
            ("mode = 'off'", "1: `mode`: must be"),
            ("\n[subagent]", "2: `subagent`: unknown key; did you mean `subagents`?"),
            ("write = []", "1: `write`: a term belongs under"),
            ("[agents]\nwrite = []", "2: `agents.write`: must be a table"),
            ("[main]\nuse = 'dc_1'", "2: `use`: unknown key"),
            ("\n\n[main", "3: "),
            ("require_contract = 'yes'", "1: `require_contract`: must be true or false"),
            ("[known_tools.a]\nwrite = 'path'", "2: `write`: unknown key; did you mean `writes`?"),
            ("[known_tools.a]\nwrites = 'from, to'", "2: `writes`: \"from, to\" is no argument's name"),
            ("[known_tools.a]\ncommand = 'line '", "2: `command`: \"line \" is no argument's name"),
            ("known_tools = ['a']", "1: `known_tools`: must hold a table for each"),
            ("[known_programs.a]\n\nflags = 'quiet'", "3: `flags`: \"quiet\" is no option"),
            ("[known_programs.a]\noperands = 'all'", "2: `operands`: must be \"none\", \"read\" or"),
        ] {
            let error = Policy::parse(text).unwrap_err().to_string();
            assert!(error.starts_with(expected), "{text}: {error}");
        }
    }
}
