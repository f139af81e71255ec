//! Samples programs that have the probe or the hook: two live processes take turns, so that
//! whatever slows the machine for longer than a turn slows both alike.

mod hooked;
mod pace;
mod throttling;
mod worker;

use std::collections::HashMap;
use std::time::{Duration, Instant};

use benchgate_probe::Digest;
use benchgate_probe::protocol::{Reply, Request};
use benchgate_stats::{Metric, Sample, Sampling, Side};
use benchgate_system::accounts;

use self::pace::{Pace, Turn};
use self::throttling::{Monitor, UsualSpeeds};
pub(crate) use self::worker::Worker;
use crate::catalogue::{Address, Benchmark};
use crate::cpu::{CpuClocks, Pin};
use crate::sampler::{Context, Fault, Observation, Order, Sampler, in_random_order};
use crate::{Kind, Program};

/// The answers of up to this many calls in a row are checked after a pair's turns.
const LATER_CHECKS: usize = 5;
/// Beyond the first, those checks get one part in this many of the time that the turns get.
const TIMING_PER_CHECKING: u32 = 10;

/// Runs one of B's benchmarks once, to see that it works.
pub(crate) fn run_once(
    program: &Program,
    address: &Address,
    context: Context<'_>,
) -> Result<(), Fault> {
    let mut worker = Worker::start(Side::B, program, context)?;
    match worker.enter(address) {
        Err(Fault::Idle(_)) => {}
        entered => {
            entered?;
            worker.ask(if worker.is_hooked() { Request::Time(1) } else { Request::Check })?;
            worker.leave()?;
        }
    }
    Worker::dismiss(vec![worker]);
    Ok(())
}

pub(crate) struct LockStep<'a> {
    context: Context<'a>,
    /// The pair that served the last benchmark, and its programs' places.
    live: Option<([usize; 2], [Worker<'a>; 2])>,
    habits: HashMap<&'a str, Habits>,
    speeds: UsualSpeeds,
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
        Self { context, live: None, habits: HashMap::new(), speeds: UsualSpeeds::default() }
    }
}

fn programs_of(benchmark: &Benchmark) -> [usize; 2] {
    Side::BOTH.map(|side| benchmark.at(side).program)
}

impl<'a> Sampler<'a> for LockStep<'a> {
    /// One program after the other. With the hook, a program has an order of its own.
    fn begin_round(&mut self, round: &mut [&'a Benchmark]) {
        fastrand::shuffle(round);
        round.sort_by_key(|it| {
            (programs_of(it), (it.kind == Kind::Hooked).then(|| it.at(Side::B).index))
        });
    }

    fn sample(&mut self, benchmark: &'a Benchmark, order: &Order) -> Result<Observation, Fault> {
        let (start, programs, context) = (Instant::now(), programs_of(benchmark), self.context);
        if self.live.as_ref().is_some_and(|(running, _)| *running != programs) {
            self.end_round();
        }
        // After a fault both are dropped, and the next benchmark starts a new pair.
        let mut pair = match self.live.take() {
            Some((_, pair)) => pair,
            None => in_random_order(|side| {
                Worker::start(side, context.program(side, benchmark), context)
            })?,
        };
        let entered = enter_both(&mut pair, benchmark)?;
        let habits = self.habits.entry(&benchmark.name).or_default();
        let mut observation = habits.observe(&mut pair, order, start, &mut self.speeds)?;
        // Last, so that the iteration is a warm one.
        observation.readings = in_random_order(|side| match entered[side as usize].reports {
            true => Ok(pair[side as usize].ask(Request::Report)?.readings),
            false => Ok(Vec::new()),
        })?;
        in_random_order(|side| pair[side as usize].leave())?;
        self.live = Some((programs, pair));
        Ok(observation)
    }

    fn end_round(&mut self) {
        Worker::dismiss(self.live.take().map(|(_, pair)| pair.into()).unwrap_or_default());
    }
}

