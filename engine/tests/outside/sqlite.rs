use shardframe::arrow::datatypes::DataType::*;
use shardframe::{DataFrame, Sql, col, lit};
use tempfile::TempDir;

use crate::rows;

fn database() -> (TempDir, String) {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("t.db");
    let script = r#"
        CREATE TABLE "odd "" name" (k INTEGER, "a b" BIGINT, t TEXT, d DATE);
        INSERT INTO "odd "" name" VALUES (5, NULL, 'x', NULL), (NULL, NULL, 'it''s', NULL),
            (1, NULL, 'y', '2024-01-02'), (5, 7, NULL, NULL), (1000, 8, 'z', NULL);
        CREATE TABLE empty (k INTEGER, x REAL, b BOOLEAN);
        CREATE TABLE loose (k INTEGER);
        INSERT INTO loose VALUES (1), ('two')"#;
    rusqlite::Connection::open(&path).unwrap().execute_batch(script).unwrap();
    (folder, format!("sqlite://{}", path.display()))
}

const TABLE: &str = "odd \" name";

fn types(frame: &DataFrame) -> Vec<shardframe::arrow::datatypes::DataType> {
    frame.schema().fields().iter().map(|field| field.data_type().clone()).collect()
}

#[test]
fn types_come_from_the_database_and_no_row_is_dropped_at_any_split() {
    let (_folder, url) = database();
    let by_count = [1, 2, 3, 50].map(|count| Sql::default().npartitions("k", count));
    for options in by_count.into_iter().chain([Sql::default().bytes_per_partition("k", 40)]) {
        let frame = DataFrame::read_sql_table(&url, TABLE, &options).unwrap();
        assert_eq!((types(&frame), frame.index()), (vec![Int64, Int64, Utf8, Utf8], Some("k")));
        assert_eq!(
            rows(frame.select(["k", "a b"])),
            ["1 null", "5 null", "5 7", "1000 8", "null null"]
        );
        assert_eq!(frame.loc(5..=5).unwrap().len().unwrap(), 2);

        let empty = DataFrame::read_sql_table(&url, "empty", &options).unwrap();
        assert_eq!((types(&empty), empty.len().unwrap()), (vec![Int64, Float64, Boolean], 0));
    }
    let by_text =
        DataFrame::read_sql_table(&url, TABLE, &Sql::default().npartitions("t", 3)).unwrap();
    assert_eq!((by_text.npartitions(), by_text.len().unwrap()), (3, 5));
}

#[test]
fn columns_filters_and_a_limit_are_the_databases_work_and_values_stay_values() {
    let (_folder, url) = database();
    let read = |options: Sql| DataFrame::read_sql_table(&url, TABLE, &options.columns(["t"]));
    assert_eq!(
        rows(read(Sql::default().filter(col("t").is_in(["it's", "x' OR '1' = '1"])))),
        ["it's"]
    );
    let known = Sql::default().filter(!col("t").is_null()).filter(col("t").ne(lit("y")));
    assert_eq!(rows(read(known.npartitions("k", 4).limit(2))), ["x", "z"]);
    let query = DataFrame::read_sql_query(
        &url,
        "SELECT k * ?1 AS half FROM main.loose WHERE k = 1;",
        &Sql::default().bind(0.5),
    );
    assert_eq!(rows(query), ["0.5"]);
}

#[test]
fn mistakes_are_named() {
    let (folder, url) = database();
    let fails = |url: &str, table, options| {
        DataFrame::read_sql_table(url, table, &options)
            .and_then(|frame| frame.compute())
            .unwrap_err()
            .to_string()
    };
    assert!(
        fails(&url, "loose", Sql::default()).contains("`k` is declared as Int64, but has a Text")
    );
    assert!(fails(&url, "loose; DROP TABLE loose", Sql::default()).contains("no such table"));
    assert!(fails(&url, "loose", Sql::default().filter(col("z").gt(1))).contains("no column `z`"));
    assert!(
        fails(&url, "loose", Sql::default().filter((col("k") + 1).gt(1)))
            .contains("filter the frame")
    );
    assert!(fails(&format!("{url}x"), "loose", Sql::default()).contains("t.dbx"));
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 1);
}
