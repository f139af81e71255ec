//! Sum and mean.

use std::ops::Range;
use std::sync::Arc;

use arrow::array::{ArrayRef, Decimal128Array};
use arrow::datatypes::{
    ArrowPrimitiveType, DataType, Decimal128Type, DecimalType, Float64Type, Int32Type, Int64Type,
    UInt64Type,
};

use super::summary::{loaded_numbers, saved_numbers};
use super::{Accumulator, pairs, results, same_type, values};
use crate::keys::{Group, NO_GROUP};
use crate::prefetch::stream_with;

/// A type that can be summed. Integer totals are exact and wider than their terms, so whether a
/// sum overflows does not depend on the order of its terms.
pub(super) trait Summable: ArrowPrimitiveType {
    type Total: Total + From<Self::Native>;
}

impl Summable for Int32Type {
    type Total = i64;
}

impl Summable for Int64Type {
    type Total = i128;
}

impl Summable for UInt64Type {
    type Total = i128;
}

impl Summable for Decimal128Type {
    type Total = i128;
}

impl Summable for Float64Type {
    type Total = f64;
}

pub(super) trait Total: bytemuck::Pod + Default + Send + Sync {
    /// The sum, and whether it overflowed.
    fn plus(self, other: Self) -> (Self, bool);
    fn to_float(self) -> f64;
    fn to_integer(self) -> i128;
}

macro_rules! impl_total {
    ($total:ty, $plus:expr) => {
        impl Total for $total {
            #[inline]
            fn plus(self, other: Self) -> (Self, bool) {
                $plus(self, other)
            }

            fn to_float(self) -> f64 {
                self as f64
            }

            fn to_integer(self) -> i128 {
                self as i128
            }
        }
    };
}
impl_total!(i64, i64::overflowing_add);
impl_total!(i128, i128::overflowing_add);
impl_total!(f64, |a, b| (a + b, false));

pub(super) struct Sum<T: Summable> {
    totals: Vec<T::Total>,
    /// The type of the sum, or `None` for the mean.
    output: Option<DataType>,
    /// The digits after the point, of a mean's terms.
    scale: i8,
    overflowed: bool,
}

impl<T: Summable> Sum<T> {
    pub fn mean(scale: i8) -> Self {
        Self { totals: Vec::new(), output: None, scale, overflowed: false }
    }

    pub fn total(output: &DataType) -> Self {
        Self { output: Some(output.clone()), ..Self::mean(0) }
    }
}

#[inline(always)]
fn add<T: Total>(
    (totals, any_overflow): (&mut [T], &mut bool),
    terms: impl Iterator<Item = (usize, T)>,
) {
    for (group, term) in terms {
        let (total, overflowed) = totals[group].plus(term);
        totals[group] = total;
        if overflowed {
            std::hint::cold_path();
            *any_overflow |= group != NO_GROUP as usize;
        }
    }
}

impl<T: Summable> Accumulator for Sum<T> {
    fn grow(&mut self, end: usize) {
        self.totals.resize(end, T::Total::default());
    }

    fn update(&mut self, groups: &[Group], inputs: &[ArrayRef], rows: Range<usize>) {
        let (totals, overflowed) = (self.totals.as_mut_slice(), &mut self.overflowed);
        stream_with(
            groups,
            values::<T>(&inputs[0], rows),
            #[inline(always)]
            |groups, values| {
                let terms = groups
                    .iter()
                    .zip(values)
                    .map(|(&group, &value)| (group as usize, value.into()));
                add((totals, overflowed), terms);
            },
        );
    }

    fn merge(&mut self, into: &[Group], other: &dyn Accumulator, from: &[Group]) {
        let other = same_type::<Self>(other);
        self.overflowed |= other.overflowed;
        let terms = pairs(into, from).map(|(into, from)| (into, other.totals[from]));
        add((&mut self.totals, &mut self.overflowed), terms);
    }

    fn finish(self: Box<Self>, counts: &[u64]) -> Option<ArrayRef> {
        if self.overflowed {
            return None;
        }
        let totals = self.totals[1..=counts.len()].iter();
        match self.output {
            None => {
                let unit = 10_f64.powi(self.scale.into());
                let means =
                    totals.zip(counts).map(|(total, &n)| total.to_float() / (n as f64 * unit));
                results::<Float64Type>(means.collect(), counts, 1)
            }
            Some(DataType::Int64) => results::<Int64Type>(narrowed(totals)?, counts, 0),
            Some(DataType::UInt64) => results::<UInt64Type>(narrowed(totals)?, counts, 0),
            Some(decimal @ DataType::Decimal128(..)) => {
                let sums =
                    Decimal128Array::from(narrowed::<_, i128>(totals)?).with_data_type(decimal);
                sums.validate_decimal_precision(Decimal128Type::MAX_PRECISION).ok()?;
                Some(Arc::new(sums))
            }
            Some(_) => results::<Float64Type>(totals.map(|t| t.to_float()).collect(), counts, 0),
        }
    }

    fn save(&self, groups: &[Group]) -> Option<ArrayRef> {
        saved_numbers(groups, 1, |group| [self.totals[group]]).filter(|_| !self.overflowed)
    }

    fn load(&mut self, saved: &ArrayRef) {
        self.totals = loaded_numbers(saved);
    }
}

fn narrowed<T: Total, N: TryFrom<i128>>(totals: std::slice::Iter<'_, T>) -> Option<Vec<N>> {
    totals.map(|total| total.to_integer().try_into().ok()).collect()
}
