//! CSV as people save it.

use shardframe::arrow::datatypes::DataType;
use shardframe::{Csv, DataFrame, Result};

use crate::{assert_fails, text_of};

/// The types, and then the rows.
pub(crate) fn read(bytes: impl AsRef<[u8]>, options: Csv) -> Result<Vec<String>> {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("t.csv"), bytes).unwrap();
    let batch =
        DataFrame::read_csv_with(folder.path().join("t.csv"), &options)?.compute()?.to_batch()?;
    let types =
        batch.schema_ref().fields().iter().map(|f| format!("{}:{}", f.name(), f.data_type()));
    Ok([vec![Vec::from_iter(types).join(" ")], text_of(&batch)].concat())
}

#[test]
fn quoted_line_breaks_give_one_result_at_any_block_size() {
    let text = "a,b\r\n\"x\n1,\"\"y\"\"\r\n\",1\r\n5\" disk,2\n\n \"\n\" ,3\n\"\"\"\",4";
    let expected = ["a:Utf8 b:Int64", "x\n1,\"y\"\r\n 1", "5\" disk 2", "\n 3", "\" 4"];
    for bytes in 1..=text.len() as u64 {
        assert_eq!(read(text, Csv::default().block_size(bytes)).unwrap(), expected, "{bytes}");
    }
}

#[test]
fn a_late_value_of_another_type_is_named_with_its_fix_at_any_block_size() {
    for late in ["94103-2585", "02134"] {
        let text =
            format!("town,zip\n{}\"two\nlines\",1\nlate,{late}\n", "early,94103\n".repeat(9000));
        for bytes in [1000, 1 << 20] {
            let options = Csv::default().sample_size(100).block_size(bytes);
            let fix = "dtype(\"zip\", DataType::Utf8)";
            assert_fails(read(&text, options.clone()), &["t.csv", "line 9004", "`zip`", late, fix]);
            let rows = read(&text, options.dtype("zip", DataType::Utf8)).unwrap();
            assert_eq!(rows[9002], format!("late {late}"));
        }
    }
}

#[test]
fn the_ways_of_saving_one_table_all_give_it() {
    let clean = "name,n,price\nÅsa,1200,2.5\nBo,,1234.75\n";
    let utf16: Vec<_> =
        format!("\u{feff}{clean}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    let expected = ["name:Utf8 n:Int64 price:Float64", "Åsa 1200 2.5", "Bo null 1234.75"];
    assert_eq!(read(utf16, Csv::default()).unwrap(), expected);
    for text in [
        clean,
        "\u{feff}name,n,price\r\nÅsa,1200,2.5\r\nBo,NA,1234.75",
        "name,n,price,,\rÅsa,1200,2.5,,\r\rBo,,1234.75,,\r",
        "name, n, price\nÅsa, 1200, 2.5\nBo, , \"1,234.75\"\n",
        "sep=;\nname;n;price\nÅsa;1200;2,5\nBo;;1.234,75\n",
        "\"name\"\t\"n\"\t\"price\"\n\"Åsa\"\t\"1200\"\t\"2.5\"\n\"Bo\"\t\"\"\t\"1234.75\"\n",
    ] {
        assert_eq!(read(text, Csv::default()).unwrap(), expected, "{text}");
    }
    let latin = b"Prices\nname,n,price\n\xc5sa,1200,2.5\nBo,-,1234.75\n";
    let options = Csv::default().skip_lines(1).null_values(["-"]);
    assert_fails(read(latin, options.clone()), &["line 3", "`name`", "encoding"]);
    assert_eq!(read(latin, options.encoding("latin1")).unwrap(), expected);
}

#[test]
fn only_what_loses_nothing_becomes_a_number_or_a_time() {
    let text =
        "a,b,c,d,e,f,g\n007,123456789012345678901,NA,TRUE,2024-02-29,2024-02-29 10:00:00Z,1.2.10\n";
    let types = "a:Utf8 b:Utf8 c:Utf8 d:Boolean e:Date32 f:Timestamp(µs, \"+00:00\") g:Utf8";
    let row = "007 123456789012345678901 NA true 2024-02-29 2024-02-29T10:00:00Z 1.2.10";
    assert_eq!(read(text, Csv::default()).unwrap(), [types, row]);
    assert_eq!(
        read("1,x\n", Csv::default().header(false)).unwrap(),
        ["column_1:Int64 column_2:Utf8", "1 x"]
    );
    assert_eq!(read("a,b", Csv::default()).unwrap(), ["a:Utf8 b:Utf8"]);
}

#[test]
fn what_is_broken_or_ambiguous_is_named() {
    for (text, parts) in [
        ("", &["no row"][..]),
        ("a,b\n1,2\n3\n", &["line 3", "1 fields"]),
        ("a,b\n1,\"2\n3,4\n", &["line 2", "never closed"]),
        ("Report,,\na,b,c\n1,2,3\n", &["line 1", "skip_lines"]),
        ("Report\na;b\n1;2\n", &["skip_lines"]),
        ("a;b\n1,234;2\n", &["`a`", "1,234", "decimal_comma"]),
        ("a,a\n1,2\n", &["two columns named `a`"]),
    ] {
        assert_fails(read(text, Csv::default()), parts);
    }
    assert_fails(
        read("a\n300\n", Csv::default().dtype("a", DataType::Int8)),
        &["line 2", "300", "Int8"],
    );
    assert_fails(read("a\n1\n", Csv::default().dtype("b", DataType::Int8)), &["no column `b`"]);
}
