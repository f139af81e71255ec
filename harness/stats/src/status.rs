//! Whether a history can be called healthy. No open finding is not enough: the benchmarks must also
//! have worked, lately, and often enough to be judged.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::percent;
use crate::timeline::{Environment, Finding, Series, State, Timeline};

/// A result that is older than this is stale.
pub const STALE_DAYS: i64 = 14;
/// A benchmark that this many points lack has gone. Fewer may be runs of a part of the suite.
pub(crate) const ABSENCE: usize = 20;
/// So has one whose last result is this much older than the newest, as on a machine that was replaced.
const RETIRED_DAYS: i64 = 60;
/// A young series is too short if it would miss a step of this many thresholds.
const BLIND_THRESHOLDS: f64 = 5.0;
/// The fewest points that can hold a confirmed step, and the same against a reference build.
const FEWEST_POINTS: usize = 6;
const FEWEST_PAIRED_POINTS: usize = 4;
const DAY: i64 = 24 * 60 * 60;

/// How well a series is being measured.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Coverage {
    /// Its last run failed.
    Failed,
    /// It has not been measured lately.
    Stale,
    /// The last commit was measured without it.
    Missing,
    /// It has too few points to show a step.
    TooShort,
    /// None of those.
    Current,
    /// It is no longer measured.
    Retired,
}

/// One reason why a history is not healthy.
#[derive(Clone, Debug, Serialize)]
pub struct Concern {
    /// Which.
    pub kind: Kind,
    /// A few words: `2 benchmarks failed`. They hold none of the user's text.
    pub headline: String,
    /// What that means, as a sentence.
    pub detail: String,
}

/// The order is that of a report.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Kind {
    /// A finding is open.
    Open,
    /// As [`Coverage::Failed`].
    Failed,
    /// A finding is unconfirmed.
    Unconfirmed,
    /// As [`Coverage::Stale`].
    Stale,
    /// As [`Coverage::Missing`].
    Missing,
    /// As [`Coverage::TooShort`].
    TooShort,
    /// Only a part of the history was searched.
    Filtered,
    /// There is no result at all.
    Empty,
}

pub(crate) fn assign_coverage(environments: &mut [Environment], now: i64) {
    let points = environments.iter().flat_map(|environment| &environment.points);
    let newest = points.filter_map(|point| point.measured_at).max().unwrap_or(now);
    for Environment { points, series, .. } in environments {
        // Old commits may be measured after new ones, so the last point need not be the latest run.
        let is_kept_up = points.iter().filter_map(|point| point.measured_at).max()
            >= Some(newest - RETIRED_DAYS * DAY);
        // A benchmark that fails gives none of its other metrics, and those are not missing.
        let has_failed = |it: &&Series| {
            points.len().checked_sub(1).and_then(|last| it.failure_at(last)).is_some()
        };
        let failed =
            BTreeSet::from_iter(series.iter().filter(has_failed).map(|it| it.name.clone()));
        for series in series {
            let Some(last) = series.last_point() else {
                series.coverage = Coverage::Missing;
                continue;
            };
            let (own, latest) = (&points[last], &points[points.len() - 1]);
            let has_latest_commit = own.commit.is_some() && own.commit == latest.commit;
            series.coverage = match own.measured_at {
                _ if last + ABSENCE < points.len() => Coverage::Retired,
                Some(_) if !is_kept_up => Coverage::Retired,
                _ if series.failure_at(last).is_some() || failed.contains(&series.name) => {
                    Coverage::Failed
                }
                Some(time) if time < now - STALE_DAYS * DAY => Coverage::Stale,
                _ if last + 1 < points.len() && !has_latest_commit => Coverage::Missing,
                _ if is_too_short(series) => Coverage::TooShort,
                _ => Coverage::Current,
            };
        }
    }
}

fn is_too_short(series: &Series) -> bool {
    let points = series.values.len() - series.restarts.last().unwrap_or(&0);
    let fewest = if series.is_paired { FEWEST_PAIRED_POINTS } else { FEWEST_POINTS };
    series
        .smallest_step
        .is_some_and(|size| points < fewest || size > BLIND_THRESHOLDS * series.threshold + 1e-9)
}

pub(crate) fn concerns(
    environments: &[Environment],
    findings: &[Finding],
    filter: Option<&str>,
) -> Vec<Concern> {
    let series = || environments.iter().flat_map(|environment| &environment.series);
    let those = |coverage| series().filter(move |series| series.coverage == coverage);
    let benchmarks = |coverage| BTreeSet::from_iter(those(coverage).map(|it| &it.name)).len();
    let in_state = |state| findings.iter().filter(|finding| finding.state == state).count();

    let mut concerns = Vec::new();
    let mut add = |kind, count: usize, [one, several]: [&str; 2], detail: &str| {
        let headline = format!("{count} {}", if count == 1 { one } else { several });
        concerns.extend((count > 0).then(|| Concern { kind, headline, detail: detail.to_owned() }));
    };
    add(
        Kind::Open,
        in_state(State::Open),
        ["open finding", "open findings"],
        "Benchmarks got worse, and have stayed so.",
    );
    add(
        Kind::Failed,
        benchmarks(Coverage::Failed),
        ["benchmark failed", "benchmarks failed"],
        "The last run gave no result.",
    );
    add(
        Kind::Unconfirmed,
        in_state(State::Unconfirmed),
        ["unconfirmed finding", "unconfirmed findings"],
        "Only the last points show it. More runs will tell a step from a spike.",
    );
    add(
        Kind::Stale,
        benchmarks(Coverage::Stale),
        ["benchmark is stale", "benchmarks are stale"],
        &format!("The last result is more than {STALE_DAYS} days old."),
    );
    add(
        Kind::Missing,
        benchmarks(Coverage::Missing),
        ["benchmark is missing from the last run", "benchmarks are missing from the last run"],
        "That run was filtered, or the suite has changed.",
    );
    add(
        Kind::TooShort,
        benchmarks(Coverage::TooShort),
        ["benchmark has too short a history", "benchmarks have too short a history"],
        &blindness(those(Coverage::TooShort)).unwrap_or_default(),
    );

    let mut add = |kind, headline: &str, detail| {
        concerns.push(Concern { kind, headline: headline.to_owned(), detail });
    };
    if let Some(filter) = filter {
        let detail = format!("Only the benchmarks that match {filter} were searched.");
        add(Kind::Filtered, "The history is filtered", detail);
    }
    if series().all(|series| series.coverage == Coverage::Retired) {
        let detail = "Add results with benchgate run, import or history pull.".to_owned();
        add(Kind::Empty, "The history has no current results", detail);
    }
    concerns
}

/// What the least sensitive of these young series would miss.
fn blindness<'a>(series: impl Iterator<Item = &'a Series>) -> Option<String> {
    Some(smallest_step_in_words(series.filter_map(|it| it.smallest_step).reduce(f64::max)?))
}

/// A [smallest step](Series::smallest_step), as a sentence.
pub fn smallest_step_in_words(size: f64) -> String {
    match size.is_finite() {
        true => {
            format!("A new step must be about {} for three more runs to confirm it.", percent(size))
        }
        false => "No step can be confirmed yet. It needs three points on each side.".to_owned(),
    }
}

impl Timeline {
    /// What young series would miss, where they are long enough to be judged.
    pub fn note_on_young_series(&self) -> Option<String> {
        let series = self.environments.iter().flat_map(|environment| &environment.series);
        let timed = series.filter(|it| it.coverage == Coverage::Current && it.metric.unit() != "B");
        Some(format!("The history is still young. {}", blindness(timed)?))
    }
}
