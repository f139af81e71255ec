//! What a run computes, and how it fails.

use std::num::NonZeroUsize;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier, Mutex};

use shardframe_graph::{Error, Graph, Key, Link, Operation, Scheduler, Value, from_fn};

const THREADED: Scheduler = Scheduler::Threaded(NonZeroUsize::new(4).unwrap());
const SCHEDULERS: [Scheduler; 2] = [Scheduler::Synchronous, THREADED];

fn index() -> impl Operation {
    from_fn("index", |index, _| Ok(Value::new(index)))
}

/// Depends on the order of its inputs, so that a swap shows.
fn mix(seed: usize, inputs: impl Iterator<Item = usize>) -> usize {
    inputs.fold(seed, |mixed, input| mixed.wrapping_mul(31).wrapping_add(input))
}

#[test]
fn random_graphs_give_the_plain_values_and_run_each_needed_task_once() {
    for seed in 0..300 {
        let mut rng = fastrand::Rng::with_seed(seed);
        let mut graph = Graph::new();
        let ran = Arc::new(Mutex::new(Vec::new()));
        let mut keys: Vec<Key> = Vec::new();
        for _ in 0..rng.usize(1..10) {
            let mut len = rng.usize(1..8);
            let mut links = Vec::new();
            if let Some(&Key { layer, .. }) = rng.choice(&keys) {
                let mut some_keys =
                    || (0..rng.usize(..3)).map(|_| keys[rng.usize(..keys.len())]).collect();
                let listed = Link::Listed((0..len).map(|_| some_keys()).collect());
                links
                    .push([listed, Link::All(layer), Link::Aligned(layer)][rng.usize(..3)].clone());
                if matches!(links[0], Link::Aligned(_)) {
                    len = graph.keys(layer).len();
                }
            }
            if rng.usize(..4) == 0 {
                links.push(Link::Previous { lanes: rng.usize(1..3) });
            }
            let (first, ran) = (keys.len(), ran.clone());
            let operation = from_fn("mix", move |index, inputs| {
                ran.lock().unwrap().push(first + index);
                Ok(Value::new(mix(first + index, inputs.iter().map(|v| *v.get().unwrap()))))
            });
            let layer = graph.add_layer(operation, len, links).unwrap();
            keys.extend(graph.keys(layer));
        }

        let inputs_of = |task: usize| {
            let inputs = graph.task(keys[task]).unwrap().inputs;
            inputs.into_iter().map(|key| keys.binary_search(&key).unwrap())
        };
        let mut plain: Vec<usize> = Vec::new();
        for task in 0..keys.len() {
            plain.push(mix(task, inputs_of(task).map(|input| plain[input])));
        }
        let outputs: Vec<_> = (0..rng.usize(..4)).map(|_| rng.usize(..keys.len())).collect();
        let mut needed: std::collections::BTreeSet<_> = outputs.iter().copied().collect();
        for task in (0..keys.len()).rev() {
            if needed.contains(&task) {
                needed.extend(inputs_of(task));
            }
        }

        for scheduler in SCHEDULERS {
            let asked: Vec<_> = outputs.iter().map(|&task| keys[task]).collect();
            let values = scheduler.run(&graph, &asked).unwrap();
            let values = values.iter().map(|value| value.get::<usize>().unwrap());
            assert!(values.eq(outputs.iter().map(|&task| &plain[task])), "seed {seed}");
            let mut ran = std::mem::take(&mut *ran.lock().unwrap());
            ran.sort_unstable();
            assert!(ran.iter().eq(&needed), "seed {seed}");
        }
    }
}

#[test]
fn one_task_of_a_huge_layer_is_made_without_the_others() {
    let mut graph = Graph::new();
    let layer = graph.add_layer(index(), 200_000_000, vec![]).unwrap();
    let values = THREADED.run(&graph, &[layer.key(123_456_789)]).unwrap();
    assert_eq!(values[0].get::<usize>().unwrap(), &123_456_789);
}

#[test]
fn a_linear_chain_stays_on_one_thread() {
    let mut graph = Graph::new();
    let start = from_fn("start", |_, _| Ok(Value::new(std::thread::current().id())));
    let mut layer = graph.add_layer(start, 64, vec![]).unwrap();
    for _ in 0..20 {
        let step = from_fn("step", |_, mut inputs| {
            std::thread::yield_now();
            let same_thread =
                *inputs[0].get::<std::thread::ThreadId>()? == std::thread::current().id();
            if same_thread { Ok(inputs.remove(0)) } else { Err("the chain moved".into()) }
        });
        layer = graph.add_layer(step, 64, vec![Link::Aligned(layer)]).unwrap();
    }
    let keys: Vec<_> = graph.keys(layer).collect();
    assert_eq!(THREADED.run(&graph, &keys).unwrap().len(), 64);
}

