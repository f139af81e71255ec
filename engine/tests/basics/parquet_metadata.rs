//! Parquet as old and careless writers leave it.

use std::fs;
use std::path::Path;
use std::sync::Arc;

use parquet::arrow::ArrowWriter;
use parquet::data_type::{ByteArray, Int96, Int96Type};
use parquet::file::metadata::{
    ColumnChunkMetaData, ColumnChunkMetaDataBuilder, KeyValue, ParquetMetaDataReader,
    ParquetMetaDataWriter,
};
use parquet::file::properties::WriterProperties;
use parquet::file::statistics::Statistics;
use parquet::file::writer::SerializedFileWriter;
use parquet::schema::parser::parse_message_type;
use shardframe::arrow::array::{RecordBatch, record_batch};
use shardframe::{DataFrame, Expr, Result, col, lit};
use tempfile::NamedTempFile;

use crate::{assert_fails, rows};

/// One row group, with each column's entry in the footer changed.
fn written(
    batch: &RecordBatch,
    properties: WriterProperties,
    change: impl Fn(&ColumnChunkMetaData, ColumnChunkMetaDataBuilder) -> ColumnChunkMetaDataBuilder,
) -> NamedTempFile {
    let file = NamedTempFile::new().unwrap();
    let mut writer =
        ArrowWriter::try_new(file.as_file(), batch.schema(), Some(properties)).unwrap();
    writer.write(batch).unwrap();
    writer.close().unwrap();

    let footer = ParquetMetaDataReader::new().parse_and_finish(file.as_file()).unwrap();
    let mut group = footer.row_group(0).clone();
    for chunk in group.columns_mut() {
        *chunk = change(chunk, chunk.clone().into_builder()).build().unwrap();
    }
    let mut bytes = fs::read(&file).unwrap();
    let end_of_pages = footer.row_group(0).columns().last().unwrap().byte_range();
    bytes.truncate((end_of_pages.0 + end_of_pages.1) as usize);
    let footer = footer.into_builder().set_row_groups(vec![group]).build();
    ParquetMetaDataWriter::new(&mut bytes, &footer).finish().unwrap();
    fs::write(&file, bytes).unwrap();
    file
}

fn with_statistics(batch: &RecordBatch, ends: Statistics) -> NamedTempFile {
    written(batch, Default::default(), |_, chunk| chunk.set_statistics(ends.clone()))
}

fn filtered(file: &NamedTempFile, predicate: Expr) -> Result<DataFrame> {
    DataFrame::read_parquet(file)?.filter(predicate)
}

fn cities() -> RecordBatch {
    record_batch!(("k", Utf8, ["Oslo", "Århus", "Oslo"]), ("n", Int64, [1, 2, 3])).unwrap()
}

#[test]
fn deprecated_ends_are_used_only_for_signed_numbers() {
    // As signed bytes, Å comes before the letters of ASCII.
    let batch = record_batch!(("k", Utf8, ["Oslo", "Århus", "Bergen", "ÅÅ"])).unwrap();
    for (min, max) in [("Århus", "Oslo"), ("OÅ", "Oz")] {
        let [min, max] = [min, max].map(|end| Some(ByteArray::from(end)));
        let file = with_statistics(&batch, Statistics::byte_array(min, max, None, None, true));
        assert_eq!(rows(filtered(&file, col("k").eq(lit("Oslo")))), ["Oslo"]);
    }
    let batch = record_batch!(("k", UInt32, [1, u32::MAX])).unwrap();
    let file = with_statistics(&batch, Statistics::int32(Some(-1), Some(1), None, None, true));
    assert_eq!(rows(filtered(&file, col("k").lt(2))), ["1"]);

    let batch = record_batch!(("k", Int32, [-1, 1])).unwrap();
    let file = with_statistics(&batch, Statistics::int32(Some(-1), Some(1), None, None, true));
    assert!(filtered(&file, col("k").gt(1)).unwrap().explain().unwrap().contains("skipping 1"));
}

#[test]
fn ends_that_are_reversed_or_nan_are_not_used() {
    let batch = record_batch!(("k", Float64, [1.0, f64::NAN, 5.0])).unwrap();
    for (min, max) in [(5.0, 1.0), (5.0, f64::NAN), (f64::NAN, 5.0)] {
        let ends = Statistics::double(Some(min), Some(max), None, None, false);
        assert_eq!(rows(filtered(&with_statistics(&batch, ends), col("k").lt(2.0))), ["1.0"]);
    }
}

/// Sets one of the counts of three rows in the footer, where a 3 is the byte 6 after the byte 0x16.
fn miscount(file: &NamedTempFile, is_it: impl Fn(i64, i64) -> bool) {
    let whole = fs::read(file).unwrap();
    for at in (1..whole.len()).filter(|&at| whole[at - 1..=at] == [0x16, 6]) {
        let mut bytes = whole.clone();
        bytes[at] = 0;
        fs::write(file, bytes).unwrap();
        let footer = ParquetMetaDataReader::new().parse_and_finish(file.as_file());
        if footer.is_ok_and(|f| is_it(f.file_metadata().num_rows(), f.row_group(0).num_rows())) {
            return;
        }
    }
    panic!("the footer has no such count");
}

#[test]
fn rows_are_counted_by_the_row_groups_and_those_by_their_columns() {
    let file = written(&cities(), Default::default(), |_, chunk| chunk);
    miscount(&file, |in_file, _| in_file == 0);
    let frame = DataFrame::read_parquet(&file).unwrap();
    assert_eq!((frame.len().unwrap(), rows(Ok(frame)).len()), (3, 3));

    miscount(&file, |_, in_group| in_group == 0);
    assert_fails(DataFrame::read_parquet(&file), &["counts 0 rows, but has 3"]);
}

