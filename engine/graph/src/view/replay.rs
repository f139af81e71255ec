//! Simulates a traced run on any number of cores.
//!
//! Each task and morsel takes the time that it took, and starts when its inputs and a core are
//! ready. Of those that could start, the one that really started first goes first. The time outside
//! the graphs, which is mostly planning, stays serial.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BinaryHeap};
use std::num::NonZeroUsize;
use std::path::Path;
use std::time::Duration;

use foldhash::HashMap;
use indexmap::IndexMap;
use serde::Deserialize;

use super::trace::Position;
use crate::{Error, Result, TaskError};

/// A saved [`Trace`](super::Trace), whose tasks can be scheduled again.
///
/// It takes cores to be as fast as they were, so it leaves out the memory and the disk that they share.
#[derive(Debug)]
pub struct Replay {
    graphs: Vec<Vec<Work>>,
    outside: Duration,
    measured: Duration,
}

/// Each comes after those that it waits for.
#[derive(Debug)]
struct Work {
    name: String,
    time: Duration,
    waits_for: Vec<usize>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Saved {
    trace_events: Vec<Event>,
}

#[derive(Deserialize)]
struct Event {
    name: String,
    ts: f64,
    dur: f64,
    args: Arguments,
}

#[derive(Deserialize)]
struct Arguments {
    position: Option<Position>,
}

struct Timed {
    name: String,
    start: Duration,
    time: Duration,
    position: Position,
}

/// No run takes a year, and sums of such times cannot overflow.
const LONGEST: Duration = Duration::from_secs(365 * 24 * 3600);

fn duration(micros: f64) -> Result<Duration, TaskError> {
    let time = Duration::try_from_secs_f64(micros / 1e6).ok().filter(|time| *time < LONGEST);
    time.ok_or_else(|| format!("{micros:e} microseconds is no time of a task").into())
}

impl Replay {
    /// Reads what [`Trace::save`](super::Trace::save) wrote.
    pub fn load(path: impl AsRef<Path>) -> Result<Self> {
        let path = path.as_ref();
        let load = || Self::of(serde_json::from_slice(&std::fs::read(path)?)?);
        load().map_err(|cause| Error::other(format!("cannot replay {}: {cause}", path.display())))
    }

    fn of(saved: Saved) -> Result<Self, TaskError> {
        let mut runs = BTreeMap::<u64, Vec<Timed>>::new();
        for Event { name, ts, dur, args } in saved.trace_events {
            let position = args.position.ok_or_else(|| {
                format!("it lacks the inputs of `{name}`, as it does for the futures of a Client")
            })?;
            let (start, time) = (duration(ts)?, duration(dur)?);
            runs.entry(position.run).or_default().push(Timed { name, start, time, position });
        }
        let (mut graphs, mut outside, mut end) = (Vec::new(), Duration::ZERO, Duration::ZERO);
        for mut run in runs.into_values() {
            run.sort_by_key(|it| (it.start, it.position.task, it.position.segment));
            outside += run[0].start.checked_sub(end).ok_or("several graphs ran at once")?;
            end = run.iter().map(|it| it.start + it.time).fold(end, Duration::max);
            graphs.push(linked(run)?);
        }
        if graphs.is_empty() {
            return Err("it has no tasks".into());
        }
        Ok(Self { graphs, outside, measured: end })
    }

    /// How long the run really took, from the start of the trace to the end of its last task.
    pub fn measured(&self) -> Duration {
        self.measured
    }

    /// How long it would take on so many cores.
    pub fn time_on(&self, cores: NonZeroUsize) -> Duration {
        self.outside + self.graphs.iter().map(|graph| simulate(graph, cores.get())).sum()
    }

    /// What no number of cores can shorten: the operations on the longest chain of tasks, in the
    /// order in which they first come, each with its time there.
    pub fn critical_path(&self) -> Vec<(&str, Duration)> {
        let mut times = IndexMap::<_, _>::from([("planning", self.outside)]);
        for work in self.graphs.iter().flat_map(|graph| longest_chain(graph)) {
            *times.entry(&work.name).or_default() += work.time;
        }
        times.into_iter().collect()
    }
}

/// `run` is in the order in which its segments started.
fn linked(run: Vec<Timed>) -> Result<Vec<Work>, TaskError> {
    let (mut segments, mut ends) = (HashMap::default(), HashMap::default());
    let mut graph = Vec::with_capacity(run.len());
    for Timed { name, time, position: Position { task, segment, inputs, after, .. }, .. } in run {
        let inputs = inputs.iter().map(|input| ends.get(input).copied());
        let own = after.iter().map(|&earlier| segments.get(&(task, earlier)).copied());
        let waits_for = inputs.chain(own).collect::<Option<_>>();
        let waits_for = waits_for.ok_or_else(|| {
            format!("`{name}` has an input that is missing, or that starts after it")
        })?;
        segments.insert((task, segment), graph.len());
        ends.insert(task, graph.len());
        graph.push(Work { name, time, waits_for });
    }
    Ok(graph)
}

fn simulate(graph: &[Work], cores: usize) -> Duration {
    let mut readers = vec![Vec::new(); graph.len()];
    for (at, work) in graph.iter().enumerate() {
        work.waits_for.iter().for_each(|&input| readers[input].push(at));
    }
    let mut missing = Vec::from_iter(graph.iter().map(|work| work.waits_for.len()));
    let mut ready =
        BinaryHeap::from_iter((0..graph.len()).filter(|&at| missing[at] == 0).map(Reverse));
    let (mut running, mut now) = (BinaryHeap::new(), Duration::ZERO);
    loop {
        while running.len() < cores
            && let Some(Reverse(next)) = ready.pop()
        {
            running.push(Reverse((now + graph[next].time, next)));
        }
        let Some(Reverse((end, ended))) = running.pop() else { return now };
        now = end;
        for &reader in &readers[ended] {
            missing[reader] -= 1;
            ready.extend((missing[reader] == 0).then_some(Reverse(reader)));
        }
    }
}

fn longest_chain(graph: &[Work]) -> Vec<&Work> {
    let latest = |ends: &[Duration], work: &Work| {
        work.waits_for.iter().copied().max_by_key(|&input| ends[input])
    };
    let mut ends = Vec::with_capacity(graph.len());
    for work in graph {
        ends.push(latest(&ends, work).map_or(Duration::ZERO, |input| ends[input]) + work.time);
    }
    let last = (0..graph.len()).max_by_key(|&at| ends[at]);
    let backwards = std::iter::successors(last, |&at| latest(&ends, &graph[at]));
    Vec::from_iter(backwards).into_iter().rev().map(|at| &graph[at]).collect()
}
