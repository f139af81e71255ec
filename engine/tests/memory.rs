//! The memory limit holds, by a count of live bytes. Tests take turns, since they share the count.

use std::alloc::{GlobalAlloc, Layout, System};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use shardframe::arrow::array::{ArrayRef, Int64Array, RecordBatch, StringArray};
use shardframe::arrow::datatypes::DataType;
use shardframe::{DataFrame, How, Scheduler, Settings, col, size};

const LIMIT: usize = 8 << 20;
const PARTITION_ROWS: i64 = 4096;
/// Enough columns that a few rows are many bytes: 512 KiB a partition.
const PADDING: usize = 14;

static LIVE: AtomicUsize = AtomicUsize::new(0);
static PEAK: AtomicUsize = AtomicUsize::new(0);

struct Counting;

// SAFETY: it only counts, and passes every call on to the system's allocator.
unsafe impl GlobalAlloc for Counting {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        PEAK.fetch_max(LIVE.fetch_add(layout.size(), Relaxed) + layout.size(), Relaxed);
        // SAFETY: the caller's promises are those that `System` asks for.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        LIVE.fetch_sub(layout.size(), Relaxed);
        // SAFETY: as above.
        unsafe { System.dealloc(pointer, layout) }
    }
}

#[global_allocator]
static ALLOCATOR: Counting = Counting;

fn turn() -> MutexGuard<'static, ()> {
    static TURN: Mutex<()> = Mutex::new(());
    TURN.lock().unwrap_or_else(PoisonError::into_inner)
}

fn limited() -> Settings {
    on_threads(2)
}

fn on_threads(count: usize) -> Settings {
    let threads = Scheduler::Threaded(count.try_into().unwrap());
    Settings::default().scheduler(threads).memory_limit(LIMIT as u64)
}

#[track_caller]
fn within_the_limit<T>(run: impl FnOnce() -> T) -> T {
    let before = LIVE.load(Relaxed);
    PEAK.store(before, Relaxed);
    let result = run();
    let peak = PEAK.load(Relaxed) - before;
    assert!(peak < LIMIT, "{peak} bytes were alive at once");
    result
}

/// `n` counts the rows, and `k` is `key(n)`.
fn table(partitions: usize, key: fn(i64) -> i64) -> DataFrame {
    let make = move |partition: usize| {
        let rows = partition as i64 * PARTITION_ROWS..(partition as i64 + 1) * PARTITION_ROWS;
        let column = |of: fn(i64) -> i64| {
            Arc::new(Int64Array::from_iter_values(rows.clone().map(of))) as ArrayRef
        };
        let padding = (0..PADDING).map(|at| (format!("p{at}"), column(|n| n)));
        let columns = [("k".to_owned(), column(key)), ("n".to_owned(), column(|n| n))];
        Ok(RecordBatch::try_from_iter(columns.into_iter().chain(padding))?)
    };
    DataFrame::from_map(&make(0).unwrap().schema(), partitions, make)
        .unwrap()
        .with_settings(limited())
}

/// The number of rows and the sum of `n`. Every column is read, within the limit.
#[track_caller]
fn totals(frame: shardframe::Result<DataFrame>) -> [i64; 2] {
    let frame = frame.unwrap();
    let counts =
        frame.columns().into_iter().map(|name| col(name).count().alias(format!("of {name}")));
    let totals = frame.agg([size(), col("n").sum()].into_iter().chain(counts)).unwrap();
    let totals = within_the_limit(|| totals.compute().unwrap());
    ["size", "n"].map(|name| totals.column(name).unwrap()[0].unwrap())
}

const ROWS: i64 = 64 * PARTITION_ROWS;
const ALL: [i64; 2] = [ROWS, ROWS * (ROWS - 1) / 2];

#[test]
fn four_times_the_limit_is_grouped_sorted_and_joined() {
    let _turn = turn();
    let frame = table(64, |n| n * 7919 % ROWS);
    let sums = frame.columns().into_iter().skip(1).map(|name| col(name).max());
    assert_eq!(totals(frame.group_by(["k"]).unwrap().agg(sums)), ALL);
    assert_eq!(totals(frame.sort_values(["k"])), ALL);
    assert_eq!(totals(frame.merge(&table(64, |n| n), ["k"], How::Inner)), ALL);
}

