//! Samples programs that use the probe: two live processes take turns, so that
//! whatever slows the machine for longer than a turn slows both alike.

mod catalogue;
mod scheduling;
mod worker;

use std::time::{Duration, Instant};

use benchgate_probe::protocol::{Reply, Request};
use benchgate_results::Sample;

use self::catalogue::Address;
use self::scheduling::{CpuClocks, Pin};
use self::worker::Worker;
use super::sampler::{Fault, Observation, Order, Plan, Sampler};
use super::{Program, Settings, Side};
use benchgate_judge::summarise_turns;
use benchgate_system::interrupt::Interrupted;

/// Quick iterations are batched into turns of at least this long, which dwarfs
/// reading the clock and waking up, yet is short against the machine's moods.
const SHORTEST_TURN: Duration = Duration::from_micros(400);
/// Reaches that length even at a tenth of a nanosecond an iteration.
const LARGEST_BATCH: u64 = 1 << 24;

pub(super) struct LockStep {
    sides: [Team; 2],
    benchmarks: Vec<Benchmark>,
    timeout: Duration,
    raised_priority: bool,
}

/// One side's programs, and the process of each that is alive in this round.
struct Team {
    programs: Vec<Program>,
    workers: Vec<Option<Worker>>,
}

struct Benchmark {
    addresses: [Address; 2],
    /// Iterations in a turn. It only grows, and is the same for both sides.
    batch: u64,
}

impl LockStep {
    /// Asks each program for its benchmarks, and matches the sides' by name.
    pub(super) fn discover(
        programs: [Vec<Program>; 2],
        settings: &Settings,
    ) -> Result<(Self, Plan), Interrupted> {
        let (plan, addresses) = catalogue::list(&programs, settings)?;
        let new_benchmark = |addresses| Benchmark { addresses, batch: 1 };
        let sampler = Self {
            sides: programs.map(|programs| Team {
                workers: programs.iter().map(|_| None).collect(),
                programs,
            }),
            benchmarks: addresses.into_iter().map(new_benchmark).collect(),
            timeout: settings.timeout,
            raised_priority: settings.raise_priority,
        };
        Ok((sampler, plan))
    }

    pub(super) fn raised_priority(&self) -> bool {
        self.raised_priority
    }

    fn take_pair(&mut self, addresses: [Address; 2]) -> Result<[Worker; 2], Fault> {
        let mut take = |side: Side| -> Result<Worker, Fault> {
            let (team, program) =
                (&mut self.sides[side as usize], addresses[side as usize].program);
            if let Some(worker) = team.workers[program].take() {
                return Ok(worker);
            }
            let worker = Worker::start(side, &team.programs[program], self.timeout)?;
            self.raised_priority = self.raised_priority && scheduling::raise_priority(worker.id());
            Ok(worker)
        };
        let [first, second] = Side::shuffled();
        let mut pair = [take(first)?, take(second)?];
        pair.swap(0, first as usize);
        Ok(pair)
    }
}

impl Sampler for LockStep {
    fn sample(&mut self, benchmark: usize, order: Order) -> Result<Observation, Fault> {
        let addresses = self.benchmarks[benchmark].addresses;
        // After a fault both are dropped, and the next benchmark starts a new pair.
        let mut pair = self.take_pair(addresses)?;
        let observation = observe(&mut pair, &mut self.benchmarks[benchmark], order)?;
        for ((team, address), worker) in self.sides.iter_mut().zip(addresses).zip(pair) {
            team.workers[address.program] = Some(worker);
        }
        Ok(observation)
    }

    fn end_round(&mut self) {
        let workers = self.sides.iter_mut().flat_map(|team| &mut team.workers);
        Worker::dismiss(workers.filter_map(Option::take).collect());
    }
}

fn observe(
    pair: &mut [Worker; 2],
    benchmark: &mut Benchmark,
    order: Order,
) -> Result<Observation, Fault> {
    ask_both(pair, benchmark.addresses.map(|at| Request::Enter(at.index)))?;

    // One untimed iteration counts memory, warms up, and shows who uses threads.
    let ids = pair.each_ref().map(Worker::id);
    let clocks = ids.map(CpuClocks::read);
    let untimed = match order.digests {
        true => Request::Check,
        false => Request::Count,
    };
    let [a, b] = ask_both(pair, [untimed; 2])?;
    let serial =
        (clocks.iter()).all(|clocks| clocks.as_ref().is_some_and(CpuClocks::stayed_serial));

    let pin = serial.then(|| Pin::to_one_cpu(ids));
    let time =
        (order.timing).map(|timing| take_turns(pair, &mut benchmark.batch, timing)).transpose()?;
    drop(pin);
    ask_both(pair, [Request::Leave; 2])?;

    Ok(Observation {
        time,
        peak_memory: a.bytes.zip(b.bytes).map(|(a, b)| Sample {
            a: a as f64,
            b: b as f64,
            ratio: b.max(1) as f64 / a.max(1) as f64,
        }),
        inputs: a.input.zip(b.input).map(Into::into),
        answers: a.answer.zip(b.answer).map(Into::into),
    })
}

fn take_turns(pair: &mut [Worker; 2], batch: &mut u64, timing: Duration) -> Result<Sample, Fault> {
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
        }
    }
    Ok(summarise_turns(&turns))
}

/// One after the other, in random order. The replies are A's, then B's.
fn ask_both(pair: &mut [Worker; 2], requests: [Request; 2]) -> Result<[Reply; 2], Fault> {
    let mut replies = [Reply::default(), Reply::default()];
    for side in Side::shuffled().map(|side| side as usize) {
        replies[side] = pair[side].ask(requests[side])?;
    }
    Ok(replies)
}
