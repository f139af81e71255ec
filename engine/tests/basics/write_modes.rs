//! Appending to a folder, and replacing some of its hive folders.

use std::fs;
use std::path::{Path, PathBuf};

use shardframe::{DataFrame, Format, Output, Result, col};

use crate::{assert_fails, frame, rows, sorted_rows};

const FORMATS: [Format; 4] = [Format::Parquet, Format::Csv, Format::JsonLines, Format::Ipc];

fn read(format: Format, path: &Path) -> Result<DataFrame> {
    match format {
        Format::Parquet => DataFrame::read_parquet(path),
        Format::Csv => DataFrame::read_csv(path),
        Format::JsonLines => DataFrame::read_json_lines(path),
        _ => DataFrame::read_ipc(path),
    }
}

fn days() -> DataFrame {
    frame!(2; ("day", Int32, [Some(1), Some(2), None, Some(2)]), ("n", Int64, [10, 20, 30, 40]))
}

fn by_day(format: Format) -> Output {
    Output::new(format).partition_on(["day"])
}

fn files(folder: &Path) -> Vec<PathBuf> {
    let children = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    let mut all =
        Vec::from_iter(children.flat_map(|p| if p.is_dir() { files(&p) } else { vec![p] }));
    all.sort();
    all
}

#[test]
fn appended_rows_come_after_the_old_ones() {
    for format in FORMATS {
        let folder = tempfile::tempdir().unwrap();
        let (path, output) = (folder.path().join("t"), Output::new(format).append());
        let none = days().filter(col("n").lt(0)).unwrap();
        for frame in [&none, &days(), &none, &days().filter(col("n").lt(20)).unwrap()] {
            frame.write(&path, &output).unwrap();
            assert_eq!(read(format, &path).unwrap().columns(), ["day", "n"]);
        }
        assert_eq!(read(format, &path).unwrap().schema().field(0), days().schema().field(0));
        assert_eq!(rows(read(format, &path)), ["1 10", "2 20", "null 30", "2 40", "1 10"]);
    }
}

#[test]
fn appended_columns_take_the_order_of_the_folder() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join("old.csv"), "n,day\n5,9\n").unwrap();
    let new = frame!(1; ("day", Int32, [1]), ("n", Int64, [10]));
    new.write(folder.path(), &Output::new(Format::Csv).append()).unwrap();
    let texts = files(folder.path()).into_iter().map(|file| fs::read_to_string(file).unwrap());
    assert_eq!(Vec::from_iter(texts), ["n,day\n5,9\n", "n,day\n10,1\n"]);
}

#[test]
fn only_the_partitions_that_are_written_are_replaced() {
    for format in FORMATS {
        let folder = tempfile::tempdir().unwrap();
        let output = by_day(format).overwrite_partitions();
        let none = days().filter(col("n").lt(0)).unwrap();
        let new = frame!(2; ("day", Int32, [Some(2), Some(3), None]), ("n", Int64, [21, 31, 0]));
        for frame in [&none, &days(), &new, &none] {
            frame.write(folder.path(), &output).unwrap();
        }
        let found = read(format, folder.path()).unwrap();
        assert_eq!(found.schema().field(0), days().schema().field(0));
        assert_eq!(sorted_rows(Ok(found.clone())), ["1 10", "2 21", "3 31", "null 0"]);

        // The folder may be the source.
        found
            .filter(col("day").eq(1))
            .unwrap()
            .write(folder.path(), &by_day(format).append())
            .unwrap();
        let found = read(format, folder.path()).unwrap();
        assert_eq!((found.len().unwrap(), found.schema().field(0)), (5, days().schema().field(0)));
    }
}

#[test]
fn another_writers_partitions_are_matched_by_value() {
    let folder = tempfile::tempdir().unwrap();
    for name in ["day=01", "day=NULL", "day=7"] {
        frame!(1; ("n", Int64, [0]))
            .to_parquet(folder.path().join(name).join("0.parquet"))
            .unwrap();
    }
    fs::write(folder.path().join("_metadata"), "lists only the old files").unwrap();
    days().write(folder.path(), &by_day(Format::Parquet).overwrite_partitions()).unwrap();
    let found = DataFrame::read_parquet(folder.path()).unwrap().select(["day", "n"]);
    assert_eq!(sorted_rows(found), ["1 10", "2 20", "2 40", "7 0", "null 30"]);
    assert!(!folder.path().join("_metadata").exists());
}

