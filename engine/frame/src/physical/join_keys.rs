//! Gathers the keys of one side of a join into a set.

use serde_json::json;
use shardframe_graph::remote::Cbor;
use shardframe_graph::{Layer, Link, Value};
use shardframe_kernels::{KeyRange, KeySetBuilder};
use shardframe_morsels as morsels;

use super::{Input, Lowering, Operator, Selection};
use crate::Result;
use crate::logical::JoinKeySet;
use crate::spill::{self, pieces_of_all};

impl Operator for JoinKeySet {
    fn lower(&self, to: &mut Lowering, inputs: &[Input], _: Selection) -> Result<Layer> {
        let links = vec![Link::all(&inputs[0].layer)];
        to.layer(("key_set", Some(json!({}))), 1, links, |store, _, partitions| {
            let morsels = store.cut(&pieces_of_all(&partitions)?);
            let ranges = morsels::try_map(&morsels, |pieces| -> spill::Result<_> {
                pieces.iter().try_fold(KeyRange::default(), |range, piece| {
                    Ok(range.and(KeyRange::of(piece.read()?.column(0))?))
                })
            })?;
            let range = ranges.into_iter().fold(KeyRange::default(), KeyRange::and);
            let set = KeySetBuilder::new(range, store.work_bytes);
            morsels::try_map(&morsels, |pieces| -> spill::Result {
                pieces.iter().try_for_each(|piece| Ok(set.add(piece.read()?.column(0))?))
            })?;
            Ok(Value::with_codec::<Cbor<_>>(set.finish()))
        })
    }
}
