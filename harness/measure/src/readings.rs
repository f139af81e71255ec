//! Gathers the metrics that a benchmark measures itself.

use benchgate_probe::Reading;
use benchgate_stats::judge::summarise_reported;
use benchgate_stats::{Metric, Reported, ReportedSample};

/// What A and B gave in each pair so far.
#[derive(Default)]
pub(crate) struct Readings(Vec<[Vec<(Metric, f64)>; 2]>);

impl Readings {
    pub(crate) fn add(&mut self, pair: &[Vec<Reading>; 2]) {
        let described = |reading: &Reading| {
            let (name, unit, value) = reading.parts();
            (Metric::new(name, unit, false), value)
        };
        self.0.push(pair.each_ref().map(|side| side.iter().map(described).collect()));
    }

    /// In the order in which the program gave them.
    pub(crate) fn summaries(&self) -> Vec<Reported> {
        let mut summaries = Vec::<Reported>::new();
        for &(metric, _) in self.0.iter().flatten().flatten() {
            if summaries.iter().all(|summary| summary.metric != metric) {
                let value = |side: &[(Metric, f64)]| Some(side.iter().find(|r| r.0 == metric)?.1);
                let samples =
                    self.0.iter().map(|[a, b]| ReportedSample { a: value(a), b: value(b) });
                summaries.push(summarise_reported(metric, samples.collect()));
            }
        }
        summaries
    }
}
