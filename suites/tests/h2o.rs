//! The generator, and the `suites h2o` command.

use std::collections::HashSet;
use std::fs::File;
use std::path::Path;
use std::process::Command;

use parquet::arrow::ArrowWriter;
use shardframe::DataFrame;
use shardframe::arrow::array::{Array, AsArray, RecordBatch};
use shardframe::arrow::compute::cast;
use shardframe::arrow::datatypes::DataType;
use suites::h2o::{Shape, Skew, generate_batch};

fn small() -> Shape {
    Shape { rows: 4000, k: 20, ..Shape::default() }
}

fn texts(batch: &RecordBatch, column: &str) -> Vec<Option<String>> {
    let texts = cast(&batch[column], &DataType::Utf8).unwrap();
    texts.as_string::<i32>().iter().map(|text| text.map(String::from)).collect()
}

#[test]
fn the_seed_alone_decides_the_table() {
    let table = |seed| generate_batch(&Shape { seed, ..small() }).unwrap();
    assert_eq!(table(1), table(1));
    assert_ne!(table(1), table(2));
}

#[test]
fn keys_have_the_levels_nulls_and_order_that_the_shape_asks_for() {
    let table = generate_batch(&Shape { null_percent: 10, sorted: true, ..small() }).unwrap();
    let levels = |key| texts(&table, key).into_iter().flatten().collect::<HashSet<_>>().len();
    assert_eq!(["id1", "id3", "id4", "id6"].map(levels), [18, 180, 18, 180]);
    assert!((300..500).contains(&table["v3"].null_count()));
    assert!(texts(&table, "id1").iter().is_sorted_by_key(|key| (key.is_none(), key)));
}

#[test]
fn keys_are_as_skewed_and_as_sparse_as_the_shape_asks_for() {
    let share_of = |key: &str, skew| {
        let keys = texts(&generate_batch(&Shape { skew, ..small() }).unwrap(), "id4");
        keys.iter().filter(|each| each.as_deref() == Some(key)).count() * 100 / keys.len()
    };
    assert!((49..56).contains(&share_of("11", Skew::Half)) && share_of("11", Skew::None) < 7);
    assert!((20..26).contains(&share_of("1", Skew::Zipf)));
    let sparse = generate_batch(&Shape { sparse: true, ..small() }).unwrap();
    assert_eq!(
        ["id1", "id4"].map(|key| sparse[key].data_type()),
        [&DataType::Utf8, &DataType::Int64]
    );
    assert_eq!(texts(&sparse, "id6").into_iter().collect::<HashSet<_>>().len(), 200);
}

fn h2o(dir: &Path, args: &[&str], code: i32) -> String {
    let mut command = Command::new(env!("CARGO_BIN_EXE_suites"));
    let output = command.current_dir(dir).args(["h2o", "."]).args(args).output().unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    assert_eq!(output.status.code(), Some(code), "{text}");
    text
}

fn write_table(dir: &Path, table: &RecordBatch) {
    let file = File::create(dir.join("groupby.parquet")).unwrap();
    let mut writer = ArrowWriter::try_new(file, table.schema(), None).unwrap();
    writer.write(table).unwrap();
    writer.close().unwrap();
}

#[test]
fn the_command_times_a_users_file_and_writes_the_answers() {
    let dir = tempfile::tempdir().unwrap();
    write_table(dir.path(), &generate_batch(&small()).unwrap());
    let lines = h2o(dir.path(), &["--only=q1,groupby_apply_nlargest", "--answers=out"], 0);
    assert_eq!(lines.lines().count(), 2);
    for (line, (question, rows)) in lines.lines().zip([("q1", 20), ("groupby_apply_nlargest", 400)])
    {
        let line: serde_json::Value = serde_json::from_str(line).unwrap();
        assert!(line["question"] == question && line["rows"] == rows, "{line}");
        assert!(line["seconds"].as_f64().unwrap() > 0.0);
        let answer = DataFrame::read_parquet(dir.path().join(format!("out/{question}.parquet")));
        assert_eq!(answer.unwrap().compute().unwrap().num_rows(), rows);
    }
}

#[test]
fn bad_input_to_the_command_is_named() {
    let dir = tempfile::tempdir().unwrap();
    assert!(h2o(dir.path(), &["--only=q1"], 2).contains("groupby.parquet"));
    write_table(dir.path(), &generate_batch(&small()).unwrap().project(&[0, 1]).unwrap());
    assert!(h2o(dir.path(), &["--only=q1"], 2).contains("no column `v1`"));
    assert!(h2o(dir.path(), &["--only=q11"], 2).contains("q11"));
    assert!(h2o(dir.path(), &["--runs=0"], 2).contains("--runs"));
}
