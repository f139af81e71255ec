use std::fmt::{Debug, Display};

use ndarray::LinalgScalar;

/// What an array holds: `f32`, `f64`, `i32` or `i64`.
pub trait Element: sealed::Arithmetic + Copy + Default + PartialOrd + Debug + Display {
    /// The type of a sum: `i64` for integers, and a float's own.
    type Sum: Element;

    #[doc(hidden)]
    fn narrow(total: Self::Total) -> Option<Self::Sum>;
}

/// `f32` or `f64`.
pub trait Float: Element<Sum = Self> + LinalgScalar {
    #[doc(hidden)]
    fn from_f64(value: f64) -> Self;
}

pub(crate) mod sealed {
    use shardframe_graph::remote::Wire;

    /// `None` is an integer that overflowed, or was divided by zero.
    pub trait Arithmetic: bytemuck::Pod + Wire {
        /// Wide enough that the order of the terms hardly matters.
        type Total: bytemuck::Pod
            + Default
            + Send
            + Sync
            + std::ops::Add<Output = Self::Total>
            + From<Self>;
        const ONE: Self;
        const LOWEST: Self;
        const HIGHEST: Self;

        fn plus(self, other: Self) -> Option<Self>;
        fn minus(self, other: Self) -> Option<Self>;
        fn times(self, other: Self) -> Option<Self>;
        fn over(self, other: Self) -> Option<Self>;
        fn negated(self) -> Option<Self>;
        fn to_f64(self) -> f64;
        fn total_to_f64(total: Self::Total) -> f64;
    }
}

macro_rules! arithmetic {
    ($type:ty, $total:ty, $lowest:ident, $highest:ident, |$a:ident, $b:ident| $($method:ident: $result:expr),*) => {
        impl sealed::Arithmetic for $type {
            type Total = $total;
            const ONE: Self = 1 as Self;
            const LOWEST: Self = Self::$lowest;
            const HIGHEST: Self = Self::$highest;

            $(
                #[inline]
                fn $method(self, $b: Self) -> Option<Self> {
                    let $a = self;
                    $result
                }
            )*

            #[inline]
            fn negated(self) -> Option<Self> {
                self.times(-Self::ONE)
            }

            #[inline]
            fn to_f64(self) -> f64 {
                self as f64
            }

            fn total_to_f64(total: $total) -> f64 {
                total as f64
            }
        }
    };
}

macro_rules! floats {
    ($($float:ty),*) => {$(
        arithmetic!($float, f64, NEG_INFINITY, INFINITY, |a, b|
            plus: Some(a + b), minus: Some(a - b), times: Some(a * b), over: Some(a / b));

        impl Element for $float {
            type Sum = Self;

            fn narrow(total: f64) -> Option<Self> {
                Some(total as Self)
            }
        }

        impl Float for $float {
            fn from_f64(value: f64) -> Self {
                value as Self
            }
        }
    )*};
}

macro_rules! integers {
    ($($integer:ty),*) => {$(
        arithmetic!($integer, i128, MIN, MAX, |a, b|
            plus: a.checked_add(b), minus: a.checked_sub(b),
            times: a.checked_mul(b), over: a.checked_div(b));

        impl Element for $integer {
            type Sum = i64;

            fn narrow(total: i128) -> Option<i64> {
                total.try_into().ok()
            }
        }
    )*};
}

floats!(f32, f64);
integers!(i32, i64);
