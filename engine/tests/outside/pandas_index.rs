//! pandas' index comes back as a column, and as the index if the rows are sorted by it.

use shardframe::{DataFrame, col};

use crate::{rows, run_script, setting};

#[test]
fn a_stored_index_and_a_named_range_come_back() {
    let Some(python) = setting("SHARDFRAME_TEST_PYTHON", "the test of pandas' index") else {
        return;
    };
    let folder = tempfile::tempdir().unwrap();
    run_script(&python, "pandas_index.py", &[folder.path().to_str().unwrap()]);
    let parquet = |name: &str| DataFrame::read_parquet(folder.path().join(name)).unwrap();
    for (name, index, expected) in [
        ("range", Some("id"), ["a 101", "b 102", "c 103"]),
        ("descending", None, ["a 9", "b 5", "c 1"]),
        ("stored", Some("id"), ["a 5", "b 7", "c 20"]),
        ("unsorted", None, ["a 7", "b 5", "c 20"]),
        ("unnamed", None, ["a", "b", "c"]),
    ] {
        let ipc = DataFrame::read_ipc(folder.path().join(format!("{name}.arrow"))).unwrap();
        for frame in [parquet(&format!("{name}.parquet")), ipc] {
            assert_eq!(frame.index(), index, "{name}");
            assert_eq!(rows(Ok(frame)), expected, "{name}");
        }
    }
    assert_eq!(rows(parquet("parts").loc(2..=3)), ["b 2", "a 3"]);
    assert_eq!(rows(Ok(parquet("stale.parquet"))), ["b"]);
    let filtered = parquet("stored.parquet").filter(col("x").gt(shardframe::lit("b"))).unwrap();
    assert!(filtered.explain().unwrap().contains("skipping 1 of 2"));
}
