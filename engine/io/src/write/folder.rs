//! A frame as a folder, with a file for each partition and hive folder.
//!
//! The program starts the write, tasks anywhere use its [`PartWriter`], and the program commits.

use std::collections::HashSet;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use arrow::datatypes::SchemaRef;
use tempfile::TempDir;

use super::encoder::add_manifest;
use super::existing::{Existing, PLACEHOLDER, covered};
use super::parts::Part;
use super::swap::swap;
use super::transaction::Transaction;
use super::{Format, Mode, Output, PartWriter, Written, foreign, staging_for};
use crate::hive::Key;
use crate::manifest::Manifest;
use crate::storage::{Address, Listing, Store, natural_order, new_mark};
use crate::{Cause, Known, Location, Result, saved_schema};

/// A folder that is being written. If it is dropped, nothing is left of it.
pub struct FolderWrite {
    location: Location,
    output: Output,
    store: Store,
    path: PathBuf,
    schema: SchemaRef,
    existing: Existing,
    mark: String,
    writer: Arc<PartWriter>,
    /// A bucket gets each part as soon as it is written.
    upload: Option<Transaction>,
    parts: Vec<Part>,
    keys: HashSet<Key>,
    attempts: Attempts,
    staging: TempDir,
}

/// The folder in which tasks write.
struct Attempts(PathBuf);

