//! Measures whether an agent follows a Markdown skill, rule or agent file.
