//! Puts a series of the same rows, or a lazy scalar, beside a frame's columns.

use std::sync::Arc;

use arrow::array::UInt32Array;
use arrow::datatypes::Schema;
use serde_json::json;
use shardframe_graph::{Layer, Link};
use shardframe_kernels::gather;

use super::{Input, Lowering, Outline, Plan, Selection, Step};
use crate::Result;
use crate::spill::{Sink, pieces_of, whole};

#[derive(serde::Serialize, serde::Deserialize)]
struct Zip {
    /// The position of the new column, which is the last.
    column: usize,
    is_scalar: bool,
}

impl Plan {
    /// Adds the only column of `other`, under `name`.
    pub fn zip(&self, other: &Self, name: &str, is_scalar: bool) -> Self {
        let field = Arc::new(other.schema.field(0).clone().with_name(name));
        let fields: Vec<_> = self.schema.fields().iter().cloned().chain([field]).collect();
        let domains = self.domains.iter().chain(&other.domains[..1]).cloned().collect();
        let outline =
            Outline { schema: Arc::new(Schema::new(fields)), domains, ..(**self).clone() };
        Self::new(
            Zip { column: self.width(), is_scalar },
            vec![self.clone(), other.clone()],
            outline,
        )
    }
}

impl Step for Zip {
    fn describe(&self) -> String {
        if self.is_scalar { "with_scalar" } else { "with_series" }.to_owned()
    }

    fn is_fully_described(&self) -> bool {
        true
    }

    fn reads(&self, input: usize, wanted: &[usize]) -> Vec<usize> {
        let (own, new) = wanted.split_at(wanted.partition_point(|&column| column < self.column));
        if input == 0 { own.to_vec() } else { new.iter().map(|_| 0).collect() }
    }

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
