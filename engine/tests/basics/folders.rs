//! Which files of a folder are read, and what the names of hive folders mean.

use std::fs;
use std::io::Write;
use std::path::Path;

use shardframe::arrow::datatypes::{DataType, TimeUnit};
use shardframe::testing::{Rows, assert_frame_eq};
use shardframe::{DataFrame, Format, Output};
use tempfile::TempDir;

use crate::{assert_fails, frame, rows};

/// Each file is CSV with one row, its number.
fn folder_with(names: &[&str]) -> TempDir {
    let folder = tempfile::tempdir().unwrap();
    for (number, name) in names.iter().enumerate() {
        let path = folder.path().join(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        write!(fs::File::create(path).unwrap(), "n\n{number}\n").unwrap();
    }
    folder
}

#[test]
fn compressed_files_and_those_without_an_extension_are_read_too() {
    let folder = folder_with(&["a.csv", "c", "d.TXT"]);
    frame!(1; ("n", Int64, [7])).to_csv(folder.path().join("b.csv.zst")).unwrap();
    assert_eq!(rows(DataFrame::read_csv(folder.path())), ["0", "7", "1", "2"]);
}

#[test]
fn a_file_is_left_out_only_if_its_name_says_that_it_has_no_rows() {
    let no_data =
        ["README", "ReadMe.txt", "load.py", "schema.json", "_SUCCESS", "~$a.csv", ".a.crc"];
    let folder = folder_with(&[&["a.csv"], &no_data[..]].concat());
    assert_eq!(rows(DataFrame::read_csv(folder.path())), ["0"]);

    for other in ["b.xlsx", "a.csv.bak", "a.csv.1", "b.parquet", "more/b.json"] {
        let folder = folder_with(&["a.csv", other]);
        assert_fails(DataFrame::read_csv(folder.path()), &[other, "**/*.csv"]);
        assert_eq!(rows(DataFrame::read_csv(folder.path().join("**/*.csv"))), ["0"]);
    }
    let delta = folder_with(&["a.parquet", "_delta_log/0.json"]);
    assert_fails(DataFrame::read_parquet(delta.path()), &["Delta table"]);
}

#[test]
fn folders_that_are_too_deep_are_an_error() {
    let folder = folder_with(&["a.csv", &format!("{}b.csv", "d/".repeat(40))]);
    assert_fails(DataFrame::read_csv(folder.path()), &["folders deep"]);
}

#[test]
fn null_in_a_hive_folder_is_null_unless_the_column_has_words() {
    for (values, data_type, expected) in [
        (["1", "NULL"], DataType::Int64, [Some("1"), None]),
        (["-1", "null"], DataType::Int64, [Some("-1"), None]),
        (["", "1"], DataType::Int64, [None, Some("1")]),
        (["2024-01-31", "NULL"], DataType::Utf8, [Some("2024-01-31"), None]),
        (["007", "__HIVE_DEFAULT_PARTITION__"], DataType::Utf8, [Some("007"), None]),
        (["NULL", "Oslo"], DataType::Utf8, [Some("NULL"), Some("Oslo")]),
    ] {
        let names = values.map(|value| format!("k={value}/a.csv"));
        let folder = folder_with(&[&names[0], &names[1]]);
        let table = DataFrame::read_csv(folder.path()).unwrap().sort_values(["n"]).unwrap();
        assert_eq!(table.schema().field(1).data_type(), &data_type, "{values:?}");
        let found = table.compute().unwrap().column::<String>("k").unwrap();
        assert_eq!(Vec::from_iter(found.iter().map(Option::as_deref)), expected);
    }
}

#[test]
fn hive_values_come_back_in_their_types_or_are_refused() {
    let texts = frame!(2; ("k", Utf8, [Some("1"), Some("NULL"), Some(""), None]), ("n", Int64, [1, 2, 3, 4]));
    let numbers = frame!(2; ("k", Int64, [Some(-1), Some(0), Some(86_400), None]), ("n", Int64, [1, 2, 3, 4]));
    let types = [
        DataType::Int32,
        DataType::Float64,
        DataType::Boolean,
        DataType::Decimal128(9, 2),
        DataType::Timestamp(TimeUnit::Millisecond, Some("+01:00".into())),
    ];
    let frames = types.map(|data_type| numbers.cast([("k", data_type)]).unwrap());
    let write = |frame: &DataFrame, path: &Path, format| {
        frame.write(path, &Output::new(format).partition_on(["k"]))
    };
    for frame in frames.iter().chain([&texts]) {
        let folder = tempfile::tempdir().unwrap();
        let (parquet, csv) = (folder.path().join("p"), folder.path().join("c"));
        write(frame, &parquet, Format::Parquet).unwrap();
        write(frame, &csv, Format::Csv).unwrap();
        assert_frame_eq(&DataFrame::read_parquet(parquet).unwrap(), frame, Rows::InAnyOrder);
        assert_frame_eq(&DataFrame::read_csv(csv).unwrap(), frame, Rows::InAnyOrder);
    }
    let (folder, bytes) = (folder_with(&[]), texts.cast([("k", DataType::Binary)]).unwrap());
    assert_fails(write(&bytes, folder.path(), Format::Parquet), &["`k`", "would not come back"]);
}

#[test]
fn a_nan_of_either_sign_names_a_hive_folder() {
    let frame = frame!(1; ("k", Float64, [f64::NAN, -f64::NAN]), ("v", Int64, [1, 2]));
    let folder = tempfile::tempdir().unwrap();
    frame.write(folder.path(), &Output::new(Format::Parquet).partition_on(["k"])).unwrap();
    assert_eq!(rows(DataFrame::read_parquet(folder.path()).unwrap().select(["k"])), ["NaN"; 2]);
}

#[test]
fn one_file_of_ours_in_a_hive_folder_gets_its_column() {
    let folder = tempfile::tempdir().unwrap();
    frame!(1; ("n", Int64, [1])).to_parquet(folder.path().join("k=5/a.parquet")).unwrap();
    assert_eq!(rows(DataFrame::read_parquet(folder.path())), ["1 5"]);
}

#[test]
fn saved_types_do_not_apply_to_text_that_was_edited_or_added() {
    for name in ["part-00000.jsonl", "part-00001.jsonl"] {
        let (folder, output) = (folder_with(&[]), Output::new(Format::JsonLines).append());
        let (ours, path) = (frame!(1; ("n", Int32, [1])), folder.path().join("t"));
        ours.to_json_lines(&path).unwrap();
        fs::write(path.join(name), "{\"n\": 2.5, \"more\": true}\n").unwrap();
        assert_eq!(DataFrame::read_json_lines(&path).unwrap().columns(), ["n", "more"]);
        ours.write(&path, &output).unwrap();
        assert!(rows(DataFrame::read_json_lines(&path)).contains(&"2.5 true".to_owned()));
    }
}
