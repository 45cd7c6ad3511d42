//! What agents really changed on disk: snapshots, attribution and revert.
