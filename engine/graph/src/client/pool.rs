//! Threads that run ready jobs, the earliest submitted first. Each starts when it is first needed.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::{Arc, Condvar, Mutex, PoisonError};

use super::job::Job;
use crate::{Error, Result, lock};

pub(super) struct Pool {
    /// The numbers that observers know its threads by.
    workers: Range<usize>,
    queue: Mutex<Queue>,
    changed: Condvar,
}

#[derive(Default)]
struct Queue {
    ready: BTreeMap<u64, Arc<Job>>,
    threads: usize,
    idle: usize,
    is_closed: bool,
}

impl Pool {
    pub fn new(workers: Range<usize>) -> Arc<Self> {
        Arc::new(Self { workers, queue: Mutex::default(), changed: Condvar::new() })
    }

    pub fn size(&self) -> usize {
        self.workers.len()
    }

    /// An error means that the job will never run.
    pub fn push(self: &Arc<Self>, job: &Arc<Job>) -> Result<()> {
        let mut queue = lock(&self.queue);
        if queue.is_closed {
            return Err(job.cancellation());
        }
        if queue.ready.len() >= queue.idle && queue.threads < self.size() {
            let (pool, worker) = (self.clone(), self.workers.start + queue.threads);
            let thread = std::thread::Builder::new().name(format!("worker {worker}"));
            match thread.spawn(move || pool.work(worker)) {
                Ok(_) => queue.threads += 1,
                Err(cause) if queue.threads == 0 => {
                    return Err(Error::other(format!("cannot start a worker: {cause}")));
                }
                // The threads that there are do its share.
                Err(_) => {}
            }
        }
        queue.ready.insert(job.number, job.clone());
        if queue.idle > 0 {
            self.changed.notify_one();
        }
        Ok(())
    }

    /// Cancels the jobs that have not started. Each thread ends after its current one.
    pub fn close(&self) {
        let ready = {
            let mut queue = lock(&self.queue);
            queue.is_closed = true;
            std::mem::take(&mut queue.ready)
        };
        self.changed.notify_all();
        for job in ready.values() {
            job.cancel();
        }
    }

    fn work(&self, worker: usize) {
        while let Some(job) = self.next() {
            job.run(worker);
        }
    }

    fn next(&self) -> Option<Arc<Job>> {
        let mut queue = lock(&self.queue);
        queue.idle += 1;
        let waited = self.changed.wait_while(queue, |now| now.ready.is_empty() && !now.is_closed);
        let mut queue = waited.unwrap_or_else(PoisonError::into_inner);
        queue.idle -= 1;
        queue.ready.pop_first().map(|(_, job)| job)
    }
}
