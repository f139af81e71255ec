//! SQLite, where a column's declared type is only a preference, so every value is checked.

use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::sync::Arc;

use arrow::array::{
    ArrayRef, AsArray, BinaryBuilder, BooleanBuilder, Float64Builder, Int64Builder, StringBuilder,
};
use arrow::datatypes::{DataType, Field, Float64Type, Int64Type};
use arrow::util::display::array_value_to_string;
use rusqlite::types::{Value, ValueRef};
use rusqlite::{OpenFlags, params_from_iter};
use shardframe_kernels::cast;

use super::{Connection, Database, Statement, quoted};
use crate::Cause;

pub(super) struct Sqlite(pub PathBuf);

impl Database for Sqlite {
    fn place(&self) -> String {
        self.0.display().to_string()
    }

    fn placeholder(&self) -> char {
        '?'
    }

    fn connect(&self) -> Result<Box<dyn Connection>, Cause> {
        let flags = OpenFlags::SQLITE_OPEN_READ_ONLY;
        let connection = rusqlite::Connection::open_with_flags(&self.0, flags)?;
        connection.execute_batch("BEGIN")?;
        Ok(Box::new(connection))
    }

    fn sorts_alike(&self, data_type: &DataType) -> bool {
        // Text may have a collation.
        matches!(data_type, DataType::Int64 | DataType::Float64)
    }
}

/// By SQLite's rules of affinity. `None` where those leave it to the values.
fn declared_type(declaration: &str) -> Option<DataType> {
    let has = |words: &[&str]| words.iter().any(|word| declaration.to_uppercase().contains(word));
    let rules = [
        (has(&["INT"]), DataType::Int64),
        (has(&["CHAR", "CLOB", "TEXT"]), DataType::Utf8),
        (has(&["BLOB"]), DataType::Binary),
        (has(&["REAL", "FLOA", "DOUB"]), DataType::Float64),
        (has(&["BOOL"]), DataType::Boolean),
    ];
    rules.into_iter().find_map(|(applies, data_type)| applies.then_some(data_type))
}

fn bound(value: &ArrayRef) -> Result<Value, Cause> {
    Ok(match value.data_type() {
        _ if value.logical_null_count() > 0 => Value::Null,
        DataType::Float64 => Value::Real(value.as_primitive::<Float64Type>().value(0)),
        DataType::Binary => Value::Blob(value.as_binary::<i32>().value(0).to_vec()),
        DataType::Int64 | DataType::UInt64 | DataType::Boolean => {
            Value::Integer(cast(value, &DataType::Int64)?.as_primitive::<Int64Type>().value(0))
        }
        // As SQLite's own functions write it.
        DataType::Timestamp(..) => Value::Text(array_value_to_string(value, 0)?.replace('T', " ")),
        _ => Value::Text(array_value_to_string(value, 0)?),
    })
}

enum Builder {
    Integers(Int64Builder),
    Booleans(BooleanBuilder),
    Floats(Float64Builder),
    Texts(StringBuilder),
    Bytes(BinaryBuilder),
}

impl Builder {
    fn new(data_type: &DataType) -> Self {
        match data_type {
            DataType::Int64 => Self::Integers(Default::default()),
            DataType::Boolean => Self::Booleans(Default::default()),
            DataType::Float64 => Self::Floats(Default::default()),
            DataType::Binary => Self::Bytes(Default::default()),
            _ => Self::Texts(Default::default()),
        }
    }

    /// `None` if the value is of another kind, or would change.
    fn append(&mut self, value: ValueRef) -> Option<()> {
        match (self, value) {
            (Self::Integers(column), _) => column.append_option(value.as_i64_or_null().ok()?),
            (Self::Booleans(column), ValueRef::Null) => column.append_null(),
            (Self::Booleans(column), ValueRef::Integer(bit @ 0..=1)) => {
                column.append_value(bit == 1)
            }
            (Self::Booleans(_), _) => return None,
            (Self::Floats(column), ValueRef::Integer(value)) => {
                let is_exact = value as f64 as i128 == i128::from(value);
                column.append_value(is_exact.then_some(value as f64)?)
            }
            (Self::Floats(column), _) => column.append_option(value.as_f64_or_null().ok()?),
            (Self::Texts(column), ValueRef::Integer(value)) => {
                column.append_value(value.to_string())
            }
            (Self::Texts(column), ValueRef::Real(value)) => column.append_value(value.to_string()),
            (Self::Texts(column), _) => column.append_option(value.as_str_or_null().ok()?),
            (Self::Bytes(column), _) => column.append_option(value.as_bytes_or_null().ok()?),
        }
        Some(())
    }

