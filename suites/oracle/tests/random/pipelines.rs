//! Chains of random steps. Each step keeps the columns `a`, `b`, `x` and `n`, so any can follow.

use fastrand::Rng;
use polars::prelude::{self as pl, LazyFrame};
use shardframe::arrow::array::{ArrayRef, RecordBatch, UInt32Array};
use shardframe::arrow::compute::take;
use shardframe::arrow::datatypes::DataType::{self, *};
use shardframe::{DataFrame, How, Keep, Merge, Order, Result, Settings, Strategy, col, when};
use suites_oracle::{Expected, to_polars};

use crate::tables::{Values, column, partition_into, pick, texts};

const COLUMNS: [&str; 4] = ["a", "b", "x", "n"];

/// One frame in each engine.
struct Both {
    ours: DataFrame,
    theirs: LazyFrame,
    /// Whether both engines promise the same order of rows.
    is_ordered: bool,
}

/// Keys `a` and `b`, a float `x` and an integer `n`. Floats are eighths, so their sums are exact.
fn table(rng: &mut Rng, keys: &[DataType; 2], rows: usize) -> Both {
    let (distinct, is_skewed) = (pick(rng, &[1, 4, 30]), rng.usize(..3) == 0);
    let mut key = |kind| {
        let values = column(rng, kind, rows, distinct, Values::Special);
        let rows = (0..rows as u32).map(|row| if is_skewed && rng.bool() { 0 } else { row });
        take(&values, &UInt32Array::from_iter_values(rows), None).unwrap()
    };
    let (a, b) = (key(&keys[0]), key(&keys[1]));
    let (x, n) = (
        column(rng, &Float64, rows, 40, Values::Special),
        column(rng, &Int64, rows, 19, Values::Small),
    );
    let columns = COLUMNS
        .into_iter()
        .zip([a, b, x, n])
        .map(|(name, array): (_, ArrayRef)| (name, array, true));
    let batch = RecordBatch::try_from_iter_with_nullable(columns).unwrap();
    let partitions = if rng.usize(..8) == 0 { rng.usize(1..=200) } else { rng.usize(1..=9) };
    Both {
        ours: partition_into(rng, &batch, partitions),
        theirs: to_polars(&batch),
        is_ordered: true,
    }
}

fn names(names: &[&str]) -> Vec<pl::Expr> {
    names.iter().map(|&name| pl::col(name)).collect()
}

fn some_keys(rng: &mut Rng) -> &'static [&'static str] {
    pick(rng, &[&["a"][..], &["b"], &["b", "a"]])
}

impl Both {
    fn sort(self, keys: &[&str], descending: &[bool]) -> Result<Self> {
        let order = keys
            .iter()
            .zip(descending)
            .map(|(key, &down)| if down { Order::descending(*key) } else { key.into() });
        let options =
            pl::SortMultipleOptions::new().with_maintain_order(true).with_nulls_last(true);
        let options = options.with_order_descending_multi(descending[..keys.len()].to_vec());
        let theirs = self.theirs.sort_by_exprs(names(keys), options);
        Ok(Self {
            ours: self.ours.sort_values(order)?,
            theirs,
            is_ordered: self.is_ordered || keys.len() == 4,
        })
    }

    fn ordered(self) -> Result<Self> {
        if self.is_ordered { Ok(self) } else { self.sort(&COLUMNS, &[false; 4]) }
    }

    fn set_index(self, key: &str) -> Result<Self> {
        let ours = self.ours.set_index(key)?;
        Ok(Self { ours, ..self.sort(&[key], &[false])? })
    }

