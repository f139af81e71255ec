//! Random columns, and random ways to partition them.

use std::ops::RangeInclusive;

use fastrand::Rng;
use shardframe::DataFrame;
use shardframe::arrow::array::{ArrayRef, BooleanArray, RecordBatch};
use shardframe::arrow::compute::{cast, nullif};
use shardframe::arrow::datatypes::DataType::{self, *};
use shardframe::arrow::datatypes::TimeUnit::*;
use suites_oracle::{DAY, Value, array_of, exact_range, plain, tick};

/// The years 1 to 9999, in nanoseconds since 1970.
pub const CALENDAR: RangeInclusive<i128> = -719_162 * DAY..=2_932_897 * DAY - 1;

pub const INTEGERS: [DataType; 8] = [Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64];
pub const FLOATS: [DataType; 2] = [Float32, Float64];

pub fn texts() -> [DataType; 5] {
    let dictionary = |codes, values| Dictionary(Box::new(codes), Box::new(values));
    [Utf8, LargeUtf8, Utf8View, dictionary(Int32, Utf8), dictionary(UInt32, LargeUtf8)]
}

/// The types that can be compared with each other.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Family {
    Number,
    Text,
    Bytes,
    Flag,
    Local,
    Zoned,
    Span,
    Clock,
}

impl Family {
    pub const ALL: [Self; 8] = {
        use Family::*;
        [Number, Text, Bytes, Flag, Local, Zoned, Span, Clock]
    };

    pub fn of(kind: &DataType) -> Self {
        match plain(kind) {
            Utf8 | LargeUtf8 | Utf8View => Self::Text,
            Binary | LargeBinary | BinaryView => Self::Bytes,
            Boolean => Self::Flag,
            Date32 | Date64 | Timestamp(_, None) => Self::Local,
            Timestamp(..) => Self::Zoned,
            Duration(_) => Self::Span,
            Time32(_) | Time64(_) => Self::Clock,
            _ => Self::Number,
        }
    }

    pub fn any_type(self, rng: &mut Rng) -> DataType {
        let unit = pick(rng, &[Second, Millisecond, Microsecond, Nanosecond]);
        match self {
            Self::Number => match rng.usize(..7) {
                0 | 1 => pick(rng, &INTEGERS),
                2 => pick(rng, &[Int64, UInt64, Dictionary(Box::new(Int32), Box::new(Int64))]),
                3 | 4 => pick(rng, &FLOATS),
                5 => pick(rng, &[Decimal32(9, 2), Decimal64(18, 4), Decimal256(25, 3)]),
                _ => {
                    let (precision, scale) = pick(rng, &[(15, 2), (38, 0), (38, 10), (38, 37)]);
                    Decimal128(precision, scale)
                }
            },
            Self::Text => pick(rng, &texts()),
            Self::Bytes => pick(rng, &[Binary, LargeBinary, BinaryView]),
            Self::Flag => Boolean,
            Self::Local => {
                pick(rng, &[Date32, Date64, Timestamp(unit, None), Timestamp(unit, None)])
            }
            Self::Zoned => {
                let zones = ["UTC", "+02:00", "Europe/Oslo", "America/Sao_Paulo", "Asia/Kolkata"];
                Timestamp(unit, Some(pick(rng, &zones).into()))
            }
            Self::Span => Duration(unit),
            Self::Clock if unit <= Millisecond => Time32(unit),
            Self::Clock => Time64(unit),
        }
    }
}

/// Of any family. Half are numbers or text.
pub fn any_type(rng: &mut Rng) -> DataType {
    let common = [Family::Number, Family::Number, Family::Number, Family::Text];
    pick(rng, &[&Family::ALL[..], &common].concat()).any_type(rng)
}

pub fn pick<T: Clone>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())].clone()
}

#[derive(Clone, Copy, PartialEq)]
pub enum Values {
    /// Small enough that no sum or product overflows.
    Small,
    /// Also NaN, the infinities and both zeros.
    Special,
    /// Also the ends of each type, what lies between, and text that looks like something else.
    Extreme,
}

/// About `distinct` values, and nulls at random.
pub fn column(
    rng: &mut Rng,
    kind: &DataType,
    rows: usize,
    distinct: usize,
    values: Values,
) -> ArrayRef {
    let pool = Vec::from_iter((0..distinct).map(|at| value(rng, plain(kind), at, values)));
    let array = array_of(&Vec::from_iter((0..rows).map(|_| pick(rng, &pool))), kind);
    let share = pick(rng, &[0.0, 0.0, 0.1, 0.6]);
    // `nullif` leaves the values under the nulls, which a kernel must not read.
    let missing: BooleanArray = (0..rows).map(|_| Some(rng.f64() < share)).collect();
    nullif(&array, &missing).unwrap()
}

fn value(rng: &mut Rng, kind: &DataType, position: usize, values: Values) -> Value {
    match Family::of(kind) {
        Family::Flag => Value::Boolean(rng.bool()),
        Family::Number if kind.is_floating() => Value::Float(float(rng, kind, values)),
        Family::Number => exact(rng, kind, values),
        Family::Text => Value::Text(text(rng, position, values)),
        Family::Bytes => {
            let ending = pick(rng, &[&[][..], &[0], &[0xff, 0xff]]);
            Value::Bytes([text(rng, position, values).as_bytes(), ending].concat())
        }
        _ => Value::Time(time(rng, kind, values)),
    }
}

