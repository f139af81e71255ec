//! Turns ratios to reference builds into one series of values.
//!
//! A ratio is free of the machine's mood, so a reference is given one level for
//! good, and each value is that level times its ratio. The first reference's
//! level is its median over all runs. A later one takes its level from a *bridge*:
//! its own value against an earlier reference, or a build that was measured
//! against both. Only without a bridge is its own median used, and then the
//! machine's drift between the two periods shows as a step.

use std::collections::HashMap;

use crate::run::median;

/// A build, numbered within an environment.
pub(crate) type BuildKey = u32;

/// One value of a series that was measured against a reference.
#[derive(Clone, Copy)]
pub(crate) struct Paired {
    pub(crate) index: u32,
    pub(crate) build: BuildKey,
    pub(crate) reference: BuildKey,
    pub(crate) reference_value: f64,
}

/// Scales the ratios among `values`, and gives the indices at which a reference
/// has no bridge to those before it.
pub(crate) fn resolve(values: &mut [f64], paired: &[Paired]) -> Vec<usize> {
    let mut by_reference = HashMap::<_, Vec<_>>::new();
    let mut references = Vec::new();
    for pair in paired {
        let pairs = by_reference.entry(pair.reference).or_insert_with(|| {
            references.push(pair.reference);
            Vec::new()
        });
        pairs.push(pair);
    }
    let mut known = HashMap::<BuildKey, Vec<f64>>::new();
    let mut unbridged = Vec::new();
    for reference in references {
        let pairs = &by_reference[&reference];
        let value_of = |build| median(known.get(&build)?.iter().copied());
        let shared =
            pairs.iter().filter_map(|p| Some(value_of(p.build)? / values[p.index as usize]));
        let level = median(shared.chain(value_of(reference))).unwrap_or_else(|| {
            unbridged.extend(Some(pairs[0].index as usize).filter(|&index| index > 0));
            median(pairs.iter().map(|pair| pair.reference_value)).unwrap_or(1.0)
        });
        known.entry(reference).or_default().push(level);
        for pair in pairs {
            values[pair.index as usize] *= level;
            known.entry(pair.build).or_default().push(values[pair.index as usize]);
        }
    }
    unbridged
}
