//! A table that changes under a frame, and values that their column's type would change.

use shardframe::{DataFrame, Sql};

use crate::{assert_fails, rows};

fn database(script: &str) -> (tempfile::TempDir, rusqlite::Connection, String) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("t.db");
    let connection = rusqlite::Connection::open(&path).unwrap();
    connection.execute_batch(script).unwrap();
    (folder, connection, format!("sqlite://{}", path.display()))
}

#[test]
fn a_change_to_a_split_table_is_an_error_and_no_writer_is_blocked() {
    let script = "CREATE TABLE t (k INTEGER, v INTEGER); CREATE TABLE other (k);
        INSERT INTO t VALUES (1, 10), (2, 20), (3, 30), (4, 40)";
    for change in [
        "INSERT INTO t VALUES (99, 0)",
        "DELETE FROM t WHERE k = 2",
        "UPDATE t SET v = 30 - v WHERE k < 3",
        "UPDATE t SET k = 5 - k",
    ] {
        let (_folder, writer, url) = database(script);
        let read = |options| DataFrame::read_sql_table(&url, "t", &options).unwrap();
        let (split, whole) = (read(Sql::default().npartitions("k", 2)), read(Sql::default()));
        writer.execute_batch("INSERT INTO other VALUES (1)").unwrap();
        assert_eq!(rows(Ok(split.clone())), ["1 10", "2 20", "3 30", "4 40"]);

        writer.execute_batch(change).unwrap();
        assert_fails(split.compute(), &["changed since the frame was made"]);
        assert_eq!(rows(Ok(whole)), rows(Ok(read(Sql::default()))));
    }
}

#[test]
fn no_value_is_rounded_to_fit_its_column() {
    let script =
        "CREATE TABLE t (x, b BOOLEAN); INSERT INTO t VALUES (9007199254740993, 2), (0.5, 1)";
    let (_folder, _, url) = database(script);
    for column in ["x", "b"] {
        let frame = DataFrame::read_sql_table(&url, "t", &Sql::default().columns([column]));
        assert_fails(frame.unwrap().compute(), &[&format!("`{column}`"), "CAST"]);
    }
}
