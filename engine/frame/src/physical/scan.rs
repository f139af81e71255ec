//! Reads a source a block at a time.
//!
//! Of a columnar one, each test reads only its own columns, at the rows that are still left. The other
//! columns are decoded last, and only for the rows that passed all tests.

use std::collections::BTreeMap;

use arrow::array::{Array, ArrayRef, AsArray, UInt32Array, new_null_array};
use arrow::buffer::BooleanBuffer;
use arrow::datatypes::UInt32Type;
use serde_json::json;
use shardframe_graph::{Layer, Link, TaskError, Value};
use shardframe_io::Source;
use shardframe_kernels::{KeySet, bits_of, gather, plain, positions_of};

use super::lower::Rows;
use super::{Input, Lowering, Operator, Selection};
use crate::expr::Program;
use crate::logical::Scan;
use crate::spill::Sink;
use crate::{Error, Result};

/// A set of keys that keeps more of the rows than this costs more than it saves.
const MAX_KEY_SHARE: f64 = 0.7;

impl Operator for Scan {
    fn lower(&self, to: &mut Lowering, inputs: &[Input], output: Selection) -> Result<Layer> {
        let (scan, partitions) = (self.clone(), self.source.partitions());
        let conditions = Vec::from_iter(self.conditions.iter().map(|it| it.test.source()));
        let (path, columns) = (self.source.place(), output.names());
        let arguments = json!({ "path": path, "columns": columns, "where": conditions });
        let name = (self.source.name(), Some(arguments));
        let links = inputs.iter().map(|keys| Link::all(&keys.layer)).collect();
        to.layer(name, partitions.len(), links, move |store, at, key_sets| {
            let (tests, mut sink) = (tests_of(&scan, &key_sets)?, Sink::new(store, &output));
            for block in partitions[at].clone().filter(|&block| !scan.skipped[block]) {
                let (columns, rows) = read(&**scan.source, block, &tests, &output.columns)?;
                sink.push(columns, rows)?;
            }
            sink.finish()
        })
    }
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

fn read(
    source: &dyn Source,
    block: usize,
    tests: &[Test],
    wanted: &[usize],
) -> Result<Rows, TaskError> {
    if tests.is_empty() && (wanted.is_empty() || !source.is_columnar()) {
        let batch = source.read(block, wanted).map_err(Error::from_io)?;
        return Ok((batch.columns().to_vec(), batch.num_rows()));
    }
    let mut block = Block { source, block, rows: None, loaded: BTreeMap::new() };
    let mut count = None;
    for (at, test) in tests.iter().enumerate() {
        block.load(test.columns)?;
        let passed = block.test(test)?;
        count = Some(passed.count_set_bits());
        if count == Some(0) {
            return Ok((Vec::new(), 0));
        }
        let is_tested =
            |column| tests[at + 1..].iter().any(|later| later.columns.contains(&column));
        block
            .loaded
            .retain(|&column, _| wanted.binary_search(&column).is_ok() || is_tested(column));
        if count != Some(passed.len()) {
            block.keep(&passed)?;
        }
    }
    block.load(wanted)?;
    let columns =
        wanted.iter().map(|&column| block.decoded(column)).collect::<Result<Vec<_>, _>>()?;
    let count = count.unwrap_or_else(|| columns[0].len());
    Ok((columns, count))
}

/// The rows of a block that are still left, and those of its columns that have been read.
struct Block<'a> {
    source: &'a dyn Source,
    block: usize,
    /// None for all.
    rows: Option<UInt32Array>,
    loaded: BTreeMap<usize, ArrayRef>,
}

impl Block<'_> {
    fn load(&mut self, columns: &[usize]) -> Result<()> {
        let missing =
            Vec::from_iter(columns.iter().copied().filter(|it| !self.loaded.contains_key(it)));
        if !missing.is_empty() {
            let arrays = self.source.read_encoded(self.block, &missing, self.rows.as_ref());
            self.loaded.extend(missing.into_iter().zip(arrays.map_err(Error::from_io)?));
        }
        Ok(())
    }

    fn is_encoded(&self, column: usize) -> bool {
        self.loaded[&column].data_type() != self.source.schema().field(column).data_type()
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
