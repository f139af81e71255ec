//! Groups by periods of time.

use std::sync::Arc;
use std::time::Duration;

use crate::expr::Program;
use crate::logical::Index;
use crate::schema::Columns;
use crate::{Aggregate, DataFrame, GroupBy, Result, col};

/// A frame whose rows are grouped by periods of its index.
#[derive(Clone)]
#[must_use]
pub struct Resample {
    groups: GroupBy,
    index: Index,
}

impl DataFrame {
    /// Groups by periods of the index, which start as [`truncate`](crate::Expr::truncate) says.
    pub fn resample(&self, every: Duration) -> Result<Resample> {
        let Index { column, divisions } = self.need_index("resample")?;
        let name = self.schema().field(*column).name();
        let period = col(name).truncate(every);
        let starts = Program::new(period.clone(), &Columns::of(self.schema()))?
            .evaluate(divisions.values.len(), |_| divisions.values.clone())
            .map_err(|error| crate::Error::InvalidArgument(error.to_string()))?;
        let mut starts = divisions.encode(&starts)?;
        let largest = starts.pop();
        let index = Index { column: 0, divisions: Arc::new(divisions.of_starts(starts, largest)?) };
        Ok(Resample { groups: self.assign(name, period)?.group_by([name])?, index })
    }
}

impl Resample {
    /// One row for each period that has any, in order, with its start as the index.
    pub fn agg(&self, aggregates: impl IntoIterator<Item = Aggregate>) -> Result<DataFrame> {
        let periods = self.groups.agg(aggregates)?;
        Ok(periods.with(periods.plan.sort_into(self.index.clone())))
    }
}
