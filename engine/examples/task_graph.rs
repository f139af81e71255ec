//! Every computation is a graph of tasks: one written by name, one of delayed calls, and a frame's.

use std::time::Duration;

use shardframe::graph::Value;
use shardframe::{Collection, RawGraph, col, datasets, delayed};

fn add(x: i32, y: i32) -> i32 {
    x + y
}

fn increment(x: i32) -> i32 {
    x + 1
}

fn sum(all: Vec<i32>) -> i32 {
    all.iter().sum()
}

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // A raw graph names its values and tasks. Asking for one runs only what that needs.
    let mut raw = RawGraph::new();
    raw.value("x", 1)
        .value("y", 2)
        .task("x + y", add, ["x", "y"])
        .task("result", |sum: i32| 10 * sum, ["x + y"])
        .task("unused", |_: i32| -> i32 { unreachable!("it is culled") }, ["x"]);
    assert_eq!(raw.get::<i32>("result")?, 30);
    let needed = raw.delayed::<i32>("result")?.to_graph()?;
    println!("Of {} names, the result needs {:?}", raw.len(), needed.tasks()?);
    assert_eq!(needed.task_count(), 4);

    // A delayed function makes a task of each call. Plain arguments are part of their task.
    let increment = delayed(increment);
    let total = delayed(sum).call([0, 1, 2].map(|x| increment.call(x)));
    let graph = total.to_graph()?;
    assert_eq!((graph.task_count(), total.compute()?), (4, 6));

    // A task can be looked at, and called alone on any inputs.
    let last = graph.outputs()[0];
    println!("{last} reads {:?}", last.dependencies()?);
    assert_eq!(last.call([10, 20, 30].map(Value::new).into())?.get::<i32>()?, &60);

    // A frame has a layer for each step, with a task for each partition. The last one reads back
    // whatever was spilled.
    let (hour, day) = (Duration::from_secs(3600), Duration::from_secs(86_400));
    let frame = datasets::timeseries("2000-01-01", "2000-01-04", hour, day, 0)?;
    let frame = frame.assign("z", col("x") + col("y"))?;
    let graph = frame.to_graph()?;
    print!("\nThe layers of the frame:\n{graph}");
    assert!(graph.layers().map(|layer| layer.name()).eq(["from_map", "assign", "collect"]));

    // Its number of rows is a delayed value too, so half of that is still lazy.
    let half = frame.delayed_len() / 2;
    assert_eq!(half.compute()?, 36);

    let (mut file, path) = tempfile::Builder::new().suffix(".svg").tempfile()?.keep()?;
    std::io::Write::write_all(&mut file, graph.visualize()?.as_bytes())?;
    println!("Its picture: {}", path.display());
    Ok(())
}
