//! Counts the heap during untimed iterations.

use std::alloc::{GlobalAlloc, Layout};
use std::hint::black_box;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicIsize, AtomicU64};

static COUNTING: AtomicBool = AtomicBool::new(false);
/// Bytes above the start of the count; negative once older memory is freed.
static LIVE: AtomicIsize = AtomicIsize::new(0);
static PEAK: AtomicIsize = AtomicIsize::new(0);
static ALLOCATIONS: AtomicU64 = AtomicU64::new(0);

/// What one iteration did to the heap.
#[derive(Clone, Copy)]
pub(crate) struct Heap {
    /// Of live memory, above its start.
    pub(crate) peak_bytes: u64,
    /// The blocks that it asked for or grew.
    pub(crate) allocations: u64,
}

/// Wraps the global allocator so that Benchgate can compare peak memory.
///
/// While an iteration is timed, it only reads one flag that nobody writes, so
/// threads do not contend on it.
#[derive(Debug)]
pub struct CountingAllocator<A>(A);

impl<A> CountingAllocator<A> {
    /// Counts what `inner` allocates.
    pub const fn new(inner: A) -> Self {
        Self(inner)
    }
}

#[inline]
fn record(bytes: isize) {
    #[cold]
    fn count(bytes: isize) {
        let live = LIVE.fetch_add(bytes, Relaxed) + bytes;
        PEAK.fetch_max(live, Relaxed);
        ALLOCATIONS.fetch_add(u64::from(bytes > 0), Relaxed);
    }
    if COUNTING.load(Relaxed) {
        count(bytes);
    }
}

#[inline]
fn record_unless_null(pointer: *mut u8, bytes: isize) -> *mut u8 {
    if !pointer.is_null() {
        record(bytes);
    }
    pointer
}

// SAFETY: every call goes to the inner allocator unchanged, and counting
// neither allocates nor unwinds. A layout's size never exceeds `isize::MAX`.
unsafe impl<A: GlobalAlloc> GlobalAlloc for CountingAllocator<A> {
    #[inline]
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller upholds the same contract.
        record_unless_null(unsafe { self.0.alloc(layout) }, layout.size() as isize)
    }

    #[inline]
    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        // SAFETY: the caller upholds the same contract.
        let pointer = unsafe { self.0.alloc_zeroed(layout) };
        record_unless_null(pointer, layout.size() as isize)
    }

    #[inline]
    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        record(-(layout.size() as isize));
        // SAFETY: the caller upholds the same contract.
        unsafe { self.0.dealloc(pointer, layout) }
    }

    #[inline]
    unsafe fn realloc(&self, pointer: *mut u8, layout: Layout, new_size: usize) -> *mut u8 {
        // SAFETY: the caller upholds the same contract.
        let moved = unsafe { self.0.realloc(pointer, layout, new_size) };
        record_unless_null(moved, new_size as isize - layout.size() as isize)
    }
}

/// Runs `routine`, and counts its use of the heap if the program has installed a [`CountingAllocator`].
pub(crate) fn heap_during<T>(routine: impl FnOnce() -> T) -> (T, Option<Heap>) {
    let (_, witness) = count(|| black_box(Box::new(0_u8)));
    let (output, heap) = count(routine);
    (output, (witness.peak_bytes > 0).then_some(heap))
}

fn count<T>(routine: impl FnOnce() -> T) -> (T, Heap) {
    LIVE.store(0, SeqCst);
    PEAK.store(0, SeqCst);
    ALLOCATIONS.store(0, SeqCst);
    COUNTING.store(true, SeqCst);
    let output = routine();
    COUNTING.store(false, SeqCst);
    let peak_bytes = PEAK.load(SeqCst).unsigned_abs() as u64;
    (output, Heap { peak_bytes, allocations: ALLOCATIONS.load(SeqCst) })
}
