//! Chains of random steps over columns of any types.
//!
//! Each step is taken three times: with the optimizer, without it, and on the expected rows, by
//! polars or by exact arithmetic. At the end the first two must have the same partitions, and the
//! expected rows. If a result's type cannot hold an expected value, the engine must refuse the step.

mod arithmetic;
mod columns;
mod filters;
mod ordered;
mod partitions;
mod pipeline;
mod relations;
mod round_trips;

use std::collections::BTreeMap;
use std::panic::{AssertUnwindSafe, catch_unwind};

use fastrand::Rng;
use shardframe::{Scheduler, Settings};

use crate::tables::{Family, any_type, pick};
use pipeline::Pipeline;

type Step = fn(&mut Pipeline, &mut Rng);

/// Each with its weight.
const STEPS: [(usize, Step); 26] = [
    (10, filters::filter),
    (1, filters::loc),
    (4, arithmetic::calculate),
    (1, arithmetic::fill_null),
    (1, arithmetic::through_text),
    (1, arithmetic::copy_column),
    (1, columns::round),
    (1, columns::date_part),
    (3, columns::window),
    (3, relations::group),
    (4, relations::join),
    (1, relations::distinct),
    (2, relations::sort),
    (2, relations::set_index),
    (2, relations::concat),
    (1, relations::concat_with_itself),
    (2, ordered::top_k),
    (3, ordered::over),
    (3, ordered::wider_join),
    (1, ordered::pivot),
    (1, ordered::explode),
    (2, partitions::repartition),
    (2, partitions::get_partition),
    (1, partitions::map_partitions),
    (1, partitions::head_or_tail),
    (3, round_trips::round_trip),
];

fn start(rng: &mut Rng) -> Pipeline {
    let mut settings = Settings::default();
    if rng.usize(..8) > 0 {
        settings = settings.scheduler(Scheduler::Synchronous);
    }
    if rng.usize(..6) == 0 {
        settings = settings.memory_limit(pick(rng, &[400, 4000]));
    }
    let first = any_type(rng);
    let like_first = Family::of(&first).any_type(rng);
    let kinds = [first, any_type(rng), Family::Number.any_type(rng), like_first];
    let rows = if rng.usize(..50) == 0 { 200 } else { pick(rng, &[0, 1, 8, 8, 8, 20, 20, 20]) };
    Pipeline::new(rng, &kinds, rows, settings)
}

#[test]
fn agree_with_polars_and_with_the_optimizer_off() {
    let steps = Vec::from_iter(STEPS.iter().flat_map(|&(weight, step)| vec![step; weight]));
    let (mut failed, mut counts) = (Vec::new(), BTreeMap::<_, usize>::new());
    for seed in crate::seeds() {
        let rng = &mut Rng::with_seed(seed);
        let mut pipeline = start(rng);
        let run = AssertUnwindSafe(|| {
            for _ in 0..rng.usize(1..=5) {
                pick(rng, &steps)(&mut pipeline, rng);
            }
            pipeline.check();
        });
        if catch_unwind(run).is_err() {
            eprintln!("seed {seed} failed:\n  {}\n", pipeline.history.join("\n  "));
            failed.push(seed);
        }
        for step in &pipeline.history {
            *counts.entry(step.split(' ').next().unwrap().to_owned()).or_default() += 1;
        }
    }
    println!("{counts:?}");
    assert!(failed.is_empty(), "{} seeds failed: {failed:?}", failed.len());
}