fn enter_both(pair: &mut [Worker<'_>; 2], benchmark: &Benchmark) -> Result<[Reply; 2], Fault> {
    let replies = in_random_order(|side| match pair[side as usize].enter(benchmark.at(side)) {
        Err(Fault::Idle(_)) => Ok(None),
        entered => entered.map(Some),
    });
    match replies? {
        [Some(a), Some(b)] => Ok([a, b]),
        [None, None] => Err(Fault::Idle(None)),
        [None, _] => Err(Fault::Idle(Some(Side::A))),
        [_, None] => Err(Fault::Idle(Some(Side::B))),
    }
}

/// One untimed iteration on each side. It counts memory, warms up, and shows who uses threads.
fn first_calls(pair: &mut [Worker<'_>; 2], order: &Order) -> Result<[Reply; 2], Fault> {
    in_random_order(|side| {
        let worker = &mut pair[side as usize];
        if !worker.is_hooked() {
            return worker.ask(if order.digests { Request::Check } else { Request::Count });
        }
        let reply = worker.ask(Request::Time(1))?;
        let bytes = accounts::peak_resident_size(worker.id());
        Ok(Reply { bytes: bytes.filter(|_| !worker.is_behind_a_runner()), ..reply })
    })
}

impl Habits {
    fn observe(
        &mut self,
        pair: &mut [Worker<'_>; 2],
        order: &Order,
        start: Instant,
        speeds: &mut UsualSpeeds,
    ) -> Result<Observation, Fault> {
        let ids = pair.each_ref().map(Worker::id);
        let clocks = ids.map(CpuClocks::read);
        let are_serial = || {
            let usages = clocks.each_ref().map(|it| it.as_ref().and_then(CpuClocks::usage_since));
            usages.iter().all(|usage| usage.is_some_and(|usage| usage.serial))
        };
        let [a, b] = first_calls(pair, order)?;
        let is_serial =
            are_serial() && !self.has_surprised && !pair.iter().any(Worker::is_behind_a_runner);
        self.pace.overhead = start.elapsed() + order.shared_cost;

        let pin = is_serial.then(|| Pin::to_one_cpu(ids));
        let mut turns = self.take_turns(pair, order, is_serial, speeds.monitor())?;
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
        let mut observation = Observation {
            inputs: a.input.zip(b.input).map(Into::into),
            answers,
            later_answers: self.later_answers(pair, order)?,
            ..Observation::unchecked(Sampling::LockStep, time, calls, bytes)
        };
        // Half an allocation stands for none, so that a first one is a change.
        let allocations =
            a.allocations.zip(b.allocations).map(|(a, b)| Sample::of([a as f64, b as f64], 0.5));
        let others =
            [(Metric::allocations(), allocations), (Metric::cpu_time(), pace::cpu_time(&turns))];
        observation
            .others
            .extend(others.into_iter().filter_map(|(metric, it)| Some((metric, it?))));
        Ok(observation)
    }

    /// A lone thread waits for a CPU only because of other programs, so that time is taken off.
    fn take_turns(
        &mut self,
        pair: &mut [Worker<'_>; 2],
        order: &Order,
        is_serial: bool,
        mut monitor: Monitor<'_>,
    ) -> Result<Vec<Turn>, Fault> {
        let Some(timing) = order.timing else { return Ok(Vec::new()) };
        let (mut spent, short_timing) = (Duration::ZERO, self.pace.short_timing(timing, is_serial));
        // A later pair may be quicker to set up than this one, and so be timed for less.
        let shortest_timing = pace::shortest_timing(timing, is_serial);
        let (mut turns, mut calls, mut short) = (Vec::new(), 0, None);
        while short.is_none() || spent < short_timing || self.pace.goes_on(spent, calls, order) {
            let start = Instant::now();
            let [a, b] = in_random_order(|side| {
                let reply = pair[side as usize].ask(Request::Time(self.pace.batch));
                monitor.read();
                reply
            })?;
            if monitor.was_throttled(start.elapsed()) {
                continue;
            }
            spent += start.elapsed();
            let Some(wall) = a.nanos.zip(b.nanos).map(<[u64; 2]>::from) else {
                return Err(Fault::Failed("the probe sent no time".to_owned()));
            };
            let waited = a.waited.zip(b.waited).filter(|_| is_serial).map_or([0; 2], Into::into);
            let in_seconds = |nanos: u64| nanos.max(1) as f64 / 1e9;
            let seconds = [0, 1].map(|at| in_seconds(wall[at].saturating_sub(waited[at])));
            let cpu_seconds = a.cpu.zip(b.cpu).map(|(a, b)| [a, b].map(in_seconds));
            turns.push(Turn { calls: self.pace.batch, seconds, cpu_seconds });
            calls += self.pace.batch;
            let span = a.span.max(b.span).map_or(0.0, in_seconds);
            self.pace.fit_batch(seconds[0].max(seconds[1]), span, is_serial);
            if spent >= shortest_timing {
                short.get_or_insert(turns.len());
            }
        }
        self.pace.review(&turns, short.unwrap_or(turns.len()), order.threshold);
        self.timing += spent;
        Ok(turns)
    }

    fn later_answers(
        &mut self,
        pair: &mut [Worker<'_>; 2],
        order: &Order,
    ) -> Result<Vec<[Digest; 2]>, Fault> {
        let mut answers = Vec::new();
        for check in (0..LATER_CHECKS).filter(|_| self.has_answers) {
            let is_due = order.digests && check == 0;
            if !is_due && self.checking * TIMING_PER_CHECKING > self.timing {
                break;
            }
            let start = Instant::now();
            let [a, b] = in_random_order(|side| pair[side as usize].ask(Request::Check))?;
            answers.extend(a.answer.zip(b.answer).map(<[Digest; 2]>::from));
            self.checking += start.elapsed();
        }
        Ok(answers)
    }
}
