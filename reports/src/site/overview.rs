//! The first page: findings by how pressing they are, and then every benchmark.

use std::collections::BTreeMap;

use askama::Template;
use benchgate_stats::timeline::{Environment, Finding, State, Timeline};

use super::links::Links;
use super::{Badge, Placed, chart, render, size};
use crate::Error;

/// Of a finding's benchmarks, commits and dependencies. The rest are a click away.
const MAX_LISTED: usize = 10;

#[derive(Template)]
#[template(path = "site/overview.html")]
struct Page<'a> {
    root: &'static str,
    links: &'a Links<'a>,
    environments: &'a [Environment],
    headline: String,
    tone: &'static str,
    benchmarks: usize,
    points: usize,
    findings: &'a [Finding],
    lines: Vec<Line<'a>>,
}

struct Line<'a> {
    name: &'a str,
    metric: String,
    environment: usize,
    latest: String,
    sparkline: String,
    /// Its most pressing change, or else its last.
    change: Option<(Badge, String)>,
}

pub(super) fn page(
    timeline: &Timeline,
    benchmarks: &BTreeMap<&str, Vec<Placed<'_>>>,
    links: &Links<'_>,
) -> Result<String, Error> {
    let open = timeline.findings.iter().filter(|finding| finding.state == State::Open).count();
    let (headline, tone) = match open {
        _ if benchmarks.is_empty() => ("The history is empty".to_owned(), "unconfirmed"),
        0 => ("No open finding".to_owned(), "improved"),
        1 => ("1 open finding".to_owned(), "open"),
        _ => (format!("{open} open findings"), "open"),
    };
    render(&Page {
        root: "",
        links,
        environments: &timeline.environments,
        headline,
        tone,
        benchmarks: benchmarks.len(),
        points: timeline.environments.iter().map(|environment| environment.points.len()).sum(),
        findings: &timeline.findings,
        lines: benchmarks.values().flatten().copied().map(line).collect::<Result<_, _>>()?,
    })
}

fn line((environment, series): Placed<'_>) -> Result<Line<'_>, Error> {
    let standing = series.changes.iter().rev().filter(|c| c.state.is_some_and(|s| !s.is_over()));
    let change =
        standing.min_by_key(|change| change.state).or(series.changes.iter().rfind(|c| c.confirmed));
    let failing = series.failures.last().map(|failure| &failure.0) > series.points.last();
    let latest = series.values.last().filter(|_| !failing);
    Ok(Line {
        name: &series.name,
        metric: series.metric.to_string(),
        environment,
        latest: latest
            .map_or_else(|| "✕ failed".to_owned(), |&value| series.metric.quantity(value)),
        sparkline: chart::sparkline(series)?,
        change: change.map(|change| (Badge(change.state), size(change))),
    })
}
