//! Commands that make, check and try contracts.

mod bind;
mod decode;
mod encode;
mod revoke;
pub mod signing;
mod trial;
mod validate;
mod verify;

super::commands!(Encode in encode, Bind in bind, Verify in verify, Decode in decode, Revoke in revoke, Validate in validate, Try in trial);
