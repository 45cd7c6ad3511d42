//! The user's key file.

use anyhow::{Context, Result, anyhow};

use super::{Fault, Store};
use crate::contract::Secret;
use crate::files;
use crate::judge::Code;

impl Store {
    /// The key, if there is one.
    pub fn existing_key(&self) -> Result<Option<Secret>> {
        let path = self.root.join("key");
        match files::read(&path)? {
            Some(bytes) if bytes.trim_ascii().len() < 32 => Err(Fault::error(
                Code::BadSignature,
                format!("the key {} is damaged; {}", path.display(), self.way_out()),
            )),
            found => Ok(found.map(|bytes| Secret::new(bytes.trim_ascii()))),
        }
    }

    /// The key, which is made on first use but never over existing state.
    pub fn key(&self) -> Result<Secret> {
        if let Some(key) = self.existing_key()? {
            return Ok(key);
        }
        let path = self.root.join("key");
        if !self.root.join("projects").exists() {
            let mut bytes = [0; 32];
            getrandom::fill(&mut bytes).map_err(|error| anyhow!("no random bytes for a key: {error}"))?;
            // Of racing processes, one puts its key into place and all then read that one.
            files::make_folder(&self.root).with_context(|| format!("cannot write {}", path.display()))?;
            files::Staged::beside(&path, format!("{}\n", hex::encode(bytes)).as_bytes())?.create_once()?;
        }
        let missing = || format!("the key {} is missing; {}", path.display(), self.way_out());
        self.existing_key()?.ok_or_else(|| Fault::error(Code::BadSignature, missing()))
    }

    fn way_out(&self) -> String {
        format!("restore it, or move {} aside to start afresh", self.root.display())
    }
}
