//! Searches for a model: tries many briefly, and trains the promising ones for longer.

use std::ops::Range;

use fastrand::Rng;
use shardframe_graph::remote::{Cbor, Coded, own_function};
use shardframe_graph::{Client, Future, TaskError, try_delayed};

use crate::bracket::brackets;
use crate::estimator::{mean_score, weighted_score};
use crate::samples::Chunk;
use crate::{Estimator, Result, Round, Samples, require, train_test_split};

/// A search tries more models than this many steps, and holds them all at first.
const MAX_STEPS: usize = 100_000;

/// A Hyperband search. A step is one [`partial_fit`](Estimator::partial_fit) on one chunk.
#[derive(Clone, Debug)]
#[must_use]
pub struct Hyperband {
    max_steps: usize,
    factor: usize,
    validation_share: f64,
    seed: u64,
}

/// Draws the parameters of one model.
#[derive(Debug)]
pub struct Sampler(Rng);

/// One model that was tried.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Trial<P> {
    /// What it was made from.
    pub parameters: P,
    /// Its position in [`Hyperband::brackets`].
    pub bracket: usize,
    /// How long it was trained before it was dropped, or the search ended.
    pub steps: usize,
    /// On the validation rows, after those steps.
    pub score: f64,
}

/// The outcome of a search.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Search<P, E> {
    /// What the best model was made from.
    pub best_parameters: P,
    /// Of those that were trained for every step, the one with the highest score.
    pub best_model: E,
    /// Its score on the validation rows. It was chosen for that, so test it on others.
    pub best_score: f64,
    /// Every model, in the order in which they were drawn.
    pub trials: Vec<Trial<P>>,
}

/// A model and its latest score.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
#[serde(bound = "E: Estimator")]
struct Scored<E>(Coded<E>, f64);

/// Learns from the chunks in turn for so many steps, and is then scored on the others.
fn train<E: Estimator>(
    mut model: E,
    steps: usize,
    training: Vec<Chunk<E::Target>>,
    validation: Vec<Chunk<E::Target>>,
) -> Result<Scored<E>, TaskError> {
    for chunk in training.iter().cycle().take(steps) {
        let (x, y) = chunk.views()?;
        model.partial_fit(x, y)?;
    }
    let scores = validation.iter().map(|chunk| weighted_score(&model, chunk));
    let score = mean_score(scores.collect::<Result<_, _>>()?);
    Ok(Scored(Coded(model), score))
}

impl Hyperband {
    /// A search that trains its best models for so many steps.
    pub fn new(max_steps: usize) -> Self {
        Self { max_steps, factor: 3, validation_share: 0.2, seed: 0 }
    }

    /// Each round keeps one model in this many, and trains it this many times as long. 3 by default.
    pub fn factor(self, factor: usize) -> Self {
        Self { factor, ..self }
    }

    /// The share of the samples that models are scored on, and not trained on. 0.2 by default.
    pub fn validation_share(self, validation_share: f64) -> Self {
        Self { validation_share, ..self }
    }

    /// Decides the parameters and the validation rows.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The rounds of each bracket.
    pub fn brackets(&self) -> Result<Vec<Vec<Round>>> {
        let Self { max_steps, factor, .. } = *self;
        require((1..=MAX_STEPS).contains(&max_steps), || {
            format!("a search takes 1 to {MAX_STEPS} steps, not {max_steps}")
        })?;
        require(factor >= 2, || format!("the factor must be at least 2, not {factor}"))?;
        Ok(brackets(max_steps, factor))
    }

    /// Draws parameters with `draw`, makes a model of each with `build`, and searches on `client`.
    ///
    /// The samples are held in memory. The result does not depend on the number of workers.
    pub fn fit<P: Clone, E: Estimator>(
        &self,
        client: &Client,
        samples: &Samples<E::Target>,
        mut draw: impl FnMut(&mut Sampler) -> P,
        build: impl Fn(&P) -> E,
    ) -> Result<Search<P, E>> {
        let (brackets, train) = (self.brackets()?, self.training::<E>(client, samples)?);
        let (mut sampler, mut trials) = (Sampler(Rng::with_seed(self.seed)), Vec::new());
        // For each bracket, its models that are still in the race, by their number among the trials.
        let mut racing: Vec<Vec<(usize, Future<Scored<E>>)>> = Vec::new();
        for (bracket, rounds) in brackets.iter().enumerate() {
            let Round { models, steps } = rounds[0];
            let start = |_| {
                let parameters = draw(&mut sampler);
                let future = train(build(&parameters), 0..steps);
                trials.push(Trial { parameters, bracket, steps, score: f64::NAN });
                (trials.len() - 1, future)
            };
            racing.push((0..models).map(start).collect());
        }

        let mut finalists = Vec::new();
        for next in 1..=brackets.len() {
            for (racing, rounds) in racing.iter_mut().zip(&brackets) {
                let mut ranked = Vec::new();
                for (trial, future) in std::mem::take(racing) {
                    let Scored(Coded(model), score) = future.result()?;
                    trials[trial].score = score;
                    ranked.push((trial, model));
                }
                ranked.sort_by(|a, b| rank(&trials[b.0]).total_cmp(&rank(&trials[a.0])));
                let Some(round) = rounds.get(next) else {
                    finalists.extend(ranked.into_iter().take(1));
                    continue;
                };
                for (trial, model) in ranked.into_iter().take(round.models) {
                    let done = std::mem::replace(&mut trials[trial].steps, round.steps);
                    racing.push((trial, train(model, done..round.steps)));
                }
            }
        }
        let best =
            finalists.into_iter().max_by(|a, b| rank(&trials[a.0]).total_cmp(&rank(&trials[b.0])));
        let (best, best_model) = best.expect("each bracket has a finalist");
        let Trial { parameters: best_parameters, score: best_score, .. } = trials[best].clone();
        Ok(Search { best_parameters, best_model, best_score, trials })
    }

    /// Starts the chunks. The function submits some steps of a model, with the chunks that they read.
    fn training<E: Estimator>(
        &self,
        client: &Client,
        samples: &Samples<E::Target>,
    ) -> Result<impl Fn(E, Range<usize>) -> Future<Scored<E>>> {
        let (training, validation) = train_test_split(samples, self.validation_share, self.seed)?;
        let [training, validation] = Samples::chunks_on([&training, &validation], client)?;
        let train = try_delayed(own_function((), |_| train::<E>)).with_codec::<Cbor<_>>();
        Ok(move |model: E, steps: Range<usize>| {
            let read = steps.clone().take(training.len()).map(|step| step % training.len());
            let read = Vec::from_iter(read.map(|chunk| training[chunk].clone()));
            client.submit(&train, (model, steps.len(), read, &validation))
        })
    }
}

/// A model whose score is NaN comes last.
fn rank<P>(trial: &Trial<P>) -> f64 {
    if trial.score.is_nan() { f64::NEG_INFINITY } else { trial.score }
}

impl Sampler {
    /// A number from `low` to `high`.
    pub fn uniform(&mut self, low: f64, high: f64) -> f64 {
        low + self.0.f64() * (high - low)
    }

    /// A number between two positive ones, with each power of ten equally likely.
    pub fn log_uniform(&mut self, low: f64, high: f64) -> f64 {
        self.uniform(low.ln(), high.ln()).exp()
    }

    /// One of a list, which cannot be empty.
    pub fn choice<T: Clone, const N: usize>(&mut self, options: [T; N]) -> T {
        const { assert!(N > 0, "there is nothing to choose from") };
        options[self.0.usize(..N)].clone()
    }
}
