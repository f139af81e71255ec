//! Reads a source a block at a time.
//!
//! Of a columnar one, each test reads only its own columns, at the rows that are still left. The other
//! columns are decoded last, and only for the rows that passed all tests.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{Array, ArrayRef, AsArray, UInt32Array, new_null_array};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::{Schema, UInt32Type};
use serde_json::json;
use shardframe_graph::{Layer, Link, TaskError, Value};
use shardframe_io::{Columnar, RowGroup, Source};
use shardframe_kernels::{KeySet, bits_of, bytes_of, gather, plain, positions_of};
use shardframe_morsels::{self as morsels, MORSEL_ROWS};

use super::lower::Rows;
use super::{Input, Lowering, Operator, Selection};
use crate::expr::Program;
use crate::logical::{Scan, share};
use crate::spill::Store;
use crate::{Error, Result};

/// A set of keys that keeps more of the rows than this costs more than it saves.
const MAX_KEY_SHARE: f64 = 0.7;

/// Each part of a row group reads the dictionaries, and the pages at its ends, once more.
const MIN_PART_ROWS: usize = 1 << 13;

impl Operator for Scan {
    fn lower(&self, to: &mut Lowering, inputs: &[Input], output: Selection) -> Result<Layer> {
        let (scan, partitions) = (self.clone(), self.source.partitions());
        let conditions = Vec::from_iter(self.conditions.iter().map(|it| it.test.source()));
        let (path, columns) = (self.source.place(), output.names());
        let arguments = json!({ "path": path, "columns": columns, "where": conditions });
        let name = (self.source.name(), Some(arguments));
        let links = inputs.iter().map(|keys| Link::all(&keys.layer)).collect();
        let rows =
            usize::try_from(self.source.rows()).unwrap_or(usize::MAX) / self.source.blocks().max(1);
        Store::new(&to.pool, partitions.len())
            .expect_source(rows.saturating_mul(output.row_bytes()));
        to.layer(name, partitions.len(), links, move |store, at, key_sets| {
            let blocks =
                Vec::from_iter(partitions[at].clone().filter(|&block| !scan.skipped[block]));
            let tests = tests_of(&scan, &key_sets)?;
            let reads_nothing = tests.is_empty() && output.columns.is_empty();
            let Some(source) = scan.source.columnar().filter(|_| !reads_nothing) else {
                return whole_blocks(store, &**scan.source, &blocks, &output);
            };
            let morsels = morsels_of(store, source, &blocks, output.row_bytes())?;
            store.partition(&output, morsels, |parts, sink| {
                for (group, rows) in parts {
                    let rows = rows.map(UInt32Array::from_iter_values);
                    let block = Block {
                        schema: scan.source.schema(),
                        group: &*group,
                        rows,
                        loaded: BTreeMap::new(),
                    };
                    let (columns, rows) = block.read(&tests, &output)?;
                    store.note_source(bytes_of(&columns));
                    sink.push(columns, rows)?;
                }
                Ok(())
            })
        })
    }
}

fn whole_blocks(
    store: &Store,
    source: &dyn Source,
    blocks: &[usize],
    output: &Selection,
) -> Result<Value, TaskError> {
    store.partition(output, store.runs(blocks, |_| MORSEL_ROWS), |blocks, sink| {
        for &block in blocks {
            let batch = source.read(block, &output.columns).map_err(Error::from_io)?;
            store.note_source(bytes_of(batch.columns()));
            sink.push(batch.columns().to_vec(), batch.num_rows())?;
        }
        Ok(())
    })
}

/// A row group, and some of its rows or all.
type Part<'a> = (Arc<dyn RowGroup + 'a>, Option<Range<u32>>);

/// A row group is cut if it would leave cores idle, or is too large for a task.
fn morsels_of<'a>(
    store: &Store,
    source: &'a dyn Columnar,
    blocks: &[usize],
    row_bytes: usize,
) -> Result<Vec<Vec<Part<'a>>>> {
    let mut parts = Vec::new();
    for &block in blocks {
        let rows = source.rows_in(block).map_err(Error::from_io)?;
        let by_bytes = rows.saturating_mul(row_bytes).div_ceil(store.work_bytes);
        let count =
            (store.morsels_of(rows / 2) / blocks.len()).max(by_bytes.min(rows / MIN_PART_ROWS));
        let is_cut = count > 1 && u32::try_from(rows).is_ok();
        let group: Arc<dyn RowGroup> = source.open(block, is_cut).map_err(Error::from_io)?.into();
        let ranges = (0..count)
            .map(|part| share(rows, count, part))
            .map(|it| it.start as u32..it.end as u32);
        match is_cut {
            true => parts.extend(ranges.map(|rows| (group.clone(), Some(rows)))),
            false => parts.push((group, None)),
        }
    }
    let is_parallel = store.morsels > 1 || parts.len() > blocks.len();
    Ok(if is_parallel && parts.len() > 1 {
        parts.into_iter().map(|it| vec![it]).collect()
    } else {
        vec![parts]
    })
}

struct Test<'a> {
    columns: &'a [usize],
    kind: Kind<'a>,
    /// A guess at the share of the rows that pass.
    share: f64,
}

