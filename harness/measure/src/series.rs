//! The samples of one metric of one benchmark.

use benchgate_stats::judge::{BuildLuck, Judge, Judgement};
use benchgate_stats::{Metric, Row, Sample, Sampling, Verdict};

use crate::Settings;

pub(crate) struct Series {
    pub(crate) metric: Metric,
    pub(crate) judge: Judge,
    pub(crate) samples: Vec<Sample>,
    /// Once there is one, no sample is added.
    pub(crate) judgement: Option<Judgement>,
    /// Whether the last pair showed it.
    pub(crate) is_offered: bool,
    is_gated: bool,
}

impl Series {
    pub(crate) fn new(
        name: &str,
        metric: Metric,
        settings: &Settings,
        suite: usize,
        luck: BuildLuck,
    ) -> Self {
        let is_gated = settings.gates(name, metric);
        let judge = Judge::new(metric, settings.threshold_of(name, metric), suite)
            .gated(settings.policy.allowance(name, metric).filter(|_| is_gated))
            .allowing_for(luck);
        Self { metric, judge, samples: Vec::new(), judgement: None, is_offered: true, is_gated }
    }

    /// Gives the verdict, if this sample makes it clear.
    pub(crate) fn add(&mut self, sample: Option<Sample>) -> Option<Judgement> {
        self.is_offered = sample.is_some();
        self.samples.push(sample.filter(|_| self.judgement.is_none())?);
        self.judge.early(&self.samples)
    }

    pub(crate) fn current(&self) -> Option<Judgement> {
        self.judgement.or_else(|| self.judge.last(&self.samples))
    }

    pub(crate) fn is_in_doubt(&self) -> bool {
        self.current().is_some_and(|judgement| self.judge.is_in_doubt(&judgement.estimate))
    }

    pub(crate) fn row(&self, name: &str, sampling: Option<Sampling>) -> Option<Row> {
        let judgement = self.current()?;
        let estimate = judgement.estimate;
        Some(Row {
            metric: self.metric,
            explains: !self.is_gated,
            estimate: Some(estimate),
            reason: (judgement.verdict == Verdict::Inconclusive)
                .then(|| self.metric.at_worst(estimate.low, estimate.high)),
            sampling,
            samples: self.samples.clone(),
            ..Row::unmeasured(name, judgement.verdict, "")
        })
    }
}
