//! Pictures, progress and traces.

use shardframe_graph::{
    Collection, Delayed, Graph, Layer, Progress, RawGraph, Scheduler, Settings, Trace, Value,
    delayed, from_fn, try_delayed,
};

/// The numbers of circles and boxes.
fn shapes(picture: &str) -> [usize; 2] {
    ["<circle", "<rect"].map(|tag| picture.matches(tag).count())
}

#[test]
fn a_picture_has_a_circle_for_each_operation_a_box_for_each_result_and_names_as_text() {
    let mut graph = RawGraph::new();
    graph.value("<b>&\u{1}", 1).value("unused", 2).task("y", i32::max, ["<b>&\u{1}"; 2]);
    let picture = graph.delayed::<i32>("y").unwrap().visualize().unwrap();
    assert_eq!(shapes(&picture), [1, 2]);
    assert!(picture.contains("&lt;b&gt;&amp;") && !picture.contains('\u{1}'), "{picture}");
    assert_eq!(shapes(&Graph::new(&[]).unwrap().visualize().unwrap()), [0, 0]);
}

#[test]
fn a_large_graph_is_drawn_by_layer_and_one_of_many_layers_by_operation() {
    let loads = Layer::new(from_fn("load", |_, _| Ok(Value::new(()))), 512, []).unwrap();
    let total = loads.reduce("sum", |mut all| Ok(all.remove(0)));
    let picture = Graph::new(&[total.key(0)]).unwrap().visualize().unwrap();
    assert!(shapes(&picture) == [4, 4] && picture.contains("load × 512"), "{picture}");

    let chain = (0..500).fold(Delayed::value(0), |last, _| (last + 1) * 1).visualize().unwrap();
    assert!(shapes(&chain) == [2, 3] && chain.contains("mul × 500"), "{chain}");
    let named = |last, at: i32| delayed(i32::abs).named(&at.to_string()).call(last);
    let picture = (0..100).fold(Delayed::value(0), named).visualize().unwrap();
    assert!(picture.contains("others × 41"), "{picture}");
}

#[test]
fn progress_and_a_trace_count_each_task_and_leave_out_those_that_a_failure_stops() {
    let (progress, trace) = (Progress::new(), Trace::new());
    let settings = Settings::default().scheduler(Scheduler::Synchronous);
    let settings = settings.observe(progress.clone()).observe(trace.clone());
    settings.compute(&((Delayed::value(1) + 1) * 2)).unwrap();
    assert_eq!(progress.counts(), (3, 3));
    let failing = try_delayed(|| Err::<i32, _>("no")).named("\"fail\"").call(());
    settings.compute(&(&failing + 1)).unwrap_err();
    assert_eq!(progress.counts(), (4, 4));

    let file = tempfile::NamedTempFile::new().unwrap();
    trace.save(file.path()).unwrap();
    let saved: serde_json::Value = serde_json::from_reader(&file).unwrap();
    let events = saved["traceEvents"].as_array().unwrap();
    assert!(events.iter().map(|event| &event["name"]).eq(&["value", "add", "mul", "\"fail\""]));
    assert!(events.is_sorted_by_key(|event| event["ts"].as_f64().unwrap()));
    assert_eq!(events[3]["args"]["key"], failing.key().to_string());
    assert!(events[3]["args"]["failed"] == true && events[3]["ph"] == "X");
}
