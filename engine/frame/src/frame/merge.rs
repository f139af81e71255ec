//! Joins.

use crate::plan::JoinSpec;
use crate::schema::Columns;
use crate::{DataFrame, Error, How, Result, Strategy};

/// A join in full, for [`DataFrame::merge_with`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Merge {
    how: How,
    keys: [Vec<String>; 2],
    suffix: String,
    strategy: Strategy,
}

fn names(names: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    names.into_iter().map(|name| name.as_ref().to_owned()).collect()
}

impl Merge {
    /// On columns that have these names in both frames.
    pub fn new(on: impl IntoIterator<Item = impl AsRef<str>>, how: How) -> Self {
        let on = names(on);
        Self { how, keys: [on.clone(), on], suffix: "_right".to_owned(), strategy: Strategy::Auto }
    }

    /// The keys have other names in the right frame. The result then has both.
    pub fn right_on(mut self, keys: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.keys[1] = names(keys);
        self
    }

    /// What a right column's name gains if the left frame has it too. By default `_right`.
    pub fn suffix(self, suffix: impl Into<String>) -> Self {
        Self { suffix: suffix.into(), ..self }
    }

    /// Overrules the choice of how the rows meet.
    pub fn strategy(self, strategy: Strategy) -> Self {
        Self { strategy, ..self }
    }
}

impl DataFrame {
    /// Joins with another frame on columns that both have.
    ///
    /// The result has the left columns, then the right ones without the keys. A null key matches
    /// nothing, and NaN matches NaN. Rows come in no particular order, but the same on each run.
    pub fn merge(
        &self,
        right: &Self,
        on: impl IntoIterator<Item = impl AsRef<str>>,
        how: How,
    ) -> Result<Self> {
        self.merge_with(right, &Merge::new(on, how))
    }

    /// Joins with keys of different names, another suffix, or a strategy of your choice.
    pub fn merge_with(&self, right: &Self, merge: &Merge) -> Result<Self> {
        let Merge { how, keys: [ours, theirs], suffix, strategy } = merge;
        if ours.is_empty() || ours.len() != theirs.len() {
            let (ours, theirs) = (ours.len(), theirs.len());
            let message = format!("merge needs as many keys on each side, not {ours} and {theirs}");
            return Err(Error::InvalidArgument(format!("{message}, and at least one")));
        }
        let keys = [
            Columns::of(self.schema()).positions(ours)?,
            Columns::of(right.schema()).positions(theirs)?,
        ];
        let spec = JoinSpec { how: *how, keys, suffix, strategy: *strategy, nulls_equal: false };
        Ok(Self::combined([self, right].into_iter(), self.plan.join(&right.plan, spec)?))
    }

    /// Joins two frames on their indexes, along their divisions.
    pub fn join(&self, right: &Self, how: How) -> Result<Self> {
        self.need_index("join")?;
        right.need_index("join")?;
        self.merge_with(right, &Merge::new(self.index(), how).right_on(right.index()))
    }
}
