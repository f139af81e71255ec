//! Columns of text that are stored as codes.

use std::sync::Arc;

use arrow::array::{ArrayRef, StringArray};
use arrow::compute::{filter, is_not_null};
use arrow::datatypes::{DataType, Field};
use shardframe_kernels::{
    self as kernels, Domain, Keep, KeyLayout, SortOrder, categorical, is_text, plain, plain_type,
};

use crate::logical::Properties;
use crate::schema::Columns;
use crate::spill::pieces_of;
use crate::{DataFrame, Error, Result};

/// The distinct values of a column that have been seen so far, without null.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Distinct {
    #[serde(with = "shardframe_kernels::as_ipc")]
    field: Field,
    #[serde(with = "shardframe_kernels::as_ipc")]
    seen: Vec<ArrayRef>,
}

impl Distinct {
    pub fn new(values: &DataType) -> Self {
        Self { field: Field::new("", plain_type(values).clone(), true), seen: Vec::new() }
    }

    pub fn add(&mut self, column: &ArrayRef) -> kernels::Result<()> {
        let (column, layout) = (plain(column)?, KeyLayout::new([(&self.field, &Domain::Unknown)])?);
        let rows = kernels::distinct_rows(&layout, std::slice::from_ref(&column), Keep::First)?;
        let values = kernels::cast(&kernels::gather(&column, &rows)?, self.field.data_type())?;
        self.seen.push(kernels::compacted(&filter(&values, &is_not_null(&values)?)?));
        Ok(())
    }

    /// All that any of `parts` has seen, in order.
    pub fn sorted<'a>(mut self, parts: impl Iterator<Item = &'a Self>) -> Result<ArrayRef> {
        let all = parts.flat_map(|part| &part.seen).map(AsRef::as_ref);
        self.add(&kernels::concat(self.field.data_type(), all)?).map_err(Error::from_kernel)?;
        let order = SortOrder::new([(&self.field, false)]).and_then(|order| order.sort(&self.seen));
        Ok(kernels::gather(&self.seen[0], &order.map_err(Error::from_kernel)?)?)
    }
}

impl DataFrame {
    /// The categories of a column, if it is categorical and they are known.
    ///
    /// They are known when every partition has the same dictionary. Categories compare, group and
    /// join by value either way, but known ones are faster keys.
    pub fn categories(&self, column: &str) -> Result<Option<&ArrayRef>> {
        Ok(match &self.plan.domains[Columns::of(self.schema()).find(column)?.0] {
            Domain::Categories { values, .. } => Some(values),
            _ => None,
        })
    }

    /// Makes columns of text categorical, with known categories in order. It reads them now.
    pub fn categorize(&self, columns: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let mut columns = Columns::of(self.schema()).positions(columns)?;
        columns.sort_unstable();
        columns.dedup();
        columns.iter().try_for_each(|&column| self.need_text(column))?;
        let empty = vec![Distinct::new(&DataType::Utf8); columns.len()];
        let (task, all) = (("categorize", &*self.settings), 0..self.npartitions());
        let found = self.plan.survey(task, (&columns, all), empty.clone(), |empty, _, rows| {
            let mut found = empty.clone();
            for piece in pieces_of(&rows)? {
                let batch = piece.read()?;
                found.iter_mut().zip(batch.columns()).try_for_each(|(all, new)| all.add(new))?;
            }
            Ok(found)
        })?;
        let mut frame = self.clone();
        for (at, (column, empty)) in columns.into_iter().zip(empty).enumerate() {
            frame =
                frame.with_categories(column, empty.sorted(found.iter().map(|part| &part[at]))?)?;
        }
        Ok(frame)
    }

    /// The same with categories of your own, so nothing is read now. Another value is an error.
    pub fn set_categories(
        &self,
        column: &str,
        categories: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self> {
        let column = Columns::of(self.schema()).find(column)?.0;
        self.need_text(column)?;
        let categories: ArrayRef =
            Arc::new(StringArray::from_iter(categories.into_iter().map(Some)));
        let mut distinct = Distinct::new(&DataType::Utf8);
        distinct.add(&categories).map_err(Error::from_kernel)?;
        self.with_categories(column, distinct.seen.remove(0))
    }

    fn need_text(&self, column: usize) -> Result<()> {
        let field = self.schema().field(column);
        if is_text(field.data_type()) {
            return Ok(());
        }
        let (name, data_type) = (field.name(), field.data_type());
        Err(Error::WrongType(format!("only text can be categorical, and `{name}` is {data_type}")))
    }

    fn with_categories(&self, column: usize, values: ArrayRef) -> Result<Self> {
        let plan = self.cast([(self.schema().field(column).name().as_str(), categorical())])?.plan;
        let mut domains = plan.domains.to_vec();
        domains[column] = Domain::Categories { values, nulls: true };
        // Categories are ordered by value, so an index stays one, in their layout of text.
        let mut index = self.plan.index.clone();
        if let Some(index) = index.as_mut().filter(|index| index.column == column) {
            index.divisions = Arc::new(index.divisions.for_field(plan.schema.field(column))?);
        }
        Ok(self.with(plan.with_properties(Properties {
            domains: domains.into(),
            index,
            ..Properties::clone(&plan)
        })))
    }
}
