//! We read what pyarrow, pandas and DuckDB write, and pyarrow reads what we write.

use std::path::Path;

use shardframe::arrow::datatypes::{DataType, TimeUnit};
use shardframe::{DataFrame, Format, Output};

use crate::{rows, run_script, setting};

const EXPECTED: [&str; 3] = [
    "1 Åre, \"north\"\nside 0.5 true 2024-02-29T10:00:00 a",
    "2 null -1e300 false 1999-12-31T23:59:59.250 b",
    "null x null null null a",
];

fn run(python: &str, verb: &str, folder: &Path) {
    run_script(python, "peers.py", &[verb, folder.to_str().unwrap()]);
}

#[test]
fn files_go_both_ways() {
    let Some(python) = setting("SHARDFRAME_TEST_PYTHON", "the exchange of files with Python")
    else {
        return;
    };
    let (theirs, ours) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    run(&python, "write", theirs.path());
    let paths = Vec::from_iter(
        std::fs::read_dir(theirs.path()).unwrap().map(|entry| entry.unwrap().path()),
    );
    assert_eq!(paths.len(), 16);
    for path in paths {
        let frame = match path.to_string_lossy().split('.').next_back().unwrap() {
            "csv" | "gz" => DataFrame::read_csv(&path),
            "jsonl" => DataFrame::read_json_lines(&path),
            "arrow" | "arrows" => DataFrame::read_ipc(&path),
            _ => DataFrame::read_parquet(&path),
        };
        let frame = frame
            .unwrap()
            .cast([("at", DataType::Timestamp(TimeUnit::Microsecond, None))])
            .unwrap();
        assert_eq!(
            rows(
                frame.sort_values(["n"]).unwrap().select(["n", "text", "x", "flag", "at", "kind"])
            ),
            EXPECTED,
            "{path:?}"
        );
    }

    let frame = DataFrame::read_parquet(theirs.path().join("pandas.parquet")).unwrap();
    let frame = frame.repartition(2).unwrap().categorize(["kind"]).unwrap().set_index("n").unwrap();
    for (format, name) in [
        (Format::Parquet, "parquet"),
        (Format::Csv, "csv"),
        (Format::JsonLines, "jsonl"),
        (Format::Ipc, "arrow"),
    ] {
        let output = Output::new(format);
        frame.write(ours.path().join(format!("file.{name}")), &output).unwrap();
        frame.write(ours.path().join(format!("folder.{name}.d")), &output).unwrap();
        frame
            .write(ours.path().join(format!("hive.{name}.d")), &output.partition_on(["kind"]))
            .unwrap();
    }
    run(&python, "read", ours.path());
    // pyarrow keeps our footer's entries when it writes the rows in another order.
    assert_eq!(
        DataFrame::read_parquet(ours.path().join("reversed.parquet")).unwrap().index(),
        None
    );
}
