use std::sync::Arc;

/// Whatever a task fails with.
pub type TaskError = Box<dyn std::error::Error + Send + Sync>;

/// The result of building or running a graph.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a graph could not be built or run.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A task returned an error.
    #[error("task {task} failed: {cause}")]
    TaskFailed {
        /// Its key, as in `filter[3]`.
        task: String,
        /// What it returned.
        cause: Arc<dyn std::error::Error + Send + Sync>,
    },
    /// A task panicked.
    #[error("task {task} panicked: {message}")]
    TaskPanicked {
        /// Its key, as in `filter[3]`.
        task: String,
        /// The panic's message.
        message: String,
    },
    /// A future was cancelled, or its client was dropped before it ran.
    #[error("task {task} was cancelled")]
    Cancelled {
        /// Its key.
        task: String,
    },
    /// A layer's links do not fit it.
    #[error("cannot make the layer `{layer}`: {reason}")]
    InvalidLayer {
        /// The name of the layer's operation.
        layer: String,
        /// What is wrong with it.
        reason: String,
    },
    /// A key was asked for, or read by a task, that the graph does not have.
    #[error("the graph has no `{key}`{}", read_by(reader.as_deref()))]
    UnknownKey {
        /// The missing key.
        key: String,
        /// The task that reads it, if one does.
        reader: Option<String>,
    },
    /// Each of these keys reads the next, and the last reads the first.
    #[error("the graph has a cycle: {}", cycle(.0))]
    Cycle(Vec<String>),
    /// A value was read as another type than it has.
    #[error("expected a value of type {expected}, found {found}")]
    WrongType {
        /// The type that was asked for.
        expected: &'static str,
        /// The type that the value has.
        found: &'static str,
    },
    /// A value was taken for its own by one task while another still needs it.
    #[error("a value of type {0} is shared, so it cannot be taken")]
    Shared(&'static str),
    /// A task's function or value cannot be sent to a cluster. Nothing has run.
    #[error("task {task} cannot run on a cluster: {reason}")]
    NotPortable {
        /// Its key.
        task: String,
        /// What is in the way, and what to do about it.
        reason: String,
    },
    /// An argument does not fit the others, or is past a limit.
    #[error("{0}")]
    InvalidArgument(String),
    /// Something outside the graph refused: a file, a socket, or a frame's plan.
    #[error(transparent)]
    Other(Arc<dyn std::error::Error + Send + Sync>),
}

impl Error {
    /// Wraps any other error.
    pub fn other(cause: impl Into<TaskError>) -> Self {
        Self::Other(cause.into().into())
    }

    /// The key of the task that failed, panicked or was cancelled.
    pub fn task(&self) -> Option<&str> {
        match self {
            Self::TaskFailed { task, .. }
            | Self::TaskPanicked { task, .. }
            | Self::Cancelled { task } => Some(task),
            _ => None,
        }
    }
}

fn read_by(reader: Option<&str>) -> String {
    reader.map_or_else(String::new, |reader| format!(", which `{reader}` reads"))
}

fn cycle(keys: &[String]) -> String {
    const SHOWN: usize = 20;
    let mut shown: Vec<_> = keys.iter().take(SHOWN).map(|key| format!("`{key}`")).collect();
    shown.extend((keys.len() > SHOWN).then(|| format!("{} more", keys.len() - SHOWN)));
    shown.extend(shown.first().cloned());
    shown.join(" -> ")
}
