//! Reads a Parquet file, one row group a partition.

use std::fs::{File, Metadata};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use arrow::array::RecordBatch;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ParquetRecordBatchReaderBuilder};
use serde_json::json;
use shardframe_graph::{Graph, LayerId, Operation, TaskError, Value};
use shardframe_kernels::concat_batches;

use super::{Plan, Selection, Source, unknown_domains};
use crate::{Error, Result, schema};

/// Common writers' row groups fit in one batch of this size, and are then not copied again. The
/// row count in a damaged footer cannot make the reader reserve more.
const BATCH_ROWS: usize = 1 << 20;

struct ParquetFile {
    path: PathBuf,
    /// The footer is read once, so the file must still be the one that it describes.
    version: Version,
    footer: ArrowReaderMetadata,
}

type Version = (u64, Option<SystemTime>);

fn version_of(file: &Metadata) -> Version {
    (file.len(), file.modified().ok())
}

impl Plan {
    pub fn read_parquet(path: &Path) -> Result<Self> {
        let file =
            ParquetFile::open(path).map_err(|cause| Error::Read { path: path.into(), cause })?;
        let schema =
            schema::distinct(file.footer.schema().fields().clone(), "rename one in the file")?;
        let (domains, partitions) = (unknown_domains(&schema), file.partitions());
        Ok(Self::start(Arc::new(file), schema, domains, partitions))
    }
}

impl ParquetFile {
    fn open(path: &Path) -> Result<Self, TaskError> {
        let file = File::open(path)?;
        let metadata = file.metadata()?;
        if metadata.is_dir() {
            return Err("it is a folder, not a Parquet file".into());
        }
        let footer = ArrowReaderMetadata::load(&file, Default::default())?;
        Ok(Self { path: std::path::absolute(path)?, version: version_of(&metadata), footer })
    }

    fn row_groups(&self) -> usize {
        self.footer.metadata().num_row_groups()
    }

    fn partitions(&self) -> usize {
        self.row_groups().max(1)
    }

    fn read(&self, row_group: usize, output: &Selection) -> Result<RecordBatch, TaskError> {
        let file = File::open(&self.path)?;
        if version_of(&file.metadata()?) != self.version {
            return Err("the file has changed since read_parquet was called".into());
        }
        let columns = ProjectionMask::roots(self.footer.parquet_schema(), output.columns.clone());
        let reader = ParquetRecordBatchReaderBuilder::new_with_metadata(file, self.footer.clone())
            .with_row_groups(Vec::from_iter((row_group < self.row_groups()).then_some(row_group)))
            .with_projection(columns)
            .with_batch_size(BATCH_ROWS)
            .build()?;
        Ok(concat_batches(&output.schema, &reader.collect::<Result<Vec<_>, _>>()?)?)
    }
}

impl Source for Arc<ParquetFile> {
    fn lower(&self, graph: &mut Graph, output: Selection) -> Result<LayerId> {
        let read = ReadRowGroup { file: self.clone(), output };
        Ok(graph.add_layer(read, self.partitions(), Vec::new())?)
    }
}

struct ReadRowGroup {
    file: Arc<ParquetFile>,
    output: Selection,
}

impl Operation for ReadRowGroup {
    fn name(&self) -> &str {
        "read_parquet"
    }

    fn arguments(&self) -> Option<serde_json::Value> {
        Some(json!({ "path": self.file.path.to_str()?, "columns": self.output.names() }))
    }

    fn run(&self, index: usize, _: Vec<Value>) -> Result<Value, TaskError> {
        let batch = self.file.read(index, &self.output);
        Ok(Value::new(batch.map_err(|cause| Error::Read { path: self.file.path.clone(), cause })?))
    }
}
