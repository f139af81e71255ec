//! Shows on standard error how far a comparison has come.

use std::time::Duration;

use benchgate_stats::{Metric, Row, change};
use benchgate_system::say;
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use crate::Settings;

/// It is drawn only on a terminal, and only when it changes. So it has no thread that could
/// disturb a timing.
const STATUS: &str = "  [{pos}/{len}] {wide_msg}";

pub(super) struct Progress(ProgressBar);

impl Progress {
    pub(super) fn start(total: usize, settings: &Settings) -> Self {
        if total > 0 {
            let noun = if total == 1 { "benchmark" } else { "benchmarks" };
            let budget = settings.budget;
            match settings.total.limit().filter(|&all| all / (total as u32) < budget) {
                Some(all) => say!("Measuring {total} {noun}, with a budget of {all:?} in all"),
                None => say!("Measuring {total} {noun}, with a budget of {budget:?} each"),
            }
        }
        let style = ProgressStyle::with_template(STATUS).expect("the template is valid");
        Self(ProgressBar::new(total as u64).with_style(style).with_finish(ProgressFinish::AndClear))
    }

    pub(super) fn sampling(&self, name: &str, pair: usize, left: Option<Duration>) {
        let left = left.map_or(String::new(), |left| format!("{}s left, ", left.as_secs()));
        self.0.set_message(format!("{left}pair {pair} of {name}"));
    }

    pub(super) fn decided(&self, row: &Row) {
        self.0.inc(1);
        let (decided, total) = (self.0.position(), self.0.length().unwrap_or_default());
        self.0.suspend(|| say!("  [{decided}/{total}] {}: {}", row.name, row.verdict));
    }

    pub(super) fn interrupted(&self, rows: &[Row]) {
        self.0.finish_and_clear();
        let timed = rows.iter().filter(|row| row.metric == Metric::Time);
        for (place, (row, e)) in timed.filter_map(|row| Some((row, row.estimate?))).enumerate() {
            if place == 0 {
                say!("So far:");
            }
            let [ratio, low, high] = [e.ratio, e.low, e.high].map(change);
            say!("  {}: {ratio} ({low} to {high}), {}", row.name, row.verdict);
        }
    }
}
