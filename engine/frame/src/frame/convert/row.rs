//! Reads the rows of a batch through serde.

use arrow::array::{Array, ArrayRef, AsArray, RecordBatch};
use arrow::datatypes::{DataType, Float64Type, Int64Type, UInt64Type};
use serde::de::value::{Error, MapDeserializer, SeqDeserializer};
use serde::de::{DeserializeOwned, Deserializer, Error as _, IntoDeserializer, Visitor};
use serde::forward_to_deserialize_any;
use shardframe_graph::TaskError;
use shardframe_kernels::{cast, plain};

/// Columns by name, each in one of the five types that a [`Cell`] knows.
pub(super) struct Rows<'a> {
    columns: Vec<(&'a str, ArrayRef)>,
    len: usize,
}

#[derive(Clone, Copy)]
struct Row<'a>(&'a Rows<'a>, usize);

struct Cell<'a> {
    name: &'a str,
    column: &'a ArrayRef,
    row: usize,
}

impl<'a> Rows<'a> {
    pub fn of(batch: &'a RecordBatch) -> Result<Self, TaskError> {
        let mut columns = Vec::new();
        for (column, field) in batch.columns().iter().zip(batch.schema_ref().fields()) {
            let (column, name) = (plain(column)?, field.name().as_str());
            let widest = match column.data_type() {
                DataType::Boolean | DataType::UInt64 => column.data_type(),
                other if other.is_integer() => &DataType::Int64,
                other if other.is_floating() => &DataType::Float64,
                _ => &DataType::Utf8View,
            };
            let column = cast(&column, widest).map_err(|cause| format!("in `{name}`: {cause}"))?;
            columns.push((name, column));
        }
        Ok(Self { columns, len: batch.num_rows() })
    }

    pub fn deserialize<T: DeserializeOwned>(&self) -> Result<Vec<T>, Error> {
        (0..self.len).map(|row| T::deserialize(Row(self, row))).collect()
    }
}

impl<'a> Row<'a> {
    fn cells(self) -> impl Iterator<Item = Cell<'a>> {
        self.0.columns.iter().map(move |(name, column)| Cell { name, column, row: self.1 })
    }
}

impl<'de> Deserializer<'de> for Row<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        MapDeserializer::new(self.cells().map(|cell| (cell.name, cell))).deserialize_any(visitor)
    }

    fn deserialize_seq<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        SeqDeserializer::new(self.cells()).deserialize_any(visitor)
    }

    fn deserialize_tuple<V: Visitor<'de>>(self, _: usize, visitor: V) -> Result<V::Value, Error> {
        self.deserialize_seq(visitor)
    }

    fn deserialize_tuple_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: usize,
        visitor: V,
    ) -> Result<V::Value, Error> {
        self.deserialize_seq(visitor)
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf option
        unit unit_struct newtype_struct map struct enum identifier ignored_any
    }
}

impl<'de> Deserializer<'de> for Cell<'_> {
    type Error = Error;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        let Self { name, column, row } = self;
        let visited: Result<_, Error> = match column.data_type() {
            _ if column.is_null(row) => visitor.visit_unit(),
            DataType::Boolean => visitor.visit_bool(column.as_boolean().value(row)),
            DataType::Int64 => visitor.visit_i64(column.as_primitive::<Int64Type>().value(row)),
            DataType::UInt64 => visitor.visit_u64(column.as_primitive::<UInt64Type>().value(row)),
            DataType::Float64 => visitor.visit_f64(column.as_primitive::<Float64Type>().value(row)),
            _ => visitor.visit_str(column.as_string_view().value(row)),
        };
        visited.map_err(|cause| match column.is_null(row) {
            true => Error::custom(format!("`{name}` has a null, which needs an Option")),
            false => Error::custom(format!("in `{name}`: {cause}")),
        })
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, Error> {
        if self.column.is_null(self.row) { visitor.visit_none() } else { visitor.visit_some(self) }
    }

    fn deserialize_newtype_struct<V: Visitor<'de>>(
        self,
        _: &'static str,
        visitor: V,
    ) -> Result<V::Value, Error> {
        visitor.visit_newtype_struct(self)
    }

    fn deserialize_enum<V: Visitor<'de>>(
        self,
        _: &'static str,
        _: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, Error> {
        match self.column.as_string_view_opt().filter(|texts| texts.is_valid(self.row)) {
            Some(texts) => visitor.visit_enum(texts.value(self.row).into_deserializer()),
            None => self.deserialize_any(visitor),
        }
    }

    forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char str string bytes byte_buf unit
        unit_struct seq tuple tuple_struct map struct identifier ignored_any
    }
}

impl IntoDeserializer<'_, Error> for Cell<'_> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}
