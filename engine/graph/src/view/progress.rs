use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};

use super::{Observer, Span};

/// A bar on standard error that counts tasks. It draws nothing unless that is a terminal.
#[derive(Clone, Debug)]
pub struct Progress(ProgressBar);

impl Progress {
    /// A bar that grows with each graph that it observes.
    pub fn new() -> Self {
        let template = "{wide_bar} {percent:>3}%  {human_pos} of {human_len} tasks  {elapsed}";
        let style = ProgressStyle::with_template(template).expect("the template is valid");
        Self(ProgressBar::new(0).with_style(style).with_finish(ProgressFinish::Abandon))
    }

    /// The number of tasks that have run, and of all that are planned.
    pub fn counts(&self) -> (u64, u64) {
        (self.0.position(), self.0.length().unwrap_or(0))
    }
}

impl Default for Progress {
    fn default() -> Self {
        Self::new()
    }
}

impl Observer for Progress {
    fn planned(&self, _: &str, tasks: usize) {
        self.0.inc_length(tasks as u64);
    }

    fn ran(&self, _: &Span) {
        self.0.inc(1);
    }

    fn skipped(&self, _: &str, tasks: usize) {
        self.0.dec_length(tasks as u64);
    }
}
