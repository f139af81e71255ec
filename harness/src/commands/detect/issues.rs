//! Findings as GitHub issues.

use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result};
use benchgate_github::{Error, Need, Notice, Searched, Synced, Tracker};
use benchgate_stats::Metric;
use benchgate_stats::timeline::{Finding, Lane, Point, State, Timeline};
use benchgate_system::{BadInput, interrupt, say};
use sha2::{Digest, Sha256};

/// How many points a finding may move as results come in, and keep its issue.
const LEEWAY: usize = 5;

pub(super) fn repository(text: &str) -> Result<String, &'static str> {
    let is_name = |name: &str| {
        !name.trim_matches('.').is_empty()
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    let valid = text.split_once('/').is_some_and(|(owner, name)| is_name(owner) && is_name(name));
    valid.then(|| text.to_owned()).ok_or("expected a repository such as rust-lang/cargo")
}

pub(super) fn tracker(repository: &str) -> Result<Tracker> {
    let variable = |name| env::var(name).ok().filter(|value| !value.trim().is_empty());
    let missing =
        || BadInput("--github needs a token that may write issues, in GITHUB_TOKEN".into());
    Ok(Tracker {
        api: variable("GITHUB_API_URL").unwrap_or_else(|| "https://api.github.com".to_owned()),
        repository: repository.to_owned(),
        token: variable("GITHUB_TOKEN").ok_or_else(missing)?,
        wait,
    })
}

fn wait(time: Duration) -> Result<(), Error> {
    if time.as_secs() > 5 {
        say!("Waiting {} s, as GitHub asks", time.as_secs());
    }
    let start = Instant::now();
    while start.elapsed() < time {
        thread::sleep(interrupt::POLL_INTERVAL);
        interrupt::check().map_err(|stop| Error(stop.to_string()))?;
    }
    Ok(())
}

pub(super) fn sync(tracker: &Tracker, timeline: &Timeline) -> Result<Synced> {
    let mut searched = Searched::default();
    for lane in &timeline.lanes {
        searched.places.extend(lane.points.iter().map(place));
        searched.subjects.extend(lane.series.iter().map(|s| subject(lane, &s.name, s.metric)));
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
    let (lane, (good, bad)) = (&timeline.lanes[finding.lane], finding.points);
    Notice {
        title: format!("Regression: {}", finding.title()),
        body: benchgate_reports::finding_markdown(timeline, finding),
        need: match finding.state {
            State::Open => Need::Raise,
            State::Unconfirmed | State::Accepted => Need::Update,
            State::Recovered | State::Retired => Need::Close,
        },
        place: place(&lane.points[bad]),
        nearby: lane
            .points
            .iter()
            .take(bad + LEEWAY + 1)
            .skip(good.saturating_sub(LEEWAY))
            .map(place)
            .collect(),
        subjects: finding.benchmarks.iter().map(|b| subject(lane, &b.name, b.metric)).collect(),
    }
}

/// A run's id, which a rebase does not change.
fn place(point: &Point) -> String {
    point.runs.first().cloned().unwrap_or_default()
}

fn subject(lane: &Lane, name: &str, metric: Metric) -> String {
    let digest =
        Sha256::digest(serde_json::json!([lane.machine, lane.settings, name, metric]).to_string());
    digest[..6].iter().map(|byte| format!("{byte:02x}")).collect()
}
