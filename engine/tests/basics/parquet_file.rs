//! Reading one Parquet file.

use std::fs::{self, File};
use std::path::Path;

use parquet::arrow::ArrowWriter;
use parquet::file::reader::{FileReader, SerializedFileReader};
use shardframe::DataFrame;
use shardframe::arrow::array::record_batch;

use crate::{assert_fails, rows};

fn write(path: &Path, row_groups: usize) {
    let batch = record_batch!(("k", Utf8, [Some("a"), None]), ("v", Int64, [1, 2])).unwrap();
    let mut writer =
        ArrowWriter::try_new(File::create(path).unwrap(), batch.schema(), None).unwrap();
    for _ in 0..row_groups {
        writer.write(&batch).unwrap();
        writer.flush().unwrap();
    }
    writer.close().unwrap();
}

#[test]
fn all_row_groups_are_read_in_order_and_none_is_an_empty_frame() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("t.parquet");
    for row_groups in [0, 1, 3] {
        write(&path, row_groups);
        assert_eq!(rows(DataFrame::read_parquet(&path)), ["a 1", "null 2"].repeat(row_groups));
    }
}

#[test]
fn an_unused_column_is_not_read() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("t.parquet");
    write(&path, 1);
    let reader = SerializedFileReader::new(File::open(&path).unwrap()).unwrap();
    let (start, length) = reader.metadata().row_group(0).column(0).byte_range();
    let mut bytes = fs::read(&path).unwrap();
    bytes[start as usize..][..length as usize].fill(0xff);
    fs::write(&path, bytes).unwrap();

    let frame = DataFrame::read_parquet(&path).unwrap();
    assert_fails(frame.compute(), &["t.parquet"]);
    assert_eq!(rows(frame.select(["v"])), ["1", "2"]);
}

#[test]
fn a_missing_foreign_or_cut_off_file_is_named() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("t.parquet");
    assert_fails(DataFrame::read_parquet(&path), &["t.parquet"]);
    write(&path, 1);
    let whole = fs::read(&path).unwrap();
    for bytes in [&b""[..], b"k,v\na,1\n", &whole[..whole.len() - 9]] {
        fs::write(&path, bytes).unwrap();
        assert_fails(DataFrame::read_parquet(&path), &["t.parquet"]);
    }
}

#[test]
fn a_file_that_changes_under_a_plan_is_an_error() {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("t.parquet");
    write(&path, 1);
    let frame = DataFrame::read_parquet(&path).unwrap();
    write(&path, 2);
    assert_fails(frame.compute(), &["t.parquet", "changed"]);
}
