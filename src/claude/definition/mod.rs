//! Agent and skill files as the client reads them, and the tools that it gives them.
