//! The tables that workloads ask for, made or loaded when first needed.

use std::cell::{OnceCell, RefCell};
use std::collections::HashMap;
use std::path::PathBuf;

use shardframe::arrow::array::RecordBatch;
use shardframe::{DataFrame, Error, Result, Settings};
use tempfile::TempDir;

use super::stand_in::stand_in;
use super::{Shape, generate_batch, generate_joined};

/// Small enough that the cores get even shares, and large enough that a task is not overhead.
const PARTITION_ROWS: usize = 125_000;

/// A task costs Dask a thousand times as much.
const CLUSTER_PARTITION_ROWS: usize = 500_000;

/// A table of the suite.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Name {
    /// That of the group-by questions.
    GroupBy,
    /// The left side of each join.
    X,
    /// A right side with a millionth of its rows.
    Small,
    /// A right side with a thousandth of its rows.
    Medium,
    /// A right side with as many rows.
    Big,
}

impl Name {
    /// The name of its file, as in `groupby.parquet`.
    pub fn file_name(self, storage: Storage) -> String {
        format!("{self:?}.{}", storage.name()).to_lowercase()
    }
}

/// Where a workload finds its rows.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Storage {
    /// Already loaded.
    Memory,
    /// In a file, which is opened and read in each run.
    Parquet,
    /// The same, as text.
    Csv,
}

impl Storage {
    /// What benchmarks call it, which for a file is its extension.
    pub fn name(self) -> &'static str {
        match self {
            Self::Memory => "memory",
            Self::Parquet => "parquet",
            Self::Csv => "csv",
        }
    }
}

impl Shape {
    /// A table's rows, straight from the generator.
    pub fn generate(&self, name: Name) -> Result<RecordBatch> {
        match name {
            Name::GroupBy => generate_batch(self),
            _ => generate_joined(self, name),
        }
    }
}

enum Origin {
    Generated(Shape),
    Folder(PathBuf),
    StandIn { rows: u64, partition_rows: usize },
}

/// One set of the five tables.
pub struct Tables {
    origin: Origin,
    partitions: Option<usize>,
    loaded: RefCell<HashMap<Name, DataFrame>>,
    /// Holds the files that the origin lacks.
    scratch: OnceCell<TempDir>,
}

impl Tables {
    /// Generated from a seed.
    pub fn generated(shape: &Shape) -> Self {
        Self::new(Origin::Generated(shape.clone()))
    }

    /// From `groupby.parquet`, `x.parquet` and so on in a folder, with the files' own types.
    pub fn in_folder(folder: impl Into<PathBuf>) -> Self {
        Self::new(Origin::Folder(folder.into()))
    }

    /// Tables of any size that can be planned on, but whose rows mean nothing.
    pub fn stand_ins(rows: u64, partition_rows: usize) -> Self {
        Self::new(Origin::StandIn { rows, partition_rows })
    }

    fn new(origin: Origin) -> Self {
        Self { origin, partitions: None, loaded: RefCell::default(), scratch: OnceCell::new() }
    }

    /// Gives each table so many partitions in memory, whatever its size.
    pub fn with_partitions(self, partitions: usize) -> Self {
        Self { partitions: Some(partitions), ..self }
    }

    /// A table. The first call makes or loads it, or writes its file.
    pub fn get(&self, name: Name, storage: Storage) -> Result<DataFrame> {
        match storage {
            Storage::Parquet => DataFrame::read_parquet(self.file(name, storage)?),
            Storage::Csv => DataFrame::read_csv(self.file(name, storage)?),
            Storage::Memory => {
                if let Some(frame) = self.loaded.borrow().get(&name) {
                    return Ok(frame.clone());
                }
                let frame = self.load(name)?;
                self.loaded.borrow_mut().insert(name, frame.clone());
                Ok(frame)
            }
        }
    }

    fn load(&self, name: Name) -> Result<DataFrame> {
        let is_on_cluster = Settings::default().is_on_cluster();
        let batches = match (&self.origin, name) {
            (&Origin::StandIn { rows, partition_rows }, _) => {
                return stand_in(name, rows, partition_rows);
            }
            (Origin::Folder(_), _) if is_on_cluster => {
                return self.get(name, Storage::Parquet)?.persist();
            }
            (Origin::Folder(_), _) => {
                self.get(name, Storage::Parquet)?.compute()?.batches().to_vec()
            }
            (Origin::Generated(shape), _) => vec![shape.generate(name)?],
        };
        let rows = if is_on_cluster { CLUSTER_PARTITION_ROWS } else { PARTITION_ROWS };
        let parts: Vec<_> = batches.iter().flat_map(|batch| partitioned(batch, rows)).collect();
        let frame = DataFrame::from_batches(batches[0].schema_ref(), &parts)?;
        match self.partitions {
            Some(count) => frame.repartition(count)?.persist(),
            None if is_on_cluster => frame.persist(),
            None => Ok(frame),
        }
    }

    fn file(&self, name: Name, storage: Storage) -> Result<PathBuf> {
        let file = name.file_name(storage);
        if let Origin::Folder(folder) = &self.origin
            && (storage == Storage::Parquet || folder.join(&file).exists())
        {
            return Ok(folder.join(file));
        }
        if self.scratch.get().is_none() {
            let failed = |cause: std::io::Error| Error::Write {
                path: std::env::temp_dir(),
                cause: cause.into(),
            };
            let _ = self.scratch.set(tempfile::tempdir().map_err(failed)?);
        }
        let path = self.scratch.get().map(|folder| folder.path().join(file)).unwrap_or_default();
        match storage {
            _ if path.exists() => {}
            Storage::Csv => self.get(name, Storage::Memory)?.to_csv(&path)?,
            _ => self.get(name, Storage::Memory)?.to_parquet(&path)?,
        }
        Ok(path)
    }
}

/// Cuts a batch into partitions of so many rows, without copying it.
fn partitioned(batch: &RecordBatch, each: usize) -> impl Iterator<Item = RecordBatch> {
    let rows = batch.num_rows();
    (0..rows).step_by(each).map(move |start| batch.slice(start, each.min(rows - start)))
}
