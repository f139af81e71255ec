//! Turns a physical plan into a task graph.
//!
//! Each operator adds its layers after those of its inputs. The partitions of its last layer hold
//! exactly the columns that are wanted of it, in the order of its schema.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch};
use serde::{Deserialize, Serialize};
use serde_json::{Value as Json, json};
use shardframe_graph::remote::{Operations, Portable, Recipe};
use shardframe_graph::{Layer, Link, MemoryPool, TaskError, Value};

use super::explain::Meter;
use super::operation::{Lowered, recipe_of};
use super::{Operator, PhysicalPlan, Selection};
use crate::Result;
use crate::spill::{Store, pieces_of, whole};

/// What the layers of one run share.
pub(crate) struct Lowering {
    pub(super) pool: Arc<MemoryPool>,
    pub(super) is_on_cluster: bool,
    /// Set by a join that leaves each probing row in its partition.
    pub(super) leaves_in_place: bool,
    /// The results of the plans that are computed together.
    pub(super) bundled: Vec<Input>,
    /// On a cluster, the recipe of the operator that is being lowered, and its operations so far.
    recipe: Option<Recipe<Operations>>,
    pub(super) operations: Operations,
    meter: Option<Arc<Meter>>,
}

/// What an operator reads of one input.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Input {
    #[serde(skip, default = "crate::logical::no_layer")]
    pub(super) layer: Layer,
    pub(super) held: Selection,
    pub(super) partitions: usize,
    pub(super) rows: u64,
    /// It comes from a join that left each probing row in its partition.
    pub(super) is_unmoved: bool,
}

impl Input {
    /// A guess at the size of all partitions.
    pub(super) fn bytes(&self) -> u64 {
        self.rows.saturating_mul(self.held.row_bytes() as u64)
    }
}

/// Some columns, and their number of rows, which is needed when there are none.
pub(super) type Rows = (Vec<ArrayRef>, usize);

impl PhysicalPlan {
    /// Makes the layers of every stage. There is a meter for each, if there are any.
    pub(super) fn lower(&self, meters: Option<&[Arc<Meter>]>) -> Result<Lowering> {
        let (mut to, mut lowered) =
            (Lowering::new(self.target.pool.clone(), self.target.is_on_cluster), Vec::new());
        for (at, stage) in self.stages.iter().enumerate() {
            to.meter = meters.map(|meters| meters[at].clone());
            let inputs = stage
                .inputs
                .iter()
                .map(|(input, reads)| to.narrow(&lowered[*input], reads.clone()));
            let inputs = inputs.collect::<Result<Vec<_>>>()?;
            let (held, partitions) = (stage.output.clone(), stage.plan.partitions);
            let layer = to.operator(&stage.operator, &inputs, held.clone())?;
            let layer = match to.meter.take() {
                Some(meter) => to.metered(&layer, meter)?,
                None => layer,
            };
            let is_unmoved = std::mem::take(&mut to.leaves_in_place);
            lowered.push(Input { layer, held, partitions, rows: stage.plan.rows, is_unmoved });
        }
        Ok(to)
    }
}

impl Lowering {
    pub(super) fn new(pool: Arc<MemoryPool>, is_on_cluster: bool) -> Self {
        Self {
            pool,
            is_on_cluster,
            leaves_in_place: false,
            bundled: Vec::new(),
            recipe: None,
            operations: Vec::new(),
            meter: None,
        }
    }

    pub(super) fn operator(
        &mut self,
        operator: &Portable<Arc<dyn Operator>>,
        inputs: &[Input],
        output: Selection,
    ) -> Result<Layer> {
        self.operations.clear();
        self.recipe = self.is_on_cluster.then(|| recipe_of(operator, inputs, &output));
        operator.lower(self, inputs, output)
    }

    /// Adds `len` tasks. `arguments` are `None` if they include a user's closure or data.
    ///
    /// A partition that must wait for its reader goes to the pool.
    pub(super) fn layer(
        &mut self,
        name: (&'static str, Option<Json>),
        len: usize,
        links: Vec<Link>,
        run: impl Fn(&Store, usize, Vec<Value>) -> Result<Value, TaskError> + Send + Sync + 'static,
    ) -> Result<Layer> {
        self.add((name, true), len, links, run)
    }

    fn metered(&mut self, layer: &Layer, meter: Arc<Meter>) -> Result<Layer> {
        self.layer(
            ("count_rows", None),
            layer.len(),
            vec![Link::aligned(layer)],
            move |_, _, mut inputs| {
                meter.count_rows(&inputs[0]);
                Ok(inputs.remove(0))
            },
        )
    }

    /// The same partitions as one batch each, which is how they leave the plan.
    pub(super) fn collect(
        &mut self,
        Input { layer, held, partitions, .. }: Input,
    ) -> Result<Layer> {
        if self.is_on_cluster {
            return Ok(layer);
        }
        let (name, links) = (("collect", Some(json!({}))), vec![Link::aligned(&layer)]);
        self.add((name, false), partitions, links, move |_, _, mut inputs| {
            if inputs[0].is::<RecordBatch>() {
                return Ok(inputs.remove(0));
            }
            let batch = whole(&held.schema, &inputs[0])?;
            held.partition(batch.columns().to_vec(), batch.num_rows())
        })
    }

    fn add(
        &mut self,
        ((name, arguments), can_wait): ((&'static str, Option<Json>), bool),
        len: usize,
        links: Vec<Link>,
        run: impl Fn(&Store, usize, Vec<Value>) -> Result<Value, TaskError> + Send + Sync + 'static,
    ) -> Result<Layer> {
        let (store, meter) = (Store::new(&self.pool, len), self.meter.clone());
        let operation = Lowered {
            store: can_wait.then(|| store.clone()),
            name,
            arguments: arguments.map(Arc::new),
            run: Arc::new(move |index, inputs| match &meter {
                Some(meter) => meter.time(|| run(&store, index, inputs)),
                None => run(&store, index, inputs),
            }),
            recipe: self.recipe.clone().map(|recipe| (recipe, self.operations.len())),
        };
        if self.is_on_cluster {
            self.operations.push(Arc::new(operation.clone()));
        }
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
            store.partition(&output, store.cut(&pieces_of(&inputs[0])?), |pieces, sink| {
                pieces.iter().try_for_each(|piece| {
                    let (columns, rows) = map(&piece.read()?)?;
                    sink.push(columns, rows)
                })
            })
        })
    }
}
