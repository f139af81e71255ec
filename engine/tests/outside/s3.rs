//! The server has the bucket `private`, and `public`, which anybody may read.

use std::sync::Arc;
use std::time::Duration;

use shardframe::arrow::array::{Int64Array, RecordBatch};
use shardframe::testing::{Rows, assert_frame_eq};
use shardframe::{DataFrame, Format, Location, Output, col, datasets};

use crate::setting;

/// Gives a place in a folder of the test's own, without credentials and with them.
pub fn server() -> Option<impl Fn(&str, &str) -> [Location; 2] + Clone + Send + Sync + 'static> {
    let endpoint = setting("SHARDFRAME_TEST_S3", "an S3 test")?;
    let [key, secret] =
        ["KEY", "SECRET"].map(|name| std::env::var(format!("SHARDFRAME_TEST_S3_{name}")).unwrap());
    let folder = fastrand::u64(..);
    Some(move |bucket: &str, name: &str| {
        let place = Location::new(format!("s3://{bucket}/{folder}/{name}")).endpoint(&endpoint);
        [place.clone().anonymous(), place.keys(&key, &secret)]
    })
}

fn table() -> DataFrame {
    let hour = Duration::from_secs(3600);
    datasets::timeseries("2000-01-01", "2000-01-04", hour, 24 * hour, 1).unwrap()
}

#[test]
fn each_format_comes_back_from_a_file_a_folder_and_a_glob() {
    let Some(server) = server() else { return };
    let at = |name: &str| server("private", name)[1].clone();
    let table = table().drop(["timestamp"]).unwrap();
    type Read = fn(Location) -> shardframe::Result<DataFrame>;
    let formats: [(Format, &str, Read); 4] = [
        (Format::Parquet, "parquet", DataFrame::read_parquet),
        (Format::Csv, "csv", DataFrame::read_csv),
        (Format::JsonLines, "jsonl", DataFrame::read_json_lines),
        (Format::Ipc, "arrow", DataFrame::read_ipc),
    ];
    for (format, name, read) in formats {
        let file = format!("a b.{name}");
        table.write(at(&file), &Output::new(format)).unwrap();
        table.write(at(name), &Output::new(format).partition_on(["name"])).unwrap();
        for place in [&file, name, &format!("{name}/*/*.{name}")] {
            assert_frame_eq(
                &read(at(place)).unwrap().select(table.columns()).unwrap(),
                &table,
                Rows::InAnyOrder,
            );
        }
    }
}

#[test]
fn anybody_reads_a_public_bucket_and_nobody_else_a_private_one() {
    let Some(server) = server() else { return };
    let ([public, signed], [private, owner]) = (server("public", "t"), server("private", "t"));
    table().to_parquet(signed).unwrap();
    table().to_parquet(owner.clone()).unwrap();
    let read = DataFrame::read_parquet(public).unwrap();
    assert_eq!(read.divisions(), table().divisions());
    assert_frame_eq(&read, &table(), Rows::InOrder);
    for refused in [private, owner.keys("nobody", "hunter2")] {
        let message =
            format!("{} {refused:?}", DataFrame::read_parquet(refused.clone()).unwrap_err());
        assert!(
            message.contains("s3://private/")
                && message.contains("403")
                && !message.contains("hunter2"),
            "{message}"
        );
    }
}

#[test]
fn a_write_is_invisible_until_it_is_whole() {
    let Some(server) = server() else { return };
    let (place, output) =
        (server("private", "t")[1].clone(), Output::new(Format::Parquet).overwrite(true));
    let rows_there = {
        let place = place.clone();
        move || DataFrame::read_parquet(place.clone()).and_then(|frame| frame.len()).ok()
    };
    for before in [None, Some(72)] {
        let (rows_there_now, table) = (rows_there.clone(), table().compute().unwrap());
        let failing =
            DataFrame::from_map(&table.schema().clone(), 9, move |partition| match partition {
                8 => Err(format!("readers see {:?}", rows_there_now()).into()),
                _ => Ok(table.batches()[0].clone()),
            });
        let message = failing.unwrap().write(place.clone(), &output).unwrap_err().to_string();
        assert!(message.ends_with(&format!("readers see {before:?}")), "{message}");
        assert_eq!(rows_there(), before);
        self::table().write(place.clone(), &output.clone().overwrite(before.is_some())).unwrap();
    }
    let old = DataFrame::read_parquet(place.clone()).unwrap();
    old.filter(col("timestamp").hour().eq(0)).unwrap().write(place, &output).unwrap();
    assert_eq!((rows_there(), old.compute().is_err()), (Some(3), true));
}

#[test]
fn a_large_file_goes_up_in_parts() {
    let Some(server) = server() else { return };
    let batch = RecordBatch::try_from_iter([(
        "n",
        Arc::new(Int64Array::from_iter_values(0..3_000_000)) as _,
    )])
    .unwrap();
    let place = server("private", "large.arrow")[1].clone();
    DataFrame::from_batch(&batch, 3).unwrap().to_ipc(place.clone()).unwrap();
    assert_eq!(
        &DataFrame::read_ipc(place).unwrap().compute().unwrap().to_batch().unwrap()["n"],
        &batch["n"]
    );
}
