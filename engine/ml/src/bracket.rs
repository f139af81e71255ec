//! The plan of a Hyperband search: Algorithm 1 of Li et al., "Hyperband", JMLR 18 (2018).
//!
//! It is all in integers, since a logarithm in floats loses a bracket at 243 steps.

/// One round of a bracket: so many models are trained until each has had so many steps.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Round {
    /// The best of the round before, or new ones in the first.
    pub models: usize,
    /// Counting those of earlier rounds.
    pub steps: usize,
}

/// From the bracket that tries most models to the one that trains each fully.
pub(crate) fn brackets(max_steps: usize, factor: usize) -> Vec<Vec<Round>> {
    let most = max_steps.ilog(factor);
    let bracket = |halvings: u32| {
        let models = ((most as usize + 1) * factor.pow(halvings)).div_ceil(halvings as usize + 1);
        let round = |round: u32| Round {
            models: models / factor.pow(round),
            steps: max_steps / factor.pow(halvings - round),
        };
        (0..=halvings).map(round).collect()
    };
    (0..=most).rev().map(bracket).collect()
}
