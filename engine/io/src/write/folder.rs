//! A frame as a folder, with a file for each partition and hive folder.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use arrow::array::{RecordBatch, UInt32Array};
use arrow::datatypes::SchemaRef;
use arrow::util::display::{ArrayFormatter, FormatOptions};
use shardframe_kernels::{gather_batch, plain};
use tempfile::TempDir;

use super::encoder::Encoder;
use super::{Batches, Format, Output, staging_for};
use crate::manifest::{MANIFEST, Manifest};
use crate::storage::{Store, walk};
use crate::{Cause, Known, Location, Result, hive};

/// In the name of each part in a bucket, before the number of its write.
const WRITE_MARK: &str = "-shardframe";

/// The hive folders of one partition, beyond which a column is unfit to partition on.
const MAX_FOLDERS: usize = 100_000;

/// A folder that is being written. If it is dropped, nothing is left of it.
pub struct FolderWrite {
    location: Location,
    output: Output,
    store: Store,
    path: PathBuf,
    staging: TempDir,
    schema: SchemaRef,
    known: Known,
    /// The columns in folder names, and those in the files.
    columns: [Vec<usize>; 2],
    /// Tells the parts of this write from others in a bucket.
    mark: String,
    #[cfg(feature = "s3")]
    upload: Option<super::upload::Upload>,
}

/// One file of a folder.
pub struct Part {
    name: PathBuf,
    bytes: u64,
    row_groups: usize,
}

pub(crate) fn is_part_name(name: &Path) -> bool {
    name.file_name().is_some_and(|name| name.to_string_lossy().contains(WRITE_MARK))
}

