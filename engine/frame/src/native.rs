//! Reads Arrow values as Rust values.

use std::sync::Arc;

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{DataType, Field, Float64Type, Int64Type, UInt64Type};
use shardframe_kernels::{as_decimal, cast, plain, plain_type};

use crate::{Error, Result};

/// A Rust type that a column can be read as: `f64` for any number, `i64` or `u64` for integers and
/// for decimals without a fraction, `bool`, or `String` for anything that can be written out.
pub trait Native: sealed::Sealed {}

pub(crate) mod sealed {
    use super::{ArrayRef, DataType};

    pub trait Sealed: Sized {
        const TYPE: DataType;
        fn takes(plain: &DataType) -> bool;
        fn values(array: &ArrayRef) -> Vec<Option<Self>>;
        fn array(values: impl Iterator<Item = Option<Self>>) -> ArrayRef;
    }
}

macro_rules! natives {
    ($($native:ty: $type:ident in $built:ident, $takes:expr, |$array:ident| $values:expr;)*) => {$(
        impl Native for $native {}

        impl sealed::Sealed for $native {
            const TYPE: DataType = DataType::$type;

            fn takes(plain: &DataType) -> bool {
                $takes(plain)
            }

            fn values($array: &ArrayRef) -> Vec<Option<Self>> {
                $values.collect()
            }

            fn array(values: impl Iterator<Item = Option<Self>>) -> ArrayRef {
                Arc::new(values.collect::<arrow::array::$built>())
            }
        }
    )*};
}

natives! {
    f64: Float64 in Float64Array, DataType::is_numeric, |array| array.as_primitive::<Float64Type>().iter();
    i64: Int64 in Int64Array, is_whole, |array| array.as_primitive::<Int64Type>().iter();
    u64: UInt64 in UInt64Array, is_whole, |array| array.as_primitive::<UInt64Type>().iter();
    bool: Boolean in BooleanArray, |plain| plain == &DataType::Boolean, |array| array.as_boolean().iter();
    String: Utf8View in StringViewArray, |_| true, |array| array.as_string_view().iter().map(|s| s.map(String::from));
}

fn is_whole(plain: &DataType) -> bool {
    as_decimal(plain).is_some_and(|(_, scale)| scale <= 0)
}

pub(crate) fn check<T: Native>(field: &Field) -> Result<()> {
    if T::takes(plain_type(field.data_type())) {
        return Ok(());
    }
    let (name, own, wanted) = (field.name(), field.data_type(), std::any::type_name::<T>());
    Err(Error::WrongType(format!("`{name}` is {own}, and cannot be read as {wanted}")))
}

pub(crate) fn values<T: Native>(field: &Field, column: &ArrayRef) -> Result<Vec<Option<T>>> {
    check::<T>(field)?;
    Ok(T::values(&cast(&plain(column)?, &T::TYPE)?))
}
