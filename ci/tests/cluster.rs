//! The `h2o` bench target on a real Dask cluster. It needs `SHARDFRAME_TEST_PYTHON`.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::os::fd::OwnedFd;
use std::os::unix::net::UnixStream;
use std::process::Command;

use benchgate_probe::protocol::{self, Reply, Request};

/// The replies to `check` and `report` of the first two benchmarks, in one process. A whole
/// comparison would start sixteen clusters for each.
fn replies(python: &str, workers: &str) -> [[Reply; 2]; 2] {
    let (mut socket, theirs) = UnixStream::pair().unwrap();
    let mut child = Command::new(env!("CARGO_BIN_EXE_h2o-under-test"))
        .arg(format!("{}0", protocol::ARGUMENT))
        .envs([("H2O_ROWS", "2000"), ("H2O_WORKERS", workers), ("SHARDFRAME_PYTHON", python)])
        .stdin(OwnedFd::from(theirs))
        .spawn()
        .unwrap();
    let mut lines = BufReader::new(socket.try_clone().unwrap()).lines().map(Result::unwrap);
    lines.find(|line| line == protocol::READY).unwrap();
    let mut ask = |request| {
        writeln!(socket, "{request}").unwrap();
        Reply::parse(&lines.next().unwrap()).unwrap()
    };
    let replies = [0, 1].map(|index| {
        let requests = [Request::Enter(index), Request::Check, Request::Report, Request::Leave];
        let [entered, checked, reported, _] = requests.map(&mut ask);
        assert_eq!(entered.reports, workers != "0");
        [checked, reported]
    });
    drop((socket, lines));
    assert!(child.wait().unwrap().success());
    replies
}

#[test]
fn two_workers_give_the_same_answers_as_none_and_say_what_they_used() {
    let Ok(python) = std::env::var("SHARDFRAME_TEST_PYTHON") else {
        return eprintln!("skipped, since SHARDFRAME_TEST_PYTHON is not set");
    };
    for ([here, _], [there, report]) in replies(&python, "0").into_iter().zip(replies(&python, "2"))
    {
        assert!(here.input.unwrap().agrees_with(&there.input.unwrap()));
        assert!(here.answer.unwrap().agrees_with(&there.answer.unwrap()));
        let readings = report.readings.iter().map(|reading| reading.parts());
        let used: HashMap<_, _> = readings.map(|(name, _, value)| (name, value)).collect();
        assert!(used["compute"] > 0.0 && used["spill"] == 0.0 && used.contains_key("transfer"));
        let workers = used["cluster_peak_memory"] / used["worker_peak_memory"];
        assert!(workers > 1.0 && workers <= 2.0, "{used:?}");
    }
}
