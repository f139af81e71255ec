//! A summary of the numeric columns.

use std::sync::Arc;

use arrow::array::{ArrayRef, RecordBatch, StringArray};
use arrow::datatypes::{DataType, Field, Schema, SchemaRef};
use shardframe_graph::TaskError;
use shardframe_graph::remote::Portable;
use shardframe_kernels::as_ipc::AsIpc;
use shardframe_kernels::{cast, concat, plain_type};

use crate::logical::erased;
use crate::{Aggregate, DataFrame, Error, Expr, Result, col};

type Statistic = (&'static str, fn(Expr) -> Aggregate);

const STATISTICS: [Statistic; 8] = [
    ("count", Expr::count),
    ("mean", Expr::mean),
    ("std", Expr::std),
    ("min", Expr::min),
    ("25%", |column| column.quantile(0.25)),
    ("50%", Expr::median),
    ("75%", |column| column.quantile(0.75)),
    ("max", Expr::max),
];

impl DataFrame {
    /// The count, mean, deviation, ends and exact quartiles of each column of numbers.
    ///
    /// The column `statistic` names the rows. The others are `Float64`.
    pub fn describe(&self) -> Result<Self> {
        let numbers =
            self.schema().fields().iter().filter(|f| plain_type(f.data_type()).is_numeric());
        let names: Vec<_> = numbers.map(|field| field.name()).collect();
        if names.is_empty() {
            return Err(Error::WrongType(
                "describe needs an integer, a float or a decimal column".to_owned(),
            ));
        }
        let aggregates = names.iter().flat_map(|name| STATISTICS.map(|(_, of)| of(col(*name))));
        let totals =
            self.agg(aggregates.enumerate().map(|(at, total)| total.alias(at.to_string())))?;

        let fields = names.iter().map(|name| Field::new(*name, DataType::Float64, true));
        let fields = [Field::new("statistic", DataType::Utf8, false)].into_iter().chain(fields);
        let meta = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        let turn =
            Portable::new(AsIpc(meta.clone()), |meta| move |totals| turned(&totals, &meta.0));
        Ok(totals.with(totals.plan.map_partitions(&meta, erased(turn))?))
    }
}

/// From one row of all totals to a row for each statistic.
fn turned(totals: &RecordBatch, meta: &SchemaRef) -> Result<RecordBatch, TaskError> {
    let labels = StringArray::from_iter_values(STATISTICS.map(|(label, _)| label));
    let mut columns = vec![Arc::new(labels) as ArrayRef];
    for totals in totals.columns().chunks(STATISTICS.len()) {
        let floats = totals.iter().map(|total| cast(total, &DataType::Float64));
        let floats = floats.collect::<Result<Vec<_>, _>>()?;
        columns.push(concat(&DataType::Float64, floats.iter().map(AsRef::as_ref))?);
    }
    Ok(RecordBatch::try_new(meta.clone(), columns)?)
}
