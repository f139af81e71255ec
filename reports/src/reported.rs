//! The figures of a metric that a benchmark measures itself.

use benchgate_stats::{Reported, change};

/// A, B, the change and its interval.
pub(crate) fn figures(reported: &Reported) -> [String; 4] {
    let value = |value| match value {
        None => "–".to_owned(),
        Some(0.0) => "0".to_owned(),
        Some(value) => reported.metric.quantity(value),
    };
    let interval = reported.low.zip(reported.high);
    [
        value(reported.a),
        value(reported.b),
        reported.ratio.map(change).unwrap_or_default(),
        interval.map(|(l, h)| format!("{} to {}", change(l), change(h))).unwrap_or_default(),
    ]
}
