//! Times a stretch of work, and finds how much of that time the machine gave to others.
//!
//! A thread that never slept wanted a CPU all the time. So whatever is not its CPU time was taken
//! from it, by another process or by a hypervisor. Of a thread that did sleep, only the time that
//! the kernel saw it queue for a CPU was taken. Its sleeps and its waits for locks are its own.
//!
//! A copy of this file is compiled into users' harnesses, so it keeps to Rust 1.66.

use std::time::{Duration, Instant};

#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
use self::linux::Accounts;
#[cfg(not(all(target_os = "linux", target_pointer_width = "64")))]
use self::portable::Accounts;

/// For the thread that made it.
pub(crate) struct Stopwatch(Option<Accounts>);

pub(crate) struct Lap {
    pub(crate) wall: Duration,
    /// The part that the machine took. None where the system does not say.
    pub(crate) waited: Option<Duration>,
    /// The CPU time of all the process's threads.
    pub(crate) cpu: Option<Duration>,
}

pub(crate) struct Start {
    totals: Option<Totals>,
    at: Instant,
}

/// A thread's totals at one moment.
struct Totals {
    at: Instant,
    running: Duration,
    queued: Duration,
    sleeps: i64,
    all_threads: Duration,
}

impl Stopwatch {
    pub(crate) fn new() -> Self {
        Self(Accounts::open())
    }

    /// Valgrind counts instructions from here to `stop_benchgate_turn`, and knows both by their names.
    #[inline(never)]
    pub(crate) fn start_benchgate_turn(&self) -> Start {
        Start { totals: self.totals(), at: Instant::now() }
    }

    #[inline(never)]
    pub(crate) fn stop_benchgate_turn(&self, start: Start) -> Lap {
        let wall = start.at.elapsed();
        let Some((before, after)) = start.totals.zip(self.totals()) else {
            return Lap { wall, waited: None, cpu: None };
        };

        // Both include reading the totals, which takes a few microseconds.
        let (span, running) = (after.at - before.at, after.running - before.running);
        let own = match after.sleeps == before.sleeps {
            true => running,
            false => span.saturating_sub(after.queued - before.queued).max(running),
        };
        let cpu = after.all_threads.saturating_sub(before.all_threads);
        Lap { wall, waited: Some(wall.saturating_sub(own)), cpu: Some(cpu) }
    }

    fn totals(&self) -> Option<Totals> {
        self.0.as_ref()?.read()
    }
}

#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
mod linux {
    use std::fs::File;
    use std::os::unix::fs::FileExt;
    use std::time::{Duration, Instant};

    use super::Totals;

    const CLOCK_PROCESS_CPUTIME_ID: i32 = 2;
    const CLOCK_THREAD_CPUTIME_ID: i32 = 3;
    const RUSAGE_THREAD: i32 = 1;
    /// The place of `ru_nvcsw` among the 18 longs of `struct rusage`.
    const VOLUNTARY_SWITCHES: usize = 16;

    // The standard library links these, and the probe may have no dependency.
    unsafe extern "C" {
        fn clock_gettime(clock: i32, time: *mut [i64; 2]) -> i32;
        /// musl's structure has 16 spare longs at its end.
        fn getrusage(who: i32, usage: *mut [i64; 34]) -> i32;
    }

    pub(super) struct Accounts(File);

    impl Accounts {
        /// Sandboxes that imitate Linux lack this file, and do not count sleeps either.
        pub(super) fn open() -> Option<Self> {
            File::open("/proc/thread-self/schedstat").ok().map(Self)
        }

        pub(super) fn read(&self) -> Option<Totals> {
            let (mut time, mut all_time, mut usage) = ([0; 2], [0; 2], [0; 34]);
            let mut queued = self.queued()?;
            loop {
                // SAFETY: each call writes only to its array, which is as large as its structure.
                let has_failed = unsafe {
                    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &mut time) != 0
                        || clock_gettime(CLOCK_PROCESS_CPUTIME_ID, &mut all_time) != 0
                        || getrusage(RUSAGE_THREAD, &mut usage) != 0
                };
                if has_failed {
                    return None;
                }
                let at = Instant::now();
                // The totals belong to one moment only if the thread kept its CPU meanwhile.
                if std::mem::replace(&mut queued, self.queued()?) == queued {
                    let [running, all_threads] =
                        [time, all_time].map(|time| Duration::new(time[0] as u64, time[1] as u32));
                    let sleeps = usage[VOLUNTARY_SWITCHES];
                    return Some(Totals { at, running, queued, sleeps, all_threads });
                }
            }
        }

        fn queued(&self) -> Option<Duration> {
            let mut bytes = [0; 64];
            let length = self.0.read_at(&mut bytes, 0).ok()?;
            let mut fields = std::str::from_utf8(&bytes[..length]).ok()?.split_ascii_whitespace();
            let (nanos, slices) = (fields.nth(1)?, fields.next()?);
            // A kernel that keeps no accounts gives zeroes.
            nanos.parse().ok().filter(|_| slices != "0").map(Duration::from_nanos)
        }
    }
}

#[cfg(not(all(target_os = "linux", target_pointer_width = "64")))]
mod portable {
    pub(super) enum Accounts {}

    impl Accounts {
        pub(super) fn open() -> Option<Self> {
            None
        }

        pub(super) fn read(&self) -> Option<super::Totals> {
            match *self {}
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_sleep_is_never_taken_for_the_machines_time() {
        let nap = Duration::from_millis(20);
        let stopwatch = Stopwatch::new();
        let start = stopwatch.start_benchgate_turn();
        std::thread::sleep(nap);
        let lap = stopwatch.stop_benchgate_turn(start);
        // The thread may lose its CPU between setting its timer and going to sleep.
        assert!(lap.wall - lap.waited.unwrap_or_default() > nap / 4);
    }
}
