//! The rows of CSV: which are data, which are empty, and which are bad.

use shardframe::arrow::datatypes::DataType;
use shardframe::{Csv, DataFrame};

use crate::csv::read;
use crate::{assert_fails, rows};

/// The good rows, and the line, column and text of each other one.
#[track_caller]
fn with_rejects(text: impl AsRef<[u8]>, options: &Csv) -> (Vec<String>, Vec<String>) {
    let folder = tempfile::tempdir().unwrap();
    std::fs::write(folder.path().join("t.csv"), text).unwrap();
    let (good, rejects) = DataFrame::read_csv_with_rejects(folder.path(), options).unwrap();
    let count = good.len().unwrap();
    let good = rows(Ok(good));
    assert_eq!(count, good.len());
    assert!(rows(rejects.select(["file"])).iter().all(|file| file.ends_with("t.csv")));
    (good, rows(rejects.select(["line", "column", "text"])))
}

#[test]
fn a_blank_line_is_a_null_where_there_is_one_column() {
    for ending in ["\n", "\r\n", "\r"] {
        let text = "name\nox\n\nyak\n\n".replace('\n', ending);
        for bytes in 1..=text.len() as u64 {
            let found = read(&text, Csv::default().block_size(bytes)).unwrap();
            assert_eq!(found, ["name:Utf8", "ox", "null", "yak", "null"], "{text:?} {bytes}");
        }
    }
    assert_eq!(read("n\n\n1", Csv::default()).unwrap(), ["n:Int64", "null", "1"]);
}

#[test]
fn empty_quotes_are_empty_text_unless_everything_is_quoted() {
    let types = "n:Int64 s:Utf8";
    assert_eq!(read("n,s\n1,\"\"\n2,\n", Csv::default()).unwrap(), [types, "1 ", "2 null"]);
    assert_eq!(read("\"n\",\"s\"\n1,\"\"\n", Csv::default()).unwrap(), [types, "1 "]);
    assert_eq!(read("\"n\",\"s\"\n\"1\",\"\"\n", Csv::default()).unwrap(), [types, "1 null"]);
    assert_eq!(
        read("n,s\n\"1\",\"x\"\n\"\",\"y\"\n", Csv::default()).unwrap(),
        [types, "1 x", "null y"]
    );
}

#[test]
fn a_row_of_totals_is_named_wherever_its_label_stands() {
    for (text, line) in [
        ("id,amount\n1,5\n2,6\nTotal,11\n", "line 4"),
        ("name,amount\nox,5\nyak,6\nGrand total:,11\n\n", "line 4"),
        ("day;amount\n2024-01-01;5,5\n2024-01-02;6\nAlles;11,5\n", "line 4"),
    ] {
        assert_fails(read(text, Csv::default()), &[line, "totals", "skip_footer(1)"]);
        assert_eq!(read(text, Csv::default().skip_footer(1)).unwrap().len(), 3);
        assert_eq!(
            read(
                text,
                Csv::default()
                    .skip_footer(0)
                    .dtype(&text[..text.find([',', ';']).unwrap()], DataType::Utf8)
            )
            .unwrap()
            .len(),
            4
        );
    }
    let subtotal = "id,amount\n1,5\nSubtotal,5\n2,6\n";
    assert_fails(read(subtotal, Csv::default()), &["line 3", "`id`", "Subtotal"]);
    assert_eq!(read("sex,n\nmen,1\nTotal,1\nmen,2\nTotal,2\n", Csv::default()).unwrap().len(), 5);

    let long = format!("name,amount\n{}Total,40000\n", "ox,1\n".repeat(40_000));
    for bytes in [1000, 200_015, 1 << 20] {
        let options = Csv::default().sample_size(1).block_size(bytes);
        assert_fails(read(&long, options.clone()), &["line 40002", "totals"]);
        assert_eq!(read(&long, options.skip_footer(1)).unwrap().len(), 40_001);
    }
}

#[test]
fn empty_rows_at_the_end_ask_whether_they_are_data() {
    let text = "a,b\r\n1,x\r\n,\r\n,\r\n";
    assert_fails(read(text, Csv::default()), &["line 3", "skip_footer(2)", "skip_footer(0)"]);
    assert_eq!(read(text, Csv::default().skip_footer(2)).unwrap()[1..], ["1 x"]);
    assert_eq!(read(text, Csv::default().skip_footer(0)).unwrap().len(), 4);
}

