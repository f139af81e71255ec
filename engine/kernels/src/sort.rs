//! Orders rows, samples their keys, and sorts them into ranges.
//!
//! Keys are encoded as bytes that compare as the keys do. The first twelve bytes and the row's
//! position make one 128-bit number, so most sorts compare integers, and all are stable.

use arrow::array::{ArrayRef, UInt32Array};
use arrow::compute::SortOptions;
use arrow::datatypes::{DataType, Field};
use arrow::row::{RowConverter, Rows, SortField};
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::ranks::canonical_floats;
use crate::shuffle::Bucketed;
use crate::types::{plain, plain_type};
use crate::{Error, Result, as_ipc};

const PREFIX_BYTES: usize = 12;

/// One row's key, as bytes that compare as it does.
pub type SortKey = Vec<u8>;

/// The order of some key columns. Nulls come last, and NaN is the largest number.
#[derive(Debug)]
pub struct SortOrder {
    converter: RowConverter,
    /// Whether each descends, and its type.
    keys: Vec<(bool, DataType)>,
}

impl Serialize for SortOrder {
    fn serialize<S: Serializer>(&self, to: S) -> std::result::Result<S::Ok, S::Error> {
        as_ipc::serialize(&self.keys, to)
    }
}

impl<'de> Deserialize<'de> for SortOrder {
    fn deserialize<D: Deserializer<'de>>(from: D) -> std::result::Result<Self, D::Error> {
        Self::of_types(as_ipc::deserialize(from)?).map_err(de::Error::custom)
    }
}

/// Keys drawn from some rows, each with the number of rows that it stands for.
#[derive(Default, Serialize, Deserialize)]
pub struct Sample(Vec<(SortKey, f64)>);

