//! How large a step a young series could show. It is found by planting steps, and searching.

use crate::detect::changes::Stretch;
use crate::detect::levels::{Levels, MIN_LEVEL, YOUNG};

const SIZES: [f64; 13] = [0.01, 0.02, 0.03, 0.05, 0.07, 0.1, 0.15, 0.2, 0.3, 0.5, 1.0, 2.0, 10.0];

/// The least of the sizes that three more points would confirm. None once it is no longer young.
pub(crate) fn smallest_step(stretch: &Stretch) -> Option<f64> {
    let Stretch { logs, cutoff, levels, .. } = stretch;
    if logs.len() >= YOUNG {
        return None;
    }
    // The new points scatter as those of the last level do.
    let start = levels.cuts.last().map_or(0, |cut| cut.at);
    let settled = &logs[start..levels.unconfirmed.map_or(logs.len(), |cut| cut.at)];
    let known = &logs[..start + settled.len()];
    let sampled = stretch.sampled.as_ref().map(|it| it.extended_by(MIN_LEVEL));
    let is_found = |size: &f64| {
        let later = settled.iter().cycle().take(MIN_LEVEL).map(|log| log + size.ln_1p());
        let planted = Vec::from_iter(known.iter().copied().chain(later));
        let mut levels = Levels::of(&planted, *cutoff);
        if let Some(sampled) = &sampled {
            levels.add_sampled_steps(&planted, sampled, *cutoff);
        }
        levels.cuts.iter().any(|cut| cut.at == known.len())
    };
    let mut sizes = SIZES.into_iter().filter(|size| size.ln_1p() >= cutoff.size);
    Some(sizes.find(is_found).unwrap_or(f64::INFINITY))
}
