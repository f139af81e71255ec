//! A frame as a folder, with a file for each partition and hive folder.

use std::collections::{BTreeMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Mutex, MutexGuard, PoisonError};

use arrow::array::{RecordBatch, UInt32Array};
use arrow::datatypes::{Schema, SchemaRef};
use shardframe_kernels::{gather_batch, plain};
use tempfile::TempDir;

use super::encoder::Encoder;
use super::existing::{Existing, PLACEHOLDER, covered};
use super::swap::swap;
use super::transaction::Transaction;
use super::{Batches, Format, Mode, Output, foreign, staging_for};
use crate::hive::{self, Key};
use crate::manifest::Manifest;
use crate::storage::{Listing, Store, natural_order, new_mark};
use crate::{Cause, Known, Location, Result, saved_schema};

/// The hive folders of one partition, beyond which a column is unfit to partition on.
const MAX_FOLDERS: usize = 100_000;

/// A folder that is being written. If it is dropped, nothing is left of it.
pub struct FolderWrite {
    location: Location,
    output: Output,
    store: Store,
    path: PathBuf,
    staged: PathBuf,
    schema: SchemaRef,
    known: Known,
    /// The columns in folder names, and those in the files.
    columns: [Vec<usize>; 2],
    existing: Existing,
    mark: String,
    /// A bucket gets each part as soon as it is written.
    upload: Option<Transaction>,
    written: Mutex<Written>,
    staging: TempDir,
}

#[derive(Default)]
struct Written {
    /// The finished parts, with their sizes.
    parts: Vec<(PathBuf, u64)>,
    /// The Parquet part that is read first. It stays open, to get the manifest into its footer.
    first: Option<(PathBuf, Encoder)>,
    keys: HashSet<Key>,
}

impl FolderWrite {
    /// Starts it, if the output's mode allows for what is there.
    pub fn new(
        location: &Location,
        output: &Output,
        schema: &SchemaRef,
        known: &Known,
    ) -> Result<Self> {
        Self::start(location, output, schema, known).map_err(|cause| location.cannot_write(cause))
    }

    fn start(
        location: &Location,
        output: &Output,
        schema: &SchemaRef,
        known: &Known,
    ) -> Result<Self, Cause> {
        if output.mode == Mode::OverwritePartitions && output.partition_on.is_empty() {
            return Err("`overwrite_partitions` needs `partition_on`".into());
        }
        let (store, mut path) = location.open()?;
        let is_local = matches!(store, Store::Local);
        if is_local && path.is_symlink() {
            path = path.canonicalize()?;
        }
        let in_names = output.partition_on.iter().map(|name| schema.index_of(name));
        let in_names = in_names.collect::<Result<Vec<_>, _>>()?;

        let (before, mark) = (list(&store, &path)?, new_mark());
        let earlier = Listing { pending: before.pending.clone(), ..Listing::default() };
        let existing = Existing::check(location, output, schema, before)?;
        let name = |column: usize| schema.field(column).name();
        let is_in_files = |column: &usize| {
            !in_names.contains(column) || existing.keys_in_files.contains(name(*column))
        };
        let mut in_files: Vec<_> = (0..schema.fields().len()).filter(is_in_files).collect();
        if let Some(old) = &existing.columns {
            in_files.sort_by_cached_key(|&column| old.index_of(name(column)).unwrap_or(usize::MAX));
        }
        let staging = staging_for(&store, &path)?;
        let staged = staging.path().join("new");
        fs::create_dir(&staged)?;
        let upload = (!is_local).then(|| Transaction::begin(&store, &path, &mark, &earlier));
        Ok(Self {
            location: location.clone(),
            output: output.clone(),
            schema: schema.clone(),
            known: known.clone(),
            columns: [in_names, in_files],
            upload: upload.transpose()?,
            written: Mutex::default(),
            store,
            path,
            staged,
            existing,
            mark,
            staging,
        })
    }

    fn written(&self) -> MutexGuard<'_, Written> {
        self.written.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn is_hive(&self) -> bool {
        !self.columns[0].is_empty()
    }

    /// Whether the whole folder is renamed into its place, so that its parts need no mark.
    fn is_swapped(&self) -> bool {
        self.upload.is_none() && matches!(self.output.mode, Mode::Create | Mode::Overwrite)
    }