impl SortOrder {
    /// Each key comes with whether it descends.
    pub fn new<'a>(keys: impl IntoIterator<Item = (&'a Field, bool)>) -> Result<Self> {
        let keys = keys.into_iter().map(|(field, descending)| {
            let data_type = plain_type(field.data_type()).clone();
            if data_type.is_nested() {
                let column = field.name().clone();
                return Err(Error::UnsupportedType { operation: "sorting", column, data_type });
            }
            Ok((descending, data_type))
        });
        Self::of_types(keys.collect::<Result<_>>()?)
    }

    fn of_types(keys: Vec<(bool, DataType)>) -> Result<Self> {
        let fields = keys.iter().map(|(descending, data_type)| {
            SortField::new_with_options(data_type.clone(), SortOptions::new(*descending, false))
        });
        Ok(Self { converter: RowConverter::new(fields.collect())?, keys })
    }

    fn rows(&self, keys: &[ArrayRef]) -> Result<Rows> {
        if keys[0].len() > u32::MAX as usize {
            return Err(Error::TooManyRows);
        }
        let keys = keys.iter().map(|key| Ok(canonical_floats(plain(key)?)));
        Ok(self.converter.convert_columns(&keys.collect::<Result<Vec<_>>>()?)?)
    }

    /// The key of each row.
    pub fn encode(&self, keys: &[ArrayRef]) -> Result<Vec<SortKey>> {
        Ok(self.rows(keys)?.iter().map(|row| row.data().to_vec()).collect())
    }

    /// Undoes [`encode`](Self::encode).
    pub fn decode(&self, keys: &[SortKey]) -> Result<Vec<ArrayRef>> {
        let parser = self.converter.parser();
        Ok(self.converter.convert_rows(keys.iter().map(|key| parser.parse(key)))?)
    }

    /// The first row that is smaller than the one before it.
    pub fn first_unsorted(&self, keys: &[ArrayRef]) -> Result<Option<usize>> {
        let rows = self.rows(keys)?;
        Ok((1..rows.num_rows()).find(|&row| rows.row(row) < rows.row(row - 1)))
    }

    /// The positions of the rows in order. Equal rows stay as they are.
    pub fn sort(&self, keys: &[ArrayRef]) -> Result<UInt32Array> {
        let rows = self.rows(keys)?;
        let mut sorted: Vec<_> =
            rows.iter().zip(0..).map(|(r, at)| prefix(r.data()) | at).collect();
        sorted.sort_unstable();
        if rows.iter().any(|row| row.data().len() > PREFIX_BYTES) {
            for ties in sorted.chunk_by_mut(|a, b| a >> 32 == b >> 32) {
                ties.sort_by_key(|&entry| rows.row(entry as u32 as usize));
            }
        }
        Ok(sorted.into_iter().map(|entry| entry as u32).collect::<Vec<_>>().into())
    }

    /// The first `count` positions that [`sort`](Self::sort) would give.
    pub fn first(&self, keys: &[ArrayRef], count: usize) -> Result<UInt32Array> {
        let rows = self.rows(keys)?;
        let key = |&at: &u32| (rows.row(at as usize), at);
        let mut kept = Vec::from_iter(0..rows.num_rows() as u32);
        if count < kept.len() {
            kept.select_nth_unstable_by_key(count, key);
            kept.truncate(count);
        }
        kept.sort_unstable_by_key(key);
        Ok(kept.into())
    }

    /// Whether each row equals the one before it.
    pub fn repeats(&self, keys: &[ArrayRef]) -> Result<Vec<bool>> {
        let rows = self.rows(keys)?;
        Ok((0..rows.num_rows()).map(|row| row > 0 && rows.row(row) == rows.row(row - 1)).collect())
    }

    /// Sorts rows among `splitters`, which ascend. Bucket `2i + 1` holds the rows that equal
    /// splitter `i`, and so needs no sorting however large it is. The even ones lie between.
    pub fn bucket(&self, keys: &[ArrayRef], splitters: &[SortKey]) -> Result<Bucketed> {
        let prefixes: Vec<_> = splitters.iter().map(|key| prefix(key)).collect();
        let bucket = |key: &[u8]| {
            let short = prefix(key);
            let below = prefixes.partition_point(|&splitter| splitter < short);
            if prefixes.get(below) != Some(&short) {
                return 2 * below;
            }
            let found = splitters[below..].binary_search_by(|splitter| splitter[..].cmp(key));
            2 * below + found.map_or_else(|at| 2 * at, |at| 2 * at + 1)
        };
        let buckets: Vec<_> = self.rows(keys)?.iter().map(|row| bucket(row.data())).collect();
        Ok(Bucketed::new(buckets.iter().copied(), 2 * splitters.len() + 1))
    }

    /// Samples `count` of a partition's `total` rows. It adds those that are among `keys`, which
    /// come after `before` others, so the sample is the same however the rows are batched.
    pub fn sample(
        &self,
        keys: &[ArrayRef],
        (before, total): (usize, usize),
        count: usize,
        sample: &mut Sample,
    ) -> Result<()> {
        let (rows, count) = (before..before + keys[0].len(), count.min(total));
        if rows.is_empty() {
            return Ok(());
        }
        // One from each stretch, at a place that moves, so that periodic data does not fool it.
        let place = |n: usize| n * total / count + n.wrapping_mul(0x9E37_79B9) % (total / count);
        let stretches = rows.start * count / total..(rows.end * count).div_ceil(total);
        let places = stretches.map(place).filter(|place| rows.contains(place));
        let places = UInt32Array::from_iter_values(places.map(|place| (place - before) as u32));
        let drawn = keys.iter().map(|key| crate::gather(key, &places));
        let drawn = self.encode(&drawn.collect::<Result<Vec<_>, _>>()?)?;
        sample.0.extend(drawn.into_iter().map(|key| (key, total as f64 / count as f64)));
        Ok(())
    }

    /// Adds the smallest key and the largest, which stand for no rows.
    pub fn sample_ends(&self, keys: &[ArrayRef], sample: &mut Sample) -> Result<()> {
        let rows = self.rows(keys)?;
        let ends = rows.iter().min().into_iter().chain(rows.iter().max());
        sample.0.extend(ends.map(|row| (row.data().to_vec(), 0.0)));
        Ok(())
    }
}

impl Sample {
    /// `parts + 1` keys, from the smallest to the largest, with equal shares of the rows between
    /// them. They repeat where one key has more than a share. None if there are no rows.
    pub fn quantiles<'a>(samples: impl Iterator<Item = &'a Self>, parts: usize) -> Vec<SortKey> {
        let drawn = samples.flat_map(|sample| &sample.0);
        let mut keys = Vec::from_iter(drawn.map(|drawn| (prefix(&drawn.0), drawn)));
        keys.sort_by_key(|&(prefix, (key, _))| (prefix, key));
        let keys = Vec::from_iter(keys.into_iter().map(|(_, drawn)| drawn));
        let Some((largest, _)) = keys.last() else { return Vec::new() };
        let share = keys.iter().map(|(_, rows)| rows).sum::<f64>() / parts as f64;
        let (mut quantiles, mut rows_so_far) = (vec![keys[0].0.clone()], 0.0);
        for (key, rows) in &keys {
            rows_so_far += rows;
            while quantiles.len() < parts && rows_so_far > share * quantiles.len() as f64 {
                quantiles.push(key.clone());
            }
        }
        quantiles.resize(parts + 1, largest.clone());
        quantiles
    }
}

/// The first bytes of a key in the high bits, which leaves the low 32 free.
#[inline]
fn prefix(key: &[u8]) -> u128 {
    let mut bytes = [0; 16];
    for (to, from) in bytes[..PREFIX_BYTES].iter_mut().zip(key) {
        *to = *from;
    }
    u128::from_be_bytes(bytes)
}
