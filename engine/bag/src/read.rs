//! Bags of the lines of files.

use serde::de::DeserializeOwned;
use shardframe_graph::remote::{Portable, portable};
use shardframe_graph::{Data, Error, Layer, Result, TaskError};
use shardframe_io::{Format, Lines, Location};

use crate::Bag;

impl Bag<String> {
    /// The lines of a file, a folder or a glob, without their endings.
    ///
    /// About `block_size` bytes of a file make a partition: by default 16 MiB.
    pub fn read_text(location: impl Into<Location>, block_size: Option<u64>) -> Result<Self> {
        let lines = Lines::open(&location.into(), None, block_size).map_err(Error::other)?;
        let parse = Portable::new((), |_| |line: &str| Ok(Some(line.to_owned())));
        Self::of_lines("read_text", lines, parse)
    }
}

impl<T: Data> Bag<T> {
    /// An item for each line of JSON. Blank lines are skipped. The rest is as in `read_text`.
    pub fn read_json_lines(location: impl Into<Location>, block_size: Option<u64>) -> Result<Self>
    where
        T: DeserializeOwned,
    {
        let lines = Lines::open(&location.into(), Some(Format::JsonLines), block_size);
        let parse = Portable::new((), |_| parse_json::<T>);
        Self::of_lines("read_json_lines", lines.map_err(Error::other)?, parse)
    }

    fn of_lines(
        name: &str,
        lines: Lines,
        parse: Portable<impl Fn(&str) -> Result<Option<T>, TaskError> + Send + Sync + 'static>,
    ) -> Result<Self> {
        let blocks = lines.blocks();
        let read = portable(name, (lines, parse), |(lines, parse), block, _| {
            let mut items = Vec::<T>::new();
            lines.read(block, |line| parse(line).map(|item| items.extend(item)))?;
            Ok(items)
        });
        Layer::new(read, blocks, []).map(Self::from_layer)
    }
}

fn parse_json<T: DeserializeOwned>(line: &str) -> Result<Option<T>, TaskError> {
    let item = (!line.trim().is_empty()).then(|| serde_json::from_str(line)).transpose();
    item.map_err(|error| cause_of(&error, line).into())
}

fn cause_of(error: &serde_json::Error, line: &str) -> String {
    let column = error.column();
    let rest = line.get(column.saturating_sub(1)..).filter(|_| error.is_syntax());
    match ["NaN", "Infinity"].iter().find(|word| rest.is_some_and(|rest| rest.starts_with(**word)))
    {
        Some(word) => format!(
            "{word} at column {column} is not standard JSON; `DataFrame::read_json_lines` reads it"
        ),
        // Its own line number is always 1.
        None => error.to_string().replace(" at line 1 ", " at "),
    }
}
