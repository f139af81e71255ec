//! Any block of a CSV file can be read first, wherever its quotes are.

use shardframe::arrow::datatypes::DataType;
use shardframe::{Csv, DataFrame, Result};

use crate::{assert_fails, rows};

fn options() -> Csv {
    let texts = Csv::default().dtype("a", DataType::Utf8).dtype("b", DataType::Utf8);
    texts.delimiter(b',').header(true).skip_rows_after_header(0).skip_footer(0)
}

#[test]
fn blocks_that_are_read_backwards_have_each_row_once() -> Result<()> {
    let (folder, mut rng) = (tempfile::tempdir().unwrap(), fastrand::Rng::with_seed(1));
    let path = folder.path().join("t.csv");
    let fields =
        ["x", "5\" disk", "\"\"", "\"\n\"", "\",\n,\"", "\"\"\"\n\"\"\"", "\"a\r\nb,c\nd,e\n\""];
    for _ in 0..40 {
        let (kinds, mut text) =
            ([0; 2].map(|_| fields[rng.usize(..fields.len())]), "a,b\n".to_owned());
        for _ in 0..12 {
            text += &format!(
                "{},{}{}",
                kinds[rng.usize(..2)],
                kinds[rng.usize(..2)],
                ["\n", "\r\n"][rng.usize(..2)]
            );
        }
        std::fs::write(&path, &text).unwrap();
        let frame = DataFrame::read_csv_with(&path, &options().block_size(rng.u64(1..30)))?;
        let backwards =
            Vec::from_iter((0..frame.npartitions()).rev().map(|at| rows(frame.get_partition(at))));
        let found = Vec::from_iter(backwards.into_iter().rev().flatten());
        assert_eq!(found, rows(DataFrame::read_csv_with(&path, &options())), "{text:?}");
    }
    Ok(())
}

#[test]
fn a_row_of_many_lines_is_read_up_to_its_limit_and_refused_past_it() -> Result<()> {
    let folder = tempfile::tempdir().unwrap();
    let read = |mebibytes: usize, block_size: u64| {
        let (path, line) = (folder.path().join("t.csv"), "x".repeat(1021) + ",y\n");
        let (first_rows, field) = ("p,q\n".repeat(1 << 10), line.repeat(mebibytes << 10));
        std::fs::write(&path, format!("a,b\n{first_rows}1,\"{field}\"\n2,z\n")).unwrap();
        DataFrame::read_csv_with(path, &options().sample_size(1000).block_size(block_size))
    };
    let frame = read(9, 1 << 20)?;
    assert_eq!(rows(frame.get_partition(frame.npartitions() - 1)), ["2 z"]);
    assert_eq!(frame.len()?, 1026);
    assert_fails(read(12, 1 << 20)?.len(), &["line 1026 is over 10 MiB", "block_size"]);
    assert_eq!(read(12, 24 << 20)?.len()?, 1026);
    Ok(())
}
