//! Workers read databases and buckets themselves. It needs the features of their drivers.

use std::env;

use shardframe::testing::{Rows, assert_frame_eq};
use shardframe::{DataFrame, Location, Progress, Settings, Sql, col};

use crate::frames::table;
use crate::{Outcome, assert_fails, here, tests};

tests![workers_read_sqlite, workers_read_postgresql, workers_write_and_read_a_bucket];

fn setting(name: &str) -> Option<String> {
    let skip = |_: &_| eprintln!("skipped: a test of the workers, since {name} is not set");
    env::var(name).inspect_err(skip).ok()
}

fn workers_read_sqlite() -> Outcome {
    let folder = tempfile::tempdir()?;
    let path = folder.path().join("t.db");
    let script = "CREATE TABLE t (k INTEGER, name TEXT);
        INSERT INTO t VALUES (5, 'a'), (NULL, 'b'), (1, 'it''s'), (9, NULL), (7, 'c')";
    rusqlite::Connection::open(&path)?.execute_batch(script)?;
    let options = Sql::default().npartitions("k", 3).filter(col("name").ne(shardframe::lit("c")));
    let frame = DataFrame::read_sql_table(&format!("sqlite://{}", path.display()), "t", &options)?;
    assert_eq!(frame.compute()?.column::<i64>("k")?, [Some(1), Some(5), None]);

    std::fs::remove_file(&path)?;
    assert_fails(frame.compute(), &["cannot read", "t.db"]);
    Ok(())
}

fn workers_read_postgresql() -> Outcome {
    let Some(url) = setting("SHARDFRAME_TEST_POSTGRES") else { return Ok(()) };
    let query = "SELECT n, n % 7 AS k FROM generate_series(1, $1::int) AS n";
    let options = Sql::default().npartitions("k", 3).bind(100);
    let frame = DataFrame::read_sql_query(&url, query, &options)?;
    assert_eq!(frame.column("n").sum().compute()?, Some(5050i64));
    // The snapshot ends with the frame.
    let persisted = frame.persist()?;
    drop(frame);
    assert_eq!(persisted.column("n").sum().compute()?, Some(5050i64));
    Ok(())
}

fn workers_write_and_read_a_bucket() -> Outcome {
    let Some(endpoint) = setting("SHARDFRAME_TEST_S3") else { return Ok(()) };
    let place = Location::new(format!("s3://private/{}/t", fastrand::u64(..)))
        .endpoint(endpoint)
        .keys(env::var("SHARDFRAME_TEST_S3_KEY")?, env::var("SHARDFRAME_TEST_S3_SECRET")?);
    let frame = table(5)?.select(["key", "x"])?;
    // A write that fails takes back what the workers have sent, or the next would find files there.
    assert_fails(
        frame.assign("key", col("key") * i64::MAX)?.to_parquet(place.clone()),
        &["verflow"],
    );
    let in_this_process = Progress::new();
    frame
        .with_settings(Settings::default().observe(in_this_process.clone()))
        .to_parquet(place.clone())?;
    assert_eq!(in_this_process.counts(), (0, 0));
    assert_frame_eq(&DataFrame::read_parquet(place)?, &frame.with_settings(here()), Rows::InOrder);
    Ok(())
}
