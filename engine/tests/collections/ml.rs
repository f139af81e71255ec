//! Generated problems, the classifier and the search.

use shardframe::graph::Result;
use shardframe::ml::{
    Classification, Estimator, Hyperband, Loss, Samples, SgdClassifier, make_classification, score,
    train_test_split,
};
use shardframe::ndarray::{ArrayView1, ArrayView2, array};
use shardframe::{Array, Client, TaskError, compute};

use crate::assert_fails;

fn easy(classes: usize) -> Classification {
    Classification::default()
        .features(12)
        .informative(8)
        .classes(classes)
        .separation(3.0)
        .flipped(0.0)
}

#[test]
fn samples_do_not_depend_on_their_chunks_and_a_split_keeps_each_row_with_its_target() -> Result<()>
{
    let made = |chunk| make_classification(90, chunk, &easy(3));
    let (whole, cut) = (made(90)?, made(7)?);
    assert_eq!(compute((whole.x(), whole.y()))?, compute((cut.x(), cut.y()))?);
    assert_eq!([whole.y().min()?.item()?.compute()?, whole.y().max()?.item()?.compute()?], [0, 2]);

    let y = Array::arange(0..100, 3)?;
    let x = Array::from_fn(&[100, 2], &[7, 1], |at| at[0] as f64)?;
    let (train, test) = train_test_split(&Samples::new(&x, &y)?, 0.25, 1)?;
    assert_eq!((train.y().shape(), test.x().shape()), (vec![75], vec![25, 2]));
    let x = Array::concatenate(0, [train.x(), test.x()])?.mean_axes(&[1])?.compute()?;
    let mut y = Vec::from_iter(Array::concatenate(0, [train.y(), test.y()])?.compute()?);
    assert!(x.iter().zip(&y).all(|(x, y)| *x == *y as f64) && !y[..75].is_sorted());
    y.sort_unstable();
    assert!(y.into_iter().eq(0..100));
    Ok(())
}

#[test]
fn each_loss_learns_three_classes_and_its_tolerance_stops_it() -> Result<()> {
    let (train, test) =
        train_test_split(&make_classification(600, 100, &easy(3))?.persist()?, 0.25, 0)?;
    for loss in [Loss::Hinge, Loss::Log, Loss::ModifiedHuber, Loss::SquaredHinge] {
        for average in [false, true] {
            let model =
                SgdClassifier::default().loss(loss).alpha(0.1).average(average).max_passes(60);
            let model = model.tolerance(0.01).fit(&train)?;
            let accuracy = score(&model, &test)?.compute()?;
            assert!(accuracy > 0.85, "{loss:?}, {average}: {accuracy}");
            assert!(loss == Loss::SquaredHinge || model.rows_seen() < 60 * 450, "{loss:?}");
        }
    }
    assert_eq!(
        SgdClassifier::default().tolerance(None).max_passes(9).fit(&train)?.rows_seen(),
        9 * 450
    );
    Ok(())
}

#[test]
fn brackets_are_those_of_the_papers_algorithm() -> Result<()> {
    let pairs =
        |rounds: &Vec<shardframe::ml::Round>| rounds.iter().map(|r| (r.models, r.steps)).collect();
    let brackets: Vec<Vec<_>> = Hyperband::new(81).brackets()?.iter().map(pairs).collect();
    let expected: [&[_]; 5] = [
        &[(81, 1), (27, 3), (9, 9), (3, 27), (1, 81)],
        &[(34, 3), (11, 9), (3, 27), (1, 81)],
        &[(15, 9), (5, 27), (1, 81)],
        &[(8, 27), (2, 81)],
        &[(5, 81)],
    ];
    assert_eq!(brackets, expected);
    assert_eq!(Hyperband::new(243).brackets()?.len(), 6);
    Ok(())
}

/// Its score is its parameter, so the search's choices can be foretold.
#[derive(Clone)]
struct Known {
    quality: f64,
    steps: usize,
}

impl Estimator for Known {
    type Target = f32;

    fn partial_fit(&mut self, _: ArrayView2<f64>, _: ArrayView1<f32>) -> Result<(), TaskError> {
        self.steps += 1;
        Ok(())
    }

    fn score(&self, _: ArrayView2<f64>, _: ArrayView1<f32>) -> Result<f64, TaskError> {
        Ok(if self.quality > 0.9 { f64::NAN } else { self.quality })
    }
}

#[test]
fn the_search_trains_the_best_of_any_estimator_longest_on_any_number_of_workers() -> Result<()> {
    let samples = Samples::new(&Array::zeros(&[40, 1], &[10, 1])?, &Array::zeros(&[40], &[10])?)?;
    let (hyperband, mut winners) = (Hyperband::new(20).factor(2), Vec::new());
    for client in [Client::new(1)?, Client::new(4)?] {
        let build = |&quality: &f64| Known { quality, steps: 0 };
        let search = hyperband.fit(&client, &samples, |draw| draw.uniform(0.0, 1.0), build)?;
        let qualities = search.trials.iter().map(|trial| trial.parameters).filter(|&q| q <= 0.9);
        assert_eq!(Some(search.best_parameters), qualities.reduce(f64::max));
        assert_eq!(
            (search.best_model.quality, search.best_model.steps),
            (search.best_parameters, 20)
        );
        for (bracket, rounds) in hyperband.brackets()?.iter().enumerate() {
            for round in rounds {
                let reached =
                    search.trials.iter().filter(|t| t.bracket == bracket && t.steps >= round.steps);
                assert_eq!(reached.count(), round.models);
            }
        }
        winners.push(search.best_score);
    }
    assert_eq!(winners[0], winners[1]);
    Ok(())
}

#[test]
fn settings_and_samples_that_cannot_work_are_named() -> Result<()> {
    let samples = make_classification(20, 10, &easy(2))?;
    assert_fails(make_classification(9, 3, &Classification::default().classes(3)), "no corners");
    assert_fails(make_classification(9, 3, &easy(2).features(3)), "exceed 3 features");
    assert_fails(train_test_split(&samples, 1.0, 0), "between 0 and 1");
    assert_fails(Samples::new(samples.x(), &Array::arange(0..5, 5)?), "do not go with");
    assert_fails(Hyperband::new(0).brackets(), "1 to 100000 steps");
    assert_fails(SgdClassifier::default().alpha(0.0).fit(&samples), "alpha must be above 0");
    assert_fails(SgdClassifier::default().predict(array![[1.0]].view()), "not learned");
    let model = SgdClassifier::default().fit(&samples)?;
    assert_fails(model.predict(array![[1.0]].view()), "12 features, not 1");
    assert_fails(model.fit(&Samples::new(&(samples.x() * f64::NAN), samples.y())?), "NaN");
    Ok(())
}
