//! Values on disk that are signed with the key.

use std::path::PathBuf;

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::Fault;
use crate::contract::Secret;
use crate::files;
use crate::judge::Code;

/// The version of sealed files.
const VERSION: u32 = 1;

#[derive(Serialize, Deserialize)]
struct Envelope<'a> {
    v: u32,
    key_id: &'a str,
    mac: &'a str,
    #[serde(borrow)]
    body: &'a RawValue,
}

/// A value on disk, signed together with its place in the state so that it serves nowhere else.
pub struct Sealed {
    pub path: PathBuf,
    pub place: String,
}

impl Sealed {
    pub fn write(&self, value: &impl Serialize, key: &Secret) -> Result<()> {
        files::replace(&self.path, &self.seal(value, key)?)
    }

    pub fn read<T: DeserializeOwned>(&self, key: &Secret) -> Result<Option<T>> {
        files::read(&self.path)?.map(|bytes| self.open(&bytes, key)).transpose()
    }

    /// Reads the value unchecked, which serves only to guess when the key is lost.
    pub fn peek<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        let Some(bytes) = files::read(&self.path)? else { return Ok(None) };
        self.body(&self.envelope(&bytes)?).map(Some)
    }

    /// The file's bytes for `value`.
    pub fn seal(&self, value: &impl Serialize, key: &Secret) -> Result<Vec<u8>> {
        let body = serde_json::value::to_raw_value(value)?;
        let mac = key.sign(&self.signed_bytes(&body));
        Ok(serde_json::to_vec(&Envelope { v: VERSION, key_id: &key.id(), mac: &mac, body: &body })?)
    }

    /// The value in the file's bytes, if they verify.
    pub fn open<T: DeserializeOwned>(&self, bytes: &[u8], key: &Secret) -> Result<T> {
        let envelope = self.envelope(bytes)?;
        if key.signed(&self.signed_bytes(envelope.body), envelope.mac.as_bytes()) {
            self.body(&envelope)
        } else if envelope.key_id == key.id() {
            Err(self.fault("was edited"))
        } else {
            Err(self.fault("was signed with another key"))
        }
    }

    fn signed_bytes<'a>(&'a self, body: &'a RawValue) -> [&'a [u8]; 3] {
        [self.place.as_bytes(), b"\0", body.get().as_bytes()]
    }

    fn envelope<'a>(&self, bytes: &'a [u8]) -> Result<Envelope<'a>> {
        let envelope: Envelope =
            serde_json::from_slice(bytes).map_err(|error| self.fault(&format!("is damaged: {error}")))?;
        if envelope.v > VERSION {
            return Err(self.fault("was written by a newer sdc; run `sdc install` with that one"));
        }
        Ok(envelope)
    }

    fn body<T: DeserializeOwned>(&self, envelope: &Envelope) -> Result<T> {
        serde_json::from_str(envelope.body.get()).map_err(|error| self.fault(&format!("is damaged: {error}")))
    }

    fn fault(&self, what: &str) -> anyhow::Error {
        Fault::error(Code::BadSignature, format!("{} {what}", self.path.display()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sealed_value_serves_only_in_its_place() {
        let (folder, key) = (tempfile::tempdir().unwrap(), Secret::new("k"));
        let at = |place: &str| Sealed { path: folder.path().join("a/b"), place: place.into() };
        at("here").write(&7, &key).unwrap();
        assert_eq!(at("here").read(&key).unwrap(), Some(7));
        assert!(at("there").read::<u8>(&key).unwrap_err().to_string().contains("was edited"));
        assert!(at("here").read::<u8>(&Secret::new("l")).unwrap_err().to_string().contains("another key"));
    }
}
