//! Hands on each input's partitions in turn.

use serde_json::json;
use shardframe_graph::{Layer, Link};

use super::{Input, Lowering, Operator, Selection};
use crate::Result;
use crate::logical::Concat;
use crate::spill::{Sink, pieces_of};

impl Operator for Concat {
    fn lower(&self, to: &mut Lowering, inputs: &[Input], output: Selection) -> Result<Layer> {
        let keys = inputs.iter().flat_map(|input| input.layer.keys());
        let sources: Vec<_> = keys.map(|key| [key]).collect();
        let name = ("concat", Some(json!({})));
        to.layer(name, sources.len(), vec![Link::listed(sources)], move |store, _, inputs| {
            let mut sink = Sink::new(store, &output);
            for piece in pieces_of(&inputs[0])? {
                sink.push(piece.read()?.columns().to_vec(), piece.rows())?;
            }
            sink.finish()
        })
    }
}