#[test]
fn a_deep_chain_hands_its_state_along_without_overflowing_the_stack() {
    let mut graph = Graph::new();
    let count = from_fn("count", |_, mut inputs| {
        let so_far = inputs.pop().map_or(Ok(0), Value::take::<usize>)?;
        Ok(Value::new(so_far + 1))
    });
    let layer = graph.add_layer(count, 200_000, vec![Link::Previous { lanes: 1 }]).unwrap();
    let values = THREADED.run(&graph, &[layer.key(199_999)]).unwrap();
    assert_eq!(values[0].get::<usize>().unwrap(), &200_000);
}

#[test]
fn idle_threads_wake_when_a_task_makes_several_ready() {
    let mut graph = Graph::new();
    let root = graph.add_layer(index(), 1, vec![]).unwrap();
    let all_four = Barrier::new(4);
    let meet = from_fn("meet", move |_, _| Ok(Value::new(all_four.wait().is_leader())));
    let layer = graph.add_layer(meet, 4, vec![Link::All(root)]).unwrap();
    let values = THREADED.run(&graph, &graph.keys(layer).collect::<Vec<_>>()).unwrap();
    assert_eq!(values.iter().filter(|value| *value.get::<bool>().unwrap()).count(), 1);
}

#[test]
fn a_task_can_run_another_graph() {
    let mut graph = Graph::new();
    let nested = from_fn("nested", |outer, _| {
        let mut inner = Graph::new();
        let layer = inner.add_layer(index(), 8, vec![])?;
        Ok(THREADED.run(&inner, &inner.keys(layer).collect::<Vec<_>>())?.remove(outer))
    });
    let layer = graph.add_layer(nested, 8, vec![]).unwrap();
    let values = THREADED.run(&graph, &graph.keys(layer).collect::<Vec<_>>()).unwrap();
    assert_eq!(values[5].get::<usize>().unwrap(), &5);
}

#[test]
fn a_failure_or_panic_inside_a_fused_chain_names_its_task_and_stops_the_run() {
    for (panics, message) in
        [(false, "task parse[3] failed: no"), (true, "task parse[3] panicked: no")]
    {
        for scheduler in SCHEDULERS {
            let mut graph = Graph::new();
            let started = Arc::new(AtomicUsize::new(0));
            let counter = started.clone();
            let load = from_fn("load", move |_, _| Ok(Value::new(counter.fetch_add(1, SeqCst))));
            let parse = from_fn("parse", move |index, _| match index {
                3 if panics => panic!("no"),
                3 => Err("no".into()),
                _ => Ok(Value::new(())),
            });
            let layer = graph.add_layer(load, 100, vec![]).unwrap();
            let layer = graph.add_layer(parse, 100, vec![Link::Aligned(layer)]).unwrap();
            let layer = graph.add_layer(index(), 100, vec![Link::Aligned(layer)]).unwrap();

            let error = scheduler.run(&graph, &graph.keys(layer).collect::<Vec<_>>()).unwrap_err();
            assert_eq!(error.to_string(), message);
            if scheduler == Scheduler::Synchronous {
                assert_eq!(started.load(SeqCst), 4);
            }
        }
    }
}

#[test]
fn links_and_keys_that_do_not_fit_are_refused() {
    let mut graph = Graph::new();
    let layer = graph.add_layer(index(), 2, vec![]).unwrap();
    for (link, reason) in [
        (Link::Aligned(layer), "it has 1 tasks, and is aligned with a layer of 2"),
        (Link::Listed(vec![]), "it has 1 tasks, but 0 lists of inputs"),
        (Link::Listed(vec![vec![layer.key(2)]]), "the graph has no task 2 in layer 0"),
        (Link::Previous { lanes: 0 }, "it has no lanes"),
    ] {
        let error = graph.add_layer(index(), 1, vec![link]).unwrap_err();
        assert_eq!(error.to_string(), format!("cannot add the layer `index`: {reason}"));
    }
    assert!(graph.add_layer(index(), usize::MAX, vec![]).is_err());
    assert!(Graph::new().add_layer(index(), 1, vec![Link::All(layer)]).is_err());
    assert!(matches!(THREADED.run(&graph, &[layer.key(2)]), Err(Error::UnknownKey(_))));
}

#[test]
fn a_value_of_another_type_or_a_shared_one_cannot_be_taken() {
    let value = Value::new(1u8);
    let error = value.get::<i32>().unwrap_err();
    assert_eq!(error.to_string(), "expected a value of type i32, found u8");
    assert!(matches!(value.clone().take::<u8>(), Err(Error::Shared(_))));
    assert_eq!(value.take::<u8>().unwrap(), 1);
}
