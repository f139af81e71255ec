use shardframe_array::Element;
use shardframe_array::ndarray::{ArrayView1, ArrayView2};
use shardframe_graph::remote::{Coded, own_function};
use shardframe_graph::{Data, Delayed, TaskError, try_delayed};

use crate::samples::Chunk;
use crate::{Result, Samples};

/// A model that learns in steps.
pub trait Estimator: Data {
    /// What it predicts.
    type Target: Element;

    /// Learns from one chunk: a row of features for each target.
    fn partial_fit(
        &mut self,
        x: ArrayView2<f64>,
        y: ArrayView1<Self::Target>,
    ) -> Result<(), TaskError>;

    /// How well it does on a chunk, as a mean over its rows. Higher is better.
    fn score(&self, x: ArrayView2<f64>, y: ArrayView1<Self::Target>) -> Result<f64, TaskError>;
}

/// A model's score on all samples, with each chunk weighted by its rows.
pub fn score<E: Estimator>(model: &E, samples: &Samples<E::Target>) -> Result<Delayed<f64>> {
    let of_chunk = own_function(Coded(model.clone()), |model| {
        move |chunk: Chunk<E::Target>| weighted_score(&model.0, &chunk)
    });
    let of_chunk = try_delayed(of_chunk).named("score");
    let scores = Vec::from_iter(samples.chunks()?.iter().map(|chunk| of_chunk.call(chunk)));
    Ok(own_function((), |_| mean_score).call(scores))
}

/// The score, and the rows that it is the mean of.
pub(crate) fn weighted_score<E: Estimator>(
    model: &E,
    chunk: &Chunk<E::Target>,
) -> Result<(f64, usize), TaskError> {
    let (x, y) = chunk.views()?;
    Ok((model.score(x, y)?, y.len()))
}

pub(crate) fn mean_score(scores: Vec<(f64, usize)>) -> f64 {
    let total: f64 = scores.iter().map(|&(score, rows)| score * rows as f64).sum();
    total / scores.iter().map(|&(_, rows)| rows).sum::<usize>() as f64
}
