//! Fuses linear chains.
//!
//! Where a result has one reader, and that reader has no other input, the two tasks run as one:
//! on the same thread, while the data is in its cache, and without a visit to the scheduler. Each
//! keeps its own name in errors.

use super::cull::{Culled, Node};

/// For each node, the one that is fused after it.
pub(crate) fn fuse(graph: &Culled) -> Vec<Option<Node>> {
    let uses = graph.uses();
    graph
        .nodes()
        .map(|node| match *graph.readers.of(node) {
            [reader] if uses[node as usize] == 1 && graph.inputs.of(reader).len() == 1 => {
                Some(reader)
            }
            _ => None,
        })
        .collect()
}
