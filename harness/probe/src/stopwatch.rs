//! Times a stretch of work, and finds how much of that time the machine gave to others.
//!
//! A thread that never slept wanted a CPU all the time. So whatever is not its CPU time was taken
//! from it, by another process or by a hypervisor. Of a thread that did sleep, only the time that
//! the kernel saw it queue for a CPU was taken. Its sleeps and its waits for locks are its own.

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
}

/// A thread's totals at one moment.
struct Totals {
    at: Instant,
    running: Duration,
    queued: Duration,
    sleeps: i64,
}

impl Stopwatch {
    pub(crate) fn new() -> Self {
        Self(Accounts::open())
    }

    pub(crate) fn time(&self, work: impl FnOnce()) -> Lap {
        let read = || self.0.as_ref().and_then(Accounts::read);
        let before = read();
        let start = Instant::now();
        work();
        let wall = start.elapsed();
        let Some((before, after)) = before.zip(read()) else { return Lap { wall, waited: None } };

        // Both include reading the totals, which takes a few microseconds.
        let (span, running) = (after.at - before.at, after.running - before.running);
        let own = match after.sleeps == before.sleeps {
            true => running,
            false => span.saturating_sub(after.queued - before.queued).max(running),
        };
        Lap { wall, waited: Some(wall.saturating_sub(own)) }
    }
}

#[cfg(all(target_os = "linux", target_pointer_width = "64"))]
mod linux {
    use std::fs::File;
    use std::os::unix::fs::FileExt;
    use std::time::{Duration, Instant};

    use super::Totals;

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
            let (mut time, mut usage) = ([0; 2], [0; 34]);
            let mut queued = self.queued()?;
            loop {
                // SAFETY: each call writes only to its array, which is as large as its structure.
                let has_failed = unsafe {
                    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &mut time) != 0
                        || getrusage(RUSAGE_THREAD, &mut usage) != 0
                };
                if has_failed {
                    return None;
                }
                let at = Instant::now();
                // The totals belong to one moment only if the thread kept its CPU meanwhile.
                if std::mem::replace(&mut queued, self.queued()?) == queued {
                    let running = Duration::new(time[0] as u64, time[1] as u32);
                    return Some(Totals { at, running, queued, sleeps: usage[VOLUNTARY_SWITCHES] });
                }
            }
        }

        fn queued(&self) -> Option<Duration> {
            let mut bytes = [0; 64];
            let length = self.0.read_at(&mut bytes, 0).ok()?;
            let mut fields = str::from_utf8(&bytes[..length]).ok()?.split_ascii_whitespace();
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
        let lap = Stopwatch::new().time(|| std::thread::sleep(nap));
        // The thread may lose its CPU between setting its timer and going to sleep.
        assert!(lap.wall - lap.waited.unwrap_or_default() > nap / 4);
    }
}
