//! Chooses the operators.

use std::sync::Arc;

use shardframe_graph::Scheduler;
use shardframe_graph::remote::{Portable, Recipe, Wire};

use super::aggregate::HashAggregate;
use super::apply::GroupApply;
use super::join::HashJoin;
use super::{Operator, Selection};
use crate::logical::optimize::{self, Optimized, Rules};
use crate::logical::{Plan, Step};
use crate::spill::Store;
use crate::{Result, Settings};

/// What a plan is to run on.
pub(super) struct Target {
    /// Those of the machine. The scheduler has no say: that would change the order in which floats
    /// are added.
    pub cores: usize,
    /// How many bytes of rows a task should work on at once.
    pub work_bytes: usize,
    pub is_on_cluster: bool,
}

impl Target {
    fn of(settings: &Settings) -> Self {
        // There, it is Dask that keeps to a limit and spills.
        let is_on_cluster = settings.is_on_cluster();
        let work_bytes = if is_on_cluster { usize::MAX } else { Store::work_bytes_under(settings) };
        Self { cores: Scheduler::default().threads(), work_bytes, is_on_cluster }
    }

    pub fn has_limit(&self) -> bool {
        self.work_bytes < usize::MAX
    }
}

/// Each stage comes after its inputs.
pub(super) struct PhysicalPlan {
    pub stages: Vec<Stage>,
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
    pub fn new(plan: &Plan, settings: &Settings) -> Result<Self> {
        let target = Target::of(settings);
        let rules = match (settings.optimize, target.has_limit()) {
            (false, _) => Rules::None,
            (true, true) => Rules::Streaming,
            (true, false) => Rules::All,
        };
        let stage = |Optimized { listed, wanted }| {
            let plan = listed.plan;
            let inputs = listed.inputs.iter().zip(plan.inputs()).enumerate().map(|(at, input)| {
                Ok((*input.0, Selection::new(input.1, plan.step().reads(at, &wanted))?))
            });
            let inputs = inputs.collect::<Result<_>>()?;
            let (operator, output) = (operator(&plan, &target), Selection::new(&plan, wanted)?);
            Ok(Stage { plan, operator, inputs, output })
        };
        let stages = optimize::steps(plan, rules)?.into_iter().map(stage);
        Ok(Self { stages: stages.collect::<Result<_>>()? })
    }
}

fn operator(plan: &Plan, target: &Target) -> Portable<Arc<dyn Operator>> {
    fn itself(step: &Arc<impl Operator + Wire>) -> Portable<Arc<dyn Operator>> {
        Portable::new(step.clone(), |step| Arc::clone(&*step) as _)
    }
    match plan.step() {
        Step::Aggregate(step) => {
            itself(&Arc::new(HashAggregate::new(step, plan.inputs()[0].partitions, target)))
        }
        Step::Apply(step) => itself(&Arc::new(GroupApply::new(step, target))),
        Step::Join(step) => itself(&Arc::new(HashJoin::new(step, target))),
        // Its results travel, and it never does.
        Step::Memory(step) => {
            Portable::with(step.clone(), Recipe::refused("its data is not there"))
        }
        Step::Arrange(step) => itself(step),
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
