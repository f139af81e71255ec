//! Runs the iterations of one benchmark.

use std::hint::black_box;
use std::time::Duration;

use crate::allocator::heap_during;
use crate::channel::{Channel, fail};
use crate::protocol::{Reply, Request};
use crate::scatter::fill_holes;
use crate::stopwatch::Stopwatch;
use crate::{Digest, Reading, reading};

/// Handed to a benchmark, which sets its input up and then calls
/// [`iter`](Self::iter) or [`iter_checked`](Self::iter_checked).
#[must_use = "call `iter` or `iter_checked`"]
pub struct Bencher<'a> {
    /// None when the program runs on its own.
    channel: Option<&'a mut Channel>,
    iterated: &'a mut bool,
    input: Option<Box<dyn Fn() -> Digest + 'a>>,
    read: Option<Box<dyn FnMut() -> Vec<Reading> + 'a>>,
}

impl<'a> Bencher<'a> {
    pub(crate) fn new(channel: Option<&'a mut Channel>, iterated: &'a mut bool) -> Self {
        Self { channel, iterated, input: None, read: None }
    }

    /// Describes the input. If two builds differ here, the verdict is
    /// `workload-changed`, and neither times nor answers are compared.
    pub fn input(mut self, digest: impl Fn() -> Digest + 'a) -> Self {
        self.input = Some(Box::new(digest));
        self
    }

    /// Adds metrics of the benchmark's own. Benchgate shows and stores them
    /// beside the time, and never fails a comparison on them.
    ///
    /// `read` gives what has happened since it was last called. It is called
    /// before and after one untimed iteration, and the second call counts.
    ///
    /// ```
    /// # use std::cell::Cell;
    /// # use benchgate_probe::{Reading, Suite};
    /// # let mut suite = Suite::new();
    /// suite.add("lookup", |bencher| {
    ///     let misses = Cell::new(0);
    ///     bencher
    ///         .report(|| vec![Reading::count("misses", misses.take())])
    ///         .iter(|| misses.set(misses.get() + 1));
    /// });
    /// # suite.run();
    /// ```
    pub fn report(mut self, read: impl FnMut() -> Vec<Reading> + 'a) -> Self {
        self.read = Some(Box::new(read));
        self
    }

    /// Measures `routine`, including the drop of what it returns.
    pub fn iter<T>(self, routine: impl FnMut() -> T) {
        self.serve(routine, |_| None);
    }

    /// Measures `routine` like [`iter`](Self::iter), and compares its answer
    /// between the two builds, on the first call and on later ones. `digest` is never timed.
    pub fn iter_checked<T>(self, routine: impl FnMut() -> T, digest: impl Fn(&T) -> Digest) {
        self.serve(routine, |answer| Some(digest(answer)));
    }

    fn serve<T>(mut self, mut routine: impl FnMut() -> T, digest: impl Fn(&T) -> Option<Digest>) {
        *self.iterated = true;
        let reports = self.read.is_some();
        let mut read = || {
            let readings = self.read.as_mut().map(|read| read()).unwrap_or_default();
            reading::flaw(&readings).map_or(readings, |flaw| fail(flaw))
        };
        let Some(channel) = self.channel else {
            black_box(digest(&routine()));
            read();
            return;
        };
        let stopwatch = Stopwatch::new();
        fill_holes();
        channel.send(Reply { reports, ..Reply::default() });
        loop {
            let mut reply = Reply::default();
            match channel.receive() {
                Some(Request::Time(iterations)) => {
                    let start = stopwatch.start_benchgate_turn();
                    repeat(iterations, &mut routine);
                    let lap = stopwatch.stop_benchgate_turn(start);
                    reply.cpu = lap.cpu.map(nanos);
                    (reply.nanos, reply.waited) = (Some(nanos(lap.wall)), lap.waited.map(nanos));
                }
                Some(request @ (Request::Count | Request::Check)) => {
                    let (answer, heap) = heap_during(|| black_box(routine()));
                    reply.bytes = heap.map(|heap| heap.peak_bytes);
                    reply.allocations = heap.map(|heap| heap.allocations);
                    if request == Request::Check {
                        reply.answer = digest(&answer);
                        reply.input = self.input.take().map(|input| input());
                    }
                }
                Some(Request::Report) => {
                    read();
                    black_box(routine());
                    reply.readings = read();
                }
                Some(Request::Leave) | None => return,
                Some(Request::Enter(_)) => fail("asked to enter two benchmarks at once"),
            }
            channel.send(reply);
        }
    }
}

/// A function of its own, so that it is aligned whatever surrounds its caller.
#[inline(never)]
fn repeat<T>(iterations: u64, routine: &mut impl FnMut() -> T) {
    for _ in 0..iterations {
        black_box(routine());
    }
}

fn nanos(time: Duration) -> u64 {
    u64::try_from(time.as_nanos()).unwrap_or(u64::MAX)
}
