//! Conversion to and from polars, over the Arrow C data interface. Buffers are shared wherever
//! both sides have the same layout.

use std::mem::transmute;
use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, make_array};
use arrow::datatypes::{DataType, Field, Schema};
use arrow::ffi::{FFI_ArrowArray, FFI_ArrowSchema, from_ffi};
use polars::prelude::{self as pl, CompatLevel};
use polars_arrow::ffi;
use shardframe_graph::TaskError;
use shardframe_graph::remote::Portable;
use shardframe_kernels::as_ipc::AsIpc;
use shardframe_kernels::{batch_of, cast, is_text, plain};

use crate::logical::erased;
use crate::{DataFrame, Error, Result, Table};

fn export(field: &Field, column: &ArrayRef) -> Result<pl::Column, TaskError> {
    // polars has dictionaries of text only.
    let column = if is_text(column.data_type()) { column.clone() } else { plain(column)? };
    let schema = FFI_ArrowSchema::try_from(column.data_type())?;
    let array = FFI_ArrowArray::new(&column.to_data());
    // SAFETY: each pair of types is the same `repr(C)` struct of the C data interface, and Arrow
    // has just filled both from one valid array. Moving them hands over the duty to release them.
    let array = unsafe {
        let schema = transmute::<FFI_ArrowSchema, ffi::ArrowSchema>(schema);
        let array = transmute::<FFI_ArrowArray, ffi::ArrowArray>(array);
        ffi::import_array_from_c(array, ffi::import_field_from_c(&schema)?.dtype)?
    };
    Ok(pl::Series::from_arrow(field.name().into(), array)?.into())
}

fn import(column: &pl::Column) -> Result<ArrayRef, TaskError> {
    let array = column.as_materialized_series().rechunk().to_arrow(0, CompatLevel::newest());
    let schema =
        ffi::export_field_to_c(&pl::ArrowField::new("".into(), array.dtype().clone(), true));
    let array = ffi::export_array_to_c(array);
    // SAFETY: as in `export`, with polars having filled both.
    let data = unsafe {
        let schema = transmute::<ffi::ArrowSchema, FFI_ArrowSchema>(schema);
        from_ffi(transmute::<ffi::ArrowArray, FFI_ArrowArray>(array), &schema)?
    };
    Ok(make_array(data))
}

fn to_polars(batch: &RecordBatch) -> Result<pl::DataFrame, TaskError> {
    let columns = batch.schema_ref().fields().iter().zip(batch.columns()).map(|(field, column)| {
        export(field, column).map_err(|error| format!("`{}`: {error}", field.name()))
    });
    Ok(pl::DataFrame::new(batch.num_rows(), columns.collect::<Result<_, _>>()?)?)
}

/// Text takes the layout that `meta` declares, since polars has only one.
fn to_batch(frame: &pl::DataFrame, meta: Option<&Schema>) -> Result<RecordBatch, TaskError> {
    let (mut fields, mut columns) = (Vec::new(), Vec::new());
    for column in frame.columns() {
        let (name, mut array) = (column.name().as_str(), import(column)?);
        let declared = meta.and_then(|meta| meta.field_with_name(name).ok()).map(Field::data_type);
        let is_text_too = |declared: &&DataType| is_text(declared) && is_text(array.data_type());
        if let Some(declared) = declared.filter(is_text_too) {
            array = cast(&array, declared)?;
        }
        fields.push(Field::new(name, array.data_type().clone(), true));
        columns.push(array);
    }
    Ok(batch_of(Arc::new(Schema::new(fields)), columns, frame.height())?)
}

fn refused(error: impl std::fmt::Display) -> Error {
    Error::WrongType(format!("cannot convert to or from polars: {error}"))
}

impl DataFrame {
    /// The rows of a polars frame, in equal partitions. Text arrives as `Utf8View`.
    pub fn from_polars(frame: &pl::DataFrame, npartitions: usize) -> Result<Self> {
        Self::from_batch(&to_batch(frame, None).map_err(refused)?, npartitions)
    }

    /// Like [`map_partitions`](Self::map_partitions), with each partition as a polars frame.
    pub fn map_partitions_polars(
        &self,
        meta: &Schema,
        function: impl Fn(pl::DataFrame) -> pl::PolarsResult<pl::DataFrame> + Send + Sync + 'static,
    ) -> Result<Self> {
        let shared = (AsIpc(Arc::new(meta.clone())), Portable::user(function));
        let function = Portable::new(shared, |shared| {
            move |batch| to_batch(&(shared.1)(to_polars(&batch)?)?, Some(&shared.0.0))
        });
        Ok(self.with(self.plan.map_partitions(meta, erased(function))?))
    }
}

impl Table {
    /// A polars frame with one chunk for each partition.
    pub fn to_polars(&self) -> Result<pl::DataFrame> {
        let mut whole = to_polars(&self.batches()[0]).map_err(refused)?;
        for batch in &self.batches()[1..] {
            whole.vstack_mut_owned(to_polars(batch).map_err(refused)?).map_err(refused)?;
        }
        Ok(whole)
    }
}
