//! PostgreSQL. Common types are read in binary, and all others as their text.

use std::sync::Arc;
use std::time::Duration;

use arrow::array::{
    Array, ArrayRef, AsArray, BinaryArray, BinaryBuilder, BooleanArray, Float64Array, Int64Array,
};
use arrow::datatypes::{DataType, Field, TimeUnit};
use arrow::util::display::array_value_to_string;
use bytes::BytesMut;
use postgres::config::{Host, SslMode};
use postgres::fallible_iterator::FallibleIterator;
use postgres::types::{Format, FromSql, IsNull, ToSql, Type, to_sql_checked};
use postgres::{Client, Column, Config};
use postgres_native_tls::MakeTlsConnector;
use shardframe_kernels::cast;

use super::{Connection, Database, Statement};
use crate::Cause;

const CONNECT_TIME: Duration = Duration::from_secs(30);

/// From 1970 to 2000, where PostgreSQL counts from.
const EPOCH_DAYS: i64 = 10_957;

pub(super) struct Postgres(Config);

impl Postgres {
    pub fn new(url: &str) -> Result<Self, Cause> {
        // The driver ends the password at the first `@`, and would take the rest for the host.
        let rest = url.split_once("://").map_or(url, |(_, rest)| rest);
        let is_clear = rest
            .split_once('@')
            .is_none_or(|(login, host)| !login.contains(['/', '?']) && !host.contains('@'));
        let mut config: Config = url.parse().ok().filter(|_| is_clear).ok_or(
            "its address is not like postgres://user:password@host:5432/name; percent-encode any \
             `@`, `/` or `?` in the password",
        )?;
        if config.get_connect_timeout().is_none() {
            config.connect_timeout(CONNECT_TIME);
        }
        Ok(Self(config))
    }
}

impl Database for Postgres {
    fn place(&self) -> String {
        let host = match self.0.get_hosts().first() {
            Some(Host::Tcp(host)) => host,
            _ => "",
        };
        format!("postgres://{host}/{}", self.0.get_dbname().unwrap_or_default())
    }

    fn placeholder(&self) -> char {
        '$'
    }

    fn connect(&self) -> Result<Box<dyn Connection>, Cause> {
        // With `prefer`, the default, a connection may as well be in the clear, so a certificate
        // that cannot be checked is no worse. `require` checks it.
        let is_optional = self.0.get_ssl_mode() == SslMode::Prefer;
        let tls =
            native_tls::TlsConnector::builder().danger_accept_invalid_certs(is_optional).build()?;
        let mut client = self.0.connect(MakeTlsConnector::new(tls))?;
        client.batch_execute("SET default_transaction_read_only = on")?;
        Ok(Box::new(client))
    }

    fn sorts_alike(&self, data_type: &DataType) -> bool {
        // Text has a collation, and distinct numerics may be read as one float.
        data_type.is_integer() || data_type.is_temporal()
    }
}

/// `None` for a type that is read as text.
fn binary_type(own: &Type) -> Option<DataType> {
    let time =
        |zone: Option<&str>| DataType::Timestamp(TimeUnit::Microsecond, zone.map(Into::into));
    Some(match *own {
        Type::BOOL => DataType::Boolean,
        Type::INT2 => DataType::Int16,
        Type::INT4 => DataType::Int32,
        Type::INT8 => DataType::Int64,
        Type::FLOAT4 => DataType::Float32,
        Type::FLOAT8 => DataType::Float64,
        Type::TEXT | Type::VARCHAR | Type::BPCHAR | Type::NAME => DataType::Utf8,
        Type::BYTEA => DataType::Binary,
        Type::DATE => DataType::Date32,
        Type::TIME => DataType::Time64(TimeUnit::Microsecond),
        Type::TIMESTAMP => time(None),
        Type::TIMESTAMPTZ => time(Some("+00:00")),
        _ => return None,
    })
}

fn type_of(column: &Column) -> DataType {
    // The modifier holds the precision and the scale, after a header of four bytes.
    let modifier = column.type_modifier() - 4;
    match (binary_type(column.type_()), modifier >> 16, modifier & 0xffff) {
        (Some(known), ..) => known,
        _ if *column.type_() != Type::NUMERIC => DataType::Utf8,
        (None, precision @ 1..=38, scale) if scale <= precision => {
            DataType::Decimal128(precision as u8, scale as i8)
        }
        _ => DataType::Float64,
    }
}

/// A value of any type, as text that the server reads in the type of its placeholder.
#[derive(Debug)]
struct Bound(Option<String>);

impl Bound {
    fn of(value: &ArrayRef) -> Result<Self, Cause> {
        let prefix = if *value.data_type() == DataType::Binary { "\\x" } else { "" };
        let text = format!("{prefix}{}", array_value_to_string(value, 0)?);
        Ok(Self((value.logical_null_count() == 0).then_some(text)))
    }
}

impl ToSql for Bound {
    fn to_sql(&self, _: &Type, out: &mut BytesMut) -> Result<IsNull, Cause> {
        out.extend_from_slice(self.0.as_deref().unwrap_or_default().as_bytes());
        Ok(if self.0.is_some() { IsNull::No } else { IsNull::Yes })
    }

