//! Delayed values, and graphs written by name.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};

use shardframe_graph::{
    Collection, Delayed, RawGraph, Value, compute, delayed, persist, try_delayed,
};

use crate::message;

fn increment(x: i32) -> i32 {
    x + 1
}

fn add(x: i32, y: i32) -> i32 {
    x + y
}

#[test]
fn arguments_are_plain_delayed_or_lists_in_any_mix() {
    let (one, name) = (delayed(|| 1).call(()), Delayed::value("x".to_owned()));
    let describe = delayed(|name: String, all: Vec<i32>, none: Vec<i32>, plain: (u8, u8)| {
        format!("{name} {all:?} {none:?} {plain:?}")
    });
    let text =
        describe.call((&name, [&one, &(&one + 4), &one], Vec::<Delayed<i32>>::new(), (2, 3)));
    assert_eq!(text.compute().unwrap(), "x [1, 5, 1] [] (2, 3)");
}

#[test]
fn operators_keep_the_order_of_their_sides() {
    let (ten, three) = (Delayed::value(10_i64), Delayed::value(3_i64));
    let all = [&ten - &three, &ten / 4, 100 - &ten, -(&ten % &three), 2 * three];
    assert_eq!(compute(&all).unwrap(), [7, 2, 90, -1, 6]);
    assert!((!(Delayed::value(true) & false)).compute().unwrap());
    let by_zero = ten / 0;
    let expected = format!("task {} panicked: attempt to divide by zero", by_zero.key());
    assert_eq!(message(by_zero.compute()), expected);
}

#[test]
fn shared_work_runs_once_and_not_again_after_persist() {
    let calls = Arc::new(AtomicUsize::new(0));
    let counter = calls.clone();
    let shared = delayed(move || counter.fetch_add(1, SeqCst) + 7).call(());
    let (double, text) = (&shared * 2, shared.map(|number| number.to_string()));
    let (double, text) = persist((&double, &text)).unwrap();
    assert_eq!(compute((&double, &text)).unwrap(), (14, "7".to_owned()));
    assert_eq!(calls.load(SeqCst), 1);
}

#[test]
fn an_error_names_the_task_that_returned_it() {
    let parsed = try_delayed(|text: &'static str| text.parse::<i32>()).named("parse").call("x");
    let error = (&parsed + 1).compute().unwrap_err();
    assert_eq!(
        error.to_string(),
        format!("task {} failed: invalid digit found in string", parsed.key())
    );
    assert!(error.task().unwrap().starts_with("parse-"));
}

#[test]
fn a_task_shows_its_arguments_and_inputs_and_runs_alone() {
    let first = delayed(increment).call(1);
    let graph = delayed(add).call((&first, 10)).to_graph().unwrap();
    assert_eq!(graph.to_string(), "#0 increment x 1\n#1 add x 1 <- #0\n");
    let last = graph.outputs()[0];
    assert_eq!(last.layer().constants()[0].get::<i32>().unwrap(), &10);
    assert_eq!(last.dependencies().unwrap()[0].to_string(), first.key().to_string());
    assert_eq!(last.call(vec![Value::new(5)]).unwrap().get::<i32>().unwrap(), &15);
    assert!(message(last.call(vec![])).ends_with("reads 1 results, and was given 0"));
}

#[test]
fn a_chain_a_million_deep_is_built_run_and_dropped_on_a_small_stack() {
    let chain = || {
        let step = delayed(increment);
        (0..1_000_000).fold(Delayed::value(0), |last, _| step.call(last)).compute().unwrap()
    };
    let thread = std::thread::Builder::new().stack_size(128 << 10).spawn(chain).unwrap();
    assert_eq!(thread.join().unwrap(), 1_000_000);
}

#[test]
fn names_may_be_used_before_they_are_given_and_given_again() {
    let mut graph = RawGraph::new();
    graph.task_of_list("all", |all: Vec<i32>| all, ["z", "x", "z"]).task("z", add, ["x", "x"]);
    assert_eq!(graph.value("x", 1).get::<Vec<i32>>("all").unwrap(), [2, 1, 2]);
    assert_eq!(graph.value("x", 5).get::<Vec<i32>>("all").unwrap(), [10, 5, 10]);
    assert_eq!(graph.delayed::<i32>("z").unwrap().key(), graph.delayed::<i32>("z").unwrap().key());
}

#[test]
fn a_cycle_a_missing_name_and_a_misfit_are_named() {
    let mut graph = RawGraph::new();
    graph.value("one", 1).value("text", "a").task("start", increment, ["a"]);
    graph.task("a", add, ["one", "b"]).task("b", increment, ["c"]).task("c", increment, ["a"]);
    graph.task("own", increment, ["own"]).task("lost", add, ["one", "two"]);
    graph.task("short", add, ["one"]).task("typed", increment, ["text"]);
    for (name, expected) in [
        ("start", "the graph has a cycle: `a` -> `b` -> `c` -> `a`"),
        ("own", "the graph has a cycle: `own` -> `own`"),
        ("lost", "the graph has no `two`, which `lost` reads"),
        ("text", "`text` has the type &str, not i32"),
        ("none", "the graph has no `none`"),
        ("short", "the task `short` takes 2 inputs, and has 1"),
        ("typed", "task typed failed: expected a value of type i32, found &str"),
    ] {
        assert_eq!(message(graph.get::<i32>(name)), expected);
    }
    assert_eq!(graph.get::<i32>("one").unwrap(), 1);
}

#[test]
fn a_long_chain_of_names_resolves_and_a_long_cycle_is_cut_short() {
    let mut graph = RawGraph::new();
    let step = delayed(increment);
    for at in 1..=100_000 {
        graph.task(at.to_string(), &step, [(at - 1).to_string()]);
    }
    assert_eq!(graph.value("0", 0).get::<i32>("100000").unwrap(), 100_000);
    let error = message(graph.task("0", &step, ["100000"]).get::<i32>("0"));
    assert!(error.ends_with("-> 99981 more -> `0`"), "{error}");
}
