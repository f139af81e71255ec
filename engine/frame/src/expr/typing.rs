//! Which types each operator takes, and what it gives.

use arrow::compute::can_cast_types;
use arrow::datatypes::DataType::{self, *};
use shardframe_kernels::{can_convert, common_type, is_text, plain_type, widest_decimal};

use super::{Binary, Unary, decimal, durations};

/// Operands are converted to `working`, and the result is cast to `output`.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub(super) struct Signature {
    #[serde(with = "shardframe_kernels::as_ipc")]
    pub working: DataType,
    /// What the right operand is converted to instead, if the two differ.
    #[serde(with = "shardframe_kernels::as_ipc")]
    pub right: Option<DataType>,
    #[serde(with = "shardframe_kernels::as_ipc")]
    pub output: DataType,
}

impl Signature {
    pub fn new(working: DataType, output: DataType) -> Self {
        Self { working, right: None, output }
    }

    pub fn uniform(data_type: DataType) -> Self {
        Self::new(data_type.clone(), data_type)
    }
}

pub(super) fn unary(operator: &Unary, operand: &DataType) -> Option<Signature> {
    let plain = plain_type(operand);
    let to = |output: &DataType| Signature::new(operand.clone(), output.clone());
    match operator {
        Unary::Negate if plain.is_decimal() => widest_decimal(plain).map(Signature::uniform),
        Unary::Negate if matches!(plain, Duration(_)) => Some(Signature::uniform(plain.clone())),
        Unary::Negate => (is_number(plain) && !plain.is_unsigned_integer())
            .then(|| Signature::uniform(plain.clone())),
        Unary::Not => matches!(plain, Boolean | Null).then(|| Signature::uniform(Boolean)),
        Unary::IsNull | Unary::IsNotNull => Some(to(&Boolean)),
        Unary::Cast(output) => can_cast_types(operand, output).then(|| to(output)),
        Unary::TryCast(output) => can_cast_types(plain, output).then(|| to(output)),
        Unary::Convert(output) => can_convert(operand, output).then(|| to(output)),
        Unary::IsIn(_) => Some(to(&Boolean)),
        Unary::Math(function) => function.signature(plain),
        Unary::Text(function) => function.signature(plain),
        Unary::Temporal(function) => function.signature(plain),
        Unary::Calendar(function) => function.signature(plain),
        Unary::Nested(function) => function.signature(plain),
    }
}

/// The operands' types are plain.
pub(super) fn binary(operator: Binary, left: &DataType, right: &DataType) -> Option<Signature> {
    if let Some(signature) = durations::arithmetic(operator, left, right) {
        return Some(signature);
    }
    let common = common_type(left, right)?;
    let number = is_number(&common).then_some(common.clone());
    // These two are written here and not in Arrow, so they are compiled for the widest types only.
    let widest = |number: &DataType| match number {
        Float32 | Float64 => Float64,
        UInt64 => UInt64,
        _ => Int64,
    };
    match operator {
        Binary::Compare(_) => (!common.is_nested()).then(|| Signature::new(common, Boolean)),
        Binary::And | Binary::Or => {
            matches!(common, Boolean | Null).then(|| Signature::uniform(Boolean))
        }
        Binary::FillNull => Some(Signature::uniform(common)),
        Binary::Add if is_text(&common) => Some(Signature::new(LargeUtf8, common)),
        // Of mixed signs, the base decides.
        Binary::Pow if common.is_decimal() && left.is_integer() && right.is_integer() => {
            Some(Signature::uniform(widest(left)))
        }
        Binary::Divide | Binary::Pow if common.is_decimal() => Some(Signature::uniform(Float64)),
        _ if common.is_decimal() => decimal::arithmetic(operator, [left, right], &common),
        Binary::Add | Binary::Subtract | Binary::Multiply => number.map(Signature::uniform),
        Binary::Divide => {
            number.map(|n| Signature::uniform(if n == Float32 { Float32 } else { Float64 }))
        }
        Binary::Remainder | Binary::Pow => number.map(|n| Signature::new(widest(&n), n)),
    }
}

pub(super) fn is_number(data_type: &DataType) -> bool {
    data_type.is_integer() || matches!(data_type, Float32 | Float64)
}
