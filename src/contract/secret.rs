//! The HMAC key.

use std::fmt;

use hmac::{Hmac, KeyInit, Mac};
use sha2::Sha256;

/// A key for HMAC-SHA256. It is never printed.
#[derive(Clone)]
pub struct Secret(Hmac<Sha256>);

impl Secret {
    /// A key made of the given bytes; for a passphrase, its UTF-8.
    pub fn new(bytes: impl AsRef<[u8]>) -> Self {
        #[allow(clippy::expect_used)]
        Self(Hmac::new_from_slice(bytes.as_ref()).expect("HMAC takes a key of any length"))
    }

    /// Names the key without giving it away, so that another key is not mistaken for tampering.
    pub(crate) fn id(&self) -> String {
        self.sign(&[b"sdc key id"])[..12].into()
    }

    /// The lowercase hex HMAC of the parts, joined.
    pub(crate) fn sign(&self, parts: &[&[u8]]) -> String {
        let mut digits = [0; 64];
        let _ = hex::encode_to_slice(self.over(parts).finalize().into_bytes(), &mut digits);
        String::from_utf8_lossy(&digits).into_owned()
    }

    /// Whether `signature` is what [`Self::sign`] gives, compared in constant time.
    pub(crate) fn signed(&self, parts: &[&[u8]], signature: &[u8]) -> bool {
        let mut tag = [0; 32];
        !signature.iter().any(u8::is_ascii_uppercase)
            && hex::decode_to_slice(signature, &mut tag).is_ok()
            && self.over(parts).verify_slice(&tag).is_ok()
    }

    fn over(&self, parts: &[&[u8]]) -> Hmac<Sha256> {
        parts.iter().fold(self.0.clone(), |mac, part| mac.chain_update(part))
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Secret({})", self.id())
    }
}
