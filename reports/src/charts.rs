//! Inline SVG charts. Only numbers and fixed words are drawn, never a name, and
//! the browser lays the text out, so no font is needed here. The style sheet replaces
//! these colours in the dark.

use benchgate_stats::{Estimate, Metric, Row, Sample, change};
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};

use crate::Error;
use crate::families::{Family, Member};

const INK: RGBColor = RGBColor(0x1f, 0x29, 0x37);
const FAINT: RGBColor = RGBColor(0xe5, 0xe7, 0xeb);
const BAND: RGBColor = RGBColor(0xdb, 0xe7, 0xf3);
// Okabe and Ito's blue and vermilion, which most colour-blind readers tell apart.
const SIDE_A: RGBColor = RGBColor(0x00, 0x72, 0xb2);
const SIDE_B: RGBColor = RGBColor(0xd5, 0x5e, 0x00);
const FONT: (&str, u32) = ("sans-serif", 15);

const STRIP: (u32, u32) = (300, 26);
/// Room at each end of a strip for half a label.
const STRIP_MARGIN: f64 = 24.0;
const PLOT: (u32, u32) = (500, 230);

type Canvas<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Drawn = Result<(), DrawingAreaErrorKind<std::io::Error>>;

fn svg(size: (u32, u32), draw: impl FnOnce(&Canvas<'_>) -> Drawn) -> Result<String, Error> {
    let mut text = String::new();
    let canvas = SVGBackend::with_string(&mut text, size).into_drawing_area();
    (draw(&canvas).and_then(|()| canvas.present())).map_err(|error| Error(error.to_string()))?;
    drop(canvas);
    Ok(text)
}

/// The logarithmic axis that a table's intervals share, centred on no change.
#[derive(Clone, Copy)]
pub(crate) struct Scale {
    /// The logarithm of the ratio at the right end.
    reach: f64,
}

impl Scale {
    /// Wide enough for the intervals, but never so wide that the threshold
    /// vanishes beside one huge change. What lies beyond gets an arrow.
    pub(crate) fn fitting(estimates: &[Estimate]) -> Self {
        let thresholds = estimates.iter().map(|e| e.threshold.ln_1p());
        let threshold = thresholds.fold(2_f64.ln(), f64::min);
        let ends = estimates.iter().flat_map(|e| [e.low, e.ratio, e.high]);
        let furthest = ends.map(|end| end.ln().abs()).fold(0.0, f64::max);
        Self { reach: (furthest * 1.1).min(threshold * 10.0).max(threshold * 2.5) }
    }

    fn x(self, ratio: f64) -> i32 {
        let half = f64::from(STRIP.0) / 2.0;
        (half + (ratio.ln() / self.reach).clamp(-1.0, 1.0) * (half - STRIP_MARGIN)).round() as i32
    }

    /// The labels above a column of [`interval`](Self::interval)s.
    pub(crate) fn axis(self) -> Result<String, Error> {
        let style = (FONT.into_font().color(&INK)).pos(Pos::new(HPos::Center, VPos::Top));
        let step = round_down(-(-self.reach).exp_m1());
        svg(STRIP, |canvas| {
            for ratio in [1.0 - step, 1.0, 1.0 + step] {
                let (x, bottom) = (self.x(ratio), STRIP.1 as i32);
                canvas.draw_text(&tick(ratio), &style, (x, 4))?;
                canvas.draw(&PathElement::new([(x, bottom - 6), (x, bottom)], INK))?;
            }
            Ok(())
        })
    }

    /// A ratio and its interval, over the band of changes that do not matter.
    pub(crate) fn interval(self, estimate: &Estimate) -> Result<String, Error> {
        let (height, y) = (STRIP.1 as i32, STRIP.1 as i32 / 2);
        let limit = 1.0 + estimate.threshold;
        // An absent interval is NaN, which these drop.
        let ends = [estimate.low.min(estimate.ratio), estimate.high.max(estimate.ratio)];
        let [left, right, one, low, high] =
            [1.0 / limit, limit, 1.0, ends[0], ends[1]].map(|ratio| self.x(ratio));
        svg(STRIP, |canvas| {
            canvas.draw(&Rectangle::new([(left, 0), (right, height)], BAND.filled()))?;
            canvas.draw(&PathElement::new([(one, 0), (one, height)], INK.mix(0.45)))?;
            canvas.draw(&PathElement::new([(low, y), (high, y)], INK.stroke_width(2)))?;
            for (x, end, outward) in [(low, ends[0], -9), (high, ends[1], 9)] {
                if end.ln() * f64::from(outward) / 9.0 > self.reach {
                    let arrow = [(x, y - 6), (x + outward, y), (x, y + 6)];
                    canvas.draw(&Polygon::new(arrow, INK.filled()))?;
                }
            }
            if estimate.ratio.ln().abs() <= self.reach {
                canvas.draw(&Circle::new((self.x(estimate.ratio), y), 4, INK.filled()))?;
            }
            Ok(())
        })
    }
}

/// Each pair's ratio, against the threshold and the estimate.
pub(crate) fn ratios(row: &Row, estimate: &Estimate) -> Result<String, Error> {
    let limit = 1.0 + estimate.threshold;
    let ratios = || row.samples.iter().map(|sample| sample.ratio);
    // Memory's floor can make a threshold huge, which would flatten the samples.
    let shown = limit.min(1.5);
    let range = padded(ratios().chain([1.0 / shown, shown]).map(|ratio| ratio - 1.0));
    let within = |ratio: f64| (ratio - 1.0).clamp(range.start, range.end);
    let end = row.samples.len() as f64 + 0.5;
    svg(PLOT, |canvas| {
        let mut chart =
            plot(canvas, Across::pairs(row), range.clone(), &|change| tick(1.0 + change))?;
        let band = [(0.5, within(1.0 / limit)), (end, within(limit))];
        chart.draw_series([Rectangle::new(band, BAND.mix(0.8).filled())])?;
        let level =
            |ratio, style| PathElement::new([(0.5, ratio - 1.0), (end, ratio - 1.0)], style);
        let lines = [(1.0, INK.mix(0.45).into()), (estimate.ratio, INK.stroke_width(2))];
        chart.draw_series(lines.map(|(ratio, style)| level(ratio, style)))?;
        let dots = points(row, |sample| sample.ratio - 1.0);
        chart.draw_series(dots.map(|at| Circle::new(at, 3, INK.filled())))?;
        Ok(())
    })
}

/// Each pair's own values: A as rings and B as crosses.
pub(crate) fn values(row: &Row) -> Result<String, Error> {
    let values = || row.samples.iter().flat_map(|sample| [sample.a, sample.b]);
    // From zero, so that the eye does not take a small gap for a large one.
    let top = values().fold(0.0, f64::max) * 1.1;
    // Ticks are round in the unit that they are shown in.
    let unit = match row.metric {
        Metric::PeakMemory => 1024_f64.powf(top.max(1.0).log(1024.0).floor()),
        _ => 1.0,
    };
    let range = 0.0..if top > 0.0 { top / unit } else { 5.0 };
    let label = |&value: &f64| match value {
        0.0 => "0".to_owned(),
        _ => row.metric.quantity(value * unit),
    };
    svg(PLOT, |canvas| {
        let mut chart = plot(canvas, Across::pairs(row), range, &label)?;
        let (a, b) = (points(row, |s| s.a / unit), points(row, |s| s.b / unit));
        chart.draw_series(a.map(|at| Circle::new(at, 5, SIDE_A.stroke_width(2))))?;
        chart.draw_series(b.map(|at| Cross::new(at, 4, SIDE_B.stroke_width(2))))?;
        Ok(())
    })
}

/// B's change from A at each parameter, with its interval.
pub(crate) fn family_changes(family: &Family<'_>) -> Result<String, Error> {
    let estimates = || family.members.iter().map(|member| member.estimate).zip(1..);
    let limit = 1.0 + estimates().map(|(it, _)| it.threshold).fold(0.5, f64::min);
    // An absent interval is NaN, which these drop.
    let ends = |it: Estimate| [it.low.min(it.ratio), it.high.max(it.ratio)].map(f64::ln);
    let range = padded(estimates().flat_map(|(it, _)| ends(it)).chain([limit.ln(), -limit.ln()]));
    let end = family.members.len() as f64 + 0.5;
    svg(PLOT, |canvas| {
        let mut chart = plot(canvas, Across::parameters(family), range, &|log| tick(log.exp()))?;
        let band = [(0.5, -limit.ln()), (end, limit.ln())];
        chart.draw_series([Rectangle::new(band, BAND.mix(0.8).filled())])?;
        chart.draw_series([PathElement::new([(0.5, 0.0), (end, 0.0)], INK.mix(0.45))])?;
        let interval = |(it, x)| ends(it).map(|end| (f64::from(x), end));
        chart.draw_series(
            estimates().map(|it| PathElement::new(interval(it), INK.stroke_width(2))),
        )?;
        let dot = |(it, x): (Estimate, i32)| (f64::from(x), it.ratio.ln());
        chart.draw_series(estimates().map(|it| Circle::new(dot(it), 4, INK.filled())))?;
        Ok(())
    })
}

/// A's and B's value at each parameter, on a logarithmic scale.
pub(crate) fn family_values(family: &Family<'_>) -> Result<String, Error> {
    let logs = |value: fn(&Member<'_>) -> f64| {
        let values = (1..).map(f64::from).zip(family.members.iter().map(value));
        Vec::from_iter(
            values.filter(|(_, value)| *value > 0.0).map(|(x, value)| (x, value.log10())),
        )
    };
    let (a, b) = (logs(|member| member.estimate.a), logs(|member| member.estimate.b));
    let all = || a.iter().chain(&b).map(|point| point.1);
    let least = all().reduce(f64::min).unwrap_or(0.0);
    let range = least - 0.2..all().fold(least, f64::max) + 0.2;
    let label = |log: &f64| family.worst().metric.quantity(10_f64.powf(*log));
    svg(PLOT, |canvas| {
        let mut chart = plot(canvas, Across::parameters(family), range, &label)?;
        chart.draw_series([PathElement::new(&a[..], SIDE_A), PathElement::new(&b[..], SIDE_B)])?;
        chart.draw_series(a.iter().map(|&at| Circle::new(at, 5, SIDE_A.stroke_width(2))))?;
        chart.draw_series(b.iter().map(|&at| Cross::new(at, 4, SIDE_B.stroke_width(2))))?;
        Ok(())
    })
}

/// What lies along the bottom of a chart, at 1, 2, 3 and so on.
struct Across {
    title: &'static str,
    labels: Vec<u64>,
}

impl Across {
    fn pairs(row: &Row) -> Self {
        Self { title: "pair of processes", labels: (1..=row.samples.len() as u64).collect() }
    }

    fn parameters(family: &Family<'_>) -> Self {
        Self { title: "parameter", labels: family.members.iter().map(|it| it.parameter).collect() }
    }

    fn label(&self, x: f64) -> String {
        let label = self.labels.get((x.round() as usize).wrapping_sub(1));
        label.filter(|_| (x - x.round()).abs() < 1e-6).map(u64::to_string).unwrap_or_default()
    }
}

type Axis = plotters::coord::types::RangedCoordf64;

/// Empty axes.
fn plot<'a, 'b>(
    canvas: &'a Canvas<'b>,
    across: Across,
    range: std::ops::Range<f64>,
    label: &dyn Fn(&f64) -> String,
) -> Result<
    ChartContext<'a, SVGBackend<'b>, Cartesian2d<Axis, Axis>>,
    DrawingAreaErrorKind<std::io::Error>,
> {
    let mut chart = ChartBuilder::on(canvas)
        .margin(10)
        .x_label_area_size(40)
        .y_label_area_size(72)
        .build_cartesian_2d(0.5..across.labels.len() as f64 + 0.5, range)?;
    (chart.configure_mesh())
        .disable_x_mesh()
        .max_light_lines(0)
        .bold_line_style(FAINT)
        .label_style(FONT.into_font().color(&INK))
        .x_labels(across.labels.len().min(8))
        .y_labels(6)
        .x_label_formatter(&|&x| across.label(x))
        .y_label_formatter(label)
        .x_desc(across.title)
        .draw()?;
    Ok(chart)
}

fn points(row: &Row, value: impl Fn(&Sample) -> f64) -> impl Iterator<Item = (f64, f64)> {
    (row.samples.iter().zip(1..)).map(move |(sample, pair)| (f64::from(pair), value(sample)))
}

fn padded(values: impl Iterator<Item = f64>) -> std::ops::Range<f64> {
    let (least, most) = values.fold((0.0, 0.0), |(l, m), v| (v.min(l), v.max(m)));
    let padding = ((most - least) * 0.08).max(1e-3);
    least - padding..most + padding
}

/// To one significant digit.
fn round_down(value: f64) -> f64 {
    let unit = 10_f64.powf(value.log10().floor());
    (value / unit).floor() * unit
}

fn tick(ratio: f64) -> String {
    change(ratio).replace(".0", "").replace("+0%", "0")
}
