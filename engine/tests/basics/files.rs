//! Writing and reading each format, as files, folders and globs.

use std::fs;
use std::path::Path;

use shardframe::arrow::datatypes::DataType;
use shardframe::testing::{Rows, assert_frame_eq};
use shardframe::{DataFrame, Format, JsonLines, Output, Result, col};

use crate::{assert_fails, frame, partitions, rows, sorted_rows};

fn table() -> DataFrame {
    frame!(3;
        ("k", Int64, [Some(3), Some(1), None, Some(2)]),
        ("city", Utf8, [Some("a/b=c"), Some("say \"hi\",\nÅ"), None, Some("a/b=c")]),
        ("x", Float64, [Some(0.1), None, Some(1e300), Some(-2.0)]))
}

fn read(format: Format, path: impl AsRef<Path>) -> Result<DataFrame> {
    match format {
        Format::Parquet => DataFrame::read_parquet(path),
        Format::Csv => DataFrame::read_csv(path),
        Format::JsonLines => DataFrame::read_json_lines(path),
        _ => DataFrame::read_ipc(path),
    }
}

fn names(folder: &Path) -> Vec<String> {
    let mut names = Vec::from_iter(
        fs::read_dir(folder).unwrap().map(|e| e.unwrap().file_name().into_string().unwrap()),
    );
    names.sort();
    names
}

#[test]
fn each_format_comes_back_from_a_file_a_folder_a_glob_and_hive_folders() {
    use Format::*;
    for (format, extension) in
        [(Parquet, "parquet"), (Csv, "csv"), (Csv, "tsv.gz"), (JsonLines, "jsonl"), (Ipc, "arrow")]
    {
        let folder = tempfile::tempdir().unwrap();
        let path = |name: &str| folder.path().join(name);
        let file = format!("one [1].{extension}");
        for name in [&file, "parts"] {
            table().repartition(12).unwrap().write(path(name), &Output::new(format)).unwrap();
        }
        for name in [&file, "parts", "p*/part-*"] {
            assert_frame_eq(&read(format, path(name)).unwrap(), &table(), Rows::InOrder);
        }
        table().write(path("hive"), &Output::new(format).partition_on(["city", "k"])).unwrap();
        let hive = read(format, path("hive")).unwrap().select(table().columns()).unwrap();
        assert_frame_eq(&hive, &table(), Rows::InAnyOrder);
        assert_eq!(names(&path("hive/city=a%2Fb%3Dc")), ["k=2", "k=3"]);
        assert!(
            hive.filter(col("k").eq(2)).unwrap().explain().unwrap().contains("skipping 2 of 4")
        );
    }
}

#[test]
fn index_divisions_and_categories_survive_parquet() {
    let folder = tempfile::tempdir().unwrap();
    let frame = table().set_index_with("k", [0, 1, 3, 9]).unwrap();
    let frame = frame.set_categories("city", ["unused", "a/b=c", "say \"hi\",\nÅ"]).unwrap();
    for name in ["one.parquet", "parts"] {
        frame.to_parquet(folder.path().join(name)).unwrap();
        let read = DataFrame::read_parquet(folder.path().join(name)).unwrap();
        assert_eq!((read.index(), read.divisions()), (Some("k"), frame.divisions()));
        assert_eq!(read.categories("city").unwrap(), frame.categories("city").unwrap());
        assert_eq!(partitions(Ok(read)), partitions(Ok(frame.clone())));
    }
    // With a file more, the divisions would be a lie.
    fs::copy(folder.path().join("one.parquet"), folder.path().join("parts/more.parquet")).unwrap();
    let read = DataFrame::read_parquet(folder.path().join("parts")).unwrap();
    assert_eq!((read.index(), read.len().unwrap()), (None, 8));
}

#[test]
fn a_failed_write_leaves_what_was_there_and_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    let failing = table().map_partitions(table().schema(), |batch| match batch["k"].null_count() {
        0 => Ok(batch),
        _ => Err("no stock".into()),
    });
    let (failing, output) = (failing.unwrap(), Output::new(Format::Parquet).overwrite(true));
    for name in ["parts", "t.parquet"] {
        let path = folder.path().join(name);
        assert_fails(failing.write(&path, &output), &["no stock"]);
        assert!(!path.exists());
        table().to_parquet(&path).unwrap();
        assert_fails(failing.write(&path, &output), &["no stock"]);
        // What is being replaced may be the source.
        DataFrame::read_parquet(&path)
            .unwrap()
            .drop_nulls(["k"])
            .unwrap()
            .write(&path, &output)
            .unwrap();
        assert_eq!(DataFrame::read_parquet(&path).unwrap().len().unwrap(), 3);
    }
    assert_eq!(names(folder.path()), ["parts", "t.parquet"]);
}

#[test]
fn a_folder_is_replaced_only_on_request_and_only_if_it_holds_nothing_else() {
    let folder = tempfile::tempdir().unwrap();
    table().to_csv(folder.path()).unwrap();
    assert_fails(table().to_csv(folder.path()), &["not empty", "overwrite"]);
    fs::write(folder.path().join("notes.md"), "mine").unwrap();
    assert_fails(
        table().write(folder.path(), &Output::new(Format::Csv).overwrite(true)),
        &["notes.md"],
    );
    assert_eq!(DataFrame::read_csv(folder.path()).unwrap().len().unwrap(), 4);
}

#[test]
fn files_come_in_natural_order_and_must_agree_on_their_columns() {
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name);
    frame!(1; ("a", Int32, [2]), ("b", Utf8, ["x"])).to_parquet(path("p2.parquet")).unwrap();
    frame!(1; ("b", LargeUtf8, ["y"]), ("a", Int32, [10])).to_parquet(path("p10.parquet")).unwrap();
    assert_eq!(rows(DataFrame::read_parquet(folder.path())), ["2 x", "10 y"]);
    frame!(1; ("a", Float64, [0.5]), ("b", Utf8, ["z"])).to_parquet(path("q.parquet")).unwrap();
    assert_eq!(rows(DataFrame::read_parquet(folder.path())), ["2.0 x", "10.0 y", "0.5 z"]);
    frame!(1; ("a", Utf8, ["1"]), ("b", Utf8, ["z"])).to_parquet(path("q.parquet")).unwrap();
    assert_fails(
        DataFrame::read_parquet(folder.path()),
        &["q.parquet", "`a` is Utf8", "p2.parquet"],
    );
    assert_fails(DataFrame::read_parquet(path("*.none")), &["*.none", "no such file"]);
    assert_fails(DataFrame::read_ipc(path("q.parquet")), &["not an Arrow"]);
}

#[test]
fn json_types_come_from_every_line_and_a_bad_line_is_named() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("t.jsonl");
    let lines = "\u{feff}{\"z\": 1}\r\n\r\n{\"z\": 2, \"a\": [1]}\r\n{\"z\": 2.5}";
    fs::write(&path, lines).unwrap();
    for bytes in [1, 7, 1000] {
        let frame = DataFrame::read_json_lines_with(&path, &JsonLines::default().block_size(bytes))
            .unwrap();
        assert_eq!(frame.schema().field(0).data_type(), &DataType::Float64);
        assert_eq!(sorted_rows(Ok(frame)), ["1.0 null", "2.0 [1]", "2.5 null"]);
    }
    fs::write(&path, format!("{lines}\n{{\"z\": ")).unwrap();
    assert_fails(DataFrame::read_json_lines(&path), &["t.jsonl", "line 5"]);
}
