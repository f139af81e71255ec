//! Runs a user's function on each group.

use shardframe_graph::Layer;
use shardframe_kernels::apply;

use super::grouped::Grouping;
use super::{Input, Lowering, Operator, Selection};
use crate::Result;
use crate::logical::Apply;
use crate::spill::read_all;

impl Operator for Apply {
    fn lower(&self, to: &mut Lowering, inputs: &[Input], output: Selection) -> Result<Layer> {
        let grouping = Grouping::new(&self.layout, &self.keys, &inputs[0].held);
        let rows = (&inputs[0], &grouping.clone(), (!self.is_local).then_some(self.partitions));
        let step = self.clone();
        to.for_groups(("apply", None), rows, output.clone(), move |store, bucket, sink| {
            grouping.in_parts(store, bucket, |groups, _| {
                let batch = read_all(&step.input, groups)?;
                let (keys, call) = (grouping.keys_of(&batch), |group| step.function.call(group));
                let applied = apply((&step.layout, &keys), &batch, &step.function.schema, call)?;
                let mut columns =
                    if step.with_keys { applied.keys(&step.layout, &keys)? } else { Vec::new() };
                columns.extend_from_slice(applied.rows.columns());
                sink.push(output.pick(&columns), applied.rows.num_rows())
            })
        })
    }
}
