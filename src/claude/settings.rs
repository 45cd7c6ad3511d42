//! The client's configuration folder and settings files.