#[test]
fn a_row_of_units_or_a_second_row_of_names_is_named() {
    let expected = ["name:Utf8 mass:Float64 age:Int64", "ox 1.5 2", "yak 2.5 3"];
    for (top, line, fix, options) in [
        (
            "name,mass,age\n,kg,years",
            "line 2",
            "skip_rows_after_header(1)",
            Csv::default().skip_rows_after_header(1),
        ),
        (
            "name,mass,age\n,t,-\n,dry,",
            "line 2",
            "skip_rows_after_header(2)",
            Csv::default().skip_rows_after_header(2),
        ),
        ("Who,Body,\nname,mass,age", "line 1", "skip_lines", Csv::default().skip_lines(1)),
        ("Who,Body,Body\nname,mass,age", "line 1", "skip_lines", Csv::default().skip_lines(1)),
        (
            "# Made: today\n# By: us, here\nname,mass,age",
            "line 1",
            "skip_lines(2)",
            Csv::default().skip_lines(2),
        ),
    ] {
        let text = format!("{top}\nox,1.5,2\nyak,2.5,3\n");
        assert_fails(read(&text, Csv::default()), &[line, fix]);
        assert_eq!(read(&text, options).unwrap(), expected);
    }
    let years = "Region,Sales,\n,2023,2024\nNorth,1.5,2.5\n";
    assert_fails(read(years, Csv::default()), &["line 1", "two rows", "skip_lines"]);
    assert_eq!(read("n,s\n1,none\n2,12\n3,x1\n", Csv::default()).unwrap()[0], "n:Int64 s:Utf8");
}

#[test]
fn a_ragged_row_is_blamed_and_not_the_header() {
    for (text, parts) in [
        ("a,b\n1,2\nSmith, John,3\n4,5\n", ["line 3", "3 fields", "needs quotes"]),
        ("a,b,c\n1,2\n3,4,5\n", ["line 2", "2 fields", "missing value"]),
    ] {
        let message = read(text, Csv::default()).unwrap_err().to_string();
        assert!(parts.iter().all(|part| message.contains(part)), "{message}");
        assert!(message.contains("read_csv_with_rejects") && !message.contains("skip_lines"));
    }
}

#[test]
fn bytes_that_the_encoding_does_not_have_are_an_error() {
    for (encoding, bytes) in [
        ("shift_jis", &b"a,b\n1,x\n2,\x81 \n"[..]),
        ("windows-1253", b"a,b\n1,x\n2,\xd2\n"),
        ("utf-8", b"a,b\n1,x\n2,\xff\n"),
        ("utf-16le", b"a\0\n\0x\0\n\0\x00\xd8x\0"),
    ] {
        assert_fails(read(bytes, Csv::default().encoding(encoding)), &["line 3", "encoding"]);
    }
    // The sample ends within a character.
    let long = [&b"ab\n"[..], &b"\x88\x9f\x88\x9f\x88\x9f\n".repeat(30_000)].concat();
    let found = read(long, Csv::default().encoding("shift_jis").sample_size(1)).unwrap();
    assert_eq!((found.len(), &*found[30_000]), (30_001, "亜亜亜"));
}

#[test]
fn bad_rows_are_set_aside_with_their_lines_at_any_block_size() {
    let text = b"k,n,d\r\n\"a\nb\",1,2024-01-01\r\nc,many,2024-01-02\r\nd,3\r\n\"e\"x,4,\r\n\
                 f,5,2024-02-30\r\n\r\n\xff,6,2024-01-03\r\ng,7,\r\nTotal,26,\r\n";
    let rejects = [
        "4 n c,many,2024-01-02",
        "5 null d,3",
        "6 null \"e\"x,4,",
        "7 d f,5,2024-02-30",
        "9 k \u{fffd},6,2024-01-03",
        "11 null Total,26,",
    ];
    for bytes in 1..=text.len() as u64 {
        let found = with_rejects(text, &Csv::default().block_size(bytes));
        assert_eq!(found.0, ["a\nb 1 2024-01-01", "g 7 null"], "{bytes}");
        assert_eq!(found.1, rejects, "{bytes}");
    }
    assert_eq!(with_rejects("k,zip\na,94103\nb,02134\nc,10001\n", &Csv::default()).1, [""; 0]);
}

