//! Runs tasks as they are submitted, on threads of this process or on a cluster.

mod future;
mod job;
mod pool;

use std::any::Any;
use std::fmt;
use std::sync::Arc;

use future::Awaited;
pub use future::{AsCompleted, Future, Status, as_completed, wait};
use job::{Handle, Work};
use pool::Pool;

use crate::collection::keys_of;
use crate::remote::{Site, fetch_all, submit};
use crate::run::{cull, order};
use crate::view::Observers;
use crate::{
    Arguments, Collection, Data, Error, Graph, IntoFunction, Key, Layer, Link, Observer, Result,
    Scheduler, Value, from_fn,
};

/// More threads than this come from a mistaken argument.
const MAX_WORKERS: usize = 10_000;

/// A waiting thread costs little, and most systems allow a process a few thousand.
const IO_WORKERS: usize = 1024;

/// Runs tasks in the background as they are submitted. Clones share its workers.
///
/// When the last clone is dropped, the tasks that have not started are cancelled.
///
/// ```
/// # use shardframe_graph::Client;
/// let client = Client::new(2)?;
/// let squares = client.map(|x: i64| x * x, 0..10_i64);
/// let total = client.submit(|all: Vec<i64>| all.iter().sum::<i64>(), &squares);
/// assert_eq!(total.result()?, 285);
/// # Ok::<(), shardframe_graph::Error>(())
/// ```
#[derive(Clone)]
pub struct Client {
    pools: Arc<Pools>,
    waits_on_io: bool,
    retries: usize,
    observers: Observers,
    dashboard_link: Option<String>,
    site: Site,
}

struct Pools {
    compute: Arc<Pool>,
    io: Arc<Pool>,
}

impl Drop for Pools {
    fn drop(&mut self) {
        self.compute.close();
        self.io.close();
    }
}

/// On the cluster if one is connected, and otherwise with a worker for each core.
impl Default for Client {
    fn default() -> Self {
        let site = Site::by_default();
        let dashboard_link = site.remote().and_then(|remote| Some(remote.dashboard_link()?.into()));
        Self { site, dashboard_link, ..Self::with_workers(Scheduler::default().threads()) }
    }
}

impl Client {
    /// A client that runs so many tasks at once, in this process.
    pub fn new(workers: usize) -> Result<Self> {
        if !(1..=MAX_WORKERS).contains(&workers) {
            let message = format!("a client has 1 to {MAX_WORKERS} workers, not {workers}");
            return Err(Error::InvalidArgument(message));
        }
        Ok(Self::with_workers(workers))
    }

    fn with_workers(workers: usize) -> Self {
        let (compute, io) = (Pool::new(0..workers), Pool::new(workers..workers + IO_WORKERS));
        Self {
            pools: Arc::new(Pools { compute, io }),
            waits_on_io: false,
            retries: 0,
            observers: Observers::default(),
            dashboard_link: None,
            site: Site::Here,
        }
    }

    /// The number of tasks that it runs at once in this process, besides those that wait on I/O.
    pub fn workers(&self) -> usize {
        self.pools.compute.size()
    }

    /// A clone whose tasks mostly wait. Up to 1,024 of them run at once, and take no worker.
    #[must_use]
    pub fn io(&self) -> Self {
        Self { waits_on_io: true, ..self.clone() }
    }

    /// A clone whose tasks run again, up to so many times, when they fail or panic.
    #[must_use]
    pub fn retries(&self, retries: usize) -> Self {
        Self { retries, ..self.clone() }
    }

    /// A clone whose tasks `observer` is told of.
    #[must_use]
    pub fn observe(&self, observer: impl Observer) -> Self {
        Self { observers: self.observers.with(observer), ..self.clone() }
    }

    /// A clone whose tasks are shown on a new [`Dashboard`](crate::Dashboard).
    #[cfg(feature = "dashboard")]
    pub fn with_dashboard(&self) -> Result<Self> {
        let dashboard = crate::Dashboard::start()?;
        Ok(Self { dashboard_link: Some(dashboard.link()), ..self.observe(dashboard) })
    }

    /// The address of its dashboard, if it has one.
    pub fn dashboard_link(&self) -> Option<&str> {
        self.dashboard_link.as_deref()
    }

    /// Calls `function` as soon as the futures among its `arguments` have finished.
    ///
    /// The arguments are as for [`Function::call`](crate::Function::call). Pass futures there
    /// rather than wait for them inside a task, which would hold up a worker.
    pub fn submit<P, T>(
        &self,
        function: impl IntoFunction<P, T>,
        arguments: impl Arguments<P>,
    ) -> Future<T> {
        self.map(function, [arguments]).remove(0)
    }

    /// Submits `function` once for each item.
    pub fn map<P, T>(
        &self,
        function: impl IntoFunction<P, T>,
        items: impl IntoIterator<Item = impl Arguments<P>>,
    ) -> Vec<Future<T>> {
        let function = function.into_function();
        let keys = Vec::from_iter(items.into_iter().map(|item| function.call(item).key().clone()));
        self.start_or_fail(&keys)
    }

