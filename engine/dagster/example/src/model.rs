//! The search for a classifier, which is saved as JSON, and its score on other rows.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};
use serde::Serialize;
use shardframe::Client;
use shardframe::ml::{Hyperband, Loss, Sampler, SgdClassifier, score};

use crate::pipes::{self, Metadata, Pipes};
use crate::samples;

#[derive(Clone, Serialize)]
struct Parameters {
    alpha: f64,
    loss: Loss,
    average: bool,
}

pub fn search(pipes: &mut Pipes, train: &Path, max_steps: usize, out: &Path) -> Result<Metadata> {
    let hyperband = Hyperband::new(max_steps);
    for rounds in hyperband.brackets()? {
        let rounds = rounds.iter().map(|round| format!("{} x {}", round.models, round.steps));
        pipes.log(&format!("Models x steps: {}", Vec::from_iter(rounds).join(", ")))?;
    }
    let search = hyperband.fit(&Client::default(), &samples::read(train)?, draw, build)?;
    fs::write(out, serde_json::to_vec(&search.best_model)?)
        .with_context(|| format!("cannot write {}", out.display()))?;
    Ok(Metadata::from([
        ("models", pipes::count(search.trials.len())),
        ("best_parameters", pipes::object(&search.best_parameters)?),
        ("validation_score", search.best_score.into()),
        ("path", pipes::path(out)),
    ]))
}

pub fn evaluate(model: &Path, test: &Path) -> Result<Metadata> {
    let model = load(model).with_context(|| format!("cannot read {}", model.display()))?;
    let test = samples::read(test)?;
    let accuracy = score(&model, &test)?.compute()?;
    Ok(Metadata::from([("score", accuracy.into()), ("test_rows", samples::row_count(&test))]))
}

fn load(path: &Path) -> Result<SgdClassifier> {
    Ok(serde_json::from_slice(&fs::read(path)?)?)
}

fn draw(sampler: &mut Sampler) -> Parameters {
    Parameters {
        alpha: sampler.log_uniform(1e-4, 1.0),
        loss: sampler.choice([Loss::Hinge, Loss::Log, Loss::ModifiedHuber, Loss::SquaredHinge]),
        average: sampler.choice([false, true]),
    }
}

fn build(&Parameters { alpha, loss, average }: &Parameters) -> SgdClassifier {
    SgdClassifier::default().alpha(alpha).loss(loss).average(average)
}
