- id: sdc-check
  name: sdc check
  description: Find what Claude Code silently drops or widens in agent files, forking skills and the policy
  entry: sdc check --allow-empty
  language: rust
  files: (^|/)(\.claude|\.claude-plugin|agents|skills|commands)/|(^|/)CLAUDE(\.local)?\.md$
  pass_filenames: false
