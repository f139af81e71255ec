//! Samples criterion benchmarks without the hook: where it does not fit, or a method is asked for.
//!
//! A sample is one short run on each side. The first is a pilot, in turns. A benchmark that it
//! shows to be single-threaded and CPU-bound on both sides then shares one CPU with its rival; any
//! other keeps taking turns.
//!
//! A program often sets up the data of all its benchmarks, whatever the filter. So one pair of
//! processes runs as many of a round's benchmarks as it can.

mod listing;
mod memory;
mod messages;
mod session;

use std::collections::{HashMap, HashSet, VecDeque};

use benchgate_stats::judge::summarise_turns;
use benchgate_stats::{Metric, Sampling, Side};

pub(crate) use self::listing::list;
use self::memory::Memory;
use self::session::Timing;
pub(crate) use self::session::{Session, command, give_a_home, test_command};
use crate::catalogue::Benchmark;
use crate::sampler::{Context, Fault, Observation, Order, Sampler, in_random_order};
use crate::settings::pattern_of;
use crate::shared_cpu::SharedCpu;

/// Quick mode is the one limit on a run's length that a benchmark's own code cannot override. With
/// so lax a level it doubles the iterations until 0.1 s have passed, and reports the last two batches.
const SHORT_RUN: [&str; 3] = ["--quick", "--significance-level", "0.99"];
/// Keeps the filter well within the longest argument that Linux takes.
const MOST_IN_A_PROCESS: usize = 100;
/// A benchmark that is blocked for more of its time than this is not CPU-bound. The rest allows
/// for the time that a hypervisor takes, which looks the same.
const MOST_BLOCKED: f64 = 0.15;

pub(crate) struct Criterion<'a> {
    context: Context<'a>,
    /// What the pilots decided.
    chosen: HashMap<&'a str, Sampling>,
    /// What is left of this round.
    waiting: VecDeque<&'a Benchmark>,
    live: Option<Pair<'a>>,
    /// B's programs that do not run their benchmarks in one fixed order.
    disorderly: HashSet<usize>,
    memory: Memory<'a>,
}

/// Two live processes.
struct Pair<'a> {
    sessions: [Session; 2],
    shared: Option<SharedCpu>,
    /// The benchmarks that they have yet to run.
    ahead: VecDeque<&'a Benchmark>,
}

impl<'a> Criterion<'a> {
    pub(crate) fn new(context: Context<'a>) -> Self {
        Self {
            context,
            chosen: HashMap::new(),
            waiting: VecDeque::new(),
            live: None,
            disorderly: HashSet::new(),
            memory: Memory::new(context),
        }
    }

    /// None before the pilot.
    fn sampling(&self, benchmark: &Benchmark) -> Option<Sampling> {
        let name = benchmark.name.as_str();
        self.context.settings.criterion_sampling(name).or_else(|| self.chosen.get(name).copied())
    }

