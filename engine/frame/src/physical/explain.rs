//! Plans as text, with the rows that they should give, or that they gave.

use std::fmt::Write;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Instant;

use shardframe_graph::{Graph, MemoryPool, Value};

use super::PhysicalPlan;
use crate::error::listing;
use crate::logical::optimize::{self, Optimized};
use crate::logical::{Listed, Plan, estimates};
use crate::spill::{pieces_of, rows_in};
use crate::{Error, Result, Settings};

const SHOWN_CHARACTERS: usize = 240;

/// What the tasks of one stage have done.
#[derive(Default)]
pub(super) struct Meter {
    rows: AtomicU64,
    nanos: AtomicU64,
}

impl Meter {
    pub fn time<T>(&self, task: impl FnOnce() -> T) -> T {
        let start = Instant::now();
        let result = task();
        self.nanos.fetch_add(start.elapsed().as_nanos() as u64, Ordering::Relaxed);
        result
    }

    /// A value that is no partition has no rows.
    pub fn count_rows(&self, value: &Value) {
        self.rows
            .fetch_add(rows_in(&pieces_of(value).unwrap_or_default()) as u64, Ordering::Relaxed);
    }

    fn text(&self) -> String {
        let [rows, nanos] = [&self.rows, &self.nanos].map(|it| it.load(Ordering::Relaxed));
        format!(", rows={rows}, {:.1} ms", nanos as f64 / 1e6)
    }
}

pub(crate) fn explain(plan: &Plan, settings: &Settings) -> Result<String> {
    let written = logical(optimize::as_written(plan));
    let optimized = logical(optimize::steps(plan, true)?);
    let physical =
        physical(&PhysicalPlan::new(plan, settings, MemoryPool::new(settings).into())?, &[]);
    Ok(format!("As written:\n{written}Optimized:\n{optimized}Physical:\n{physical}"))
}

pub(crate) fn explain_analyze(plan: &Plan, settings: &Settings) -> Result<String> {
    if settings.is_on_cluster() {
        let fix = "give the frame a scheduler with `with_settings`, or watch Dask's dashboard";
        return Err(Error::InvalidArgument(format!(
            "explain_analyze cannot time a cluster; {fix}"
        )));
    }
    let (bundle, pool) =
        (Plan::bundle([(plan.clone(), plan.all_columns())]), Arc::new(MemoryPool::new(settings)));
    let mut planned = PhysicalPlan::new(&bundle, settings, pool.clone())?;
    let meters = Vec::from_iter(planned.stages.iter().map(|_| Arc::default()));
    let result = planned.lower(Some(&meters))?.bundled.remove(0).layer;
    let dropped = result.map("drop", |_, _| Ok(Value::new(())));
    Graph::with_settings(&Vec::from_iter(dropped.keys()), settings)?.with_pool(pool).run()?;
    planned.stages.pop();
    Ok(physical(&planned, &meters))
}

fn logical(steps: Vec<Optimized>) -> String {
    let (list, wanted): (Vec<_>, Vec<_>) =
        steps.into_iter().map(|it| (it.listed, it.wanted)).unzip();
    let mut text = String::new();
    for (at, (listed, estimate)) in list.iter().zip(estimates(&list)).enumerate() {
        let (step, notes) =
            (listed.plan.step().describe(), format!("about {:.0} rows", estimate.rows));
        write_step(&mut text, (at, step), listed, (&notes, &wanted[at]));
    }
    text
}

fn physical(plan: &PhysicalPlan, meters: &[Arc<Meter>]) -> String {
    let list = Vec::from_iter(plan.stages.iter().map(|stage| {
        let inputs = stage.inputs.iter().map(|input| input.0).collect();
        Listed { plan: stage.plan.clone(), inputs, readers: 0 }
    }));
    let mut text = String::new();
    for (at, (stage, estimate)) in plan.stages.iter().zip(estimates(&list)).enumerate() {
        let name = stage.operator.name().unwrap_or_else(|| stage.plan.step().describe());
        let measured = meters.get(at).map(|meter| meter.text()).unwrap_or_default();
        let notes = format!("about {:.0} rows{measured}", estimate.rows);
        write_step(&mut text, (at, name), &list[at], (&notes, &stage.output.columns));
    }
    text
}

/// Two lines: what it does with which earlier steps, and what it gives.
fn write_step(
    text: &mut String,
    (at, mut name): (usize, String),
    Listed { plan, inputs, .. }: &Listed,
    (notes, columns): (&str, &[usize]),
) {
    if let Some((end, _)) = name.char_indices().nth(SHOWN_CHARACTERS) {
        name.replace_range(end.., "...");
    }
    let inputs: String = inputs.iter().map(|input| format!(" <- #{input}")).collect();
    let names = Vec::from_iter(columns.iter().map(|&it| plan.schema.field(it).name().clone()));
    let (partitions, names) = (plan.partitions, listing(&names));
    let _ =
        writeln!(text, "  #{at} {name}{inputs}\n       npartitions={partitions}, {notes}: {names}");
}
