//! Samples programs that use the probe: two live processes take turns, so that
//! whatever slows the machine for longer than a turn slows both alike.

mod pace;
mod worker;

use std::collections::HashMap;
use std::time::{Duration, Instant};

use benchgate_probe::Digest;
use benchgate_probe::protocol::{Reply, Request};
use benchgate_stats::{Sampling, Side};

use self::pace::{Pace, Turn};
pub(crate) use self::worker::Worker;
use crate::Program;
use crate::catalogue::Benchmark;
use crate::sampler::{Context, Fault, Observation, Order, Sampler, in_random_order};
use crate::scheduling::{CpuClocks, Pin};

/// The answers of up to this many calls in a row are checked after a pair's turns.
const LATER_CHECKS: usize = 5;
/// Beyond the first, those checks get one part in this many of the time that the turns get.
const TIMING_PER_CHECKING: u32 = 10;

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

/// Runs one of B's benchmarks once, to see that it works.
pub(crate) fn run_once(program: &Program, index: usize, context: Context<'_>) -> Result<(), Fault> {
    let mut worker = Worker::start(Side::B, program, context)?;
    for request in [Request::Enter(index), Request::Check, Request::Leave] {
        worker.ask(request)?;
    }
    Worker::dismiss(vec![worker]);
    Ok(())
}

pub(crate) struct LockStep<'a> {
    context: Context<'a>,
    /// For each side, the processes of this round, by their program's place.
    workers: [HashMap<usize, Worker>; 2],
    habits: HashMap<&'a str, Habits>,
}

/// What earlier pairs have shown of a benchmark.
#[derive(Default)]
struct Habits {
    pace: Pace,
    /// Whether it used threads or children in turns that began without any.
    has_surprised: bool,
    has_answers: bool,
    timing: Duration,
    checking: Duration,
}

impl<'a> LockStep<'a> {
    pub(crate) fn new(context: Context<'a>) -> Self {
        Self { context, workers: Default::default(), habits: HashMap::new() }
    }
}

impl<'a> Sampler<'a> for LockStep<'a> {
    fn sample(&mut self, benchmark: &'a Benchmark, order: Order) -> Result<Observation, Fault> {
        let start = Instant::now();
        // After a fault both are dropped, and the next benchmark starts a new pair.
        let mut pair = in_random_order(|side| {
            match self.workers[side as usize].remove(&benchmark.at(side).program) {
                Some(worker) => Ok(worker),
                None => Worker::start(side, self.context.program(side, benchmark), self.context),
            }
        })?;
        let entered =
            ask_both(&mut pair, Side::BOTH.map(|side| Request::Enter(benchmark.at(side).index)))?;
        let habits = self.habits.entry(&benchmark.name).or_default();
        let mut observation = habits.observe(&mut pair, order, start)?;
        // Last, so that the iteration is a warm one.
        observation.readings = in_random_order(|side| match entered[side as usize].reports {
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

impl Habits {
    fn observe(
        &mut self,
        pair: &mut [Worker; 2],
        order: Order,
        start: Instant,
    ) -> Result<Observation, Fault> {
        // One untimed iteration counts memory, warms up, and shows who uses threads.
        let ids = pair.each_ref().map(Worker::id);
        let clocks = ids.map(CpuClocks::read);
        let are_serial = || {
            let usages = clocks.each_ref().map(|it| it.as_ref().and_then(CpuClocks::usage_since));
            usages.iter().all(|usage| usage.is_some_and(|usage| usage.serial))
        };
        let first = if order.digests { Request::Check } else { Request::Count };
        let [a, b] = ask_both(pair, [first; 2])?;
        let is_serial = are_serial() && !self.has_surprised;
        self.pace.overhead = start.elapsed();

        let pin = is_serial.then(|| Pin::to_one_cpu(ids));
        let mut turns = self.take_turns(pair, order, is_serial)?;
        drop(pin);
        if is_serial && !are_serial() {
            // One CPU was unfair to it, and its waits for that CPU were partly its own doing.
            self.has_surprised = true;
            self.pace = Pace::default();
            turns.clear();
        }

        let answers = a.answer.zip(b.answer).map(Into::into);
        self.has_answers |= answers.is_some();
        let time = (!turns.is_empty()).then(|| pace::summarise(&turns));
        let calls = turns.iter().map(|turn| turn.calls).sum();
        let bytes = a.bytes.zip(b.bytes).map(Into::into);
        Ok(Observation {
            inputs: a.input.zip(b.input).map(Into::into),
            answers,
            later_answers: self.later_answers(pair, order)?,
            ..Observation::unchecked(Sampling::LockStep, time, calls, bytes)
        })
    }

    /// A lone thread waits for a CPU only because of other programs, so that time is taken off.
    fn take_turns(
        &mut self,
        pair: &mut [Worker; 2],
        order: Order,
        is_serial: bool,
    ) -> Result<Vec<Turn>, Fault> {
        let Some(timing) = order.timing else { return Ok(Vec::new()) };
        let (start, short_timing) = (Instant::now(), self.pace.short_timing(timing));
        let (mut turns, mut calls, mut short) = (Vec::new(), 0, None);
        while short.is_none() || self.pace.goes_on(start.elapsed(), calls, order) {
            let [a, b] = ask_both(pair, [Request::Time(self.pace.batch); 2])?;
            let Some(wall) = a.nanos.zip(b.nanos).map(<[u64; 2]>::from) else {
                return Err(Fault::Failed("the probe sent no time".to_owned()));
            };
            let waited = a.waited.zip(b.waited).filter(|_| is_serial).map_or([0; 2], Into::into);
            let seconds = [0, 1].map(|at| wall[at].saturating_sub(waited[at]).max(1) as f64 / 1e9);
            turns.push(Turn { calls: self.pace.batch, seconds });
            calls += self.pace.batch;
            self.pace.fit_batch(seconds[0].max(seconds[1]));
            if start.elapsed() >= short_timing {
                short.get_or_insert(turns.len());
            }
        }
        self.pace.review(&turns, short.unwrap_or(turns.len()), order.threshold);
        self.timing += start.elapsed();
        Ok(turns)
    }

    fn later_answers(
        &mut self,
        pair: &mut [Worker; 2],
        order: Order,
    ) -> Result<Vec<[Digest; 2]>, Fault> {
        let mut answers = Vec::new();
        for check in (0..LATER_CHECKS).filter(|_| self.has_answers) {
            let is_due = order.digests && check == 0;
            if !is_due && self.checking * TIMING_PER_CHECKING > self.timing {
                break;
            }
            let start = Instant::now();
            let [a, b] = ask_both(pair, [Request::Check; 2])?;
            answers.extend(a.answer.zip(b.answer).map(<[Digest; 2]>::from));
            self.checking += start.elapsed();
        }
        Ok(answers)
    }
}

fn ask_both(pair: &mut [Worker; 2], requests: [Request; 2]) -> Result<[Reply; 2], Fault> {
    in_random_order(|side| pair[side as usize].ask(requests[side as usize]))
}
