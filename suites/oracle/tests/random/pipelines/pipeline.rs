//! A frame with the optimizer and without, and the rows that it should have.

use fastrand::Rng;
use polars::prelude::{self as pl, IntoLazy, LazyFrame};
use shardframe::arrow::array::{RecordBatch, UInt32Array};
use shardframe::arrow::compute::take;
use shardframe::arrow::datatypes::DataType;
use shardframe::{DataFrame, Result, Settings};
use suites_oracle::{Value, exact_range, plain, series_of, values_of, values_of_polars};
use tempfile::TempDir;

use crate::tables::{CALENDAR, Family, Values, column, partition_into, pick};

/// Each step keeps these names, so that any other can follow. It may change their types.
pub const COLUMNS: [&str; 4] = ["a", "b", "c", "d"];

pub type Row = Vec<Value>;

#[derive(Clone, Copy, PartialEq)]
pub enum Optimizer {
    On,
    Off,
}

/// What a step should give.
pub struct Outcome {
    pub rows: Vec<Row>,
    /// Whether the order of the rows is promised.
    pub is_ordered: bool,
    /// Whether an error is right too, since an operand does not fit the type that it must take.
    pub may_refuse: bool,
}

impl Outcome {
    pub fn new(rows: Vec<Row>, is_ordered: bool) -> Self {
        Self { rows, is_ordered, may_refuse: false }
    }
}

pub struct Pipeline {
    frames: [DataFrame; 2],
    pub settings: Settings,
    pub rows: Vec<Row>,
    pub is_ordered: bool,
    /// A line for each step, which starts with its kind.
    pub history: Vec<String>,
    pub folders: Vec<TempDir>,
}

impl Pipeline {
    pub fn new(rng: &mut Rng, kinds: &[DataType; 4], rows: usize, settings: Settings) -> Self {
        let is_skewed = rng.usize(..4) == 0;
        let columns = COLUMNS.into_iter().zip(kinds).map(|(name, kind)| {
            let values = pick(rng, &[Values::Special, Values::Extreme]);
            let distinct = pick(rng, &[1, 4, 4, 12]);
            let values = column(rng, kind, rows, distinct, values);
            let rows = (0..rows as u32).map(|row| if is_skewed && rng.bool() { 0 } else { row });
            (name, take(&values, &UInt32Array::from_iter_values(rows), None).unwrap(), true)
        });
        let batch = RecordBatch::try_from_iter_with_nullable(columns).unwrap();
        let count = if rng.usize(..100) == 0 { rng.usize(1..=200) } else { rng.usize(1..=4) };
        let frame = partition_into(rng, &batch, count);
        Self {
            frames: [true, false].map(|on| frame.with_settings(settings.clone().optimize(on))),
            history: vec![format!("table of {rows} rows in {count} of {kinds:?}, {settings:?}")],
            settings,
            rows: rows_of(&batch),
            is_ordered: true,
            folders: Vec::new(),
        }
    }

    /// A small table to join or to append, with these types.
    pub fn beside(&mut self, rng: &mut Rng, kinds: &[DataType; 4]) -> Self {
        let rows = pick(rng, &[0, 3, 8, 8]);
        let other = Self::new(rng, kinds, rows, self.settings.clone());
        self.history.extend_from_slice(&other.history);
        other
    }

    pub fn frame(&self, optimizer: Optimizer) -> &DataFrame {
        &self.frames[optimizer as usize]
    }

    pub fn kinds(&self) -> [DataType; 4] {
        kinds_of(&self.frames[0])
    }

    /// The type of a column's values.
    pub fn kind(&self, column: usize) -> &DataType {
        plain(self.frames[0].schema().field(column).data_type())
    }

    pub fn family(&self, column: usize) -> Family {
        Family::of(self.kind(column))
    }

    pub fn values(&self, column: usize) -> Vec<Value> {
        self.rows.iter().map(|row| row[column].clone()).collect()
    }

    /// Any of the columns that suit.
    pub fn find(&self, rng: &mut Rng, suits: impl Fn(usize) -> bool) -> Option<usize> {
        rng.choice(Vec::from_iter((0..COLUMNS.len()).filter(|&column| suits(column))))
    }

