//! Hands out the columns of partitions that are in memory.

use shardframe_graph::Layer;
use shardframe_graph::remote::at_home;

use super::{Input, Lowering, Operator, Selection};
use crate::Result;
use crate::logical::Memory;

impl Operator for Memory {
    fn lower(&self, _: &mut Lowering, _: &[Input], output: Selection) -> Result<Layer> {
        let Self { columns, rows } = self.clone();
        let partitions = at_home("from_batches", move |index| {
            let chunks = output.columns.iter().map(|&column| columns[column][index].clone());
            output.partition(chunks.collect(), rows[index])
        });
        Ok(Layer::new(partitions, self.rows.len(), [])?)
    }
}