#[test]
fn one_key_with_half_of_the_rows_is_sorted_and_joined() {
    let _turn = turn();
    let skewed = table(64, |n| if n % 2 == 0 { 0 } else { n });
    assert_eq!(totals(skewed.sort_values(["k"])), ALL);
    assert_eq!(
        totals(table(1, |n| n).merge(&skewed, ["k"], How::Right).unwrap().assign("n", "n_right")),
        ALL
    );
}

#[test]
fn one_key_with_most_rows_is_grouped_on_any_number_of_threads() {
    let _turn = turn();
    let skewed = table(64, |n| if n % 10 == 0 { n } else { -1 });
    for threads in [1, 32] {
        let padding = (1..PADDING).map(|at| col(format!("p{at}")).max());
        let all = [col("n").sum(), col("p0").median()].into_iter().chain(padding);
        let groups = skewed.with_settings(on_threads(threads)).group_by(["k"]).unwrap().agg(all);
        assert_eq!(totals(groups), [ROWS / 10 + 2, ALL[1]]);
    }
}

#[test]
fn one_large_partition_or_group_is_deduplicated_and_windowed() {
    let _turn = turn();
    let whole = table(64, |n| n).repartition(1).unwrap();
    assert_eq!(totals(whole.drop_duplicates(["k"], shardframe::Keep::First)), ALL);
    let constant = table(96, |_| 0).select(["k", "n"]).unwrap();
    let places = constant.over(["k"]).unwrap().row_number();
    assert_eq!(totals(constant.filter(places.le(ROWS))), ALL);
}

#[test]
fn a_join_on_ten_distinct_values_stays_within_the_limit() {
    let _turn = turn();
    let (left, right) =
        (table(1, |n| n % 10), table(1, |n| n % 10).filter(col("n").lt(500)).unwrap());
    let expected = [50 * PARTITION_ROWS, 50 * PARTITION_ROWS * (PARTITION_ROWS - 1) / 2];
    assert_eq!(totals(left.merge(&right, ["k"], How::Inner)), expected);
}

#[test]
fn subtracting_each_groups_mean_does_not_hold_the_partitions() {
    let _turn = turn();
    let frame = table(64, |n| n % 4);
    let deviation = frame.column("n") - frame.group_by(["k"]).unwrap().transform(col("n").mean());
    assert_eq!(totals(frame.filter(deviation.gt(0)))[0], ROWS / 2);
    assert_eq!(totals(Ok(table(256, |n| n)))[0], 4 * ROWS);
}

#[test]
fn a_folder_that_takes_no_spill_is_an_error_and_none_is_left_behind() {
    let (_turn, folder) = (turn(), tempfile::tempdir().unwrap());
    let frame = |spill| table(8, |n| -n).with_settings(limited().spill_folder(spill));
    let sort = |spill| frame(spill).sort_values(["k"])?.compute().map(|table| table.num_rows());
    assert_eq!(sort(folder.path().to_owned()).unwrap(), 8 * PARTITION_ROWS as usize);
    assert_eq!(std::fs::read_dir(folder.path()).unwrap().count(), 0);
    let message = sort(folder.path().join("missing")).unwrap_err().to_string();
    assert!(message.contains("cannot spill to") && message.contains("missing"), "{message}");
}

#[test]
fn an_array_less_its_own_mean_does_not_hold_its_blocks() {
    let _turn = turn();
    // Eight times the limit, in blocks of 128 KiB.
    let x = shardframe::Array::full(&[1 << 23], &[1 << 14], 2.5).unwrap();
    let rest = (&x * 2.0 - x.mean().unwrap()).unwrap().sum().unwrap().item().unwrap();
    assert_eq!(within_the_limit(|| limited().compute(&rest).unwrap()), 2.5 * f64::from(1 << 23));
}

#[test]
fn a_thin_slice_does_not_hold_the_blocks_that_it_came_from() {
    let _turn = turn();
    let x = shardframe::Array::full(&[1 << 13, 1 << 10], &[1 << 4, 1 << 10], 2.5).unwrap();
    let column = x.slice(shardframe::ndarray::s![.., 0]).unwrap();
    assert_eq!(within_the_limit(|| column.compute().unwrap().len()), 1 << 13);
}

