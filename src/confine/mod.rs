//! Enforces a contract in the Linux kernel.
