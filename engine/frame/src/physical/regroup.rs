//! Slices and joins the batches of neighbouring partitions.

use serde_json::json;
use shardframe_graph::{Layer, Link};

use super::{Input, Lowering, Operator, Selection};
use crate::Result;
use crate::logical::{Cut, Regroup, share};
use crate::spill::{Sink, pieces_of, rows_in, within};

impl Operator for Regroup {
    fn lower(&self, to: &mut Lowering, inputs: &[Input], output: Selection) -> Result<Layer> {
        let (Self { name, parts, index }, Input { layer, held, .. }) =
            (self.clone(), inputs[0].clone());
        let links =
            vec![Link::listed(parts.iter().map(|(of, _)| of.iter().map(|&at| layer.key(at))))];
        let arguments = json!({ "cuts": Vec::from_iter(parts.iter().map(|(_, cut)| cut)) });
        to.layer((name, Some(arguments)), parts.len(), links, move |store, at, sources| {
            let mut sink = Sink::new(store, &output);
            for source in &sources {
                let mut pieces = pieces_of(source)?;
                if let Cut::Share { part, parts } = parts[at].1 {
                    pieces = within(&pieces, share(rows_in(&pieces), parts, part));
                }
                for piece in &pieces {
                    let mut batch = piece.read()?;
                    if let (Cut::Keys(bounds), Some(index)) = (&parts[at].1, &index) {
                        let rows = index
                            .divisions
                            .rows_within(batch.column(held.position(index.column)), bounds)?;
                        batch = batch.slice(rows.start, rows.len());
                    }
                    sink.push(held.of(&batch, &output.columns), batch.num_rows())?;
                }
            }
            sink.finish()
        })
    }
}
