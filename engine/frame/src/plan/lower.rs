//! Turns a plan into a task graph.
//!
//! Each step adds its layers after those of its inputs. The partitions of a step's last layer hold
//! exactly the columns that are wanted of it, in the order of its schema.

use std::collections::HashSet;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use serde_json::{Value as Json, json};
use shardframe_graph::{Layer, Link, TaskError, Value, described};

use super::{Plan, Selection};
use crate::optimize::{self, Optimized};
use crate::spill::{Chunks, Sink, Store, pieces_of};
use crate::{Result, Settings};

/// What the layers of one run share.
pub(crate) struct Lowering {
    pub(super) store: Arc<Store>,
    /// Joins that left each probing row in its partition.
    pub(super) unmoved: HashSet<Layer>,
    /// The results of the plans that are computed together.
    pub(super) bundled: Vec<Input>,
}

/// What a step reads of one input.
#[derive(Clone)]
pub(crate) struct Input {
    pub(super) layer: Layer,
    pub(super) held: Selection,
    pub(super) partitions: usize,
    pub(super) rows: u64,
}

impl Input {
    /// A guess at the size of all partitions.
    pub(super) fn bytes(&self) -> u64 {
        self.rows.saturating_mul(self.held.row_bytes() as u64)
    }
}

/// Some columns, and their number of rows, which is needed when there are none.
pub(super) type Rows = (Vec<ArrayRef>, usize);

impl Plan {
    /// Makes the layers of every step. None of the last one's own columns is wanted.
    pub(super) fn lower(&self, settings: &Settings) -> Result<Lowering> {
        let store = Arc::new(Store::new(settings));
        let mut to = Lowering { store, unmoved: HashSet::new(), bundled: Vec::new() };
        let mut lowered: Vec<Input> = Vec::new();
        for Optimized { listed, wanted } in optimize::steps(self, &[], settings.optimize)? {
            let plan = &listed.plan;
            let inputs = listed.inputs.iter().zip(&plan.0.inputs).enumerate().map(|(at, input)| {
                let reads = Selection::new(input.1, plan.step().reads(at, &wanted.columns))?;
                to.narrow(&lowered[*input.0], reads)
            });
            let inputs = inputs.collect::<Result<Vec<_>>>()?;
            let layer = plan.step().lower(&mut to, &inputs, wanted.clone())?;
            lowered.push(Input {
                layer,
                held: wanted,
                partitions: plan.partitions,
                rows: plan.rows,
            });
        }
        Ok(to)
    }
}

impl Lowering {
    /// Adds `len` tasks. `arguments` are `None` if they include a user's closure or data.
    pub(super) fn layer(
        &mut self,
        (name, arguments): (&'static str, Option<Json>),
        len: usize,
        links: Vec<Link>,
        run: impl Fn(&Store, usize, Vec<Value>) -> Result<Value, TaskError> + Send + Sync + 'static,
    ) -> Result<Layer> {
        let store = self.store.clone();
        let operation = described(name, arguments, move |index, inputs| run(&store, index, inputs));
        Ok(Layer::new(operation, len, links)?)
    }

    /// Adds a layer that makes `output` from `input` row by row, and so never needs it whole.
    pub(super) fn map_rows(
        &mut self,
        name: (&'static str, Option<Json>),
        input: &Input,
        output: Selection,
        map: impl Fn(&RecordBatch) -> Result<Rows, TaskError> + Send + Sync + 'static,
    ) -> Result<Layer> {
        let links = vec![Link::aligned(&input.layer)];
        self.layer(name, input.partitions, links, move |store, _, inputs| {
            let mut sink = Sink::new(store, &output);
            for piece in pieces_of(&inputs[0])? {
                let (columns, rows) = map(&piece.read()?)?;
                sink.push(columns, rows)?;
            }
            sink.finish()
        })
    }

    /// Drops the columns that only other readers of `input` want.
    fn narrow(&mut self, input: &Input, held: Selection) -> Result<Input> {
        if held.columns == input.held.columns {
            return Ok(input.clone());
        }
        let name = ("select", Some(json!({ "columns": held.names() })));
        let (all, columns) = (input.held.clone(), held.columns.clone());
        let pick = move |batch: &RecordBatch| Ok((all.of(batch, &columns), batch.num_rows()));
        Ok(Input { layer: self.map_rows(name, input, held.clone(), pick)?, held, ..input.clone() })
    }

    /// The same partitions, spilled if need be. For an input that may have to wait for another.
    pub(super) fn hold(&mut self, input: &Input) -> Result<Input> {
        if !self.store.has_limit() {
            return Ok(input.clone());
        }
        let (name, links) = (("hold", Some(json!({}))), vec![Link::aligned(&input.layer)]);
        let layer = self.layer(name, input.partitions, links, |store, _, mut inputs| {
            Ok(match inputs[0].get::<RecordBatch>() {
                Ok(batch) => Value::new(Chunks(vec![store.keep(batch.clone())?])),
                Err(_) => inputs.remove(0),
            })
        })?;
        Ok(Input { layer, ..input.clone() })
    }
}
