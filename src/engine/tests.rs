//! The engine in process, over a journal in memory.
