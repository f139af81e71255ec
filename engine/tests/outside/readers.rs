//! Polars, DuckDB, pyarrow and Dask open our folders, however they came to be.

use shardframe::arrow::array::record_batch;
use shardframe::{DataFrame, DiskCache, Format, Location, Output, col};

use crate::{run_script, setting};

const DAY: &str = "salgs døgn";

/// Its first partition is empty.
fn days(days: [&str; 2], n: [i64; 2]) -> DataFrame {
    let batch = record_batch!((DAY, Utf8, ["", days[0], days[1]]), ("n", Int64, [0, n[0], n[1]]));
    DataFrame::from_batch(&batch.unwrap(), 3).unwrap().filter(col("n").gt(0)).unwrap()
}

/// Writes a folder in each format and mode. Gives their addresses, and the rows that each has.
pub fn write_all(at: impl Fn(&str) -> Location) -> Vec<(String, &'static str)> {
    let (old, new) = (days(["a", "Å/b"], [1, 2]), days(["Å/b", "c"], [3, 4]));
    let formats = [
        (Format::Parquet, "parquet"),
        (Format::Csv, "csv"),
        (Format::JsonLines, "jsonl"),
        (Format::Ipc, "arrow"),
    ];
    let mut folders = Vec::new();
    for (format, extension) in formats {
        let (plain, hive) = (Output::new(format), Output::new(format).partition_on([DAY]));
        for (name, first, second, rows) in [
            ("overwritten", &plain, plain.clone().overwrite(true), "c:4 Å/b:3"),
            ("appended", &plain, plain.clone().append(), "a:1 c:4 Å/b:2 Å/b:3"),
            ("hive", &hive, hive.clone().overwrite(true), "c:4 Å/b:3"),
            ("hive-replaced", &hive, hive.clone().overwrite_partitions(), "a:1 c:4 Å/b:3"),
        ] {
            let place = at(&format!("{extension}-{name}"));
            old.write(place.clone(), first).unwrap();
            new.write(place.clone(), &second).unwrap();
            folders.push((place.to_string(), rows));
        }
    }
    let (place, hive) = (at("parquet-empty"), Output::new(Format::Parquet).partition_on([DAY]));
    old.filter(col("n").gt(9)).unwrap().write(place.clone(), &hive).unwrap();
    folders.push((place.to_string(), ""));
    folders
}

pub fn assert_others_read(python: &str, folders: &[(String, &str)]) {
    let places = Vec::from_iter(folders.iter().map(|(place, _)| place.as_str()));
    let output = run_script(python, "readers.py", &places);
    let is_right = |line: &&str| {
        let mut words = line.splitn(3, ' ');
        let ending = format!("/{}", words.next().unwrap());
        let folder = folders.iter().find(|(place, _)| place.ends_with(&ending));
        folder.is_some_and(|(_, rows)| words.nth(1).unwrap_or_default() == *rows)
    };
    let wrong = Vec::from_iter(output.lines().filter(|line| !is_right(line)));
    assert!(wrong.is_empty() && output.lines().count() > 2 * folders.len(), "{wrong:#?}");
}

#[test]
fn others_open_every_folder_on_disk() {
    let Some(python) = setting("SHARDFRAME_TEST_PYTHON", "the test of other readers") else {
        return;
    };
    let folder = tempfile::tempdir().unwrap();
    let mut folders = write_all(|name| folder.path().join(name).into());
    let cache = DiskCache::new(folder.path());
    assert!(cache.persist("parquet-cached", &days(["a", "b"], [1, 2])).is_ok());
    folders.push((folder.path().join("parquet-cached").display().to_string(), "a:1 b:2"));
    assert_others_read(&python, &folders);
}
