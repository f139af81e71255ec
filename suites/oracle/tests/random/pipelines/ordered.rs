//! Limits, windows within groups, joins with more than keys, and reshaping.
//!
//! Their rows follow from the order of values alone, so plain loops give them.

use std::cmp::Ordering;

use fastrand::Rng;
use shardframe::arrow::datatypes::i256;
use shardframe::{AsOf, DataFrame, How, Merge, Order, col, size};
use suites_oracle::{Decimal, Value};

use super::pipeline::{COLUMNS, Outcome, Pipeline, Row, names, some_keys};
use crate::tables::pick;

fn integer(number: usize) -> Value {
    Value::Exact(Decimal { digits: i256::from_i128(number as i128), scale: 0 })
}

/// A column to sort by, and whether it descends.
#[derive(Clone, Copy, Debug)]
struct By(usize, bool);

impl By {
    fn any(rng: &mut Rng) -> Self {
        Self(rng.usize(..COLUMNS.len()), rng.bool())
    }

    fn order(self) -> [Order; 1] {
        [if self.1 {
            Order::descending(COLUMNS[self.0])
        } else {
            Order::ascending(COLUMNS[self.0])
        }]
    }

    fn compare(self, a: &Row, b: &Row) -> Ordering {
        let (a, b) = (&a[self.0], &b[self.0]);
        if self.1 && !a.is_null() && !b.is_null() { b.cmp(a) } else { a.cmp(b) }
    }

    /// The positions of the rows that have the keys of the one `at`, in order, and its place among them.
    fn group(self, rows: &[Row], keys: &[usize], at: usize) -> (Vec<usize>, usize) {
        let is_beside = |other: &usize| keys.iter().all(|&key| rows[*other][key] == rows[at][key]);
        let mut group = Vec::from_iter((0..rows.len()).filter(is_beside));
        group.sort_by(|&a, &b| self.compare(&rows[a], &rows[b]));
        let place = group.iter().position(|&other| other == at).unwrap();
        (group, place)
    }
}

pub fn top_k(pipeline: &mut Pipeline, rng: &mut Rng) {
    pipeline.learn_order();
    let (by, keys, k, choice) = (By::any(rng), some_keys(rng), rng.usize(..5), rng.usize(..3));
    let mut rows = pipeline.rows.clone();
    match choice {
        0 => {
            let is_kept = |&at: &usize| by.group(&rows, &keys, at).1 < k;
            rows = (0..rows.len()).filter(is_kept).map(|at| rows[at].clone()).collect();
        }
        1 => rows.truncate(k),
        _ => {
            rows.sort_by(|a, b| by.compare(a, b));
            rows.truncate(k);
        }
    }
    let ours = |frame: &DataFrame, _| match choice {
        0 => frame.group_by(names(&keys))?.top_k(k, by.order()),
        1 => Ok(frame.limit(k)),
        _ => frame.top_k(k, by.order()),
    };
    pipeline.step(format!("top_k {choice} {k} {by:?} {keys:?}"), ours, Outcome::new(rows, true));
}

pub fn over(pipeline: &mut Pipeline, rng: &mut Rng) {
    pipeline.learn_order();
    let (by, keys, choice, periods) =
        (By::any(rng), some_keys(rng), rng.usize(..4), rng.i64(-2..3));
    let ([from, to], rows) = ([0; 2].map(|_| rng.usize(..COLUMNS.len())), &pipeline.rows);
    let value = |at: usize| {
        let (group, place) = by.group(rows, &keys, at);
        let is_before = |other: &&usize| by.compare(&rows[**other], &rows[at]).is_lt();
        let mut before = Vec::from_iter(group.iter().filter(is_before).map(|&it| &rows[it][by.0]));
        match choice {
            0 => integer(place + 1),
            1 => integer(before.len() + 1),
            2 => {
                before.dedup();
                integer(before.len() + 1)
            }
            _ => {
                let source =
                    place.checked_add_signed(-periods as isize).and_then(|it| group.get(it));
                source.map_or(Value::Null, |&source| rows[source][from].clone())
            }
        }
    };
    let expected = pipeline.replaced(to, (0..rows.len()).map(value).collect());
    let ours = |frame: &DataFrame, _| {
        let over = frame.over(names(&keys))?.order_by(by.order())?;
        let all =
            [over.row_number(), over.rank(), over.dense_rank(), over.shift(COLUMNS[from], periods)];
        frame.assign(COLUMNS[to], &all[choice])
    };
    pipeline.step(
        format!("over {choice} {keys:?} {by:?} {from} to {to} by {periods}"),
        ours,
        expected,
    );
}