#[test]
fn a_reject_has_its_cause_and_an_open_quote_is_still_an_error() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("t.csv");
    std::fs::write(&path, "k,n\na,1\nb,#DIV/0!\nc,3\n").unwrap();
    assert_fails(DataFrame::read_csv(&path), &["line 3", "#DIV/0!", "read_csv_with_rejects"]);
    let (_, rejects) = DataFrame::read_csv_with_rejects(&path, &Csv::default()).unwrap();
    assert!(rows(rejects.select(["cause"]))[0].starts_with("\"#DIV/0!\" is not Int64"));
    std::fs::write(&path, "k,n\n\"a,1\nb,2\n").unwrap();
    assert_fails(
        DataFrame::read_csv_with_rejects(&path, &Csv::default()),
        &["line 2", "never closed"],
    );
}

#[test]
fn any_text_gives_one_result_at_any_block_size() {
    let pieces =
        ["a", "1", "2.5", ",", ",", "\"", "\"\"", "\n", "\n", "\r\n", " ", "\"x,\n\"", "-"];
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("t.csv");
    for seed in 0..300 {
        let mut random = fastrand::Rng::with_seed(seed);
        let body = (0..random.usize(..80)).map(|_| pieces[random.usize(..pieces.len())]);
        let body: String = body.collect();
        let text = format!("{}\n{body}", ["p", "p,q"][seed as usize % 2]);
        std::fs::write(&path, &text).unwrap();
        let outcome = |bytes| {
            let opened = DataFrame::read_csv_with_rejects(&path, &Csv::default().block_size(bytes));
            opened.map(|(good, bad)| (rows(Ok(good)), rows(Ok(bad)))).map_err(|e| e.to_string())
        };
        assert_eq!(outcome(random.u64(1..20)), outcome(1 << 20), "{text:?}");
    }
}

#[test]
fn a_summary_is_named_however_it_is_labelled() {
    let long = format!("id,amount\n{}All,40000\n", "7,1\n".repeat(40_000));
    for (text, parts) in [
        ("name,amount\nox,5\nyak,6\nTotal sales,11\n", ["line 4", "Total sales"]),
        ("id,amount\n1,5\n2,6\nAverage,5.5\n", ["line 4", "Average"]),
        ("id,amount\n1,5\n2,6\n2 items,Sum: 11\n", ["line 4", "Sum: 11"]),
        ("n,mass,age\n1,5,2\n0,kg,years\n2,6,3\n", ["line 3", "years"]),
        ("name,a,b\nox,1,2\nyak,3,4\nTotal,4,n/a\n", ["line 4", "Total"]),
        ("name,a,note\nox,1,x\nyak,3,y\nTotal,4,all\n", ["line 4", "Total"]),
        (&long, ["line 40002", "All"]),
    ] {
        assert_fails(read(text, Csv::default()), &[&parts[..], &["skip_footer"]].concat());
    }
    for text in ["film,year\nUp,2009\nJaws,1975\nTotal Recall,1990\n", "a,b\n1,2\n3,4\n05,06\n"] {
        assert_eq!(read(text, Csv::default()).unwrap().len(), 4);
    }
}

#[test]
fn a_first_row_of_data_is_not_taken_for_the_names() {
    for text in ["2024-01-01,a,1.5\n2024-01-02,b,2.5", "1,ox,30\n2,yak,25", "1.5,2.5\n3.5,4.5"] {
        assert_fails(read(text, Csv::default()), &["line 1", "header(false)", "header(true)"]);
        assert_eq!(read(text, Csv::default().header(false)).unwrap().len(), 3);
        assert_eq!(read(text, Csv::default().header(true)).unwrap().len(), 2);
    }
    for text in [
        "country,2023,2024\nPeru,1,2",
        "country,2024\nPeru,1",
        "0,1,2\n5,6,7",
        "0,1,2\n5,x,7",
        ",0\n0,7",
        "k,0.25,0.5,0.75\nx,1.5,2.5,3.5",
        "k,2024-01-01\nx,1",
    ] {
        assert_eq!(read(text, Csv::default()).unwrap().len(), 2, "{text}");
    }
}

#[test]
fn the_margins_of_a_pivot_table_are_totals() {
    for text in ["k,a,b,All\nx,1,2,3\ny,3,4,7\nAll,4,6,10", "k,mean\nx,1\ny,3\nAll,2.5"] {
        assert_fails(read(text, Csv::default()), &["line 4", "skip_footer(1)"]);
    }
}
