use fastrand::Rng;
use polars::prelude as pl;
use shardframe::arrow::array::RecordBatch;
use shardframe::arrow::datatypes::DataType::*;
use shardframe::{Expr, col, lit};
use suites_oracle::{Expected, to_polars};

use crate::tables::{FLOATS, INTEGERS, Values, column, partition, pick, texts};

/// One expression, as each engine spells it.
type Both = (Expr, pl::Expr);

fn named(name: &str) -> Both {
    (col(name), pl::col(name))
}

fn number(rng: &mut Rng, depth: usize) -> Both {
    if depth == 0 {
        return named(pick(rng, &["int", "long", "float", "special"]));
    }
    let (a, pa) = number(rng, depth - 1);
    let (b, pb) = match rng.usize(..4) {
        0 => (lit(3), pl::lit(3)),
        1 => (lit(-0.5), pl::lit(-0.5)),
        _ => number(rng, 0),
    };
    match rng.usize(..8) {
        0 => (a + b, pa + pb),
        1 => (b - a, pb - pa),
        2 => (a * b, pa * pb),
        3 => (a / b, pl::binary_expr(pa, pl::Operator::TrueDivide, pb)),
        4 => (-a, -pa),
        5 => (a.pow(2), pa.pow(2)),
        6 => (a.fill_null(b), pa.fill_null(pb)),
        _ => (a.cast(Float64).pow(col("int")), pa.cast(pl::DataType::Float64).pow(pl::col("int"))),
    }
}

fn condition(rng: &mut Rng, depth: usize) -> Both {
    if depth > 0 {
        let ((a, pa), (b, pb)) = (condition(rng, depth - 1), condition(rng, depth - 1));
        return match rng.usize(..3) {
            0 => (a & b, pa.and(pb)),
            1 => (a | b, pa.or(pb)),
            _ => (!a, pa.not()),
        };
    }
    let ((a, pa), (b, pb)) = match rng.usize(..5) {
        0 => (named("text"), named("other_text")),
        1 => (named("text"), (lit("eleven byte2"), pl::lit("eleven byte2"))),
        2 => (named("special"), (lit(0), pl::lit(0))),
        3 => (named("any"), number(rng, 0)),
        _ => (number(rng, 0), number(rng, 0)),
    };
    match rng.usize(..8) {
        0 => (a.eq(b), pa.eq(pb)),
        1 => (a.ne(b), pa.neq(pb)),
        2 => (a.lt(b), pa.lt(pb)),
        3 => (a.le(b), pa.lt_eq(pb)),
        4 => (a.gt(b), pa.gt(pb)),
        5 => (a.ge(b), pa.gt_eq(pb)),
        6 => (a.is_null(), pa.is_null()),
        _ => (a.is_not_null(), pa.is_not_null()),
    }
}

#[test]
fn assign_filter_and_select_give_the_same_rows_in_the_same_order() {
    let numbers = [&INTEGERS[..7], &FLOATS].concat();
    for seed in crate::seeds() {
        let rng = &mut Rng::with_seed(seed);
        let columns = [
            ("int", Int32, Values::Small),
            ("long", Int64, Values::Small),
            ("float", Float64, Values::Small),
            ("special", Float64, Values::Special),
            ("any", pick(rng, &numbers), Values::Extreme),
            ("text", pick(rng, &texts()), Values::Small),
            ("other_text", pick(rng, &texts()), Values::Small),
        ];
        let columns =
            columns.map(|(name, kind, values)| (name, column(rng, &kind, 70, 9, values), true));
        let batch = RecordBatch::try_from_iter_with_nullable(columns).unwrap();

        let (value, their_value) = number(rng, 2);
        let (keep, their_keep) = condition(rng, 1);
        let (flag, their_flag) = condition(rng, 2);
        let name = pick(rng, &["value", "other_text"]);
        let ours = partition(rng, &batch).filter(keep).unwrap().assign("flag", flag).unwrap();
        let ours = ours.assign(name, value).unwrap().assign("rest", col("long") % col("int"));
        let theirs = to_polars(&batch).filter(their_keep).with_column(their_flag.alias("flag"));
        let theirs = theirs.with_column(their_value.alias(name));
        let theirs = theirs.with_column((pl::col("long") % pl::col("int")).alias("rest"));

        let wanted = ["rest", name, "flag", "text"];
        let answer = ours.unwrap().select(wanted).unwrap().compute().unwrap();
        let expected = Expected::in_order(theirs.select(wanted.map(pl::col)));
        assert_eq!(expected.difference(&answer), None, "seed {seed}");
    }
}
