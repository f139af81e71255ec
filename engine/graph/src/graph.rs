//! Lists the layers that some keys lead to, each once and after those that it reads.

use std::any::{Any, TypeId};
use std::sync::Arc;

use foldhash::{HashMap, HashSet};
use indexmap::IndexMap;

use crate::layer::Work;
use crate::link::Source;
use crate::remote::{Remote, Site, fetch_all, hold};
use crate::run::Lead;
use crate::{Error, Key, Layer, MemoryPool, Operation, Planned, Result, Settings, Value};

/// Tasks are numbered in 32 bits, which halves the memory of a large graph.
const MAX_TASKS: usize = u32::MAX as usize;

/// A task, by the number of its layer and its index there. Inputs sort before their readers.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Place {
    pub layer: u32,
    pub index: u32,
}

/// Everything that some keys lead to, ready to be run or looked at.
pub struct Graph {
    entries: Vec<Entry>,
    /// For each layer in turn, the numbers of those that its links name.
    reads: Vec<u32>,
    task_count: usize,
    pub(crate) outputs: Vec<Place>,
    pub(crate) settings: Settings,
    pub(crate) pool: Arc<MemoryPool>,
}

struct Entry {
    layer: Layer,
    first_task: u32,
    first_read: u32,
}

enum Visit<'a> {
    Enter(&'a Layer),
    /// With the number of layers that it reads, and whether it can be met again.
    Leave(&'a Layer, u32, bool),
}

impl Graph {
    /// The graph of `outputs`, with the settings of a frame in it, or else the default ones.
    pub fn new(outputs: &[Key]) -> Result<Self> {
        Self::build(outputs, None, None)
    }

    /// The graph of `outputs`, to be run with `settings`.
    pub fn with_settings(outputs: &[Key], settings: &Settings) -> Result<Self> {
        Self::build(outputs, Some(settings), None)
    }

    /// What a graph of `outputs` would be run with.
    pub(crate) fn settings_for(outputs: &[Key], given: Option<&Settings>) -> Settings {
        settings_of(given, &plans_of(outputs))
    }

    /// `site` overrules the settings.
    pub(crate) fn build(
        outputs: &[Key],
        settings: Option<&Settings>,
        site: Option<Site>,
    ) -> Result<Self> {
        let plans = plans_of(outputs);
        let mut settings = settings_of(settings, &plans);
        settings.site = Some(site.or(settings.site).unwrap_or_else(Site::by_default));
        let (pool, mut expanded) = (Arc::new(MemoryPool::new(&settings)), HashMap::default());
        for alike in plans.into_values() {
            let (layers, plans): (Vec<_>, Vec<_>) = alike.into_iter().unzip();
            expanded.extend(layers.into_iter().zip(plans[0].expand(&plans, &settings, &pool)?));
        }

        let (entries, reads) = (Vec::new(), Vec::new());
        let mut graph = Self { entries, reads, task_count: 0, outputs: Vec::new(), settings, pool };
        let mut numbers = HashMap::default();
        for keys in outputs.chunk_by(|a, b| a.layer == b.layer) {
            let layer = graph.add(&keys[0].layer, &expanded, &mut numbers)?;
            for key in keys {
                graph.outputs.push(graph.place(layer, key.index, None)?);
            }
        }
        Ok(graph)
    }

    /// For layers that were made with a pool of their own.
    #[doc(hidden)]
    pub fn with_pool(self, pool: Arc<MemoryPool>) -> Self {
        Self { pool, ..self }
    }

    /// Adds a layer after all that it reads, and gives its number.
    fn add<'a>(
        &mut self,
        last: &'a Layer,
        expanded: &'a HashMap<&Layer, Layer>,
        numbers: &mut HashMap<&'a Layer, u32>,
    ) -> Result<u32> {
        let (mut stack, mut added) = (vec![Visit::Enter(last)], Vec::new());
        while let Some(visit) = stack.pop() {
            match visit {
                Visit::Enter(layer) if layer.operation().is_none() => {
                    stack.push(Visit::Enter(&expanded[layer]));
                }
                Visit::Enter(layer) => {
                    // A layer with one owner is met once, which spares it the table.
                    let is_shared = Arc::strong_count(&layer.0) > 1 || !expanded.is_empty();
                    if let Some(&number) = is_shared.then(|| numbers.get(layer)).flatten() {
                        added.push(number);
                        continue;
                    }
                    stack.push(Visit::Leave(layer, layer.reads().count() as u32, is_shared));
                    stack.extend(layer.reads().rev().map(Visit::Enter));
                }
                Visit::Leave(layer, reads, is_shared) => {
                    if layer.len() > MAX_TASKS - self.task_count || self.reads.len() > MAX_TASKS {
                        let message = format!("a graph holds at most {MAX_TASKS} tasks and links");
                        return Err(Error::InvalidArgument(message));
                    }
                    let number = self.entries.len() as u32;
                    let (first_task, first_read) =
                        (self.task_count as u32, self.reads.len() as u32);
                    self.entries.push(Entry { layer: layer.clone(), first_task, first_read });
                    self.reads.extend(added.drain(added.len() - reads as usize..));
                    self.task_count += layer.len();
                    added.push(number);
                    if is_shared {
                        numbers.insert(layer, number);
                    }
                }
            }
        }
        Ok(added[0])
    }

    /// Runs the tasks that the outputs need, once each, and returns the outputs' values.
    ///
    /// After a task fails or panics no other starts. Those already running are waited for.
    pub fn run(&self) -> Result<Vec<Value>> {
        self.run_anywhere(if self.settings.memory_limit.is_some() {
            Lead::IfMeasured
        } else {
            Lead::Allowed
        })
    }

    /// Like [`run`](Self::run), but loads wait for their consumers.
    ///
    /// Threads then hold only a few results more than a single one would, at the price of idling
    /// behind a slow task.
    pub fn run_paced(&self) -> Result<Vec<Value>> {
        self.run_anywhere(Lead::Never)
    }

    fn run_anywhere(&self, lead: Lead) -> Result<Vec<Value>> {
        match self.remote() {
            Some(remote) => fetch_all(hold(self, remote, false)?),
            None => crate::run::run(self, lead),
        }
    }

    /// Like [`run`](Self::run), but on a cluster the results stay there, and each value is a `Held`.
    #[doc(hidden)]
    pub fn hold(&self) -> Result<Vec<Value>> {
        self.remote().map_or_else(|| self.run(), |remote| hold(self, remote, false))
    }

    /// The same, but after a failure it returns only when no task runs any more.
    #[doc(hidden)]
    pub fn hold_to_the_end(&self) -> Result<Vec<Value>> {
        self.remote().map_or_else(|| self.run(), |remote| hold(self, remote, true))
    }

    pub(crate) fn remote(&self) -> Option<&Arc<dyn Remote>> {
        self.settings.site.as_ref()?.remote()
    }

    /// The number of tasks in all layers, before culling.
    pub fn task_count(&self) -> usize {
        self.task_count
    }

    pub(crate) fn layer_count(&self) -> u32 {
        self.entries.len() as u32
    }

    pub(crate) fn len_of(&self, layer: u32) -> usize {
        self.entries[layer as usize].layer.len()
    }

    pub(crate) fn places(&self, layer: u32) -> impl ExactSizeIterator<Item = Place> + use<> {
        (0..self.len_of(layer) as u32).map(move |index| Place { layer, index })
    }

    /// A task's position among those of all layers.
    pub(crate) fn position(&self, task: Place) -> usize {
        self.entries[task.layer as usize].first_task as usize + task.index as usize
    }

    pub(crate) fn operation(&self, layer: u32) -> &Arc<dyn Operation> {
        self.entries[layer as usize].layer.operation().expect("plans are expanded")
    }

    pub(crate) fn reads_of(&self, layer: u32) -> &[u32] {
        let next = self.entries.get(layer as usize + 1);
        let end = next.map_or(self.reads.len(), |next| next.first_read as usize);
        &self.reads[self.entries[layer as usize].first_read as usize..end]
    }

    fn place(&self, layer: u32, index: usize, reader: Option<Place>) -> Result<Place> {
        if index < self.len_of(layer) {
            return Ok(Place { layer, index: index as u32 });
        }
        let reader = reader.map(|task| self.operation(task.layer).key(task.index as usize));
        let key = format!("{}[{index}]", self.operation(layer).name());
        Err(Error::UnknownKey { key, reader })
    }

    pub(crate) fn push_inputs(&self, task: Place, inputs: &mut Vec<Place>) -> Result<()> {
        let mut reads = self.reads_of(task.layer);
        for link in &self.entries[task.layer as usize].layer.0.links {
            match &link.0 {
                Source::Aligned(_) => inputs.push(Place { layer: reads[0], ..task }),
                Source::All(_) => inputs.extend(self.places(reads[0])),
                Source::One(key) => inputs.push(self.place(reads[0], key.index, Some(task))?),
                Source::Picked(picks) => {
                    let mut outcome = Ok(());
                    (picks.pick)(task.index as usize, &mut |layer, index| match self.place(
                        reads[layer],
                        index,
                        Some(task),
                    ) {
                        Ok(input) => inputs.push(input),
                        Err(unknown) => outcome = Err(unknown),
                    });
                    outcome?;
                }
                Source::Previous { lanes } => {
                    let index = (task.index as usize).checked_sub(*lanes);
                    inputs.extend(index.map(|index| Place { index: index as u32, ..task }));
                }
            }
            reads = &reads[link.layers().len()..];
        }
        Ok(())
    }
}

