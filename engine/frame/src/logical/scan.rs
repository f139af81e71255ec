//! Reads files or a database.

use std::sync::Arc;

use arrow::datatypes::DataType;
use shardframe_io::{Opened, Source};
use shardframe_kernels::Domain;

use super::{Divisions, Index, Node, Plan, Properties};
use crate::expr::Program;
use crate::schema::Columns;
use crate::{Result, schema};

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Scan {
    pub source: Opened,
    /// The blocks that a later filter would empty. They are not read.
    pub skipped: Arc<[bool]>,
    /// Only the rows for which all are true are decoded.
    pub conditions: Vec<Condition>,
    /// One for each input, which is a set of keys.
    pub key_filters: Vec<KeyFilter>,
}

/// It cannot fail.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Condition {
    /// Those that it reads, ascending.
    pub columns: Vec<usize>,
    pub test: Arc<Program>,
    /// A guess at the share of the rows that pass.
    pub share: f64,
}

/// A later join drops the rows whose key is not in a set, so the scan may drop them too.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct KeyFilter {
    pub column: usize,
    /// A guess at how many keys there are, in the set or not.
    pub key_count: f64,
}

impl Plan {
    pub fn scan(source: Opened) -> Result<Self> {
        let schema = schema::distinct(source.schema().fields().clone(), "rename one in the file")?;
        let mut properties =
            Properties::new(schema.clone(), source.partitions().len(), source.rows());
        let (columns, known) = (Columns::of(&schema), source.known());
        let mut domains = Vec::from_iter((0..properties.width()).map(|at| claimed(&**source, at)));
        for (name, values) in &known.categories {
            domains[columns.find(name)?.0] =
                Domain::Categories { values: values.clone(), nulls: true };
        }
        properties.domains = domains.into();
        if let Some((name, values)) = &known.index {
            let (column, field) = columns.find(name)?;
            let empty = Divisions::empty(field)?;
            let divisions =
                if values.null_count() > 0 { empty } else { empty.of_values(values)? };
            let fits = divisions.partitions() == properties.partitions;
            properties.index = fits.then(|| Index { column, divisions: Arc::new(divisions) });
        }
        let skipped = vec![false; source.blocks()].into();
        Ok(Self::new(
            Scan { source, skipped, conditions: Vec::new(), key_filters: Vec::new() },
            Vec::new(),
            properties,
        ))
    }
}

/// The range that the statistics give a column of integers or dates.
fn claimed(source: &dyn Source, column: usize) -> Domain {
    let field = source.schema().field(column);
    let has_range =
        matches!(field.data_type(), DataType::Int32 | DataType::Int64 | DataType::Date32);
    let ends = has_range.then(|| source.ranges(column)).flatten();
    ends.and_then(|ends| Domain::claimed(&ends, field.is_nullable())).unwrap_or(Domain::Unknown)
}

impl Node for Scan {
    fn describe(&self) -> String {
        let (name, place) = (self.source.name(), self.source.place());
        let skipped = self.skipped.iter().enumerate().filter(|(_, skipped)| **skipped);
        let skipped = Vec::from_iter(skipped.map(|(block, _)| block));
        let mut parts = vec![format!("{name} {place:?}")];
        if !skipped.is_empty() {
            let (count, all) = (skipped.len(), self.skipped.len());
            parts.push(format!("skipping {count} of {all} row groups: {skipped:?}"));
        }
        let name_of = |filter: &KeyFilter| self.source.schema().field(filter.column).name();
        parts.extend(self.key_filters.iter().map(|it| format!("by the keys of `{}`", name_of(it))));
        parts.extend(self.conditions.iter().map(|it| format!("where {}", it.test.source())));
        parts.join(", ")
    }

    fn reads(&self, _: usize, _: &[usize]) -> Vec<usize> {
        Vec::new()
    }
}
