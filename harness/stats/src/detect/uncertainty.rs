//! How far each value may be from what another run of the same commit would give.

use crate::detect::changes::Stretch;
use crate::detect::levels::NoiseMap;
use crate::detect::median;
use crate::judge::separate_runs::MACHINE_ERROR;
use crate::timeline::Series;

/// With fewer points, the gaps between neighbours say nothing.
const FEWEST_POINTS: usize = 6;
/// Two runs against one reference differ by this much more than their samples say.
const LEAST_PAIRED: f64 = 0.005;

/// A point is held against up to so many on each side.
const REACH: usize = 10;

/// How far a point lies from the others of its level.
fn stray(Stretch { logs, levels, .. }: &Stretch, index: usize) -> f64 {
    let borders = || levels.cuts.iter().chain(&levels.unconfirmed).map(|cut| cut.at);
    let start = borders().filter(|&at| at <= index).fold(index.saturating_sub(REACH), usize::max);
    let end =
        borders().filter(|&at| at > index).fold(logs.len().min(index + REACH + 1), usize::min);
    (logs[index] - median(&logs[start..end])).abs()
}

/// A standard error for each logarithm of the stretch that begins at `start`, or NaN.
pub(crate) fn of(stretch: &Stretch, series: &Series, start: usize) -> Vec<f32> {
    let logs = &stretch.logs;
    let noise = (logs.len() >= FEWEST_POINTS).then(|| NoiseMap::new(logs, stretch.cutoff.size));
    let uncertainty = |index: usize| {
        let own = series.errors.get(start + index).map_or(f64::NAN, |&error| error.into());
        match (&noise, series.is_paired) {
            (Some(noise), true) => own.max(noise.scale_at(index)).max(LEAST_PAIRED),
            // A run that is far from its level may have met a slow machine.
            (Some(noise), false) => own.max(noise.scale_at(index)).max(stray(stretch, index)),
            (None, true) => own.hypot(LEAST_PAIRED),
            (None, false) => own.hypot(MACHINE_ERROR),
        }
    };
    (0..logs.len()).map(|index| uncertainty(index) as f32).collect()
}
