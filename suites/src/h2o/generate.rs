//! Generates the tables.

use std::sync::Arc;

use fastrand::Rng;
use shardframe::Result;
use shardframe::arrow::array::{
    Array, ArrayRef, DictionaryArray, Float64Array, Int32Array, Int64Array, RecordBatch,
    StringArray, UInt32Array,
};
use shardframe::arrow::buffer::NullBuffer;
use shardframe::arrow::compute::{cast, take_record_batch};
use shardframe::arrow::datatypes::DataType;

use super::{Name, Shape, Skew};

/// The group-by table: dictionary keys `id1` to `id3`, integer keys `id4` to `id6`, the integers `v1` in 1
/// to 5 and `v2` in 1 to 15, and the float `v3` in 0 to 100 with six decimals.
pub fn generate_batch(shape: &Shape) -> Result<RecordBatch> {
    let mut random = Random { rng: Rng::with_seed(shape.seed), shape };
    let few = shape.k.clamp(1, shape.rows.max(1));
    let many = (shape.rows / few).max(1);
    let keys = [few, few, many, few, few, many].map(|levels| random.codes(levels));
    let [id1, id2, id3, id4, id5, id6] = &keys;
    let batch = RecordBatch::try_from_iter_with_nullable(
        [
            ("id1", texts(shape, id1, few, 3)?),
            ("id2", texts(shape, id2, few, 3)?),
            ("id3", texts(shape, id3, many, 10)?),
            ("id4", integers(shape, id4)),
            ("id5", integers(shape, id5)),
            ("id6", integers(shape, id6)),
            ("v1", random.integers(5)),
            ("v2", random.integers(15)),
            ("v3", random.floats()),
        ]
        .map(|(name, column)| (name, column, true)),
    )?;
    Ok(if shape.sorted { take_record_batch(&batch, &key_order(&keys))? } else { batch })
}

/// A table of the joins: integer keys from `id1` on, the same as text from `id4` on, and a float.
///
/// `X` and `Big` have three keys, of a millionth, a thousandth and all of the rows as distinct
/// values. `Small` has the first and `Medium` two. A right side's last key is unique, and nine
/// tenths of each side's keys are on the other side too. Only `X` has nulls.
pub fn generate_joined(shape: &Shape, name: Name) -> Result<RecordBatch> {
    let levels = [(shape.rows / 1_000_000).max(10), (shape.rows / 1000).max(10), shape.rows];
    let (depth, is_left) = match name {
        Name::Small => (1, false),
        Name::Medium => (2, false),
        Name::Big => (3, false),
        Name::X | Name::GroupBy => (3, true),
    };
    let null_percent = if is_left { shape.null_percent } else { 0 };
    let own = Shape { rows: levels[depth - 1], null_percent, ..shape.clone() };
    let mut random =
        Random { rng: Rng::with_seed(shape.seed ^ ((name as u64) << 32)), shape: &own };
    let (mut numbers, mut names) = (Vec::new(), Vec::new());
    for (key, &count) in levels[..depth].iter().enumerate() {
        let mut pool = Vec::from_iter(0..(count + count / 10) as i32);
        Rng::with_seed(shape.seed + key as u64).shuffle(&mut pool);
        let keys = if is_left { &pool[..count] } else { &pool[count / 10..] };
        let mut codes = Vec::from_iter(keys.iter().copied().cycle().take(own.rows));
        random.rng.shuffle(&mut codes);
        let codes = Int32Array::new(codes.into(), random.nulls());
        let text = texts(shape, &codes, pool.len(), 1)?;
        numbers.push((format!("id{}", key + 1), integers(shape, &codes)));
        names.push((
            format!("id{}", key + 4),
            if key == 2 { cast(&text, &DataType::Utf8)? } else { text },
        ));
    }
    let value = (if is_left { "v1" } else { "v2" }.to_owned(), random.floats());
    let columns = numbers.into_iter().chain(names).chain([value]);
    Ok(RecordBatch::try_from_iter_with_nullable(
        columns.map(|(name, column)| (name, column, true)),
    )?)
}

struct Random<'a> {
    rng: Rng,
    shape: &'a Shape,
}

impl Random<'_> {
    /// Codes below `levels`. A share of the levels is null, and not a share of the rows.
    fn codes(&mut self, levels: usize) -> Int32Array {
        let code = |_| match self.shape.skew {
            Skew::Half if self.rng.bool() => levels as i32 / 2,
            Skew::Zipf => {
                (((levels + 1) as f64).powf(self.rng.f64()) as i32).min(levels as i32) - 1
            }
            _ => self.rng.i32(0..levels as i32),
        };
        let codes: Vec<_> = (0..self.shape.rows).map(code).collect();
        let missing = levels * usize::from(self.shape.null_percent) / 100;
        let nulls = (missing > 0).then(|| {
            let mut is_present: Vec<_> = (0..levels).map(|level| level >= missing).collect();
            self.rng.shuffle(&mut is_present);
            codes.iter().map(|&code| is_present[code as usize]).collect()
        });
        Int32Array::new(codes.into(), nulls)
    }

    fn integers(&mut self, largest: i32) -> ArrayRef {
        let values = (0..self.shape.rows).map(|_| self.rng.i32(1..=largest)).collect();
        Arc::new(Int32Array::new(values, self.nulls()))
    }

    fn floats(&mut self) -> ArrayRef {
        let values = (0..self.shape.rows).map(|_| f64::from(self.rng.u32(..100_000_000)) / 1e6);
        Arc::new(Float64Array::new(values.collect(), self.nulls()))
    }

    fn nulls(&mut self) -> Option<NullBuffer> {
        let Shape { rows, null_percent, .. } = *self.shape;
        (null_percent > 0).then(|| (0..rows).map(|_| self.rng.u8(..100) >= null_percent).collect())
    }
}

fn texts(shape: &Shape, codes: &Int32Array, levels: usize, digits: usize) -> Result<ArrayRef> {
    let digits = digits.max(levels.to_string().len());
    let names = StringArray::from_iter_values((1..=levels).map(|n| format!("id{n:0digits$}")));
    let categories = DictionaryArray::try_new(codes.clone(), Arc::new(names))?;
    Ok(if shape.sparse { cast(&categories, &DataType::Utf8)? } else { Arc::new(categories) })
}

fn integers(shape: &Shape, codes: &Int32Array) -> ArrayRef {
    if shape.sparse {
        // The code in the high bits keeps them distinct and in order, and the low bits are noise.
        let noise = |code: i32| i64::from(Rng::with_seed(code as u64).u32(..));
        let numbers: Int64Array = codes.unary(|code| i64::from(code) << 32 | noise(code));
        return Arc::new(numbers);
    }
    let numbers: Int32Array = codes.unary(|code| code + 1);
    Arc::new(numbers)
}

/// Names and numbers both rise with their codes. Nulls come last.
fn key_order(keys: &[Int32Array; 6]) -> UInt32Array {
    let code = |key: &Int32Array, row| if key.is_null(row) { i32::MAX } else { key.value(row) };
    let mut order: Vec<_> = (0..keys[0].len() as u32).collect();
    order.sort_by_cached_key(|&row| keys.each_ref().map(|key| code(key, row as usize)));
    order.into()
}
