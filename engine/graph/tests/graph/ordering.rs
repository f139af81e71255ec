//! How many results are alive at once, on shapes that punish a poor order.

use std::io::{self, Read, Write};
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use shardframe_graph::{
    Codec, Graph, Key, Layer, Link, Optimization, Scheduler, Settings, Value, from_fn,
};

use crate::{THREADED, message, run};

#[derive(Default)]
struct Shape {
    /// Every result holds a clone, so its count is the number of results alive.
    token: Arc<()>,
    peak: Arc<AtomicUsize>,
}

impl Shape {
    fn layer(&self, len: usize, links: impl IntoIterator<Item = Link>) -> Layer {
        let (token, peak) = (Arc::downgrade(&self.token), self.peak.clone());
        let operation = from_fn("task", move |_, _inputs| {
            peak.fetch_max(token.strong_count(), SeqCst);
            Ok(Value::new(token.upgrade()))
        });
        Layer::new(operation, len, links).unwrap()
    }

    fn loads(&self, width: usize) -> Layer {
        self.layer(width, [])
    }

    fn tree(&self, mut layer: Layer) -> Key {
        while layer.len() > 1 {
            layer = self.layer(layer.len() / 2, [Link::picked(&layer, |at| [2 * at, 2 * at + 1])]);
        }
        layer.key(0)
    }
}

fn peak(settings: Settings, outputs: impl Fn(&Shape) -> Vec<Key>) -> usize {
    let shape = Shape::default();
    Graph::with_settings(&outputs(&shape), &settings).unwrap().run().unwrap();
    shape.peak.load(SeqCst)
}

/// A thread holds at most `trees` results for each level of a tree, and a fixed number besides.
#[track_caller]
fn assert_logarithmic(trees: usize, outputs: impl Fn(&Shape, usize) -> Vec<Key>) {
    for (levels, scheduler) in
        [6, 9, 12].into_iter().flat_map(|l| crate::SCHEDULERS.map(|s| (l, s)))
    {
        let peak =
            peak(Settings::default().scheduler(scheduler), |shape| outputs(shape, 1 << levels));
        let (alone, threads) = (trees * (levels + 4), scheduler.threads());
        let most = if threads == 1 { alone } else { threads * (alone + 22) };
        assert!(peak <= most, "{peak} at {levels} levels, {scheduler:?}");
    }
}

#[test]
fn a_tree_reduction_holds_one_result_a_level() {
    let tree = |shape: &Shape, width| vec![shape.tree(shape.loads(width))];
    assert_logarithmic(1, tree);
    let alone = Settings::default().scheduler(Scheduler::Synchronous);
    assert_eq!(peak(alone.clone(), |shape| tree(shape, 1024)), 12);
    assert!(peak(alone.without(Optimization::Order), |shape| tree(shape, 1024)) > 1024);
}

#[test]
fn three_reductions_of_the_same_loads_advance_together() {
    assert_logarithmic(3, |shape, width| {
        let loads = shape.loads(width);
        (0..3).map(|_| shape.tree(shape.layer(width, [Link::aligned(&loads)]))).collect()
    });
}

#[test]
fn reductions_that_share_only_some_of_their_loads_advance_together() {
    assert_logarithmic(3, |shape, width| {
        let shared = shape.loads(width);
        let mapped = |layer: &Layer| shape.layer(width, [Link::aligned(layer)]);
        let with_own = |shared: &Layer| {
            shape
                .tree(shape.layer(width, [shared, &mapped(&shape.loads(width))].map(Link::aligned)))
        };
        vec![shape.tree(mapped(&shared)), with_own(&shared), with_own(&mapped(&shared))]
    });
}

#[test]
fn a_root_that_all_share_does_not_start_them_all() {
    assert_logarithmic(1, |shape, width| {
        let left = shape.layer(width, [Link::all(&shape.loads(1))]);
        let right = shape.layer(width, [Link::all(&shape.loads(1))]);
        vec![shape.tree(shape.layer(width, [Link::aligned(&left), Link::aligned(&right)]))]
    });
}

#[test]
fn overlapping_neighbours_are_loaded_as_the_window_reaches_them() {
    assert_logarithmic(2, |shape, width| {
        let neighbours = move |at: usize| at.saturating_sub(1)..width.min(at + 2);
        let once = shape.layer(width, [Link::picked(&shape.loads(width), neighbours)]);
        vec![shape.tree(shape.layer(width, [Link::picked(&once, neighbours)]))]
    });
}

#[test]
fn a_mean_of_other_loads_is_finished_before_its_readers_load() {
    assert_logarithmic(1, |shape, width| {
        let links = [Link::aligned(&shape.loads(width)), Link::one(shape.tree(shape.loads(width)))];
        vec![shape.tree(shape.layer(width, links))]
    });
}

#[test]
fn a_fold_loads_each_input_when_it_is_due() {
    let peak = peak(Settings::default().scheduler(Scheduler::Synchronous), |shape| {
        vec![shape.layer(1024, [Link::aligned(&shape.loads(1024)), Link::previous(1)]).key(1023)]
    });
    assert_eq!(peak, 3);
}

