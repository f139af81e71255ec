use arrow::array::{Date32Array, Float64Array, Int64Array, ListArray, StringArray, UInt64Array};
use arrow::datatypes::DataType::*;
use arrow::datatypes::{Int64Type, TimeUnit};

use super::*;

fn parsed(text: &str, data_type: &DataType) -> ArrayRef {
    cast(&StringArray::from(vec![None, Some(text)]), data_type).unwrap()
}

#[test]
fn a_value_converts_exactly_or_is_refused_with_its_row() {
    let (seconds, nanos) = (TimeUnit::Second, TimeUnit::Nanosecond);
    let cases = [
        ("9007199254740992", Int64, Float64, true),
        ("9007199254740993", Int64, Float64, false),
        ("-9223372036854775808", Int64, Float64, true),
        ("9223372036854775807", Int64, Float64, false),
        ("18446744073709551615", UInt64, Decimal128(20, 0), true),
        ("18446744073709551615", UInt64, Int64, false),
        ("18446744073709551615", Decimal128(20, 0), UInt64, true),
        ("-1", Int8, UInt64, false),
        ("2", Float64, Int8, true),
        ("1.9", Float64, Int64, false),
        ("NaN", Float64, Int64, false),
        ("9223372036854775808", Float64, Int64, false),
        ("0.1", Float64, Float32, true),
        ("0.1000000001", Float64, Float32, false),
        ("1e300", Float64, Float32, false),
        ("16777217", Int32, Float32, false),
        ("1.1", Float64, Decimal128(38, 30), true),
        ("1.1", Decimal128(38, 30), Float64, true),
        ("1.005", Float64, Decimal128(9, 2), false),
        ("1.50", Decimal128(9, 2), Decimal128(2, 1), true),
        ("1.55", Decimal128(9, 2), Decimal128(9, 1), false),
        ("100", Int32, Decimal128(4, 2), false),
        ("0.12345678901234567891", Decimal128(38, 20), Float64, false),
        ("2024-03-31T00:00:00", Timestamp(nanos, None), Date32, true),
        ("1969-12-31T12:00:00", Timestamp(seconds, None), Date32, false),
        ("9999-12-31", Date32, Timestamp(seconds, None), true),
        ("9999-12-31", Date32, Timestamp(nanos, None), false),
        ("12:00:00.5", Time64(nanos), Time32(seconds), false),
    ];
    for (text, from, to, is_exact) in cases {
        match convert(&parsed(text, &from), &to) {
            Ok(converted) if is_exact => assert_eq!(&converted, &parsed(text, &to), "{text}"),
            Err(Error::Inexact { row: 1, .. }) if !is_exact => {}
            other => panic!("{text} from {from} to {to} gave {other:?}"),
        }
    }
}

#[test]
fn two_integer_types_meet_in_one_that_holds_both() {
    let integers = [Int8, Int16, Int32, Int64, UInt8, UInt16, UInt32, UInt64];
    for left in &integers {
        for right in &integers {
            let common = common_type(left, right).unwrap();
            assert!(always_converts(left, &common) && always_converts(right, &common), "{common}");
        }
    }
    assert_eq!(common_type(&Int64, &UInt64), Some(Decimal128(20, 0)));
    assert_eq!(common_type(&Int32, &Decimal128(5, 2)), Some(Decimal128(12, 2)));
    assert_eq!(common_type(&Int32, &Utf8), None);
}

#[test]
fn values_that_share_no_type_still_have_an_order() {
    let order = |left: &dyn Datum, right: &dyn Datum| exact_order(left, right).unwrap();
    let floats = Float64Array::from(vec![2f64.powi(53), 2f64.powi(63), f64::NAN, -1e300, 1e-300]);
    let integers = Int64Array::from(vec![(1 << 53) + 1, i64::MAX, i64::MAX, i64::MIN, 0]);
    assert_eq!(order(&integers, &floats).values(), &[1, -1, -1, 1, -1]);
    let largest = UInt64Array::new_scalar(u64::MAX);
    assert_eq!(order(&largest, &floats).values(), &[1, 1, -1, 1, 1]);
    let time = parsed("2024-01-01", &Timestamp(TimeUnit::Nanosecond, None));
    assert_eq!(order(&Date32Array::new_scalar(i32::MAX), &time), vec![None, Some(1)].into());
}

#[test]
fn the_items_of_lists_are_checked_too() {
    let rows = [i64::MAX, 1, i64::MAX].map(|value| Some([Some(0), Some(value)]));
    let lists: ArrayRef = Arc::new(ListArray::from_iter_primitive::<Int64Type, _, _>(rows));
    let floats = DataType::new_large_list(Float64, true);
    assert_eq!(convert(&lists.slice(1, 1), &floats).unwrap().data_type(), &floats);
    assert!(matches!(convert(&lists.slice(1, 2), &floats), Err(Error::Inexact { row: 1, .. })));
}
