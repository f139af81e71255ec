//! Finds the tasks that some outputs need, and spells out their edges.

use crate::graph::Place;
use crate::{Error, Graph, Optimization, Result};

/// A needed task. Nodes are numbered so that each comes after its inputs.
pub(crate) type Node = u32;

/// Edges are counted in 32 bits too.
const MAX_EDGES: usize = u32::MAX as usize;

/// A list of nodes for each node, in one allocation.
pub(crate) struct Edges {
    starts: Vec<u32>,
    targets: Vec<Node>,
}

impl Edges {
    pub fn of(&self, node: Node) -> &[Node] {
        &self.targets[self.starts[node as usize] as usize..self.starts[node as usize + 1] as usize]
    }

    fn reversed(&self) -> Edges {
        let nodes = self.starts.len() - 1;
        let mut starts = vec![0_u32; nodes + 1];
        for &target in &self.targets {
            starts[target as usize + 1] += 1;
        }
        for node in 0..nodes {
            starts[node + 1] += starts[node];
        }
        let mut next = starts.clone();
        let mut targets = vec![0; self.targets.len()];
        for node in 0..nodes as Node {
            for &target in self.of(node) {
                targets[next[target as usize] as usize] = node;
                next[target as usize] += 1;
            }
        }
        Edges { starts, targets }
    }
}

/// The part of a graph that its outputs need. An input that is read twice has two edges.
pub(crate) struct Culled {
    pub places: Vec<Place>,
    pub inputs: Edges,
    pub readers: Edges,
    pub outputs: Vec<Node>,
}

impl Culled {
    pub fn nodes(&self) -> std::ops::Range<Node> {
        0..self.places.len() as Node
    }

    /// How often each result is read: once an edge, and once for each time that it is an output.
    pub fn uses(&self) -> Vec<u32> {
        let mut uses: Vec<_> =
            self.nodes().map(|node| self.readers.of(node).len() as u32).collect();
        for &output in &self.outputs {
            uses[output as usize] += 1;
        }
        uses
    }
}

pub(crate) fn cull(graph: &Graph) -> Result<Culled> {
    // Zeroed pages cost nothing until they are touched, so a culled task costs nothing either.
    let mut nodes: Vec<Node> = vec![0; graph.task_count()];
    let (mut places, mut pending) = (Vec::new(), graph.outputs.clone());
    if !graph.settings.applies(Optimization::Cull) {
        pending.extend((0..graph.layer_count()).flat_map(|layer| graph.places(layer)));
    }
    while let Some(place) = pending.pop() {
        if std::mem::replace(&mut nodes[graph.position(place)], 1) == 0 {
            places.push(place);
            graph.push_inputs(place, &mut pending)?;
        }
    }

    places.sort_unstable_by_key(|place| u64::from(place.layer) << 32 | u64::from(place.index));
    for (node, &place) in places.iter().enumerate() {
        nodes[graph.position(place)] = node as Node;
    }
    let node_of = |place: Place| nodes[graph.position(place)];
    let mut inputs = Edges { starts: Vec::with_capacity(places.len() + 1), targets: Vec::new() };
    inputs.starts.push(0);
    for &place in &places {
        graph.push_inputs(place, &mut pending)?;
        inputs.targets.extend(pending.drain(..).map(node_of));
        if inputs.targets.len() + graph.outputs.len() > MAX_EDGES {
            return Err(Error::InvalidArgument(format!("a graph holds at most {MAX_EDGES} edges")));
        }
        inputs.starts.push(inputs.targets.len() as u32);
    }
    let outputs = graph.outputs.iter().copied().map(node_of).collect();
    Ok(Culled { places, readers: inputs.reversed(), inputs, outputs })
}
