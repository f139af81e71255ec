//! Shows on standard error how far a comparison has come.

use benchgate_system::say;
use std::io::{IsTerminal, Write, stderr};
use std::time::Duration;

use benchgate_stats::{Metric, Row, change};

use crate::Settings;

const ERASE_LINE: &str = "\r\x1b[K";
/// Keeps the status within 80 columns, since a wrapped line cannot be erased.
const NAME_WIDTH: usize = 40;

pub(super) struct Progress {
    total: usize,
    decided: usize,
    /// Whether a line can be rewritten. A log gets only the lines that stay.
    live: bool,
}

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
        Self {
            total,
            decided: 0,
            live: stderr().is_terminal() && std::env::var_os("TERM").is_some_and(|t| t != "dumb"),
        }
    }

    pub(super) fn sampling(&self, name: &str, pair: usize, left: Option<Duration>) {
        let (decided, total) = (self.decided, self.total);
        let left = left.map_or(String::new(), |left| format!(" {}s left,", left.as_secs()));
        self.status(&format!("  [{decided}/{total}]{left} pair {pair} of {name:.NAME_WIDTH$}"));
    }

    pub(super) fn decided(&mut self, row: &Row) {
        self.decided += 1;
        self.status("");
        say!("  [{}/{}] {}: {}", self.decided, self.total, row.name, row.verdict);
    }

    pub(super) fn interrupted(&self, rows: &[Row]) {
        self.status("");
        let timed = rows.iter().filter(|row| row.metric == Metric::Time);
        for (place, (row, e)) in timed.filter_map(|row| Some((row, row.estimate?))).enumerate() {
            if place == 0 {
                say!("So far:");
            }
            let [ratio, low, high] = [e.ratio, e.low, e.high].map(change);
            say!("  {}: {ratio} ({low} to {high}), {}", row.name, row.verdict);
        }
    }

    fn status(&self, line: &str) {
        if self.live {
            // Progress that cannot be shown is no reason to stop measuring.
            let _ = write!(stderr(), "{ERASE_LINE}{line}");
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        self.status("");
    }
}
