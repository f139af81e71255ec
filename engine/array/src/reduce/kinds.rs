//! The states of each reduction.

use ndarray::ArrayView1;

use super::Reduction;
use crate::Element;

#[derive(Clone, Copy)]
pub(super) struct Sum;

#[derive(Clone, Copy)]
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
        #[derive(Clone, Copy)]
        pub(super) struct $kind;

        impl<T: Element> Reduction<T> for $kind {
            type State = T;
            type Output = T;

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

#[derive(Clone, Copy)]
pub(super) struct Variance {
    pub is_root: bool,
}

/// Merging these loses no precision to a large mean, as a sum of squares would.
#[derive(Clone, Copy, Default)]
pub(super) struct Moments {
    count: f64,
    mean: f64,
    squared_deviations: f64,
}

impl Moments {
    fn and(self, other: Self) -> Self {
        if self.count == 0.0 || other.count == 0.0 {
            return if self.count == 0.0 { other } else { self };
        }
        let (count, distance) = (self.count + other.count, other.mean - self.mean);
        let step = distance * other.count / count;
        let own = self.squared_deviations + other.squared_deviations;
        Self {
            count,
            mean: self.mean + step,
            squared_deviations: own + distance * step * self.count,
        }
    }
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
        state.and(Moments { count: 1.0, mean, squared_deviations: (mean * 0.0).abs() })
    }

    fn merge(left: Moments, right: Moments) -> Moments {
        left.and(right)
    }

    fn finish(self, state: Moments, _: usize) -> Option<f64> {
        let variance = state.squared_deviations / state.count;
        Some(if self.is_root { variance.sqrt() } else { variance })
    }
}
