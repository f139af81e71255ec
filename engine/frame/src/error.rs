use std::path::PathBuf;

use arrow::error::ArrowError;
use shardframe_graph::TaskError;

/// The result of planning or computing a frame.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a frame could not be planned or computed.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// A name is not among a frame's columns.
    #[error("there is no column `{name}`; the frame has {}", listing(available))]
    UnknownColumn {
        /// The name that was asked for.
        name: String,
        /// The frame's columns.
        available: Vec<String>,
    },
    /// The same where text may have been meant, as in `col("country").eq("NO")`.
    #[error(
        "there is no column `{name}`; a string names a column, so for text write lit({name:?}). \
         The frame has {}",
        listing(available)
    )]
    UnknownOperand {
        /// The name that was asked for.
        name: String,
        /// The frame's columns.
        available: Vec<String>,
    },
    /// Two columns would have one name.
    #[error("there would be two columns named `{name}`; {fix}")]
    DuplicateColumn {
        /// The name that occurs twice.
        name: String,
        /// What to do about it.
        fix: &'static str,
    },
    /// An operation does not take the type of a column, which the message names.
    #[error("{0}")]
    WrongType(String),
    /// A batch does not have the schema that was declared for it.
    #[error("{batch} does not match the declared schema: {difference}")]
    SchemaMismatch {
        /// Which batch it is.
        batch: String,
        /// The first difference.
        difference: String,
    },
    /// An argument is empty, or past a limit.
    #[error("{0}")]
    InvalidArgument(String),
    /// A file could not be opened or understood.
    #[error("cannot read {}: {cause}", path.display())]
    Read {
        /// The file.
        path: PathBuf,
        /// What went wrong.
        cause: TaskError,
    },
    /// A file or a folder could not be written. What was there before is as it was.
    #[error("cannot write {}: {cause}", path.display())]
    Write {
        /// The file or folder.
        path: PathBuf,
        /// What went wrong.
        cause: TaskError,
    },
    /// A database refused. The message holds no password.
    #[error("{0}")]
    Database(String),
    /// An earlier operation on a series or a scalar was refused.
    #[error(transparent)]
    Earlier(std::sync::Arc<Error>),
    /// A task failed or panicked, or another collection refused.
    #[error(transparent)]
    Run(#[from] shardframe_graph::Error),
    /// Arrow refused.
    #[error(transparent)]
    Arrow(#[from] ArrowError),
}

impl Error {
    /// For the hooks of a collection, which return the graph's error.
    pub(crate) fn into_graph(self) -> shardframe_graph::Error {
        match self {
            Self::Run(error) => error,
            other => shardframe_graph::Error::other(other),
        }
    }

    pub(crate) fn from_io(error: shardframe_io::Error) -> Self {
        use shardframe_io::Error as Io;
        match error {
            Io::Read { place, cause } => Self::Read { path: place.into(), cause },
            Io::Write { place, cause } => Self::Write { path: place.into(), cause },
            Io::Database(message) => Self::Database(message),
        }
    }

    /// Not a `From`, which would make the kernels' error part of this crate's interface.
    pub(crate) fn from_kernel(error: shardframe_kernels::Error) -> Self {
        use shardframe_kernels::Error as Kernel;
        match error {
            Kernel::Arrow(error) => Self::Arrow(error),
            Kernel::UnsupportedType { .. } | Kernel::NoConversion { .. } => {
                Self::WrongType(error.to_string())
            }
            _ => Self::InvalidArgument(error.to_string()),
        }
    }
}

/// Names in backticks, and only the first few of a wide frame.
pub(crate) fn listing(names: &[String]) -> String {
    const SHOWN: usize = 20;
    let shown: Vec<_> = names.iter().take(SHOWN).map(|name| format!("`{name}`")).collect();
    match names.len() {
        0 => "no columns".to_owned(),
        1..=SHOWN => shown.join(", "),
        len => format!("{} and {} more", shown.join(", "), len - SHOWN),
    }
}