    /// Writes one partition, and counts its row groups. Any number can be written at once.
    pub fn write_partition(&self, partition: usize, batches: &mut Batches) -> Result<usize> {
        let stem = format!("part-{:05}", self.existing.next_part.saturating_add(partition));
        let mut write = || {
            let schema = self.schema.project(&self.columns[1])?;
            if !self.is_hive() {
                let is_empty = |batch: &Result<RecordBatch, Cause>| {
                    batch.as_ref().is_ok_and(|batch| batch.num_rows() == 0)
                };
                let in_order = batches.map(|batch| Ok(batch?.project(&self.columns[1])?));
                let mut batches = in_order.skip_while(is_empty).peekable();
                // Other programs would find no types in a part of text without rows.
                if batches.peek().is_none() && !self.output.format.has_types() {
                    return Ok(0);
                }
                return self.write_part(PathBuf::from(&stem), &schema, &mut batches);
            }
            let mut row_groups = 0;
            for (chunk, batch) in batches.enumerate() {
                let batch = batch?;
                let values = batch.project(&self.columns[1])?;
                for (folder, rows) in self.folders_of(&batch)? {
                    let rows = gather_batch(&values, &UInt32Array::from(rows)).map_err(Cause::from);
                    let name = folder.join(format!("{stem}-{chunk}"));
                    row_groups += self.write_part(name, &schema, &mut [rows].into_iter())?;
                }
            }
            Ok::<_, Cause>(row_groups)
        };
        write().map_err(|cause| self.location.cannot_write(cause))
    }

    fn folders_of(&self, batch: &RecordBatch) -> Result<Vec<(PathBuf, Vec<u32>)>, Cause> {
        let mut columns = Vec::new();
        for (name, &column) in self.output.partition_on.iter().zip(&self.columns[0]) {
            columns.push((name.clone(), plain(batch.column(column))?));
        }
        let mut groups = BTreeMap::<Key, Vec<u32>>::new();
        for (row, key) in hive::keys(&columns, batch.num_rows())?.enumerate() {
            groups.entry(key).or_default().push(row as u32);
            if groups.len() > MAX_FOLDERS {
                return Err(format!("partition_on would make over {MAX_FOLDERS} folders").into());
            }
        }
        self.written().keys.extend(groups.keys().cloned());
        let with_folder = |(key, rows): (Key, Vec<u32>)| {
            Ok((hive::folder(&columns, rows[0] as usize, &key)?, rows))
        };
        groups.into_iter().map(with_folder).collect()
    }

    /// Counts its row groups.
    fn write_part(
        &self,
        mut name: PathBuf,
        schema: &Schema,
        batches: &mut Batches,
    ) -> Result<usize, Cause> {
        let (format, mark) = (self.output.format, if self.is_swapped() { "" } else { &self.mark });
        name.as_mut_os_string().push(format!("{mark}.{}", format.extensions()[0]));
        let staged = self.staged.join(&name);
        fs::create_dir_all(staged.parent().unwrap_or(&staged))?;
        let mut encoder = Encoder::create(&staged, format, schema, &self.known)?;
        for batch in batches {
            encoder.write(&batch?)?;
        }
        let row_groups = encoder.end_row_group()?;

        let mut written = self.written();
        let is_first = format == Format::Parquet
            && written
                .first
                .as_ref()
                .is_none_or(|(first, _)| natural_order(&name) < natural_order(first));
        let done =
            if is_first { written.first.replace((name, encoder)) } else { Some((name, encoder)) };
        drop(written);
        if let Some((name, encoder)) = done {
            self.finish(name, encoder.finish(None)?)?;
        }
        Ok(row_groups)
    }

    fn finish(&self, name: PathBuf, bytes: u64) -> Result<(), Cause> {
        if let Some(upload) = &self.upload {
            upload.add(&self.staged.join(&name), &name)?;
        }
        self.written().parts.push((name, bytes));
        Ok(())
    }

    /// Puts the rows in their place, given the number of row groups of each partition.
    pub fn commit(self, row_groups: Vec<usize>, known: &Known) -> Result<()> {
        let location = self.location.clone();
        let commit = || {
            let written = self.written();
            let has_parts = !written.parts.is_empty() || written.first.is_some();
            drop(written);
            if !has_parts {
                if self.existing.has_parts {
                    return Ok(());
                }
                self.write_part(PLACEHOLDER.into(), &self.schema, &mut [].into_iter())?;
            }
            self.write_manifest(row_groups, known)?;
            self.check_new_keys()?;
            let has_new_schema = self.write_schema()?;
            if !self.output.format.has_types() && !self.existing.is_foreign {
                self.write_count(has_new_schema)?;
            }
            self.publish(has_new_schema)
        };
        commit().map_err(|cause| location.cannot_write(cause))
    }

