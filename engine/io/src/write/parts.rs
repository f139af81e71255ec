//! Writes the files of one partition, in the program or on a worker.
//!
//! A part for a folder of this machine gets a random name in the staging folder, and the commit moves
//! it. So an attempt that was killed or repeated leaves nothing that counts. A part for a bucket goes
//! straight to its place, where the journal hides it.

use std::collections::BTreeMap;
use std::fs::File;
use std::path::PathBuf;
use std::sync::OnceLock;

use arrow::array::{RecordBatch, UInt32Array};
use arrow::datatypes::{Schema, SchemaRef};
use serde::{Deserialize, Serialize};
use shardframe_kernels::{as_ipc, gather_batch, plain};

use super::encoder::Encoder;
use super::{Batches, Format};
use crate::hive::{self, Key};
use crate::storage::{Address, Journal, Store};
use crate::{Cause, Known, Result};

/// The hive folders of one partition, beyond which a column is unfit to partition on.
const MAX_FOLDERS: usize = 100_000;

/// All that a task needs to write its partition. Any number can use it at once.
#[derive(Serialize, Deserialize)]
pub struct PartWriter {
    pub(super) address: Address,
    pub(super) format: Format,
    #[serde(with = "as_ipc")]
    pub(super) schema: SchemaRef,
    pub(super) known: Known,
    /// The columns in folder names, and those in the files.
    pub(super) columns: [Vec<usize>; 2],
    pub(super) first_number: usize,
    /// It is empty if the whole folder is renamed into its place.
    pub(super) mark: String,
    pub(super) attempts: PathBuf,
    /// The folder's path in a bucket, if it is in one.
    pub(super) key: Option<PathBuf>,
    /// False on a worker.
    #[serde(skip)]
    pub(super) is_home: bool,
    #[serde(skip)]
    pub(super) reaches_folder: OnceLock<bool>,
}

/// What became of one partition.
#[derive(Clone, Default, Serialize, Deserialize)]
pub struct Written {
    pub(super) parts: Vec<Part>,
    pub(super) keys: Vec<Key>,
    pub(super) row_groups: usize,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Part {
    pub name: PathBuf,
    pub bytes: u64,
    /// None if it is in the bucket.
    pub staged: Option<PathBuf>,
}

impl PartWriter {
    /// Whether a part may still arrive after the write has been given up.
    pub fn is_for_bucket(&self) -> bool {
        self.key.is_some()
    }

    /// Whether each batch makes files of its own.
    pub fn is_hive(&self) -> bool {
        !self.columns[0].is_empty()
    }

    /// None on a worker that cannot write it, as when it does not share the program's disk or keys.
    /// The program then does, or finds the fault itself.
    pub fn write(&self, partition: usize, batches: &mut Batches) -> Result<Option<Written>> {
        if self.is_home {
            let cannot_write = |cause| self.address.location().cannot_write(cause);
            return self.partition(partition, batches).map(Some).map_err(cannot_write);
        }
        let reaches_folder = *self.reaches_folder.get_or_init(|| match &self.key {
            None => self.attempts.is_dir(),
            Some(key) => {
                let journal =
                    |store: &Store| store.file(&key.join(Journal::name(&self.mark))).ok()?;
                self.address.store().ok().and_then(journal).is_some()
            }
        });
        Ok(reaches_folder.then(|| self.partition(partition, batches).ok()).flatten())
    }

    fn partition(&self, partition: usize, batches: &mut Batches) -> Result<Written, Cause> {
        let stem = format!("part-{:05}", self.first_number.saturating_add(partition));
        let (schema, mut written) = (self.schema.project(&self.columns[1])?, Written::default());
        // The commit adds the manifest to the first part, which is best done before it is sent.
        let stays = self.is_home && partition == 0 && self.format == Format::Parquet;
        if !self.is_hive() {
            let is_empty = |batch: &Result<RecordBatch, Cause>| {
                batch.as_ref().is_ok_and(|it| it.num_rows() == 0)
            };
            let in_order = batches.map(|batch| Ok(batch?.project(&self.columns[1])?));
            let mut batches = in_order.skip_while(is_empty).peekable();
            // Other programs would find no types in a part of text without rows.
            if batches.peek().is_some() || self.format.has_types() {
                self.part((stem.into(), stays), &schema, &mut batches, &mut written)?;
            }
            return Ok(written);
        }
        for (chunk, batch) in batches.enumerate() {
            let batch = batch?;
            let values = batch.project(&self.columns[1])?;
            for (key, folder, rows) in self.folders_of(&batch)? {
                let rows = gather_batch(&values, &UInt32Array::from(rows)).map_err(Cause::from);
                let name = folder.join(format!("{stem}-{chunk}"));
                self.part((name, stays), &schema, &mut [rows].into_iter(), &mut written)?;
                written.keys.push(key);
            }
        }
        Ok(written)
    }

    fn folders_of(&self, batch: &RecordBatch) -> Result<Vec<(Key, PathBuf, Vec<u32>)>, Cause> {
        let mut columns = Vec::new();
        for &column in &self.columns[0] {
            columns.push((self.schema.field(column).name().clone(), plain(batch.column(column))?));
        }
        let mut groups = BTreeMap::<Key, Vec<u32>>::new();
        for (row, key) in hive::keys(&columns, batch.num_rows())?.enumerate() {
            groups.entry(key).or_default().push(row as u32);
            if groups.len() > MAX_FOLDERS {
                return Err(format!("partition_on would make over {MAX_FOLDERS} folders").into());
            }
        }
        let with_folder = |(key, rows): (Key, Vec<u32>)| {
            let folder = hive::folder(&columns, rows[0] as usize, &key)?;
            Ok((key, folder, rows))
        };
        groups.into_iter().map(with_folder).collect()
    }

    /// If it `stays`, it is staged even if it is for a bucket.
    pub(super) fn part(
        &self,
        (mut name, stays): (PathBuf, bool),
        schema: &Schema,
        batches: &mut Batches,
        written: &mut Written,
    ) -> Result<(), Cause> {
        name.as_mut_os_string().push(format!("{}.{}", self.mark, self.format.extensions()[0]));
        let key = self.key.as_ref().filter(|_| !stays);
        let staged = key.is_none().then(|| self.new_attempt());
        let file = staged.as_ref().map_or_else(tempfile::tempfile, File::create_new)?;
        let mut encoder =
            Encoder::create((file.try_clone()?, &name), self.format, schema, &self.known)?;
        for batch in batches {
            encoder.write(&batch?)?;
        }
        written.row_groups += encoder.end_row_group()?;
        let bytes = encoder.finish(None)?;
        if let Some(key) = key {
            self.address.store()?.upload(file, &key.join(&name))?;
        }
        written.parts.push(Part { name, bytes, staged });
        Ok(())
    }

    pub(super) fn new_attempt(&self) -> PathBuf {
        self.attempts.join(format!("{:032x}", fastrand::u128(..)))
    }
}
