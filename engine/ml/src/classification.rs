//! Generates a classification problem, after Guyon's design of the Madelon data.
//!
//! Each class is two normal clusters, each at its own corner of a hypercube and with its own
//! covariance. Redundant features mix the informative ones, and the rest are noise.

use std::collections::HashSet;
use std::sync::Arc;

use fastrand::Rng;
use shardframe_array::ndarray::{Array1, Array2, ArrayViewD, ArrayViewMut1, s};
use shardframe_array::{Array, standard_normal, stream};
use shardframe_graph::remote::Portable;

use crate::{Result, Samples, require};

const CLUSTERS_PER_CLASS: usize = 2;

/// Each cluster has a square matrix of the informative features.
const MAX_COEFFICIENTS: usize = 1 << 27;

/// The settings of [`make_classification`].
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
#[must_use]
pub struct Classification {
    features: usize,
    informative: usize,
    redundant: usize,
    classes: usize,
    separation: f64,
    flipped: f64,
    seed: u64,
}

impl Default for Classification {
    fn default() -> Self {
        let (separation, flipped) = (1.0, 0.01);
        Self {
            features: 20,
            informative: 2,
            redundant: 2,
            classes: 2,
            separation,
            flipped,
            seed: 0,
        }
    }
}

impl Classification {
    /// The number of columns, 20 by default.
    pub fn features(self, features: usize) -> Self {
        Self { features, ..self }
    }

    /// How many columns, the first ones, tell the classes apart. 2 by default.
    pub fn informative(self, informative: usize) -> Self {
        Self { informative, ..self }
    }

    /// How many columns after those are mixtures of them. 2 by default.
    pub fn redundant(self, redundant: usize) -> Self {
        Self { redundant, ..self }
    }

    /// The number of classes, 2 by default. They are numbered from 0.
    pub fn classes(self, classes: usize) -> Self {
        Self { classes, ..self }
    }

    /// Half the side of the hypercube, 1 by default. More makes the problem easier.
    pub fn separation(self, separation: f64) -> Self {
        Self { separation, ..self }
    }

    /// The share of rows whose class is replaced by a random one, 0.01 by default.
    pub fn flipped(self, flipped: f64) -> Self {
        Self { flipped, ..self }
    }

    /// Decides the clusters and the rows, whatever the chunks are.
    pub fn seed(self, seed: u64) -> Self {
        Self { seed, ..self }
    }

    fn check(&self) -> Result<()> {
        let Self { features, informative, redundant, classes, separation, flipped, .. } = *self;
        let clusters = classes.saturating_mul(CLUSTERS_PER_CLASS);
        require(informative.saturating_add(redundant) <= features, || {
            format!(
                "{informative} informative and {redundant} redundant exceed {features} features"
            )
        })?;
        require(classes > 0 && clusters <= 1 << informative.min(62), || {
            format!("{informative} informative features have no corners for {classes} classes")
        })?;
        let rows = clusters.saturating_mul(informative).saturating_add(redundant);
        require(rows.saturating_mul(informative) <= MAX_COEFFICIENTS, || {
            format!("{informative} informative features are too many for {classes} classes")
        })?;
        require(separation.is_finite() && (0.0..=1.0).contains(&flipped), || {
            "the separation must be finite, and the flipped share from 0 to 1".to_owned()
        })
    }
}

struct Model {
    settings: Classification,
    /// The centre of each cluster, and what turns normal numbers into its spread.
    clusters: Vec<(Array1<f64>, Array2<f64>)>,
    mixtures: Array2<f64>,
}

impl Model {
    fn new(settings: &Classification) -> Self {
        let (mut rng, width) = (stream(settings.seed, u64::MAX), settings.informative);
        let matrix =
            |rng: &mut Rng, rows| Array2::from_shape_fn((rows, width), |_| rng.f64() * 2.0 - 1.0);
        let (mut corners, mut clusters) = (HashSet::new(), Vec::new());
        // The first axes spell the class, so that a plane can part it from the others.
        let class_bits = settings.classes.next_power_of_two().ilog2() as usize;
        while clusters.len() < settings.classes * CLUSTERS_PER_CLASS {
            let class = clusters.len() % settings.classes;
            let side =
                |axis: usize| if axis < class_bits { class >> axis & 1 == 1 } else { rng.bool() };
            let corner = Array1::from_shape_fn(width, side);
            if corners.insert(corner.clone()) {
                let centre = corner.mapv(|is_high| if is_high { 1.0 } else { -1.0 });
                clusters.push((centre * settings.separation, matrix(&mut rng, width)));
            }
        }
        Self {
            settings: settings.clone(),
            clusters,
            mixtures: matrix(&mut rng, settings.redundant),
        }
    }

    /// The generator of a row's features, its cluster and its class.
    fn draw(&self, row: i64) -> (Rng, usize, i64) {
        let Classification { classes, flipped, seed, .. } = self.settings;
        let mut rng = stream(seed, row.cast_unsigned());
        let cluster = rng.usize(..self.clusters.len());
        let class = if rng.f64() < flipped { rng.usize(..classes) } else { cluster % classes };
        (rng, cluster, class as i64)
    }

    fn fill(&self, row: i64, mut features: ArrayViewMut1<f64>) {
        let (mut rng, cluster, _) = self.draw(row);
        let ((centre, spread), width) = (&self.clusters[cluster], self.settings.informative);
        features.mapv_inplace(|_| standard_normal(&mut rng));
        let informative = spread.dot(&features.slice(s![..width])) + centre;
        let redundant = self.mixtures.dot(&informative);
        features.slice_mut(s![..width]).assign(&informative);
        features.slice_mut(s![width..width + redundant.len()]).assign(&redundant);
    }
}

/// So many random samples, in chunks of so many rows, made when they are needed.
pub fn make_classification(
    samples: usize,
    chunk: usize,
    settings: &Classification,
) -> Result<Samples<i64>> {
    settings.check()?;
    let rows = Array::arange(0..i64::try_from(samples).unwrap_or(i64::MAX), chunk)?;
    let model = Portable::new(settings.clone(), |settings| Arc::new(Model::new(&settings)));
    let features = model.clone().map(|model| {
        move |rows: ArrayViewD<i64>| {
            let mut block = Array2::zeros((rows.len(), model.settings.features));
            rows.iter()
                .zip(block.rows_mut())
                .for_each(|(&row, features)| model.fill(row, features));
            Ok(block.into_dyn())
        }
    });
    let chunks = [rows.chunks().swap_remove(0), vec![settings.features]];
    let y = rows.map_portable(model.map(|model| move |row| model.draw(row).2));
    Samples::new(&rows.map_blocks_portable(&chunks, features)?, &y)
}
