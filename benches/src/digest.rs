//! Digests Arrow tables by value, so that a change of encoding is no wrong answer.

use benchgate_probe::{Digest, Value};
use shardframe::arrow::array::{
    Array, ArrayRef, AsArray, Float64Array, Int64Array, RecordBatch, StringArray, UInt64Array,
};
use shardframe::arrow::compute::cast;
use shardframe::arrow::datatypes::DataType;
use shardframe::arrow::error::ArrowError;

/// The order of columns counts. Their names, the order of rows and the cuts between batches do not.
pub(crate) fn digest(batches: &[RecordBatch]) -> Result<Digest, ArrowError> {
    let mut digest = Digest::new();
    for batch in batches {
        let columns = batch.columns().iter().map(Column::widen).collect::<Result<Vec<_>, _>>()?;
        let mut row = Vec::with_capacity(columns.len());
        for index in 0..batch.num_rows() {
            row.clear();
            row.extend(columns.iter().map(|column| column.value(index)));
            digest.add_row(&row);
        }
    }
    Ok(digest)
}

/// A column in the widest plain type of its kind.
enum Column {
    Signed(Int64Array),
    Unsigned(UInt64Array),
    Float(Float64Array),
    Text(StringArray),
}

impl Column {
    fn widen(array: &ArrayRef) -> Result<Self, ArrowError> {
        let kind = match array.data_type() {
            DataType::Dictionary(_, values) => values,
            plain => plain,
        };
        Ok(if kind.is_signed_integer() {
            Self::Signed(cast(array, &DataType::Int64)?.as_primitive().clone())
        } else if kind.is_unsigned_integer() {
            Self::Unsigned(cast(array, &DataType::UInt64)?.as_primitive().clone())
        } else if kind.is_floating() {
            Self::Float(cast(array, &DataType::Float64)?.as_primitive().clone())
        } else {
            Self::Text(cast(array, &DataType::Utf8)?.as_string().clone())
        })
    }

    fn value(&self, row: usize) -> Value<'_> {
        match self {
            Self::Signed(ints) if ints.is_valid(row) => Value::Int(ints.value(row).into()),
            Self::Unsigned(ints) if ints.is_valid(row) => Value::Int(ints.value(row).into()),
            Self::Float(floats) if floats.is_valid(row) => Value::Float(floats.value(row)),
            Self::Text(texts) if texts.is_valid(row) => Value::Bytes(texts.value(row).as_bytes()),
            _ => Value::Null,
        }
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Arc;

    use super::*;

    fn table(rows: &[(Option<&str>, Option<i64>, f64)]) -> RecordBatch {
        let columns: [(_, ArrayRef); 3] = [
            ("key", Arc::new(rows.iter().map(|row| row.0).collect::<StringArray>())),
            ("count", Arc::new(rows.iter().map(|row| row.1).collect::<Int64Array>())),
            ("mean", Arc::new(rows.iter().map(|row| row.2).collect::<Float64Array>())),
        ];
        RecordBatch::try_from_iter(columns).unwrap()
    }

    fn agree(a: &[RecordBatch], b: &[RecordBatch]) -> bool {
        digest(a).unwrap().agrees_with(&digest(b).unwrap())
    }

    const ROWS: [(Option<&str>, Option<i64>, f64); 3] =
        [(Some("a"), Some(1), 0.5), (None, Some(2), 1.5), (Some("b"), None, 2.5)];

    #[test]
    fn encoding_width_order_and_batching_do_not_matter() {
        let plain = table(&ROWS);
        let dictionary = DataType::Dictionary(DataType::Int32.into(), DataType::Utf8.into());
        let types = [dictionary, DataType::UInt8, DataType::Float32];
        let columns = plain.columns().iter().zip(&types).map(|(c, to)| ("", cast(c, to).unwrap()));
        let narrow = RecordBatch::try_from_iter(columns).unwrap();
        assert!(agree(&[plain], &[narrow.slice(2, 1), narrow.slice(0, 0), narrow.slice(0, 2)]));
    }

    #[test]
    fn any_changed_cell_or_lost_row_matters() {
        let [first, second, _] = ROWS;
        for last in [(Some("c"), None, 2.5), (Some("b"), Some(0), 2.5), (Some("b"), None, 2.6)] {
            assert!(!agree(&[table(&ROWS)], &[table(&[first, second, last])]), "{last:?}");
        }
        assert!(!agree(&[table(&ROWS)], &[table(&[first, second])]));
    }
}
