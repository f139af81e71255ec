//! Searches for a classifier's parameters: many models are tried briefly, and the best for longer.

use shardframe::Client;
use shardframe::ml::{
    Classification, Hyperband, Loss, Sampler, SgdClassifier, make_classification, score,
    train_test_split,
};

#[derive(Clone, Debug)]
struct Parameters {
    alpha: f64,
    loss: Loss,
    average: bool,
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

fn main() -> shardframe::Result<()> {
    // The samples are lazy arrays, in chunks of 200 rows.
    let samples = make_classification(10_000, 200, &Classification::default())?;
    let (train, test) = train_test_split(&samples, 0.2, 0)?;

    // A step learns from one chunk. Each bracket trades more models for shorter first trials.
    let hyperband = Hyperband::new(81);
    for rounds in hyperband.brackets()? {
        let rounds = rounds.iter().map(|round| format!("{} x {}", round.models, round.steps));
        println!("models x steps: {}", rounds.collect::<Vec<_>>().join(", "));
    }

    let search = hyperband.fit(&Client::default(), &train, draw, build)?;
    println!("\nThe best of {} models: {:?}", search.trials.len(), search.best_parameters);

    // The search has never seen these rows, so this score is not flattered by its choice.
    let held_out = score(&search.best_model, &test)?.compute()?;
    println!("Accuracy: {:.3} in the search, {held_out:.3} held out", search.best_score);
    assert!(search.trials.len() == 143 && held_out > 0.8);
    Ok(())
}
