//! The findings as text and as JSON.

use crate::github::Synced;
use benchgate_history::import::series::Origin;
use benchgate_stats::status::Kind;
use benchgate_stats::timeline::{Change, Environment, Finding, Series, Shape, State, Timeline};
use benchgate_stats::{FORMAT_VERSION, visible};
use serde_json::{Value, json};

/// Of a finding's benchmarks, commits and dependencies. The JSON has them all.
const MAX_LISTED: usize = 10;

/// Without the characters by which a name could steer the terminal.
pub(crate) fn printable(text: &str) -> String {
    visible(text).replace(char::is_control, " ")
}

pub(super) fn text(timeline: &Timeline) -> String {
    let standing = timeline.findings.iter().filter(|finding| !finding.state.is_over());
    let findings: String = standing.map(|finding| paragraph(timeline, finding)).collect();
    let tally =
        [State::Open, State::Unconfirmed, State::Accepted, State::Recovered, State::Retired].map(
            |state| {
                format!("{} {state}", timeline.findings.iter().filter(|f| f.state == state).count())
            },
        );
    let series = || timeline.environments.iter().flat_map(|environment| &environment.series);
    let changes = series().flat_map(|series| &series.changes);
    let improvements = changes.filter(|change| change.confirmed && change.state.is_none()).count();
    let longest = series().map(|series| series.values.len()).max().unwrap_or(0);
    // The findings have been listed, and whoever gives a filter knows of it.
    let is_news = |kind| !matches!(kind, Kind::Open | Kind::Unconfirmed | Kind::Filtered);
    let concerns = timeline.concerns.iter().filter(|concern| is_news(concern.kind));
    let notes = concerns.map(|concern| format!("{}. {}", concern.headline, concern.detail));
    let notes: String = notes.chain(timeline.note_on_young_series()).map(|it| it + "\n").collect();
    format!(
        "{findings}{notes}Findings: {}. Improvements: {improvements}. Series: {}, of up to {longest} points.",
        tally.join(", "),
        series().count()
    )
}

fn paragraph(timeline: &Timeline, finding: &Finding) -> String {
    let mut text = format!("{}: {}\n", finding.state, printable(&finding.title()));
    let mut list = |label: &str, items: Vec<String>| {
        let more = items.len().saturating_sub(MAX_LISTED);
        let shown = items
            .into_iter()
            .take(MAX_LISTED)
            .chain((more > 0).then(|| format!("and {more} more")));
        for (item, label) in shown.zip([label].into_iter().chain(std::iter::repeat(""))) {
            text += &format!("  {label:14}{}\n", printable(item.trim_end()));
        }
    };
    let benchmarks = finding.benchmarks.iter().map(|each| {
        let state = (each.state != finding.state).then(|| each.state.to_string());
        let note = each.acceptance().or(state).map(|note| format!(" ({note})")).unwrap_or_default();
        format!("{} {}: {}{note}", each.name, each.metric, each.size())
    });
    list("benchmarks", benchmarks.collect());
    match &finding.bad {
        Some(id) if finding.code_stood_still() => {
            list("commits", vec![format!("none: the code stood still at {id:.10}")])
        }
        Some(_) => list(
            "commits",
            finding.commits.iter().map(|c| format!("{} {}", c.short(), c.summary)).collect(),
        ),
        None => {
            list("between", vec![format!("points {} and {}", finding.points.0, finding.points.1)])
        }
    }
    list("dependencies", finding.dependencies.iter().map(ToString::to_string).collect());
    list(
        "measured on",
        Vec::from_iter(
            Some(timeline.environments[finding.environment].to_string()).filter(|l| !l.is_empty()),
        ),
    );
    list("beware", Vec::from_iter(finding.caveat.clone()));
    list("next", Vec::from_iter(finding.next.clone()));
    text + "\n"
}

/// Series from a file keep its order, and their indices count its nulls.
pub(super) fn json(
    timeline: &Timeline,
    origins: Option<&[Origin]>,
    issues: Option<Synced>,
) -> Value {
    let environments = &timeline.environments;
    let series: Vec<_> = match origins {
        Some(origins) => (origins.iter())
            .map(|o| {
                series(
                    &environments[o.environment],
                    &environments[o.environment].series[o.series],
                    |index| o.places[index],
                )
            })
            .collect(),
        None => (environments.iter())
            .flat_map(|environment| {
                environment.series.iter().map(|each| series(environment, each, |index| index))
            })
            .collect(),
    };
    let finding = |finding: &Finding| {
        let mut object = json!(finding);
        object["machine"] = json!(environments[finding.environment].machine);
        object["settings"] = json!(environments[finding.environment].settings);
        object
    };
    let findings: Vec<_> = timeline.findings.iter().map(finding).collect();
    json!({
        "format": FORMAT_VERSION,
        "series": series,
        "findings": findings,
        "concerns": timeline.concerns,
        "issues": issues,
    })
}

fn series(environment: &Environment, series: &Series, place: impl Fn(usize) -> usize) -> Value {
    let change = |change: &Change| {
        let commit = &environment.points[series.points[change.index] as usize].commit;
        json!({
            "index": place(change.index),
            "span": [place(change.span.0), place(change.span.1)],
            "commit": commit.as_ref().map(|commit| &commit.id),
            "ratio": change.ratio,
            "before": change.before,
            "after": change.after,
            "state": change.state,
        })
    };
    let those = |shape, confirmed| {
        let wanted = |change: &&Change| (change.shape, change.confirmed) == (shape, confirmed);
        series.changes.iter().filter(wanted).map(change).collect::<Vec<_>>()
    };
    json!({
        "name": series.name,
        "metric": series.metric,
        "machine": environment.machine,
        "settings": environment.settings,
        "points": series.values.len(),
        "coverage": series.coverage,
        "smallest_step": series.smallest_step,
        "changes": those(Shape::Step, true),
        "unconfirmed": those(Shape::Step, false),
        "drifts": those(Shape::Drift, true),
    })
}
