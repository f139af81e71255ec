//! All that pages know of the history, apart from its values. `web/src/types.d.ts` describes it.

use benchgate_stats::judge::separate_runs::{self, Margins};
use benchgate_stats::reproduce::{self, OWN_TOOL};
use benchgate_stats::status::smallest_step_in_words;
use benchgate_stats::timeline::{Change, Environment, Point, Series, Shape, Timeline};
use serde_json::{Value, json};

use super::links;
use super::tiles::{self, Grid};

pub(super) fn of(timeline: &Timeline, grids: &[Grid], repository: Option<&str>) -> Value {
    let environments = timeline.environments.iter().zip(grids).map(|(environment, grid)| {
        json!({
            "label": environment.to_string(),
            "machine": environment.machine,
            "flags": reproduce::flags(environment),
            "versions": environment.versions,
            "points": Vec::from_iter(environment.points.iter().map(point)),
            "series": Vec::from_iter(environment.series.iter().map(|it| series(environment, it))),
            "tiles": grid,
        })
    });
    json!({
        "repository": repository,
        "margins": Margins::of(timeline),
        "tileSeries": tiles::SERIES,
        "tilePoints": tiles::POINTS,
        "environments": Vec::from_iter(environments),
    })
}

fn point(point: &Point) -> Value {
    let earlier = &point.commits[..point.commits.len().saturating_sub(1)];
    json!({
        "id": links::point_id(point),
        "runs": point.runs,
        "commit": point.commit,
        "rebasedFrom": point.rebased_from,
        "gone": point.gone,
        "earlierCommits": earlier,
        "moved": point.moved,
        "tags": point.tags,
        "measuredAt": point.measured_at,
        "committedAt": point.committed_at,
        "toolchain": point.toolchain,
        "tool": point.tool,
        "isImported": point.tool != OWN_TOOL,
        "reference": point.reference,
    })
}

fn series(environment: &Environment, series: &Series) -> Value {
    let points = |indices: &[usize]| Vec::from_iter(indices.iter().map(|&at| series.points[at]));
    json!({
        "id": links::series_id(environment, &series.name, series.metric),
        "name": series.name,
        "link": links::benchmark(&series.name),
        "metric": series.metric.to_string(),
        "unit": series.metric.unit(),
        "higherIsBetter": series.metric.higher_is_better(),
        "threshold": series.threshold,
        "floor": separate_runs::floor(series.metric),
        "coverage": series.coverage,
        "sensitivity": series.smallest_step.map(smallest_step_in_words),
        "restarts": points(&series.restarts),
        "unbridged": points(&series.unbridged),
        "changes": Vec::from_iter(series.changes.iter().map(|it| change(series, it))),
    })
}

fn change(series: &Series, change: &Change) -> Value {
    let note = match &change.accepted {
        Some(accepted) => {
            let until = accepted.expires.as_ref().map(|day| format!(" until {day}"));
            format!("Accepted{}: {}", until.unwrap_or_default(), accepted.reason)
        }
        None if change.state.is_none() && !change.confirmed => "Not yet confirmed.".to_owned(),
        None => String::new(),
    };
    let end = if change.shape == Shape::Drift { change.span.1 } else { change.index };
    json!({
        "state": change.state.map_or("improved".to_owned(), |state| state.to_string()),
        "size": change.size(series.metric),
        "before": change.before,
        "after": change.after,
        "previous": series.points[change.index - 1],
        "point": series.points[change.index],
        "end": series.points[end],
        "note": note,
    })
}
