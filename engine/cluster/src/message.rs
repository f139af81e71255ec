//! What Rust and Python send each other. `channel.py` is the other end.
//!
//! ```text
//! 8 bytes: the length of the JSON | JSON: [header, shapes] | the bytes of each value
//! ```
//!
//! A shape is the size of a value, or a list with the size of each of its parts.

use std::io::{self, BufWriter, Read, Write};

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use shardframe_graph::remote::{Encoded, Parts, decode};
use shardframe_graph::{Error, TaskError, Value};

#[derive(Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Shape {
    Whole(u64),
    Parts(Vec<u64>),
}

/// Why a task has no result.
#[derive(Serialize, Deserialize)]
#[serde(tag = "kind", rename_all = "snake_case")]
pub(crate) enum Failure {
    Failed {
        task: String,
        message: String,
    },
    Panicked {
        task: String,
        message: String,
    },
    Cancelled,
    /// Dask's own reason, such as that each worker which tried it died.
    Other {
        message: String,
    },
}

impl Failure {
    /// `key` names the task that was waited for.
    pub fn into_error(self, key: &str) -> Error {
        match self {
            Self::Failed { task, message } => {
                Error::TaskFailed { task, cause: TaskError::from(message).into() }
            }
            Self::Panicked { task, message } => Error::TaskPanicked { task, message },
            Self::Cancelled => Error::Cancelled { task: key.to_owned() },
            Self::Other { message } => Self::Failed { task: key.into(), message }.into_error(key),
        }
    }
}

pub(crate) fn send(to: impl Write, header: &impl Serialize, values: &[Encoded]) -> io::Result<()> {
    let shapes = values.iter().map(|value| match value {
        Encoded::Whole(bytes) => Shape::Whole(bytes.len() as u64),
        Encoded::Parts(parts) => Shape::Parts(parts.iter().map(|part| part.len() as u64).collect()),
    });
    let (json, mut to) =
        (serde_json::to_vec(&(header, Vec::from_iter(shapes)))?, BufWriter::new(to));
    to.write_all(&(json.len() as u64).to_le_bytes())?;
    to.write_all(&json)?;
    for value in values {
        match value {
            Encoded::Whole(bytes) => to.write_all(bytes)?,
            Encoded::Parts(parts) => parts.iter().try_for_each(|part| to.write_all(part))?,
        }
    }
    to.flush()
}

pub(crate) fn receive_header<H: DeserializeOwned>(
    from: &mut impl Read,
) -> io::Result<(H, Vec<Shape>)> {
    let mut len = [0; 8];
    from.read_exact(&mut len)?;
    Ok(serde_json::from_slice(&receive_bytes(from, u64::from_le_bytes(len))?)?)
}

pub(crate) fn receive_bytes(from: &mut impl Read, len: u64) -> io::Result<Vec<u8>> {
    let mut bytes = vec![0; len as usize];
    from.read_exact(&mut bytes).map(|()| bytes)
}

/// Decodes straight from the stream. After a value that its codec refuses, the rest is still read.
pub(crate) fn receive_values(
    from: &mut impl Read,
    shapes: &[Shape],
) -> io::Result<Result<Vec<Value>, TaskError>> {
    let mut next = |&len: &u64| {
        let mut own = from.by_ref().take(len);
        let value = decode(&mut own);
        io::copy(&mut own, &mut io::sink())?;
        if own.limit() > 0 { Err(io::Error::from(io::ErrorKind::UnexpectedEof)) } else { Ok(value) }
    };
    let mut values = Vec::new();
    for shape in shapes {
        values.push(match shape {
            Shape::Whole(len) => next(len)?,
            Shape::Parts(lens) => {
                let parts = lens.iter().map(&mut next).collect::<io::Result<Vec<_>>>()?;
                parts.into_iter().collect::<Result<_, _>>().map(|parts| Value::new(Parts(parts)))
            }
        });
    }
    Ok(values.into_iter().collect())
}
