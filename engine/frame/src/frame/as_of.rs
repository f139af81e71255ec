//! Joins each row with the nearest earlier or later row of another frame.
//!
//! The rows of both frames are put into one, and each group is sorted by time. One pass then finds
//! every left row's match, and the matches go back to where their rows stood.

use super::merge::{SUFFIX, names};
use crate::logical::{Kernel, Task};
use crate::schema::{self, Columns};
use crate::{DataFrame, Error, Expr, Result, col, lit};

/// An as-of join, for [`DataFrame::merge_asof`].
#[derive(Clone, Debug)]
#[must_use]
pub struct AsOf {
    /// For the left frame, and for the right.
    on: [String; 2],
    by: [Vec<String>; 2],
    is_forward: bool,
    suffix: String,
}

impl AsOf {
    /// Matches the last right row whose `on` is not after the left row's. It is a time, or anything
    /// else that can be sorted.
    pub fn new(on: &str) -> Self {
        let (on, by) = ([on, on].map(String::from), Default::default());
        Self { on, by, is_forward: false, suffix: SUFFIX.to_owned() }
    }

    /// Only among the rows with the same keys.
    pub fn by(self, keys: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        let keys = names(keys);
        Self { by: [keys.clone(), keys], ..self }
    }

    /// `on` has another name in the right frame. The result then has both.
    pub fn right_on(mut self, on: &str) -> Self {
        on.clone_into(&mut self.on[1]);
        self
    }

    /// The same for the keys of [`by`](Self::by), which comes first.
    pub fn right_by(mut self, keys: impl IntoIterator<Item = impl AsRef<str>>) -> Self {
        self.by[1] = names(keys);
        self
    }

    /// Matches the first right row that is not before the left row instead.
    pub fn forward(self) -> Self {
        Self { is_forward: true, ..self }
    }

    /// What a right column's name gains if the left frame has it too. By default `_right`.
    pub fn suffix(self, suffix: impl Into<String>) -> Self {
        Self { suffix: suffix.into(), ..self }
    }

    /// The keys of a side, and then its time.
    fn columns(&self, side: usize) -> Vec<&String> {
        self.by[side].iter().chain([&self.on[side]]).collect()
    }
}

impl DataFrame {
    /// Each row as it stands, with the columns of its match in `right`, or with nulls.
    ///
    /// Neither frame need be sorted. A null key or time matches nothing.
    pub fn merge_asof(&self, right: &Self, as_of: &AsOf) -> Result<Self> {
        let [ours, theirs] = [0, 1].map(|side| as_of.columns(side));
        if ours.len() != theirs.len() {
            let message = "merge_asof needs as many keys on each side".to_owned();
            return Err(Error::InvalidArgument(message));
        }
        let pairs = || ours.iter().zip(&theirs);
        let own = Columns::of(self.schema());
        let is_merged = |name: &str| pairs().any(|(a, b)| a == b && *b == name);
        let added = Vec::from_iter(
            right.columns().into_iter().filter(|name| !is_merged(name)).map(|name| {
                let suffix = if own.position(name).is_some() { as_of.suffix.as_str() } else { "" };
                (name, format!("{name}{suffix}"))
            }),
        );

        // With a key of its own, a join without keys is one group.
        let all = schema::unused_name(self.schema(), "all");
        let constant = || std::iter::once(lit(0).alias(&all));
        let left = self.select(constant().chain(ours.iter().map(|&name| col(name))))?;
        let left = left.with(left.plan.tagged());
        let keys = constant().chain(pairs().map(|(&a, &b)| col(b).alias(a)));
        let payload = added.iter().map(|(name, new)| col(*name).alias(new));
        let candidates =
            right.drop_nulls(&theirs)?.select(Vec::<Expr>::from_iter(keys.chain(payload)))?;
        // The sort keeps this order for equal times, so that they match.
        let both = Self::concat(if as_of.is_forward {
            [&left, &candidates]
        } else {
            [&candidates, &left]
        })?;
        let names = left.columns().into_iter().chain(added.iter().map(|(_, new)| new.as_str()));
        let both = both.select(names)?;

        let (time, tag) = (ours.len(), ours.len() + 1);
        let task = Task {
            keys: (usize::from(time > 1)..time).collect(),
            ordering: Some(both.plan.ordering(&[(time, false)])?),
            kernel: Kernel::AsOf { is_forward: as_of.is_forward },
            operands: vec![tag, time],
            copied: (tag + 1..both.plan.width()).collect(),
        };
        let matches =
            both.plan.per_group(task, vec![both.schema().field(tag).clone()], self.split())?;
        let matches = matches.restored(added.len(), self.npartitions())?;
        let mut joined = self.plan.clone();
        for (at, (_, name)) in added.iter().enumerate() {
            joined = joined.zip(&matches.keep([at]), name, false);
        }
        schema::distinct(joined.schema.fields().clone(), "rename one, or choose another suffix")?;
        Ok(Self::combined([self, right].into_iter(), joined))
    }
}
