//! One point: its commit, what moved, how it was measured, and every result.

use askama::Template;
use benchgate_stats::change;
use benchgate_stats::timeline::{Environment, Point, Series};

use super::links::Links;
use super::{Badge, render, size};
use crate::Error;

#[derive(Template)]
#[template(path = "site/run.html")]
struct Page<'a> {
    root: &'static str,
    links: &'a Links<'a>,
    environment: &'a Environment,
    point: &'a Point,
    earlier: Option<&'a str>,
    later: Option<&'a str>,
    lines: Vec<Line<'a>>,
}

struct Line<'a> {
    series: &'a Series,
    value: String,
    /// Against the value before, or why there is no value.
    note: String,
    change: Option<(Badge, String)>,
}

pub(super) fn pages(
    environment: &Environment,
    environment_index: usize,
    links: &Links<'_>,
    save: &mut impl FnMut(&str, &str) -> Result<(), Error>,
) -> Result<(), Error> {
    let link = |point: usize| links.run(environment_index, point);
    // How far each series has come.
    let mut cursors = vec![0; environment.series.len()];
    for (index, point) in environment.points.iter().enumerate() {
        let lines = environment
            .series
            .iter()
            .zip(&mut cursors)
            .filter_map(|(s, at)| line(s, index as u32, at));
        let mut lines: Vec<_> = lines.collect();
        lines.sort_by_key(|line| line.change.is_none());
        let earlier = index.checked_sub(1).map(link);
        let later = (index + 1 < environment.points.len()).then(|| link(index + 1));
        save(
            link(index),
            &render(&Page { root: "../", links, environment, point, earlier, later, lines })?,
        )?;
    }
    Ok(())
}

fn line<'a>(series: &'a Series, point: u32, cursor: &mut usize) -> Option<Line<'a>> {
    if series.points.get(*cursor) != Some(&point) {
        let failure = series.failures.binary_search_by_key(&point, |failure| failure.0).ok()?;
        let note = series.failures[failure].1.clone();
        return Some(Line { series, value: "✕ failed".to_owned(), note, change: None });
    }
    let index = std::mem::replace(cursor, *cursor + 1);
    let value = series.values[index];
    let before = index.checked_sub(1).map(|before| series.values[before]).filter(|&v| v > 0.0);
    let found = series.changes.iter().find(|change| change.index == index);
    Some(Line {
        series,
        value: series.metric.quantity(value),
        note: match series.restarts.binary_search(&index) {
            Ok(_) => "new workload".to_owned(),
            Err(_) => before.map(|before| change(value / before)).unwrap_or_default(),
        },
        change: found.map(|change| (Badge(change.state), size(change))),
    })
}
