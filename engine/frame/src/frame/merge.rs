//! Joins.

use crate::logical::{JoinSpec, Properties};
use crate::schema::Columns;
use crate::{DataFrame, Error, Expr, How, Result, Strategy};

pub(super) const SUFFIX: &str = "_right";

/// A join in full, for [`DataFrame::merge_with`].
#[derive(Clone, Debug)]
#[must_use]
pub struct Merge {
    pub(super) how: How,
    pub(super) keys: [Vec<String>; 2],
    pub(super) suffix: String,
    pub(super) strategy: Strategy,
    pub(super) condition: Option<Expr>,
}

pub(super) fn names(names: impl IntoIterator<Item = impl AsRef<str>>) -> Vec<String> {
    names.into_iter().map(|name| name.as_ref().to_owned()).collect()
}

impl Merge {
    /// On columns that have these names in both frames.
    pub fn new(on: impl IntoIterator<Item = impl AsRef<str>>, how: How) -> Self {
        let on = names(on);
        let (keys, suffix) = ([on.clone(), on], SUFFIX.to_owned());
        Self { how, keys, suffix, strategy: Strategy::Auto, condition: None }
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

    /// Two rows match only if this is true as well. It names columns as an inner join's result does.
    ///
    /// Unlike a filter after the join, it decides which rows count as unmatched.
    pub fn condition(self, condition: impl Into<Expr>) -> Self {
        Self { condition: Some(condition.into()), ..self }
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
        let Merge { how, keys: [ours, theirs], suffix, strategy, condition } = merge;
        if ours.is_empty() || ours.len() != theirs.len() {
            let (ours, theirs) = (ours.len(), theirs.len());
            let message = format!("merge needs as many keys on each side, not {ours} and {theirs}");
            return Err(Error::InvalidArgument(format!("{message}, and at least one")));
        }
        let keys = [
            Columns::of(self.schema()).positions(ours)?,
            Columns::of(right.schema()).positions(theirs)?,
        ];
        if let Some(condition) = condition {
            return self.merge_where(right, &Merge { condition: None, ..merge.clone() }, condition);
        }
        let spec = JoinSpec { how: *how, keys, suffix, strategy: *strategy, nulls_equal: false };
        Ok(Self::combined([self, right].into_iter(), self.plan.join(&right.plan, spec)?))
    }

    /// Each row of this frame beside each row of the other.
    pub fn cross_join(&self, right: &Self) -> Result<Self> {
        let key = crate::schema::name_unused_in(&[self.schema(), right.schema()], "all");
        // A shuffle would send all rows to one task.
        let merge = Merge::new([&key], How::Inner).strategy(Strategy::Broadcast);
        let pairs =
            self.assign(&key, 0)?.merge_with(&right.assign(&key, 0)?, &merge)?.drop([key])?;
        let rows = self.plan.rows.saturating_mul(right.plan.rows);
        Ok(pairs.with(
            pairs.plan.with_properties(Properties { rows, ..Properties::clone(&pairs.plan) }),
        ))
    }

    /// Joins two frames on their indexes, along their divisions.
    pub fn join(&self, right: &Self, how: How) -> Result<Self> {
        self.need_index("join")?;
        right.need_index("join")?;
        self.merge_with(right, &Merge::new(self.index(), how).right_on(right.index()))
    }
}
