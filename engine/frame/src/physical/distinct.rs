//! Drops duplicates within each partition, and after a shuffle by key.

use std::sync::Arc;

use arrow::array::RecordBatch;
use serde_json::json;
use shardframe_graph::{Layer, Link, TaskError};
use shardframe_kernels::{Bucketed, distinct_rows, gather};

use super::lower::Rows;
use super::{Input, Lowering, Operator, Selection};
use crate::Result;
use crate::logical::Distinct;
use crate::spill::{Sink, read_all, whole};

impl Distinct {
    fn rows(
        &self,
        batch: &RecordBatch,
        held: &Selection,
        wanted: &[usize],
    ) -> Result<Rows, TaskError> {
        let rows = distinct_rows(&self.layout, &held.of(batch, &self.keys), self.keep)?;
        let columns = held.of(batch, wanted).into_iter().map(|column| gather(&column, &rows));
        Ok((columns.collect::<Result<_, _>>()?, rows.len()))
    }
}

impl Operator for Distinct {
    fn lower(&self, to: &mut Lowering, inputs: &[Input], output: Selection) -> Result<Layer> {
        let (input, arguments) = (&inputs[0], json!({ "keys": self.keys, "keep": self.keep }));
        let (name, partitions) = (("drop_duplicates", Some(arguments.clone())), input.partitions);
        let shared = Arc::new((self.clone(), input.held.clone()));
        if self.is_local {
            return to.layer(
                name,
                partitions,
                vec![Link::aligned(&input.layer)],
                move |_, _, inputs| {
                    let (step, held) = &*shared;
                    let (columns, rows) =
                        step.rows(&whole(&held.schema, &inputs[0])?, held, &output.columns)?;
                    output.partition(columns, rows)
                },
            );
        }

        // Once before the shuffle too, so that a common key cannot flood its bucket.
        let (first, second) = (shared.clone(), shared.clone());
        let thin = move |batch: &RecordBatch| first.0.rows(batch, &first.1, &first.1.columns);
        let layer = to.map_rows(name.clone(), input, input.held.clone(), thin)?;
        let each = to.buckets_per_reader(input.bytes(), partitions);
        let thinned = Input { layer, ..input.clone() };
        let (link, reader) =
            to.exchange(arguments, (&thinned, partitions), None, move |batch, _| {
                let (step, held) = &*second;
                Ok(Bucketed::by_hash(&step.layout, &held.of(batch, &step.keys), each * partitions)?)
            })?;
        to.layer(name, partitions, vec![link], move |store, at, inputs| {
            let ((step, held), mut sink) = (&*shared, Sink::new(store, &output));
            let exchanged = reader.open(&inputs)?.0;
            for buckets in exchanged.runs(at * each..(at + 1) * each, store.work_bytes) {
                let batch = read_all(&held.schema, &exchanged.pieces(buckets))?;
                let (columns, rows) = step.rows(&batch, held, &output.columns)?;
                sink.push(columns, rows)?;
            }
            sink.finish()
        })
    }
}
