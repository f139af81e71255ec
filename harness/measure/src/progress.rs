//! Shows on standard error how far a comparison has come.

use benchgate_system::say;
use std::io::{IsTerminal, Write, stderr};
use std::time::Duration;

use benchgate_stats::Row;

const ERASE_LINE: &str = "\r\x1b[K";
/// Keeps the status within 80 columns, since a wrapped line cannot be erased.
const NAME_WIDTH: usize = 48;

pub(super) struct Progress {
    total: usize,
    decided: usize,
    /// Whether a line can be rewritten. A log gets only the lines that stay.
    live: bool,
}

impl Progress {
    pub(super) fn start(total: usize, budget: Duration) -> Self {
        if total > 0 {
            let noun = if total == 1 { "benchmark" } else { "benchmarks" };
            say!("Measuring {total} {noun}, with a budget of {budget:?} each");
        }
        Self {
            total,
            decided: 0,
            live: stderr().is_terminal() && std::env::var_os("TERM").is_some_and(|t| t != "dumb"),
        }
    }

    pub(super) fn sampling(&self, name: &str, pair: usize) {
        let (decided, total) = (self.decided, self.total);
        self.status(&format!("  [{decided}/{total}] pair {pair} of {name:.NAME_WIDTH$}"));
    }

    pub(super) fn decided(&mut self, row: &Row) {
        self.decided += 1;
        self.status("");
        say!("  [{}/{}] {}: {}", self.decided, self.total, row.name, row.verdict);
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