impl FolderWrite {
    /// Starts it, if the place is free or may be overwritten.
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
        let (store, path) = location.open()?;
        let in_names = output.partition_on.iter().map(|name| schema.index_of(name));
        let in_names = in_names.collect::<Result<Vec<_>, _>>()?;
        let in_files =
            (0..schema.fields().len()).filter(|column| !in_names.contains(column)).collect();
        let is_local = matches!(store, Store::Local);
        #[cfg(feature = "s3")]
        let upload = match &store {
            Store::S3(bucket) => Some(super::upload::Upload::start(bucket, &path, output, schema)?),
            Store::Local => None,
        };
        let write = Self {
            location: location.clone(),
            output: output.clone(),
            staging: staging_for(&store, &path)?,
            schema: schema.clone(),
            known: known.clone(),
            columns: [in_names, in_files],
            mark: if is_local {
                String::new()
            } else {
                format!("{WRITE_MARK}{:016x}", fastrand::u64(..))
            },
            store,
            path,
            #[cfg(feature = "s3")]
            upload,
        };
        fs::create_dir(write.staged())?;
        write.check_place()?;
        Ok(write)
    }

    fn staged(&self) -> PathBuf {
        self.staging.path().join("new")
    }

    fn check_place(&self) -> Result<(), Cause> {
        if !matches!(self.store, Store::Local) || !self.path.exists() {
            return Ok(());
        }
        let files = walk(&self.path, 32)?;
        self.output
            .check_replaces(files.iter().filter_map(|file| file.path.strip_prefix(&self.path).ok()))
    }

    /// Writes one partition. Any number can be written at once.
    pub fn write_partition(&self, partition: usize, batches: &mut Batches) -> Result<Vec<Part>> {
        let mut write = || {
            let stem = format!("part-{partition:05}");
            if self.columns[0].is_empty() {
                return Ok(vec![self.write_part(PathBuf::from(stem), batches)?]);
            }
            let mut parts = Vec::new();
            for (chunk, batch) in batches.enumerate() {
                let batch = batch?;
                let values = batch.project(&self.columns[1])?;
                for (folder, rows) in self.folders_of(&batch)? {
                    let rows = gather_batch(&values, &UInt32Array::from(rows)).map_err(Cause::from);
                    parts.push(self.write_part(
                        folder.join(format!("{stem}-{chunk}")),
                        &mut [rows].into_iter(),
                    )?);
                }
            }
            Ok::<_, Cause>(parts)
        };
        write().map_err(|cause| self.location.cannot_write(cause))
    }

    fn folders_of(&self, batch: &RecordBatch) -> Result<Vec<(PathBuf, Vec<u32>)>, Cause> {
        let columns = self.columns[0].iter().map(|&column| plain(batch.column(column)));
        let (columns, options) = (columns.collect::<Result<Vec<_>, _>>()?, FormatOptions::new());
        let texts =
            columns.iter().map(|column| Ok((column, ArrayFormatter::try_new(column, &options)?)));
        let texts = texts.collect::<Result<Vec<_>, Cause>>()?;
        let mut groups = BTreeMap::<Vec<_>, Vec<u32>>::new();
        for row in 0..batch.num_rows() {
            let values = texts
                .iter()
                .map(|(column, text)| column.is_valid(row).then(|| text.value(row).to_string()));
            groups.entry(values.collect()).or_default().push(row as u32);
            if groups.len() > MAX_FOLDERS {
                return Err(format!("partition_on would make over {MAX_FOLDERS} folders").into());
            }
        }
        let folder = |values: Vec<Option<String>>| {
            let names = self.output.partition_on.iter().zip(&values);
            names.map(|(name, value)| hive::folder_name(name, value.as_deref())).collect()
        };
        Ok(groups.into_iter().map(|(values, rows)| (folder(values), rows)).collect())
    }

    fn write_part(&self, mut name: PathBuf, batches: &mut Batches) -> Result<Part, Cause> {
        let format = self.output.format;
        name.as_mut_os_string().push(format!("{}.{}", self.mark, format.extensions()[0]));
        let staged = self.staged().join(&name);
        fs::create_dir_all(staged.parent().unwrap_or(&staged))?;
        let mut encoder =
            Encoder::create(&staged, format, &self.schema.project(&self.columns[1])?, &self.known)?;
        for batch in batches {
            encoder.write(&batch?)?;
        }
        let (row_groups, bytes) = (encoder.end_row_group()?, encoder.finish(None)?);
        #[cfg(feature = "s3")]
        if let Some(upload) = &self.upload {
            upload.put(&name, fs::File::open(&staged)?)?;
            fs::remove_file(&staged)?;
        }
        Ok(Part { name, bytes, row_groups })
    }

    /// Puts the folder in its place, given what each partition wrote.
    pub fn commit(&self, partitions: Vec<Vec<Part>>, known: &Known) -> Result<()> {
        let commit = || {
            let is_hive = !self.columns[0].is_empty();
            let known = Known { index: known.index.clone().filter(|_| !is_hive), ..known.clone() };
            let (mut manifest, parts) =
                (Manifest::new(&self.schema, &known)?, partitions.iter().flatten());
            manifest.files = parts.clone().map(|part| (part.name.clone(), part.bytes)).collect();
            if self.output.format == Format::Parquet {
                // Hive folders are read in the order of their names, a row group to a partition.
                let counts = parts.flat_map(|part| {
                    if is_hive { vec![1; part.row_groups] } else { vec![part.row_groups] }
                });
                manifest.partitions = counts.collect();
            }
            let json = serde_json::to_vec(&manifest)?;
            #[cfg(feature = "s3")]
            if let Some(upload) = &self.upload {
                return upload.commit(json);
            }
            fs::write(self.staged().join(MANIFEST), json)?;
            fs::File::open(self.staged().join(MANIFEST))?.sync_all()?;
            self.swap()
        };
        commit().map_err(|cause| self.location.cannot_write(cause))
    }

    fn swap(&self) -> Result<(), Cause> {
        self.check_place()?;
        let old = self.staging.path().join("old");
        let is_replacing = self.path.exists();
        if is_replacing {
            fs::set_permissions(self.staged(), fs::metadata(&self.path)?.permissions())?;
            fs::rename(&self.path, &old)?;
        }
        let renamed = fs::rename(self.staged(), &self.path);
        if renamed.is_err() && is_replacing {
            fs::rename(&old, &self.path)?;
        }
        Ok(renamed?)
    }
}

impl Output {
    /// Fails unless a folder that has files of these names may be replaced.
    pub(super) fn check_replaces<'a>(
        &self,
        mut names: impl Iterator<Item = &'a Path> + Clone,
    ) -> Result<(), Cause> {
        // What writers and file managers leave beside data.
        let marks = [MANIFEST, "_SUCCESS", "_metadata", "_common_metadata", ".DS_Store"];
        let is_mark = |name: &Path| {
            marks.iter().any(|mark| name.ends_with(mark))
                || name.extension().is_some_and(|end| end == "crc")
        };
        if !self.overwrite && names.clone().next().is_some() {
            return Err(
                "the folder is not empty; choose another, or use `Output::overwrite`".into()
            );
        }
        match names.find(|name| !self.format.is_name(name) && !is_mark(name)) {
            Some(other) => {
                Err(format!("the folder is not replaced, since it also has {}", other.display())
                    .into())
            }
            None => Ok(()),
        }
    }
}