#[test]
fn the_lanes_of_a_fold_take_turns() {
    let ran = Arc::new(Mutex::new(Vec::new()));
    let log = ran.clone();
    let fold = from_fn("fold", move |index, _| {
        log.lock().unwrap().push(index);
        Ok(Value::new(()))
    });
    let links = [Link::aligned(&Shape::default().loads(6)), Link::previous(2)];
    let fold = Layer::new(fold, 6, links).unwrap();
    run(Scheduler::Synchronous, [fold.key(4), fold.key(5)]).unwrap();
    assert_eq!(*ran.lock().unwrap(), [0, 1, 2, 3, 4, 5]);
}

#[test]
fn paced_loads_wait_for_a_slow_consumer() {
    let shape = Shape::default();
    let slow = from_fn("slow", |_, _| {
        std::thread::sleep(std::time::Duration::from_millis(1));
        Ok(Value::new(()))
    });
    let fold = Layer::new(slow, 64, [Link::aligned(&shape.loads(64)), Link::previous(1)]).unwrap();
    let settings = Settings::default().scheduler(THREADED);
    Graph::with_settings(&[fold.key(63)], &settings).unwrap().run_paced().unwrap();
    assert!(shape.peak.load(SeqCst) <= 6);
}

/// A number that claims to take a kilobyte, and counts its own kind.
struct Load(u64);

static LOADS: AtomicUsize = AtomicUsize::new(0);
static PEAK_LOADS: AtomicUsize = AtomicUsize::new(0);

impl Load {
    fn new(number: u64) -> Self {
        PEAK_LOADS.fetch_max(LOADS.fetch_add(1, SeqCst) + 1, SeqCst);
        Self(number)
    }
}

impl Drop for Load {
    fn drop(&mut self) {
        LOADS.fetch_sub(1, SeqCst);
    }
}

impl Codec for Load {
    type Item = Self;

    fn bytes(_: &Self) -> usize {
        1000
    }

    fn encode(load: &Self, to: &mut dyn Write) -> io::Result<()> {
        to.write_all(&load.0.to_le_bytes())
    }

    fn decode(from: &mut dyn Read) -> io::Result<Self> {
        let mut bytes = [0; 8];
        from.read_exact(&mut bytes).map(|()| Self::new(u64::from_le_bytes(bytes)))
    }
}

#[test]
fn a_total_taken_from_its_own_inputs_stays_within_the_limit_by_spilling() {
    let load = from_fn("load", |at, _| Ok(Value::with_codec::<Load>(Load::new(at as u64))));
    let loads = Layer::new(load, 2000, []).unwrap();
    let sum =
        |all: Vec<Value>| Ok(Value::new(all.iter().map(|v| v.get::<u64>().unwrap()).sum::<u64>()));
    let total =
        loads.map("number", |_, load| Ok(Value::new(load.get::<Load>()?.0))).reduce("sum", sum);
    let less = from_fn("less", |_, inputs| {
        Ok(Value::new(inputs[1].get::<u64>()? - inputs[0].get::<Load>()?.0))
    });
    let rests = Layer::new(less, 2000, [Link::aligned(&loads), Link::all(&total)]).unwrap();
    let outputs = [rests.reduce("sum", sum).key(0)];

    let settings = Settings::default().scheduler(THREADED).memory_limit(40_000);
    let values = Graph::with_settings(&outputs, &settings).unwrap().run().unwrap();
    assert_eq!(values[0].get::<u64>().unwrap(), &(1999 * 1_999_000));
    assert!(PEAK_LOADS.load(SeqCst) <= 40, "{PEAK_LOADS:?}");

    let nowhere = Graph::with_settings(&outputs, &settings.spill_folder("/no/such/folder"));
    assert!(message(nowhere.unwrap().run()).starts_with("cannot spill to /no/such/folder"));
}

#[test]
fn a_slow_task_does_not_hold_up_others_whose_results_must_be_kept_anyway() {
    let both = std::sync::Barrier::new(2);
    let meet =
        from_fn("meet", move |index, _| Ok(Value::new((index % 999 == 0).then(|| both.wait()))));
    let all = Shape::default().layer(1, [Link::all(&Layer::new(meet, 1000, []).unwrap())]);
    assert_eq!(run(THREADED, all.keys()).unwrap().len(), 1);
}

#[test]
fn a_codec_that_panics_is_an_error() {
    struct Broken;
    impl Codec for Broken {
        type Item = ();

        fn bytes(_: &()) -> usize {
            1000
        }

        fn encode(_: &(), _: &mut dyn Write) -> io::Result<()> {
            Ok(())
        }

        fn decode(_: &mut dyn Read) -> io::Result<()> {
            panic!("no")
        }
    }
    let loads = Layer::new(from_fn("load", |_, _| Ok(Value::with_codec::<Broken>(()))), 99, []);
    let all = Shape::default().layer(1, [Link::all(&loads.unwrap())]);
    let graph = Graph::with_settings(
        &[all.key(0)],
        &Settings::default().scheduler(THREADED).memory_limit(1),
    );
    assert_eq!(message(graph.unwrap().run()), "a codec panicked: no");
}