    fn filter(self, rng: &mut Rng) -> Result<Self> {
        let limit = rng.i32(-9..9);
        let (ours, theirs) = match rng.usize(..4) {
            0 => (col("n").gt(limit), pl::col("n").gt(limit)),
            1 => (
                col("a").is_not_null() & col("x").ge(limit),
                pl::col("a").is_not_null().and(pl::col("x").gt_eq(limit)),
            ),
            2 => (
                col("b").is_null() | (col("n") + 1).lt(limit),
                pl::col("b").is_null().or((pl::col("n") + pl::lit(1)).lt(limit)),
            ),
            _ => (!col("n").is_in([limit, 0]), pl::col("n").neq(limit).and(pl::col("n").neq(0))),
        };
        Ok(Self { ours: self.ours.filter(ours)?, theirs: self.theirs.filter(theirs), ..self })
    }

    fn assign(self, rng: &mut Rng) -> Result<Self> {
        let (choice, keys, periods) = (rng.usize(..8), some_keys(rng), rng.i64(-4..5));
        let both = if choice < 3 { self.ordered()? } else { self };
        let (frame, n, their_n) = (&both.ours, both.ours.column("n"), pl::col("n"));
        let (name, ours, theirs) = match choice {
            0 => ("n", n.cumsum(), their_n.cum_sum(false)),
            1 => ("b", frame.column("b").shift(periods), pl::col("b").shift(pl::lit(periods))),
            2 => ("n", n.cummax(), their_n.cum_max(false)),
            3 => ("n", &n - n.min(), their_n.clone() - their_n.min()),
            4 | 5 => (
                "n",
                frame.group_by(keys)?.transform(col("n").max()),
                their_n.max().over(names(keys)).unwrap(),
            ),
            6 => ("x", frame.column(col("x") + "n"), pl::col("x") + their_n),
            _ => {
                let theirs = pl::when(pl::col("x").gt(0)).then(their_n).otherwise(pl::lit(1));
                ("n", frame.column(when(col("x").gt(0)).then("n").otherwise(1)), theirs)
            }
        };
        Ok(Self {
            ours: frame.assign(name, ours)?,
            theirs: both.theirs.with_column(theirs.alias(name)),
            ..both
        })
    }

    fn group(self, rng: &mut Rng) -> Result<Self> {
        let (x, their_x) = (col("x"), pl::col("x"));
        let (both, ours, theirs) = match rng.usize(..4) {
            0 => (self, x.sum(), their_x.sum()),
            1 => (self, col("n").median(), pl::col("n").median()),
            2 => (self.ordered()?, x.first(), their_x.drop_nulls().first()),
            _ => (self.ordered()?, x.last(), their_x.drop_nulls().last()),
        };
        let (n, their_n) = match rng.bool() {
            true => (col("n").sum(), pl::col("n").sum()),
            false => {
                (col("x").nunique(), pl::col("x").drop_nulls().n_unique().cast(pl::DataType::Int64))
            }
        };
        let ours = both.ours.group_by(["a", "b"])?.agg([ours.alias("x"), n.alias("n")])?;
        let theirs =
            both.theirs.group_by(names(&["a", "b"])).agg([theirs.alias("x"), their_n.alias("n")]);
        Ok(Self { ours, theirs, is_ordered: false })
    }

    fn join(mut self, rng: &mut Rng, mut other: Self) -> Result<Self> {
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
        let keys = some_keys(rng);
        let strategy = pick(rng, &[Strategy::Auto, Strategy::Shuffle, Strategy::Broadcast]);
        let strategy = if how == How::Outer && strategy == Strategy::Broadcast {
            Strategy::Auto
        } else {
            strategy
        };
        if strategy == Strategy::Auto && rng.bool() {
            (self, other) = (self.set_index(keys[0])?, other.set_index(keys[0])?);
        }
        let ours = self.ours.merge_with(&other.ours, &Merge::new(keys, how).strategy(strategy))?;
        let arguments =
            pl::JoinArgs::new(their_how).with_coalesce(pl::JoinCoalesce::CoalesceColumns);
        let theirs = self.theirs.join(other.theirs, names(keys), names(keys), arguments);
        let n = if matches!(how, How::Semi | How::Anti) { "n" } else { "n_right" };
        let ours = ours.select([col("a"), col("b"), col("x"), col(n).alias("n")])?;
        let theirs =
            theirs.select([pl::col("a"), pl::col("b"), pl::col("x"), pl::col(n).alias("n")]);
        Ok(Self { ours, theirs, is_ordered: false })
    }

