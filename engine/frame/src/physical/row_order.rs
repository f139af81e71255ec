//! Tags rows with their places, and sorts them back there.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, UInt64Array};
use arrow::datatypes::UInt64Type;
use serde_json::json;
use shardframe_graph::{Layer, Link};
use shardframe_kernels::{Bucketed, gather_batch};

use super::{Input, Lowering, Operator, Selection};
use crate::Result;
use crate::logical::{Arrange, Tag};
use crate::spill::{Sink, pieces_of, read_all};

/// The low bits of a tag, which hold the place in the partition.
const PLACE_BITS: u32 = 40;

impl Operator for Tag {
    fn lower(&self, to: &mut Lowering, inputs: &[Input], output: Selection) -> Result<Layer> {
        let is_wanted = output.columns.last() == Some(&self.column);
        let (name, links) =
            (("number_rows", Some(json!({}))), vec![Link::aligned(&inputs[0].layer)]);
        to.layer(name, inputs[0].partitions, links, move |store, partition, inputs| {
            let (mut sink, mut next) =
                (Sink::new(store, &output), (partition as u64) << PLACE_BITS);
            for piece in pieces_of(&inputs[0])? {
                let (mut columns, rows) = (piece.read()?.columns().to_vec(), piece.rows());
                let tags = || Arc::new(UInt64Array::from_iter_values(next..next + rows as u64));
                columns.extend(is_wanted.then(|| tags() as ArrayRef));
                next += rows as u64;
                sink.push(columns, rows)?;
            }
            sink.finish()
        })
    }
}

impl Operator for Arrange {
    fn lower(&self, to: &mut Lowering, inputs: &[Input], output: Selection) -> Result<Layer> {
        let (Self { by, home_partitions }, input) = (self.clone(), inputs[0].clone());
        let (position, arguments) =
            (input.held.position(by.keys[0]), json!({ "columns": by.keys }));
        let moved = home_partitions.filter(|_| !input.is_unmoved);
        let (link, reader) = match moved {
            None => (Link::aligned(&input.layer), None),
            Some(partitions) => {
                let (link, reader) =
                    to.exchange(arguments.clone(), (&input, partitions), None, move |batch, _| {
                        let tags = batch.column(position).as_primitive::<UInt64Type>().values();
                        let homes = tags.iter().map(|tag| (tag >> PLACE_BITS) as usize);
                        Ok(Bucketed::new(homes, partitions))
                    })?;
                (link, Some(reader))
            }
        };
        let partitions = moved.unwrap_or(input.partitions);
        to.layer(("arrange", Some(arguments)), partitions, vec![link], move |_, at, inputs| {
            let exchanged = reader.as_ref().map(|reader| reader.open(&inputs)).transpose()?;
            let pieces = match &exchanged {
                Some((rows, _)) => rows.pieces(at..at + 1),
                None => pieces_of(&inputs[0])?,
            };
            let mut batch = read_all(&input.held.schema, &pieces)?;
            let key = input.held.of(&batch, &by.keys);
            if by.order.first_unsorted(&key)?.is_some() {
                batch = gather_batch(&batch, &by.order.sort(&key)?)?;
            }
            output.partition(input.held.of(&batch, &output.columns), batch.num_rows())
        })
    }
}
