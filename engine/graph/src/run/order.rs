//! Orders tasks so that results are released early.
//!
//! ```text
//!         sum                 Layer by layer, all four loads are held at once.
//!       /     \               Depth first, a load is added in before the next pair
//!    add       add            is made, and the results held grow with the depth of
//!    /  \      /  \           the tree, not its width.
//! load load load load
//! ```
//!
//! Three rules, each in linear time but for a sort, and none recursive:
//!
//! 1. Go depth first from the outputs, into the input with the longest history first, so that a
//!    cheap input is not held while a dear one is made.
//! 2. Let the chains of a layer advance side by side. Depth first, one chain would come wholly
//!    before the next, and a second thread would only pile up inputs for the first.
//! 3. As soon as all the readers of a result can run, run them, since that frees it. Not so when
//!    one result, such as a mean, lets many run at once: theirs would pile up instead. A reader that
//!    only lacks a load of its own, or a few steps on one, counts as able to run.

use std::cmp::Reverse;

use super::cull::{Culled, Node};

/// Running all readers of a result frees that one and makes one more for each. Past a handful
/// of readers, as with a setting that every task shares, that holds more than it frees.
const MAX_EAGER_READERS: usize = 8;

/// The most tasks that are run early for one input of a reader, so that it can free another.
const MAX_CHEAP_TASKS: usize = 8;

/// Every node, each after its inputs.
pub(crate) fn order(graph: &Culled) -> Vec<Node> {
    let mut nodes = depth_first(graph);
    let rounds = rounds(graph);
    nodes.sort_by_key(|&node| rounds[node as usize]);
    with_eager_readers(graph, &nodes)
}

fn depth_first(graph: &Culled) -> Vec<Node> {
    let mut heights = vec![0u32; graph.places.len()];
    for node in graph.nodes() {
        let above_inputs = graph.inputs.of(node).iter().map(|&input| heights[input as usize] + 1);
        heights[node as usize] = above_inputs.max().unwrap_or(0);
    }

    enum Visit {
        Enter(Node),
        Leave(Node),
    }
    let mut entered = vec![false; graph.places.len()];
    let mut nodes = Vec::with_capacity(graph.places.len());
    let mut inputs = Vec::new();
    let unread = graph.nodes().filter(|&node| graph.readers.of(node).is_empty());
    let ends = graph.outputs.iter().copied().chain(unread);
    let mut stack: Vec<_> = ends.rev().map(Visit::Enter).collect();
    while let Some(visit) = stack.pop() {
        match visit {
            Visit::Leave(node) => nodes.push(node),
            Visit::Enter(node) if entered[node as usize] => {}
            Visit::Enter(node) => {
                entered[node as usize] = true;
                stack.push(Visit::Leave(node));
                inputs.extend_from_slice(graph.inputs.of(node));
                inputs.sort_by_key(|&input| Reverse(heights[input as usize]));
                stack.extend(inputs.drain(..).rev().map(Visit::Enter));
            }
        }
    }
    nodes
}

/// How far along a chain within a layer each node is first needed.
fn rounds(graph: &Culled) -> Vec<u32> {
    let layer = |node: Node| graph.places[node as usize].layer;
    let step = |from: Node, to: Node| u32::from(layer(from) == layer(to));
    let mut rounds = vec![0; graph.places.len()];
    for node in graph.nodes() {
        let inputs = graph.inputs.of(node).iter();
        let earliest = inputs.map(|&input| rounds[input as usize] + step(input, node)).max();
        rounds[node as usize] = earliest.unwrap_or(0);
    }
    for node in graph.nodes().rev() {
        let readers = graph.readers.of(node).iter();
        if let Some(latest) = readers.map(|&to| rounds[to as usize] - step(node, to)).min() {
            rounds[node as usize] = latest;
        }
    }
    rounds
}

/// Whether each node is, with all that it needs, a few tasks that serve one reader alone.
fn cheap_nodes(graph: &Culled) -> Vec<bool> {
    let layer = |node: Node| graph.places[node as usize].layer;
    let mut tasks = vec![u8::MAX; graph.places.len()];
    for node in graph.nodes() {
        let &[reader] = graph.readers.of(node) else { continue };
        let siblings = graph.inputs.of(reader);
        // Rule 2 decides when the next task of a chain is due.
        if siblings.len() <= MAX_CHEAP_TASKS
            && siblings.iter().all(|&each| layer(each) != layer(reader))
        {
            let inputs = graph.inputs.of(node).iter();
            tasks[node as usize] =
                inputs.fold(1, |sum, &input| tasks[input as usize].saturating_add(sum));
        }
    }
    tasks.into_iter().map(|tasks| usize::from(tasks) <= MAX_CHEAP_TASKS).collect()
}

fn with_eager_readers(graph: &Culled, nodes: &[Node]) -> Vec<Node> {
    let is_cheap = cheap_nodes(graph);
    let dear_inputs =
        |node| graph.inputs.of(node).iter().filter(|&&input| !is_cheap[input as usize]);
    let mut missing_inputs: Vec<_> = graph.nodes().map(|n| dear_inputs(n).count() as u32).collect();
    let mut blocked_readers: Vec<_> =
        graph.nodes().map(|n| graph.readers.of(n).len() as u32).collect();
    let mut placed = vec![false; nodes.len()];
    let mut order = Vec::with_capacity(nodes.len());
    let mut stack: Vec<Node> = nodes.iter().rev().copied().collect();
    while let Some(node) = stack.pop() {
        if placed[node as usize] {
            continue;
        }
        if let Some(&cheap) = graph.inputs.of(node).iter().find(|&&input| !placed[input as usize]) {
            stack.extend([node, cheap]);
            continue;
        }
        placed[node as usize] = true;
        order.push(node);
        if is_cheap[node as usize] {
            continue;
        }
        let releases_few = graph.readers.of(node).len() <= MAX_EAGER_READERS;
        for &reader in graph.readers.of(node) {
            missing_inputs[reader as usize] -= 1;
            if missing_inputs[reader as usize] > 0 {
                continue;
            }
            for &input in dear_inputs(reader) {
                blocked_readers[input as usize] -= 1;
                let readers = graph.readers.of(input);
                let can_be_freed = blocked_readers[input as usize] == 0;
                if can_be_freed && releases_few && readers.len() <= MAX_EAGER_READERS {
                    stack.extend(readers.iter().rev());
                }
            }
        }
    }
    order
}