    fn distinct(self, rng: &mut Rng) -> Result<Self> {
        let (both, keys) = (self.ordered()?, some_keys(rng));
        let (keep, their_keep) = pick(
            rng,
            &[
                (Keep::First, pl::UniqueKeepStrategy::First),
                (Keep::Last, pl::UniqueKeepStrategy::Last),
            ],
        );
        let theirs = both.theirs.unique_stable(Some(pl::cols(keys.to_vec())), their_keep);
        Ok(Self { ours: both.ours.drop_duplicates(keys, keep)?, theirs, ..both })
    }

    fn step(self, rng: &mut Rng, kinds: &[DataType; 2]) -> Result<Self> {
        let other_rows = pick(rng, &[0, 3, 12]);
        match rng.usize(..14) {
            0..=2 => self.filter(rng),
            3 | 4 => self.assign(rng),
            5 => self.group(rng),
            6 | 7 => {
                let other = table(rng, kinds, other_rows);
                self.join(rng, other)
            }
            8 => self.distinct(rng),
            9 => self.sort(
                pick(rng, &[&["x"][..], &["a", "n"], &["b", "a"]]),
                &[rng.bool(), rng.bool()],
            ),
            10 => self.set_index(pick(rng, &COLUMNS)),
            11 => Ok(Self { ours: self.ours.repartition(rng.usize(1..12))?, ..self }),
            12 => {
                let (both, low, high) = (self.set_index("n")?, rng.i32(-9..3), rng.i32(-3..12));
                let theirs = both.theirs.filter(pl::col("n").gt_eq(low).and(pl::col("n").lt(high)));
                Ok(Self { ours: both.ours.loc(low..high)?, theirs, ..both })
            }
            _ => {
                let other = table(rng, kinds, other_rows);
                let theirs = pl::concat([self.theirs, other.theirs], Default::default()).unwrap();
                Ok(Self { ours: DataFrame::concat([&self.ours, &other.ours])?, theirs, ..self })
            }
        }
    }
}

#[test]
fn agree_with_the_optimizer_on_and_off_and_with_and_without_spilling() {
    let kinds = [&[Int32, Int64, UInt8, Float64, Boolean][..], &texts()].concat();
    for seed in crate::seeds() {
        let rng = &mut Rng::with_seed(seed);
        let (kinds, rows) =
            ([pick(rng, &kinds), pick(rng, &kinds)], pick(rng, &[0, 1, 25, 25, 90]));
        let mut both = table(rng, &kinds, rows);
        for _ in 0..rng.usize(1..=4) {
            both = both.step(rng, &kinds).unwrap_or_else(|error| panic!("seed {seed}: {error}"));
            // Each step runs alone in polars, so that its optimizer is no part of the oracle.
            both.theirs = pl::IntoLazy::lazy(both.theirs.collect().unwrap());
        }
        let Both { ours, theirs, is_ordered } = both;
        let expected =
            if is_ordered { Expected::in_order(theirs) } else { Expected::in_any_order(theirs) };
        let (plain, limit) = (Settings::default(), pick(rng, &[400, 4000]));
        for optimize in [true, false] {
            for settings in [plain.clone(), plain.clone().memory_limit(limit)] {
                let settings = settings.optimize(optimize);
                let answer = ours.with_settings(settings.clone()).compute();
                let difference = answer.map_or_else(
                    |error| Some(error.to_string()),
                    |answer| expected.difference(&answer),
                );
                assert!(
                    difference.is_none(),
                    "seed {seed}, {settings:?}: {difference:?}\n{}",
                    ours.explain().unwrap()
                );
            }
        }
    }
}
