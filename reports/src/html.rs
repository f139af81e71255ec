//! The report of one comparison, as a single page that needs no network.

use askama::Template;
use benchgate_stats::decision::{Decided, Decision, Outcome};
use benchgate_stats::{Comparison, Metric, Row, Sampling, Subject, Verdict, change, percent};

use crate::charts::{self, Scale};
use crate::{Error, profile, reported};

/// Renders the whole page. Names and messages stay text, whatever they hold.
pub fn html(result: &Decided) -> Result<String, Error> {
    let comparison = &result.comparison;
    let sections = (Metric::measurable().into_iter())
        .filter_map(|metric| Some(section(comparison, metric, comparison.tally(metric)?)))
        .collect::<Result<_, _>>()?;
    let is_open = result.policy.gate.is_none()
        && (comparison.has(Verdict::Inconclusive) || !comparison.compared_anything());
    let page = Page {
        comparison,
        decision: &result.decision,
        sides: [("A, old", &comparison.a), ("B, new", &comparison.b)],
        tone: match result.decision.outcome {
            Outcome::Failure | Outcome::Regression => "bad",
            Outcome::Pass if !is_open => "good",
            Outcome::Pass | Outcome::Inconclusive => "open",
        },
        confidence: percent(comparison.method.confidence),
        false_alarm_rate: percent(comparison.method.false_alarm_rate),
        sections,
        reporting: comparison.results.iter().filter(|row| !row.reported.is_empty()).collect(),
        profiles: profiles(comparison)?,
    };
    page.render().map_err(|error| Error(error.to_string()))
}

#[derive(Template)]
#[template(path = "comparison.html")]
struct Page<'a> {
    comparison: &'a Comparison,
    decision: &'a Decision,
    sides: [(&'static str, &'a Subject); 2],
    tone: &'static str,
    confidence: String,
    false_alarm_rate: String,
    sections: Vec<Section<'a>>,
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
    lines: Vec<Line<'a>>,
}

struct Line<'a> {
    row: &'a Row,
    /// Its place in the results, since a name is no safe anchor.
    id: usize,
    symbol: &'static str,
    /// Whether its samples are shown without a click.
    open: bool,
    figures: Option<Figures>,
}

struct Figures {
    a: String,
    b: String,
    change: String,
    interval: String,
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

fn section<'a>(
    comparison: &'a Comparison,
    metric: Metric,
    tally: String,
) -> Result<Section<'a>, Error> {
    let mut rows: Vec<_> = comparison.results.iter().enumerate().collect();
    rows.retain(|(_, row)| row.metric == metric);
    rows.sort_by_key(|(_, row)| (std::cmp::Reverse(row.outcome), row.verdict));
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
        directions: if metric == Metric::Time { ["faster", "slower"] } else { ["less", "more"] },
        tally,
        threshold,
        axis: scale.axis()?,
        lines: lines.collect::<Result<_, _>>()?,
    })
}

fn line(id: usize, row: &Row, scale: Scale) -> Result<Line<'_>, Error> {
    let has_samples = !row.samples.is_empty();
    let figures = row.estimate.map(|estimate| {
        Ok(Figures {
            a: row.metric.quantity(estimate.a),
            b: row.metric.quantity(estimate.b),
            change: change(estimate.ratio),
            interval: format!("{} to {}", change(estimate.low), change(estimate.high)),
            interval_chart: scale.interval(&estimate)?,
            ratio_chart: if has_samples { charts::ratios(row, &estimate)? } else { String::new() },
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
        open: matches!(row.verdict, Verdict::Regressed | Verdict::Improved),
        figures: figures.transpose()?,
    })
}
