//! Appending to a folder, and replacing some of its hive folders.

use std::fs;
use std::path::{Path, PathBuf};

use shardframe::arrow::datatypes::{DataType, TimeUnit};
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
    for name in ["day=1", "day=NULL", "day=7"] {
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

/// A folder as another program would leave it, with one row in each hive folder of `k`.
fn foreign_hive(values: &[&str]) -> tempfile::TempDir {
    let folder = tempfile::tempdir().unwrap();
    for value in values {
        let file = folder.path().join(format!("k={value}/0.parquet"));
        frame!(1; ("n", Int64, [0])).to_parquet(file).unwrap();
    }
    folder
}

fn keyed(value: &str, data_type: DataType) -> DataFrame {
    let text = frame!(1; ("n", Int64, [9]), ("k", Utf8, [value]));
    text.assign("k", col("k").cast(data_type)).unwrap()
}

#[track_caller]
fn assert_key_is_refused(old: &[&str], new: &DataFrame, message: &str) {
    let folder = foreign_hive(old);
    let before = files(folder.path());
    for mode in [Output::append, Output::overwrite_partitions] {
        let output = mode(Output::new(Format::Parquet).partition_on(["k"]));
        assert_fails(new.write(folder.path(), &output), &[message]);
        assert_eq!(files(folder.path()), before);
    }
}

#[test]
fn a_key_of_another_type_does_not_replace_another_writers_partitions() {
    let (seven, float) = (keyed("7", DataType::Int64), keyed("1.1", DataType::Float64));
    assert_key_is_refused(&["007", "7", "8"], &seven, "`k` is Int64 here, but Utf8 there");
    assert_key_is_refused(&["7", "A1"], &seven, "`k` is Int64 here, but Utf8 there");
    assert_key_is_refused(&["1.1", "1.10"], &float, "`k` is Float64 here, but Utf8 there");
    assert_key_is_refused(&["1"], &keyed("x", DataType::Utf8), "`k` is Utf8 here, but Int64 there");

    let folder = foreign_hive(&["007", "7"]);
    let output = Output::new(Format::Parquet).partition_on(["k"]).overwrite_partitions();
    keyed("7", DataType::Utf8).write(folder.path(), &output).unwrap();
    assert_eq!(sorted_rows(DataFrame::read_parquet(folder.path())), ["0 007", "9 7"]);
}

#[test]
fn a_key_must_be_spelt_as_another_writer_spells_it() {
    let time = keyed("2024-01-01T10:00:00", DataType::Timestamp(TimeUnit::Microsecond, None));
    assert_key_is_refused(&["2024-01-01%2010%3A00%3A00"], &time, "`k=2024-01-01 10:00:00`");
    assert_key_is_refused(&["01", "02"], &keyed("1", DataType::Int64), "`k=01` would be `k=1`");

    let folder = foreign_hive(&["2024-01-01", "2024-01-02"]);
    let output = Output::new(Format::Parquet).partition_on(["k"]).overwrite_partitions();
    keyed("2024-01-02", DataType::Date32).write(folder.path(), &output).unwrap();
    let found = sorted_rows(DataFrame::read_parquet(folder.path()));
    assert_eq!(found, ["0 2024-01-01", "9 2024-01-02"]);
}

#[test]
fn a_new_key_may_not_change_how_keys_are_read() {
    let (huge, word) =
        (keyed("18446744073709551615", DataType::UInt64), keyed("NULL", DataType::Utf8));
    assert_key_is_refused(&["1"], &huge, "read as other values");
    assert_key_is_refused(&["2024-01-01"], &word, "read as other values");
    assert_key_is_refused(&["2024-01-01", "NULL"], &word, "spells null as a word");
}

#[test]
fn a_key_that_is_in_another_writers_files_is_in_the_new_ones_too() {
    for (format, extension) in FORMATS.into_iter().zip(["parquet", "csv", "jsonl", "arrow"]) {
        let folder = tempfile::tempdir().unwrap();
        for key in ["b", "c"] {
            let file = folder.path().join(format!("k={key}/0.{extension}"));
            let old = frame!(1; ("k", Utf8, [key]), ("n", Int64, [0]));
            old.write(file, &Output::new(format)).unwrap();
        }
        let output = Output::new(format).partition_on(["k"]);
        keyed("a", DataType::Utf8).write(folder.path(), &output.clone().append()).unwrap();
        keyed("c", DataType::Utf8).write(folder.path(), &output.overwrite_partitions()).unwrap();
        assert_eq!(sorted_rows(read(format, folder.path())), ["a 9", "b 0", "c 9"]);
    }
}

#[track_caller]
fn assert_append_is_refused(
    format: Format,
    [name, text]: [&str; 2],
    new: &DataFrame,
    message: &str,
) {
    let folder = tempfile::tempdir().unwrap();
    fs::write(folder.path().join(name), text).unwrap();
    assert_fails(new.write(folder.path(), &Output::new(format).append()), &[message]);
    assert_eq!(files(folder.path()), [folder.path().join(name)]);
}

#[test]
fn csv_is_not_appended_to_files_in_another_dialect() {
    let new = frame!(1; ("k", Utf8, ["b"]), ("v", Float64, [2.25]));
    for (text, message) in [
        ("k;v\na;1,5\n", "';' between fields"),
        ("k\tv\na\t1.5\n", "'\\t' between fields"),
        ("k,v\na,\"1.234,5\"\n", "decimal commas"),
        ("k,v\n31/12/2024,1.5\n", "the year last"),
    ] {
        assert_append_is_refused(Format::Csv, ["a.csv", text], &new, message);
    }
}

#[test]
fn appended_text_must_have_the_types_of_another_writers_files() {
    let text = frame!(1; ("k", Utf8, ["b"]), ("v", Utf8, ["x"]));
    let float = frame!(1; ("k", Utf8, ["b"]), ("v", Float64, [0.5]));
    for (format, file) in [
        (Format::Csv, ["a.csv", "k,v\na,1\n"]),
        (Format::JsonLines, ["a.jsonl", "{\"k\": \"a\", \"v\": 1}\n"]),
    ] {
        assert_append_is_refused(format, file, &text, "`v` is Utf8 here, but Int64 there");
        assert_append_is_refused(format, file, &float, "`v` is Float64 here, but Int64 there");
    }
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