    fn start(&self, first: &'a Benchmark) -> Result<Pair<'a>, Fault> {
        let mut ahead = VecDeque::from([first]);
        if !self.disorderly.contains(&first.at(Side::B).program) {
            let mut last = first;
            let following = self.waiting.iter().take(MOST_IN_A_PROCESS).take_while(|&&next| {
                let last = std::mem::replace(&mut last, next);
                self.sampling(next) == self.sampling(first) && follows(next, last)
            });
            ahead.extend(following);
        }
        let is_shared = self.sampling(first) == Some(Sampling::SharedCpu);
        let shared = is_shared.then(|| SharedCpu::claim(self.context)).transpose()?;
        let sessions = in_random_order(|side| {
            let filter = pattern_of(ahead.iter().map(|benchmark| &benchmark.at(side).offer.name));
            let mut command = command(self.context.program(side, first), &filter);
            shared.as_ref().inspect(|shared| shared.confine(&mut command));
            Session::start(side, command.args(SHORT_RUN), self.context)
        })?;
        Ok(Pair { sessions, shared, ahead })
    }

    fn time(&mut self, benchmark: &'a Benchmark) -> Result<[Timing; 2], Fault> {
        loop {
            let is_next =
                |pair: &Pair<'_>| pair.ahead.front().is_some_and(|b| b.name == benchmark.name);
            let mut pair = match self.live.take().filter(is_next) {
                Some(pair) => pair,
                None => self.start(benchmark)?,
            };
            pair.ahead.pop_front();
            if let [Some(a), Some(b)] = pair.run(&benchmark.at(Side::B).offer.name)? {
                self.live = Some(pair);
                return Ok([a, b]);
            }
            // Benchmarks that are made from a `HashMap` come in another order each time.
            if !self.disorderly.insert(benchmark.at(Side::B).program) {
                return Err(Fault::Failed(
                    "a side listed this benchmark, but did not run it".into(),
                ));
            }
        }
    }
}

impl Pair<'_> {
    /// Runs the next benchmark. A side gives none if its next has another name.
    fn run(&mut self, name: &str) -> Result<[Option<Timing>; 2], Fault> {
        let run = |session: &mut Session| {
            session.begin()?.filter(|begun| begun == name).map(|_| session.complete()).transpose()
        };
        match &self.shared {
            Some(shared) => shared.wait_for_both(&mut self.sessions, run),
            None => in_random_order(|side| run(&mut self.sessions[side as usize])),
        }
    }
}

/// Whether both sides' processes reach `next` after `last`.
fn follows(next: &Benchmark, last: &Benchmark) -> bool {
    Side::BOTH.into_iter().all(|side| {
        let (next, last) = (next.at(side), last.at(side));
        next.program == last.program && next.index > last.index
    })
}

impl<'a> Sampler<'a> for Criterion<'a> {
    fn begin_round(&mut self, round: &mut [&'a Benchmark]) {
        round.sort_by_cached_key(|benchmark| {
            let at = benchmark.at(Side::B);
            (at.program, self.sampling(benchmark), at.index)
        });
        self.waiting = round.iter().copied().collect();
    }

    fn sample(&mut self, benchmark: &'a Benchmark, order: &Order) -> Result<Observation, Fault> {
        while self.waiting.pop_front().is_some_and(|next| next.name != benchmark.name) {}
        let known = self.sampling(benchmark);
        let timings = order.timing.map(|_| self.time(benchmark)).transpose()?;
        let sampling = known.unwrap_or_else(|| {
            let mut usages = timings.iter().flatten().map(|timing| timing.usage);
            let can_share = usages.all(|u| u.is_some_and(|u| u.serial && u.blocked < MOST_BLOCKED));
            let sampling = if can_share { Sampling::SharedCpu } else { Sampling::Turns };
            *self.chosen.entry(&benchmark.name).or_insert(sampling)
        });
        let are_serial = timings.iter().flatten().all(|it| it.usage.is_some_and(|u| u.serial));
        let seconds = |timing: Timing| match timing.usage {
            // Time spent waiting for the CPU is another program's. Time spent asleep is its own.
            Some(usage) if are_serial || sampling == Sampling::SharedCpu => {
                timing.seconds * (1.0 - usage.queued)
            }
            _ => timing.seconds,
        };
        // A pilot is no sample of the other method.
        let timings = timings.filter(|_| known.is_some() || sampling == Sampling::Turns);
        let calls = timings.as_ref().map_or(0, |[a, b]| a.calls.min(b.calls));
        let time = timings.map(|timings| summarise_turns(&[timings.map(seconds)]));
        let bytes = if order.others.contains(&Metric::PeakMemory) {
            self.memory.measure(benchmark)?
        } else {
            None
        };
        Ok(Observation::unchecked(sampling, time, calls, bytes))
    }

    fn end_round(&mut self) {
        self.live = None;
    }
}
