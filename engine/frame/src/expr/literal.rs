use std::sync::Arc;

use arrow::array::{
    ArrayRef, BooleanArray, Float64Array, Int64Array, NullArray, StringArray, UInt64Array,
};
use serde::Serialize;

/// A constant in an expression: a number, a `bool`, a string, or `None` of one of those.
#[derive(Clone, Debug, Serialize)]
pub struct Literal(Constant);

#[derive(Clone, Debug, Serialize)]
enum Constant {
    Null,
    Boolean(bool),
    Signed(i64),
    Unsigned(u64),
    /// As text, because JSON has no NaN or infinity.
    Float(#[serde(serialize_with = "super::as_text")] f64),
    Text(String),
}

impl Literal {
    pub(super) fn to_array(&self) -> ArrayRef {
        match &self.0 {
            Constant::Null => Arc::new(NullArray::new(1)),
            Constant::Boolean(value) => Arc::new(BooleanArray::from(vec![*value])),
            Constant::Signed(value) => Arc::new(Int64Array::from(vec![*value])),
            Constant::Unsigned(value) => Arc::new(UInt64Array::from(vec![*value])),
            Constant::Float(value) => Arc::new(Float64Array::from(vec![*value])),
            Constant::Text(value) => Arc::new(StringArray::from(vec![value.as_str()])),
        }
    }
}

macro_rules! conversions {
    ($($variant:ident: $($from:ty),*;)*) => {$($(
        impl From<$from> for Literal {
            fn from(value: $from) -> Self {
                Self(Constant::$variant(value.into()))
            }
        }
    )*)*};
}

conversions! {
    Boolean: bool;
    Signed: i8, i16, i32, i64, u8, u16, u32;
    Unsigned: u64;
    Float: f32, f64;
    Text: &str, String;
}

impl<T: Into<Self>> From<Option<T>> for Literal {
    fn from(value: Option<T>) -> Self {
        value.map_or(Self(Constant::Null), Into::into)
    }
}
