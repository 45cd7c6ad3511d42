//! The part of a user's settings by which they sign in or reach a provider.

use anyhow::Result;
use serde_json::{Map, Value};

use crate::hosts::claude::settings::{self, Settings};

const KEYS: &[&str] = &[
    "apiKeyHelper",
    "awsAuthRefresh",
    "awsCredentialExport",
    "gcpAuthRefresh",
    "forceLoginMethod",
    "forceLoginOrgUUID",
    "modelOverrides",
];
/// How the names of such variables start.
const VARIABLES: &[&str] = &[
    "ANTHROPIC_",
    "CLAUDE_CODE_USE_",
    "CLAUDE_CODE_SKIP_",
    "CLAUDE_CODE_OAUTH_",
    "CLAUDE_CODE_CLIENT_",
    "AWS_",
    "GOOGLE_",
    "GCLOUD_",
    "CLOUD_ML_",
    "VERTEX_",
    "AZURE_",
    "HTTP_PROXY",
    "HTTPS_PROXY",
    "NO_PROXY",
    "NODE_EXTRA_CA_CERTS",
];

#[derive(Default)]
pub struct SignIn {
    pub settings: Map<String, Value>,
    pub variables: Vec<(String, String)>,
}

impl SignIn {
    pub fn read() -> Result<Self> {
        let own = Settings::read(&settings::config_dir()?.join("settings.json"))?.value();
        let mut sign_in = Self::default();
        for (key, value) in own.as_object().into_iter().flatten() {
            if KEYS.contains(&key.as_str()) {
                sign_in.settings.insert(key.clone(), value.clone());
            }
        }
        for (name, value) in own["env"].as_object().into_iter().flatten() {
            if VARIABLES.iter().any(|start| name.to_uppercase().starts_with(start)) {
                let text = value.as_str().map_or_else(|| value.to_string(), String::from);
                sign_in.variables.push((name.clone(), text));
            }
        }
        Ok(sign_in)
    }
}
