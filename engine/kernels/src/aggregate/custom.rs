//! A user's own aggregate.

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, Float64Array};
use arrow::datatypes::Float64Type;

use super::{Accumulator, pairs, same_type, values};
use crate::keys::{Group, NO_GROUP};

/// The state of an aggregate of your own, for one group.
///
/// Values come as floats, without nulls, and in the frame's order. A group's rows may be split
/// among several states, which are then merged in that order too.
pub trait Reducer: Clone + Send + Sync + 'static {
    /// Takes in the next value.
    fn add(&mut self, value: f64);

    /// Takes in the state of later rows, which may have had no values.
    fn merge(&mut self, later: &Self);

    /// The result, or `None` for null.
    fn finish(&self) -> Option<f64>;
}

/// A [`Reducer`] whose type is forgotten.
#[derive(Clone)]
pub struct Custom(pub(super) Arc<dyn Fn() -> Box<dyn Accumulator> + Send + Sync>);

impl Custom {
    /// Each group starts from a clone of `empty`.
    pub fn new(empty: impl Reducer) -> Self {
        Self(Arc::new(move || Box::new(States { empty: empty.clone(), groups: Vec::new() })))
    }
}

impl fmt::Debug for Custom {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Custom")
    }
}

struct States<R> {
    empty: R,
    groups: Vec<R>,
}

impl<R: Reducer> Accumulator for States<R> {
    fn grow(&mut self, end: usize) {
        self.groups.resize(end, self.empty.clone());
    }

    fn update(&mut self, groups: &[Group], inputs: &[ArrayRef], rows: Range<usize>) {
        for (&group, &value) in groups.iter().zip(values::<Float64Type>(&inputs[0], rows)) {
            if group != NO_GROUP {
                self.groups[group as usize].add(value);
            }
        }
    }

    fn merge(&mut self, into: &[Group], other: &dyn Accumulator, from: &[Group]) {
        let other = same_type::<Self>(other);
        pairs(into, from).for_each(|(into, from)| self.groups[into].merge(&other.groups[from]));
    }

    fn finish(self: Box<Self>, counts: &[u64]) -> Option<ArrayRef> {
        Some(Arc::new(Float64Array::from_iter(self.groups[1..=counts.len()].iter().map(R::finish))))
    }
}
