//! Scans that filter as they decode, against the same rows in memory.

use std::fs::File;
use std::path::Path;
use std::sync::Arc;

use fastrand::Rng;
use parquet::arrow::ArrowWriter;
use parquet::file::properties::{WriterProperties, WriterVersion};
use shardframe::arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use shardframe::arrow::compute::cast;
use shardframe::arrow::datatypes::{DataType, TimeUnit};
use shardframe::{DataFrame, Expr, col, lit, size};

use crate::{assert_fails, rows};

/// Each column has its own share of nulls, number of values and length of runs.
fn table(rng: &mut Rng, length: usize) -> RecordBatch {
    let mut numbers = || {
        let (null_share, levels) = ([0.0, 0.0, 0.2, 1.0][rng.usize(..4)], 1 << rng.u32(..21));
        let (stays, mut last) = (rng.f64(), 0);
        Int64Array::from_iter((0..length).map(|_| {
            last = if rng.f64() < stays { last } else { rng.i64(0..levels) };
            (rng.f64() >= null_share).then_some(last)
        }))
    };
    let words = |numbers: Int64Array| {
        let word = |number: i64| "é".repeat(number as usize % 9) + &number.to_string();
        StringArray::from_iter(numbers.iter().map(|number| number.map(word)))
    };
    let mut typed = |to| cast(&numbers(), &to).unwrap();
    let mut columns = vec![
        ("a", typed(DataType::Int64)),
        ("b", typed(DataType::Int32)),
        ("small", typed(DataType::Decimal128(9, 2))),
        ("money", typed(DataType::Decimal128(15, 2))),
        ("wide", typed(DataType::Decimal128(30, 2))),
        ("float", typed(DataType::Float64)),
        ("time", typed(DataType::Timestamp(TimeUnit::Microsecond, Some("UTC".into())))),
        ("day", cast(&typed(DataType::Int32), &DataType::Date32).unwrap()),
    ];
    columns.push(("text", Arc::new(words(numbers()))));
    columns.push(("view", cast(&words(numbers()), &DataType::Utf8View).unwrap()));
    columns.push(("row", Arc::new(Int64Array::from_iter_values(0..length as i64))));
    RecordBatch::try_from_iter(columns).unwrap()
}

fn write(path: &Path, table: &RecordBatch, properties: WriterProperties) {
    let file = File::create(path).unwrap();
    let mut writer = ArrowWriter::try_new(file, table.schema(), Some(properties)).unwrap();
    writer.write(table).unwrap();
    writer.close().unwrap();
}

fn condition(rng: &mut Rng) -> Expr {
    let (limit, row) = (1 << rng.u32(..20), rng.i64(0..1500));
    match rng.usize(..9) {
        0 => col("a").lt(limit),
        1 => col("money").ge(limit) | col("money").is_null(),
        2 => col("a").ne("b"),
        3 => col("text").contains("1"),
        4 => !col("view").is_in(["0", "é1"]),
        5 => col("float").is_not_null(),
        6 => col("row").between(row, row + rng.i64(0..300)),
        7 => (col("b") % 3).eq(1),
        _ => col("day").gt(lit("1970-01-09")) | col("wide").lt(limit),
    }
}

#[test]
fn any_filter_on_any_layout_of_pages_gives_the_rows_of_memory() {
    let folder = tempfile::tempdir().unwrap();
    for seed in 0..40 {
        let (rng, path) =
            (&mut Rng::with_seed(seed), folder.path().join(format!("{seed}.parquet")));
        let table = table(rng, 1500);
        let version = [WriterVersion::PARQUET_1_0, WriterVersion::PARQUET_2_0][rng.usize(..2)];
        let properties = WriterProperties::builder()
            .set_writer_version(version)
            .set_dictionary_enabled(rng.u8(..4) > 0)
            .set_dictionary_page_size_limit(1 << rng.u32(6..16))
            .set_write_batch_size(rng.usize(1..200))
            .set_data_page_row_count_limit(rng.usize(1..900))
            .set_max_row_group_row_count(Some(rng.usize(400..2000)));
        write(&path, &table, properties.build());
        let frames =
            [DataFrame::read_parquet(&path), DataFrame::from_batch(&table, 1)].map(Result::unwrap);
        for count in 0..4 {
            let all = (0..count).fold(lit(true), |all, _| all & condition(rng));
            let [read, held] = frames.each_ref().map(|frame| frame.filter(all.clone()).unwrap());
            let [ours, theirs] = [&read, &held].map(|it| it.compute().unwrap().to_batch().unwrap());
            assert!(ours.columns() == theirs.columns(), "seed {seed}: {all}");
            assert_eq!(read.len().unwrap(), theirs.num_rows(), "seed {seed}: {all}");
        }
    }
}

#[test]
fn a_damaged_page_is_an_error_or_other_values_and_never_a_panic() {
    let (folder, rng) = (tempfile::tempdir().unwrap(), &mut Rng::with_seed(1));
    let path = folder.path().join("t.parquet");
    write(&path, &table(rng, 300).project(&[0, 1, 9, 10]).unwrap(), WriterProperties::default());
    let whole = std::fs::read(&path).unwrap();
    let footer = u32::from_le_bytes(*whole[whole.len() - 8..].first_chunk().unwrap()) as usize;
    for _ in 0..300 {
        let mut bytes = whole.clone();
        bytes[rng.usize(4..whole.len() - footer - 8)] = rng.u8(..);
        std::fs::write(&path, bytes).unwrap();
        let read = DataFrame::read_parquet(&path).unwrap().filter(col("row").gt(99)).unwrap();
        let message = read.compute().err().map(|error| error.to_string()).unwrap_or_default();
        assert!(message.is_empty() || message.contains("cannot read"), "{message}");
    }
}

#[test]
fn a_key_outside_its_statistics_is_refused_and_not_merged_with_another() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("t.parquet");
    let keys: ArrayRef = Arc::new(Int64Array::from(vec![7000, 7001, 7003]));
    write(&path, &RecordBatch::try_from_iter([("k", keys)]).unwrap(), WriterProperties::default());
    let mut bytes = std::fs::read(&path).unwrap();
    let at = bytes.windows(8).position(|it| it == 7001_i64.to_le_bytes()).unwrap();
    bytes[at..at + 8].copy_from_slice(&7004_i64.to_le_bytes());
    std::fs::write(&path, bytes).unwrap();

    let frame = DataFrame::read_parquet(&path).unwrap();
    assert_eq!(rows(Ok(frame.clone())), ["7000", "7004", "7003"]);
    let sizes = |frame: &DataFrame| frame.group_by(["k"]).unwrap().agg([size()]).unwrap().len();
    assert_fails(sizes(&frame), &["a key is 7004", "7000 to 7003"]);
    assert_eq!(sizes(&frame.assign("k", col("k").cast(DataType::Int32)).unwrap()).unwrap(), 3);
}
