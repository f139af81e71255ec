use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::path::Path;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::json;

use super::{Observer, Span};
use crate::{Error, Result, lock};

/// Records each task, to be opened in Perfetto or `chrome://tracing`, or for a [`Replay`](super::Replay).
/// Clones share the record.
#[derive(Clone, Debug)]
pub struct Trace {
    origin: Instant,
    /// Each as JSON, which is the most compact form at hand.
    events: Arc<Mutex<Vec<String>>>,
}

/// Where an event stands in its graph. A task is one segment, or several if it was cut into morsels.
#[derive(Serialize, Deserialize)]
pub(super) struct Position {
    pub run: u64,
    pub task: u32,
    pub segment: usize,
    /// The tasks that it waited for.
    pub inputs: Vec<u32>,
    /// The segments of its own task that it waited for.
    pub after: Vec<usize>,
}

impl Trace {
    /// An empty record, whose time starts now.
    pub fn new() -> Self {
        Self { origin: Instant::now(), events: Arc::default() }
    }

    /// Writes the tasks so far, in Chrome's trace event format.
    pub fn save(&self, path: impl AsRef<Path>) -> Result<()> {
        let path = path.as_ref();
        let failed = |cause| Error::other(format!("cannot write {}: {cause}", path.display()));
        File::create(path).and_then(|file| self.write(BufWriter::new(file))).map_err(failed)
    }

    fn write(&self, mut to: impl Write) -> io::Result<()> {
        write!(to, r#"{{"displayTimeUnit":"ms","traceEvents":["#)?;
        for (at, event) in lock(&self.events).iter().enumerate() {
            write!(to, "{}\n{event}", if at == 0 { "" } else { "," })?;
        }
        writeln!(to, "\n]}}")?;
        to.flush()
    }

    fn add(&self, span: &Span, position: Option<Position>) {
        let micros = |time: Duration| time.as_nanos() as f64 / 1e3;
        let event = json!({
            "name": span.name,
            "ph": "X",
            "ts": micros(span.start - self.origin),
            "dur": micros(span.end - span.start),
            "pid": std::process::id(),
            "tid": span.worker,
            "args": { "key": span.key, "failed": span.failed, "position": position },
        });
        lock(&self.events).push(event.to_string());
    }
}

impl Default for Trace {
    fn default() -> Self {
        Self::new()
    }
}

impl Observer for Trace {
    fn ran(&self, span: &Span) {
        let Some(node) = span.node else { return self.add(span, None) };
        for (at, segment) in span.segments.iter().enumerate() {
            let position = Position {
                run: node.run,
                task: node.task,
                segment: at,
                inputs: if at == 0 { node.inputs.to_vec() } else { Vec::new() },
                after: segment.after.clone(),
            };
            let (worker, start, end) = (segment.thread, segment.start, segment.end);
            self.add(&Span { worker, start, end, ..span.clone() }, Some(position));
        }
    }
}
