//! Brings rows back to where they were before a shuffle.
//!
//! Each row is tagged with its partition and its place there. The tags later say where it goes.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, UInt64Array};
use arrow::datatypes::{DataType, Field, Schema, UInt64Type};
use serde_json::json;
use shardframe_graph::{Layer, Link};
use shardframe_kernels::{Bucketed, Domain, SortOrder, gather_batch};

use super::{Index, Input, Lowering, Outline, Plan, Selection, Step};
use crate::spill::{Sink, pieces_of, read_all};
use crate::{Error, Result, schema};

/// The low bits of a tag, which hold the place in the partition.
const PLACE_BITS: u32 = 40;

#[derive(serde::Serialize, serde::Deserialize)]
struct Tag {
    column: usize,
}

/// Sorts each partition by a column. If that is a tag, rows first go back to their partitions.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
struct Arrange {
    column: usize,
    order: Arc<SortOrder>,
    home_partitions: Option<usize>,
}

impl Plan {
    /// Adds the tags as the last column.
    pub fn tagged(&self) -> Self {
        let name = schema::unused_name(&self.schema, "row");
        let tags = Arc::new(Field::new(name, DataType::UInt64, false));
        let fields: Vec<_> = self.schema.fields().iter().cloned().chain([tags]).collect();
        let domains = self.domains.iter().cloned().chain([Domain::Unknown]).collect();
        let outline =
            Outline { schema: Arc::new(Schema::new(fields)), domains, ..(**self).clone() };
        self.then(Tag { column: self.width() }, outline)
    }

    /// Puts the rows where the tags in `column` say that they were, among so many `partitions`.
    pub fn restored(&self, column: usize, partitions: usize) -> Result<Self> {
        self.arranged(column, Some(partitions), self.rearranged(partitions, None))
    }

    /// For rows that are in the right partitions for `index`, but maybe not in order.
    pub fn sorted_within(&self, index: Index) -> Result<Self> {
        self.arranged(index.column, None, self.rearranged(self.partitions, Some(index)))
    }

    fn arranged(&self, column: usize, home: Option<usize>, outline: Outline) -> Result<Self> {
        let order =
            SortOrder::new([(self.schema.field(column), false)]).map_err(Error::from_kernel)?;
        Ok(self.then(Arrange { column, order: Arc::new(order), home_partitions: home }, outline))
    }
}

impl Step for Tag {
    fn describe(&self) -> String {
        "number_rows".to_owned()
    }

    fn is_fully_described(&self) -> bool {
        true
    }

    fn reads(&self, _: usize, wanted: &[usize]) -> Vec<usize> {
        wanted.iter().copied().filter(|&column| column != self.column).collect()
    }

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

impl Step for Arrange {
    fn describe(&self) -> String {
        if self.home_partitions.is_some() { "restore_order" } else { "sort within partitions" }
            .to_owned()
    }

    fn reads(&self, _: usize, wanted: &[usize]) -> Vec<usize> {
        [wanted, &[self.column]].concat()
    }

    fn lower(&self, to: &mut Lowering, inputs: &[Input], output: Selection) -> Result<Layer> {
        let (Self { column, order, home_partitions }, input) = (self.clone(), inputs[0].clone());
        let (position, arguments) = (input.held.position(column), json!({ "column": column }));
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
            let key = [batch.column(position).clone()];
            if order.first_unsorted(&key)?.is_some() {
                batch = gather_batch(&batch, &order.sort(&key)?)?;
            }
            output.partition(input.held.of(&batch, &output.columns), batch.num_rows())
        })
    }
}
