//! The signed contract file. Only a [`Contract`], whose signature has been checked, gives links.

use std::path::Path;
use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::{Number, Value};

use super::canonical::{self, Members};
use super::{
    History, Link, OutOfScope, OutputSchema, Patterns, Ruling, Secret, Source, Terms, TextRule, ToolRule,
};
use crate::clock;
use crate::limits::CONTRACT_BYTES;

/// The version that every release reads, and the Python package too.
const FIRST_VERSION: u64 = 1;
/// The version of a contract with `history`, `remote` or `out_of_scope`. A reader of the first
/// version passes over fields that it does not know, so it would obey such a contract only in part.
const SECOND_VERSION: u64 = 2;
/// In the file an empty list is unconstrained, so a scope of nothing is stored as this.
const NOTHING: &str = "!**";

/// Why a contract cannot be made, read, trusted or bound.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ContractError {
    /// The text is not a contract.
    #[error("not a contract: {0}")]
    Malformed(String),
    /// A later release wrote it.
    #[error("schema_version {0}: the contract is newer than this sdc reads; upgrade sdc")]
    TooNew(u64),
    /// It has no signature.
    #[error("the contract is not signed")]
    Unsigned,
    /// The signature does not fit the content and the key.
    #[error("the signature does not match: the contract was edited, or signed with another secret")]
    BadSignature,
    /// It names a key other than the one given.
    #[error("the contract names key {0}, which is not the key in use")]
    OtherKey(String),
    /// It is bound to another subagent.
    #[error("the contract is already bound to {0:?}")]
    AlreadyBound(String),
    /// The named field is blank.
    #[error("{0} must not be blank")]
    Blank(&'static str),
    /// The system gave no random bytes for an id.
    #[error("no random bytes for a contract id: {0}")]
    NoRandomness(String),
}

impl From<serde_json::Error> for ContractError {
    fn from(error: serde_json::Error) -> Self {
        Self::Malformed(error.to_string())
    }
}

/// The fields of the file that sdc knows. Those after `bound_at` are left out when unused.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Fields {
    pub schema_version: u64,
    pub contract_id: String,
    pub task: String,
    pub parent: Option<String>,
    pub subagent: String,
    pub scope: Scope,
    pub constraints: Vec<String>,
    output_schema: Value,
    max_duration_minutes: Option<Number>,
    pub created_at: String,
    pub status: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub bound_at: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub key_id: Option<String>,
    #[serde(skip_serializing_if = "Patterns::is_empty")]
    forbid_paths: Patterns,
    #[serde(skip_serializing_if = "Option::is_none")]
    tools: Option<Vec<ToolRule>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    deny_tools: Vec<ToolRule>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    forbid_text: Vec<TextRule>,
    #[serde(skip_serializing_if = "Option::is_none")]
    opaque: Option<Ruling>,
    #[serde(skip_serializing_if = "Option::is_none")]
    history: Option<History>,
    #[serde(skip_serializing_if = "Option::is_none")]
    remote: Option<Ruling>,
    #[serde(skip_serializing_if = "Option::is_none")]
    out_of_scope: Option<OutOfScope>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_calls: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_files: Option<u64>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    must_write: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    must_run: Vec<ToolRule>,
    /// Further links that a call must pass.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub chain: Vec<Link>,
    /// The session and Agent call that a task contract was filed for, so it serves no other.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub filed_for: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Scope {
    pub read: Vec<String>,
    pub write: Vec<String>,
    pub forbid: Vec<String>,
}

impl Fields {
    pub fn terms(&self) -> Terms {
        let scope = |list: &[String]| match list {
            [] => None,
            [only] if only == NOTHING => Some(Patterns::default()),
            _ => Some(Patterns(list.into())),
        };
        let schema = &self.output_schema;
        let has_schema = schema.is_array() || schema.as_object().is_some_and(|fields| !fields.is_empty());
        Terms {
            read: scope(&self.scope.read),
            write: scope(&self.scope.write),
            forbid: self.forbid_paths.clone(),
            forbid_any: Patterns(self.scope.forbid.clone()),
            tools: self.tools.clone(),
            deny_tools: self.deny_tools.clone(),
            forbid_text: self.forbid_text.clone(),
            opaque: self.opaque.unwrap_or_default(),
            history: self.history,
            remote: self.remote,
            out_of_scope: self.out_of_scope,
            max_minutes: self.max_duration_minutes.clone().filter(|minutes| minutes.as_f64() > Some(0.0)),
            max_calls: self.max_calls,
            max_files: self.max_files,
            output: has_schema.then(|| OutputSchema(schema.clone())),
            must_write: self.must_write.clone(),
            must_run: self.must_run.clone(),
            constraints: self.constraints.clone(),
        }
    }

