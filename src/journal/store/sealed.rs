//! Values on disk that are signed with the key.

use std::path::PathBuf;

use anyhow::Result;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use super::Fault;
use crate::contract::Secret;
use crate::files::{read, replace};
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
        let body = serde_json::value::to_raw_value(value)?;
        let mac = key.sign(&[self.place.as_bytes(), b"\0", body.get().as_bytes()]);
        replace(
            &self.path,
            &serde_json::to_vec(&Envelope { v: VERSION, key_id: &key.id(), mac: &mac, body: &body })?,
        )
    }

    pub fn read<T: DeserializeOwned>(&self, key: &Secret) -> Result<Option<T>> {
        self.open(Some(key))
    }

    /// Reads the value unchecked, which serves only to guess whether an agent is restricted.
    pub fn peek<T: DeserializeOwned>(&self) -> Result<Option<T>> {
        self.open(None)
    }

    fn open<T: DeserializeOwned>(&self, key: Option<&Secret>) -> Result<Option<T>> {
        let Some(bytes) = read(&self.path)? else { return Ok(None) };
        let fault = |what: &str| Fault::error(Code::BadSignature, format!("{} {what}", self.path.display()));
        let envelope: Envelope =
            serde_json::from_slice(&bytes).map_err(|error| fault(&format!("is damaged: {error}")))?;
        let body = envelope.body.get();
        match key {
            _ if envelope.v > VERSION => {
                Err(fault("was written by a newer sdc; run `sdc install` with that one"))
            }
            Some(key)
                if !key.signed(&[self.place.as_bytes(), b"\0", body.as_bytes()], envelope.mac.as_bytes()) =>
            {
                Err(fault(if envelope.key_id == key.id() {
                    "was edited"
                } else {
                    "was signed with another key"
                }))
            }
            _ => serde_json::from_str(body).map(Some).map_err(|error| fault(&format!("is damaged: {error}"))),
        }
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
