//! Traces, scheduled again on other numbers of cores.

use std::time::Duration;

use serde_json::json;
use shardframe_graph::{Client, Graph, Layer, Replay, Scheduler, Settings, Trace, Value, from_fn};

fn load(save: impl FnOnce(&std::path::Path)) -> shardframe_graph::Result<Replay> {
    let file = tempfile::NamedTempFile::new().unwrap();
    save(file.path());
    Replay::load(file.path())
}

#[test]
fn a_replay_takes_the_time_of_the_busiest_core_and_of_planning() {
    // After 5 ms of planning, four loads of 10 ms and their sum, on one core.
    let event = |task: u32, name: &str, millis: u32, inputs: &[u32]| {
        let position =
            json!({ "run": 0, "task": task, "segment": 0, "inputs": inputs, "after": [] });
        json!({ "name": name, "ts": 5000 + task * 10_000, "dur": millis * 1000, "args": { "position": position } })
    };
    let events =
        (0..4).map(|task| event(task, "load", 10, &[])).chain([event(4, "sum", 2, &[0, 1, 2, 3])]);
    let trace = json!({ "traceEvents": Vec::from_iter(events) }).to_string();
    let replay = load(|path| std::fs::write(path, trace).unwrap()).unwrap();
    let ms = Duration::from_millis;
    assert_eq!(
        [1, 2, 3, 64].map(|cores| replay.time_on(cores.try_into().unwrap())),
        [47, 27, 27, 17].map(ms)
    );
    assert_eq!(replay.critical_path(), [("planning", ms(5)), ("load", ms(10)), ("sum", ms(2))]);
    assert_eq!(replay.measured(), ms(47));
}

#[test]
fn the_morsels_of_a_task_that_ran_on_one_thread_are_spread_over_the_cores() {
    let nap = |_| std::thread::sleep(Duration::from_millis(1));
    let in_morsels =
        from_fn("naps", move |_, _| Ok(Value::new(shardframe_morsels::map(0..50, nap))));
    let last = Layer::new(in_morsels, 1, []).unwrap().map("last", |_, naps| Ok(naps));
    let trace = Trace::new();
    let settings = Settings::default().scheduler(Scheduler::Synchronous).observe(trace.clone());
    Graph::with_settings(&[last.key(0)], &settings).unwrap().run().unwrap();

    let replay = load(|path| trace.save(path).unwrap()).unwrap();
    let [one, all] = [1, 50].map(|cores| replay.time_on(cores.try_into().unwrap()));
    // Whatever they took, 49 of them are off the critical path.
    assert!(one - all >= Duration::from_millis(49));
    assert!(replay.critical_path().iter().map(|(name, _)| *name).eq(["planning", "naps", "last"]));
}

#[test]
fn a_trace_of_futures_or_another_file_is_refused() {
    let trace = Trace::new();
    Client::new(1).unwrap().observe(trace.clone()).submit(i32::abs, -1).result().unwrap();
    let message = |outcome: shardframe_graph::Result<Replay>| outcome.unwrap_err().to_string();
    assert!(message(load(|path| trace.save(path).unwrap())).contains("futures"));
    assert!(message(load(|path| Trace::new().save(path).unwrap())).contains("no tasks"));
    assert!(message(load(|path| std::fs::write(path, "[").unwrap())).contains("cannot replay"));
}
