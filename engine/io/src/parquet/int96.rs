//! Chooses the unit of INT96 timestamps, which are a day and the nanoseconds within it.
//!
//! No unit of 64 bits holds them all: nanoseconds reach only from 1677 to 2262, and 9999-12-31 is
//! a common value. So they are microseconds, unless a value has finer digits.

use std::sync::Arc;

use arrow::datatypes::{DataType, FieldRef, Schema, TimeUnit};
use parquet::arrow::ARROW_SCHEMA_META_KEY;
use parquet::arrow::arrow_reader::{ArrowReaderMetadata, ArrowReaderOptions};
use parquet::basic::Type;
use parquet::column::reader::ColumnReaderImpl;
use parquet::data_type::{Int96, Int96Type};
use parquet::file::serialized_reader::SerializedPageReader;
use shardframe_kernels::plain_type;

use super::Fetched;
use crate::Cause;
use crate::storage::File;

const JULIAN_DAY_OF_1970: i128 = 2_440_588;
const NANOSECONDS_A_DAY: i128 = 86_400_000_000_000;
const ROWS_AT_ONCE: usize = 1 << 16;

/// Spark's timestamps are microseconds, so its files need no look at the values.
const SPARK_KEY_PREFIX: &str = "org.apache.spark.";

/// The footer with these units in its schema, and the leaf columns that no unit holds.
pub(super) fn choose_units(
    file: &File,
    footer: ArrowReaderMetadata,
) -> Result<(ArrowReaderMetadata, Vec<usize>), Cause> {
    let leaves = footer.parquet_schema().columns();
    if leaves.iter().all(|leaf| leaf.physical_type() != Type::INT96) {
        return Ok((footer, Vec::new()));
    }
    let entries = footer.metadata().file_metadata().key_value_metadata();
    let has_key = |start| entries.into_iter().flatten().any(|entry| entry.key.starts_with(start));

    let (mut positions, mut unfit) = (leaves.iter().enumerate(), Vec::new());
    let mut retype = |stored: &DataType| {
        let (at, leaf) = positions.next().ok_or("its schema is damaged")?;
        let (Type::INT96, DataType::Timestamp(unit, zone)) =
            (leaf.physical_type(), plain_type(stored))
        else {
            return Ok(stored.clone());
        };
        let unit = match unit {
            TimeUnit::Nanosecond if has_key(SPARK_KEY_PREFIX) => TimeUnit::Microsecond,
            TimeUnit::Nanosecond => {
                let exact = exact_units(file, &footer, at)?;
                let was_nanoseconds = has_key(ARROW_SCHEMA_META_KEY) && exact.nanoseconds;
                unfit.extend((!exact.microseconds && !exact.nanoseconds).then_some(at));
                if exact.microseconds && !was_nanoseconds { TimeUnit::Microsecond } else { *unit }
            }
            // The writer has saved the unit that it had.
            _ => *unit,
        };
        Ok(DataType::Timestamp(unit, zone.clone()))
    };
    let fields = footer.schema().fields().iter().map(|field| with_leaves(field, &mut retype));
    let fields = fields.collect::<Result<Vec<_>, _>>()?;
    let schema = Schema::new_with_metadata(fields, footer.schema().metadata().clone());
    let options = ArrowReaderOptions::new().with_schema(Arc::new(schema));
    Ok((ArrowReaderMetadata::try_new(footer.metadata().clone(), options)?, unfit))
}

/// Changes the type of each leaf, in the order of the file's columns.
fn with_leaves(
    field: &FieldRef,
    retype: &mut impl FnMut(&DataType) -> Result<DataType, Cause>,
) -> Result<FieldRef, Cause> {
    use DataType::*;
    let mut inner = |child| with_leaves(child, retype);
    let data_type = match field.data_type() {
        Struct(children) => Struct(children.iter().map(inner).collect::<Result<_, _>>()?),
        List(child) => List(inner(child)?),
        LargeList(child) => LargeList(inner(child)?),
        ListView(child) => ListView(inner(child)?),
        LargeListView(child) => LargeListView(inner(child)?),
        FixedSizeList(child, len) => FixedSizeList(inner(child)?, *len),
        Map(child, is_sorted) => Map(inner(child)?, *is_sorted),
        leaf => retype(leaf)?,
    };
    Ok(Arc::new(field.as_ref().clone().with_data_type(data_type)))
}

/// Whether each unit holds all values of a column.
struct ExactUnits {
    microseconds: bool,
    nanoseconds: bool,
}

fn exact_units(
    file: &File,
    footer: &ArrowReaderMetadata,
    leaf: usize,
) -> Result<ExactUnits, Cause> {
    let mut exact = ExactUnits { microseconds: true, nanoseconds: true };
    for group in footer.metadata().row_groups() {
        let chunk = group.column(leaf);
        let bytes = Arc::new(Fetched::chunks((file, None), [chunk])?);
        let pages = SerializedPageReader::new(bytes, chunk, group.num_rows() as usize, None)?;
        let mut reader =
            ColumnReaderImpl::<Int96Type>::new(chunk.column_descr_ptr(), Box::new(pages));
        loop {
            let (mut definitions, mut repetitions, mut values) = Default::default();
            let (definitions, repetitions) = (Some(&mut definitions), Some(&mut repetitions));
            if reader.read_records(ROWS_AT_ONCE, definitions, repetitions, &mut values)?.2 == 0 {
                break;
            }
            for time in values.iter().map(nanoseconds) {
                exact.nanoseconds &= i64::try_from(time).is_ok();
                exact.microseconds &= time % 1000 == 0 && i64::try_from(time / 1000).is_ok();
            }
        }
    }
    Ok(exact)
}

fn nanoseconds(value: &Int96) -> i128 {
    let words = value.data();
    let within_day = (i64::from(words[1]) << 32) | i64::from(words[0]);
    (i128::from(words[2] as i32) - JULIAN_DAY_OF_1970) * NANOSECONDS_A_DAY + i128::from(within_day)
}
