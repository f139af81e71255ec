//! What is written comes back the same. Later filters then meet the files' statistics.

use fastrand::Rng;
use shardframe::arrow::datatypes::DataType;
use shardframe::{Csv, DataFrame, Format, JsonLines, Output};
use suites_oracle::plain;

use super::arithmetic::parses_again;
use super::pipeline::{COLUMNS, Optimizer, Outcome, Pipeline};
use crate::tables::{Family, pick};

/// Text may come back in another layout, and categories as plain values.
fn is_same_type(written: &DataType, read: &DataType) -> bool {
    let is_text = |kind| Family::of(kind) == Family::Text;
    plain(written) == plain(read) || (is_text(written) && is_text(read))
}

pub fn round_trip(pipeline: &mut Pipeline, rng: &mut Rng) {
    let formats = [
        (Format::Parquet, "parquet"),
        (Format::Parquet, "parquet"),
        (Format::Ipc, "arrow"),
        (Format::Csv, "csv"),
        (Format::JsonLines, "jsonl"),
    ];
    let kinds = pipeline.kinds();
    // Text formats give binary data back as hexadecimal text.
    let has_bytes = kinds.iter().any(|kind| Family::of(kind) == Family::Bytes);
    let (format, extension) = pick(rng, &formats[..if has_bytes { 3 } else { 5 }]);
    let is_one_file = rng.bool();
    let suits = |own| !is_one_file && parses_again(pipeline, own);
    let hive_key = pipeline.find(rng, suits).filter(|_| rng.usize(..3) == 0).map(|at| COLUMNS[at]);
    let name = if is_one_file { format!("rows.{extension}") } else { "rows".to_owned() };
    let (folder, settings) = (tempfile::tempdir().unwrap(), pipeline.settings.clone());

    let write_and_read = |frame: &DataFrame, optimizer| {
        let path = folder.path().join(format!("{}-{name}", optimizer as usize));
        frame.write(&path, &Output::new(format).partition_on(hive_key))?;
        // One text file has nowhere to keep its types.
        let read = match (format, is_one_file) {
            (Format::Parquet, _) => DataFrame::read_parquet(&path),
            (Format::Ipc, _) => DataFrame::read_ipc(&path),
            (Format::Csv, false) => DataFrame::read_csv(&path),
            (Format::Csv, true) => {
                let typed = |csv: Csv, (name, kind)| csv.dtype(name, plain(kind).clone());
                let options = COLUMNS.into_iter().zip(&kinds).fold(Csv::default(), typed);
                DataFrame::read_csv_with(&path, &options)
            }
            (_, false) => DataFrame::read_json_lines(&path),
            (_, true) => {
                DataFrame::read_json_lines_with(&path, &JsonLines::default().schema(frame.schema()))
            }
        };
        let read = match (hive_key, settings.memory_limit) {
            (None, _) => read?,
            (Some(_), None) => read?.select(COLUMNS)?,
            // Each chunk that fits the limit has files of its own.
            (Some(_), Some(_)) => read?.select(COLUMNS)?.repartition(1)?,
        };
        let types = read.schema().fields().iter().map(|field| field.data_type());
        for (written, read) in kinds.iter().zip(types) {
            assert!(is_same_type(written, read), "{written} comes back as {read}");
        }
        Ok(read.with_settings(settings.clone().optimize(optimizer == Optimizer::On)))
    };
    let same = Outcome::new(pipeline.rows.clone(), pipeline.is_ordered && hive_key.is_none());
    pipeline.step(format!("{format:?} to {name}, on {hive_key:?}"), write_and_read, same);
    pipeline.folders.push(folder);
}