    /// These fields with every term replaced.
    pub fn with_terms(self, terms: Terms) -> Self {
        let scope = |list: Option<Patterns>| match list {
            Some(list) if list.is_empty() => vec![NOTHING.into()],
            list => list.unwrap_or_default().0,
        };
        Self {
            scope: Scope { read: scope(terms.read), write: scope(terms.write), forbid: terms.forbid_any.0 },
            constraints: terms.constraints,
            output_schema: terms.output.map_or_else(|| Value::Object(Default::default()), |schema| schema.0),
            max_duration_minutes: Some(terms.max_minutes.unwrap_or(0.into())),
            forbid_paths: terms.forbid,
            tools: terms.tools,
            deny_tools: terms.deny_tools,
            forbid_text: terms.forbid_text,
            opaque: (terms.opaque != Ruling::Allow).then_some(terms.opaque),
            history: terms.history,
            remote: terms.remote,
            out_of_scope: terms.out_of_scope,
            max_calls: terms.max_calls,
            max_files: terms.max_files,
            must_write: terms.must_write,
            must_run: terms.must_run,
            ..self
        }
    }

    /// The lowest version that can hold its terms, and those of its chain.
    fn version_needed(&self) -> u64 {
        let in_link = |Link { terms, .. }: &Link| {
            terms.history.is_some() || terms.remote.is_some() || terms.out_of_scope.is_some()
        };
        let in_own = self.history.is_some() || self.remote.is_some() || self.out_of_scope.is_some();
        if in_own || self.chain.iter().any(in_link) { SECOND_VERSION } else { FIRST_VERSION }
    }

    pub fn sign(self, secret: &Secret) -> Result<Contract, ContractError> {
        let fields = Self { schema_version: self.version_needed(), key_id: Some(secret.id()), ..self };
        let json = serde_json::to_string(&fields)?;
        Contract::signing(canonical::members(&json)?, secret)
    }
}

/// What a new contract will say.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Draft {
    /// What the subagent is asked to do.
    pub task: String,
    /// What it may and must do.
    pub terms: Terms,
    /// Who delegates. The default is `unknown`.
    pub parent: String,
    /// Who it is meant for, if that is known before binding.
    pub subagent: String,
}

impl Draft {
    /// A draft with no parent or subagent named.
    pub fn new(task: impl Into<String>, terms: Terms) -> Self {
        Self { task: task.into(), terms, parent: "unknown".into(), subagent: String::new() }
    }

    /// The fields of a pending contract with a fresh id.
    pub(crate) fn fields(self, now: SystemTime) -> Result<Fields, ContractError> {
        let mut id = [0; 6];
        getrandom::fill(&mut id).map_err(|error| ContractError::NoRandomness(error.to_string()))?;
        let fields = Fields {
            schema_version: FIRST_VERSION,
            contract_id: format!("dc_{}", hex::encode(id)),
            task: self.task,
            parent: Some(self.parent),
            subagent: self.subagent,
            created_at: clock::seconds(now),
            status: "PENDING".into(),
            ..Fields::default()
        };
        Ok(fields.with_terms(self.terms))
    }
}

/// A contract as it was read, which nothing can be judged by.
#[derive(Clone, Debug)]
pub struct UnverifiedContract {
    pub(crate) fields: Fields,
    /// Everything but the signature, unknown keys included.
    members: Members,
    signature: Option<String>,
}

