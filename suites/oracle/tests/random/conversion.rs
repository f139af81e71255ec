//! The feature `polars`, against the oracle's own conversion of value after value.

use fastrand::Rng;
use polars::prelude::{self as pl, IntoLazy};
use shardframe::DataFrame;
use shardframe::arrow::array::RecordBatch;
use shardframe::arrow::datatypes::DataType::{Boolean, Date32, Decimal128, Duration, Timestamp};
use shardframe::arrow::datatypes::TimeUnit::{Microsecond, Millisecond, Nanosecond};
use suites_oracle::{Expected, to_polars};

use crate::tables::{FLOATS, INTEGERS, Values, column, partition, texts};

#[test]
fn every_type_goes_to_polars_and_back_from_slices_and_in_partitions() {
    let oslo = Timestamp(Microsecond, Some("Europe/Oslo".into()));
    let times = [Date32, Timestamp(Nanosecond, None), oslo, Duration(Millisecond)];
    let kinds = [&INTEGERS[..], &FLOATS, &texts(), &times, &[Boolean, Decimal128(38, 10)]].concat();
    for seed in 0..20 {
        let rng = &mut Rng::with_seed(seed);
        let columns = kinds
            .iter()
            .map(|kind| (kind.to_string(), column(rng, kind, 40, 9, Values::Extreme), true));
        let batch = RecordBatch::try_from_iter_with_nullable(columns).unwrap();
        let (frame, expected) = (partition(rng, &batch), Expected::in_order(to_polars(&batch)));

        let back =
            DataFrame::from_polars(&frame.compute().unwrap().to_polars().unwrap(), 3).unwrap();
        assert_eq!(expected.difference(&back.compute().unwrap()), None, "seed {seed}");

        let keep = || pl::col("Int8").gt(0);
        let kept = frame.map_partitions_polars(frame.schema(), move |part| {
            part.lazy().filter(keep()).collect()
        });
        let expected = Expected::in_order(to_polars(&batch).filter(keep()));
        assert_eq!(expected.difference(&kept.unwrap().compute().unwrap()), None, "seed {seed}");
    }
}
