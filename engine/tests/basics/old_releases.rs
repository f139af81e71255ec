//! What release 0.1.0 wrote opens whole, and can be added to.

use std::fs;
use std::path::{Path, PathBuf};

use shardframe::arrow::datatypes::DataType;
use shardframe::{DataFrame, DiskCache, Format, Output};

use crate::{frame, partitions, sorted_rows};

fn saved(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/fixtures/0.1.0").join(name)
}

fn copy(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().map(Result::unwrap) {
        match entry.path().is_dir() {
            true => copy(&entry.path(), &to.join(entry.file_name())),
            false => drop(fs::copy(entry.path(), to.join(entry.file_name())).unwrap()),
        }
    }
}

#[test]
fn a_file_a_folder_and_a_cache_keep_their_partitions_index_and_categories() {
    let cache = DiskCache::new(saved("cache"));
    assert_eq!(cache.list().unwrap()[0].name, "sales");
    for (frame, categories) in [
        (DataFrame::read_parquet(saved("one.parquet")).unwrap(), 3),
        (DataFrame::read_parquet(saved("parquet")).unwrap(), 3),
        (cache.get("sales").unwrap().unwrap(), 2),
    ] {
        assert_eq!((frame.index(), frame.divisions().unwrap().len()), (Some("k"), 3));
        assert_eq!(frame.categories("city").unwrap().unwrap().len(), categories);
        assert_eq!(partitions(Ok(frame)), ["1 7 Oslo,2 NULL Lima", "3 7 Oslo"]);
    }
}

#[test]
fn hive_folders_keep_their_types() {
    let hive = DataFrame::read_parquet(saved("hive")).unwrap();
    let empty = DataFrame::read_parquet(saved("empty")).unwrap();
    assert_eq!((hive.schema(), empty.len().unwrap()), (empty.schema(), 0));
    assert_eq!(sorted_rows(Ok(hive)), ["1 7 Oslo", "2 NULL Lima", "3 7 Oslo"]);

    let csv = DataFrame::read_csv(saved("csv")).unwrap();
    assert_eq!(csv.schema().field_with_name("k").unwrap().data_type(), &DataType::Int32);
    assert_eq!(sorted_rows(csv.select(["k", "city"])), ["1 Oslo", "2 Lima", "3 Oslo"]);
}

#[test]
fn a_folder_and_an_entry_can_be_written_to() {
    let folder = tempfile::tempdir().unwrap();
    copy(&saved(""), folder.path());
    let new = frame!(1; ("k", Int32, [4]), ("code", Utf8, ["NULL"]), ("city", Utf8, ["Pune"]));
    let (hive, output) = (folder.path().join("hive"), Output::new(Format::Parquet));
    let coded = new.categorize(["city"]).unwrap();
    coded.write(&hive, &output.partition_on(["code"]).overwrite_partitions()).unwrap();
    assert_eq!(
        sorted_rows(DataFrame::read_parquet(&hive)),
        ["1 7 Oslo", "3 7 Oslo", "4 NULL Pune"]
    );
    assert!(!hive.join("_shardframe.json").exists());

    let (csv, output) = (folder.path().join("csv"), Output::new(Format::Csv).partition_on(["k"]));
    new.write(&csv, &output.append()).unwrap();
    let appended = DataFrame::read_csv(&csv).unwrap();
    assert_eq!(appended.schema().field(0).data_type(), &DataType::Int32);
    assert_eq!(sorted_rows(Ok(appended)), ["1 7 Oslo", "2 NULL Lima", "3 7 Oslo", "4 NULL Pune"]);

    let cache = DiskCache::new(folder.path().join("cache"));
    assert_eq!(sorted_rows(cache.persist("sales", &new)), ["4 NULL Pune"]);
}

#[test]
fn a_null_in_csv_of_one_column_stays_null() {
    assert_eq!(sorted_rows(DataFrame::read_csv(saved("one_column"))), ["null", "ox", "yak"]);
}
