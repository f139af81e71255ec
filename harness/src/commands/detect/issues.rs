//! Findings as GitHub issues.

use crate::github::{Need, Notice, Searched, Synced, Tracker};
use anyhow::{Context, Result};
use benchgate_stats::Metric;
use benchgate_stats::timeline::{Environment, Finding, Point, State, Timeline};
use benchgate_system::say;
use sha2::{Digest, Sha256};

/// How many points a finding may move as results come in, and keep its issue.
const LEEWAY: usize = 5;

pub(super) fn sync(tracker: &Tracker, timeline: &Timeline) -> Result<Synced> {
    let mut searched = Searched::default();
    for environment in &timeline.environments {
        searched.places.extend(environment.points.iter().map(place));
        searched
            .subjects
            .extend(environment.series.iter().map(|s| subject(environment, &s.name, s.metric)));
    }
    let notices: Vec<_> =
        timeline.findings.iter().map(|finding| notice(timeline, finding)).collect();
    let synced = tracker.sync(&notices, &searched).context("cannot update the issues")?;
    for (what, numbers) in
        [("Opened", &synced.opened), ("Updated", &synced.updated), ("Closed", &synced.closed)]
    {
        numbers.iter().for_each(|number| say!("{what} {}#{number}", tracker.repository));
    }
    if synced.postponed > 0 {
        say!("Findings that get their issue on a later run: {}", synced.postponed);
    }
    Ok(synced)
}

fn notice(timeline: &Timeline, finding: &Finding) -> Notice {
    let (environment, (good, bad)) = (&timeline.environments[finding.environment], finding.points);
    Notice {
        title: format!("Regression: {}", finding.title()),
        body: benchgate_reports::finding_markdown(timeline, finding),
        need: match finding.state {
            State::Open => Need::Raise,
            State::Unconfirmed | State::Accepted => Need::Update,
            State::Recovered | State::Retired => Need::Close,
        },
        place: place(&environment.points[bad]),
        nearby: environment
            .points
            .iter()
            .take(bad + LEEWAY + 1)
            .skip(good.saturating_sub(LEEWAY))
            .map(place)
            .collect(),
        subjects: finding
            .benchmarks
            .iter()
            .map(|b| subject(environment, &b.name, b.metric))
            .collect(),
    }
}

/// A run's id, which a rebase does not change.
fn place(point: &Point) -> String {
    point.runs.first().cloned().unwrap_or_default()
}

fn subject(environment: &Environment, name: &str, metric: Metric) -> String {
    let digest = Sha256::digest(
        serde_json::json!([environment.machine, environment.settings, name, metric]).to_string(),
    );
    digest[..6].iter().map(|byte| format!("{byte:02x}")).collect()
}
