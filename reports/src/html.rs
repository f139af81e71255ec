//! The report of one comparison, as a single page that needs no network.

use std::collections::BTreeSet;

use askama::Template;
use benchgate_stats::decision::{Decided, Decision, Outcome};
use benchgate_stats::{Comparison, Metric, Row, Sampling, Subject, Verdict, percent, visible};

use crate::charts::{self, Scale};
use crate::families::{self, Family};
use crate::{Error, profile, reported};

/// With fewer, a change of 1% may not follow from the two values beside it.
const DIGITS: usize = 4;

/// Renders the whole page. Names and messages stay text, whatever they hold.
pub fn html(result: &Decided) -> Result<String, Error> {
    let comparison = &result.comparison;
    let metrics = BTreeSet::from_iter(comparison.results.iter().map(|row| row.metric));
    let sections = metrics.into_iter().map(|metric| section(comparison, metric));
    let mut sections = sections.collect::<Result<Vec<_>, _>>()?;
    sections.sort_by_key(|section| std::cmp::Reverse(section.lines[0].row.outcome));
    let is_open = result.policy.gate.is_none()
        && (comparison.has(Verdict::Inconclusive) || !comparison.compared_anything());
    let page = Page {
        comparison,
        decision: &result.decision,
        sides: [("A, old", &comparison.a), ("B, new", &comparison.b)],
        date: comparison.date.as_ref().map(|it| it.replace('T', " ").replace('Z', " UTC")),
        tone: match result.decision.outcome {
            Outcome::Failure | Outcome::Regression => "bad",
            Outcome::Pass if !is_open => "good",
            Outcome::Pass | Outcome::Inconclusive => "unsure",
        },
        confidence: percent(comparison.method.confidence),
        false_alarm_rate: percent(comparison.method.false_alarm_rate),
        sections,
        has_samples: comparison.results.iter().any(|row| !row.samples.is_empty()),
        reporting: comparison.results.iter().filter(|row| !row.reported.is_empty()).collect(),
        profiles: profiles(comparison)?,
    };
    page.render().map(|page| visible(&page)).map_err(|error| Error(error.to_string()))
}

#[derive(Template)]
#[template(path = "comparison.html")]
struct Page<'a> {
    comparison: &'a Comparison,
    decision: &'a Decision,
    sides: [(&'static str, &'a Subject); 2],
    date: Option<String>,
    tone: &'static str,
    confidence: String,
    false_alarm_rate: String,
    sections: Vec<Section<'a>>,
    has_samples: bool,
    /// The benchmarks with metrics of their own.
    reporting: Vec<&'a Row>,
    profiles: Vec<Profiled<'a>>,
}

struct Profiled<'a> {
    name: &'a str,
    functions: Vec<profile::Line<'a>>,
    flame_graph: String,
}

struct Section<'a> {
    title: String,
    /// The words for the left and the right of the axis.
    directions: [&'static str; 2],
    tally: String,
    /// The thresholds of its rows, in words.
    threshold: String,
    axis: String,
    /// The worst first. Never empty.
    lines: Vec<Line<'a>>,
    /// How many of them are not folded away.
    unfolded: usize,
    families: Vec<FamilyCharts>,
}

struct FamilyCharts {
    name: String,
    members: usize,
    /// That of its worst member.
    verdict: Verdict,
    changes: String,
    values: String,
}

struct Line<'a> {
    row: &'a Row,
    /// Its place in the results, since a name is no safe anchor.
    id: usize,
    symbol: &'static str,
    figures: Option<Figures>,
}

struct Figures {
    a: String,
    b: String,
    change: String,
    interval: String,
    rates: Option<[String; 2]>,
    interval_chart: String,
    ratio_chart: String,
    value_chart: String,
}

fn profiles(comparison: &Comparison) -> Result<Vec<Profiled<'_>>, Error> {
    const MOST_FUNCTIONS: usize = 15;
    let profiled = comparison.profiles.iter().map(|profile| {
        Ok(Profiled {
            name: &profile.name,
            functions: profile::lines(profile, MOST_FUNCTIONS),
            flame_graph: profile::flame_graph(profile)?,
        })
    });
    profiled.collect()
}

fn section(comparison: &Comparison, metric: Metric) -> Result<Section<'_>, Error> {
    let mut rows: Vec<_> = comparison.results.iter().enumerate().collect();
    rows.retain(|(_, row)| row.metric == metric);
    rows.sort_by(|(_, a), (_, b)| a.worst_first(b));
    let is_folded = |row: &Row| row.verdict == Verdict::Unchanged && row.outcome == Outcome::Pass;
    let unfolded = rows.partition_point(|(_, row)| !is_folded(row));
    let mut families = families::of(&Vec::from_iter(rows.iter().map(|&(_, row)| row)));
    families.retain(|family| metric == Metric::Time || !is_folded(family.worst()));
    let estimates: Vec<_> = rows.iter().filter_map(|(_, row)| row.estimate).collect();
    let scale = Scale::fitting(&estimates);
    let thresholds = || estimates.iter().map(|estimate| estimate.threshold);
    let threshold = match thresholds().reduce(f64::min) {
        None => String::new(),
        Some(least) if metric != Metric::PeakMemory && thresholds().all(|t| t == least) => {
            format!("the threshold of {}", percent(least))
        }
        Some(_) if metric != Metric::PeakMemory => "each benchmark's threshold".to_owned(),
        Some(_) => "the threshold, which is wider where little memory is used".to_owned(),
    };
    let lines = rows.into_iter().map(|(id, row)| line(id, row, scale));
    Ok(Section {
        title: metric.title(),
        directions: metric.directions(),
        tally: comparison.tally(metric).unwrap_or_default(),
        unfolded,
        families: families.iter().map(family_charts).collect::<Result<_, _>>()?,
        threshold,
        axis: scale.axis()?,
        lines: lines.collect::<Result<_, _>>()?,
    })
}

fn family_charts(family: &Family<'_>) -> Result<FamilyCharts, Error> {
    Ok(FamilyCharts {
        name: family.name.clone(),
        members: family.members.len(),
        verdict: family.worst().verdict,
        changes: charts::family_changes(family)?,
        values: charts::family_values(family)?,
    })
}

fn line(id: usize, row: &Row, scale: Scale) -> Result<Line<'_>, Error> {
    let has_samples = !row.samples.is_empty();
    let figures =
        row.estimate.zip(row.figures(DIGITS)).map(|(estimate, [a, b, change, interval])| {
            Ok(Figures {
                a,
                b,
                change,
                interval,
                rates: row.rates(DIGITS),
                interval_chart: scale.interval(&estimate)?,
                ratio_chart: if has_samples {
                    charts::ratios(row, &estimate)?
                } else {
                    String::new()
                },
                value_chart: if has_samples { charts::values(row)? } else { String::new() },
            })
        });
    Ok(Line {
        row,
        id,
        symbol: match row.verdict {
            Verdict::WrongAnswer | Verdict::Failed => "✕",
            Verdict::Regressed | Verdict::Accepted => "▲",
            Verdict::Improved => "▼",
            Verdict::Inconclusive => "?",
            Verdict::Unchanged => "=",
            Verdict::WorkloadChanged | Verdict::Missing | Verdict::Skipped => "–",
        },
        figures: figures.transpose()?,
    })
}
