//! PostgreSQL's decimals, snapshots, poolers and certificates.

use std::process::Command;

use shardframe::arrow::datatypes::DataType;
use shardframe::{DataFrame, Result, Sql, col, lit};

use crate::{assert_fails, rows, setting};

fn url() -> Option<String> {
    setting("SHARDFRAME_TEST_POSTGRES", "a PostgreSQL test")
}

fn query(url: &str, query: &str) -> Result<DataFrame> {
    DataFrame::read_sql_query(url, query, &Sql::default())
}

/// As another client.
#[track_caller]
fn execute(url: &str, script: &str) {
    let output = Command::new("psql").args(["-X", url, "-c", script]).output().unwrap();
    assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
}

/// A table of the test's own, with `k` and `v` from 1 to 40.
fn table(url: &str) -> String {
    let name = format!("t{}", fastrand::u64(..));
    execute(url, &format!("CREATE TABLE {name} AS SELECT k, k AS v FROM generate_series(1, 40) k"));
    name
}

#[test]
fn every_numeric_is_exact() {
    let Some(url) = url() else { return };
    let (wide, huge) = ("9".repeat(50), "9".repeat(80));
    for (values, data_type, expected) in [
        (
            "(9007199254740993.01), (-0.125)",
            DataType::Decimal128(38, 3),
            vec!["9007199254740993.010", "-0.125"],
        ),
        ("(1234::numeric(3, -2)), (null)", DataType::Decimal128(38, 0), vec!["1200", "null"]),
        (&format!("({wide})"), DataType::Decimal256(76, 0), vec![&wide]),
        (&format!("({huge})"), DataType::Utf8, vec![&huge]),
    ] {
        let frame = query(&url, &format!("VALUES {values}")).unwrap();
        assert_eq!(frame.schema().field(0).data_type(), &data_type);
        assert_eq!(rows(Ok(frame)), expected);
    }
    assert_fails(query(&url, "SELECT 'NaN'::numeric AS x").unwrap().compute(), &["`x`", "float8"]);

    let name = table(&url);
    let whole = query(&url, &format!("SELECT trim_scale(max(v) / 10.0) AS x FROM {name}")).unwrap();
    execute(&url, &format!("INSERT INTO {name} VALUES (0, 41)"));
    assert_fails(whole.compute(), &["4.1 is new"]);
}

#[test]
fn a_time_of_day_counts_against_a_date() {
    let Some(url) = url() else { return };
    let options = Sql::default().filter(col("d").lt(lit("2024-03-31 12:00:00")));
    let frame = DataFrame::read_sql_query(&url, "SELECT date '2024-03-31' AS d", &options);
    assert_eq!(rows(frame), ["2024-03-31"]);
}

#[test]
fn all_partitions_see_the_table_as_it_was_when_they_were_planned() {
    let Some(url) = url() else { return };
    let name = table(&url);
    let frame =
        DataFrame::read_sql_table(&url, &name, &Sql::default().npartitions("k", 8)).unwrap();
    let before = rows(Ok(frame.clone()));
    let change = format!(
        "INSERT INTO {name} VALUES (0, 0), (99, 0); UPDATE {name} SET k = 41 - k, v = 0;
        DELETE FROM {name} WHERE k = 7"
    );
    execute(&url, &change);
    assert_eq!((before.len(), rows(Ok(frame.clone()))), (40, before));

    // The frame holds no lock, and no snapshot survives this.
    execute(&url, &format!("SET lock_timeout = '60s'; TRUNCATE {name}"));
    assert_fails(frame.compute(), &["changed since the frame was made"]);
}

#[test]
fn a_query_that_differs_between_partitions_is_an_error() {
    let Some(url) = url() else { return };
    let random = "SELECT (random() * 1e6)::int AS k FROM generate_series(1, 5000)";
    let frame = DataFrame::read_sql_query(&url, random, &Sql::default().npartitions("k", 10));
    assert_fails(frame.unwrap().compute(), &["differ from one run"]);
}

#[test]
fn behind_a_pooler_only_our_transaction_is_read_only() {
    let Some(url) = setting("SHARDFRAME_TEST_POOLER", "the test of a pooler") else { return };
    let name = table(&url);
    for options in [Sql::default(), Sql::default().npartitions("k", 4)] {
        let frame = DataFrame::read_sql_table(&url, &name, &options).unwrap();
        assert_eq!(frame.column("k").sum().compute().unwrap(), Some(820i64));
        drop(frame);
        execute(&url, &format!("UPDATE {name} SET v = 0"));
    }
    let writing = query(&url, &format!("SELECT * FROM {name} FOR UPDATE"));
    assert_fails(writing.and_then(|frame| frame.compute()), &["read-only transaction"]);
    execute(&url, &format!("DROP TABLE {name}"));
}

#[test]
fn certificates_are_checked_as_the_mode_says() {
    let Some(url) = url() else { return };
    let Some(folder) = setting("SHARDFRAME_TEST_AUTHORITIES", "the test of TLS") else { return };
    for (host, mode, authority, expected) in [
        ("localhost", "verify-full", "authority", Ok("true")),
        ("127.0.0.1", "verify-full", "authority", Err("mismatch")),
        ("localhost", "verify-full", "other", Err("certificate verify failed")),
        ("localhost", "verify-full", "", Err("certificate verify failed")),
        ("localhost", "verify-full", "missing", Err("missing.crt")),
        ("127.0.0.1", "verify-ca", "authority", Ok("true")),
        ("localhost", "verify-ca", "other", Err("certificate verify failed")),
        ("localhost", "verify-ca", "", Err("sslrootcert")),
        ("127.0.0.1", "require", "authority", Ok("true")),
        ("localhost", "require", "other", Err("certificate verify failed")),
        ("localhost", "prefer", "other", Ok("true")),
        ("localhost", "disable", "", Ok("false")),
        ("localhost", "verify", "", Err("none of")),
    ] {
        let mut url = format!("{}?sslmode={mode}", url.replace("127.0.0.1", host));
        if !authority.is_empty() {
            url += &format!("&application_name=test&sslrootcert={folder}/{authority}.crt");
        }
        let frame = query(&url, "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()");
        match expected {
            Ok(is_encrypted) => assert_eq!(rows(frame), [is_encrypted], "{host} {mode}"),
            Err(cause) => assert_fails(frame, &[cause]),
        }
    }
}