type PlansByType<'a> = IndexMap<TypeId, Vec<(&'a Layer, &'a dyn Planned)>>;

fn settings_of<'a>(given: Option<&'a Settings>, plans: &PlansByType<'a>) -> Settings {
    let planned = || plans.values().flatten().find_map(|(_, plan)| plan.settings());
    given.or_else(planned).cloned().unwrap_or_default()
}

impl Layer {
    /// Those that a graph of it would run with.
    #[doc(hidden)]
    pub fn settings(&self) -> Settings {
        Graph::settings_for(&[self.key(0)], None)
    }
}

fn plans_of(outputs: &[Key]) -> PlansByType<'_> {
    let (mut plans, mut seen) = (PlansByType::default(), HashSet::default());
    let has_plans = |layer: &&Layer| layer.0.has_plans;
    let mut pending: Vec<_> =
        outputs.iter().rev().map(|key| &key.layer).filter(has_plans).collect();
    while let Some(layer) = pending.pop() {
        if !seen.insert(layer) {
            continue;
        }
        if let Work::Planned(plan) = &layer.0.work {
            let kind = (plan.as_ref() as &dyn Any).type_id();
            plans.entry(kind).or_default().push((layer, plan.as_ref()));
        }
        pending.extend(layer.reads().rev().filter(has_plans));
    }
    plans
}