    /// The expected rows. polars' own optimizer is no part of the oracle.
    pub fn polars(&self) -> LazyFrame {
        let column = |(at, name)| series_of(name, &self.values(at), self.kind(at)).into();
        let columns = COLUMNS.into_iter().enumerate().map(column).collect();
        let frame = pl::DataFrame::new(self.rows.len(), columns).unwrap();
        frame.lazy().without_optimizations().with_type_coercion(true)
    }

    /// The expected rows with another column in place of one.
    pub fn replaced(&self, column: usize, values: Vec<Value>) -> Outcome {
        let mut rows = self.rows.clone();
        rows.iter_mut().zip(values).for_each(|(row, value)| row[column] = value);
        Outcome::new(rows, self.is_ordered)
    }

    /// Takes a step. One that is refused, or whose result polars cannot hold, is checked now and
    /// then left out.
    pub fn step(
        &mut self,
        description: String,
        ours: impl Fn(&DataFrame, Optimizer) -> Result<DataFrame>,
        expected: Outcome,
    ) {
        self.history.push(description);
        let frames = [Optimizer::On, Optimizer::Off].map(|own| ours(self.frame(own), own).unwrap());
        let kinds = kinds_of(&frames[0]);
        let held = |row: &Row| row.iter().zip(&kinds).map(|(v, kind)| v.in_type(kind)).collect();
        let rows: Option<Vec<Row>> = expected.rows.iter().map(held).collect();
        if rows.is_none() || expected.may_refuse {
            let errors = frames.each_ref().map(|frame| frame.compute().err());
            if errors.iter().all(Option::is_some) {
                let message = errors[0].as_ref().unwrap().to_string();
                assert!(!message.contains("panicked"), "{message}");
                return self.history.push(format!("refused with {message}"));
            }
        }
        let rows = rows.unwrap_or_else(|| panic!("{kinds:?} cannot hold {:?}", expected.rows));
        if expected.may_refuse || !fits_polars(&kinds, &rows) {
            self.compare(&frames, &rows, expected.is_ordered);
            return self.history.push("undone".to_owned());
        }
        (self.frames, self.rows, self.is_ordered) = (frames, rows, expected.is_ordered);
    }

    /// Checks both frames, and gives their partitions.
    pub fn check(&self) -> Vec<Vec<Row>> {
        self.compare(&self.frames, &self.rows, self.is_ordered)
    }

    fn compare(&self, frames: &[DataFrame; 2], rows: &[Row], is_ordered: bool) -> Vec<Vec<Row>> {
        let [mut on, mut off] = frames.each_ref().map(partitions_of);
        assert_eq!(frames[0].divisions(), frames[1].divisions());
        if let (Some(index), Some(divisions)) = (frames[0].index(), frames[0].divisions()) {
            let index = COLUMNS.iter().position(|name| *name == index).unwrap();
            check_divisions(&on, index, &values_of(divisions));
        }
        let (mut found, mut expected) = (off.concat(), rows.to_vec());
        if !is_ordered {
            found.sort();
            expected.sort();
        }
        assert_same_rows(&found, &expected, "without the optimizer");
        if !is_ordered && self.settings.memory_limit.is_some() {
            on.iter_mut().chain(&mut off).for_each(|rows| rows.sort());
        }
        assert_eq!(on.len(), off.len(), "the optimizer changes the number of partitions");
        for (at, (on, off)) in on.iter().zip(&off).enumerate() {
            assert_same_rows(on, off, &format!("in partition {at} with the optimizer"));
        }
        on
    }

    /// Under a memory limit, the order within the partitions of a join or a group-by follows from
    /// what fits. A step that depends on the order needs a sort first.
    pub fn fix_order(&mut self) {
        if !self.is_ordered && self.settings.memory_limit.is_some() {
            let mut rows = self.rows.clone();
            rows.sort();
            let sort =
                |own: &DataFrame, _| own.repartition(1)?.sort_values(COLUMNS)?.repartition(3);
            self.step("sort by all".to_owned(), sort, Outcome::new(rows, true));
        }
    }