/// Each gives the left rows, with the last column from the right.
pub fn wider_join(pipeline: &mut Pipeline, rng: &mut Rng) {
    let other = pipeline.beside(rng, &pipeline.kinds());
    let (choice, how) = (rng.usize(..3), pick(rng, &[How::Inner, How::Left]));
    let are_comparable =
        |a: &Row, b: &Row| !a[0].is_null() && a[0] == b[0] && !a[1].is_null() && !b[1].is_null();
    let joined = |left: &Row| {
        let earlier =
            other.rows.iter().filter(|right| are_comparable(left, right) && right[1] <= left[1]);
        let mut partners = match choice {
            0 => Vec::from_iter(earlier.max_by_key(|right| &right[1])),
            1 => earlier.collect(),
            _ => other.rows.iter().collect(),
        }
        .into_iter()
        .map(|right| right[3].clone())
        .collect::<Vec<_>>();
        if partners.is_empty() && (choice == 0 || (choice, how) == (1, How::Left)) {
            partners.push(Value::Null);
        }
        Vec::from_iter(partners.into_iter().map(|last| [&left[..3], &[last]].concat()))
    };
    let expected = Outcome::new(
        pipeline.rows.iter().flat_map(joined).collect(),
        choice == 0 && pipeline.is_ordered,
    );
    let ours = |frame: &DataFrame, own| {
        let right = other.frame(own);
        let joined = match choice {
            0 => frame.merge_asof(right, &AsOf::new("b").by(["a"])),
            1 => frame.merge_with(right, &Merge::new(["a"], how).condition(col("b_right").le("b"))),
            _ => frame.cross_join(right),
        };
        joined?.select([col("a"), col("b"), col("c"), col("d_right").alias("d")])
    };
    pipeline.step(format!("wider_join {choice} {how:?}"), ours, expected);
}

/// Counts each key's rows with and without a null, side by side or one under the other.
pub fn pivot(pipeline: &mut Pipeline, rng: &mut Rng) {
    let (is_long, mut groups) = (rng.bool(), std::collections::BTreeMap::<_, [usize; 2]>::new());
    for row in &pipeline.rows {
        groups.entry([row[0].clone(), row[1].clone()]).or_default()
            [usize::from(row[2].is_null())] += 1;
    }
    let rows_of = |(keys, counts): ([Value; 2], [usize; 2])| {
        let cells = counts.map(|count| if count == 0 { Value::Null } else { integer(2 * count) });
        let long = ["c", "d"]
            .iter()
            .zip(&cells)
            .map(|(name, cell)| [Value::Text(name.to_string()), cell.clone()]);
        let rests = if is_long { long.collect() } else { vec![cells.clone()] };
        Vec::from_iter(rests.into_iter().map(|rest| [keys.clone(), rest].concat()))
    };
    let expected = Outcome::new(groups.into_iter().flat_map(rows_of).collect(), false);
    let ours = |frame: &DataFrame, _| {
        let groups = frame.assign("c", col("c").is_null())?.group_by(["a", "b"])?;
        let wide = groups
            .pivot_to("c", [false, true], size() + size())?
            .rename([("false", "c"), ("true", "d")])?;
        match is_long {
            true => {
                wide.unpivot(["a", "b"], ["c", "d"])?.rename([("variable", "c"), ("value", "d")])
            }
            false => Ok(wide),
        }
    };
    pipeline.step(format!("pivot, long: {is_long}"), ours, expected);
}

pub fn explode(pipeline: &mut Pipeline, rng: &mut Rng) {
    let is_text = |at: usize| pipeline.rows.iter().any(|row| matches!(row[at], Value::Text(_)));
    let Some(column) = pipeline.find(rng, is_text) else { return };
    let rows_of = |row: &Row| match &row[column] {
        Value::Text(text) => {
            let with = |part: &str| {
                [&row[..column], &[Value::Text(part.into())], &row[column + 1..]].concat()
            };
            text.split('a').map(with).collect()
        }
        _ => vec![row.clone()],
    };
    let expected =
        Outcome::new(pipeline.rows.iter().flat_map(rows_of).collect(), pipeline.is_ordered);
    let name = COLUMNS[column];
    let ours = |frame: &DataFrame, _| frame.assign(name, col(name).split("a"))?.explode(name);
    pipeline.step(format!("explode {name}"), ours, expected);
}