    fn accepts(_: &Type) -> bool {
        true
    }

    fn encode_format(&self, _: &Type) -> Format {
        Format::Text
    }

    to_sql_checked!();
}

/// A value as it came.
struct Raw<'a>(&'a [u8]);

impl<'a> FromSql<'a> for Raw<'a> {
    fn from_sql(_: &Type, raw: &'a [u8]) -> Result<Self, Cause> {
        Ok(Self(raw))
    }

    fn accepts(_: &Type) -> bool {
        true
    }
}

fn decode(raw: &BinaryArray, own: &Type) -> Result<ArrayRef, Cause> {
    fn each<'a, T: FromSql<'a>>(raw: &'a BinaryArray, own: &Type) -> Result<Vec<Option<T>>, Cause> {
        raw.iter().map(|value| value.map(|value| T::from_sql(own, value)).transpose()).collect()
    }
    fn integers<'a, T: FromSql<'a> + Into<i64>>(
        raw: &'a BinaryArray,
        own: &Type,
    ) -> Result<Int64Array, Cause> {
        Ok(each::<T>(raw, own)?.into_iter().map(|value| value.map(Into::into)).collect())
    }
    let since_1970 = |values: Int64Array, ends: [i64; 2], epoch: i64| {
        let shift = |value: i64| value.checked_add(epoch).filter(|_| !ends.contains(&value));
        values.try_unary::<_, arrow::datatypes::Int64Type, _>(|value| {
            shift(value).ok_or("it has an infinite date or time")
        })
    };
    Ok(match *own {
        Type::BOOL => Arc::new(BooleanArray::from(each::<bool>(raw, own)?)),
        Type::INT2 => Arc::new(integers::<i16>(raw, own)?),
        Type::INT4 => Arc::new(integers::<i32>(raw, own)?),
        Type::INT8 | Type::TIME => Arc::new(integers::<i64>(raw, own)?),
        Type::FLOAT4 => Arc::new(arrow::array::Float32Array::from(each::<f32>(raw, own)?)),
        Type::FLOAT8 => Arc::new(Float64Array::from(each::<f64>(raw, own)?)),
        Type::DATE => Arc::new(since_1970(
            integers::<i32>(raw, own)?,
            [i32::MIN.into(), i32::MAX.into()],
            EPOCH_DAYS,
        )?),
        Type::TIMESTAMP | Type::TIMESTAMPTZ => Arc::new(since_1970(
            integers::<i64>(raw, own)?,
            [i64::MIN, i64::MAX],
            EPOCH_DAYS * 86_400_000_000,
        )?),
        Type::BYTEA => Arc::new(raw.clone()),
        _ => Arc::new(cast(raw, &DataType::Utf8)?.as_string::<i32>().clone()),
    })
}

impl Connection for Client {
    fn describe(&mut self, statement: &Statement) -> Result<Vec<Field>, Cause> {
        let prepared = self.prepare(&statement.text)?;
        Ok(prepared
            .columns()
            .iter()
            .map(|column| Field::new(column.name(), type_of(column), true))
            .collect())
    }

    fn fetch(&mut self, statement: &Statement, fields: &[Field]) -> Result<Vec<ArrayRef>, Cause> {
        let mut prepared = self.prepare(&statement.text)?;
        let is_binary =
            Vec::from_iter(prepared.columns().iter().map(|c| binary_type(c.type_()).is_some()));
        if is_binary.contains(&false) {
            let names = Vec::from_iter((0..fields.len()).map(|at| format!("c{at}")));
            let casts = names
                .iter()
                .zip(is_binary)
                .map(|(name, as_is)| format!("{name}{}", if as_is { "" } else { "::text" }));
            let wrapped = statement.select(&Vec::from_iter(casts).join(", "));
            prepared = self.prepare(&format!("{} ({})", wrapped.text, names.join(", ")))?;
        }
        let values = statement.values.iter().map(Bound::of).collect::<Result<Vec<_>, _>>()?;
        let mut columns = Vec::from_iter(fields.iter().map(|_| BinaryBuilder::new()));
        let mut rows = self.query_raw(&prepared, &values)?;
        while let Some(row) = rows.next()? {
            for (at, column) in columns.iter_mut().enumerate() {
                let value = row.try_get::<_, Option<Raw>>(at)?.map(|raw| raw.0);
                if column.values_slice().len() + value.map_or(0, <[u8]>::len) > i32::MAX as usize {
                    return Err(
                        "a column of one partition is over 2 GiB; use more partitions".into()
                    );
                }
                column.append_option(value);
            }
        }
        let arrays =
            columns.iter_mut().zip(prepared.columns()).zip(fields).map(|((raw, column), field)| {
                let array = decode(&raw.finish(), column.type_())
                    .and_then(|array| Ok(cast(&array, field.data_type())?));
                array.map_err(|cause| format!("column `{}`: {cause}", field.name()).into())
            });
        arrays.collect()
    }
}
