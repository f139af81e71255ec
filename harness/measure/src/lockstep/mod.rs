//! Samples programs that use the probe: two live processes take turns, so that
//! whatever slows the machine for longer than a turn slows both alike.

mod worker;

use std::collections::HashMap;
use std::time::{Duration, Instant};

use benchgate_probe::protocol::{Reply, Request};
use benchgate_stats::judge::{error_of_turns, summarise_turns};
use benchgate_stats::{Sample, Sampling};

pub(crate) use self::worker::Worker;
use crate::Program;
use crate::catalogue::Benchmark;
use crate::sampler::{Context, Fault, Observation, Order, Sampler, Side};
use crate::scheduling::{CpuClocks, Pin};

/// Quick iterations are batched into turns of at least this long, which dwarfs
/// reading the clock and waking up, yet is short against the machine's moods.
const SHORTEST_TURN: Duration = Duration::from_micros(400);
/// Reaches that length even at a tenth of a nanosecond an iteration.
const LARGEST_BATCH: u64 = 1 << 24;
/// Fewer turns say too little about their own scatter.
const TURNS_A_LOOK: usize = 12;

pub(crate) fn list(
    side: Side,
    program: &Program,
    context: Context<'_>,
) -> Result<Vec<String>, Fault> {
    let worker = Worker::start(side, program, context)?;
    let names = worker.benchmarks().to_vec();
    Worker::dismiss(vec![worker]);
    Ok(names)
}

pub(crate) struct LockStep<'a> {
    context: Context<'a>,
    /// For each side, the processes of this round, by their program's place.
    workers: [HashMap<usize, Worker>; 2],
    /// Each benchmark's iterations in a turn. It only grows, and is the same for both sides.
    batches: HashMap<&'a str, u64>,
}

impl<'a> LockStep<'a> {
    pub(crate) fn new(context: Context<'a>) -> Self {
        Self { context, workers: Default::default(), batches: HashMap::new() }
    }
}

impl<'a> Sampler<'a> for LockStep<'a> {
    fn sample(&mut self, benchmark: &'a Benchmark, order: Order) -> Result<Observation, Fault> {
        // After a fault both are dropped, and the next benchmark starts a new pair.
        let mut pair = Side::in_random_order(|side| {
            match self.workers[side as usize].remove(&benchmark.at(side).program) {
                Some(worker) => Ok(worker),
                None => Worker::start(side, self.context.program(side, benchmark), self.context),
            }
        })?;
        let entered =
            ask_both(&mut pair, Side::BOTH.map(|side| Request::Enter(benchmark.at(side).index)))?;
        let mut observation =
            observe(&mut pair, self.batches.entry(&benchmark.name).or_insert(1), order)?;
        // Last, so that the iteration is a warm one.
        observation.readings =
            Side::in_random_order(|side| match entered[side as usize].reports {
                true => Ok(pair[side as usize].ask(Request::Report)?.readings),
                false => Ok(Vec::new()),
            })?;
        ask_both(&mut pair, [Request::Leave; 2])?;
        for (side, worker) in Side::BOTH.into_iter().zip(pair) {
            self.workers[side as usize].insert(benchmark.at(side).program, worker);
        }
        Ok(observation)
    }

    fn end_round(&mut self) {
        let workers = self.workers.iter_mut().flat_map(HashMap::drain);
        Worker::dismiss(workers.map(|(_, worker)| worker).collect());
    }
}

fn observe(pair: &mut [Worker; 2], batch: &mut u64, order: Order) -> Result<Observation, Fault> {
    // One untimed iteration counts memory, warms up, and shows who uses threads.
    let ids = pair.each_ref().map(Worker::id);
    let clocks = ids.map(CpuClocks::read);
    let [a, b] = ask_both(pair, [if order.digests { Request::Check } else { Request::Count }; 2])?;
    let serial = clocks.iter().all(|clocks| {
        clocks.as_ref().and_then(CpuClocks::usage_since).is_some_and(|usage| usage.serial)
    });

    let _pin = serial.then(|| Pin::to_one_cpu(ids));
    let time =
        order.timing.map(|timing| take_turns(pair, batch, timing, order.precision)).transpose()?;
    Ok(Observation {
        inputs: a.input.zip(b.input).map(Into::into),
        answers: a.answer.zip(b.answer).map(Into::into),
        ..Observation::unchecked(Sampling::LockStep, time, a.bytes.zip(b.bytes).map(Into::into))
    })
}

fn take_turns(
    pair: &mut [Worker; 2],
    batch: &mut u64,
    timing: Duration,
    precision: f64,
) -> Result<Sample, Fault> {
    let start = Instant::now();
    let mut turns = Vec::new();
    while turns.is_empty() || start.elapsed() < timing {
        let [a, b] = ask_both(pair, [Request::Time(*batch); 2])?;
        let Some(nanos) = a.nanos.zip(b.nanos).map(<[u64; 2]>::from) else {
            return Err(Fault::Failed("the probe sent no time".to_owned()));
        };
        let seconds = nanos.map(|nanos| nanos.max(1) as f64 / 1e9);
        let shortfall = SHORTEST_TURN.as_secs_f64() / seconds[0].max(seconds[1]);
        if shortfall > 1.0 && *batch < LARGEST_BATCH {
            *batch = ((*batch as f64 * shortfall.ceil()) as u64).min(LARGEST_BATCH);
            turns.clear();
        } else {
            turns.push(seconds.map(|seconds| seconds / *batch as f64));
            if turns.len() % TURNS_A_LOOK == 0 && error_of_turns(&turns) < precision {
                break;
            }
        }
    }
    Ok(summarise_turns(&turns))
}

fn ask_both(pair: &mut [Worker; 2], requests: [Request; 2]) -> Result<[Reply; 2], Fault> {
    Side::in_random_order(|side| pair[side as usize].ask(requests[side as usize]))
}
