//! Writes batches into one file of any format.

use std::fs::File;
use std::io::{BufWriter, Seek, SeekFrom, Write};
use std::path::Path;
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use arrow::ipc::writer::FileWriter;
use parquet::arrow::ArrowWriter;
use parquet::basic::Compression;
use parquet::file::metadata::{
    FileMetaData, KeyValue, ParquetMetaData, ParquetMetaDataOptions, ParquetMetaDataReader,
    ParquetMetaDataWriter,
};
use parquet::file::properties::WriterProperties;
use shardframe_kernels::{batch_of, compacted, plain, plain_type};

use super::Format;
use super::text::TextEncoder;
use crate::compression::strip_suffix;
use crate::manifest::Manifest;
use crate::parquet::WRITER;
use crate::{Cause, Known};

pub(super) struct Encoder {
    schema: SchemaRef,
    file: File,
    kind: Kind,
}

enum Kind {
    Parquet(Box<ArrowWriter<File>>),
    Ipc(Box<FileWriter<BufWriter<File>>>),
    Text(Box<TextEncoder>),
}

impl Encoder {
    /// A name that ends in `.tsv` gives tabs, and one in `.gz` or the like compresses text.
    pub fn create(
        (file, name): (File, &Path),
        format: Format,
        schema: &Schema,
        known: &Known,
    ) -> Result<Self, Cause> {
        if schema.fields().is_empty() {
            return Err("a file needs at least one column".into());
        }
        // An IPC file has one dictionary a column, so only known categories stay codes there.
        let stays_coded = |field: &Field| match format {
            Format::Parquet => true,
            Format::Ipc => known.categories.iter().any(|(name, _)| name == field.name()),
            Format::Csv | Format::JsonLines => false,
        };
        let fields = schema.fields().iter().map(|field| match field.data_type() {
            coded @ DataType::Dictionary(..) if !stays_coded(field) => {
                Arc::new(Field::new(field.name(), plain_type(coded).clone(), true))
            }
            _ => field.clone(),
        });
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));

        let name = name.to_string_lossy().to_lowercase();
        let (own, is_packed) = (file.try_clone()?, strip_suffix(&name) != name);
        let kind = match format {
            Format::Parquet | Format::Ipc if is_packed => {
                return Err("only text is compressed by its name, as with .gz".into());
            }
            Format::Parquet => {
                let properties = WriterProperties::builder()
                    .set_compression(Compression::SNAPPY)
                    .set_created_by(format!("{WRITER} version {}", env!("CARGO_PKG_VERSION")));
                Kind::Parquet(Box::new(ArrowWriter::try_new(
                    own,
                    schema.clone(),
                    Some(properties.build()),
                )?))
            }
            Format::Ipc => Kind::Ipc(Box::new(FileWriter::try_new_buffered(own, &schema)?)),
            Format::Csv | Format::JsonLines => {
                Kind::Text(Box::new(TextEncoder::create(own, &name, format, &schema)?))
            }
        };
        Ok(Self { schema, file, kind })
    }

    pub fn write(&mut self, batch: &RecordBatch) -> Result<(), Cause> {
        if batch.num_rows() == 0 {
            return Ok(());
        }
        let is_ipc = matches!(self.kind, Kind::Ipc(_));
        let columns = batch.columns().iter().zip(self.schema.fields()).map(|(column, field)| {
            let column = if column.data_type() == field.data_type() {
                column.clone()
            } else {
                plain(column)?
            };
            Ok::<_, Cause>(if is_ipc { compacted(&column) } else { column })
        });
        let batch =
            batch_of(self.schema.clone(), columns.collect::<Result<_, _>>()?, batch.num_rows())?;
        match &mut self.kind {
            Kind::Parquet(writer) => writer.write(&batch)?,
            Kind::Ipc(writer) => writer.write(&batch)?,
            Kind::Text(writer) => writer.write(&batch)?,
        }
        Ok(())
    }

    /// Ends the row group, if the format has them, and says how many there are so far.
    pub fn end_row_group(&mut self) -> Result<usize, Cause> {
        let Kind::Parquet(writer) = &mut self.kind else { return Ok(0) };
        writer.flush()?;
        Ok(writer.flushed_row_groups().len())
    }

    /// Returns the size of the file, which is then on the disk. Only Parquet holds a manifest.
    pub fn finish(self, manifest: Option<&Manifest>) -> Result<u64, Cause> {
        match self.kind {
            Kind::Parquet(mut writer) => {
                if let Some(manifest) = manifest {
                    writer.append_key_value_metadata(entry_of(manifest)?);
                }
                writer.close()?;
            }
            Kind::Ipc(writer) => writer.into_inner()?.flush()?,
            Kind::Text(writer) => writer.finish()?,
        }
        self.file.sync_all()?;
        Ok(self.file.metadata()?.len())
    }
}

fn entry_of(manifest: &Manifest) -> Result<KeyValue, Cause> {
    Ok(KeyValue::new(WRITER.into(), serde_json::to_string(manifest)?))
}

/// Writes the footer of a finished Parquet file again, with a manifest. Returns the file's new size.
pub(super) fn add_manifest(path: &Path, manifest: &Manifest) -> Result<u64, Cause> {
    let mut file = File::options().read(true).write(true).open(path)?;
    let mut reader = ParquetMetaDataReader::new().with_metadata_options(Some(
        ParquetMetaDataOptions::new().with_encoding_stats_as_mask(false),
    ));
    reader.try_parse(&file)?;
    let footer_bytes = reader.metadata_size().ok_or("it has no footer")? as i64;
    let footer = reader.finish()?;
    let old = footer.file_metadata();
    let entries =
        old.key_value_metadata().into_iter().flatten().cloned().chain([entry_of(manifest)?]);
    let new = FileMetaData::new(
        old.version(),
        old.num_rows(),
        old.created_by().map(String::from),
        Some(entries.collect()),
        old.schema_descr_ptr(),
        old.column_orders().cloned(),
    );
    let start = file.seek(SeekFrom::End(-footer_bytes))?;
    file.set_len(start)?;
    let mut bytes = Vec::new();
    ParquetMetaDataWriter::new(
        &mut bytes,
        &ParquetMetaData::new(new, footer.row_groups().to_vec()),
    )
    .finish()?;
    file.write_all(&bytes)?;
    file.sync_all()?;
    Ok(start + bytes.len() as u64)
}
