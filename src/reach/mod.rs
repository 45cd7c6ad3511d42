//! What reaches a subagent before it runs.