impl UnverifiedContract {
    /// Reads a contract file's text.
    pub fn parse(json: &str) -> Result<Self, ContractError> {
        if json.len() > CONTRACT_BYTES {
            return Err(ContractError::Malformed(format!("larger than the limit of {CONTRACT_BYTES} bytes")));
        }
        let json = json.trim_start_matches('\u{FEFF}');
        let mut members = canonical::members(json)?;
        // The version comes first, since a later one may have changed any other field.
        match members.get("schema_version").map(|version| version.parse()) {
            None | Some(Ok(FIRST_VERSION | SECOND_VERSION)) => {}
            Some(Ok(version)) if version > SECOND_VERSION => return Err(ContractError::TooNew(version)),
            Some(_) => return Err(ContractError::Malformed("schema_version must be 1 or 2".into())),
        }
        let signature =
            members.remove("signature").and_then(|json| serde_json::from_str::<String>(&json).ok());
        let fields: Fields = serde_json::from_str(json)?;
        // A version above what the known terms need stands for a term that this release does not know.
        if fields.schema_version > fields.version_needed() {
            return Err(ContractError::TooNew(fields.schema_version));
        }
        for (name, value) in [("task", &fields.task), ("contract_id", &fields.contract_id)] {
            if value.trim().is_empty() {
                return Err(ContractError::Blank(name));
            }
        }
        Ok(Self { fields, members, signature: signature.filter(|signature| !signature.is_empty()) })
    }

    /// Checks the signature.
    pub(crate) fn verify(self, secret: &Secret) -> Result<Contract, ContractError> {
        let signature = self.signature.as_ref().ok_or(ContractError::Unsigned)?;
        if secret.signed(&[canonical::object(&self.members).as_bytes()], signature.as_bytes()) {
            return Ok(Contract(self));
        }
        match self.fields.key_id {
            Some(id) if id != secret.id() => Err(ContractError::OtherKey(id)),
            _ => Err(ContractError::BadSignature),
        }
    }

    pub(crate) fn is_signed(&self) -> bool {
        self.signature.is_some()
    }

    /// Takes a contract that has no signature on the user's word. One that has is given back.
    pub(crate) fn allow_unsigned(self) -> Result<Contract, Box<Self>> {
        if self.is_signed() { Err(Box::new(self)) } else { Ok(Contract(self)) }
    }
}

/// A contract whose signature has been checked.
#[derive(Clone, Debug)]
pub struct Contract(UnverifiedContract);

impl Contract {
    fn signing(members: Members, secret: &Secret) -> Result<Self, ContractError> {
        let json = canonical::object(&members);
        let signature = Some(secret.sign(&[json.as_bytes()]));
        Ok(Self(UnverifiedContract { signature, ..UnverifiedContract::parse(&json)? }))
    }

    /// `dc_` and twelve hex digits.
    pub fn id(&self) -> &str {
        &self.0.fields.contract_id
    }

    /// What the subagent is asked to do.
    pub fn task(&self) -> &str {
        &self.0.fields.task
    }

    /// The subagent that it is bound to, if it is bound.
    pub fn bound_to(&self) -> Option<&str> {
        (self.0.fields.status == "BOUND").then_some(&self.0.fields.subagent)
    }

    /// The file's text, on one line.
    pub fn to_json(&self) -> String {
        let mut members = self.0.members.clone();
        if let Some(signature) = &self.0.signature {
            members.insert("signature".into(), canonical::string(signature));
        }
        canonical::object(&members)
    }

    pub(crate) fn fields(&self) -> &Fields {
        &self.0.fields
    }

    /// Its own link, which came by way of `source`, and then those of its chain.
    pub(crate) fn links(&self, source: Source, root: &Path) -> Vec<Link> {
        let own = Link { id: Some(self.id().into()), ..Link::new(source, self.0.fields.terms(), root) };
        let chain = self.0.fields.chain.iter().map(|link| Link { root: root.into(), ..link.clone() });
        std::iter::once(own).chain(chain).collect()
    }

    /// Binding it again to the same subagent changes nothing, so its clock cannot be restarted.
    pub(crate) fn bind(
        &self,
        subagent: &str,
        secret: &Secret,
        now: SystemTime,
    ) -> Result<Self, ContractError> {
        if subagent.trim().is_empty() {
            return Err(ContractError::Blank("the subagent id"));
        }
        match self.bound_to() {
            Some(bound) if bound == subagent => return Ok(self.clone()),
            Some(bound) => return Err(ContractError::AlreadyBound(bound.into())),
            None => {}
        }
        let mut members = self.0.members.clone();
        let changes = [
            ("subagent", subagent),
            ("status", "BOUND"),
            ("bound_at", &clock::seconds(now)),
            ("key_id", &secret.id()),
        ];
        members.extend(changes.map(|(key, value)| (key.into(), canonical::string(value))));
        Self::signing(members, secret)
    }
}