    /// Where no order is promised, it is still the same on each run. This finds out which it is.
    pub fn learn_order(&mut self) {
        self.fix_order();
        if !self.is_ordered {
            (self.rows, self.is_ordered) = (self.check().concat(), true);
        }
    }
}

fn kinds_of(frame: &DataFrame) -> [DataType; 4] {
    assert_eq!(frame.columns(), COLUMNS);
    std::array::from_fn(|at| frame.schema().field(at).data_type().clone())
}

fn fits_polars(kinds: &[DataType; 4], rows: &[Row]) -> bool {
    let fits = |(value, kind): (&Value, &DataType)| match (value, Family::of(kind)) {
        (Value::Time(nanos), Family::Span) => i64::try_from(nanos / 1_000_000).is_ok(),
        (Value::Time(nanos), _) => CALENDAR.contains(nanos),
        _ => true,
    };
    let most_digits = exact_range(&DataType::Decimal128(38, 0)).unwrap().1;
    let is_too_wide = |kind| exact_range(plain(kind)).is_some_and(|range| range.1 > most_digits);
    !kinds.iter().any(is_too_wide) && rows.iter().all(|row| row.iter().zip(kinds).all(fits))
}

fn check_divisions(partitions: &[Vec<Row>], index: usize, divisions: &[Value]) {
    for (at, rows) in partitions.iter().enumerate() {
        let (low, high, is_last) = (&divisions[at], &divisions[at + 1], at + 1 == partitions.len());
        let keys = Vec::from_iter(rows.iter().map(|row| &row[index]));
        let belongs = |key: &&Value| {
            (low..high).contains(key) || (is_last && (*key == high || key.is_null()))
        };
        assert!(keys.is_sorted() && keys.iter().all(belongs), "{keys:?} in {at} of {divisions:?}");
    }
}

pub fn assert_same_rows(found: &[Row], expected: &[Row], place: &str) {
    let differs = |&at: &usize| found.get(at) != expected.get(at);
    if let Some(at) = (0..found.len().max(expected.len())).find(differs) {
        let (rows, expected_rows) = (found.len(), expected.len());
        let (found, expected) = (found.get(at), expected.get(at));
        panic!("{place}, row {at} of {rows} is {found:?}, not {expected:?} of {expected_rows}");
    }
}

fn partitions_of(frame: &DataFrame) -> Vec<Vec<Row>> {
    let table = frame.compute().unwrap();
    assert_eq!(table.batches().len(), frame.npartitions());
    assert!(table.batches().iter().all(|batch| batch.schema_ref() == frame.schema()));
    table.batches().iter().map(rows_of).collect()
}

fn transposed(columns: &[Vec<Value>]) -> Vec<Row> {
    let row = |at: usize| columns.iter().map(|column| column[at].clone()).collect();
    (0..columns[0].len()).map(row).collect()
}

pub fn rows_of(batch: &RecordBatch) -> Vec<Row> {
    if batch.num_rows() == 0 {
        return Vec::new();
    }
    transposed(&Vec::from_iter(batch.columns().iter().map(|column| values_of(column))))
}

pub fn rows_of_polars(frame: LazyFrame) -> Vec<Row> {
    transposed(&Vec::from_iter(frame.collect().unwrap().columns().iter().map(values_of_polars)))
}

/// The columns at these positions, for polars.
pub fn named(columns: &[usize]) -> Vec<pl::Expr> {
    columns.iter().map(|&column| pl::col(COLUMNS[column])).collect()
}

/// The same as keys of groups. polars takes a lone decimal key only with another of its features.
pub fn group_keys(columns: &[usize]) -> Vec<pl::Expr> {
    [named(columns), vec![pl::col(COLUMNS[columns[0]]).alias("again")]].concat()
}

pub fn names(columns: &[usize]) -> Vec<&'static str> {
    columns.iter().map(|&column| COLUMNS[column]).collect()
}

/// One column or two.
pub fn some_keys(rng: &mut Rng) -> Vec<usize> {
    let mut keys = Vec::from_iter(0..COLUMNS.len());
    rng.shuffle(&mut keys);
    keys.truncate(rng.usize(1..=2));
    keys
}
