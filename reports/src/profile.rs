//! Where the time went: the functions that changed most, and a differential flame graph.

use base64::Engine as _;
use base64::engine::general_purpose::STANDARD;
use benchgate_stats::{Cost, Metric, Profile};
use inferno::flamegraph::{self, Options};

use crate::Error;

/// inferno counts in whole numbers, so B's iteration is cut into this many parts.
const PARTS: f64 = 100_000.0;
/// A change below this share of an iteration is a handful of samples.
const LEAST_CHANGE: f64 = 0.01;
const WIDTH: usize = 1080;

pub(crate) struct Line<'a> {
    pub(crate) name: &'a str,
    pub(crate) a: String,
    pub(crate) b: String,
    pub(crate) change: String,
}

/// At most this many of the functions that changed most, from the greatest gain to the greatest loss.
pub(crate) fn lines(profile: &Profile, most: usize) -> Vec<Line<'_>> {
    let gain = |cost: &Cost| cost.b - cost.a;
    let whole: f64 = profile.functions.iter().map(|cost| cost.a.midpoint(cost.b)).sum();
    let mut costs = Vec::from_iter(&profile.functions);
    costs.sort_by(|x, y| gain(y).abs().total_cmp(&gain(x).abs()));
    let notable = costs.partition_point(|cost| gain(cost).abs() >= LEAST_CHANGE * whole);
    costs.truncate(notable.clamp(1, most));
    costs.sort_by(|x, y| gain(y).total_cmp(&gain(x)));
    let time =
        |seconds: f64| if seconds > 0.0 { Metric::Time.quantity(seconds) } else { "0".to_owned() };
    let line = |cost| Line {
        change: format!("{}{}", if gain(cost) < 0.0 { '-' } else { '+' }, time(gain(cost).abs())),
        name: &cost.name,
        a: time(cost.a),
        b: time(cost.b),
    };
    costs.into_iter().map(line).collect()
}

/// A `data:` address of the graph. As a document of its own, its script and styles stay out of the page.
pub(crate) fn flame_graph(profile: &Profile) -> Result<String, Error> {
    let whole: f64 = profile.stacks.iter().map(|cost| cost.b).sum();
    let parts = |seconds: f64| (seconds / whole * PARTS).round() as u64;
    let folded = profile
        .stacks
        .iter()
        .map(|cost| format!("{} {} {}", cost.name, parts(cost.a), parts(cost.b)));
    let folded = Vec::from_iter(folded);
    let mut options = Options::default();
    options.title = "B's time; red grew from A, and blue shrank".to_owned();
    options.count_name = format!("of {PARTS} parts");
    options.image_width = Some(WIDTH);
    options.text_truncate_direction = flamegraph::TextTruncateDirection::Left;
    let mut svg = Vec::new();
    flamegraph::from_lines(&mut options, folded.iter().map(String::as_str), &mut svg)
        .map_err(|error| Error(format!("the flame graph of {}: {error}", profile.name)))?;
    Ok(format!("data:image/svg+xml;base64,{}", STANDARD.encode(svg)))
}
