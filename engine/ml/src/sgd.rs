//! A linear classifier, fitted by stochastic gradient descent with an L2 penalty.
//!
//! Each class has its own weights, which tell it from the rest. The step at row `t` is
//! `1 / (alpha * (t0 + t))`, with Bottou's choice of `t0`, as in scikit-learn.

use shardframe_array::ndarray::{Array1, ArrayView1, ArrayView2};
use shardframe_array::stream;
use shardframe_graph::remote::own_function;
use shardframe_graph::{Collection, Delayed, TaskError, try_delayed};

use crate::samples::Chunk;
use crate::{Estimator, Loss, Result, Samples, require};

/// Keeps the weights finite where the first large steps of a squared loss overshoot.
const MAX_SLOPE: f64 = 1e12;

/// `fit` stops after this many passes in a row that did not gain its tolerance.
const PATIENCE: usize = 5;

/// More distinct targets than this are not classes.
const MAX_CLASSES: usize = 10_000;

/// A linear classifier that learns chunk by chunk. Its classes are the targets that it has met.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
#[must_use]
pub struct SgdClassifier {
    loss: Loss,
    alpha: f64,
    tolerance: Option<f64>,
    max_passes: usize,
    average: bool,
    seed: u64,
    classes: Vec<Class>,
    rows_seen: u64,
    /// The sum over the rows and classes of the current pass.
    pass_loss: f64,
}

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
struct Class {
    label: i64,
    latest: Plane,
    /// Over all rows since the class was first met.
    mean: Plane,
    rows_seen: u64,
}

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
struct Plane {
    weights: Array1<f64>,
    intercept: f64,
}

impl Default for SgdClassifier {
    fn default() -> Self {
        Self {
            loss: Loss::default(),
            alpha: 1e-4,
            tolerance: Some(1e-3),
            max_passes: 1000,
            average: false,
            seed: 0,
            classes: Vec::new(),
            rows_seen: 0,
            pass_loss: 0.0,
        }
    }
}

impl SgdClassifier {
    /// The hinge by default.
    pub fn loss(self, loss: Loss) -> Self {
        Self { loss, ..self }
    }

    /// The strength of the penalty, which also sets the step. 1e-4 by default.
    pub fn alpha(self, alpha: f64) -> Self {
        Self { alpha, ..self }
    }

    /// [`fit`](Self::fit) stops when five passes in a row have not cut the mean loss by this much.
    /// 1e-3 by default. With `None` it makes every pass.
    pub fn tolerance(self, tolerance: impl Into<Option<f64>>) -> Self {
        Self { tolerance: tolerance.into(), ..self }
    }

    /// The most passes that [`fit`](Self::fit) makes, 1,000 by default.
    pub fn max_passes(self, max_passes: usize) -> Self {
        Self { max_passes, ..self }
    }

    /// Whether it predicts with the mean of its weights over all steps, and not the latest.
    pub fn average(self, average: bool) -> Self {
        Self { average, ..self }
    }

    /// Decides the order in which it takes the rows of each chunk.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    /// The number of rows that it has learned from, counting each pass.
    pub fn rows_seen(&self) -> u64 {
        self.rows_seen
    }

    /// Learns from all chunks in turn, again and again, until its tolerance stops it.
    ///
    /// Each pass computes the samples anew and holds a few chunks at a time. Persist them if they fit.
    pub fn fit(mut self, samples: &Samples<i64>) -> Result<Self> {
        let step = try_delayed(own_function((), |_| {
            |mut model: Self, chunk: Chunk<i64>| {
                let (x, y) = chunk.views()?;
                model.partial_fit(x, y).map(|()| model)
            }
        }));
        let (step, chunks) = (step.named("partial_fit"), samples.chunks()?);
        let (mut best, mut stalled) = (f64::INFINITY, 0);
        for _ in 0..self.max_passes {
            let start = Delayed::value(Self { pass_loss: 0.0, ..self });
            let end = chunks.iter().fold(start, |model, chunk| step.call((model, chunk)));
            self = end.finish(end.to_graph()?.run_paced()?)?;
            let loss = self.pass_loss / (samples.y().shape()[0] * self.classes.len()) as f64;
            let has_stalled = self.tolerance.is_some_and(|tolerance| loss > best - tolerance);
            (best, stalled) = (best.min(loss), if has_stalled { stalled + 1 } else { 0 });
            if stalled == PATIENCE {
                break;
            }
        }
        Ok(self)
    }

