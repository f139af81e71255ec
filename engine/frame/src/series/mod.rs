//! One lazy column, and one lazy value.

mod apply;
mod over;
mod scalar;
mod window;

use std::ops;
use std::sync::Arc;

pub use apply::Returned;
pub use over::Over;
pub use scalar::Scalar;
pub use window::Rolling;

use crate::{Aggregate, DataFrame, Error, Expr, Literal, Native, Order, Result, col, size};

/// A frame of one column, or why it could not be planned.
#[derive(Clone, Debug)]
pub(crate) struct Lazy {
    frame: Result<DataFrame, Arc<Error>>,
    pub is_scalar: bool,
}

impl Lazy {
    fn new(frame: Result<DataFrame>, is_scalar: bool) -> Self {
        let shared =
            |error| if let Error::Earlier(error) = error { error } else { Arc::new(error) };
        Self { frame: frame.map_err(shared), is_scalar }
    }

    pub fn frame(&self) -> Result<&DataFrame> {
        self.frame.as_ref().map_err(|error| Error::Earlier(error.clone()))
    }

    /// The frame, and the name of its column.
    fn named(&self) -> Result<(&DataFrame, &str)> {
        self.frame().map(|frame| (frame, frame.schema().field(0).name().as_str()))
    }

    fn map(&self, function: impl FnOnce(Expr) -> Expr) -> Self {
        let mapped = self.named().and_then(|(frame, name)| frame.select([function(col(name))]));
        Self::new(mapped, self.is_scalar)
    }

    fn values<T: Native>(&self) -> Result<Vec<Option<T>>> {
        let (frame, name) = self.named()?;
        frame.compute()?.column(name)
    }
}

/// A lazy column of a frame, from [`DataFrame::column`].
///
/// It can stand in an expression of any frame that has the same rows. Operators cannot fail, so a
/// mistake is reported by the first call that returns a `Result`.
#[derive(Clone, Debug)]
#[must_use]
pub struct Series {
    lazy: Lazy,
    /// The frame that it came from, for that one's index.
    origin: Option<DataFrame>,
    /// The groups that its next window keeps to.
    over: Option<Over>,
}

macro_rules! mapped {
    ($($method:ident($($name:ident: $type:ty),*);)*) => {$(
        #[doc = concat!("As [`Expr::", stringify!($method), "`].")]
        pub fn $method(&self, $($name: $type),*) -> Self {
            self.map(|value| value.$method($($name),*))
        }
    )*};
}

macro_rules! reduced {
    ($($method:ident($($name:ident: $type:ty),*);)*) => {$(
        #[doc = concat!("[`Expr::", stringify!($method), "`] of all values.")]
        pub fn $method(&self, $($name: $type),*) -> Scalar {
            self.agg(|value| value.$method($($name),*))
        }
    )*};
}

impl Series {
    pub(crate) fn new(frame: Result<DataFrame>) -> Self {
        Self { lazy: Lazy::new(frame, false), origin: None, over: None }
    }

    pub(crate) fn of(origin: &DataFrame, value: Expr) -> Self {
        Self { origin: Some(origin.clone()), ..Self::new(origin.select([value])) }
    }

    /// Applies any function of [`Expr`], as in `names.map(|name| name.lower().strip())`.
    pub fn map(&self, function: impl FnOnce(Expr) -> Expr) -> Self {
        Self { lazy: self.lazy.map(function), ..self.clone() }
    }

    mapped! {
        alias(name: &str);
        pow(exponent: impl Into<Expr>);
        abs();
        sqrt();
        eq(other: impl Into<Expr>);
        ne(other: impl Into<Expr>);
        lt(other: impl Into<Expr>);
        le(other: impl Into<Expr>);
        gt(other: impl Into<Expr>);
        ge(other: impl Into<Expr>);
        is_null();
        is_not_null();
        is_in(values: impl IntoIterator<Item = impl Into<Literal>>);
        fill_null(other: impl Into<Expr>);
        cast(to: arrow::datatypes::DataType);
        try_cast(to: arrow::datatypes::DataType);
    }

    /// Any aggregate of all values, as in `prices.agg(|price| price.reduce(mine))`.
    pub fn agg(&self, aggregate: impl FnOnce(Expr) -> Aggregate) -> Scalar {
        Scalar::new(self.lazy.named().and_then(|(frame, name)| frame.agg([aggregate(col(name))])))
    }

    reduced! {
        sum();
        mean();
        count();
        min();
        max();
        var();
        std();
        median();
        quantile(share: f64);
        first();
        last();
    }

    /// The number of distinct values other than null.
    pub fn nunique(&self) -> Scalar {
        let distinct = self.lazy.named().and_then(|(frame, name)| frame.group_by([name])?.agg([]));
        Self::new(distinct).count()
    }

    /// Each distinct value, null too, with its `count`. The most frequent come first.
    pub fn value_counts(&self) -> Result<DataFrame> {
        let (frame, name) = self.lazy.named()?;
        let counts = frame.group_by([name])?.agg([size().alias("count")])?;
        counts.sort_values([Order::descending("count"), name.into()])
    }

    /// A frame of this one column.
    pub fn to_frame(&self) -> Result<DataFrame> {
        self.lazy.frame().cloned()
    }

    /// Runs the plan, and gives the values in order.
    pub fn compute<T: Native>(&self) -> Result<Vec<Option<T>>> {
        self.lazy.values()
    }
}

macro_rules! operators {
    ($type:ty, $owned:ty) => {
        operators!($type, $owned: Add add, Sub sub, Mul mul, Div div, Rem rem, BitAnd bitand, BitOr bitor);

        impl ops::Neg for $type {
            type Output = $owned;

            fn neg(self) -> $owned {
                self.map(|value| -value)
            }
        }

        impl ops::Not for $type {
            type Output = $owned;

            fn not(self) -> $owned {
                self.map(|value| !value)
            }
        }

        impl From<$type> for Expr {
            fn from(value: $type) -> Self {
                Self::lazy(value.lazy.clone())
            }
        }
    };
    ($type:ty, $owned:ty: $($trait:ident $method:ident),*) => {$(
        impl<Right: Into<Expr>> ops::$trait<Right> for $type {
            type Output = $owned;

            fn $method(self, right: Right) -> $owned {
                self.map(|left| left.$method(right))
            }
        }
    )*};
}

operators!(Series, Series);
operators!(&Series, Series);
operators!(Scalar, Scalar);
operators!(&Scalar, Scalar);
