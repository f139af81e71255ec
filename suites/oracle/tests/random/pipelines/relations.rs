//! Groups, joins, sorts and `concat`.

use fastrand::Rng;
use polars::prelude::{self as pl, IntoLazy, NamedFrom};
use shardframe::arrow::datatypes::DataType;
use shardframe::{Aggregate, DataFrame, How, Keep, Merge, Order, Strategy, col};
use suites_oracle::{Value, plain};

use super::columns::summable;
use super::filters::{condition, kept};
use super::pipeline::{
    COLUMNS, Outcome, Pipeline, Row, group_keys, named, names, rows_of_polars, some_keys,
};
use crate::tables::{Family, pick};

fn aggregate(from: &mut Pipeline, rng: &mut Rng) -> (Aggregate, pl::Expr) {
    let column = rng.usize(..COLUMNS.len());
    let (ours, theirs) = (col(COLUMNS[column]), pl::col(COLUMNS[column]));
    let choice = rng.usize(..9);
    if matches!(choice, 3 | 4) {
        from.learn_order();
    }
    // Between an infinity and a number, polars' median is NaN.
    let is_infinite = |value: &Value| matches!(value, Value::Float(x) if x.is_infinite());
    let has_median =
        from.kind(column).is_floating() && !from.values(column).iter().any(is_infinite);
    match (choice, summable(from, column)) {
        (0 | 1, Some(terms)) => (ours.sum(), terms.sum()),
        (2, Some(terms)) if has_median => (ours.median(), terms.median()),
        (3, _) => (ours.first(), theirs.drop_nulls().first()),
        (4, _) => (ours.last(), theirs.drop_nulls().last()),
        (5, _) => (ours.count(), theirs.count()),
        (6, _) if from.kind(column).is_decimal() => {
            (ours.nunique(), theirs.cast(pl::DataType::String).drop_nulls().n_unique())
        }
        (6, _) => (ours.nunique(), theirs.drop_nulls().n_unique()),
        (0 | 7, _) => (ours.min(), theirs.min()),
        _ => (ours.max(), theirs.max()),
    }
}

pub fn group(pipeline: &mut Pipeline, rng: &mut Rng) {
    let keys = some_keys(rng);
    let (mut ours, mut theirs) = (Vec::new(), Vec::new());
    for column in (0..COLUMNS.len()).filter(|column| !keys.contains(column)) {
        let both = aggregate(pipeline, rng);
        ours.push(both.0.alias(COLUMNS[column]));
        theirs.push(both.1.alias(COLUMNS[column]));
    }
    let description = format!("group_by {:?} {theirs:?}", names(&keys));
    let groups =
        pipeline.polars().group_by(group_keys(&keys)).agg(theirs).select(COLUMNS.map(pl::col));
    pipeline.step(
        description,
        |frame, _| frame.group_by(names(&keys))?.agg(ours.clone())?.select(COLUMNS),
        Outcome::new(rows_of_polars(groups), false),
    );
}

/// The same types, or half the time others of their families.
fn related_types(from: &Pipeline, rng: &mut Rng) -> [DataType; 4] {
    let varies = rng.bool();
    from.kinds().map(|own| if varies && rng.bool() { Family::of(&own).any_type(rng) } else { own })
}

/// The keys of each side and its row numbers. polars might round a key whose types differ, and
/// cannot hash a decimal. For those it gets the rank among the values of both sides.
fn keys_for_polars(sides: [&Pipeline; 2], keys: &[usize]) -> [pl::LazyFrame; 2] {
    let ranks = |side: &Pipeline, key: usize| {
        let mut all = [sides[0].values(key), sides[1].values(key)].concat();
        all.sort();
        let rank = |own: &Value| all.partition_point(|other| other < own) as u32;
        let ranks = side.rows.iter().map(|row| (!row[key].is_null()).then(|| rank(&row[key])));
        pl::Series::new(COLUMNS[key].into(), Vec::from_iter(ranks))
    };
    let is_native =
        |key| sides[0].kind(key) == sides[1].kind(key) && !sides[0].kind(key).is_decimal();
    [(sides[0], "left"), (sides[1], "right")].map(|(side, name)| {
        let key = |&key: &usize| match is_native(key) {
            true => suites_oracle::series_of(COLUMNS[key], &side.values(key), side.kind(key)),
            false => ranks(side, key),
        };
        let numbers = pl::Series::new(name.into(), Vec::from_iter(0..side.rows.len() as u32));
        let columns = keys.iter().map(key).chain([numbers]).map(Into::into).collect();
        pl::DataFrame::new(side.rows.len(), columns).unwrap().lazy().without_optimizations()
    })
}

