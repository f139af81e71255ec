//! The dashboard, in Chromium and over a socket.

use std::io::{Read, Write};
use std::net::TcpStream;
use std::os::unix::fs::MetadataExt;
use std::process::Command;
use std::sync::{Arc, Barrier};

use shardframe_graph::{Client, delayed, try_delayed, wait};

/// What Chromium makes of a page, once its scripts have run. None without Chromium.
fn rendered(address: &str) -> Option<String> {
    let profile = tempfile::tempdir().unwrap();
    let is_root = profile.path().metadata().unwrap().uid() == 0;
    let flags = "--headless --disable-gpu --no-first-run --disable-background-networking \
        --disable-component-update --no-proxy-server --virtual-time-budget=2000 --dump-dom";
    let mut browser = Command::new("chromium");
    browser.args(flags.split_whitespace()).args(is_root.then_some("--no-sandbox"));
    browser.arg(format!("--user-data-dir={}", profile.path().display())).arg(address);
    Some(String::from_utf8(browser.output().ok()?.stdout).unwrap())
}

#[test]
fn it_shows_a_graph_while_it_runs() {
    let client = Client::new(2).unwrap().with_dashboard().unwrap();
    let loads = client.map(delayed(|x: i32| x).named("<img src=x>"), 0..30);
    let failed = client.submit(try_delayed(|| Err::<i32, _>("no")).named("flaky"), ());
    wait(loads.iter().chain([&failed]));
    let gate = Arc::new(Barrier::new(2));
    let held = gate.clone();
    let sum = delayed(move |all: Vec<i32>| (held.wait(), all.iter().sum::<i32>()).1).named("sum");
    let total = client.submit(sum, &loads);

    let link = client.dashboard_link().unwrap();
    let during = rendered(link);
    gate.wait();
    assert_eq!(total.result().unwrap(), 435);
    let Some(during) = during else {
        return writeln!(std::io::stderr(), "skipped: the dashboard, without chromium").unwrap();
    };
    let texts =
        ["30 tasks finished, 1 to go, 1 failed", "&lt;img src=x&gt;", "30 of 30", "MB resident"];
    assert!(texts.iter().all(|text| during.contains(text)) && !during.contains("<img"), "{during}");
    assert_eq!(during.matches("<rect").count(), 31);
    assert!(rendered(link).unwrap().contains("31 tasks finished, 0 to go"));
}

#[test]
fn it_listens_on_loopback_and_answers_only_to_its_own_name() {
    let client = Client::default().with_dashboard().unwrap();
    let address =
        client.dashboard_link().unwrap().trim_start_matches("http://").trim_end_matches('/');
    assert!(address.starts_with("127.0.0.1:"));
    for (host, path, status) in
        [(address, "/", 200), (address, "/x", 404), ("example.org", "/", 403)]
    {
        let (mut stream, mut answer) = (TcpStream::connect(address).unwrap(), String::new());
        write!(stream, "GET {path} HTTP/1.1\r\nHost: {host}\r\nConnection: close\r\n\r\n").unwrap();
        stream.read_to_string(&mut answer).unwrap();
        assert!(answer.starts_with(&format!("HTTP/1.1 {status}")), "{answer}");
    }
}
