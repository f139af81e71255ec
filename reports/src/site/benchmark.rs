//! One benchmark: a chart and a list of changes for each of its metrics and environments.

use askama::Template;
use benchgate_stats::timeline::{Change, Environment, Point, Series, Timeline};

use super::links::Links;
use super::{Badge, Placed, chart, render, size};
use crate::Error;

/// A longer history gets a second chart of this many points, far enough apart to click.
const RECENT: usize = 80;

#[derive(Template)]
#[template(path = "site/benchmark.html")]
struct Page<'a> {
    root: &'static str,
    links: &'a Links<'a>,
    name: &'a str,
    sections: Vec<Section<'a>>,
}

struct Section<'a> {
    environment: &'a Environment,
    series: &'a Series,
    whole: String,
    recent: Option<String>,
    /// The newest first.
    lines: Vec<Line<'a>>,
}

struct Line<'a> {
    change: &'a Change,
    badge: Badge,
    size: String,
    levels: String,
    point: &'a Point,
    link: &'a str,
}

pub(super) fn page<'a>(
    timeline: &'a Timeline,
    name: &'a str,
    series: &[Placed<'a>],
    links: &'a Links<'a>,
) -> Result<String, Error> {
    let section = |&(index, series): &Placed<'a>| {
        let environment = &timeline.environments[index];
        let chart = |first| chart::history(environment, (index, series), first, links);
        let line = |change: &'a Change| {
            let point = series.points[change.index] as usize;
            Line {
                change,
                badge: Badge(change.state),
                size: size(change),
                levels: [change.before, change.after]
                    .map(|v| series.metric.quantity(v))
                    .join(" to "),
                point: &environment.points[point],
                link: links.run(index, point),
            }
        };
        let long = environment.points.len() > 2 * RECENT;
        Ok(Section {
            environment,
            series,
            whole: chart(0)?,
            recent: long.then(|| chart(environment.points.len() - RECENT)).transpose()?,
            lines: series.changes.iter().rev().map(line).collect(),
        })
    };
    let sections = series.iter().map(section).collect::<Result<_, Error>>()?;
    render(&Page { root: "../", links, name, sections })
}
