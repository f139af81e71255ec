//! How many results are alive at once, on shapes that punish a poor order.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{Arc, Mutex};

use shardframe_graph::{Graph, Key, LayerId, Link, Scheduler, Value, from_fn};

const WIDTH: usize = 1024;

#[derive(Default)]
struct Shape {
    graph: Graph,
    /// Every result holds a clone, so its count is the number of results alive.
    token: Arc<()>,
    peak: Arc<AtomicUsize>,
}

impl Shape {
    fn layer(&mut self, len: usize, links: Vec<Link>) -> LayerId {
        let (token, peak) = (Arc::downgrade(&self.token), self.peak.clone());
        let operation = from_fn("task", move |_, _inputs| {
            peak.fetch_max(token.strong_count(), SeqCst);
            Ok(Value::new(token.upgrade()))
        });
        self.graph.add_layer(operation, len, links).unwrap()
    }

    fn tree(&mut self, mut layer: LayerId) -> Key {
        loop {
            let keys: Vec<_> = self.graph.keys(layer).collect();
            if let [root] = keys[..] {
                return root;
            }
            let pairs: Vec<_> = keys.chunks(2).map(<[Key]>::to_vec).collect();
            layer = self.layer(pairs.len(), vec![Link::Listed(pairs)]);
        }
    }

    fn peak(&self, outputs: &[Key]) -> usize {
        Scheduler::Synchronous.run(&self.graph, outputs).unwrap();
        self.peak.load(SeqCst)
    }
}

#[test]
fn a_tree_reduction_holds_one_result_a_level() {
    let mut shape = Shape::default();
    let loads = shape.layer(WIDTH, vec![]);
    let total = shape.tree(loads);
    assert_eq!(shape.peak(&[total]), 12);
}

#[test]
fn three_reductions_of_the_same_loads_advance_together() {
    let mut shape = Shape::default();
    let loads = shape.layer(WIDTH, vec![]);
    let totals = [(); 3].map(|()| {
        let mapped = shape.layer(WIDTH, vec![Link::Aligned(loads)]);
        shape.tree(mapped)
    });
    assert!(shape.peak(&totals) <= 3 * 12);
}

#[test]
fn a_root_that_all_share_does_not_start_them_all() {
    let mut shape = Shape::default();
    let setting = shape.layer(1, vec![]);
    let left = shape.layer(WIDTH, vec![Link::All(setting)]);
    let right = shape.layer(WIDTH, vec![]);
    let both = shape.layer(WIDTH, vec![Link::Aligned(left), Link::Aligned(right)]);
    let total = shape.tree(both);
    assert!(shape.peak(&[total]) <= 14);
}

#[test]
fn a_fold_loads_each_input_when_it_is_due() {
    let mut shape = Shape::default();
    let loads = shape.layer(WIDTH, vec![]);
    let fold = shape.layer(WIDTH, vec![Link::Aligned(loads), Link::Previous { lanes: 1 }]);
    assert_eq!(shape.peak(&[fold.key(WIDTH - 1)]), 3);
}

#[test]
fn the_lanes_of_a_fold_take_turns() {
    let mut shape = Shape::default();
    let loads = shape.layer(6, vec![]);
    let ran = Arc::new(Mutex::new(Vec::new()));
    let log = ran.clone();
    let fold = from_fn("fold", move |index, _| {
        log.lock().unwrap().push(index);
        Ok(Value::new(()))
    });
    let links = vec![Link::Aligned(loads), Link::Previous { lanes: 2 }];
    let fold = shape.graph.add_layer(fold, 6, links).unwrap();
    shape.peak(&[fold.key(4), fold.key(5)]);
    assert_eq!(*ran.lock().unwrap(), [0, 1, 2, 3, 4, 5]);
}

#[test]
fn paced_loads_wait_for_a_slow_consumer() {
    let mut shape = Shape::default();
    let loads = shape.layer(64, vec![]);
    let slow = from_fn("slow", |_, _| {
        std::thread::sleep(std::time::Duration::from_millis(1));
        Ok(Value::new(()))
    });
    let links = vec![Link::Aligned(loads), Link::Previous { lanes: 1 }];
    let fold = shape.graph.add_layer(slow, 64, links).unwrap();
    let threads = Scheduler::Threaded(4.try_into().unwrap());
    threads.run_paced(&shape.graph, &[fold.key(63)], 4).unwrap();
    assert!(shape.peak.load(SeqCst) <= 4);
}
