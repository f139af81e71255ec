//! A known change of a benchmark, and whether another build has it.

use std::fmt;

use anyhow::Result;
use benchgate_build::Build;
use benchgate_measure::{Rule, Settings, exactly};
use benchgate_stats::{Comparison, Metric, Row, Verdict, change};
use serde::{Deserialize, Serialize};

/// Stands for the ratio of a timeout, so that a build is slow if it is much slower at all.
const TIMEOUT_RATIO: f64 = 4.0;
/// Any build passes this threshold at once, so no time is spent on what is not asked.
const NO_THRESHOLD: f64 = 1e6;
/// An unclear step is measured once more with this many times the budget, since all that follows
/// depends on it.
const SECOND_BUDGET: u32 = 3;

/// Which changes a search looks for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Direction {
    Slower,
    Faster,
}

impl Direction {
    fn is_shown_by(self, row: &Row) -> bool {
        match self {
            Self::Slower => row.verdict == Verdict::Regressed && !row.explains || row.timed_out,
            Self::Faster => row.verdict == Verdict::Improved && !row.explains,
        }
    }

    /// Above 1 for a ratio that goes this way.
    fn size_of(self, ratio: f64) -> f64 {
        if self == Self::Slower { ratio } else { 1.0 / ratio }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Change {
    pub(crate) name: String,
    metric: String,
    /// None if it timed out.
    ratio: Option<f64>,
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let is_time = self.metric == Metric::Time.name();
        let metric =
            if is_time { String::new() } else { format!(" in {}", self.metric.replace('_', " ")) };
        write!(f, "{} {}{metric}", self.name, self.ratio.map_or("timed out".to_owned(), change))
    }
}

/// What a comparison showed of some changes.
pub(super) struct Reading {
    pub(super) comparison: Comparison,
    /// Those that the newer build has, in their size here.
    pub(super) present: Vec<Change>,
    /// Those that are probably there, but within the noise.
    pub(super) likely: Vec<Change>,
    /// Whether any was measured at all.
    pub(super) is_usable: bool,
}

impl Change {
    pub(super) fn all_in(comparison: &Comparison, direction: Direction) -> Vec<Self> {
        comparison.results.iter().filter(|row| direction.is_shown_by(row)).map(Self::of).collect()
    }

    fn of(row: &Row) -> Self {
        let ratio = row.estimate.map(|estimate| estimate.ratio);
        Self { name: row.name.clone(), metric: row.metric.name().to_owned(), ratio }
    }

    pub(super) fn is_same_as(&self, other: &Self) -> bool {
        (&self.name, &self.metric) == (&other.name, &other.metric)
    }

    /// Whether it is much smaller than the same change elsewhere.
    pub(super) fn is_a_part_of(&self, whole: &Self) -> bool {
        self.ratio.and(whole.ratio).is_some() && self.size() < whole.size().powf(0.7)
    }

    fn direction(&self) -> Direction {
        if self.ratio.is_some_and(|ratio| ratio < 1.0) {
            Direction::Faster
        } else {
            Direction::Slower
        }
    }

    fn size(&self) -> f64 {
        self.direction().size_of(self.ratio.unwrap_or(TIMEOUT_RATIO))
    }
}

/// Measures only the changes' benchmarks. One counts as present from `share` of its size on, as a
/// logarithm; such a wide threshold is decided far sooner than the user's.
pub(super) fn read(
    old: &Build,
    new: &Build,
    changes: &[Change],
    share: f64,
    settings: &Settings,
) -> Result<Reading> {
    let mut focused = focused(changes, share, settings)?;
    let direction = changes.first().map_or(Direction::Slower, Change::direction);
    let mut tries = 0..1;
    loop {
        let comparison = crate::variant::compare(old, new, &focused)?;
        let is_asked =
            |row: &&Row| row.timed_out || changes.iter().any(|s| s.is_same_as(&Change::of(row)));
        let rows: Vec<_> = comparison.results.iter().filter(is_asked).collect();
        let unclear = || rows.iter().filter(|row| row.verdict == Verdict::Inconclusive);
        let present = Vec::from_iter(
            rows.iter().filter(|row| direction.is_shown_by(row)).map(|row| Change::of(row)),
        );
        if present.is_empty() && unclear().next().is_some() && tries.next().is_some() {
            focused.budget *= SECOND_BUDGET;
            continue;
        }
        let leans = |row: &&&Row| {
            row.estimate.is_some_and(|e| direction.size_of(e.ratio) > 1.0 + e.threshold)
        };
        let likely = unclear().filter(leans).map(|row| Change::of(row)).collect();
        // A program that hung before it listed its benchmarks has no row once it lists them.
        let has_listed = |change: &Change| {
            new.executables.programs.iter().any(|program| program.name == change.name)
                && !comparison.results.iter().any(|row| row.name == change.name)
        };
        let is_usable = rows.iter().any(|row| row.timed_out || row.estimate.is_some())
            || changes.iter().any(has_listed);
        return Ok(Reading { comparison, present, likely, is_usable });
    }
}

fn focused(changes: &[Change], share: f64, settings: &Settings) -> Result<Settings> {
    let mut rules = Vec::new();
    for Change { name, .. } in changes {
        let threshold = |metric: Metric| {
            let change = changes.iter().find(|s| s.name == *name && s.metric == metric.name());
            let own = |s: &Change| s.size().powf(share) - 1.0;
            // Halfway must stay halfway, even for a slowdown that barely passes the user's threshold.
            let least = settings.threshold_of(name, metric) / 2.0;
            let is_measured =
                change.is_some() || matches!(metric, Metric::Time | Metric::PeakMemory);
            is_measured.then(|| (metric, change.map_or(NO_THRESHOLD, |it| own(it).max(least))))
        };
        let thresholds = Metric::measurable().into_iter().filter_map(threshold).collect();
        rules.push(Rule { pattern: exactly([name])?, thresholds, sampling: None });
    }
    rules.extend(settings.rules.iter().cloned());
    let filter = Some(exactly(changes.iter().map(|change| &change.name))?);
    Ok(Settings { filter, rules, ..settings.clone() })
}