impl Drop for Attempts {
    /// A worker that still runs then adds no file, which would keep the folder from being deleted.
    fn drop(&mut self) {
        let _ = fs::rename(&self.0, self.0.with_extension("ended"));
    }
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
        let attempts = staging.path().join("attempts");
        fs::create_dir(&attempts)?;
        let upload = (!is_local).then(|| Transaction::begin(&store, &path, &mark, &earlier));
        let is_swapped = is_local && matches!(output.mode, Mode::Create | Mode::Overwrite);
        let writer = PartWriter {
            address: Address::new(location, Some(store.clone())),
            format: output.format,
            schema: schema.clone(),
            known: known.clone(),
            columns: [in_names, in_files],
            first_number: existing.next_part,
            mark: if is_swapped { String::new() } else { mark.clone() },
            attempts: attempts.clone(),
            key: (!is_local).then(|| path.clone()),
            is_home: true,
            reaches_folder: OnceLock::new(),
        };
        Ok(Self {
            location: location.clone(),
            output: output.clone(),
            schema: schema.clone(),
            writer: Arc::new(writer),
            upload: upload.transpose()?,
            parts: Vec::new(),
            keys: HashSet::new(),
            attempts: Attempts(attempts),
            store,
            path,
            existing,
            mark,
            staging,
        })
    }

    /// What its tasks write with.
    pub fn writer(&self) -> &Arc<PartWriter> {
        &self.writer
    }

    /// Puts the rows in their place, given what became of each partition.
    pub fn commit(mut self, written: Vec<Written>, known: &Known) -> Result<()> {
        let location = self.location.clone();
        let commit = || {
            let row_groups = Vec::from_iter(written.iter().map(|it| it.row_groups));
            for Written { parts, keys, .. } in written {
                self.parts.extend(parts);
                self.keys.extend(keys);
            }
            if self.parts.is_empty() {
                if self.existing.has_parts {
                    return Ok(());
                }
                let mut empty = Written::default();
                self.writer.part(
                    (PLACEHOLDER.into(), true),
                    &self.schema,
                    &mut [].into_iter(),
                    &mut empty,
                )?;
                self.parts = empty.parts;
            }
            if self.output.format == Format::Parquet {
                self.write_manifest(row_groups, known)?;
            }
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
        let new = Vec::from_iter(self.parts.iter().map(|part| part.name.clone()));
        let Existing { foreign_files, keys_in_files, .. } = &self.existing;
        foreign::check_new_keys([foreign_files, &new], keys_in_files, &self.schema)
    }

    /// It goes into the footer of the part that is read first.
    fn write_manifest(&mut self, row_groups: Vec<usize>, known: &Known) -> Result<(), Cause> {
        let is_hive = self.writer.is_hive();
        let known = Known { index: known.index.clone().filter(|_| !is_hive), ..known.clone() };
        let mut manifest = Manifest::new(&self.schema, &known)?;
        self.parts.sort_by_cached_key(|part| natural_order(&part.name));
        manifest.files = self.parts.iter().map(|part| (part.name.clone(), part.bytes)).collect();
        manifest.files[0].1 = Manifest::OWN_SIZE;
        manifest.files.sort();
        manifest.partitions = match row_groups.iter().sum() {
            _ if !is_hive => row_groups,
            0 => vec![0],
            // Hive folders are read in the order of their names, a row group to a partition.
            all => vec![1; all],
        };
        let first = &mut self.parts[0];
        let staged = first.staged.clone().unwrap_or_else(|| self.writer.new_attempt());
        if first.staged.replace(staged.clone()).is_none() {
            let sent =
                self.store.file(&self.path.join(&first.name))?.ok_or("a new part has gone")?;
            std::io::copy(&mut sent.reader(), &mut fs::File::create_new(&staged)?)?;
        }
        first.bytes = add_manifest(&staged, &manifest)?;
        Ok(())
    }

    /// Says whether there was any need to.
    fn write_schema(&mut self) -> Result<bool, Cause> {
        let is_needed =
            self.writer.is_hive() || !self.output.format.has_types() || self.output.is_entry;
        let schema = self.existing.schema_to_save.as_ref().filter(|_| is_needed);
        let Some(schema) = schema else { return Ok(false) };
        for name in saved_schema::names(schema, &self.mark)? {
            self.write_empty(name)?;
        }
        Ok(true)
    }

    /// Accounts for the bytes by which the folder grows. See [`saved_schema`].
    fn write_count(&mut self, has_new_schema: bool) -> Result<(), Cause> {
        let mut bytes: u64 = self.parts.iter().map(|part| part.bytes).sum();
        if matches!(self.output.mode, Mode::Append | Mode::OverwritePartitions) {
            let (now, format) = (list(&self.store, &self.path)?, self.output.format);
            let covered = covered(&now, &self.output, (&self.schema, &self.keys), has_new_schema)?;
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

    fn write_empty(&mut self, name: PathBuf) -> Result<(), Cause> {
        let staged = self.writer.new_attempt();
        fs::File::create_new(&staged)?;
        self.parts.push(Part { name, bytes: 0, staged: Some(staged) });
        Ok(())
    }

    fn publish(self, has_new_schema: bool) -> Result<(), Cause> {
        if self.writer.mark.is_empty() {
            let new = self.staging.path().join("new");
            for Part { name, staged, .. } in &self.parts {
                self.store
                    .move_in(staged.as_ref().ok_or("a new part has gone")?, &new.join(name))?;
            }
            self.check_again()?;
            drop(self.attempts);
            return swap(self.staging, &new, &self.path);
        }
        let _turn = self.upload.is_none().then(|| take_turn(&self.path)).transpose()?;
        let mut transaction = match self.upload {
            Some(upload) => upload,
            None => {
                let before = list(&self.store, &self.path)?;
                let transaction = Transaction::begin(&self.store, &self.path, &self.mark, &before)?;
                Existing::check(&self.location, &self.output, &self.schema, before)?;
                transaction
            }
        };
        for Part { name, staged, .. } in &self.parts {
            match staged {
                Some(staged) => transaction.add(staged, name)?,
                None => transaction.note(name),
            }
        }
        let now = list(&self.store, &self.path)?;
        if self.output.mode == Mode::Create && !now.current.is_empty() {
            return Err("another write has filled the folder meanwhile".into());
        }
        transaction
            .commit(&now, &covered(&now, &self.output, (&self.schema, &self.keys), has_new_schema)?)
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