pub fn join(pipeline: &mut Pipeline, rng: &mut Rng) {
    let (how, their_how) = pick(
        rng,
        &[
            (How::Inner, pl::JoinType::Inner),
            (How::Left, pl::JoinType::Left),
            (How::Right, pl::JoinType::Right),
            (How::Outer, pl::JoinType::Full),
            (How::Semi, pl::JoinType::Semi),
            (How::Anti, pl::JoinType::Anti),
        ],
    );
    let strategies = [Strategy::Auto, Strategy::Shuffle, Strategy::Broadcast];
    let strategy = pick(rng, &strategies[..if how == How::Outer { 2 } else { 3 }]);
    let (keys, mut kinds) = (some_keys(rng), related_types(pipeline, rng));
    for &key in &keys {
        // Most joins of a float with another number are refused when they are planned.
        if plain(&kinds[key]).is_floating() != pipeline.kind(key).is_floating() {
            kinds[key] = pipeline.kind(key).clone();
        }
    }
    let mut other = pipeline.beside(rng, &kinds);
    if strategy == Strategy::Auto && rng.bool() {
        index_by(pipeline, keys[0]);
        index_by(&mut other, keys[0]);
    }

    let only_filters = matches!(how, How::Semi | How::Anti);
    let from_right = pipeline.find(rng, |column| !keys.contains(&column) && !only_filters);
    let [left, right] = keys_for_polars([pipeline, &other], &keys);
    let pairs = left.join(right, named(&keys), named(&keys), pl::JoinArgs::new(their_how));
    let right_number = if only_filters { "left" } else { "right" };
    let pairs =
        rows_of_polars(pairs.select([pl::col("left"), pl::col(right_number).alias("right")]));
    let cell = |side: &Pipeline, number: &Value, column: usize| match number {
        Value::Exact(number) => side.rows[number.digits.as_i128() as usize][column].clone(),
        _ => Value::Null,
    };
    let joined = |pair: &Row| {
        let value = |column| {
            let is_right = keys.contains(&column) && pair[0].is_null();
            match is_right || Some(column) == from_right {
                true => cell(&other, &pair[1], column),
                false => cell(pipeline, &pair[0], column),
            }
        };
        (0..COLUMNS.len()).map(value).collect()
    };
    let expected = Outcome::new(pairs.iter().map(joined).collect(), false);

    let merge = Merge::new(names(&keys), how).strategy(strategy);
    let columns = COLUMNS.into_iter().enumerate().map(|(at, name)| match Some(at) == from_right {
        true => col(format!("{name}_right")).alias(name),
        false => col(name),
    });
    pipeline.step(
        format!("join {how:?} {strategy:?} {:?}, with {from_right:?} of the right", names(&keys)),
        |frame, own| frame.merge_with(other.frame(own), &merge)?.select(columns.clone()),
        expected,
    );
}

pub fn distinct(pipeline: &mut Pipeline, rng: &mut Rng) {
    pipeline.learn_order();
    let keys = some_keys(rng);
    let (keep, their_keep) = match rng.bool() {
        true => (Keep::First, pl::UniqueKeepStrategy::First),
        false => (Keep::Last, pl::UniqueKeepStrategy::Last),
    };
    let theirs = pipeline.polars().with_columns(group_keys(&keys));
    let (keys, again) = (names(&keys), pl::cols(["again"]));
    let theirs = theirs.unique_stable(Some(pl::cols(keys.clone()) | again.clone()), their_keep);
    let theirs = theirs.drop(again);
    pipeline.step(
        format!("drop_duplicates {keys:?} {keep:?}"),
        |frame, _| frame.drop_duplicates(&keys, keep),
        Outcome::new(rows_of_polars(theirs), true),
    );
}

fn sorted(from: &mut Pipeline, keys: &[usize], descending: &[bool]) -> Outcome {
    from.learn_order();
    let options = pl::SortMultipleOptions::new().with_maintain_order(true).with_nulls_last(true);
    let options = options.with_order_descending_multi(descending.to_vec());
    Outcome::new(rows_of_polars(from.polars().sort_by_exprs(named(keys), options)), true)
}

pub fn sort(pipeline: &mut Pipeline, rng: &mut Rng) {
    let keys = some_keys(rng);
    let descending = Vec::from_iter(keys.iter().map(|_| rng.bool()));
    let order = |(name, &down): (&str, _)| if down { Order::descending(name) } else { name.into() };
    let by = Vec::from_iter(names(&keys).into_iter().zip(&descending).map(order));
    let expected = sorted(pipeline, &keys, &descending);
    pipeline.step(format!("sort {by:?}"), |frame, _| frame.sort_values(by.clone()), expected);
}

pub fn index_by(pipeline: &mut Pipeline, column: usize) {
    let (name, expected) = (COLUMNS[column], sorted(pipeline, &[column], &[false]));
    pipeline.step(format!("set_index {name}"), |frame, _| frame.set_index(name), expected);
}

pub fn set_index(pipeline: &mut Pipeline, rng: &mut Rng) {
    let column = rng.usize(..COLUMNS.len());
    if rng.usize(..3) > 0 {
        return index_by(pipeline, column);
    }
    let (name, expected) = (COLUMNS[column], sorted(pipeline, &[column], &[false]));
    pipeline.step(
        format!("set_index_sorted {name}"),
        |frame, _| frame.sort_values([name])?.repartition(5)?.set_index_sorted(name),
        expected,
    );
}

pub fn concat(pipeline: &mut Pipeline, rng: &mut Rng) {
    let kinds = related_types(pipeline, rng);
    let other = pipeline.beside(rng, &kinds);
    let expected = Outcome::new([&pipeline.rows[..], &other.rows].concat(), pipeline.is_ordered);
    let both = |frame: &DataFrame, own| DataFrame::concat([frame, other.frame(own)]);
    pipeline.step("concat".to_owned(), both, expected);
}

/// The steps so far then have two readers, of which only one is filtered.
pub fn concat_with_itself(pipeline: &mut Pipeline, rng: &mut Rng) {
    let (condition, holds) = condition(pipeline, rng);
    let mut expected = kept(pipeline, &holds);
    expected.rows.extend_from_slice(&pipeline.rows);
    pipeline.step(
        format!("concat with itself where {condition}"),
        |frame, _| DataFrame::concat([&frame.filter(condition.clone())?, frame]),
        expected,
    );
}
