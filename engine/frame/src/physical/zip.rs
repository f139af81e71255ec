//! Adds the partitions of a series, or a repeated scalar, as a column.

use arrow::array::UInt32Array;
use serde_json::json;
use shardframe_graph::{Layer, Link};
use shardframe_kernels::gather;

use super::{Input, Lowering, Operator, Selection};
use crate::Result;
use crate::logical::Zip;
use crate::spill::{pieces_of, read_all, with_starts, within};

impl Operator for Zip {
    fn lower(&self, to: &mut Lowering, inputs: &[Input], output: Selection) -> Result<Layer> {
        let (frame, Input { layer, held, .. }, is_scalar) =
            (&inputs[0], inputs[1].clone(), self.is_scalar);
        if held.columns.is_empty() {
            return Ok(frame.layer.clone());
        }
        let other = if is_scalar { Link::all(&layer) } else { Link::aligned(&layer) };
        let (name, links) = (
            ("zip", Some(json!({ "is_scalar": is_scalar }))),
            vec![Link::aligned(&frame.layer), other],
        );
        to.layer(name, frame.partitions, links, move |store, _, inputs| {
            let (morsels, new) = (store.cut(&pieces_of(&inputs[0])?), pieces_of(&inputs[1])?);
            store.partition(&output, with_starts(&morsels), |(mut before, pieces), sink| {
                for piece in pieces {
                    let (mut columns, rows) = (piece.read()?.columns().to_vec(), piece.rows());
                    let own = within(&new, if is_scalar { 0..1 } else { before..before + rows });
                    let values = read_all(&held.schema, &own)?.column(0).clone();
                    columns.push(match is_scalar {
                        true => gather(&values, &UInt32Array::from(vec![0; rows]))?,
                        false => values,
                    });
                    before += rows;
                    sink.push(columns, rows)?;
                }
                Ok(())
            })
        })
    }
}
