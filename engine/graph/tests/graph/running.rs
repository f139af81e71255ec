//! What a run computes, and how it fails.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Barrier, Mutex};

use shardframe_graph::{
    Client, Delayed, Error, Graph, Key, Layer, Link, Operation, Optimization, Scheduler, Settings,
    Value, from_fn,
};

use crate::{SCHEDULERS, THREADED, message, run};

fn index() -> impl Operation {
    from_fn("index", |index, _| Ok(Value::new(index)))
}

/// Depends on the order of its inputs, so that a swap shows.
fn mix(seed: usize, inputs: impl Iterator<Item = usize>) -> usize {
    inputs.fold(seed, |mixed, input| mixed.wrapping_mul(31).wrapping_add(input))
}

/// A random graph, with its edges written down apart from it. Tasks are numbered as in `keys`.
#[derive(Default)]
struct Random {
    keys: Vec<Key>,
    inputs: Vec<Vec<usize>>,
    ran: Arc<Mutex<Vec<usize>>>,
}

impl Random {
    fn add_layer(&mut self, rng: &mut fastrand::Rng) {
        let (first, mut len, mut links) = (self.keys.len(), rng.usize(1..8), Vec::new());
        let mut inputs = vec![Vec::new(); len];
        if let Some(one) = rng.choice(0..first) {
            let (Key { layer, index }, keys) = (&self.keys[one], &self.keys);
            let other = one - index..one - index + layer.len();
            let link = match rng.usize(..4) {
                0 => {
                    (len, inputs) = (layer.len(), other.map(|task| vec![task]).collect());
                    Link::aligned(layer)
                }
                1 => {
                    inputs.fill(other.collect());
                    Link::all(layer)
                }
                2 => {
                    inputs.fill(vec![one]);
                    Link::one(keys[one].clone())
                }
                _ => {
                    inputs.fill_with(|| (0..rng.usize(..3)).map(|_| rng.usize(..first)).collect());
                    Link::listed(inputs.iter().map(|list| list.iter().map(|&at| keys[at].clone())))
                }
            };
            links.push(link);
        }
        if let lanes @ 1..3 = rng.usize(..8) {
            (lanes..len).for_each(|index| inputs[index].push(first + index - lanes));
            links.push(Link::previous(lanes));
        }
        let ran = self.ran.clone();
        let operation = from_fn("mix", move |index, inputs| {
            ran.lock().unwrap().push(first + index);
            Ok(Value::new(mix(first + index, inputs.iter().map(|v| *v.get().unwrap()))))
        });
        self.keys.extend(Layer::new(operation, len, links).unwrap().keys());
        self.inputs.extend(inputs);
    }

    fn take_ran(&self) -> Vec<usize> {
        let mut ran = std::mem::take(&mut *self.ran.lock().unwrap());
        ran.sort_unstable();
        ran
    }
}

#[test]
fn random_graphs_give_the_plain_values_however_they_are_run_and_no_task_runs_twice() {
    let (client, all) =
        (Client::new(3).unwrap(), [Optimization::Cull, Optimization::Fuse, Optimization::Order]);
    for seed in 0..300 {
        let (mut rng, mut graph) = (fastrand::Rng::with_seed(seed), Random::default());
        (0..rng.usize(1..10)).for_each(|_| graph.add_layer(&mut rng));
        let mut plain: Vec<usize> = Vec::new();
        for (task, inputs) in graph.inputs.iter().enumerate() {
            plain.push(mix(task, inputs.iter().map(|&input| plain[input])));
        }
        let outputs: Vec<_> = (0..rng.usize(..4)).map(|_| rng.usize(..plain.len())).collect();
        let mut needed: BTreeSet<_> = outputs.iter().copied().collect();
        for task in (0..plain.len()).rev() {
            if needed.contains(&task) {
                needed.extend(&graph.inputs[task]);
            }
        }
        let expected: Vec<_> = outputs.iter().map(|&task| plain[task]).collect();
        let asked =
            outputs.iter().map(|&task| Delayed::<usize>::from_key(graph.keys[task].clone()));
        let asked: Vec<_> = asked.collect();

        for (scheduler, off) in SCHEDULERS.into_iter().flat_map(|s| (0..8).map(move |off| (s, off)))
        {
            let skipped = (0..3).filter(|at| off >> at & 1 == 1).map(|at| all[at]);
            let settings =
                skipped.fold(Settings::default().scheduler(scheduler), Settings::without);
            assert_eq!(settings.compute(&asked).unwrap(), expected, "seed {seed}, {settings:?}");
            let (ran, is_culled) = (graph.take_ran(), off & 1 == 0);
            assert!(ran.is_sorted_by(|a, b| a < b), "seed {seed}, {settings:?}");
            let is_needed = |task: &&usize| is_culled || needed.contains(task);
            assert!(ran.iter().filter(is_needed).eq(&needed), "seed {seed}, {settings:?}");
        }
        let futures = client.compute_all(&asked).unwrap();
        assert_eq!(client.gather(&futures).unwrap(), expected, "seed {seed}");
        assert!(graph.take_ran().iter().eq(&needed), "seed {seed}");
    }
}

