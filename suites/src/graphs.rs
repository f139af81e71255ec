//! What a task costs, on three shapes of graph, and a reduction of an array and of a bag.

use shardframe::cluster::Registry;
use shardframe::graph::Result;
use shardframe::{Array, Bag, Delayed, delayed};

/// The size that `cargo bench` runs.
pub const DEFAULT_SIZE: usize = 50_000;

/// An element or an item takes far less time than a task, so there are this many for each.
const ELEMENTS_PER_TASK: usize = 200;
const PARTITIONS: usize = 64;

/// One graph, built and run from nothing.
#[derive(Clone, Copy, Debug)]
pub struct Workload {
    /// What benchmarks, reports and `--only` call it.
    pub name: &'static str,
    /// Given a size: the number of tasks, or a 200th of the elements.
    pub run: fn(usize) -> Result<i64>,
}

/// All of them. The first three are made of delayed calls, the dearest way to write a task.
pub const WORKLOADS: &[Workload] = &[
    Workload { name: "wide", run: wide },
    Workload { name: "chain", run: chain },
    Workload { name: "tree", run: tree },
    Workload { name: "array_sum", run: array_sum },
    Workload { name: "bag_fold", run: bag_fold },
];

fn increment(x: i64) -> i64 {
    x + 1
}

fn add(x: i64, y: i64) -> i64 {
    x + y
}

fn sum(all: Vec<i64>) -> i64 {
    all.iter().sum()
}

/// `bag_fold` has closures, and so runs on one machine only.
pub(crate) fn register(registry: Registry) -> Registry {
    registry.function(increment).function(add).function(sum)
}

fn leaves(count: usize) -> Vec<Delayed<i64>> {
    let increment = delayed(increment);
    (0..count as i64).map(|x| increment.call(x)).collect()
}

fn wide(tasks: usize) -> Result<i64> {
    delayed(sum).call(leaves(tasks.saturating_sub(1))).compute()
}

fn chain(tasks: usize) -> Result<i64> {
    let increment = delayed(increment);
    (1..tasks).fold(increment.call(0), |last, _| increment.call(last)).compute()
}

fn tree(tasks: usize) -> Result<i64> {
    let (add, mut level) = (delayed(add), leaves(tasks.div_ceil(2).max(1)));
    while level.len() > 1 {
        let pair = |pair: &[Delayed<i64>]| match pair {
            [left, right] => add.call((left, right)),
            _ => pair[0].clone(),
        };
        level = level.chunks(2).map(pair).collect();
    }
    level[0].compute()
}

/// The largest of the column sums of a random matrix.
fn array_sum(size: usize) -> Result<i64> {
    let (shape, rows) = ([size, ELEMENTS_PER_TASK], size.div_ceil(PARTITIONS));
    let matrix = Array::<f64>::random(&shape, &[rows, ELEMENTS_PER_TASK], 1)?;
    Ok((matrix * 100.0).sum_axes(&[0])?.max()?.item()?.compute()? as i64)
}

/// The sum of the multiples of three among the first numbers.
fn bag_fold(size: usize) -> Result<i64> {
    let run = ELEMENTS_PER_TASK as i64;
    let numbers = Bag::from_sequence(0..size as i64, PARTITIONS)?
        .flat_map(move |at| at * run..(at + 1) * run);
    numbers.filter(|number| number % 3 == 0).fold(0, |sum, next| sum + next, |a, b| a + b).compute()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_gives_its_known_answer() {
        assert_eq!([wide, chain, tree].map(|run| run(101).unwrap()), [5050, 101, 1326]);
        assert_eq!(bag_fold(101).unwrap(), (0..20_200).step_by(3).sum::<i64>());
        let matrix = Array::<f64>::random(&[101, 200], &[101, 200], 1).unwrap().compute().unwrap();
        let sums = (matrix * 100.0).sum_axis(shardframe::ndarray::Axis(0));
        assert_eq!(array_sum(101).unwrap(), sums.fold(0.0, |a, b| b.max(a)) as i64);
    }
}
