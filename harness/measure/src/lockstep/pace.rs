//! How long one benchmark's turns and pairs last.
//!
//! Many short pairs average out each process's luck. But a slow call that first comes after a
//! hundred others, such as a flush, would never be reached in any of them:
//!
//! ```text
//! a short pair   ............
//! a long pair    ............|...........#.......................#..........
//! ```
//!
//! So the first pair is long, and its beginning is held against its whole. If they disagree, in the
//! same way twice, short pairs would mislead, and all pairs stay long.

use std::time::Duration;

use benchgate_stats::Sample;

use crate::sampler::Order;

/// Quick iterations are batched into turns of at least this long, which dwarfs
/// reading the clock and waking up, yet is short against the machine's changes.
const SHORTEST_TURN: Duration = Duration::from_micros(400);
/// With threads, a turn must also dwarf waking them, and their spinning on into the rival's turn.
const SHORTEST_TURN_WITH_THREADS: Duration = Duration::from_millis(4);
/// Where making a call's input takes longer than the call, a batch stops growing at this length.
const LONGEST_SPAN: Duration = Duration::from_millis(8);
/// Reaches that length even at a tenth of a nanosecond an iteration.
const LARGEST_BATCH: u64 = 1 << 24;
/// A short pair is timed for as long as it took to set up, and for at least this.
const SHORTEST_TIMING: Duration = Duration::from_millis(12);
/// With threads, interruptions cannot be taken off, and more turns must make up for them.
const SHORTEST_TIMING_WITH_THREADS: Duration = Duration::from_millis(60);
/// Their turns scatter far more than their processes do, so they get this many times the set-up.
const TIMING_PER_SET_UP_WITH_THREADS: u32 = 2;
/// A long pair goes on for this many calls, if the budget lets it.
const LONG_CALLS: u64 = 1024;
/// A normal distribution's standard deviation, in median absolute deviations.
const MAD_TO_DEVIATION: f64 = 1.4826;

pub(super) struct Pace {
    /// The iterations in a turn. It only grows, and is the same for both sides.
    pub(super) batch: u64,
    /// What the last pair cost, apart from its turns.
    pub(super) overhead: Duration,
    length: Length,
    /// The shortest that a turn has lasted, with its untimed parts.
    least_span: f64,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Length {
    Unknown,
    /// One long pair's whole was this far from its beginning, as the logarithm of a ratio.
    Suspected(f64),
    Long,
    Short,
}

/// One turn of each side.
#[derive(Clone, Copy)]
pub(super) struct Turn {
    pub(super) calls: u64,
    pub(super) seconds: [f64; 2],
    pub(super) cpu_seconds: Option<[f64; 2]>,
}

impl Default for Pace {
    fn default() -> Self {
        Self {
            batch: 1,
            overhead: Duration::ZERO,
            length: Length::Unknown,
            least_span: f64::INFINITY,
        }
    }
}

impl Pace {
    /// How long a short pair is timed, given the most that the order allows one.
    pub(super) fn short_timing(&self, most: Duration, is_serial: bool) -> Duration {
        let factor = if is_serial { 1 } else { TIMING_PER_SET_UP_WITH_THREADS };
        (self.overhead * factor).min(most).max(shortest_timing(most, is_serial))
    }

    /// Whether a pair that has had its short timing goes on.
    pub(super) fn goes_on(&self, elapsed: Duration, calls: u64, order: &Order) -> bool {
        let wants_more = calls < LONG_CALLS || order.timing.is_some_and(|timing| elapsed < timing);
        self.length != Length::Short && wants_more && elapsed < order.long_timing
    }

    /// Makes the batch larger if the last turn was too short. Its `span` includes untimed parts,
    /// which may come with each call, or once a turn.
    pub(super) fn fit_batch(&mut self, seconds: f64, span: f64, is_serial: bool) {
        let shortest = if is_serial { SHORTEST_TURN } else { SHORTEST_TURN_WITH_THREADS };
        self.least_span = self.least_span.min(span);
        let room = LONGEST_SPAN.as_secs_f64().max(3.0 * self.least_span) / span;
        let growth = (shortest.as_secs_f64() / seconds).ceil().min(room.floor()).max(1.0);
        self.batch = ((self.batch as f64 * growth) as u64).min(LARGEST_BATCH);
    }

