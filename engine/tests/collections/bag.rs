//! Bags agree with plain iterators, at any partitioning.

use std::collections::HashSet;
use std::fs;

use fastrand::Rng;
use shardframe::Bag;

use crate::assert_fails;

#[test]
fn random_bags_agree_with_iterators() {
    for seed in 0..150 {
        let rng = &mut Rng::with_seed(seed);
        let numbers = Vec::from_iter((0..rng.usize(..200)).map(|_| rng.u32(..40)));
        let spread = |number: u32| (0..number % 3).map(move |at| number + at);
        let bag = Bag::from_sequence(numbers.clone(), rng.usize(1..100)).unwrap();
        let bag = bag.map(|number| number * 2).filter(|number| number % 5 != 0).flat_map(spread);
        let items = numbers.iter().map(|number| number * 2).filter(|number| number % 5 != 0);
        let items: Vec<_> = items.flat_map(spread).collect();
        let (n, mut seen) = (rng.usize(..30), HashSet::new());
        let firsts: Vec<_> = items.iter().copied().filter(|&item| seen.insert(item)).collect();

        assert_eq!(bag.compute().unwrap(), items, "seed {seed}");
        assert_eq!(bag.take(n).unwrap(), items[..n.min(items.len())], "seed {seed}");
        assert_eq!(Bag::concat([&bag, &bag]).count().compute().unwrap(), 2 * items.len());
        assert_eq!(bag.sum().compute().unwrap(), items.iter().sum::<u32>(), "seed {seed}");
        assert_eq!(bag.distinct().compute().unwrap(), firsts, "seed {seed}");
        let counts = firsts.iter().map(|a| (*a, items.iter().filter(|b| a == *b).count()));
        assert!(bag.frequencies().compute().unwrap().into_iter().eq(counts), "seed {seed}");

        let mut by_tens = items.clone();
        by_tens.sort_by_key(|item| std::cmp::Reverse(item / 10));
        let top = bag.top_k_by(n, |a, b| (a / 10).cmp(&(b / 10))).compute().unwrap();
        assert_eq!(top, by_tens[..n.min(items.len())], "seed {seed}");

        // Lists show any change of order.
        let push = |list: Vec<u32>, item: &u32| [list, vec![*item]].concat();
        let join = |left: Vec<u32>, right| [left, right].concat();
        assert_eq!(bag.fold(Vec::new(), push, join).compute().unwrap(), items, "seed {seed}");
        let mut keys = HashSet::new();
        let keys = items.iter().map(|item| item % 7).filter(|&key| keys.insert(key));
        let of_key = |key| (key, items.iter().copied().filter(|item| item % 7 == key).collect());
        let mut groups: Vec<(u32, Vec<u32>)> = keys.map(of_key).collect();
        assert_eq!(bag.fold_by(|item| item % 7, Vec::new(), push, join).compute().unwrap(), groups);
        let mut grouped = bag.group_by(|item| item % 7).compute().unwrap();
        [&mut grouped, &mut groups].into_iter().for_each(|groups| groups.sort());
        assert_eq!(grouped, groups, "seed {seed}");
    }
}

#[test]
fn text_as_people_save_it_gives_the_same_lines_at_any_block_size() {
    let (folder, lines) = (tempfile::tempdir().unwrap(), ["één", "", "two words", "3"]);
    let utf16 = format!("\u{feff}{}", lines.join("\r\n"));
    for contents in [
        lines.join("\n").into_bytes(),
        (lines.join("\r\n") + "\r\n").into_bytes(),
        lines.join("\r").into_bytes(),
        format!("\u{feff}{}\n", lines.join("\n")).into_bytes(),
        utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
    ] {
        fs::write(folder.path().join("a.txt"), &contents).unwrap();
        for block_size in (1..25).map(Some).chain([None]) {
            let bag = Bag::read_text(folder.path(), block_size).unwrap();
            assert_eq!(bag.compute().unwrap(), lines, "{contents:?} by {block_size:?}");
        }
    }
    fs::write(folder.path().join("a.txt"), "a\rb\rc").unwrap();
    let by_line = Bag::read_text(folder.path(), Some(2)).unwrap().to_delayed();
    assert_eq!(shardframe::compute(&by_line).unwrap(), [["a"], ["b"], ["c"]]);
    fs::write(folder.path().join("b.txt"), b"fine\nbad \xff\n").unwrap();
    let both = Bag::read_text(folder.path().join("*.txt"), Some(3)).unwrap();
    assert_fails(both.compute(), "b.txt: line 2: it is not UTF-8");
    assert_fails(Bag::read_text(folder.path().join("c.txt"), None), "c.txt");
}

#[test]
fn json_lines_become_items_and_a_bad_one_is_named() {
    #[derive(Clone, Debug, PartialEq, serde::Deserialize)]
    struct Event {
        id: u8,
    }
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("events.jsonl");
    fs::write(&path, "{\"id\": 1}\r\n\n{\"id\": 2, \"more\": []}\n{\"id\": 300}").unwrap();
    let events = Bag::<Event>::read_json_lines(&path, Some(4)).unwrap();
    assert_eq!(events.take(1).unwrap(), [Event { id: 1 }]);
    assert_fails(events.compute(), "events.jsonl: line 4: invalid value: integer `300`");
    for (value, cause) in [("NaN", "line 1: NaN at"), ("-Infinity", "line 1: Infinity at")] {
        fs::write(&path, format!("[1, {value}]")).unwrap();
        assert_fails(Bag::<Vec<f64>>::read_json_lines(&path, None).unwrap().compute(), cause);
    }
    assert_fails(Bag::from_sequence([1], 0), "npartitions must be 1 to");
}