    fn start_or_fail<T>(&self, keys: &[Key]) -> Vec<Future<T>> {
        self.start(keys).unwrap_or_else(|error| {
            let failed = |key: &Key| Handle::settled(key.to_string(), Err(error.clone()));
            keys.iter().map(failed).map(Future::new).collect()
        })
    }

    /// Waits for the results of `futures`. The error is that of the first one without a result.
    pub fn gather<'a, T: Data>(
        &self,
        futures: impl IntoIterator<Item = &'a Future<T>>,
    ) -> Result<Vec<T>> {
        let results = futures.into_iter().map(|future| future.handle.result_in_place());
        fetch_all(results.collect::<Result<_>>()?)?.into_iter().map(Value::into_owned).collect()
    }

    /// Hands over a value once, for many tasks to read.
    pub fn scatter<T: Data>(&self, value: T) -> Future<T> {
        let (name, value) = ("scattered", Value::new(value));
        match self.site {
            Site::Here => Future::new(Handle::settled(name.to_owned(), Ok(value))),
            _ => self.start_or_fail(&[Layer::of_values(name, vec![value]).key(0)]).remove(0),
        }
    }

    /// Computes a collection on the workers.
    pub fn compute<C>(&self, collection: &C) -> Result<Future<C::Output>>
    where
        C: Collection<Output: Data> + Data,
    {
        Ok(self.compute_all([collection])?.remove(0))
    }

    /// Computes collections on the workers, and does the work that they share once.
    pub fn compute_all<'a, C>(
        &self,
        collections: impl IntoIterator<Item = &'a C>,
    ) -> Result<Vec<Future<C::Output>>>
    where
        C: Collection<Output: Data> + Data,
    {
        let collections = Vec::from_iter(collections);
        let keys = collections.iter().map(|collection| keys_of(*collection, true));
        let mut keys = keys.collect::<Result<Vec<_>>>()?;
        if self.site != Site::Here {
            if collections.iter().all(|collection| collection.is_one_value()) {
                return self.start(&keys.concat());
            }
            let started = self.start::<()>(&keys.concat())?;
            keys.iter_mut().flatten().zip(started).for_each(|(key, own)| *key = own.to_key());
        }
        let finished = |(collection, keys): (&C, Vec<Key>)| {
            let collection = collection.clone();
            let finish = from_fn("finish", move |_, all| Ok(Value::new(collection.finish(all)?)));
            Ok(Layer::new(finish, 1, keys.into_iter().map(Link::one))?.key(0))
        };
        let outputs = collections.into_iter().zip(keys).map(finished);
        self.start_here(&outputs.collect::<Result<Vec<_>>>()?)
    }

    fn start<T>(&self, outputs: &[Key]) -> Result<Vec<Future<T>>> {
        let Site::Cluster(remote) = &self.site else { return self.start_here(outputs) };
        let graph = Graph::build(outputs, None, Some(self.site.clone()))?;
        let held = submit(&graph, remote, self.retries)?;
        Ok(held.into_iter().map(Handle::on_cluster).map(Future::new).collect())
    }

    /// Makes a job of each task. They are numbered in the graph's order, and workers follow that.
    fn start_here<T>(&self, outputs: &[Key]) -> Result<Vec<Future<T>>> {
        let graph = Graph::build(outputs, None, Some(Site::Here))?;
        let tasks = cull(&graph)?;
        let pool = if self.waits_on_io { &self.pools.io } else { &self.pools.compute };
        let (mut handles, mut jobs) = (vec![None; tasks.places.len()], Vec::new());
        let handles_of = |nodes: &[u32], handles: &[Option<Handle>]| -> Vec<Handle> {
            nodes.iter().filter_map(|&node| handles[node as usize].clone()).collect()
        };
        for node in order(&tasks) {
            let place = tasks.places[node as usize];
            let operation = graph.operation(place.layer);
            if let Some(Awaited(handle)) = (operation.as_ref() as &dyn Any).downcast_ref() {
                handles[node as usize] = Some(handle.clone());
                continue;
            }
            let handle = Handle::waiting(Work {
                operation: operation.clone(),
                index: place.index as usize,
                inputs: handles_of(tasks.inputs.of(node), &handles),
                retries: self.retries,
                pool: pool.clone(),
                observers: self.observers.clone(),
            });
            jobs.push(handle.job().clone());
            handles[node as usize] = Some(handle);
        }
        let futures = handles_of(&tasks.outputs, &handles).into_iter().map(Future::new).collect();
        // Before anything runs, so that each result is held by its readers alone.
        drop(handles);
        jobs.iter().for_each(|job| job.start());
        Ok(futures)
    }
}

impl fmt::Debug for Client {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Client({} workers)", self.workers())
    }
}