enum Kind<'a> {
    Condition(&'a Program),
    Keys(&'a KeySet),
}

/// First those that drop the most rows for each column that they read.
fn tests_of<'a>(scan: &'a Scan, key_sets: &'a [Value]) -> Result<Vec<Test<'a>>, TaskError> {
    let mut tests = Vec::from_iter(scan.conditions.iter().map(|condition| Test {
        columns: &condition.columns,
        kind: Kind::Condition(&condition.test),
        share: condition.share,
    }));
    for (filter, set) in scan.key_filters.iter().zip(key_sets) {
        let set: &KeySet = set.get()?;
        let (columns, share) =
            (std::slice::from_ref(&filter.column), set.count() as f64 / filter.key_count);
        tests.extend((share <= MAX_KEY_SHARE).then_some(Test {
            columns,
            kind: Kind::Keys(set),
            share,
        }));
    }
    let gain = |test: &Test| (1.0 - test.share) / test.columns.len() as f64;
    tests.sort_by(|a, b| gain(b).total_cmp(&gain(a)));
    Ok(tests)
}

/// The rows of a block that are still left, and those of its columns that have been read.
struct Block<'a> {
    schema: &'a Schema,
    group: &'a dyn RowGroup,
    /// None for all.
    rows: Option<UInt32Array>,
    loaded: BTreeMap<usize, ArrayRef>,
}

impl Block<'_> {
    fn read(mut self, tests: &[Test], output: &Selection) -> Result<Rows, TaskError> {
        let (wanted, mut count) = (&output.columns, None);
        for (at, test) in tests.iter().enumerate() {
            self.load(test.columns)?;
            let passed = self.test(test)?;
            count = Some(passed.count_set_bits());
            if count == Some(0) {
                return Ok((Vec::new(), 0));
            }
            let is_tested =
                |column| tests[at + 1..].iter().any(|later| later.columns.contains(&column));
            self.loaded
                .retain(|&column, _| wanted.binary_search(&column).is_ok() || is_tested(column));
            if count != Some(passed.len()) {
                self.keep(&passed)?;
            }
        }
        self.load(wanted)?;
        let column = |&column: &usize| match output.coded.contains(&column) {
            true => Ok(self.loaded[&column].clone()),
            false => self.decoded(column),
        };
        let columns =
            match self.loaded.values().next().is_some_and(|it| it.len() >= MORSEL_ROWS / 2) {
                true => morsels::try_map(wanted, column),
                false => wanted.iter().map(column).collect(),
            }?;
        let count = count.unwrap_or_else(|| columns[0].len());
        Ok((columns, count))
    }

    fn load(&mut self, columns: &[usize]) -> Result<()> {
        let missing =
            Vec::from_iter(columns.iter().copied().filter(|it| !self.loaded.contains_key(it)));
        if !missing.is_empty() {
            let arrays = self.group.read(&missing, self.rows.as_ref());
            self.loaded.extend(missing.into_iter().zip(arrays.map_err(Error::from_io)?));
        }
        Ok(())
    }

    fn is_encoded(&self, column: usize) -> bool {
        self.loaded[&column].data_type() != self.schema.field(column).data_type()
    }

    fn decoded(&self, column: usize) -> Result<ArrayRef, TaskError> {
        let array = &self.loaded[&column];
        Ok(if self.is_encoded(column) { plain(array)? } else { array.clone() })
    }

    fn test(&self, test: &Test) -> Result<BooleanBuffer, TaskError> {
        let coded = match *test.columns {
            [only] if self.is_encoded(only) => self.loaded[&only].as_dictionary::<UInt32Type>(),
            _ => {
                let columns = test.columns.iter().map(|&column| self.decoded(column));
                return test.run(&columns.collect::<Result<Vec<_>, _>>()?);
            }
        };
        // Each value of the dictionary is tested once.
        let (codes, values) = (coded.keys(), coded.values());
        let passes = Vec::from_iter(&test.run(std::slice::from_ref(values))?);
        let passed = bits_of(codes.values(), |code| passes[code as usize]);
        Ok(match codes.nulls() {
            Some(nulls) if test.run(&[new_null_array(values.data_type(), 1)])?.value(0) => {
                &passed | &!nulls.inner()
            }
            Some(nulls) => &passed & nulls.inner(),
            None => passed,
        })
    }

    fn keep(&mut self, passed: &BooleanBuffer) -> Result<(), TaskError> {
        let kept = positions_of(passed);
        for array in self.loaded.values_mut() {
            *array = gather(array, &kept)?;
        }
        self.rows = Some(match &self.rows {
            Some(rows) => gather(rows, &kept)?.as_primitive().clone(),
            None => kept,
        });
        Ok(())
    }
}

impl Test<'_> {
    fn run(&self, columns: &[ArrayRef]) -> Result<BooleanBuffer, TaskError> {
        let condition = match self.kind {
            Kind::Keys(set) => return Ok(set.may_contain(&columns[0])?),
            Kind::Condition(condition) => condition,
        };
        let column = |column| columns[self.columns.partition_point(|&it| it < column)].clone();
        let result = condition.evaluate(columns[0].len(), column)?;
        let result = result.as_boolean();
        Ok(result.nulls().map_or(result.values().clone(), |nulls| result.values() & nulls.inner()))
    }
}