    fn check_new_keys(&self) -> Result<(), Cause> {
        let new = Vec::from_iter(self.written().parts.iter().map(|(name, _)| name.clone()));
        let Existing { foreign_files, keys_in_files, .. } = &self.existing;
        foreign::check_new_keys([foreign_files, &new], keys_in_files, &self.schema)
    }

    fn write_manifest(&self, row_groups: Vec<usize>, known: &Known) -> Result<(), Cause> {
        let Some((name, encoder)) = self.written().first.take() else { return Ok(()) };
        let known =
            Known { index: known.index.clone().filter(|_| !self.is_hive()), ..known.clone() };
        let mut manifest = Manifest::new(&self.schema, &known)?;
        manifest.files = self.written().parts.clone();
        manifest.files.push((name.clone(), Manifest::OWN_SIZE));
        manifest.files.sort();
        manifest.partitions = match row_groups.iter().sum() {
            _ if !self.is_hive() => row_groups,
            0 => vec![0],
            // Hive folders are read in the order of their names, a row group to a partition.
            all => vec![1; all],
        };
        self.finish(name, encoder.finish(Some(&manifest))?)
    }

    /// Says whether there was any need to.
    fn write_schema(&self) -> Result<bool, Cause> {
        let is_needed = self.is_hive() || !self.output.format.has_types() || self.output.is_entry;
        let schema = self.existing.schema_to_save.as_ref().filter(|_| is_needed);
        let Some(schema) = schema else { return Ok(false) };
        for name in saved_schema::names(schema, &self.mark)? {
            self.write_empty(name)?;
        }
        Ok(true)
    }

    /// Accounts for the bytes by which the folder grows. See [`saved_schema`].
    fn write_count(&self, has_new_schema: bool) -> Result<(), Cause> {
        let mut bytes: u64 = self.written().parts.iter().map(|(_, bytes)| bytes).sum();
        if matches!(self.output.mode, Mode::Append | Mode::OverwritePartitions) {
            let (now, format) = (list(&self.store, &self.path)?, self.output.format);
            let keys = self.written().keys.clone();
            let covered = covered(&now, &self.output, (&self.schema, &keys), has_new_schema)?;
            let gone = now.current.iter().filter(|(name, _)| covered.contains(name.as_path()));
            bytes = bytes.wrapping_sub(saved_schema::unaccounted_bytes(gone, format));
            // A manifest of release 0.1 has vouched for the old parts until now.
            if has_new_schema && self.existing.has_parts {
                let old = saved_schema::unaccounted_bytes(now.current.iter(), format);
                bytes = bytes.wrapping_add(old);
            }
        }
        self.write_empty(saved_schema::count_name(bytes, &self.mark))
    }

    fn write_empty(&self, name: PathBuf) -> Result<(), Cause> {
        fs::File::create_new(self.staged.join(&name))?;
        self.finish(name, 0)
    }

    fn publish(self, has_new_schema: bool) -> Result<(), Cause> {
        if self.is_swapped() {
            self.check_again()?;
            return swap(self.staging, &self.staged, &self.path);
        }
        let Written { parts, keys, .. } = std::mem::take(&mut *self.written());
        let _turn = self.upload.is_none().then(|| take_turn(&self.path)).transpose()?;
        let transaction = match self.upload {
            Some(upload) => upload,
            None => {
                let before = list(&self.store, &self.path)?;
                let transaction = Transaction::begin(&self.store, &self.path, &self.mark, &before)?;
                Existing::check(&self.location, &self.output, &self.schema, before)?;
                for (name, _) in &parts {
                    transaction.add(&self.staged.join(name), name)?;
                }
                transaction
            }
        };
        let now = list(&self.store, &self.path)?;
        if self.output.mode == Mode::Create && !now.current.is_empty() {
            return Err("another write has filled the folder meanwhile".into());
        }
        transaction
            .commit(&now, &covered(&now, &self.output, (&self.schema, &keys), has_new_schema)?)
    }

    /// Something may have been put there while the rows were computed.
    fn check_again(&self) -> Result<(), Cause> {
        let now = list(&self.store, &self.path)?;
        Existing::check(&self.location, &self.output, &self.schema, now).map(drop)
    }
}

fn list(store: &Store, folder: &Path) -> Result<Listing, Cause> {
    if matches!(store, Store::Local) && !folder.exists() {
        return Ok(Listing::default());
    }
    Listing::of(store, folder, None)
}

/// Makes the folder, and waits until no other write commits to it, where the system has such locks.
fn take_turn(folder: &Path) -> std::io::Result<Option<fs::File>> {
    fs::create_dir_all(folder)?;
    Ok(fs::File::open(folder).ok().filter(|folder| folder.lock().is_ok()))
}
