//! `--shard` and `--merge`.

use std::fs;

use super::{NAP, accept, gate, pull_request, sleep_for};

#[test]
fn shards_merge_into_one_decision_only_if_all_are_there() {
    let fixture = pull_request();
    sleep_for(&fixture, NAP, 0.06);
    let [first, second] = [(1, 1), (2, 0)].map(|(number, code)| {
        let path = fixture.dir.path().join(format!("{number}.json"));
        let run = gate(&fixture, &[&format!("--shard={number}/2")]).exits(code);
        fs::write(&path, run.stdout).unwrap();
        path.to_str().unwrap().to_owned()
    });
    gate(&fixture, &["--merge", &second]).exits(2).says("shard 1/2 is missing");
    gate(&fixture, &["--merge", &second, &second]).exits(2).says("a second time");
    gate(&fixture, &["--merge", NAP]).exits(2).says("cannot use nap");

    gate(&fixture, &["--merge", &first, &second, "--threshold=900%"]).exits(2);

    let merged = gate(&fixture, &["--merge", &second, &first]).exits(1);
    merged.verdict(NAP, "regressed");
    assert!(merged.row("rest", "time")["ratio"].is_number());
    accept(&fixture, &[NAP, "--size=900%"]).exits(0);
    gate(&fixture, &["--merge", &first, &second]).exits(0).verdict(NAP, "accepted");

    sleep_for(&fixture, NAP, 0.07);
    fs::write(&second, gate(&fixture, &["--shard=2/2"]).stdout).unwrap();
    gate(&fixture, &["--merge", &first, &second]).exits(2).says("other commits, edits or shards");
}
