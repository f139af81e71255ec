//! The queries in SQL, for other engines. The `tpchgen` crate has the specification's text.

/// For each query, its validation values, and the number of rows that it keeps.
const PARAMETERS: [(&str, Option<usize>); 22] = [
    ("90", None),
    ("15,BRASS,EUROPE", Some(100)),
    ("BUILDING,1995-03-15", Some(10)),
    ("1993-07-01", None),
    ("ASIA,1994-01-01", None),
    ("1994-01-01,0.06,24", None),
    ("FRANCE,GERMANY", None),
    ("BRAZIL,AMERICA,ECONOMY ANODIZED STEEL", None),
    ("green", None),
    ("1993-10-01", Some(20)),
    ("GERMANY,0.0001", None),
    ("MAIL,SHIP,1994-01-01", None),
    ("special,requests", None),
    ("1995-09-01", None),
    ("1996-01-01", None),
    ("Brand#45,MEDIUM POLISHED,49,14,23,45,19,3,36,9", None),
    ("Brand#23,MED BOX", None),
    ("300", Some(100)),
    ("Brand#12,Brand#23,Brand#34,1,10,20", None),
    ("forest,1994-01-01,CANADA", None),
    ("SAUDI ARABIA", Some(100)),
    ("13,31,23,29,30,18,17", None),
];

/// What only some engines take, and what all do.
const SPELLINGS: [(&str, &str); 5] = [
    (" day (3)", " day"),
    (
        "create view revenue:s (supplier_no, total_revenue) as",
        "with revenue:s (supplier_no, total_revenue) as (",
    ),
    ("l_suppkey;", "l_suppkey)"),
    ("drop view revenue:s;", ""),
    ("revenue:s", "revenue"),
];

/// The query with this number, from 1 to 22.
pub(super) fn text(number: usize) -> String {
    let template = tpchgen::q_and_a::queries::query(number as i32).expect("it has all 22");
    let mut text =
        SPELLINGS.iter().fold(template.to_owned(), |text, (from, to)| text.replace(from, to));
    let (values, limit) = PARAMETERS[number - 1];
    // From the last, since `:1` starts `:10`.
    for (at, value) in Vec::from_iter(values.split(',')).into_iter().enumerate().rev() {
        text = text.replace(&format!(":{}", at + 1), value);
    }
    text.replace(';', "") + &limit.map_or(String::new(), |rows| format!(" limit {rows}"))
}
