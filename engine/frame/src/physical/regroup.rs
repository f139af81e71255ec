//! Slices and joins the batches of neighbouring partitions.

use serde_json::json;
use shardframe_graph::{Layer, Link};

use super::{Input, Lowering, Operator, Selection};
use crate::Result;
use crate::logical::{Cut, Regroup, share};
use crate::spill::{Piece, Sink, pieces_of};

impl Operator for Regroup {
    fn lower(&self, to: &mut Lowering, inputs: &[Input], output: Selection) -> Result<Layer> {
        let (Self { name, parts, index }, input) = (self.clone(), to.hold(&inputs[0])?);
        let sources = parts.iter().map(|(of, _)| of.iter().map(|&at| input.layer.key(at)));
        let links = vec![Link::listed(sources)];
        let arguments = json!({ "cuts": Vec::from_iter(parts.iter().map(|(_, cut)| cut)) });
        to.layer((name, Some(arguments)), parts.len(), links, move |store, at, sources| {
            let mut sink = Sink::new(store, &output);
            for source in &sources {
                let pieces = pieces_of(source)?;
                let (total, mut before) = (pieces.iter().map(Piece::rows).sum(), 0);
                for piece in &pieces {
                    let mut rows = 0..piece.rows();
                    if let Cut::Share { part, parts } = parts[at].1 {
                        let (wanted, len) = (share(total, parts, part), rows.end);
                        let within = |row: usize| row.saturating_sub(before).min(len);
                        rows = within(wanted.start)..within(wanted.end);
                    }
                    before += piece.rows();
                    if rows.is_empty() {
                        continue;
                    }
                    let batch = piece.read()?;
                    if let (Cut::Keys(bounds), Some(index)) = (&parts[at].1, &index) {
                        let column = batch.column(input.held.position(index.column));
                        rows = index.divisions.rows_within(column, bounds)?;
                    }
                    let batch = batch.slice(rows.start, rows.len());
                    sink.push(input.held.of(&batch, &output.columns), rows.len())?;
                }
            }
            sink.finish()
        })
    }
}
