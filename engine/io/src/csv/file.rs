//! Reads the blocks of one file.

use std::collections::HashMap;
use std::sync::{Arc, OnceLock};

use arrow::array::BooleanArray;
use arrow::compute::filter_record_batch;
use arrow::datatypes::{self, DataType, Schema, SchemaRef};
use shardframe_kernels::batch_of;

use super::Csv;
use super::column::{Builder, Column};
use super::footer::{Footer, FooterSearch};
use super::header::{HEAD_BYTES, Head};
use super::records::{BadRecord, Dialect, Field, Records, line_start};
use crate::Cause;
use crate::blocks::{Block, Blocks};
use crate::parse::Notation;
use crate::rejects::{Fault, Parsed, TextFile};
use crate::storage::File;

/// Fields are split and then converted about this many at a time, which stays within the cache.
const FIELDS_AT_ONCE: usize = 1024;

/// Fewer rows at a time would not pay for the visit to each column.
const MIN_ROWS_AT_ONCE: usize = 32;

pub(super) struct CsvFile {
    schema: SchemaRef,
    rows: u64,
    blocks: Blocks,
    dialect: Dialect,
    columns: Vec<Column>,
    footer_search: FooterSearch,
    /// It is found with the first block, since a compressed file has no end before that.
    footer: OnceLock<Footer>,
}

impl CsvFile {
    pub fn open(
        file: &File,
        options: &Csv,
        columns: &HashMap<String, Column>,
    ) -> Result<Self, Cause> {
        let head = Head::read(file, options, 0)?;
        let column = |name: &String| {
            let unsampled = || Column::new(name, DataType::Utf8, Notation::plain(None), options);
            columns.get(name).map_or_else(unsampled, |c| c.in_file_with(head.dialect.delimiter))
        };
        let columns: Vec<_> = head.names.iter().map(column).collect();
        let field = |c: &Column| datatypes::Field::new(&c.name, c.data_type.clone(), true);
        Ok(Self {
            schema: Arc::new(Schema::new(Vec::from_iter(columns.iter().map(field)))),
            rows: head.text.decoded_size() / head.bytes_per_row(),
            footer_search: FooterSearch::new(&head, options.skip_footer),
            footer: OnceLock::new(),
            blocks: Blocks::new(head.text, head.body as u64, options.block_bytes)?,
            dialect: head.dialect,
            columns,
        })
    }

    /// Where a block's rows end, and the faults of those after that which are not skipped.
    fn apply_footer(&self, block: &Block) -> Result<(usize, Vec<Fault>), Cause> {
        let footer = match self.footer.get() {
            Some(footer) => footer,
            None => {
                let found = self.footer_search.find(&block.file, HEAD_BYTES as u64)?;
                self.footer.get_or_init(|| found)
            }
        };
        let within =
            |at: u64| at.saturating_sub(block.start).min(block.bytes.len() as u64) as usize;
        let Some((start, cause)) = &footer.suspect else {
            return Ok((within(footer.end), Vec::new()));
        };
        let mut records = Records::new(&block.bytes, within(*start), self.dialect);
        let (mut fields, mut faults) = (Vec::new(), Vec::new());
        while records.next(&mut fields).unwrap_or(false) {
            faults.push(Fault::new(line_start(&block.bytes, fields[0].start), cause));
            fields.clear();
        }
        Ok((within(*start), faults))
    }

    /// Fills `fields` with whole rows, and says how many. It stops early at a bad record.
    fn split(&self, records: &mut Records, fields: &mut [Field]) -> (usize, Option<BadRecord>) {
        let (width, mut rows, mut irregular) = (self.columns.len(), 0, Vec::new());
        loop {
            rows += records.next_regular(width, &mut fields[rows * width..]);
            let Some(room) = fields.get_mut(rows * width..(rows + 1) * width) else {
                return (rows, None);
            };
            irregular.clear();
            match records.next_of(width, &mut irregular) {
                Ok(true) => room.copy_from_slice(&irregular),
                Ok(false) => return (rows, None),
                Err(bad) => return (rows, Some(bad)),
            }
            rows += 1;
        }
    }
}

impl TextFile for CsvFile {
    fn schema(&self) -> &SchemaRef {
        &self.schema
    }

    fn blocks(&self) -> usize {
        self.blocks.count()
    }

    fn rows(&self) -> u64 {
        self.rows
    }

    fn parse(&self, block: usize, columns: &[usize], is_strict: bool) -> Result<Parsed, Cause> {
        let block = self.blocks.read(block, Some(&self.dialect))?;
        let (end, mut faults) = self.apply_footer(&block)?;
        let (text, width) = (&block.bytes[..end], self.columns.len());
        let mut records = Records::new(text, 0, self.dialect);
        let builder = |&at: &usize| Builder::new(&self.columns[at], self.dialect.quotes_all);
        let mut builders: Vec<_> = columns.iter().map(builder).collect();
        let rows_at_once = MIN_ROWS_AT_ONCE.max(FIELDS_AT_ONCE / width);
        let (mut fields, mut starts) = (vec![Field::default(); rows_at_once * width], Vec::new());
        loop {
            let (count, bad) = self.split(&mut records, &mut fields);
            let rows = fields[..count * width].chunks_exact(width);
            for (builder, &at) in builders.iter_mut().zip(columns) {
                builder.extend(text, rows.clone().map(|row| row[at]))?;
            }
            let is_first_run = starts.is_empty() && count > 0;
            starts.extend(rows.map(|row| row[0].start));
            if is_first_run {
                // A little more than the first rows suggest, since growing would copy everything.
                let times = text.len() / records.position * 33 / 32;
                builders.iter_mut().for_each(|builder| builder.reserve(times));
                starts.reserve(times * count);
            }
            let has_fault = bad.is_some() || builders.iter().any(Builder::has_misfits);
            let is_done = (bad.is_none() && count < rows_at_once) || (is_strict && has_fault);
            match bad {
                // Setting it aside would take all later rows with it.
                Some(BadRecord { fault, is_endless: true }) if !is_strict => {
                    return Err(fault.at_line(block.line_of(fault.position)?));
                }
                bad => faults.extend(bad.map(|bad| bad.fault)),
            }
            if is_done {
                break;
            }
        }

        let (mut arrays, mut is_good) = (Vec::new(), None);
        for (builder, &at) in builders.into_iter().zip(columns) {
            let (array, misfits) = builder.finish(starts.len())?;
            for (row, cause) in misfits {
                is_good.get_or_insert_with(|| vec![true; starts.len()])[row] = false;
                let fault = Fault::new(line_start(text, starts[row]), cause);
                faults.push(fault.in_column(&self.columns[at].name));
            }
            arrays.push(array);
        }
        let mut good_rows = batch_of(self.schema.project(columns)?.into(), arrays, starts.len())?;
        if let Some(is_good) = is_good {
            good_rows = filter_record_batch(&good_rows, &BooleanArray::from(is_good))?;
        }
        faults.sort_by_key(|fault| fault.position);
        faults.dedup_by_key(|fault| fault.position);
        let with_end = |fault: Fault| {
            let rest = &block.bytes[fault.position..];
            let end = fault.position + self.dialect.record_end(rest, 0).unwrap_or(rest.len());
            (fault, end)
        };
        let faults = faults.into_iter().map(with_end).collect();
        Ok(Parsed { block, good_rows, faults })
    }
}
