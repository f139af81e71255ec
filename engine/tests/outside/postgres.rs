use shardframe::{DataFrame, Sql, col, lit};

use crate::{rows, setting};

fn url() -> Option<String> {
    setting("SHARDFRAME_TEST_POSTGRES", "a PostgreSQL test")
}

#[test]
fn types_come_from_the_database_even_without_values() {
    let Some(url) = url() else { return };
    let query = r#"SELECT 1::int2 a, 2::int8 b, 0.5::float4 c, true d, 'é'::varchar e, 12.30::numeric(6, 2) f,
        1.5::numeric(38, 1) g, date '1999-12-31' h, timestamptz '2024-01-02 03:04:05.5+01' i, '{"a": 1}'::jsonb j"#;
    let types = "Int16 Int64 Float32 Boolean Utf8 Decimal128(6, 2) Decimal128(38, 1) Date32 Timestamp(µs, \"+00:00\") Utf8";
    let row = r#"1 2 0.5 true é 12.30 1.5 1999-12-31 2024-01-02T02:04:05.500Z {"a": 1}"#;
    for (ending, expected) in [("", vec![row]), (" WHERE false", vec![])] {
        let frame = DataFrame::read_sql_query(
            &url,
            &format!("{query}{ending}"),
            &Sql::default().npartitions("i", 3),
        )
        .unwrap();
        assert_eq!(
            Vec::from_iter(frame.schema().fields().iter().map(|f| f.data_type().to_string()))
                .join(" "),
            types
        );
        assert_eq!(rows(Ok(frame)), expected);
    }
}

#[test]
fn no_row_is_dropped_whatever_the_index_column() {
    let Some(url) = url() else { return };
    let query =
        "SELECT nullif(n % 7, 0) AS k, md5(n::text) AS t, md5(n::text)::uuid AS u, n / 3.0 AS x, n,
        timestamp '2000-01-01' + n * interval '1 hour' AS at FROM generate_series(1, $1::int) AS n";
    for index in ["k", "t", "u", "x", "at"] {
        for options in
            [Sql::default().npartitions(index, 5), Sql::default().bytes_per_partition(index, 2000)]
        {
            let frame = DataFrame::read_sql_query(&url, query, &options.bind(100)).unwrap();
            assert!(frame.npartitions() > 2, "{index}");
            assert_eq!(frame.column("n").sum().compute().unwrap(), Some(5050i64), "{index}");
        }
    }
}

#[test]
fn a_table_is_read_with_columns_a_filter_and_a_limit() {
    let Some(url) = url() else { return };
    let filter = col("typname").is_in(["bool", "int4", "x'; --"]) & col("typtype").ne(lit("e"));
    let options =
        Sql::default().columns(["typname", "typlen"]).filter(filter).npartitions("typlen", 2);
    let read = |options| DataFrame::read_sql_table(&url, "pg_catalog.pg_type", &options);
    assert_eq!(rows(read(options.clone())), ["bool 1", "int4 4"]);
    assert_eq!(rows(read(options.limit(1))), ["bool 1"]);
}

#[test]
fn no_error_shows_a_password() {
    let Some(url) = url() else { return };
    let host = url.rsplit_once('@').unwrap().1;
    for (login, expected) in [
        ("nobody:hunter2", "authentication failed"),
        ("nobody:a@hunter2", "percent-encode"),
        ("nobody:1/hunter2", "percent-encode"),
    ] {
        let error =
            DataFrame::read_sql_table(&format!("postgres://{login}@{host}"), "t", &Sql::default())
                .unwrap_err();
        let message = format!("{error} {error:?}");
        assert!(message.contains(expected) && !message.contains("hunter2"), "{message}");
    }
    let password = url.rsplit_once('@').unwrap().0.rsplit_once(':').unwrap().1;
    let missing =
        DataFrame::read_sql_table(&url, "missing", &Sql::default()).unwrap_err().to_string();
    let plan =
        DataFrame::read_sql_query(&url, "SELECT 1", &Sql::default()).unwrap().explain().unwrap();
    assert!(
        missing.contains("\"missing\" does not exist") && !(missing + &plan).contains(password)
    );
}
