//! Turns lists and columns into rows.

use std::collections::BTreeSet;

use crate::schema::Columns;
use crate::{DataFrame, Error, Result, col, lit};

impl DataFrame {
    /// A row for each element of a list, with the other columns repeated. A list that is empty or null
    /// gives one row with a null.
    pub fn explode(&self, column: &str) -> Result<Self> {
        Ok(self.with(self.plan.explode(Columns::of(self.schema()).find(column)?.0)?))
    }

    /// A row for each of these `columns` and each row, one column after the other. It has the `keys`,
    /// the column's name as `variable`, and its `value`.
    ///
    /// Types that differ meet as in [`concat`](Self::concat).
    pub fn unpivot(
        &self,
        keys: impl IntoIterator<Item = impl AsRef<str>>,
        columns: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Self> {
        let keys = Vec::from_iter(keys.into_iter().map(|key| col(key.as_ref())));
        let rows_of = |name: &str| {
            let own = [lit(name).alias("variable"), col(name).alias("value")];
            self.select(keys.iter().cloned().chain(own))
        };
        let parts =
            columns.into_iter().map(|name| rows_of(name.as_ref())).collect::<Result<Vec<_>>>()?;
        if parts.is_empty() {
            return Err(Error::InvalidArgument("unpivot needs a column".to_owned()));
        }
        Self::concat(&parts).map_err(|error| match error {
            Error::WrongType(_) => {
                let types = parts
                    .iter()
                    .map(|part| part.schema().field(keys.len() + 1).data_type().to_string());
                let types = crate::error::listing(&Vec::from_iter(BTreeSet::from_iter(types)));
                Error::WrongType(format!(
                    "unpivot finds no type for columns of {types}; cast some first"
                ))
            }
            other => other,
        })
    }
}
