//! A move is a deletion in one file's history and a write in another's. Undoing only the write would
//! leave neither file, so the deletion is undone with it.

use std::collections::HashMap;

use super::plan::Chosen;
use crate::history::work::Timeline;
use crate::history::{Step, Work};
use crate::ids::CallId;

/// A step of the agent's that deleted a file.
struct Deletion<'w> {
    /// The file's position in the list that it came from.
    file: usize,
    /// The step's position in its timeline.
    at: usize,
    step: &'w Step,
}

/// The agent's deletions, by what they can be matched on.
#[derive(Default)]
struct Deletions<'w> {
    all: Vec<Deletion<'w>>,
    by_content: HashMap<&'w str, Vec<usize>>,
    by_call: HashMap<&'w CallId, Vec<usize>>,
}

impl Work<'_> {
    /// Adds the deletions that moved content into the chosen steps.
    pub(super) fn add_sources_of_moves<'w>(&'w self, chosen: &mut Vec<Chosen<'w>>) {
        let deletions = Deletions::of(self.files.iter());
        let writes: Vec<&Step> = chosen.iter().flat_map(steps_of).collect();
        for write in writes {
            for deletion in deletions.behind(write) {
                let timeline = &self.files[deletion.file];
                match chosen.iter_mut().find(|file| file.timeline.file == timeline.file) {
                    Some(file) => _ = file.steps.insert(deletion.at),
                    None => chosen.push(Chosen { timeline, steps: [deletion.at].into() }),
                }
            }
        }
    }

    /// For each of `files`, the positions of those that it was moved from.
    pub(super) fn sources_among(&self, files: &[&Chosen]) -> Vec<Vec<usize>> {
        let deletions = Deletions::of(files.iter().map(|file| file.timeline));
        let sources = |file: &&Chosen| {
            steps_of(file).flat_map(|write| deletions.behind(write)).map(|deletion| deletion.file).collect()
        };
        files.iter().map(sources).collect()
    }
}

fn steps_of<'w>(file: &Chosen<'w>) -> impl Iterator<Item = &'w Step> {
    let timeline = file.timeline;
    file.steps.iter().map(move |at| &timeline.steps[*at])
}

impl<'w> Deletions<'w> {
    fn of(files: impl Iterator<Item = &'w Timeline>) -> Self {
        let mut deletions = Self::default();
        for (file, timeline) in files.enumerate() {
            for at in timeline.own.iter().copied() {
                let step = &timeline.steps[at];
                let (Some(before), None) = (&step.before, &step.after) else { continue };
                let position = deletions.all.len();
                if let Some(sha256) = &before.sha256 {
                    deletions.by_content.entry(sha256).or_default().push(position);
                }
                if let Some(call) = call_of(step) {
                    deletions.by_call.entry(call).or_default().push(position);
                }
                deletions.all.push(Deletion { file, at, step });
            }
        }
        deletions
    }

    /// The deletions whose content `write` may hold: the same bytes, or a file that the same call
    /// removed and whose name lives on, as when `data.csv` becomes `old/data.csv.gz`.
    fn behind(&self, write: &Step) -> Vec<&Deletion<'w>> {
        let Some(after) = &write.after else { return Vec::new() };
        let listed = |positions: Option<&Vec<usize>>| -> Vec<&Deletion<'w>> {
            let all = positions.into_iter().flatten().map(|position| &self.all[*position]);
            all.filter(|deletion| deletion.step.file != write.file).collect()
        };
        let mut found = listed(after.sha256.as_deref().and_then(|sha256| self.by_content.get(sha256)));
        // Many files have the same content, the empty ones above all.
        if found.iter().any(|deletion| stem(deletion.step) == stem(write)) {
            found.retain(|deletion| stem(deletion.step) == stem(write));
        }
        if found.is_empty() && write.before.is_none() {
            found = listed(call_of(write).and_then(|call| self.by_call.get(call)));
            found.retain(|deletion| stem(deletion.step) == stem(write));
        }
        found
    }
}

fn call_of(step: &Step) -> Option<&CallId> {
    step.author.as_ref()?.call.as_ref()
}

/// A file's name up to its first extension.
fn stem(step: &Step) -> &str {
    let name = step.file.path.as_str().rsplit('/').next().unwrap_or_default();
    name.trim_start_matches('.').split('.').next().unwrap_or_default()
}
