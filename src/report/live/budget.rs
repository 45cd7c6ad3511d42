//! How much of its budgets an agent has used.

use std::time::SystemTime;

use crate::clock;
use crate::contract::{Link, Terms};
use crate::journal::store::Tally;

#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Budget {
    used: f64,
    most: f64,
    unit: Unit,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Unit {
    Calls,
    Files,
    Minutes,
}

impl Budget {
    /// The tightest limit of each kind in `links`, with the one that is nearest its end first.
    pub fn all(links: &[Link], tally: &Tally, now: SystemTime) -> Vec<Self> {
        let tightest = |limit: fn(&Terms) -> Option<f64>| {
            links.iter().filter_map(|link| limit(&link.terms)).min_by(f64::total_cmp)
        };
        let time = clock::parse(&tally.started).map(|start| clock::since(start, now)).unwrap_or_default();
        let kinds = [
            (Unit::Calls, tally.calls as f64, tightest(|terms| Some(terms.max_calls? as f64))),
            (Unit::Files, tally.files.len() as f64, tightest(|terms| Some(terms.max_files? as f64))),
            (
                Unit::Minutes,
                time.as_secs_f64() / 60.0,
                tightest(|terms| terms.max_minutes.as_ref()?.as_f64()),
            ),
        ];
        let mut budgets: Vec<_> = kinds
            .into_iter()
            .filter_map(|(unit, used, most)| Some(Self { used, most: most?, unit }))
            .collect();
        budgets.sort_by(|one, other| other.share().total_cmp(&one.share()));
        budgets
    }

    /// The share that is used. From 1 on, nothing is left.
    pub fn share(self) -> f64 {
        if self.most > 0.0 { self.used / self.most } else { 1.0 }
    }

    /// `12/40 calls`.
    pub fn in_full(self) -> String {
        self.with_unit(match self.unit {
            Unit::Calls => " calls",
            Unit::Files => " files",
            Unit::Minutes => " min",
        })
    }

    /// `12/40`, `3/5f`, `8/10m`.
    pub fn in_brief(self) -> String {
        self.with_unit(match self.unit {
            Unit::Calls => "",
            Unit::Files => "f",
            Unit::Minutes => "m",
        })
    }

    fn with_unit(self, unit: &str) -> String {
        format!("{}/{}{unit}", self.used.floor(), self.most)
    }
}

#[cfg(test)]
mod tests {
    use std::path::Path;
    use std::time::Duration;

    use super::*;
    use crate::contract::Source;

    #[test]
    fn the_budget_nearest_its_end_comes_first() {
        let link = |terms| Link::new(Source::Task, Terms::parse(terms).unwrap(), Path::new("/"));
        let links = [link("max_calls = 100\nmax_minutes = 10"), link("max_calls = 40\nmax_files = 5")];
        let tally = Tally { calls: 12, ..Tally::starting(SystemTime::UNIX_EPOCH) };
        let budgets = Budget::all(&links, &tally, SystemTime::UNIX_EPOCH + Duration::from_secs(500));
        let words: Vec<_> = budgets.iter().map(|budget| budget.in_full()).collect();
        assert_eq!(words, ["8/10 min", "12/40 calls", "0/5 files"]);
        assert_eq!(
            Budget::all(&[link("max_calls = 0")], &Tally::default(), SystemTime::now())[0].share(),
            1.0
        );
    }
}
