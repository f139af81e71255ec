//! Chooses the operators.

use std::sync::Arc;

use shardframe_graph::MemoryPool;
use shardframe_graph::remote::{Portable, Recipe, Wire};

use super::aggregate::HashAggregate;
use super::join::{HashJoin, table_bytes};
use super::{Operator, Selection, dictionaries};
use crate::logical::optimize::{self, Optimized};
use crate::logical::{Join, Partitioning, Plan, Step, row_bytes};
use crate::{Result, Settings};

/// A table below this share of the room for all is not counted among those that share it.
const SMALL_TABLE_SHARE: usize = 16;

/// What a plan is to run on.
pub(super) struct Target {
    /// It has the machine's cores. The scheduler's threads have no say: that would change the order in
    /// which floats are added.
    pub pool: Arc<MemoryPool>,
    pub is_on_cluster: bool,
    /// The room for the table of each broadcast join.
    pub table_bytes: usize,
}

impl Target {
    fn new(settings: &Settings, pool: Arc<MemoryPool>, steps: &[Optimized]) -> Self {
        let is_large_table = |step: &&Optimized| {
            let Some(join @ Join { partitioning: Partitioning::Probe { .. }, .. }) =
                step.listed.plan.step_as()
            else {
                return false;
            };
            let Optimized { listed, wanted } = &steps[step.listed.inputs[join.build]];
            let each = listed.plan.schema.project(wanted).map_or(0, |schema| row_bytes(&schema));
            let bytes = table_bytes(listed.plan.rows, listed.plan.rows.saturating_mul(each as u64));
            bytes > (pool.table_bytes() / SMALL_TABLE_SHARE) as u64
        };
        // One table leaves room for the rows that it is gathered from.
        let table_bytes = pool.table_bytes() / steps.iter().filter(is_large_table).count().max(2);
        Self { pool, is_on_cluster: settings.is_on_cluster(), table_bytes }
    }
}

/// Each stage comes after its inputs.
pub(super) struct PhysicalPlan {
    pub stages: Vec<Stage>,
    pub target: Target,
}

pub(super) struct Stage {
    /// The step that it runs.
    pub plan: Plan,
    pub operator: Portable<Arc<dyn Operator>>,
    /// Earlier stages, and the columns that it reads of each.
    pub inputs: Vec<(usize, Selection)>,
    pub output: Selection,
}

impl PhysicalPlan {
    /// For all columns of the plan.
    pub fn new(plan: &Plan, settings: &Settings, pool: Arc<MemoryPool>) -> Result<Self> {
        let steps = optimize::steps(plan, settings.optimize)?;
        let target = Target::new(settings, pool, &steps);
        let stage = |Optimized { listed, wanted }| {
            let plan = listed.plan;
            let inputs = listed.inputs.iter().zip(plan.inputs()).enumerate().map(|(at, input)| {
                Ok((*input.0, Selection::new(input.1, plan.step().reads(at, &wanted))?))
            });
            let inputs = inputs.collect::<Result<_>>()?;
            let (operator, output) = (operator(&plan, &target), Selection::new(&plan, wanted)?);
            Ok(Stage { plan, operator, inputs, output })
        };
        let mut stages = steps.into_iter().map(stage).collect::<Result<Vec<_>>>()?;
        if settings.optimize && !target.is_on_cluster {
            dictionaries::keep_for_group_keys(&mut stages);
        }
        Ok(Self { stages, target })
    }
}

fn operator(plan: &Plan, target: &Target) -> Portable<Arc<dyn Operator>> {
    fn itself(step: &Arc<impl Operator + Wire>) -> Portable<Arc<dyn Operator>> {
        Portable::new(step.clone(), |step| Arc::clone(&*step) as _)
    }
    match plan.step() {
        Step::Aggregate(step) => {
            let input = &plan.inputs()[0];
            itself(&Arc::new(HashAggregate::new(step, (input.partitions, input.rows), target)))
        }
        Step::Join(step) => itself(&Arc::new(HashJoin::new(step, target))),
        // Its results travel, and it never does.
        Step::Memory(step) => {
            Portable::with(step.clone(), Recipe::refused("its data is not there"))
        }
        Step::Apply(step) => itself(step),
        Step::Arrange(step) => itself(step),
        Step::Assignments(step) => itself(step),
        Step::Bundle(step) => itself(step),
        Step::Concat(step) => itself(step),
        Step::Distinct(step) => itself(step),
        Step::Explode(step) => itself(step),
        Step::Filter(step) => itself(step),
        Step::FromMap(step) => itself(step),
        Step::Imported(step) => itself(step),
        Step::JoinKeySet(step) => itself(step),
        Step::Limit(step) => itself(step),
        Step::MapPartitions(step) => itself(step),
        Step::PerGroup(step) => itself(step),
        Step::Persisted(step) => itself(step),
        Step::Project(step) => itself(step),
        Step::Regroup(step) => itself(step),
        Step::Scan(step) => itself(step),
        Step::Sort(step) => itself(step),
        Step::Tag(step) => itself(step),
        Step::Window(step) => itself(step),
        Step::Zip(step) => itself(step),
    }
}
