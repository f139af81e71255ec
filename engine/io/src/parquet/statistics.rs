//! The smallest and the largest value of each row group, where the format vouches for them.

use arrow::array::{ArrayRef, AsArray, BooleanArray};
use arrow::compute::kernels::cmp::gt;
use arrow::compute::nullif;
use arrow::datatypes::{DataType, Float64Type};
use parquet::arrow::arrow_reader::ArrowReaderMetadata;
use parquet::arrow::arrow_reader::statistics::StatisticsConverter;
use parquet::basic::{ColumnOrder, SortOrder, Type};
use parquet::file::metadata::ColumnChunkMetaData;
use shardframe_kernels::cast;

/// As [`Source::ranges`](crate::Source::ranges).
pub(super) fn ranges(
    footer: &ArrowReaderMetadata,
    column: usize,
    leaf: usize,
) -> Option<[ArrayRef; 2]> {
    let (field, metadata) = (footer.schema().field(column), footer.metadata());
    let converter =
        StatisticsConverter::from_column_index(leaf, field, footer.parquet_schema()).ok()?;
    let (groups, order) = (metadata.row_groups(), metadata.file_metadata().column_order(leaf));
    let min = converter.row_group_mins(groups).ok()?;
    let max = converter.row_group_maxes(groups).ok()?;

    let is_reversed = gt(&min, &max).ok()?;
    let is_unsound = groups.iter().zip(&is_reversed).map(|(group, is_reversed)| {
        Some(is_reversed == Some(true) || !is_in_order(group.column(leaf), order))
    });
    let is_unsound = BooleanArray::from_iter(is_unsound);
    let (min, max) = (nullif(&min, &is_unsound).ok()?, nullif(&max, &is_unsound).ok()?);
    if !min.data_type().is_floating() {
        return Some([min, max]);
    }

    // NaN is the largest value, and writers leave it out. Old ones let it spoil both ends.
    let counts = converter.row_group_nan_counts(groups).ok()?;
    let may_have_nan: BooleanArray = counts.iter().map(|count| Some(count != Some(0))).collect();
    let min = nullif(&nullif(&min, &is_nan(&min)?).ok()?, &is_nan(&max)?).ok()?;
    Some([min, nullif(&max, &may_have_nan).ok()?])
}

fn is_nan(values: &ArrayRef) -> Option<BooleanArray> {
    let floats = cast(values, &DataType::Float64).ok()?;
    Some(BooleanArray::from_unary(floats.as_primitive::<Float64Type>(), f64::is_nan))
}

/// Whether a chunk's ends were found in the order that its values have here.
///
/// The deprecated `min` and `max` always come from a signed comparison, of each byte if need be.
/// The newer fields mean nothing unless the footer names the column's order. So in both cases only
/// signed numbers, which have no other order, can be relied on.
fn is_in_order(chunk: &ColumnChunkMetaData, declared: ColumnOrder) -> bool {
    let column = chunk.column_descr();
    let is_signed_number = match column.physical_type() {
        Type::BOOLEAN | Type::FLOAT | Type::DOUBLE => true,
        Type::INT32 | Type::INT64 => column.sort_order() == SortOrder::SIGNED,
        Type::BYTE_ARRAY | Type::FIXED_LEN_BYTE_ARRAY => false,
        Type::INT96 => return false,
    };
    let is_deprecated = chunk.statistics().is_none_or(|ends| ends.is_min_max_deprecated());
    if is_deprecated || declared == ColumnOrder::UNDEFINED {
        is_signed_number
    } else {
        declared.sort_order() != SortOrder::UNDEFINED
    }
}
