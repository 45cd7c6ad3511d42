//! Judges a past session under the current policy.
