//! What the first page lists: the findings, the suite's trend, and every benchmark.

use std::collections::HashMap;

use benchgate_stats::releases::{Release, releases};
use benchgate_stats::reproduce::OWN_TOOL;
use benchgate_stats::status::{Coverage, STALE_DAYS};
use benchgate_stats::timeline::{Environment, Finding, Series, State, Timeline};
use benchgate_stats::{Metric, change};
use serde_json::{Value, json};

use super::folder::Folder;
use super::links;
use crate::Error;

/// Their details are loaded when one is opened.
const FINDINGS_PER_FILE: usize = 25;
/// Of a finding's commits and dependencies, as much as the search looks through.
const SEARCHED_CHARS: usize = 200;
const SPARKLINE_VALUES: usize = 40;
const SPARKLINE_HEIGHT: f64 = 24.0;

/// Writes the findings' details, and gives the rest.
pub(super) fn write(
    timeline: &Timeline,
    repository: Option<&str>,
    folder: &mut Folder<'_>,
) -> Result<Value, Error> {
    let environments = &timeline.environments;
    let placed = environments.iter().enumerate();
    let mut all =
        Vec::from_iter(placed.flat_map(|(at, it)| it.series.iter().map(move |s| (at, s))));
    all.sort_by_cached_key(|(_, series)| (urgency(series), &series.name));
    let keys = all.iter().map(|&(at, series)| (at, series.name.as_str(), series.metric));
    let rows: HashMap<(usize, &str, Metric), usize> = keys.zip(0..).collect();
    let rows_of = |finding: &Finding| {
        let key = |name, metric| (finding.environment, name, metric);
        Vec::from_iter(finding.benchmarks.iter().map(|it| rows[&key(it.name.as_str(), it.metric)]))
    };

    let mut findings = Vec::new();
    for chunk in timeline.findings.chunks(FINDINGS_PER_FILE) {
        let details = chunk.iter().map(|it| details(&environments[it.environment], it));
        let file = folder.write_data(&details.collect())?;
        for (place, finding) in chunk.iter().enumerate() {
            let commits = finding.commits.iter().map(|it| format!("{} {}", it.short(), it.summary));
            let causes = finding.dependencies.iter().map(ToString::to_string).chain(commits);
            let causes = Vec::from_iter(causes).join(", ");
            findings.push(json!({
                "state": finding.state,
                "title": finding.title(),
                "causes": format!("{causes:.SEARCHED_CHARS$}"),
                "rows": rows_of(finding),
                "file": file,
                "place": place,
            }));
        }
    }
    let current = all.iter().filter(|(_, series)| series.coverage != Coverage::Retired);
    let measured =
        current.filter_map(|&(at, it)| environments[at].points[it.last_point()?].measured_at);
    Ok(json!({
        "repository": repository,
        "oldestResult": measured.min(),
        "staleDays": STALE_DAYS,
        "environments": Vec::from_iter(environments.iter().map(trend)),
        "findings": findings,
        "rows": Vec::from_iter(all.iter().map(|&(at, series)| row(at, &environments[at], series))),
    }))
}

/// What needs attention comes first, and what is no longer measured last.
fn urgency(series: &Series) -> (bool, bool, bool, Coverage) {
    let state = series.standing_changes().first().and_then(|change| change.state);
    let is_failing = series.coverage == Coverage::Failed;
    (!is_failing, state != Some(State::Open), state != Some(State::Unconfirmed), series.coverage)
}

fn details(environment: &Environment, finding: &Finding) -> Value {
    let benchmarks = finding.benchmarks.iter().map(
        |each| json!({ "size": each.size(), "state": each.state, "acceptance": each.acceptance() }),
    );
    let [before, after] = [finding.points.0, finding.points.1].map(|at| &environment.points[at]);
    json!({
        "benchmarks": Vec::from_iter(benchmarks),
        "codeStoodStill": finding.code_stood_still(),
        "commits": finding.commits,
        "dependencies": finding.dependencies,
        "before": links::point_id(before),
        "after": links::point_id(after),
        "environment": finding.environment,
        "caveat": finding.caveat,
        "next": finding.next,
        "isImported": after.tool != OWN_TOOL,
    })
}

fn trend(environment: &Environment) -> Value {
    let mut whole = 1.0;
    let releases = releases(environment).into_iter().map(|Release { point, ratio, benchmarks }| {
        whole *= ratio.unwrap_or(1.0);
        json!({
            "point": links::point_id(&environment.points[point]),
            "tags": environment.points[point].tags,
            "committedAt": environment.points[point].committed_at,
            "change": ratio.map(change),
            "benchmarks": benchmarks,
            "sinceFirst": whole,
        })
    });
    json!({ "label": environment.to_string(), "releases": Vec::from_iter(releases) })
}

fn row(place: usize, environment: &Environment, series: &Series) -> Value {
    let standing = series.standing_changes();
    let shown = standing.first().copied().or(series.changes.iter().rfind(|it| it.confirmed));
    let change = shown.map(|change| {
        let state = change.state.map_or("improved".to_owned(), |state| state.to_string());
        json!({ "state": state, "size": change.size(series.metric), "more": standing.len().saturating_sub(1) })
    });
    let latest = series.values.last().filter(|_| series.coverage != Coverage::Failed);
    json!({
        "id": links::series_id(environment, &series.name, series.metric),
        "name": series.name,
        "link": links::benchmark(&series.name),
        "metric": series.metric.to_string(),
        "environment": place,
        "coverage": series.coverage,
        "latest": latest.map(|&value| series.metric.quantity(value)),
        "sparkline": sparkline(&series.values),
        "change": change,
    })
}

/// The last values, as distances from the top.
fn sparkline(values: &[f64]) -> Vec<u8> {
    let values = &values[values.len().saturating_sub(SPARKLINE_VALUES)..];
    let most = values.iter().copied().fold(f64::NEG_INFINITY, f64::max);
    let least = values.iter().copied().fold(most, f64::min);
    // At least 10% high, so that the eye does not take noise for a change.
    let height = (most - least).max(most * 0.1).max(f64::MIN_POSITIVE);
    let depth = |value: &f64| 0.5 - (value - least.midpoint(most)) / height;
    values.iter().map(|value| (depth(value) * SPARKLINE_HEIGHT).round() as u8).collect()
}
