//! A series over its points, as inline SVG. The style sheet replaces these colours in the dark.

use std::ops::Range;

use askama::Template;
use benchgate_stats::timeline::{Change, Environment, Series, Shape, State};
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use super::links::Links;
use super::{Badge, render, size};
use crate::Error;

const INK: RGBColor = RGBColor(0x1f, 0x29, 0x37);
const FAINT: RGBColor = RGBColor(0xe5, 0xe7, 0xeb);
const LINE: RGBColor = RGBColor(0x00, 0x72, 0xb2);
const OPEN: RGBColor = RGBColor(0xb4, 0x23, 0x18);
const UNCONFIRMED: RGBColor = RGBColor(0x93, 0x37, 0x0d);
const BETTER: RGBColor = RGBColor(0x06, 0x76, 0x47);
const SETTLED: RGBColor = RGBColor(0x4b, 0x55, 0x63);
const FONT: (&str, u32) = ("sans-serif", 15);

const SIZE: (u32, u32) = (1080, 300);
const SPARKLINE: (u32, u32) = (160, 26);
/// How many of the latest values a sparkline shows.
const SPARKLINE_VALUES: usize = 80;
/// The labels of changes take turns on this many lines.
const LABEL_LINES: usize = 3;

type Failure = DrawingAreaErrorKind<std::io::Error>;

/// What plotters cannot draw: a link and a tooltip on each point.
#[derive(Template)]
#[template(path = "site/dots.html")]
struct Dots<'a> {
    dots: Vec<Dot<'a>>,
    radius: f64,
}

struct Dot<'a> {
    at: (i32, i32),
    link: &'a str,
    title: String,
    /// Drawn in place of a circle.
    symbol: Option<&'static str>,
}

/// The part of a series from the point `first` on.
pub(super) fn history(
    environment: &Environment,
    (environment_index, series): super::Placed<'_>,
    first: usize,
    links: &Links<'_>,
) -> Result<String, Error> {
    let mut svg = String::new();
    let link = |point| links.run(environment_index, point);
    let dots =
        draw(&mut svg, environment, series, first, link).map_err(|e| Error(e.to_string()))?;
    let radius = if environment.points.len() - first > 150 { 1.5 } else { 3.0 };
    svg.insert_str(svg.rfind("</svg>").unwrap_or(0), &render(&Dots { dots, radius })?);
    Ok(svg)
}

