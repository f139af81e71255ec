//! The index: a column by which the rows are sorted, with the values at which partitions meet.

use std::ops::{Bound, RangeBounds};
use std::sync::Arc;

use arrow::array::ArrayRef;
use arrow::util::display::array_value_to_string;
use shardframe_kernels::as_ipc::AsIpc;
use shardframe_kernels::{SortKey, concat};

use crate::logical::{Divisions, Index, Properties};
use crate::schema::Columns;
use crate::spill::whole;
use crate::{DataFrame, Error, Literal, Result};

impl DataFrame {
    /// The name of the index, if there is one. It is also a column like any other.
    pub fn index(&self) -> Option<&str> {
        Some(self.schema().field(self.plan.index.as_ref()?.column).name())
    }

    /// If there is an index, one more value than there are partitions.
    ///
    /// A partition holds the keys from its own division up to the next. The last one also holds
    /// the last division, and the nulls. A frame without any key has two nulls.
    pub fn divisions(&self) -> Option<&ArrayRef> {
        Some(&self.plan.index.as_ref()?.divisions.values)
    }

    pub(crate) fn need_index(&self, operation: &str) -> Result<&Index> {
        let message = || format!("{operation} needs an index; call set_index first");
        self.plan.index.as_ref().ok_or_else(|| Error::InvalidArgument(message()))
    }

    /// Sorts by a column, and makes it the index. It reads that column now, to choose divisions.
    ///
    /// One key never spans two partitions, so there may be fewer of them afterwards.
    pub fn set_index(&self, column: &str) -> Result<Self> {
        if self.index() == Some(column) {
            return Ok(self.clone());
        }
        let column = Columns::of(self.schema()).find(column)?.0;
        let divisions = self.plan.find_divisions(column, self.npartitions(), &self.settings)?;
        Ok(self.with(self.plan.sort_into(Index { column, divisions: Arc::new(divisions) })))
    }

    /// The same with divisions of your own, so nothing is read now. A key outside them is an error.
    pub fn set_index_with(
        &self,
        column: &str,
        divisions: impl IntoIterator<Item = impl Into<Literal>>,
    ) -> Result<Self> {
        let (column, field) = Columns::of(self.schema()).find(column)?;
        let divisions = Arc::new(divisions_of(&Divisions::empty(field)?, divisions)?);
        Ok(self.with(self.plan.sort_into(Index { column, divisions })))
    }

    /// Makes a column the index by which the rows are already sorted, with nulls last.
    ///
    /// It reads that column now, and fails if the claim is false. There is no shuffle: only the
    /// rows of a key that spans partitions move, to the last of them.
    pub fn set_index_sorted(&self, name: &str) -> Result<Self> {
        let (column, field) = Columns::of(self.schema()).find(name)?;
        let empty = Arc::new(Divisions::empty(field)?);
        let shared = (empty.clone(), AsIpc(Arc::new(self.schema().project(&[column])?)));
        let (task, all) = (("check_sorted", &*self.settings), 0..self.npartitions());
        let surveys =
            self.plan.survey(task, (&[column], all), shared, |(like, schema), _, rows| {
                Ok(Survey::of(whole(&schema.0, &rows)?.column(0), like)?)
            })?;

        let (mut starts, mut spans, mut largest) = (Vec::new(), Vec::new(), None);
        let mut latest = SortKey::new();
        for (partition, survey) in surveys.into_iter().enumerate() {
            let Some(Survey { first, last, last_value, first_text, descent }) = survey else {
                spans.push(None);
                continue;
            };
            if let Some((row, value)) = (first < latest).then_some((0, first_text)).or(descent) {
                return Err(Error::InvalidArgument(format!(
                    "`{name}` is not sorted: {value} in row {row} of partition {partition} comes \
                     after a larger value or a null; use set_index, which sorts"
                )));
            }
            (largest, latest) = (last_value.or(largest), last.clone());
            starts.push(first.clone());
            spans.push(Some((first, Bound::Included(last))));
        }
        let divisions = Arc::new(empty.of_starts(starts, largest)?);
        Ok(self.with(self.plan.cut_at(Index { column, divisions }, &spans)))
    }

    /// Forgets the index and the divisions. The column and the order of the rows stay.
    pub fn reset_index(&self) -> Self {
        let same = self.plan.keep(0..self.plan.width());
        self.with(same.with_properties(Properties { index: None, ..(*same).clone() }))
    }

    /// The rows whose index lies in a range, from only the partitions that can hold any.
    ///
    /// Text is read as a time where the index is one, as in `loc("2000-01-05".."2000-01-07")`.
    pub fn loc<T: Into<Literal> + Clone>(&self, range: impl RangeBounds<T>) -> Result<Self> {
        let index = self.need_index("loc")?;
        let key = |value: &T| {
            let value = value_of(&index.divisions, &value.clone().into())?;
            index.divisions.key_at(&value, 0)
        };
        let convert = |bound: Bound<&T>| {
            Ok::<_, Error>(match bound {
                Bound::Included(value) => Bound::Included(key(value)?),
                Bound::Excluded(value) => Bound::Excluded(key(value)?),
                Bound::Unbounded => Bound::Unbounded,
            })
        };
        let bounds = (convert(range.start_bound())?, convert(range.end_bound())?);
        Ok(self.with(self.plan.loc(index, bounds)?))
    }
}

fn value_of(like: &Divisions, value: &Literal) -> Result<ArrayRef> {
    let data_type = like.values.data_type();
    value.to_type(data_type)?.filter(|value| value.null_count() == 0).ok_or_else(|| {
        Error::WrongType(format!("{value} is not a value of the index, which is {data_type}"))
    })
}

pub(super) fn divisions_of(
    like: &Divisions,
    values: impl IntoIterator<Item = impl Into<Literal>>,
) -> Result<Divisions> {
    let values = values.into_iter().map(|value| value_of(like, &value.into()));
    let values = values.collect::<Result<Vec<_>>>()?;
    like.of_values(&concat(like.values.data_type(), values.iter().map(AsRef::as_ref))?)
}

/// What one partition's keys show.
#[derive(serde::Serialize, serde::Deserialize)]
struct Survey {
    first: SortKey,
    first_text: String,
    last: SortKey,
    /// The last key that is not null.
    last_value: Option<SortKey>,
    /// The first row that is out of order, and its value.
    descent: Option<(usize, String)>,
}

impl Survey {
    fn of(keys: &ArrayRef, like: &Divisions) -> Result<Option<Self>> {
        let Some(last) = keys.len().checked_sub(1) else { return Ok(None) };
        let text = |row| array_value_to_string(keys, row).unwrap_or_default();
        let descent =
            like.order.first_unsorted(std::slice::from_ref(keys)).map_err(Error::from_kernel)?;
        let last_value =
            last.checked_sub(keys.logical_null_count()).map(|row| like.key_at(keys, row));
        Ok(Some(Self {
            first: like.key_at(keys, 0)?,
            first_text: text(0),
            last: like.key_at(keys, last)?,
            last_value: last_value.transpose()?,
            descent: descent.map(|row| (row, text(row))),
        }))
    }
}
