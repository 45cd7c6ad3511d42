//! Keeps secrets out of what a model is shown and what is saved.

use serde_json::Value;

use crate::text::mask_secrets;

/// Parts of the name of a variable that holds a secret.
const NAME_MARKS: [&str; 4] = ["_KEY", "TOKEN", "SECRET", "PASSWORD"];
/// A shorter value would be found in ordinary text.
const SHORTEST: usize = 7;

/// The values that are masked, besides the secrets that are known by their form.
#[derive(Default)]
pub struct Secrets(Vec<String>);

impl Secrets {
    /// The secrets among these variables, each a name and a value.
    pub fn among(variables: impl IntoIterator<Item = (String, String)>) -> Self {
        let is_secret = |name: &str| NAME_MARKS.iter().any(|mark| name.to_uppercase().contains(mark));
        let secret = variables.into_iter().filter(|(name, value)| is_secret(name) && value.len() >= SHORTEST);
        Self(secret.map(|(_, value)| value).collect())
    }

    pub fn masked(&self, text: &str) -> String {
        let mut text = mask_secrets(text).into_owned();
        for secret in &self.0 {
            text = text.replace(secret, "[masked]");
        }
        text
    }

    /// Masks every string in `value`.
    pub fn hide(&self, value: &mut Value) {
        match value {
            Value::String(text) => *text = self.masked(text),
            Value::Array(items) => items.iter_mut().for_each(|item| self.hide(item)),
            Value::Object(members) => members.values_mut().for_each(|member| self.hide(member)),
            _ => {}
        }
    }
}