fn draw<'a>(
    svg: &mut String,
    environment: &Environment,
    series: &Series,
    first: usize,
    link: impl Fn(usize) -> &'a str,
) -> Result<Vec<Dot<'a>>, Failure> {
    let start = series.points.partition_point(|&point| (point as usize) < first);
    let place = |index: usize| f64::from(series.points[index]);
    let range = value_range(&series.values[start..]);
    // Ticks are round in the unit that they are shown in.
    let unit = match series.metric.unit() {
        "B" => 1024_f64.powf(range.end.max(1.0).log(1024.0).floor()),
        _ => 1.0,
    };
    let commit = |point: usize| environment.points[point].commit.as_ref().map_or("", |c| c.short());
    let x_label = |&x: &f64| match environment.points.get(x as usize) {
        Some(point) if x.fract() == 0.0 && point.commit.is_some() => {
            format!("{:.7}", commit(x as usize))
        }
        Some(point) if x.fract() == 0.0 => format!("{:.10}", point.measured_at),
        _ => String::new(),
    };

    let canvas = SVGBackend::with_string(svg, SIZE).into_drawing_area();
    let mut chart = ChartBuilder::on(&canvas)
        .margin(8)
        .margin_top(56)
        .margin_right(28)
        .x_label_area_size(28)
        .y_label_area_size(88)
        .build_cartesian_2d(
            first as f64 - 0.5..environment.points.len() as f64 - 0.5,
            range.start / unit..range.end / unit,
        )?;
    (chart.configure_mesh())
        .disable_x_mesh()
        .max_light_lines(0)
        .bold_line_style(FAINT)
        .axis_style(INK)
        .label_style(FONT.into_font().color(&INK))
        .x_labels(10)
        .y_labels(6)
        .x_label_formatter(&x_label)
        .y_label_formatter(&|&value| series.metric.quantity(value * unit))
        .draw()?;
    let pixel = |x: f64, value: f64| chart.backend_coord(&(x, value / unit));
    let (top, bottom) = (pixel(0.0, range.end).1, pixel(0.0, range.start).1);
    let label = |text: &str, x: i32, line: usize, colour: RGBColor| {
        let side = if x > SIZE.0 as i32 - 180 { HPos::Right } else { HPos::Left };
        let y = 2 + 17 * (line % LABEL_LINES) as i32;
        canvas.draw(&PathElement::new([(x, y), (x, bottom)], colour))?;
        let style = FONT.into_font().color(&colour).pos(Pos::new(side, VPos::Top));
        canvas.draw_text(
            text,
            &style,
            (if matches!(side, HPos::Left) { x + 5 } else { x - 5 }, y + 2),
        )
    };

    let border = |index: usize| pixel(place(index) - 0.5, range.end).0;
    let shown = |change: &&Change| {
        change.index >= start.max(1) || change.shape == Shape::Drift && change.span.1 > start
    };
    let mut lines = 0..;
    for (change, line) in series.changes.iter().filter(shown).zip(&mut lines) {
        let (x, badge) = (border(change.index.max(start)), Badge(change.state));
        if change.shape == Shape::Drift {
            let band = [(x, top), (border(change.span.1), bottom)];
            canvas.draw(&Rectangle::new(band, colour(change).mix(0.1).filled()))?;
        }
        label(
            &format!("{} {} {}", badge.symbol(), size(change), badge.word()),
            x,
            line,
            colour(change),
        )?;
    }
    for (&restart, line) in series.restarts.iter().filter(|&&index| index >= start).zip(lines) {
        label("new workload", border(restart), line, SETTLED)?;
    }
    let at = |index: usize| pixel(place(index), series.values[index]);
    canvas.draw(&PathElement::new(
        (start..series.values.len()).map(at).collect::<Vec<_>>(),
        LINE.mix(0.5),
    ))?;
    canvas.present()?;

    let mut dots = Vec::new();
    for point in (first..environment.points.len())
        .filter(|&point| !environment.points[point].moved.is_empty())
    {
        let moved = &environment.points[point].moved;
        let mut names: Vec<_> = moved.iter().take(3).map(ToString::to_string).collect();
        names.extend((moved.len() > 3).then(|| format!("and {} more", moved.len() - 3)));
        let at = (pixel(point as f64, range.start).0, bottom - 3);
        dots.push(Dot { at, link: link(point), title: names.join("\n"), symbol: Some("◆") });
    }
    for point in series.failures.iter().map(|failure| failure.0 as usize).filter(|&p| p >= first) {
        let (at, title) =
            ((pixel(point as f64, range.end).0, top + 12), format!("{} failed", commit(point)));
        dots.push(Dot { at, link: link(point), title, symbol: Some("✕") });
    }
    for index in start..series.values.len() {
        let point = series.points[index] as usize;
        let title = format!("{} {}", commit(point), series.metric.quantity(series.values[index]));
        dots.push(Dot { at: at(index), link: link(point), title, symbol: None });
    }
    Ok(dots)
}

fn colour(change: &Change) -> RGBColor {
    match change.state {
        Some(State::Open) => OPEN,
        Some(State::Unconfirmed) => UNCONFIRMED,
        Some(State::Accepted | State::Recovered | State::Retired) => SETTLED,
        None => BETTER,
    }
}

/// At least 10% wide, so that the eye does not take noise for a change.
fn value_range(values: &[f64]) -> Range<f64> {
    let ends = values.iter().map(|&v| (v, v)).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)));
    let (least, most) = ends.filter(|ends| ends.1 > 1e-200 && ends.1 < 1e200).unwrap_or((0.0, 1.0));
    let room = ((most - least) * 0.15).max(most * 0.05);
    (least - room).max(0.0)..most + room
}

pub(super) fn sparkline(series: &Series) -> Result<String, Error> {
    let values = &series.values[series.values.len().saturating_sub(SPARKLINE_VALUES)..];
    let range = value_range(values);
    let at = |(index, value): (usize, &f64)| {
        let x = index as f64 / (values.len().max(2) - 1) as f64 * f64::from(SPARKLINE.0 - 1);
        let y = ((range.end - value) / (range.end - range.start)).clamp(0.0, 1.0);
        (x as i32, (y * f64::from(SPARKLINE.1)) as i32)
    };
    let mut svg = String::new();
    let canvas = SVGBackend::with_string(&mut svg, SPARKLINE).into_drawing_area();
    let line = PathElement::new(values.iter().enumerate().map(at).collect::<Vec<_>>(), LINE);
    canvas.draw(&line).and_then(|()| canvas.present()).map_err(|error| Error(error.to_string()))?;
    drop(canvas);
    Ok(svg)
}