fn float(rng: &mut Rng, kind: &DataType, values: Values) -> f64 {
    let special = [0.0, -0.0, f64::NAN, -f64::NAN, f64::INFINITY, f64::NEG_INFINITY];
    let ends = [f64::MAX, f64::MIN, 5e-324, f32::MAX.into(), 2f64.powi(53), 2f64.powi(63), 1e20];
    let number = match (values, rng.usize(..5)) {
        (Values::Special | Values::Extreme, 0) => pick(rng, &special),
        (Values::Extreme, 1) => pick(rng, &ends),
        (Values::Extreme, 2) => f64::from(rng.i32(-9999..9999)) / pick(rng, &[1.0, 3.0, 1000.0]),
        _ => f64::from(rng.i32(-999..999)) / 8.0,
    };
    if *kind == Float32 { (number as f32).into() } else { number }
}

fn exact(rng: &mut Rng, kind: &DataType, values: Values) -> Value {
    let (low, high, scale) = exact_range(kind).unwrap();
    let (low, high, one) = (low.as_i128(), high.as_i128(), 10i128.pow(scale));
    let digits = match (values, rng.usize(..6)) {
        (Values::Extreme, 0) => pick(rng, &[low, low + 1, high - 1, high]),
        (Values::Extreme, 1) => rng.i128(low..=high),
        // Where another type ends.
        (Values::Extreme, 2) => {
            let edge = pick(rng, &[1, -1]) << pick(rng, &[7, 24, 31, 32, 53, 63, 64]);
            (edge + rng.i128(-1..=1)).saturating_mul(one)
        }
        _ => rng.i128(-9..10) * one + pick(rng, &[0, one / 2, one / 10]),
    };
    Value::exact(if low == 0 { digits.abs().min(high) } else { digits.clamp(low, high) }, scale)
}

fn text(rng: &mut Rng, position: usize, values: Values) -> String {
    const AWKWARD: [&str; 24] = [
        " ",
        " a ",
        "NA",
        "NULL",
        "null",
        "NaN",
        "true",
        "12",
        "007",
        "1.200",
        "1,200",
        "2024-01-31",
        "\"",
        "a,b;c",
        "a\nb",
        "\r\n",
        "\t",
        "\\N",
        "\0",
        "\u{feff}a",
        "\u{10ffff}",
        "Århus",
        "a/b=%20",
        "Total",
    ];
    match (values, rng.usize(..6)) {
        _ if position == 1 => String::new(),
        (Values::Extreme, 0 | 1) => pick(rng, &AWKWARD).to_owned(),
        // Longer than what Parquet's statistics keep.
        (Values::Extreme, 2) => format!("{}{position}", "é".repeat(35)),
        _ => {
            // Up to 12 bytes lie inside a view. The longer ones share their first bytes.
            let prefix = pick(rng, &["", "é", "eleven byte", "a prefix that they all share"]);
            format!("{prefix}{}", rng.usize(..=position))
        }
    }
}

fn time(rng: &mut Rng, kind: &DataType, values: Values) -> i128 {
    const HOUR: i128 = DAY / 24;
    let step = if *kind == Date64 { DAY } else { tick(kind).unwrap() };
    // polars must hold it too, and counts seconds in milliseconds.
    let [low, high] = [i64::MIN, i64::MAX].map(|end| i128::from(end) * step.min(1_000_000));
    let (low, high, usual) = match Family::of(kind) {
        Family::Clock => (0, DAY - 1, 12 * HOUR),
        Family::Span => (low + step - 1, high, 0),
        _ => {
            // 1970, and the days on which the clocks of Oslo changed in 2024.
            let day = pick(rng, &[0, 19_813, 20_023]);
            (low.max(*CALENDAR.start()), high.min(*CALENDAR.end()), day * DAY)
        }
    };
    let nanos = match (values, rng.usize(..4)) {
        (Values::Extreme, 0) => pick(rng, &[low, high]),
        (Values::Extreme, 1) => rng.i128(low..=high),
        _ => usual + rng.i128(-2..3) * HOUR + pick(rng, &[0, 0, step, -step]),
    };
    nanos.clamp(low, high).div_euclid(step) * step
}

/// Uneven partitions, some empty, each with dictionaries of its own. Half the time the frame
/// does not know its columns' ranges, as when it is read from a file.
pub fn partition(rng: &mut Rng, batch: &RecordBatch) -> DataFrame {
    let count = rng.usize(1..=6);
    partition_into(rng, batch, count)
}

pub fn partition_into(rng: &mut Rng, batch: &RecordBatch, count: usize) -> DataFrame {
    let mut cuts: Vec<_> = (1..count).map(|_| rng.usize(..=batch.num_rows())).collect();
    cuts.extend([0, batch.num_rows()]);
    cuts.sort_unstable();
    let parts = cuts.windows(2).map(|cut| own_dictionaries(&batch.slice(cut[0], cut[1] - cut[0])));
    let frame = DataFrame::from_batches(batch.schema_ref(), &parts.collect::<Vec<_>>()).unwrap();
    if rng.bool() {
        return frame;
    }
    frame.map_partitions(batch.schema_ref(), |batch| Ok(own_dictionaries(&batch))).unwrap()
}

fn own_dictionaries(batch: &RecordBatch) -> RecordBatch {
    let columns = batch.columns().iter().map(|column| match column.data_type() {
        kind @ Dictionary(_, values) => cast(&cast(column, values).unwrap(), kind).unwrap(),
        _ => column.clone(),
    });
    RecordBatch::try_new(batch.schema(), columns.collect()).unwrap()
}