    fn finish(self) -> ArrayRef {
        match self {
            Self::Integers(mut column) => Arc::new(column.finish()),
            Self::Booleans(mut column) => Arc::new(column.finish()),
            Self::Floats(mut column) => Arc::new(column.finish()),
            Self::Texts(mut column) => Arc::new(column.finish()),
            Self::Bytes(mut column) => Arc::new(column.finish()),
        }
    }
}

fn parameters(statement: &Statement) -> Result<impl rusqlite::Params + use<>, Cause> {
    Ok(params_from_iter(statement.values.iter().map(bound).collect::<Result<Vec<_>, _>>()?))
}

impl Connection for rusqlite::Connection {
    fn describe(&mut self, statement: &Statement) -> Result<Vec<Field>, Cause> {
        let prepared = self.prepare(&statement.text)?;
        let field = |column: rusqlite::Column| {
            let data_type = match column.decl_type().and_then(declared_type) {
                Some(declared) => declared,
                None => {
                    let kinds = statement.select(&format!(
                        "group_concat(DISTINCT typeof({}))",
                        quoted(column.name())
                    ));
                    let kinds: Option<String> =
                        self.query_row(&kinds.text, parameters(&kinds)?, |row| row.get(0))?;
                    let has = |kind: &str| kinds.as_ref().is_some_and(|kinds| kinds.contains(kind));
                    let widest = [
                        ("blob", DataType::Binary),
                        ("text", DataType::Utf8),
                        ("real", DataType::Float64),
                        ("integer", DataType::Int64),
                    ];
                    widest
                        .into_iter()
                        .find(|(kind, _)| has(kind))
                        .map_or(DataType::Utf8, |found| found.1)
                }
            };
            Ok(Field::new(column.name(), data_type, true))
        };
        prepared.columns().map(field).collect()
    }

    fn fetch(&mut self, statement: &Statement, fields: &[Field]) -> Result<Vec<ArrayRef>, Cause> {
        let mut builders =
            Vec::from_iter(fields.iter().map(|field| Builder::new(field.data_type())));
        let mut prepared = self.prepare(&statement.text)?;
        let mut rows = prepared.query(parameters(statement)?)?;
        while let Some(row) = rows.next()? {
            for (at, (builder, field)) in builders.iter_mut().zip(fields).enumerate() {
                let value = row.get_ref(at)?;
                builder.append(value).ok_or_else(|| {
                    let (name, data_type, found) = (field.name(), field.data_type(), value.data_type());
                    format!("`{name}` is declared as {data_type}, but has a {found} value that is not; CAST it in a query")
                })?;
            }
        }
        Ok(builders.into_iter().map(Builder::finish).collect())
    }

    // To hold a snapshot open would lock writers out.
    fn digests(&mut self, statement: &Statement, lengths: &[u64]) -> Result<Vec<u64>, Cause> {
        let mut prepared = self.prepare(&statement.text)?;
        let columns = prepared.column_count();
        let mut rows = prepared.query(parameters(statement)?)?;
        let mut digests = vec![0_u64; lengths.len()];
        for (digest, &length) in digests.iter_mut().zip(lengths) {
            for _ in 0..length {
                let Some(row) = rows.next()? else { break };
                let mut hasher = DefaultHasher::new();
                for column in 0..columns {
                    let value = row.get_ref(column)?;
                    std::mem::discriminant(&value).hash(&mut hasher);
                    match value {
                        ValueRef::Null => {}
                        ValueRef::Integer(value) => value.hash(&mut hasher),
                        ValueRef::Real(value) => value.to_bits().hash(&mut hasher),
                        ValueRef::Text(bytes) | ValueRef::Blob(bytes) => bytes.hash(&mut hasher),
                    }
                }
                *digest = digest.wrapping_add(hasher.finish());
            }
        }
        Ok(digests)
    }
}