    /// The class of each row.
    pub fn predict(&self, x: ArrayView2<f64>) -> Result<Array1<i64>> {
        require(!self.classes.is_empty(), || "the classifier has not learned yet".to_owned())?;
        self.check(x)?;
        let best = |row: ArrayView1<f64>| {
            let decisions = self.classes.iter().map(|class| {
                let plane = if self.average { &class.mean } else { &class.latest };
                (plane.decide(row), class.label)
            });
            decisions.max_by(|a, b| a.0.total_cmp(&b.0)).map_or(0, |(_, label)| label)
        };
        Ok(x.rows().into_iter().map(best).collect())
    }

    fn check(&self, x: ArrayView2<f64>) -> Result<()> {
        let given = x.ncols();
        let known = self.classes.first().map_or(given, |class| class.latest.weights.len());
        require(known == given, || format!("it learned from {known} features, not {given}"))?;
        require(x.iter().all(|value| value.is_finite()), || {
            "a feature is NaN or infinite".to_owned()
        })
    }

    fn meet_classes(&mut self, y: ArrayView1<i64>, features: usize) -> Result<()> {
        for &label in y {
            if let Err(place) = self.classes.binary_search_by_key(&label, |class| class.label) {
                require(self.classes.len() < MAX_CLASSES, || {
                    format!("there are more than {MAX_CLASSES} classes")
                })?;
                let latest = Plane { weights: Array1::zeros(features), intercept: 0.0 };
                self.classes
                    .insert(place, Class { label, mean: latest.clone(), latest, rows_seen: 0 });
            }
        }
        Ok(())
    }
}

impl Plane {
    fn decide(&self, row: ArrayView1<f64>) -> f64 {
        self.weights.dot(&row) + self.intercept
    }

    /// Becomes `keep` times itself, plus `add` times the other weights.
    fn blend(&mut self, keep: f64, add: f64, other: ArrayView1<f64>) {
        self.weights.zip_mut_with(&other, |own, &other| *own = keep * *own + add * other);
    }
}

fn check_rows(x: ArrayView2<f64>, y: ArrayView1<i64>) -> Result<()> {
    require(x.nrows() == y.len(), || format!("{} rows have {} targets", x.nrows(), y.len()))
}

impl Estimator for SgdClassifier {
    type Target = i64;

    fn partial_fit(&mut self, x: ArrayView2<f64>, y: ArrayView1<i64>) -> Result<(), TaskError> {
        let Self { loss, alpha, .. } = *self;
        require(alpha > 0.0 && alpha.is_finite(), || {
            format!("alpha must be above 0, not {alpha}")
        })?;
        check_rows(x, y)?;
        self.check(x)?;
        self.meet_classes(y, x.ncols())?;
        // The first step is as long as a typical weight.
        let first_row = 1.0 / (alpha * alpha.powf(-0.25));
        let mut order = Vec::from_iter(0..y.len());
        stream(self.seed, self.rows_seen).shuffle(&mut order);
        for class in &mut self.classes {
            for &row in &order {
                let (features, side) = (x.row(row), if y[row] == class.label { 1.0 } else { -1.0 });
                let step = 1.0 / (alpha * (first_row + class.rows_seen as f64));
                let (paid, slope) = loss.at(side * class.latest.decide(features));
                let change = step * side * slope.min(MAX_SLOPE);
                class.latest.blend((1.0 - step * alpha).max(0.0), change, features);
                class.latest.intercept += change;
                class.rows_seen += 1;
                self.pass_loss += paid;
                if self.average {
                    let share = 1.0 / class.rows_seen as f64;
                    class.mean.blend(1.0 - share, share, class.latest.weights.view());
                    class.mean.intercept += share * (class.latest.intercept - class.mean.intercept);
                }
            }
        }
        self.rows_seen += y.len() as u64;
        Ok(())
    }

    /// The share of rows that it predicts rightly.
    fn score(&self, x: ArrayView2<f64>, y: ArrayView1<i64>) -> Result<f64, TaskError> {
        check_rows(x, y)?;
        let right = self.predict(x)?.iter().zip(y).filter(|(ours, theirs)| ours == theirs).count();
        Ok(right as f64 / y.len() as f64)
    }
}
