//! Sees when a CPU runs far below its usual speed.
//!
//! A hot or crowded server may cut its clock to a tenth for some tens of milliseconds. The kernel
//! keeps no record of that, and counts it as the program's CPU time. So between turns, Benchgate
//! times a fixed loop of its own on the same CPU. How long the turn took plays no part, so a
//! program's own slow calls still count in full.

use std::collections::HashMap;
use std::hint::black_box;
use std::time::{Duration, Instant};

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

/// Watches one CPU for the length of one pair.
pub(super) struct Monitor<'a> {
    usual: &'a mut f64,
    last: f64,
    lost: Duration,
}

impl UsualSpeeds {
    /// The calling thread must be held on this CPU.
    pub(super) fn monitor(&mut self, cpu: usize) -> Monitor<'_> {
        let last = time_the_loop();
        Monitor { usual: self.0.entry(cpu).or_insert(last), last, lost: Duration::ZERO }
    }
}

impl Monitor<'_> {
    /// Whether the CPU was throttled at the start or the end of the turn that has just ended.
    pub(super) fn was_throttled(&mut self, turn: Duration) -> bool {
        self.judge(time_the_loop(), turn)
    }

    fn judge(&mut self, reading: f64, turn: Duration) -> bool {
        let slowest = reading.max(std::mem::replace(&mut self.last, reading));
        *self.usual = reading.min(*self.usual * FORGETTING);
        if slowest <= *self.usual * THROTTLED {
            return false;
        }
        self.lost += turn;
        if self.lost > LONGEST_THROTTLING {
            *self.usual = reading;
        }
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
        let mut monitor = Monitor { usual: &mut 1.0, last: 1.0, lost: Duration::ZERO };
        let turn = Duration::from_millis(turn_millis);
        (0..readings.len()).filter(|&at| monitor.judge(readings[at], turn)).collect()
    }

    #[test]
    fn only_turns_that_touch_a_slow_reading_are_set_aside() {
        assert_eq!(set_aside(&[1.0, 1.2, 10.0, 4.0, 1.3, 1.0, 0.9], 1), [2, 3, 4]);
        assert_eq!(set_aside(&[1.0, 1.1, 1.0], 5000), [0; 0]);
    }

    #[test]
    fn a_cpu_that_stays_slow_is_measured_on() {
        assert_eq!(set_aside(&[3.0; 100], 100), [0, 1, 2]);
    }
}
