//! The states of each reduction.

use ndarray::ArrayView1;
use serde::{Deserialize, Serialize};

use super::Reduction;
use crate::Element;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Sum;

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Mean;

/// Several running totals, since each addition would otherwise wait for the one before.
fn total_of<T: Element>(lane: ArrayView1<T>) -> T::Total {
    let add = |total: T::Total, &value: &T| total + value.into();
    let Some(values) = lane.as_slice_memory_order() else {
        return lane.fold(Default::default(), add);
    };
    let ((runs, rest), mut totals) = (values.as_chunks::<8>(), [T::Total::default(); 8]);
    for run in runs {
        totals = std::array::from_fn(|at| add(totals[at], &run[at]));
    }
    totals.into_iter().fold(rest.iter().fold(Default::default(), add), |all, next| all + next)
}

macro_rules! totals {
    ($($kind:ty: $output:ty, |$total:ident, $count:pat_param| $finish:expr;)*) => {$(
        impl<T: Element> Reduction<T> for $kind {
            type State = T::Total;
            type Output = $output;

            fn empty() -> T::Total {
                T::Total::default()
            }

            fn add(total: T::Total, value: T) -> T::Total {
                total + value.into()
            }

            fn merge(left: T::Total, right: T::Total) -> T::Total {
                left + right
            }

            fn finish(self, $total: T::Total, $count: usize) -> Option<$output> {
                $finish
            }

            fn of_lane(lane: ArrayView1<T>) -> T::Total {
                total_of(lane)
            }
        }
    )*};
}

totals! {
    Sum: T::Sum, |total, _| T::narrow(total);
    Mean: f64, |total, count| Some(T::total_to_f64(total) / count as f64);
}

macro_rules! extremes {
    ($($kind:ident: $empty:ident, $beats:ident;)*) => {$(
        /// NaN wins, as in NumPy.
        #[derive(Clone, Copy, Serialize, Deserialize)]
        pub(super) struct $kind;

        impl<T: Element> Reduction<T> for $kind {
            type State = T;
            type Output = T;
            const ALLOWS_EMPTY: bool = false;

            fn empty() -> T {
                T::$empty
            }

            fn add(best: T, value: T) -> T {
                if value.$beats(&best) || value.partial_cmp(&value).is_none() { value } else { best }
            }

            fn merge(left: T, right: T) -> T {
                Self::add(left, right)
            }

            fn finish(self, best: T, _: usize) -> Option<T> {
                Some(best)
            }
        }
    )*};
}

extremes! {
    Min: HIGHEST, lt;
    Max: LOWEST, gt;
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Variance {
    pub is_root: bool,
}

/// The count, the mean and the sum of squared deviations. Merging these loses no precision to a
/// large mean, as a sum of squares would.
type Moments = [f64; 3];

fn both(left: Moments, right: Moments) -> Moments {
    let ([ours, mean, squares], [theirs, their_mean, their_squares]) = (left, right);
    if ours == 0.0 || theirs == 0.0 {
        return if ours == 0.0 { right } else { left };
    }
    let (count, distance) = (ours + theirs, their_mean - mean);
    let step = distance * theirs / count;
    [count, mean + step, squares + their_squares + distance * step * ours]
}

impl<T: Element> Reduction<T> for Variance {
    type State = Moments;
    type Output = f64;

    fn empty() -> Moments {
        Moments::default()
    }

    fn add(state: Moments, value: T) -> Moments {
        let mean = value.to_f64();
        // Times zero, so that a NaN or an infinity makes a NaN even when it is alone.
        both(state, [1.0, mean, (mean * 0.0).abs()])
    }

    fn merge(left: Moments, right: Moments) -> Moments {
        both(left, right)
    }

    fn finish(self, [count, _, squares]: Moments, _: usize) -> Option<f64> {
        let variance = squares / count;
        Some(if self.is_root { variance.sqrt() } else { variance })
    }
}
