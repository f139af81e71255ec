//! A plan as a layer of a larger graph.
//!
//! All frames of one graph are optimised as one plan, so a scan that several of them read is
//! read once, with the columns that any of them wants.

use std::any::Any;
use std::sync::Arc;

use shardframe_graph::{self as graph, Layer, MemoryPool, Planned};

use super::{Input, Lowering, Operator, PhysicalPlan, Selection};
use crate::logical::{Bundle, Imported, Plan};
use crate::{Error, Result, Settings};

struct Deferred {
    plan: Plan,
    columns: Vec<usize>,
    /// Whether each partition must be one batch, and not pieces that may be on disk.
    is_whole: bool,
    settings: Arc<Settings>,
}

impl Plan {
    /// A layer whose values are the partitions, as record batches.
    pub fn to_layer(&self, settings: &Arc<Settings>) -> Layer {
        self.defer(self.all_columns(), true, settings.clone())
    }

    /// A layer whose values are some columns of the partitions, to be read as pieces.
    pub(super) fn to_pieces(&self, columns: &[usize], settings: &Settings) -> Layer {
        self.defer(columns.to_vec(), false, Arc::new(settings.clone()))
    }

    fn defer(&self, columns: Vec<usize>, is_whole: bool, settings: Arc<Settings>) -> Layer {
        let imports = self.list().into_iter().filter_map(|listed| {
            listed.plan.step_as::<Imported>().map(|imported| imported.layer.clone())
        });
        let deferred = Deferred { plan: self.clone(), columns, is_whole, settings };
        Layer::planned(deferred, self.partitions, &imports.collect::<Vec<_>>())
    }
}

impl Planned for Deferred {
    fn settings(&self) -> Option<&Settings> {
        Some(self.settings.as_ref()).filter(|&settings| *settings != Settings::default())
    }

    fn expand(
        &self,
        all: &[&dyn Planned],
        settings: &Settings,
        pool: &Arc<MemoryPool>,
    ) -> graph::Result<Vec<Layer>> {
        let all = all.iter().filter_map(|&each| (each as &dyn Any).downcast_ref::<Self>());
        lower_together(&all.collect::<Vec<_>>(), settings, pool).map_err(Error::into_graph)
    }
}

fn lower_together(
    all: &[&Deferred],
    settings: &Settings,
    pool: &Arc<MemoryPool>,
) -> Result<Vec<Layer>> {
    let bundle = Plan::bundle(all.iter().map(|each| (each.plan.clone(), each.columns.clone())));
    let mut to = PhysicalPlan::new(&bundle, settings, pool.clone())?.lower(None)?;
    let bundled = std::mem::take(&mut to.bundled).into_iter().zip(all);
    bundled
        .map(|(input, of)| if of.is_whole { to.collect(input) } else { Ok(input.layer) })
        .collect()
}

impl Operator for Bundle {
    fn lower(&self, to: &mut Lowering, inputs: &[Input], _: Selection) -> Result<Layer> {
        to.bundled = inputs.to_vec();
        Ok(Layer::of_values("together", Vec::new()))
    }
}
