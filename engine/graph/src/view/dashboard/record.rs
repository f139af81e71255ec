//! What the dashboard shows. Its size is bounded, however long the program runs.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use indexmap::IndexMap;
use serde_json::{Value as Json, json};

use crate::Span;

const MAX_SPANS: usize = 2000;
const MAX_MEMORY_SAMPLES: usize = 600;
/// Later names are counted together.
const MAX_LAYERS: usize = 100;

pub(super) struct Record {
    origin: Instant,
    layers: IndexMap<String, Counts>,
    spans: VecDeque<Bar>,
    memory: VecDeque<(Instant, usize)>,
}

#[derive(Default)]
struct Counts {
    planned: usize,
    finished: usize,
    failed: usize,
    skipped: usize,
}

struct Bar {
    layer: usize,
    key: String,
    worker: usize,
    times: [Instant; 2],
    failed: bool,
}

impl Record {
    pub fn new() -> Self {
        let (spans, memory) = (VecDeque::new(), VecDeque::new());
        Self { origin: Instant::now(), layers: IndexMap::new(), spans, memory }
    }

    fn layer(&mut self, name: &str) -> (usize, &mut Counts) {
        let layer = self.layers.get_index_of(name).unwrap_or_else(|| {
            let name = if self.layers.len() < MAX_LAYERS { name } else { "others" };
            let entry = self.layers.entry(name.to_owned());
            let layer = entry.index();
            entry.or_default();
            layer
        });
        (layer, &mut self.layers[layer])
    }

    pub fn plan(&mut self, name: &str, tasks: usize) {
        self.layer(name).1.planned += tasks;
    }

    pub fn skip(&mut self, name: &str, tasks: usize) {
        self.layer(name).1.skipped += tasks;
    }

    pub fn add(&mut self, span: &Span) {
        let (layer, counts) = self.layer(span.name);
        let Span { key, worker, start, end, failed, .. } = *span;
        *if failed { &mut counts.failed } else { &mut counts.finished } += 1;
        let bar = Bar { layer, key: key.to_owned(), worker, times: [start, end], failed };
        push_within(&mut self.spans, bar, MAX_SPANS);
    }

    pub fn note_memory(&mut self, bytes: usize, interval: Duration) {
        if self.memory.back().is_none_or(|(time, _)| time.elapsed() >= interval) {
            push_within(&mut self.memory, (Instant::now(), bytes), MAX_MEMORY_SAMPLES);
        }
    }

    pub fn to_json(&self) -> Json {
        let seconds = |time: Instant| (time - self.origin).as_secs_f64();
        let layers = self.layers.iter().map(|(name, counts)| {
            let Counts { planned, finished, failed, skipped } = counts;
            json!({
                "name": name, "planned": planned, "finished": finished,
                "failed": failed, "skipped": skipped,
            })
        });
        let tasks = self.spans.iter().map(|Bar { layer, key, worker, times, failed }| {
            let [start, end] = times.map(seconds);
            json!({
                "layer": layer, "key": key, "worker": worker,
                "start": start, "end": end, "failed": failed,
            })
        });
        let memory = self.memory.iter().map(|&(time, bytes)| json!([seconds(time), bytes]));
        json!({
            "layers": Vec::from_iter(layers),
            "tasks": Vec::from_iter(tasks),
            "memory": Vec::from_iter(memory),
        })
    }
}

fn push_within<T>(queue: &mut VecDeque<T>, item: T, limit: usize) {
    if queue.len() == limit {
        queue.pop_front();
    }
    queue.push_back(item);
}
