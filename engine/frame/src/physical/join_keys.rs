//! Gathers the keys of one side of a join into a set.

use serde_json::json;
use shardframe_graph::remote::Cbor;
use shardframe_graph::{Layer, Link, Value};
use shardframe_kernels::KeySet;

use super::{Input, Lowering, Operator, Selection};
use crate::Result;
use crate::logical::JoinKeySet;
use crate::spill::pieces_of;

impl Operator for JoinKeySet {
    fn lower(&self, to: &mut Lowering, inputs: &[Input], _: Selection) -> Result<Layer> {
        let links = vec![Link::all(&inputs[0].layer)];
        to.layer(("key_set", Some(json!({}))), 1, links, |_, _, partitions| {
            let mut chunks = Vec::new();
            for partition in &partitions {
                for piece in pieces_of(partition)? {
                    chunks.push(piece.read()?.column(0).clone());
                }
            }
            Ok(Value::with_codec::<Cbor<_>>(KeySet::of(&chunks)?))
        })
    }
}
