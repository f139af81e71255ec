//! Sees when a CPU runs far below its usual speed.
//!
//! A hot or crowded server may cut its clock to a tenth for some tens of milliseconds. The kernel
//! keeps no record of that, and counts it as the program's CPU time. So between turns, Benchgate
//! times a fixed loop of its own. How long the turn took plays no part, so a
//! program's own slow calls still count in full.

use std::collections::HashMap;
use std::hint::black_box;
use std::time::{Duration, Instant};

use crate::cpu::Cpu;

/// Turbo and a busy sibling thread move the loop by less.
const THROTTLED: f64 = 1.5;
/// A CPU that stays slow for longer than this, within one pair, has a new usual speed.
const LONGEST_THROTTLING: Duration = Duration::from_millis(300);
/// Lets the usual time rise with each reading, so that one lucky reading is soon forgotten.
const FORGETTING: f64 = 1.0005;
/// A few microseconds.
const LOOP_STEPS: u64 = 1500;

/// The loop's usual seconds on each CPU, since they may be of different kinds.
#[derive(Default)]
pub(super) struct UsualSpeeds(HashMap<usize, f64>);

/// Watches the CPU that Benchgate is on, for the length of one pair. All CPUs of a package are
/// throttled together, so that also serves a benchmark with threads.
pub(super) struct Monitor<'a> {
    usual: &'a mut HashMap<usize, f64>,
    /// Whether any reading since the start of this turn was slow.
    has_been_slow: bool,
    is_slow: bool,
    lost: Duration,
}

impl UsualSpeeds {
    pub(super) fn monitor(&mut self) -> Monitor<'_> {
        let (usual, lost) = (&mut self.0, Duration::ZERO);
        let mut monitor = Monitor { usual, has_been_slow: false, is_slow: false, lost };
        monitor.read();
        monitor
    }
}

impl Monitor<'_> {
    /// Does nothing where the system does not say which CPU this is.
    pub(super) fn read(&mut self) {
        let (cpu, seconds) = (Cpu::here().number(), time_the_loop());
        if let Some(cpu) = cpu.filter(|_| Cpu::here().number() == cpu) {
            self.record(cpu, seconds);
        }
    }

    fn record(&mut self, cpu: usize, seconds: f64) {
        let usual = self.usual.entry(cpu).or_insert(seconds);
        let has_new_speed = self.lost > LONGEST_THROTTLING && seconds > *usual * THROTTLED;
        *usual = if has_new_speed { seconds } else { seconds.min(*usual * FORGETTING) };
        self.is_slow = seconds > *usual * THROTTLED;
        self.has_been_slow |= self.is_slow;
    }

    /// Whether the turn that has just ended had a slow reading at its start, its end, or between.
    pub(super) fn was_throttled(&mut self, turn: Duration) -> bool {
        if !std::mem::replace(&mut self.has_been_slow, self.is_slow) {
            return false;
        }
        self.lost += turn;
        self.lost <= LONGEST_THROTTLING
    }
}

/// It touches no memory, so nothing that a benchmark leaves in the caches can slow it. An interrupt
/// rarely hits all three tries.
fn time_the_loop() -> f64 {
    let once = |_| {
        let start = Instant::now();
        let step = |state: u64, n: u64| (state ^ n).wrapping_mul(0x9E37_79B9_7F4A_7C15);
        black_box((0..black_box(LOOP_STEPS)).fold(1, step));
        start.elapsed().as_secs_f64()
    };
    (0..3).map(once).fold(f64::INFINITY, f64::min)
}

#[cfg(test)]
mod tests {
    use super::*;

    /// The turns that are set aside, given the reading after each.
    fn set_aside(readings: &[f64], turn_millis: u64) -> Vec<usize> {
        let (usual, lost) = (&mut HashMap::from([(0, 1.0)]), Duration::ZERO);
        let mut monitor = Monitor { usual, has_been_slow: false, is_slow: false, lost };
        let is_set_aside = |&at: &usize| {
            monitor.record(0, readings[at]);
            monitor.was_throttled(Duration::from_millis(turn_millis))
        };
        (0..readings.len()).filter(is_set_aside).collect()
    }

    #[test]
    fn only_turns_that_touch_a_slow_reading_are_set_aside() {
        assert_eq!(set_aside(&[1.0, 1.2, 10.0, 4.0, 1.3, 1.0, 0.9], 1), [2, 3, 4]);
        assert_eq!(set_aside(&[1.0, 1.1, 1.0], 5000), [0; 0]);
    }

    #[test]
    fn a_move_to_a_slower_kind_of_cpu_is_no_throttling() {
        let (usual, lost) = (&mut HashMap::from([(0, 1.0), (1, 2.0)]), Duration::ZERO);
        let mut monitor = Monitor { usual, has_been_slow: false, is_slow: false, lost };
        for (cpu, seconds, is_throttled) in [(0, 1.0, false), (1, 2.0, false), (0, 2.0, true)] {
            monitor.record(cpu, seconds);
            assert_eq!(monitor.was_throttled(Duration::ZERO), is_throttled);
        }
    }

    #[test]
    fn a_cpu_that_stays_slow_is_measured_on() {
        assert_eq!(set_aside(&[3.0; 100], 100), [0, 1, 2]);
    }
}
