//! Which of a frame's columns the partitions of a layer hold.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::SchemaRef;
use shardframe_graph::{TaskError, Value};
use shardframe_kernels::{Domain, batch_of, is_same_array, recode};

use super::Outline;
use crate::Result;

/// A guess at a string or a list, with its offset.
const VARIABLE_WIDTH: usize = 32;

/// The columns of a schema that a layer's partitions hold.
#[derive(Clone)]
pub(crate) struct Selection {
    /// Positions in the whole schema, ascending.
    pub columns: Vec<usize>,
    pub schema: SchemaRef,
    /// The dictionary of each column whose categories are known, by its position here.
    categories: Vec<(usize, ArrayRef)>,
}

impl Selection {
    pub fn new(whole: &Outline, mut columns: Vec<usize>) -> Result<Self> {
        columns.sort_unstable();
        columns.dedup();
        let known = |(at, &column): (usize, &usize)| match &whole.domains[column] {
            Domain::Categories { values, .. } => Some((at, values.clone())),
            _ => None,
        };
        let categories = columns.iter().enumerate().filter_map(known).collect();
        Ok(Self { schema: Arc::new(whole.schema.project(&columns)?), columns, categories })
    }

    /// Where a partition has the whole schema's `column`.
    pub fn position(&self, column: usize) -> usize {
        self.columns.partition_point(|&held| held < column)
    }

    /// Some of the whole schema's `columns`, from a batch that holds this selection.
    pub fn of(&self, batch: &RecordBatch, columns: &[usize]) -> Vec<ArrayRef> {
        columns.iter().map(|&column| batch.column(self.position(column)).clone()).collect()
    }

    /// The selected ones of `all` the whole schema's columns.
    pub fn pick(&self, all: &[ArrayRef]) -> Vec<ArrayRef> {
        self.columns.iter().map(|&column| all[column].clone()).collect()
    }

    pub fn names(&self) -> Vec<&String> {
        self.schema.fields().iter().map(|field| field.name()).collect()
    }

    /// A guess at the size of a row.
    pub fn row_bytes(&self) -> usize {
        let widths = self.schema.fields().iter().map(|field| match field.data_type() {
            arrow::datatypes::DataType::Dictionary(codes, _) => codes.primitive_width(),
            other => other.primitive_width(),
        });
        widths.map(|width| width.unwrap_or(VARIABLE_WIDTH)).sum::<usize>().max(1)
    }

    /// The batch of `columns`, which are the selected ones.
    ///
    /// Every result passes through here, so this is what makes known categories true: a column
    /// that has another dictionary is given the known one.
    pub fn batch(&self, mut columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch, TaskError> {
        for (at, categories) in &self.categories {
            let own = columns[*at].as_any_dictionary();
            if !is_same_array(own.values(), categories) {
                let name = self.schema.field(*at).name();
                columns[*at] = recode(&columns[*at], categories, own.keys().data_type())
                    .map_err(|error| format!("in `{name}`: {error}"))?;
            }
        }
        Ok(batch_of(self.schema.clone(), columns, rows)?)
    }

    /// The partition of `columns`, which are the selected ones.
    pub fn partition(&self, columns: Vec<ArrayRef>, rows: usize) -> Result<Value, TaskError> {
        Ok(Value::new(self.batch(columns, rows)?))
    }
}