#[test]
fn a_dictionary_at_offset_zero_is_none() {
    let plain = WriterProperties::builder().set_dictionary_enabled(false).build();
    let file = written(&cities(), plain, |_, chunk| chunk.set_dictionary_page_offset(Some(0)));
    assert_eq!(rows(DataFrame::read_parquet(&file)), ["Oslo 1", "Århus 2", "Oslo 3"]);
}

#[test]
fn a_private_field_with_the_number_of_a_later_one_is_skipped() {
    let with_length =
        |_: &_, chunk: ColumnChunkMetaDataBuilder| chunk.set_bloom_filter_length(Some(1 << 20));
    let (file, length) = (written(&cities(), Default::default(), with_length), [128, 128, 128, 1]);
    let mut bytes = fs::read(&file).unwrap();
    let at = bytes.windows(length.len()).position(|window| window == length).unwrap();
    // In place of the number, a list of one struct.
    bytes[at - 1] = bytes[at - 1] & 0xf0 | 9;
    bytes[at..at + length.len()].copy_from_slice(&[0x1c, 0x15, 0, 0]);
    fs::write(&file, bytes).unwrap();
    assert!(ParquetMetaDataReader::new().parse_and_finish(file.as_file()).is_err());
    assert_eq!(rows(DataFrame::read_parquet(&file)), ["Oslo 1", "Århus 2", "Oslo 3"]);
}

#[test]
fn a_size_without_the_dictionarys_header_is_corrected_for_the_writer_that_left_it_out() {
    let by = |writer: &str| {
        let properties = WriterProperties::builder().set_created_by(writer.into()).build();
        written(&cities(), properties, |old, chunk| {
            chunk.set_total_compressed_size(old.compressed_size() - 13)
        })
    };
    for writer in ["parquet-mr", "parquet-mr version 1.2.8 (build 1)"] {
        let file = by(writer);
        assert_eq!(rows(DataFrame::read_parquet(&file)), ["Oslo 1", "Århus 2", "Oslo 3"]);
    }
    let damaged = by("parquet-mr version 1.13.1");
    assert_fails(DataFrame::read_parquet(&damaged).unwrap().compute(), &["cannot read"]);
}

#[test]
fn a_negative_offset_is_an_error() {
    let file = written(&cities(), Default::default(), |_, chunk| chunk.set_data_page_offset(-9));
    assert_fails(DataFrame::read_parquet(&file), &["damaged"]);
}

const DAY_OF_1970: u32 = 2_440_588;
const DAY_OF_9999_12_31: u32 = 5_373_484;
const DAY_OF_0001_01_01: u32 = 1_721_426;

/// Each time is a Julian day and nanoseconds. They are in a column `at`, and in a struct.
fn write_int96(path: &Path, times: &[(u32, u32)], key: &str) {
    let message = "message m { required int96 at; required group s { required int96 at; } }";
    let entries = vec![KeyValue::new(key.into(), "1".to_owned())];
    let properties = WriterProperties::builder().set_key_value_metadata(Some(entries)).build();
    let (file, schema) = (fs::File::create(path).unwrap(), parse_message_type(message).unwrap());
    let mut writer = SerializedFileWriter::new(file, Arc::new(schema), properties.into()).unwrap();
    let values = Vec::from_iter(times.iter().map(|&(day, nanos)| Int96::from(vec![nanos, 0, day])));
    let mut group = writer.next_row_group().unwrap();
    while let Some(mut column) = group.next_column().unwrap() {
        column.typed::<Int96Type>().write_batch(&values, None, None).unwrap();
        column.close().unwrap();
    }
    group.close().unwrap();
    writer.close().unwrap();
}

#[test]
fn int96_keeps_far_years_and_nanoseconds_or_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("t.parquet");
    for key in ["org.apache.spark.version", "other"] {
        write_int96(&path, &[(DAY_OF_9999_12_31, 1000), (DAY_OF_0001_01_01, 0)], key);
        let frame = DataFrame::read_parquet(&path).unwrap();
        let expected = ["9999-12-31T00:00:00.000001", "0001-01-01T00:00:00"];
        assert_eq!(rows(Ok(frame.clone())), expected.map(|at| format!("{at} {{at: {at}}}")));
        assert_eq!(frame.filter(col("at").gt(lit("9000-01-01"))).unwrap().len().unwrap(), 1);
    }
    write_int96(&path, &[(DAY_OF_1970, 1)], "other");
    let frame = DataFrame::read_parquet(&path).unwrap();
    assert_eq!(rows(frame.select(["at"])), ["1970-01-01T00:00:00.000000001"]);

    write_int96(&path, &[(DAY_OF_1970, 1), (DAY_OF_9999_12_31, 0)], "other");
    assert_fails(DataFrame::read_parquet(&path).unwrap().compute(), &["INT96 column `at`"]);
}

#[test]
fn files_meet_in_a_type_that_holds_their_values_or_it_is_an_error() {
    let folder = tempfile::tempdir().unwrap();
    let read = || DataFrame::read_parquet(folder.path())?.select(["at"]);
    write_int96(&folder.path().join("a.parquet"), &[(DAY_OF_1970, 1)], "other");
    write_int96(&folder.path().join("b.parquet"), &[(DAY_OF_1970, 0)], "other");
    assert_eq!(rows(read()), ["1970-01-01T00:00:00.000000001", "1970-01-01T00:00:00"]);
    write_int96(&folder.path().join("b.parquet"), &[(DAY_OF_9999_12_31, 0)], "other");
    assert_fails(read().unwrap().compute(), &["b.parquet", "`at`", "9999"]);
}
