//! Which types each operator takes, and what it gives.

use arrow::array::ArrayRef;
use arrow::compute::can_cast_types;
use arrow::datatypes::DataType::{self, *};
use shardframe_kernels::{is_text, plain_type};

use super::literal::exactly_as;
use super::{Binary, Unary, temporal};

/// What is known of an operand when the plan is made.
pub(super) struct Operand {
    pub data_type: DataType,
    /// Its value, if it is a bare literal.
    pub literal: Option<ArrayRef>,
}

/// Operands are cast to `working`, and the result to `output`.
#[derive(Clone, Debug, serde::Serialize, serde::Deserialize)]
pub(super) struct Signature {
    #[serde(with = "shardframe_kernels::as_ipc")]
    pub working: DataType,
    /// What the right operand is cast to instead, if the two differ.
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
        Unary::Negate => (is_number(plain) && !plain.is_unsigned_integer())
            .then(|| Signature::uniform(plain.clone())),
        Unary::Not => matches!(plain, Boolean | Null).then(|| Signature::uniform(Boolean)),
        Unary::IsNull | Unary::IsNotNull => Some(to(&Boolean)),
        Unary::Cast(output) => can_cast_types(operand, output).then(|| to(output)),
        Unary::IsIn(_) => Some(to(&Boolean)),
        Unary::Math(function) => function.signature(plain),
        Unary::Text(function) => function.signature(plain),
        Unary::Temporal(function) => function.signature(plain),
    }
}

pub(super) fn binary(operator: Binary, left: &Operand, right: &Operand) -> Option<Signature> {
    let (left, right) = (adapted(left, right), adapted(right, left));
    if let Some(signature) = temporal::arithmetic(operator, &left, &right) {
        return Some(signature);
    }
    let common = common_type(&left, &right)?;
    let number = is_number(&common).then_some(common.clone());
    // These two are written here and not in Arrow, so they are compiled for the widest types only.
    let widened = |output: DataType| {
        let working = match output {
            Float32 | Float64 => Float64,
            UInt64 => UInt64,
            _ => Int64,
        };
        Signature::new(working, output)
    };
    match operator {
        Binary::Add if is_text(&common) => Some(Signature::new(LargeUtf8, common)),
        Binary::Add | Binary::Subtract | Binary::Multiply => number.map(Signature::uniform),
        Binary::Divide => {
            number.map(|n| Signature::uniform(if n == Float32 { Float32 } else { Float64 }))
        }
        Binary::Remainder | Binary::Pow => number.map(widened),
        Binary::Compare(_) if common.is_nested() => None,
        Binary::Compare(_) => {
            // No integer holds both Int64 and UInt64, and a float would call neighbours equal.
            let exact = left.is_integer() && right.is_integer() && !common.is_integer();
            Some(Signature::new(if exact { Decimal128(20, 0) } else { common }, Boolean))
        }
        Binary::And | Binary::Or => {
            matches!(common, Boolean | Null).then(|| Signature::uniform(Boolean))
        }
        Binary::FillNull => Some(Signature::uniform(common)),
    }
}

pub(super) fn is_number(data_type: &DataType) -> bool {
    data_type.is_integer() || matches!(data_type, Float32 | Float64)
}

/// A literal takes the other operand's type where that is of its kind and can hold it.
fn adapted(operand: &Operand, other: &Operand) -> DataType {
    let (own, theirs) = (plain_type(&operand.data_type), plain_type(&other.data_type));
    let adapts = other.literal.is_none()
        && operand.literal.as_ref().is_some_and(|value| match own {
            Float64 if is_number(theirs) => *theirs == Float32,
            _ => exactly_as(value, theirs).is_some(),
        });
    if adapts { theirs.clone() } else { own.clone() }
}

pub(crate) fn common_type(left: &DataType, right: &DataType) -> Option<DataType> {
    match (left, right) {
        _ if left == right => Some(left.clone()),
        (Null, other) | (other, Null) => Some(other.clone()),
        _ if is_text(left) && is_text(right) => Some(Utf8View),
        _ if is_number(left) && is_number(right) => Some(common_number(left, right)),
        _ => temporal::common(left, right),
    }
}

/// The narrowest type that holds both, or `Float64` if there is none.
fn common_number(left: &DataType, right: &DataType) -> DataType {
    let holds = |wide: &DataType, narrow: &DataType| {
        let is_wider = wide.primitive_width() > narrow.primitive_width();
        let loses_sign = wide.is_unsigned_integer() && narrow.is_signed_integer();
        wide == narrow || (is_wider && !loses_sign && narrow.is_integer())
    };
    [UInt16, Int16, UInt32, Int32, UInt64, Int64, Float32]
        .into_iter()
        .find(|wide| holds(wide, left) && holds(wide, right))
        .unwrap_or(Float64)
}
