//! Reads some columns and rows of a block of Parquet, a column for each morsel.

use std::sync::Arc;

use arrow::array::{ArrayRef, UInt32Array};
use shardframe_kernels::gather;
use shardframe_morsels as morsels;

use super::{Files, Member, Part};
use crate::parquet::ChunkCache;
use crate::storage::File;
use crate::{Cause, Columnar, Result, RowGroup};

/// A column of fewer rows is decoded before another thread has started.
const PARALLEL_ROWS: usize = 1 << 14;

struct Open<'a> {
    files: &'a Files,
    entry: Arc<(File, Member)>,
    /// Its file, and its number there.
    block: (usize, usize),
    rows: usize,
    cache: Option<ChunkCache>,
}

impl Columnar for Files {
    fn rows_in(&self, block: usize) -> Result<usize> {
        let (at, own) = self.blocks[block];
        let (file, member) = &*self.members.get(at)?;
        Ok(member.reader.read(own, &[]).map_err(|cause| file.cannot_read(cause))?.num_rows())
    }

    fn open(&self, block: usize, is_shared: bool) -> Result<Box<dyn RowGroup + '_>> {
        let (rows, block) = (self.rows_in(block)?, self.blocks[block]);
        let (entry, cache) = (self.members.get(block.0)?, is_shared.then(ChunkCache::default));
        Ok(Box::new(Open { files: self, entry, block, rows, cache }))
    }
}

impl Open<'_> {
    fn column(&self, column: usize, rows: Option<&UInt32Array>) -> Result<ArrayRef, Cause> {
        let (member, schema) = (&self.entry.1, &self.files.schema);
        let has_type = |at: &usize| {
            member.reader.schema().field(*at).data_type() == schema.field(column).data_type()
        };
        let (own, positions) = (member.positions(schema)[column], rows.map(|it| &it.values()[..]));
        let decode = |own| member.reader.decode(self.block.1, own, positions, self.cache.as_ref());
        if let Some(decoded) = own.filter(has_type).and_then(decode) {
            return Ok(decoded);
        }
        let part = self.cache.as_ref().zip(positions).map(|(cache, rows)| {
            let ends = rows.first().zip(rows.last());
            Part {
                rows: ends.map_or(0..0, |(&first, &last)| first as usize..last as usize + 1),
                cache,
            }
        });
        let first = part.as_ref().map_or(0, |part| part.rows.start as u32);
        let all = self.files.read_block(member, self.block, (&[column], part))?.column(0).clone();
        Ok(match rows {
            Some(rows) if rows.len() < all.len() => gather(&all, &rows.unary(|row| row - first))?,
            _ => all,
        })
    }
}

impl RowGroup for Open<'_> {
    fn read(&self, columns: &[usize], rows: Option<&UInt32Array>) -> Result<Vec<ArrayRef>> {
        let read = |&column: &usize| self.column(column, rows);
        let arrays = match self.rows >= PARALLEL_ROWS {
            true => morsels::try_map(columns, read),
            false => columns.iter().map(read).collect(),
        };
        arrays.map_err(|cause| self.entry.0.cannot_read(cause))
    }
}
