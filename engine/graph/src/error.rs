/// Whatever a task fails with.
pub type TaskError = Box<dyn std::error::Error + Send + Sync>;

/// Why a graph could not be built or run.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A task returned an error, and the run stopped.
    #[error("task {task} failed: {cause}")]
    TaskFailed {
        /// The operation and the index in its layer, as in `filter[3]`.
        task: String,
        /// What the task returned.
        cause: TaskError,
    },
    /// A task panicked, and the run stopped.
    #[error("task {task} panicked: {message}")]
    TaskPanicked {
        /// The operation and the index in its layer, as in `filter[3]`.
        task: String,
        /// The panic's message.
        message: String,
    },
    /// A layer does not fit the graph it was added to.
    #[error("cannot add the layer `{layer}`: {reason}")]
    InvalidLayer {
        /// The name of the layer's operation.
        layer: String,
        /// What is wrong with it.
        reason: String,
    },
    /// A key was asked for that the graph does not have.
    #[error("the graph has no {0}")]
    UnknownKey(crate::Key),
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
}