#[test]
fn an_append_ends_the_index() {
    let folder = tempfile::tempdir().unwrap();
    let (indexed, output) = (days().set_index("n").unwrap(), Output::new(Format::Parquet).append());
    for index in [Some("n"), None] {
        indexed.write(folder.path(), &output).unwrap();
        assert_eq!(DataFrame::read_parquet(folder.path()).unwrap().index(), index);
    }
}

#[test]
fn a_write_that_does_not_fit_or_fails_changes_nothing() {
    let folder = tempfile::tempdir().unwrap();
    let (path, parquet) = (folder.path().join("t"), Output::new(Format::Parquet));
    days().write(&path, &by_day(Format::Parquet)).unwrap();
    days().to_parquet(folder.path().join("plain")).unwrap();
    fs::write(path.join("day=1/notes.md"), "mine").unwrap();
    let before = files(folder.path());

    let [append, replace] =
        [Output::append, Output::overwrite_partitions].map(|mode| mode(by_day(Format::Parquet)));
    let floats = frame!(1; ("day", Int32, [2]), ("n", Float64, [0.5]));
    assert_fails(floats.write(&path, &replace), &["does not fit", "`n`"]);
    assert_fails(floats.write(folder.path().join("plain"), &parquet.clone().append()), &["`n`"]);
    let narrow = frame!(1; ("day", Int32, [2]), ("n", Int32, [1]));
    assert_fails(narrow.write(&path, &append), &["`n` is Int32 here, but Int64 there"]);
    assert_fails(days().assign("m", col("n")).unwrap().write(&path, &append), &["`m`"]);
    assert_fails(days().write(&path, &parquet.clone().append()), &["partitioned on [\"day\"]"]);
    assert_fails(days().write(&path, &by_day(Format::Csv).append()), &["another format"]);
    assert_fails(days().write(&path, &replace), &["notes.md"]);
    assert_fails(days().write(&path, &parquet.clone().overwrite_partitions()), &["partition_on"]);
    assert_fails(days().write(path.join("a.parquet"), &parquet.append()), &["write a folder"]);
    let failing = days().map_partitions(days().schema(), |batch| match batch["day"].null_count() {
        0 => Ok(batch),
        _ => Err("no stock".into()),
    });
    assert_fails(failing.unwrap().write(&path, &replace), &["no stock"]);
    assert_eq!(files(folder.path()), before);
}

#[test]
fn a_killed_write_shows_the_old_rows_or_the_new_and_the_next_one_tidies_up() {
    let committed = r#"{"state": "committed", "replaced": ["day=1/old.csv"]}"#;
    for (journal, expected) in [(r#"{"state": "pending"}"#, "0 1"), (committed, "5 1")] {
        let (folder, mark) = (tempfile::tempdir().unwrap(), "-shardframe0123456789abcdef");
        let path = folder.path().join("t");
        fs::create_dir_all(path.join("day=1")).unwrap();
        fs::write(path.join("day=1/old.csv"), "n\n0\n").unwrap();
        fs::write(path.join(format!("day=1/part-00001{mark}.csv")), "n\n5\n").unwrap();
        fs::write(path.join(format!("_journal{mark}.json")), journal).unwrap();
        for place in [&path, folder.path(), &path.join("*/*.csv")] {
            assert_eq!(rows(DataFrame::read_csv(place)), [expected]);
        }
        let again = frame!(1; ("day", Int64, [1]), ("n", Int64, [6]));
        again.write(&path, &by_day(Format::Csv).overwrite_partitions()).unwrap();
        let not_empty = files(&path).into_iter().filter(|file| file.metadata().unwrap().len() > 0);
        assert_eq!((rows(DataFrame::read_csv(&path)), not_empty.count()), (vec!["6 1".into()], 1));
    }
}

#[test]
fn appends_at_the_same_time_all_arrive() {
    let folder = tempfile::tempdir().unwrap();
    let output = by_day(Format::Parquet).append();
    std::thread::scope(|scope| {
        for _ in 0..6 {
            scope.spawn(|| days().write(folder.path(), &output).unwrap());
        }
    });
    let found = DataFrame::read_parquet(folder.path()).unwrap();
    assert_eq!((found.len().unwrap(), found.columns()), (24, days().columns()));
}