#[test]
fn one_task_of_a_huge_layer_is_made_without_the_others() {
    let values = run(THREADED, [Layer::new(index(), 200_000_000, []).unwrap().key(123_456_789)]);
    assert_eq!(values.unwrap()[0].get::<usize>().unwrap(), &123_456_789);
}

#[test]
fn a_linear_chain_stays_on_one_thread() {
    let start = from_fn("start", |_, _| Ok(Value::new(std::thread::current().id())));
    let mut layer = Layer::new(start, 64, []).unwrap();
    for _ in 0..20 {
        layer = layer.map("step", |_, thread| {
            std::thread::yield_now();
            let is_same = *thread.get::<std::thread::ThreadId>()? == std::thread::current().id();
            if is_same { Ok(thread) } else { Err("the chain moved".into()) }
        });
    }
    assert_eq!(run(THREADED, layer.keys()).unwrap().len(), 64);
}

#[test]
fn idle_threads_wake_when_a_task_makes_several_ready() {
    let all_four = Barrier::new(4);
    let meet = from_fn("meet", move |_, _| Ok(Value::new(all_four.wait().is_leader())));
    let layer = Layer::new(meet, 4, [Link::all(&Layer::new(index(), 1, []).unwrap())]).unwrap();
    let values = run(THREADED, layer.keys()).unwrap();
    assert_eq!(values.iter().filter(|value| *value.get::<bool>().unwrap()).count(), 1);
}

#[test]
fn a_task_can_run_another_graph() {
    let nested = from_fn("nested", |outer, _| {
        Ok(run(THREADED, Layer::new(index(), 8, [])?.keys())?.remove(outer))
    });
    let values = run(THREADED, Layer::new(nested, 8, []).unwrap().keys()).unwrap();
    assert_eq!(values[5].get::<usize>().unwrap(), &5);
}

#[test]
fn a_failure_or_panic_inside_a_fused_chain_names_its_task_and_stops_the_run() {
    for (panics, expected) in
        [(false, "task parse[3] failed: no"), (true, "task parse[3] panicked: no")]
    {
        for scheduler in SCHEDULERS {
            let started = Arc::new(AtomicUsize::new(0));
            let counter = started.clone();
            let load = from_fn("load", move |_, _| Ok(Value::new(counter.fetch_add(1, SeqCst))));
            let parsed =
                Layer::new(load, 100, []).unwrap().map("parse", move |at, value| match at {
                    3 if panics => panic!("no"),
                    3 => Err("no".into()),
                    _ => Ok(value),
                });
            let last = parsed.map("keep", |_, value| Ok(value));
            assert_eq!(message(run(scheduler, last.keys())), expected);
            if scheduler == Scheduler::Synchronous {
                assert_eq!(started.load(SeqCst), 4);
            }
        }
    }
}

#[test]
fn links_and_keys_that_do_not_fit_are_refused() {
    let layer = Layer::new(index(), 2, []).unwrap();
    for (link, reason) in [
        (Link::aligned(&layer), "it has 1 tasks, and is aligned with a layer of 2"),
        (Link::listed([[layer.key(0)], [layer.key(1)]]), "it has 1 tasks, but 2 lists of inputs"),
        (Link::previous(0), "it has no lanes"),
    ] {
        let expected = format!("cannot make the layer `index`: {reason}");
        assert_eq!(message(Layer::new(index(), 1, [link])), expected);
    }
    assert_eq!(message(run(THREADED, [layer.key(2)])), "the graph has no `index[2]`");
    for link in [Link::one(layer.key(7)), Link::picked(&layer, |_| [7])] {
        let reader = Layer::new(index(), 1, [link]).unwrap();
        let expected = "the graph has no `index[7]`, which `index[0]` reads";
        assert_eq!(message(run(THREADED, reader.keys())), expected);
    }
    assert!(Graph::new(&[Layer::new(index(), usize::MAX, []).unwrap().key(0)]).is_err());
}

#[test]
fn a_value_of_another_type_or_a_shared_one_cannot_be_taken() {
    let value = Value::new(1u8);
    assert_eq!(message(value.get::<i32>()), "expected a value of type i32, found u8");
    assert!(matches!(value.clone().take::<u8>(), Err(Error::Shared(_))));
    assert_eq!(value.take::<u8>().unwrap(), 1);
}
