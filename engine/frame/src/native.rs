//! Reads Arrow values as Rust values.

use arrow::array::{ArrayRef, AsArray};
use arrow::datatypes::{DataType, Field, Float64Type, Int64Type, UInt64Type};
use shardframe_kernels::{as_decimal, cast, plain, plain_type};

use crate::{Error, Result};

/// A Rust type that a column can be read as: `f64` for any number, `i64` or `u64` for integers and
/// for decimals without a fraction, `bool`, or `String` for anything that can be written out.
pub trait Native: sealed::Sealed {}

mod sealed {
    use super::{ArrayRef, DataType};

    pub trait Sealed: Sized {
        const TYPE: DataType;
        fn takes(plain: &DataType) -> bool;
        fn values(array: &ArrayRef) -> Vec<Option<Self>>;
    }
}

macro_rules! natives {
    ($($native:ty: $type:ident, $takes:expr, |$array:ident| $values:expr;)*) => {$(
        impl Native for $native {}

        impl sealed::Sealed for $native {
            const TYPE: DataType = DataType::$type;

            fn takes(plain: &DataType) -> bool {
                $takes(plain)
            }

            fn values($array: &ArrayRef) -> Vec<Option<Self>> {
                $values.collect()
            }
        }
    )*};
}

natives! {
    f64: Float64, DataType::is_numeric, |array| array.as_primitive::<Float64Type>().iter();
    i64: Int64, is_whole, |array| array.as_primitive::<Int64Type>().iter();
    u64: UInt64, is_whole, |array| array.as_primitive::<UInt64Type>().iter();
    bool: Boolean, |plain| plain == &DataType::Boolean, |array| array.as_boolean().iter();
    String: Utf8View, |_| true, |array| array.as_string_view().iter().map(|s| s.map(String::from));
}

fn is_whole(plain: &DataType) -> bool {
    as_decimal(plain).is_some_and(|(_, scale)| scale <= 0)
}

pub(crate) fn values<T: Native>(field: &Field, column: &ArrayRef) -> Result<Vec<Option<T>>> {
    if !T::takes(plain_type(field.data_type())) {
        let (name, own, wanted) = (field.name(), field.data_type(), std::any::type_name::<T>());
        return Err(Error::WrongType(format!("`{name}` is {own}, and cannot be read as {wanted}")));
    }
    Ok(T::values(&cast(&plain(column)?, &T::TYPE)?))
}
