//! Finds the tasks that some outputs need, and spells out their edges.

use crate::{Error, Graph, Key};

/// A needed task. Nodes are numbered so that each comes after its inputs.
pub(crate) type Node = u32;

/// A list of nodes for each node, in one allocation.
pub(crate) struct Edges {
    starts: Vec<usize>,
    targets: Vec<Node>,
}

impl Edges {
    pub fn of(&self, node: Node) -> &[Node] {
        &self.targets[self.starts[node as usize]..self.starts[node as usize + 1]]
    }

    fn reversed(&self) -> Edges {
        let nodes = self.starts.len() - 1;
        let mut starts = vec![0; nodes + 1];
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
                targets[next[target as usize]] = node;
                next[target as usize] += 1;
            }
        }
        Edges { starts, targets }
    }
}

/// The part of a graph that its outputs need. An input that is read twice has two edges.
pub(crate) struct Culled {
    pub keys: Vec<Key>,
    pub inputs: Edges,
    pub readers: Edges,
    pub outputs: Vec<Node>,
}

impl Culled {
    pub fn nodes(&self) -> std::ops::Range<Node> {
        0..self.keys.len() as Node
    }

    /// How often each result is read: once an edge, and once for each time that it is an output.
    pub fn uses(&self) -> Vec<usize> {
        let mut uses: Vec<_> = self.nodes().map(|node| self.readers.of(node).len()).collect();
        for &output in &self.outputs {
            uses[output as usize] += 1;
        }
        uses
    }
}

pub(crate) fn cull(graph: &Graph, outputs: &[Key]) -> Result<Culled, Error> {
    if let Some(&unknown) = outputs.iter().find(|key| !graph.contains(**key)) {
        return Err(Error::UnknownKey(unknown));
    }
    // Zeroed pages cost nothing until they are touched, so a culled task costs nothing either.
    let mut nodes: Vec<Vec<Node>> =
        graph.layers().map(|layer| vec![0; graph.keys(layer).len()]).collect();
    let mut keys = Vec::new();
    let mut pending = outputs.to_vec();
    while let Some(key) = pending.pop() {
        if std::mem::replace(&mut nodes[key.layer.0][key.index], 1) == 0 {
            keys.push(key);
            graph.push_inputs(key, &mut pending);
        }
    }

    keys.sort_unstable();
    for (node, key) in keys.iter().enumerate() {
        nodes[key.layer.0][key.index] = node as Node;
    }
    let node_of = |key: Key| nodes[key.layer.0][key.index];
    let mut inputs = Edges { starts: vec![0], targets: Vec::new() };
    for &key in &keys {
        graph.push_inputs(key, &mut pending);
        inputs.targets.extend(pending.drain(..).map(node_of));
        inputs.starts.push(inputs.targets.len());
    }
    Ok(Culled {
        keys,
        readers: inputs.reversed(),
        inputs,
        outputs: outputs.iter().copied().map(node_of).collect(),
    })
}
