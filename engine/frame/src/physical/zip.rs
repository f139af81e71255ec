//! Adds the partitions of a series, or a repeated scalar, as a column.

use arrow::array::UInt32Array;
use serde_json::json;
use shardframe_graph::{Layer, Link};
use shardframe_kernels::gather;

use super::{Input, Lowering, Operator, Selection};
use crate::Result;
use crate::logical::Zip;
use crate::spill::{Sink, pieces_of, whole};

impl Operator for Zip {
    fn lower(&self, to: &mut Lowering, inputs: &[Input], output: Selection) -> Result<Layer> {
        if inputs[1].held.columns.is_empty() {
            return Ok(inputs[0].layer.clone());
        }
        let (frame, other, is_scalar) =
            (to.hold(&inputs[0])?, to.hold(&inputs[1])?, self.is_scalar);
        let link = if is_scalar { Link::all(&other.layer) } else { Link::aligned(&other.layer) };
        let name = ("zip", Some(json!({ "is_scalar": is_scalar })));
        to.layer(
            name,
            frame.partitions,
            vec![Link::aligned(&frame.layer), link],
            move |store, _, inputs| {
                let new = whole(&other.held.schema, &inputs[1])?.column(0).clone();
                let (mut sink, mut before) = (Sink::new(store, &output), 0);
                for piece in pieces_of(&inputs[0])? {
                    let (mut columns, rows) = (piece.read()?.columns().to_vec(), piece.rows());
                    columns.push(match is_scalar {
                        true => gather(&new, &UInt32Array::from(vec![0; rows]))?,
                        false => new.slice(before, rows),
                    });
                    before += rows;
                    sink.push(columns, rows)?;
                }
                sink.finish()
            },
        )
    }
}
