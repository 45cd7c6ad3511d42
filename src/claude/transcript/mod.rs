//! The client's session transcripts and its stream-json output.
