//! The client. Tasks are held back by gates, so that no test depends on timing.

use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::mpsc::{Sender, channel};
use std::sync::{Arc, Barrier, Mutex};
use std::time::Duration;

use shardframe_graph::{Client, Delayed, Future, Status, as_completed, delayed, try_delayed, wait};

use crate::message;

fn increment(x: i32) -> i32 {
    x + 1
}

/// A running task, which ends with the number that it is sent.
fn gate(client: &Client) -> (Future<i32>, Sender<i32>) {
    let ((sender, numbers), (started, has_started)) = (channel(), channel());
    let numbers = Mutex::new(numbers);
    let wait = move || {
        started.send(()).unwrap();
        numbers.lock().unwrap().recv().unwrap_or(0)
    };
    let future = client.submit(wait, ());
    has_started.recv().unwrap();
    (future, sender)
}

#[test]
fn futures_values_and_delayed_values_are_arguments_to_each_other() {
    let client = Client::new(1).unwrap();
    let (first, open) = gate(&client);
    let doubled = delayed(|x: i32| x * 2).call(&first);
    let all = client.submit(|a: i32, b: i32, c: i32| [a, b, c], (&doubled, client.scatter(7), 9));
    assert_eq!((first.status(), all.status()), (Status::Running, Status::Pending));
    assert!(!all.wait_for(Duration::from_millis(1)));
    open.send(4).unwrap();
    assert_eq!(all.result().unwrap(), [8, 7, 9]);
    assert_eq!((doubled + 1).compute().unwrap(), 9);
    assert!(all.wait_for(Duration::MAX) && !all.cancel());
}

#[test]
fn a_failure_a_panic_and_a_cancellation_reach_dependants_by_key_and_the_client_goes_on() {
    let client = Client::new(2).unwrap();
    let (blocked, _open) = gate(&client);
    let failed = client.submit(try_delayed(|| Err::<i32, _>("no")), ());
    let panicked = client.submit(|| -> i32 { panic!("never") }, ());
    let cancelled = client.submit(increment, &blocked);
    let sources =
        [(&failed, "failed: no"), (&panicked, "panicked: never"), (&cancelled, "was cancelled")];
    let two_later = |source| client.submit(i32::max, (client.submit(increment, source), &blocked));
    let early = sources.map(|(source, _)| two_later(source));
    assert!(cancelled.cancel());
    for ((source, what), early) in sources.into_iter().zip(early) {
        let expected = format!("task {} {what}", source.key());
        assert_eq!(message(early.result()), expected);
        assert_eq!(message(two_later(source).result()), expected);
    }
    assert_eq!([failed.status(), cancelled.status()], [Status::Failed, Status::Cancelled]);
    assert_eq!(client.submit(increment, 1).result().unwrap(), 2);
}

#[test]
fn a_running_task_that_is_cancelled_ends_at_once_and_its_result_is_ignored() {
    let client = Client::new(1).unwrap();
    let (running, open) = gate(&client);
    assert!(running.cancel());
    open.send(1).unwrap();
    wait([&client.submit(increment, 1)]);
    assert_eq!(running.status(), Status::Cancelled);
}

#[test]
fn a_task_is_retried_as_often_as_was_asked() {
    for (retries, expected) in [(0, None), (1, None), (2, Some(5)), (9, Some(5))] {
        let calls = Arc::new(AtomicUsize::new(0));
        let counter = calls.clone();
        let flaky = try_delayed(move |x: i32| match counter.fetch_add(1, SeqCst) {
            0 => Err("busy"),
            1 => panic!("still busy"),
            _ => Ok(x),
        });
        let client = Client::default();
        let future = client.retries(retries).submit(flaky, client.scatter(5));
        assert_eq!((future.result().ok(), calls.load(SeqCst)), (expected, retries.min(2) + 1));
    }
}

#[test]
fn a_dropped_future_frees_its_result_once_no_task_needs_it_and_does_not_start() {
    let (client, token) = (Client::new(1).unwrap(), Arc::new(()));
    let weak = Arc::downgrade(&token);
    let make = delayed(move || weak.upgrade());
    let made = client.submit(&make, ());
    wait([&made]);
    let (blocker, open) = gate(&client);
    let reader = client.submit(|token: Option<Arc<()>>| token.is_some(), &made);
    let ran = Arc::new(AtomicUsize::new(0));
    drop(client.submit(|ran: Arc<AtomicUsize>| ran.fetch_add(1, SeqCst), ran.clone()));
    drop(made);
    assert_eq!(Arc::strong_count(&token), 2);
    open.send(0).unwrap();
    wait([&blocker, &client.submit(increment, 0)]);
    assert!(reader.result().unwrap());
    assert_eq!((Arc::strong_count(&token), ran.load(SeqCst)), (1, 0));
}

#[test]
fn futures_arrive_in_the_order_in_which_they_end() {
    let client = Client::new(3).unwrap();
    let (futures, gates): (Vec<_>, Vec<_>) = (0..3).map(|_| gate(&client)).unzip();
    let mut ended = as_completed(futures);
    for at in [2, 0, 1] {
        gates[at].send(at as i32).unwrap();
        assert_eq!(ended.next().unwrap().result().unwrap(), at as i32);
    }
    assert!(ended.next().is_none());
}

#[test]
fn tasks_that_wait_outnumber_the_workers() {
    let (client, all) = (Client::new(1).unwrap(), Arc::new(Barrier::new(200)));
    let met = client.io().map(move |_: i32| all.wait().is_leader(), 0..200);
    assert_eq!(client.gather(&met).unwrap().into_iter().filter(|&leads| leads).count(), 1);
}

#[test]
fn long_chains_of_futures_finish_fail_and_are_dropped_without_recursion() {
    let client = Client::new(1).unwrap();
    let (first, open) = gate(&client);
    let step = delayed(increment);
    let chain = |start| (0..30_000).fold(start, |last, _| client.submit(&step, last));
    drop(chain(first.clone()));
    let (second, kept) = (client.submit(&step, &first), chain(first));
    let cancelled = chain(second.clone());
    second.cancel();
    open.send(0).unwrap();
    assert_eq!((cancelled.status(), kept.result().unwrap()), (Status::Cancelled, 30_000));
}

#[test]
fn dropping_the_client_cancels_what_has_not_started() {
    let client = Client::new(1).unwrap();
    let (running, open) = gate(&client);
    let later = [client.submit(increment, &running), client.compute(&Delayed::value(1)).unwrap()];
    drop(client);
    open.send(3).unwrap();
    assert_eq!(running.result().unwrap(), 3);
    assert!(later.iter().all(|future| message(future.result()).ends_with("was cancelled")));
    assert_eq!(message(Client::new(0)), "a client has 1 to 10000 workers, not 0");
}
