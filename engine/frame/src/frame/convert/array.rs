use std::sync::Arc;

use arrow::array::{Array as _, ArrayRef, AsArray, PrimitiveArray, RecordBatch};
use arrow::datatypes::{
    ArrowPrimitiveType, DataType, Field, Float32Type, Float64Type, Int32Type, Int64Type, Schema,
};
use shardframe_array::ndarray::{Array2, ArrayView1, Axis};
use shardframe_array::{Array, Block, Element};
use shardframe_graph::{Collection, TaskError};
use shardframe_kernels::as_ipc::AsIpc;
use shardframe_kernels::{batch_of, cast, plain, plain_type};

use crate::logical::{Listed, Step};
use crate::{DataFrame, Error, Result};

/// An element of an array that a column can hold too: `f32`, `f64`, `i32` or `i64`.
pub trait Number: Element {
    #[doc(hidden)]
    type Arrow: ArrowPrimitiveType<Native = Self>;
    #[doc(hidden)]
    const FOR_NULL: Option<Self>;
}

macro_rules! numbers {
    ($($number:ty: $arrow:ty, $null:expr;)*) => {$(
        impl Number for $number {
            type Arrow = $arrow;
            const FOR_NULL: Option<Self> = $null;
        }
    )*};
}

numbers! {
    f32: Float32Type, Some(f32::NAN);
    f64: Float64Type, Some(f64::NAN);
    i32: Int32Type, None;
    i64: Int64Type, None;
}

impl DataFrame {
    /// A matrix with a row for each row and a column for each column, and a chunk a partition.
    ///
    /// A null becomes NaN, and is an error among integers. An array knows its shape, so the rows
    /// are counted now, unless the frame knows their number, as one in memory does.
    pub fn to_array<T: Number>(&self) -> Result<Array<T>> {
        for field in self.schema().fields() {
            let (name, own, wanted) = (field.name(), field.data_type(), T::Arrow::DATA_TYPE);
            let plain = plain_type(own);
            let is_whole = plain.is_integer() || *plain == DataType::Boolean;
            if !(is_whole || plain.is_numeric() && wanted.is_floating()) {
                let message = format!("an array of {wanted} cannot hold `{name}`, which is {own}");
                return Err(Error::WrongType(message + "; cast it or select the others"));
            }
        }
        let blocks = self.graph().map_with("to_array", (), |(), _, batch| {
            Ok(shardframe_array::to_value(matrix_of::<T>(batch.get()?)?.into_dyn().into()))
        });
        // Where memory is short, the width of the rows has a say in their order after a shuffle by key,
        // and so in where a later sort's partitions meet.
        let is_by_key = |it: &Listed| {
            matches!(it.plan.step(), Step::Aggregate(_) | Step::Apply(_) | Step::Join(_))
        };
        let read = if self.plan.list().iter().any(is_by_key) { self.plan.width() } else { 0 };
        let lengths = self.partition_lengths(&Vec::from_iter(0..read))?;
        Ok(Array::from_layer(blocks, &[lengths, vec![self.plan.width()]])?)
    }

    /// A frame of a matrix, with a name for each column, or of a vector, with one name.
    pub fn from_array<T: Number>(
        array: &Array<T>,
        names: impl IntoIterator<Item = impl Into<String>>,
    ) -> Result<Self> {
        let fields = names.into_iter().map(|name| Field::new(name, T::Arrow::DATA_TYPE, false));
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        let (shape, width) = (array.shape(), schema.fields().len());
        if !matches!(shape[..], [_] if width == 1) && !matches!(shape[..], [_, own] if own == width)
        {
            let message = format!("an array of shape {shape:?} does not make {width} columns");
            return Err(Error::InvalidArgument(message));
        }
        let (chunks, meta) = (array.chunks(), schema.clone());
        let whole_rows = array
            .rechunk_to(&[vec![chunks[0].clone()], vec![vec![width]]].concat()[..shape.len()])?;
        let batches =
            whole_rows.graph().map_with("to_batch", AsIpc(schema), |AsIpc(schema), _, block| {
                let block: &Block<T> = block.get()?;
                let column = |values: ArrayView1<T>| {
                    Arc::new(PrimitiveArray::<T::Arrow>::from_iter_values(values.iter().copied()))
                        as _
                };
                let columns: Vec<ArrayRef> = block.lanes(Axis(0)).into_iter().map(column).collect();
                Ok(batch_of(schema.clone(), columns, block.shape()[0])?)
            });
        let frame = Self::from_layer("from_array", &meta, batches)?;
        let properties = (**frame.plan).clone().with_lengths(chunks[0].as_slice().into());
        Ok(frame.with(frame.plan.with_properties(properties)))
    }
}

fn matrix_of<T: Number>(batch: &RecordBatch) -> Result<Array2<T>, TaskError> {
    let mut matrix = Array2::default((batch.num_rows(), batch.num_columns()));
    let columns = batch.columns().iter().zip(batch.schema_ref().fields());
    for (mut target, (column, field)) in matrix.columns_mut().into_iter().zip(columns) {
        let name = field.name();
        let numbers = cast(&plain(column)?, &T::Arrow::DATA_TYPE);
        let numbers = numbers.map_err(|cause| format!("in `{name}`: {cause}"))?;
        if numbers.null_count() > 0 && T::FOR_NULL.is_none() {
            return Err(
                format!("`{name}` has a null; fill it, or ask for an array of floats").into()
            );
        }
        let values = numbers.as_primitive::<T::Arrow>().iter();
        for (target, value) in target.iter_mut().zip(values) {
            *target = value.or(T::FOR_NULL).unwrap_or_default();
        }
    }
    Ok(matrix)
}
