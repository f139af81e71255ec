//! Which of a frame's columns the partitions of a layer hold.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::{Field, Schema, SchemaRef};
use shardframe_graph::{TaskError, Value};
use shardframe_kernels::{
    Domain, SortOrder, batch_of, cast, concat_batches, dictionary_of, is_same_array, is_text,
    plain, recode,
};

use crate::Result;
use crate::logical::{Properties, row_bytes};
use crate::spill::Sorter;

/// The columns of a schema that a layer's partitions hold.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Selection {
    /// Positions in the whole schema, ascending.
    pub columns: Vec<usize>,
    #[serde(with = "shardframe_kernels::as_ipc")]
    pub schema: SchemaRef,
    /// The dictionary of each column whose categories are known, by its position here.
    #[serde(with = "shardframe_kernels::as_ipc")]
    categories: Vec<(usize, ArrayRef)>,
    /// The columns that its reader also takes as dictionaries, whatever their type.
    #[serde(skip)]
    pub coded: Vec<usize>,
}

impl Selection {
    pub fn new(whole: &Properties, mut columns: Vec<usize>) -> Result<Self> {
        columns.sort_unstable();
        columns.dedup();
        let known = |(at, &column): (usize, &usize)| match &whole.domains[column] {
            Domain::Categories { values, .. } => Some((at, values.clone())),
            _ => None,
        };
        let categories = columns.iter().enumerate().filter_map(known).collect();
        let schema = Arc::new(whole.schema.project(&columns)?);
        Ok(Self { schema, columns, categories, coded: Vec::new() })
    }

    /// With one more column, which comes after all of these in the whole schema.
    pub fn and(&self, column: usize, field: Field) -> Self {
        let fields = self.schema.fields().iter().cloned().chain([Arc::new(field)]);
        let schema = Arc::new(Schema::new(Vec::from_iter(fields)));
        Self { columns: [&self.columns[..], &[column]].concat(), schema, ..self.clone() }
    }

    /// Sorts its batches by some of the whole schema's columns.
    pub fn sorter<'a>(&'a self, order: &'a SortOrder, keys: &[usize]) -> Sorter<'a> {
        Sorter { schema: &self.schema, order, keys: self.positions(keys) }
    }

    pub fn positions(&self, columns: &[usize]) -> Vec<usize> {
        columns.iter().map(|&column| self.position(column)).collect()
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
        row_bytes(&self.schema)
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
        if self.coded.is_empty() {
            return Ok(batch_of(self.schema.clone(), columns, rows)?);
        }
        let fields = self.schema.fields().iter().zip(&columns);
        let fields = fields
            .map(|(field, column)| Field::clone(field).with_data_type(column.data_type().clone()));
        Ok(batch_of(Arc::new(Schema::new(Vec::from_iter(fields))), columns, rows)?)
    }

    /// The rows of some of its batches as one.
    pub fn concat(&self, batches: &[RecordBatch]) -> Result<RecordBatch, TaskError> {
        let decode = |batch: &RecordBatch| self.restored(batch.columns(), batch.num_rows());
        let all = match self.coded.is_empty() {
            true => concat_batches(&self.schema, batches)?,
            false => concat_batches(
                &self.schema,
                &batches.iter().map(decode).collect::<Result<Vec<_>, _>>()?,
            )?,
        };
        self.batch(all.columns().to_vec(), all.num_rows())
    }

    /// The same rows, with only the codes of the columns whose categories are known.
    pub fn coded(&self, batch: &RecordBatch) -> Result<RecordBatch, TaskError> {
        let mut columns =
            self.batch(batch.columns().to_vec(), batch.num_rows())?.columns().to_vec();
        for (at, _) in &self.categories {
            columns[*at] = columns[*at].as_any_dictionary().keys().slice(0, batch.num_rows());
        }
        unnamed(columns, batch.num_rows())
    }

    /// The same rows without dictionaries of text, of which each piece of a shuffle would carry a copy.
    pub fn packed(&self, batch: &RecordBatch) -> Result<RecordBatch, TaskError> {
        let unpack = |column: &ArrayRef| match is_text(column.data_type()) {
            true => plain(column),
            false => Ok(column.clone()),
        };
        let columns = self.coded(batch)?.columns().iter().map(unpack).collect::<Result<_, _>>()?;
        unnamed(columns, batch.num_rows())
    }

    /// Undoes [`coded`](Self::coded) or [`packed`](Self::packed).
    pub fn restored(&self, columns: &[ArrayRef], rows: usize) -> Result<RecordBatch, TaskError> {
        let mut columns = columns.to_vec();
        for (at, categories) in &self.categories {
            if columns[*at].data_type().is_integer() {
                columns[*at] = dictionary_of(&columns[*at], categories)?;
            }
        }
        let typed = columns.iter().zip(self.schema.fields()).map(|(c, of)| cast(c, of.data_type()));
        self.batch(typed.collect::<Result<_, _>>()?, rows)
    }

    /// The partition of `columns`, which are the selected ones.
    pub fn partition(&self, columns: Vec<ArrayRef>, rows: usize) -> Result<Value, TaskError> {
        Ok(Value::new(self.batch(columns, rows)?))
    }
}

fn unnamed(columns: Vec<ArrayRef>, rows: usize) -> Result<RecordBatch, TaskError> {
    let fields = columns.iter().map(|column| Field::new("", column.data_type().clone(), true));
    Ok(batch_of(Arc::new(Schema::new(Vec::from_iter(fields))), columns, rows)?)
}
