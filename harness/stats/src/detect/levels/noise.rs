//! How noisy a series is, judged from neighbouring points so that steps do not count.

use crate::detect::{median, quantile};

/// Noise changes over the years, so each block of points gets its own estimate,
const BLOCK: usize = 32;
/// from this many points on either side as well.
const CONTEXT: usize = 64;
/// How many points on each side a leap is tested with.
const LEAP_REACHES: [usize; 3] = [3, 6, 12];
/// What a leap's evidence pays for resting on a model of the noise, as a squared z-score.
const MODEL_DOUBT: f64 = 6.0;

pub(crate) struct NoiseMap(Vec<Noise>);

pub(super) struct Noise {
    /// The standard deviation, were the noise normal.
    pub(super) scale: f64,
    /// The same for one cluster, where values gather at several speeds.
    pub(super) cluster_width: f64,
    /// How far each point lies from the median of the five around it, rising.
    strays: Vec<f64>,
}

impl NoiseMap {
    /// How far a point lies from the median of the five around it.
    fn stray(values: &[f64], index: usize) -> f64 {
        let start = index.saturating_sub(2).min(values.len().saturating_sub(5));
        let near = &values[start..values.len().min(start + 5)];
        // The last points may be a step, which is no evidence of spikes.
        if index + 2 < values.len() { (values[index] - median(near)).abs() } else { 0.0 }
    }

    /// The standard deviation around a point, were the noise normal.
    pub(crate) fn scale_at(&self, index: usize) -> f64 {
        self.at(index).scale
    }

    pub(crate) fn new(values: &[f64], threshold: f64) -> Self {
        let strays = Vec::from_iter((0..values.len()).map(|index| Self::stray(values, index)));
        let block = |start: usize| {
            let near = start.saturating_sub(CONTEXT)..values.len().min(start + BLOCK + CONTEXT);
            let gaps = || values[near.clone()].windows(2).map(|pair| (pair[1] - pair[0]).abs());
            // A few points can look steadier than they are, and exact counts have no noise at all.
            let doubt = 1.0 + 5.0 / near.len() as f64;
            // The largest gap may be the step itself, which among a few would raise their median.
            let others = if near.len() > 3 { 1.0 - 1.0 / (near.len() - 2) as f64 } else { 1.0 };
            let spread = |share: f64, normal: f64| {
                (quantile(gaps(), share * others) / normal * doubt).max(threshold / 10.0)
            };
            let mut strays = strays[near.clone()].to_vec();
            strays.sort_by(f64::total_cmp);
            Noise { scale: spread(0.5, 0.954), cluster_width: spread(0.25, 0.451), strays }
        };
        Self((0..values.len()).step_by(BLOCK).map(block).collect())
    }

    pub(super) fn at(&self, index: usize) -> &Noise {
        &self.0[index / BLOCK]
    }
}

impl Noise {
    /// The negative log-likelihood of a residual, under Student's t with 4 degrees of freedom.
    pub(super) fn surprise(&self, residual: f64) -> f64 {
        2.5 * ((residual / self.scale).powi(2) / 4.0).ln_1p()
    }

    /// How many points nearby strayed at least half as far.
    pub(super) fn spikes_like(&self, size: f64) -> usize {
        self.strays.len() - self.strays.partition_point(|&stray| stray < size / 2.0)
    }

    /// Whether a point this far out is more than the usual noise and spikes.
    pub(super) fn is_rare(&self, gap: f64) -> bool {
        gap > 5.0 * self.scale && self.spikes_like(1.5 * gap) * 50 <= self.strays.len()
    }

    /// The evidence, as a squared z-score, that the points just left and just right
    /// of a place are on different levels. However far out a point is, it counts for
    /// no more than the odds against a spike, so one or two never suffice.
    pub(super) fn leap(&self, left: &[f64], right: &[f64]) -> f64 {
        let evidence = |reach: usize| {
            let (left, right) =
                (&left[left.len().saturating_sub(reach)..], &right[..reach.min(right.len())]);
            let (before, after) = (median(left), median(right));
            let size = (after - before).abs();
            if size < 1.5 * self.scale {
                return 0.0;
            }
            let spikes = self.spikes_like(size.max(6.0 * self.scale));
            let odds = ((self.strays.len() + 20) as f64 / (spikes as f64 + 0.1)).ln();
            let cost = |values: &[f64], level: f64| {
                values.iter().map(|value| self.surprise(value - level).min(odds)).sum::<f64>()
            };
            let flat =
                [before, after, before.midpoint(after)].map(|l| cost(left, l) + cost(right, l));
            let stepped = cost(left, before) + cost(right, after);
            2.0 * (flat.into_iter().fold(f64::INFINITY, f64::min) - stepped) - MODEL_DOUBT
        };
        LEAP_REACHES.into_iter().map(evidence).fold(0.0, f64::max)
    }
}
