//! Functions of one number.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray, BooleanArray, Float64Array};
use arrow::compute::kernels::{cmp, numeric, zip::zip};
use arrow::datatypes::{DataType, Float64Type, Int64Type};
use arrow::error::ArrowError;
use shardframe_kernels::widest_decimal;

use super::typing::{Signature, is_number};
use super::{Expr, Term, Unary, decimal};

#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub(super) enum Math {
    Abs,
    Sqrt,
    Ln,
    Exp,
    Floor,
    Ceil,
    Round(u8),
    IsNan,
    /// A number from 0 to 1 that looks random, and depends only on an integer and this seed.
    Draw(u64),
}

methods! {
    Math;
    /// The absolute value.
    abs() Math::Abs;
    /// The square root, as a float.
    sqrt() Math::Sqrt;
    /// The natural logarithm, as a float.
    ln() Math::Ln;
    /// e to this power, as a float.
    exp() Math::Exp;
    /// Rounds down.
    floor() Math::Floor;
    /// Rounds up.
    ceil() Math::Ceil;
    /// Rounds to so many decimals, with ties to even.
    round(decimals: u8) Math::Round(decimals);
    /// Whether the number is NaN.
    is_nan() Math::IsNan;
}

impl Expr {
    pub(crate) fn draw(self, seed: u64) -> Self {
        self.then(Term::Unary(Unary::Math(Math::Draw(seed))))
    }
}

/// The finaliser of SplitMix64, as a share.
pub(crate) fn draw(seed: u64, number: u64) -> f64 {
    let mix = |mut bits: u64| {
        bits = (bits ^ (bits >> 30)).wrapping_mul(0xBF58_476D_1CE4_E5B9);
        bits = (bits ^ (bits >> 27)).wrapping_mul(0x94D0_49BB_1331_11EB);
        bits ^ (bits >> 31)
    };
    let bits = mix(mix(seed).wrapping_add(number.wrapping_mul(0x9E37_79B9_7F4A_7C15)));
    (bits >> 11) as f64 / (1u64 << 53) as f64
}

impl Math {
    pub fn signature(self, plain: &DataType) -> Option<Signature> {
        let float = if *plain == DataType::Float32 { DataType::Float32 } else { DataType::Float64 };
        let is_exact = matches!(self, Self::Abs | Self::Floor | Self::Ceil | Self::Round(_));
        if is_exact && plain.is_decimal() {
            return widest_decimal(plain).map(Signature::uniform);
        }
        (is_number(plain) || plain.is_decimal()).then(|| match self {
            _ if is_exact && plain.is_integer() => Signature::uniform(plain.clone()),
            Self::IsNan => Signature::new(DataType::Float64, DataType::Boolean),
            Self::Draw(_) => Signature::new(DataType::Int64, DataType::Float64),
            _ => Signature::new(DataType::Float64, float),
        })
    }

    pub fn evaluate(self, input: &ArrayRef) -> Result<ArrayRef, ArrowError> {
        let Some(floats) = input.as_primitive_opt::<Float64Type>() else {
            return match self {
                Self::Draw(seed) => {
                    let numbers = input.as_primitive::<Int64Type>();
                    Ok(Arc::new(numbers.unary::<_, Float64Type>(|n| draw(seed, n.cast_unsigned()))))
                }
                _ if input.data_type().is_decimal() => decimal::evaluate(self, input),
                Self::Abs if input.data_type().is_signed_integer() => {
                    let negated = numeric::neg(input)?;
                    zip(&cmp::lt(input, &negated)?, &negated, input)
                }
                _ => Ok(input.clone()),
            };
        };
        let results: Float64Array = match self {
            Self::IsNan => return Ok(Arc::new(BooleanArray::from_unary(floats, f64::is_nan))),
            Self::Abs | Self::Draw(_) => floats.unary(f64::abs),
            Self::Sqrt => floats.unary(f64::sqrt),
            Self::Ln => floats.unary(f64::ln),
            Self::Exp => floats.unary(f64::exp),
            Self::Floor => floats.unary(f64::floor),
            Self::Ceil => floats.unary(f64::ceil),
            Self::Round(decimals) => {
                let scale = 10f64.powi(decimals.into());
                let round = |x: f64| Some((x * scale).round_ties_even() / scale);
                floats.unary(|x| round(x).filter(|rounded| rounded.is_finite()).unwrap_or(x))
            }
        };
        Ok(Arc::new(results))
    }
}
