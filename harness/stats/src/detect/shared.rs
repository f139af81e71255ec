//! Takes out the noise that the benchmarks of one run have in common.
//!
//! A slow runner slows them all, and so does a slow allocator. Only time tells
//! the two apart. So the common part, the median of how far each series is from
//! its own level, is itself cut into levels, and only its scatter around those is
//! taken out. What lasts stays in every series.

use rayon::prelude::*;

use crate::detect::changes::Stretch;
use crate::detect::levels::{Cutoff, Levels};
use crate::detect::median;

/// With fewer series, their median is mostly one series' own noise.
pub(crate) const MIN_SERIES: usize = 5;
/// Benchmarks feel a slow machine more or less: a sleep not at all.
const SENSITIVITIES: [f64; 4] = [0.5, 0.75, 1.0, 1.5];
/// A series is corrected only if that leaves at most this much of its scatter.
const WORTHWHILE: f64 = 0.75;

/// Corrects the stretches of one metric, and cuts them again.
pub(crate) fn remove(stretches: &mut [Stretch], points: usize) {
    if stretches.len() < MIN_SERIES {
        return;
    }
    let residuals: Vec<Vec<_>> = (stretches.iter())
        .map(|s| s.logs.iter().zip(s.levels.fitted(&s.logs)).map(|(v, fit)| v - fit).collect())
        .collect();
    let noise = common_noise(stretches, &residuals, points);
    stretches.par_iter_mut().zip(&residuals).for_each(|(stretch, residuals)| {
        let noise = || stretch.points.iter().map(|&point| noise[point as usize]);
        let scatter = |sensitivity: f64| {
            let left: Vec<_> =
                residuals.iter().zip(noise()).map(|(r, n)| r - sensitivity * n).collect();
            // Between neighbours, so that a step that the noise hid does not count.
            left.windows(2).map(|pair| (pair[1] - pair[0]).abs()).sum::<f64>()
        };
        let best =
            SENSITIVITIES.map(|s| (scatter(s), s)).into_iter().min_by(|a, b| a.0.total_cmp(&b.0));
        if let Some((_, sensitivity)) = best.filter(|best| best.0 < WORTHWHILE * scatter(0.0)) {
            stretch.logs =
                stretch.logs.iter().zip(noise()).map(|(v, n)| v - sensitivity * n).collect();
            stretch.levels = Levels::of(&stretch.logs, stretch.cutoff);
        }
    });
}

/// For each point; zero where too few series have a value.
fn common_noise(stretches: &[Stretch], residuals: &[Vec<f64>], points: usize) -> Vec<f64> {
    let mut columns = vec![Vec::new(); points];
    for (stretch, residuals) in stretches.iter().zip(residuals) {
        for (&point, &residual) in stretch.points.iter().zip(residuals) {
            columns[point as usize].push(residual);
        }
    }
    let full = columns.iter().enumerate().filter(|(_, column)| column.len() >= MIN_SERIES);
    let (places, common): (Vec<_>, Vec<_>) = full.map(|(at, column)| (at, median(column))).unzip();
    let lasting =
        Levels::of(&common, Cutoff { caution: 0.0, ..stretches[0].cutoff }).fitted(&common);
    let mut noise = vec![0.0; points];
    for ((at, common), lasting) in places.into_iter().zip(&common).zip(lasting) {
        noise[at] = common - lasting;
    }
    noise
}
