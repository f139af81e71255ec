//! The named cache and the debug cache.

use std::cell::Cell;
use std::fs;
use std::time::Duration;

use shardframe::{DataFrame, DebugCache, DiskCache};

use crate::{assert_fails, counted, frame, rows};

fn table() -> DataFrame {
    frame!(2; ("k", Utf8, ["b", "a", "c"])).categorize(["k"]).unwrap()
}

#[test]
fn a_saved_frame_is_computed_once_and_has_its_categories_known() {
    let folder = tempfile::tempdir().unwrap();
    let cache = DiskCache::new(folder.path().join("cache"));
    assert!(cache.list().unwrap().is_empty() && cache.get("k").unwrap().is_none());
    let (unknown, loads) = counted(&table());
    assert!(unknown.categories("k").unwrap().is_none());
    let saved = cache.persist("k", &unknown).unwrap();
    assert_eq!(saved.categories("k").unwrap(), table().categories("k").unwrap());
    assert_eq!((rows(Ok(saved)), loads()), (rows(Ok(table())), 2));
    assert_fails(cache.persist("../k", &table()), &["cannot name"]);
}

#[test]
fn only_entries_are_listed_replaced_and_removed() {
    let folder = tempfile::tempdir().unwrap();
    let cache = DiskCache::new(folder.path());
    fs::create_dir(folder.path().join("mine")).unwrap();
    fs::write(folder.path().join("mine/t.parquet"), "mine").unwrap();
    for name in ["b", "a", "b"] {
        assert_eq!(cache.persist(name, &table()).unwrap().npartitions(), 2);
    }
    assert_fails(cache.persist("mine", &table()), &["not empty"]);
    assert_eq!(
        Vec::from_iter(cache.list().unwrap().into_iter().map(|entry| entry.name)),
        ["a", "b"]
    );
    assert_eq!(["a", "a", "mine"].map(|name| cache.remove(name).unwrap()), [true, false, false]);
    assert!(cache.clean_up(Duration::from_secs(3600)).unwrap().is_empty());
    assert_eq!(cache.clean_up(Duration::ZERO).unwrap(), ["b"]);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 1);
}

#[test]
fn an_entry_of_a_later_format_is_refused() {
    let folder = tempfile::tempdir().unwrap();
    let (cache, part) = (DiskCache::new(folder.path()), folder.path().join("k/part-00000.parquet"));
    assert!(cache.persist("k", &table()).is_ok());
    let (mut bytes, key) = (fs::read(&part).unwrap(), b"\"format_version\":");
    let version = bytes.windows(key.len()).position(|window| window == key).unwrap() + key.len();
    bytes[version] = b'2';
    fs::write(part, bytes).unwrap();
    assert_fails(cache.get("k"), &["version 2", "upgrade"]);
}

#[test]
fn the_debug_cache_skips_a_step_only_when_it_is_on_and_the_arguments_are_the_same() {
    let (folder, calls) = (tempfile::tempdir().unwrap(), Cell::new(0));
    let run = |is_enabled, limit: f64| {
        let cache = DebugCache::new(folder.path()).enabled(is_enabled);
        let frame = cache.step("load", &("sales", limit), || {
            calls.set(calls.get() + 1);
            Ok(table())
        });
        assert_eq!(rows(frame), ["b", "a", "c"]);
        calls.take()
    };
    assert_eq!([run(false, 1.0), run(false, 1.0)], [1, 1]);
    assert_eq!(fs::read_dir(folder.path()).unwrap().count(), 0);
    assert_eq!(
        [1.0, 1.0, 2.0, f64::NAN, f64::INFINITY, f64::NAN].map(|limit| run(true, limit)),
        [1, 0, 1, 1, 1, 0]
    );
}
