//! Values without a type, and exact arithmetic on them.
//!
//! polars wraps an integer that overflows, and rounds where two types meet. For those steps the
//! right answer is worked out here instead, with none of the engine's code.

use std::cmp::Ordering;
use std::fmt;

use shardframe::arrow::datatypes::{DataType, TimeUnit, i256};

/// The nanoseconds of a day.
pub const DAY: i128 = 86_400_000_000_000;

/// One cell. Numbers are equal if their values are, NaN is the largest, and null comes last.
#[derive(Clone, Debug)]
pub enum Value {
    /// No value.
    Null,
    /// True or false.
    Boolean(bool),
    /// An integer or a decimal.
    Exact(Decimal),
    /// A float of either width.
    Float(f64),
    /// Text.
    Text(String),
    /// Binary data.
    Bytes(Vec<u8>),
    /// A date, a time or a duration, in nanoseconds.
    Time(i128),
}

/// `digits` times ten to the power of minus `scale`.
#[derive(Clone, Copy)]
pub struct Decimal {
    /// With the sign.
    pub digits: i256,
    /// The digits after the point.
    pub scale: u32,
}

fn power_of_ten(exponent: u32) -> i256 {
    i256::from_i128(10).wrapping_pow(exponent)
}

impl Decimal {
    /// Its digits at another scale, unless that drops one.
    pub fn digits_at(self, scale: u32) -> Option<i256> {
        if scale == self.scale {
            return Some(self.digits);
        }
        let power = power_of_ten(scale.abs_diff(self.scale));
        if scale > self.scale {
            return self.digits.checked_mul(power);
        }
        (self.digits % power == i256::ZERO).then(|| self.digits / power)
    }

    /// The digits of both at the finer scale, and that scale.
    pub fn aligned(self, other: Self) -> (i256, i256, u32) {
        let scale = self.scale.max(other.scale);
        (self.digits_at(scale).unwrap(), other.digits_at(scale).unwrap(), scale)
    }

    /// The nearest float.
    pub fn to_float(self) -> f64 {
        format!("{self:?}").parse().unwrap()
    }

    /// A whole float is that integer, and any other the shortest decimal that reads back as it.
    fn of_float(value: f64) -> Option<Self> {
        let text = if value.fract() == 0.0 { format!("{value:.0}") } else { value.to_string() };
        let (whole, fraction) = text.split_once('.').unwrap_or((&text, ""));
        let digits = i256::from_string(&format!("{whole}{fraction}"))?;
        (fraction.len() <= 60).then_some(Self { digits, scale: fraction.len() as u32 })
    }

    fn compare(self, other: Self) -> Ordering {
        let (ours, theirs, _) = self.aligned(other);
        ours.cmp(&theirs)
    }

    fn compare_to_float(self, other: f64) -> Ordering {
        compare_floats(self.to_float(), other)
            .then_with(|| self.compare(Self::of_float(other).unwrap()))
    }
}

impl fmt::Debug for Decimal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}e-{}", self.digits, self.scale)
    }
}

fn compare_floats(left: f64, right: f64) -> Ordering {
    left.partial_cmp(&right).unwrap_or_else(|| left.is_nan().cmp(&right.is_nan()))
}

/// The type of a column's values, in a dictionary or not.
pub fn plain(kind: &DataType) -> &DataType {
    if let DataType::Dictionary(_, values) = kind { values } else { kind }
}

/// The smallest and the largest digits of an integer or a decimal type, and its scale.
pub fn exact_range(kind: &DataType) -> Option<(i256, i256, u32)> {
    use DataType::{Decimal32, Decimal64, Decimal128, Decimal256};
    let bits = 8 * kind.primitive_width()?;
    let (low, high) = match *kind {
        Decimal32(precision, scale)
        | Decimal64(precision, scale)
        | Decimal128(precision, scale)
        | Decimal256(precision, scale) => {
            let high = power_of_ten(precision.into()) - i256::ONE;
            return Some((-high, high, scale as u32));
        }
        _ if kind.is_signed_integer() => (-1 << (bits - 1), (1 << (bits - 1)) - 1),
        _ if kind.is_unsigned_integer() => (0, (1 << bits) - 1),
        _ => return None,
    };
    Some((i256::from_i128(low), i256::from_i128(high), 0))
}

/// The nanoseconds of one unit of a date, a time or a duration.
pub fn tick(kind: &DataType) -> Option<i128> {
    use DataType::{Date32, Date64, Duration, Time32, Time64, Timestamp};
    Some(match kind {
        Date32 => DAY,
        Date64 => 1_000_000,
        Timestamp(unit, _) | Duration(unit) | Time32(unit) | Time64(unit) => match unit {
            TimeUnit::Second => 1_000_000_000,
            TimeUnit::Millisecond => 1_000_000,
            TimeUnit::Microsecond => 1000,
            TimeUnit::Nanosecond => 1,
        },
        _ => return None,
    })
}

impl Value {
    /// An integer or a decimal.
    pub fn exact(digits: i128, scale: u32) -> Self {
        Self::Exact(Decimal { digits: i256::from_i128(digits), scale })
    }

    /// Whether there is no value.
    pub fn is_null(&self) -> bool {
        matches!(self, Self::Null)
    }

    /// The same value as a column of this type has it, if that can hold it.
    pub fn in_type(&self, kind: &DataType) -> Option<Self> {
        let kind = plain(kind);
        match (self, exact_range(kind)) {
            (Self::Exact(number), Some((low, high, scale))) => {
                let digits = number.digits_at(scale).filter(|own| (low..=high).contains(own))?;
                Some(Self::Exact(Decimal { digits, scale }))
            }
            (Self::Float(number), Some(_)) => {
                Self::Exact(Decimal::of_float(*number)?).in_type(kind)
            }
            (Self::Exact(number), None) => {
                Self::Float(number.to_float()).in_type(kind).filter(|float| float == self)
            }
            (Self::Float(number), None) if *kind == DataType::Float32 => {
                Some(Self::Float((*number as f32).into())).filter(|narrow| narrow == self)
            }
            (Self::Time(nanos), _) => {
                let tick = tick(kind)?;
                (nanos % tick == 0 && i64::try_from(nanos / tick).is_ok()).then(|| self.clone())
            }
            _ => Some(self.clone()),
        }
    }
}

impl Ord for Value {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Null, _) | (_, Self::Null) => self.is_null().cmp(&other.is_null()),
            (Self::Boolean(a), Self::Boolean(b)) => a.cmp(b),
            (Self::Exact(a), Self::Exact(b)) => a.compare(*b),
            (Self::Exact(a), Self::Float(b)) => a.compare_to_float(*b),
            (Self::Float(a), Self::Exact(b)) => b.compare_to_float(*a).reverse(),
            (Self::Float(a), Self::Float(b)) => compare_floats(*a, *b),
            (Self::Text(a), Self::Text(b)) => a.cmp(b),
            (Self::Bytes(a), Self::Bytes(b)) => a.cmp(b),
            (Self::Time(a), Self::Time(b)) => a.cmp(b),
            _ => panic!("{self:?} and {other:?} are not of one kind"),
        }
    }
}

impl PartialOrd for Value {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for Value {}
