//! Arrays, bags, delayed values, futures and the model search.

use serde::{Deserialize, Serialize};
use shardframe::cluster::Registry;
use shardframe::ml::{
    Classification, Hyperband, Sampler, SgdClassifier, make_classification, score,
};
use shardframe::ndarray::{ArrayD, s};
use shardframe::{Array, Bag, Client, DataFrame, Delayed, Status, as_completed, delayed, graph};

use crate::{Outcome, assert_fails, frames, here, tests};

tests![
    arrays_agree_bit_for_bit,
    bags_agree,
    collections_convert_into_each_other,
    futures_are_arguments_to_each_other,
    a_panic_comes_back_with_its_key,
    what_cannot_travel_is_refused_before_anything_runs,
    the_search_finds_the_same_model,
];

pub fn register(registry: Registry) -> Registry {
    let functions = registry.function(square).function(sum).function(is_odd).function(last_digit);
    let functions =
        functions.function(halve).function(refuse_seven).function(touch).function(hidden);
    functions.value::<(i64, usize)>().value::<(i64, Vec<i64>)>().value::<Row>()
}

fn square(x: i64) -> i64 {
    x * x
}

fn sum(all: Vec<i64>) -> i64 {
    all.iter().sum()
}

fn is_odd(x: &i64) -> bool {
    x % 2 == 1
}

fn last_digit(x: &i64) -> i64 {
    x % 10
}

fn halve(x: i64) -> f64 {
    x as f64 / 2.0
}

fn refuse_seven(x: i64) -> i64 {
    assert_ne!(x, 7, "no sevens");
    x
}

fn touch(path: String) {
    std::fs::write(path, "").unwrap();
}

#[derive(Clone)]
struct Hidden;

fn hidden((): ()) -> Hidden {
    Hidden
}

#[derive(Clone, Serialize, Deserialize)]
struct Row {
    key: Option<i64>,
    x: Option<f64>,
}

fn arrays_agree_bit_for_bit() -> Outcome {
    let x = Array::<f64>::random_normal(&[40, 30], &[9, 8], 1)?;
    let steps = Array::arange(0..30, 7)?.map(halve);
    let given = Array::from_ndarray(ArrayD::from_elem(vec![5, 30], 2.0), &[2, 30])?;
    let centred = (&x - &x.mean_axes(&[0])?)?.persist()?;
    let all = [
        centred.transpose()?.dot(&(&centred * &steps)?)?.slice(s![1..;-3, 2..20])?,
        Array::concatenate(0, [&(1.0 - -&x), &given])?.rechunk(&[20, 4])?.std_axes(&[1])?,
        x.max()?,
    ];
    assert_eq!(shardframe::compute(&all)?, here().compute(&all)?);
    assert_eq!(steps.sum()?.item()?.compute()?, 217.5);
    Ok(())
}

fn bags_agree() -> Outcome {
    let odd = Bag::from_sequence(0..500_i64, 11)?.map(square).filter(is_odd).persist()?;
    let digits = Bag::from_sequence((0..500_i64).map(|x| x * x % 10), 9)?;
    let all = (
        &odd.sum(),
        &odd.count(),
        &odd.top_k(3),
        &odd.group_by(last_digit),
        &digits.frequencies(),
        &digits.distinct(),
    );
    assert_eq!(shardframe::compute(all)?, here().compute(all)?);
    let (once, again) = (digits.count(), shardframe::persist((&digits, &digits))?.1);
    assert_eq!(shardframe::compute((&once, &once, &again.count()))?, (500, 500, 500));
    assert_eq!(odd.take(3)?, [1, 9, 25]);

    let file = tempfile::NamedTempFile::new()?;
    std::fs::write(&file, "1\n2\n\n30\n")?;
    assert_eq!(Bag::read_text(file.path(), Some(3))?.compute()?, ["1", "2", "", "30"]);
    assert_eq!(Bag::<i64>::read_json_lines(file.path(), Some(3))?.sum().compute()?, 33);
    Ok(())
}