    /// Learns from a pair, of which the first `short` turns would have been a short pair.
    pub(super) fn review(&mut self, turns: &[Turn], short: usize, threshold: f64) {
        let gap = (summarise(turns).ratio / summarise(&turns[..short]).ratio).ln();
        let disagrees = || gap.abs() > threshold.max(2.0 * scatter(turns) / (short as f64).sqrt());
        self.length = match self.length {
            Length::Unknown if disagrees() => Length::Suspected(gap),
            Length::Suspected(before) if before * gap > 0.0 && disagrees() => Length::Long,
            Length::Long => Length::Long,
            _ => Length::Short,
        };
    }
}

/// The least that any pair is timed for.
pub(super) fn shortest_timing(most: Duration, is_serial: bool) -> Duration {
    most.min(if is_serial { SHORTEST_TIMING } else { SHORTEST_TIMING_WITH_THREADS })
}

/// Each side's mean time for a call.
pub(super) fn summarise(turns: &[Turn]) -> Sample {
    let calls = turns.iter().map(|turn| turn.calls).sum::<u64>() as f64;
    let [a, b] =
        [0, 1].map(|side| turns.iter().map(|turn| turn.seconds[side]).sum::<f64>() / calls);
    Sample { a, b, ratio: b / a }
}

/// The same for the CPU time of all threads, where each turn has it.
pub(super) fn cpu_time(turns: &[Turn]) -> Option<Sample> {
    let on_cpu = |turn: &Turn| Some(Turn { seconds: turn.cpu_seconds?, ..*turn });
    let turns = turns.iter().map(on_cpu).collect::<Option<Vec<_>>>()?;
    (!turns.is_empty()).then(|| summarise(&turns))
}

/// How far an ordinary turn's ratio is off. Rare slow calls do not raise it.
fn scatter(turns: &[Turn]) -> f64 {
    let median = |mut values: Vec<f64>| {
        let middle = (values.len() - 1) / 2;
        *values.select_nth_unstable_by(middle, f64::total_cmp).1
    };
    let logs = Vec::from_iter(turns.iter().map(|turn| (turn.seconds[1] / turn.seconds[0]).ln()));
    let centre = median(logs.clone());
    MAD_TO_DEVIATION * median(logs.iter().map(|log| (log - centre).abs()).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    /// What two long pairs of 500 turns teach, given B's time by pair and turn.
    fn learnt(b: impl Fn(usize, usize) -> f64) -> Length {
        let mut pace = Pace::default();
        for pair in 0..2 {
            let turns = (0..500).map(|turn| Turn {
                calls: 1,
                seconds: [1.0, b(pair, turn)],
                cpu_seconds: None,
            });
            pace.review(&Vec::from_iter(turns), 15, 0.02);
        }
        pace.length
    }

    #[test]
    fn a_batch_grows_until_its_untimed_part_makes_it_long() {
        let batch = |untimed: fn(f64) -> f64| {
            let mut pace = Pace::default();
            for _ in 0..30 {
                let calls = pace.batch as f64;
                pace.fit_batch(calls * 1e-7, calls * 1e-7 + untimed(calls), true);
            }
            pace.batch
        };
        assert!((4000..8200).contains(&batch(|_| 0.0)));
        assert!((4000..8200).contains(&batch(|_| 0.03)));
        assert!((4..=8).contains(&batch(|calls| calls * 1e-3)));
    }

    #[test]
    fn pairs_stay_long_only_where_short_ones_would_mislead() {
        assert_eq!(learnt(|_, _| 1.5), Length::Short);
        assert_eq!(learnt(|_, turn| if turn % 5 == 4 { 3.0 } else { 1.0 }), Length::Short);
        assert_eq!(learnt(|_, turn| if turn % 100 == 99 { 40.0 } else { 1.0 }), Length::Long);
        assert_eq!(learnt(|_, turn| if turn < 3 { 9.0 } else { 1.0 }), Length::Long);
        assert_eq!(
            learnt(|pair, turn| if (pair, turn) == (0, 99) { 40.0 } else { 1.0 }),
            Length::Short
        );
    }
}