#[test]
fn rows_are_rechunked_into_columns() {
    let _turn = turn();
    // Twice the limit.
    let x = shardframe::Array::full(&[1 << 11, 1 << 10], &[1 << 6, 1 << 10], 2.5).unwrap();
    let sum = x.rechunk(&[1 << 11, 1 << 5]).unwrap().sum().unwrap().item().unwrap();
    assert_eq!(within_the_limit(|| limited().compute(&sum).unwrap()), 2.5 * f64::from(1 << 21));
}

#[test]
fn a_bag_of_strings_is_grouped() {
    let _turn = turn();
    // Three times the limit.
    let texts = shardframe::Bag::from_sequence(0..24_000, 64)
        .unwrap()
        .map(|n: i32| format!("{:1000}", n % 999));
    let count =
        texts.group_by(String::clone).map(|(_, all)| all.len()).filter(|&len| len == 25).count();
    assert_eq!(within_the_limit(|| limited().compute(&count).unwrap()), 24_000 % 999);
}

#[test]
fn items_that_serde_would_change_are_not_spilled() {
    let _turn = turn();
    let count = |value: Option<Option<f64>>| {
        let numbers = shardframe::Bag::from_sequence(0..24_000, 64).unwrap();
        let items = numbers.map(move |n: i32| (format!("{:1000}", n % 999), value)).spillable();
        limited().compute(&items.group_by(|item| item.0.clone()).count())
    };
    assert_eq!(count(Some(Some(f64::NAN))).unwrap(), 999);
    let error = count(Some(None)).unwrap_err().to_string();
    assert!(error.contains("changes when serde encodes it"), "{error}");
}

#[test]
fn a_shift_reaches_further_than_the_limit_holds() {
    let _turn = turn();
    let make = |partition: usize| {
        let rows = partition as i64 * 1000..(partition as i64 + 1) * 1000;
        let texts = StringArray::from_iter_values(rows.clone().map(|n| format!("{n:500}")));
        let columns: [ArrayRef; 2] =
            [Arc::new(Int64Array::from_iter_values(rows)), Arc::new(texts)];
        Ok(RecordBatch::try_from_iter(["n", "text"].into_iter().zip(columns))?)
    };
    let frame = DataFrame::from_map(&make(0).unwrap().schema(), 30, make).unwrap();
    let frame = frame.with_settings(limited());
    // 10 MB are in reach.
    for (periods, first) in [(20_000, 20_000), (-20_000, 0)] {
        let moved = frame.assign("moved", frame.column("text").shift(periods)).unwrap();
        let fits = col("moved").strip().cast(DataType::Int64).eq(col("n") - periods);
        assert_eq!(totals(moved.filter(fits)), [10_000, 10_000 * first + 10_000 * 9_999 / 2]);
    }
}

/// The test runs itself again, with fewer addresses than its rows would take.
#[test]
#[cfg(target_os = "linux")]
fn without_a_setting_rows_spill_before_the_address_space_is_full() {
    const NAME: &str = "without_a_setting_rows_spill_before_the_address_space_is_full";
    let _turn = turn();
    if std::env::var_os(NAME).is_none() {
        let mut again = std::process::Command::new("sh");
        again.args(["-c", r#"ulimit -v 1000000 && exec "$0" "$1""#]);
        let output =
            again.arg(std::env::current_exe().unwrap()).arg(NAME).env(NAME, "").output().unwrap();
        return assert!(output.status.success(), "{output:?}");
    }
    let zeros = |_| {
        Ok(RecordBatch::try_from_iter([(
            "n",
            Arc::new(Int64Array::from(vec![0; 1 << 20])) as ArrayRef,
        )])?)
    };
    let frame = DataFrame::from_map(&zeros(0).unwrap().schema(), 150, zeros).unwrap();
    let sorted =
        frame.with_settings(Settings::default().spill_folder("/no/such/folder")).sort_values(["n"]);
    assert!(sorted.unwrap().len().unwrap_err().to_string().contains("cannot spill to"));
}
