//! Runs morsels on the calling thread and its helpers.

use std::iter::Enumerate;
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::Mutex;
use std::thread::{self, Scope};
use std::vec::IntoIter;

use crate::context::{Context, close_segment, open_segment};
use crate::cores::Loan;
use crate::lock;

struct Fork<M, F, R> {
    context: Context,
    /// The segment that the morsels wait for.
    before: Option<usize>,
    pending: Mutex<Enumerate<IntoIter<M>>>,
    run: F,
    done: Mutex<Vec<Done<R>>>,
}

struct Done<R> {
    position: usize,
    segment: Option<usize>,
    outcome: thread::Result<R>,
}

/// What `run` gives for each morsel, in their order, or the error of the first that fails.
pub fn try_map<M: Send, T: Send, E: Send>(
    morsels: impl IntoIterator<Item = M>,
    run: impl Fn(M) -> Result<T, E> + Sync,
) -> Result<Vec<T>, E> {
    let morsels = Vec::from_iter(morsels);
    let Some(context) = (morsels.len() > 1).then(Context::current).flatten() else {
        return morsels.into_iter().map(run).collect();
    };
    let pending = Mutex::new(morsels.into_iter().enumerate());
    let fork = Fork { context, before: close_segment(), pending, run, done: Mutex::default() };
    thread::scope(|scope| fork.work(scope, None));

    let mut done = std::mem::take(&mut *lock(&fork.done));
    open_segment(|| done.iter().filter_map(|morsel| morsel.segment).collect());
    done.sort_unstable_by_key(|morsel| morsel.position);
    let result = |morsel: Done<_>| morsel.outcome.unwrap_or_else(|panic| resume_unwind(panic));
    done.into_iter().map(result).collect()
}

impl<M: Send, T: Send, E: Send, F: Fn(M) -> Result<T, E> + Sync> Fork<M, F, Result<T, E>> {
    fn work<'scope>(&'scope self, scope: &'scope Scope<'scope, '_>, loan: Option<&Loan>) {
        while !loan.is_some_and(Loan::is_wanted_back) {
            let mut pending = lock(&self.pending);
            let Some((position, morsel)) = pending.next() else { return };
            let left = pending.len();
            drop(pending);
            // Two each, so that the helpers of many cores start each other.
            for loan in std::iter::from_fn(|| self.context.cores.lend()).take(left.min(2)) {
                let context = self.context.on_thread(loan.thread());
                let help = move || context.during(|| self.work(scope, Some(&loan)));
                // If the system refuses a thread, the others do its share.
                let _ = thread::Builder::new().spawn_scoped(scope, help);
            }

            open_segment(|| Vec::from_iter(self.before));
            let outcome = catch_unwind(AssertUnwindSafe(|| (self.run)(morsel)));
            if !matches!(outcome, Ok(Ok(_))) {
                let _skipped = Vec::from_iter(lock(&self.pending).by_ref());
            }
            let segment = close_segment();
            lock(&self.done).push(Done { position, segment, outcome });
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::{Arc, Barrier};

    use super::*;
    use crate::{Cores, enter, map, record};

    fn with_spare<T>(spare: usize, run: impl FnOnce() -> T) -> T {
        let cores = Arc::new(Cores::new(1));
        cores.set_spare(spare);
        enter(&cores, 0, run)
    }

    #[test]
    fn spare_cores_run_morsels_at_once_and_results_keep_their_order() {
        let all = Barrier::new(8);
        let results = with_spare(7, || map(0..8, |morsel| (all.wait(), morsel).1));
        assert!(results.into_iter().eq(0..8));
    }

    #[test]
    fn the_first_error_or_panic_reaches_the_task() {
        let check = |morsel: u32| if morsel % 50 == 7 { Err(morsel) } else { Ok(()) };
        assert_eq!(with_spare(3, || try_map(0..500, check)), Err(7));
        let panic = catch_unwind(|| with_spare(3, || map(0..99, |at| assert!(at < 9, "at {at}"))));
        assert_eq!(panic.unwrap_err().downcast_ref::<String>().unwrap(), "at 9");
    }

    #[test]
    fn each_segment_names_those_that_it_waited_for() {
        let nested = || map(0..2, |morsel| map(0..2 * morsel, drop));
        let (_, segments) = with_spare(0, || record(nested));
        let after = Vec::from_iter(segments.iter().map(|segment| &segment.after[..]));
        assert_eq!(after, [&[][..], &[0], &[0], &[2], &[2], &[3, 4], &[1, 5]]);
    }
}