fn collections_convert_into_each_other() -> Outcome {
    let frame = frames::table(5)?.select(["key", "x"])?.drop_nulls(["key", "x"])?;
    let again = DataFrame::from_bag(&frame.to_bag::<Row>(), frame.schema())?;
    let again = DataFrame::from_array(&again.to_array::<f64>()?, ["key", "x"])?;
    let expected = frame.with_settings(here()).compute()?.column::<f64>("x")?;
    assert_eq!(Client::default().compute(&again)?.result()?.column::<f64>("x")?, expected);
    Ok(())
}

fn futures_are_arguments_to_each_other() -> Outcome {
    let client = Client::default();
    assert!(client.dashboard_link().is_some_and(|link| link.starts_with("http://127.0.0.1:")));
    let squares = client.map(square, 0..100_i64);
    assert_eq!(client.gather(&squares[..4])?, [0, 1, 4, 9]);
    assert_eq!(as_completed(squares.clone()).count(), 100);
    // The squares are dropped at once, and the sum still gets them.
    assert_eq!(client.submit(sum, client.map(square, squares)).result()?, 1_950_333_330);

    let scattered = client.scatter(5_i64);
    let lazy = (3 * delayed(square).call(&scattered) - Delayed::value(1)).persist()?;
    assert_eq!(client.submit(square, client.compute(&-lazy)?).result()?, 74 * 74);
    assert_eq!(scattered.status(), Status::Finished);
    Ok(())
}

fn a_panic_comes_back_with_its_key() -> Outcome {
    let client = Client::default();
    let checked = client.map(refuse_seven, 5..9_i64);
    let error = client.submit(sum, &checked).result().unwrap_err();
    assert!(matches!(&error, graph::Error::TaskPanicked { task, .. } if task == checked[2].key()));
    assert!(error.to_string().contains("no sevens") && checked[3].result()? == 8);
    let failed = client.compute(&delayed(refuse_seven).call(7))?;
    assert_fails(client.submit(square, failed).result(), &["task refuse_seven-", "panicked"]);
    let fused = Bag::from_sequence(0..10_i64, 5)?.map(refuse_seven).filter(is_odd);
    assert_fails(fused.compute(), &["task map[3] panicked"]);
    Ok(())
}

fn what_cannot_travel_is_refused_before_anything_runs() -> Outcome {
    let folder = tempfile::tempdir()?;
    let first = delayed(touch).call(folder.path().join("ran").display().to_string());
    assert_fails(first.map(|()| 1).compute(), &["a closure in", "make it a `fn`"]);
    assert_fails(first.map(std::convert::identity).compute(), &["identity", "not registered"]);
    assert_fails(delayed(hidden).call(&first).compute(), &["Hidden` has no codec", ".value::"]);
    assert_fails(Client::default().scatter(Hidden).result(), &["Hidden` has no codec"]);
    assert_eq!(std::fs::read_dir(&folder)?.count(), 0);
    first.compute()?;
    assert_eq!(std::fs::read_dir(&folder)?.count(), 1);
    Ok(())
}

fn the_search_finds_the_same_model() -> Outcome {
    let samples = make_classification(900, 150, &Classification::default())?;
    let search = |client: &Client| {
        let draw = |sampler: &mut Sampler| sampler.log_uniform(1e-4, 1.0);
        Hyperband::new(9)
            .fit(client, &samples, draw, |&alpha| SgdClassifier::default().alpha(alpha))
    };
    let (there, local) = (search(&Client::default())?, search(&Client::new(2)?)?);
    assert_eq!(
        (there.best_parameters, there.best_score),
        (local.best_parameters, local.best_score)
    );
    let model = SgdClassifier::default().max_passes(2).fit(&samples)?;
    let accuracy = score(&model, &samples)?;
    assert_eq!(accuracy.compute()?, here().compute(&accuracy)?);
    Ok(())
}
