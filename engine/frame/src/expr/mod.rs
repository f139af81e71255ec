//! Expressions over the columns of a frame.
//!
//! An expression is a list of terms in postfix order, so that nothing recurses on its depth.
//! [`Program`] is the same list with its columns found and its types worked out.

/// Methods of [`Expr`] that each apply one function of a family.
macro_rules! methods {
    ($family:ident; $($(#[$doc:meta])* $method:ident($($name:ident: $type:ty),*) $function:expr;)*) => {
        impl Expr {$(
            $(#[$doc])*
            pub fn $method(self, $($name: $type),*) -> Self {
                self.then(Term::Unary(Unary::$family($function)))
            }
        )*}
    };
}

mod arithmetic;
mod branch;
mod calendar;
mod coerce;
mod decimal;
mod display;
mod durations;
mod evaluate;
mod literal;
mod math;
mod nested;
mod program;
mod rewrite;
mod selectivity;
#[cfg(feature = "sql")]
mod sql;
mod temporal;
mod text;
mod typing;
mod when;

use std::fmt::Display;
use std::ops;
use std::str::FromStr;
use std::sync::Arc;

use arrow::datatypes::DataType;
use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

pub use literal::Literal;
pub(crate) use math::draw;
pub(crate) use nested::item_of;
pub(crate) use program::Program;
pub(crate) use temporal::ticks;
pub use when::{Then, When, when};

use crate::series::Lazy;

/// An expression that is combined with itself doubles each time. This stops that early.
const MAX_TERMS: usize = 100_000;

/// A value for each row, computed from the columns of that row.
///
/// Build one from [`col`] and [`lit`], with the operators `+ - * / %`, `& | !` and the methods
/// below. Where an expression is expected, a number or a `bool` stands for itself, and **a string
/// names a column**. Any operand that is null gives null, unless a method says otherwise.
#[derive(Clone, Debug, Serialize)]
#[must_use]
pub struct Expr {
    /// Empty if there were too many.
    terms: Vec<Term>,
}

#[derive(Clone, Debug, Serialize)]
enum Term {
    Column(String),
    Literal(Literal),
    Alias(String),
    Unary(Unary),
    Binary(Binary),
    /// Of a condition, the value where it is true, and the value elsewhere.
    Choose,
    /// A series or a scalar. It becomes a column before the expression is checked.
    #[serde(skip)]
    Lazy(Lazy),
}

impl Term {
    fn operands(&self) -> usize {
        match self {
            Self::Column(_) | Self::Literal(_) | Self::Lazy(_) => 0,
            Self::Alias(_) | Self::Unary(_) => 1,
            Self::Binary(_) => 2,
            Self::Choose => 3,
        }
    }
}

#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
enum Unary {
    Negate,
    Not,
    IsNull,
    IsNotNull,
    Cast(#[serde(serialize_with = "as_text", deserialize_with = "from_text")] DataType),
    TryCast(#[serde(serialize_with = "as_text", deserialize_with = "from_text")] DataType),
    /// A cast that the user did not ask for, and that therefore changes no value.
    Convert(#[serde(serialize_with = "as_text", deserialize_with = "from_text")] DataType),
    /// A [`Program`] has an instruction in its place.
    #[serde(skip_deserializing)]
    IsIn(Arc<[Literal]>),
    Math(math::Math),
    Text(text::Text),
    Temporal(temporal::Temporal),
    Calendar(calendar::Calendar),
    Nested(nested::Nested),
}

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
enum Binary {
    Add,
    Subtract,
    Multiply,
    Divide,
    Remainder,
    Pow,
    Compare(Comparison),
    And,
    Or,
    FillNull,
}

#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
enum Comparison {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

fn as_text<S: Serializer>(value: &impl Display, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(value)
}

fn from_text<'de, D: Deserializer<'de>, T: FromStr<Err: Display>>(from: D) -> Result<T, D::Error> {
    String::deserialize(from)?.parse().map_err(de::Error::custom)
}

/// The column of this name.
pub fn col(name: impl Into<String>) -> Expr {
    Expr { terms: vec![Term::Column(name.into())] }
}

/// The same value in every row. It takes the type of the other operand if that holds it exactly.
pub fn lit(value: impl Into<Literal>) -> Expr {
    Expr { terms: vec![Term::Literal(value.into())] }
}

impl Expr {
    /// Names the result. Without a name it has that of its leftmost column.
    pub fn alias(self, name: impl Into<String>) -> Self {
        self.then(Term::Alias(name.into()))
    }

    /// Raises to a power. Two integers give an integer, and a negative power of one is an error.
    pub fn pow(self, exponent: impl Into<Self>) -> Self {
        self.binary(Binary::Pow, exponent.into())
    }

    /// Whether the values are equal. NaN equals NaN.
    pub fn eq(self, other: impl Into<Self>) -> Self {
        self.compare(Comparison::Eq, other.into())
    }

    /// Whether the values differ.
    pub fn ne(self, other: impl Into<Self>) -> Self {
        self.compare(Comparison::Ne, other.into())
    }

    /// Whether this value is less. NaN is greater than every other number.
    pub fn lt(self, other: impl Into<Self>) -> Self {
        self.compare(Comparison::Lt, other.into())
    }

    /// Whether this value is less or equal.
    pub fn le(self, other: impl Into<Self>) -> Self {
        self.compare(Comparison::Le, other.into())
    }

    /// Whether this value is greater.
    pub fn gt(self, other: impl Into<Self>) -> Self {
        self.compare(Comparison::Gt, other.into())
    }

    /// Whether this value is greater or equal.
    pub fn ge(self, other: impl Into<Self>) -> Self {
        self.compare(Comparison::Ge, other.into())
    }

    /// Whether the value is null, which NaN is not. Never null itself.
    pub fn is_null(self) -> Self {
        self.then(Term::Unary(Unary::IsNull))
    }

    /// The opposite of [`is_null`](Self::is_null).
    pub fn is_not_null(self) -> Self {
        self.then(Term::Unary(Unary::IsNotNull))
    }

    /// Takes `other` where the value is null.
    pub fn fill_null(self, other: impl Into<Self>) -> Self {
        self.binary(Binary::FillNull, other.into())
    }

    /// Converts to another type. A value that does not fit is an error.
    pub fn cast(self, to: DataType) -> Self {
        self.then(Term::Unary(Unary::Cast(to)))
    }

    /// As [`cast`](Self::cast), but a value that does not fit becomes null.
    pub fn try_cast(self, to: DataType) -> Self {
        self.then(Term::Unary(Unary::TryCast(to)))
    }

    /// Whether the value is one of these constants. Here a string is text, and not a column.
    pub fn is_in(self, values: impl IntoIterator<Item = impl Into<Literal>>) -> Self {
        self.then(Term::Unary(Unary::IsIn(values.into_iter().map(Into::into).collect())))
    }

    /// Whether the value lies from `low` to `high`, both included.
    pub fn between(self, low: impl Into<Self>, high: impl Into<Self>) -> Self {
        self.clone().ge(low) & self.le(high)
    }

    pub(crate) fn convert(self, to: DataType) -> Self {
        self.then(Term::Unary(Unary::Convert(to)))
    }

    pub(crate) fn lazy(lazy: Lazy) -> Self {
        Self { terms: vec![Term::Lazy(lazy)] }
    }

    fn compare(self, comparison: Comparison, other: Self) -> Self {
        self.binary(Binary::Compare(comparison), other)
    }

    fn binary(self, operator: Binary, right: Self) -> Self {
        self.followed_by(right).then(Term::Binary(operator))
    }

    fn followed_by(mut self, next: Self) -> Self {
        if self.terms.is_empty() || next.terms.is_empty() || self.terms.len() >= MAX_TERMS {
            return Self { terms: Vec::new() };
        }
        self.terms.extend(next.terms);
        self
    }

    fn then(mut self, term: Term) -> Self {
        if !(1..MAX_TERMS).contains(&self.terms.len()) {
            return Self { terms: Vec::new() };
        }
        self.terms.push(term);
        self
    }
}

macro_rules! operators {
    ($($(#[$doc:meta])* $trait:ident $method:ident $operator:ident;)*) => {$(
        $(#[$doc])*
        impl<Right: Into<Expr>> ops::$trait<Right> for Expr {
            type Output = Self;

            fn $method(self, right: Right) -> Self {
                self.binary(Binary::$operator, right.into())
            }
        }
    )*};
}

operators! {
    /// Overflow of an integer or a decimal is an error, as for `-` and `*`. It also joins strings, and adds
    /// a duration to a time.
    Add add Add;
    Sub sub Subtract;
    /// It also multiplies a duration by an integer.
    Mul mul Multiply;
    /// Always gives floats, so dividing by zero gives an infinity or NaN. It also divides two durations.
    Div div Divide;
    /// Has the sign of the divisor. For integers, a divisor of zero gives null.
    Rem rem Remainder;
    /// False if either side is false, even if the other is null.
    BitAnd bitand And;
    /// True if either side is true, even if the other is null.
    BitOr bitor Or;
}

impl ops::Neg for Expr {
    type Output = Self;

    fn neg(self) -> Self {
        self.then(Term::Unary(Unary::Negate))
    }
}

impl ops::Not for Expr {
    type Output = Self;

    fn not(self) -> Self {
        self.then(Term::Unary(Unary::Not))
    }
}

macro_rules! conversions {
    ($make:ident: $($from:ty),*) => {$(
        impl From<$from> for Expr {
            fn from(value: $from) -> Self {
                $make(value)
            }
        }
    )*};
}

conversions!(col: &str, String, &String);
conversions!(lit: bool, i32, i64, u32, u64, f64);
conversions!(lit: chrono::NaiveDate, chrono::NaiveDateTime, std::time::Duration);
