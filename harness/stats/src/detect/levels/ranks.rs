//! Tests for a step that use only the order of the values, and so hold under any noise.
//!
//! The first sums normal scores on one side of the split. The second compares
//! how the two sides fill the window's quantiles: where a pool of runners gives
//! several speeds, a small step barely moves the mean rank, but it moves every
//! cluster into the neighbouring bin.

use std::ops::Range;

use super::MIN_LEVEL;

/// In a shorter window not even a perfect split is evidence enough.
pub(super) const MIN_WINDOW: usize = 24;
const MAX_BINS: usize = 12;
const POINTS_IN_A_BIN: usize = 8;
/// More points on one side add cost, and hardly any power.
const MAX_SIDE: usize = 400;
/// A cut's best place by likelihood may be a little off its best place by ranks.
const LEEWAY: usize = 8;

/// The evidence for a step at about `at`, as a squared z-score.
pub(super) fn near(values: &[f64], at: usize) -> f64 {
    let thin = |side: &[f64]| side.iter().step_by(side.len().div_ceil(MAX_SIDE)).copied().collect();
    let (left, right): (Vec<_>, Vec<_>) = (thin(&values[..at]), thin(&values[at..]));
    let at = left.len();
    best(&[left, right].concat(), at.saturating_sub(LEEWAY)..at + LEEWAY + 1).0
}

/// The best split among `places`, with its evidence as a squared z-score.
pub(super) fn best(values: &[f64], places: Range<usize>) -> (f64, usize) {
    let n = values.len() as f64;
    let mut best = (0.0, 0);
    if values.len() < MIN_WINDOW {
        return best;
    }
    let shares = shares_below(values);
    // Tukey's approximation of the normal quantile.
    let scores: Vec<_> = shares.iter().map(|p| p.powf(0.14) - (1.0 - p).powf(0.14)).collect();
    let mean = scores.iter().sum::<f64>() / n;
    let squares: f64 = scores.iter().map(|score| (score - mean).powi(2)).sum();

    let bins = (values.len() / POINTS_IN_A_BIN).min(MAX_BINS);
    let bin = |share: f64| (share * bins as f64) as usize;
    let (mut totals, mut on_left) = ([0.0; MAX_BINS], [0.0; MAX_BINS]);
    shares.iter().for_each(|&share| totals[bin(share)] += 1.0);
    let freedom = totals.iter().filter(|&&total| total > 0.0).count() as f64 - 1.0;

    let mut sum = 0.0;
    for at in 1..places.end.min(values.len() + 1 - MIN_LEVEL) {
        sum += scores[at - 1] - mean;
        on_left[bin(shares[at - 1])] += 1.0;
        if at < places.start.max(MIN_LEVEL) || squares < 1e-12 {
            continue;
        }
        let left = at as f64;
        let weight = n * (n - 1.0) / (left * (n - left));
        let mut evidence = weight * sum * sum / squares;
        if freedom > 0.0 && at.min(values.len() - at) >= bins {
            let filled = totals.iter().zip(on_left).filter(|(total, _)| **total > 0.0);
            let excess = filled.map(|(total, seen)| (seen - total * left / n).powi(2) / total);
            evidence = evidence.max(z_of_chi_square(weight * excess.sum::<f64>(), freedom).powi(2));
        }
        if evidence > best.0 {
            best = (evidence, at);
        }
    }
    best
}

/// Each value's rank as a share of the window, strictly between 0 and 1. Ties share theirs.
fn shares_below(values: &[f64]) -> Vec<f64> {
    let mut order: Vec<_> = values.iter().copied().zip(0..).collect();
    order.sort_unstable_by(|a, b| a.0.total_cmp(&b.0));
    let (mut shares, mut below) = (vec![0.0; values.len()], 0.0);
    for ties in order.chunk_by(|a, b| a.0 == b.0) {
        let share = (below + ties.len() as f64 / 2.0) / values.len() as f64;
        ties.iter().for_each(|&(_, index): &(f64, usize)| shares[index] = share);
        below += ties.len() as f64;
    }
    shares
}

/// Wilson and Hilferty's approximation, or 0 where it would be negative.
fn z_of_chi_square(statistic: f64, freedom: f64) -> f64 {
    if statistic <= freedom {
        return 0.0;
    }
    let variance = 2.0 / (9.0 * freedom);
    ((statistic / freedom).cbrt() - 1.0 + variance) / variance.sqrt()
}
