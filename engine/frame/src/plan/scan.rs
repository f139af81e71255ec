//! Reads files or a database.

use std::sync::Arc;

use serde_json::json;
use shardframe_graph::Layer;
use shardframe_io::Opened;
use shardframe_kernels::Domain;

use super::{Divisions, Index, Input, Lowering, Outline, Plan, Selection, Step};
use crate::schema::Columns;
use crate::spill::Sink;
use crate::{Error, Result, schema};

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Scan {
    pub source: Opened,
    /// The blocks that a later filter would empty. They are not read.
    pub skipped: Arc<[bool]>,
}

impl Plan {
    pub fn scan(source: Opened) -> Result<Self> {
        let schema = schema::distinct(source.schema().fields().clone(), "rename one in the file")?;
        let mut outline = Outline::new(schema.clone(), source.partitions().len(), source.rows());
        let (columns, known) = (Columns::of(&schema), source.known());
        let mut domains = outline.domains.to_vec();
        for (name, values) in &known.categories {
            domains[columns.find(name)?.0] =
                Domain::Categories { values: values.clone(), nulls: true };
        }
        outline.domains = domains.into();
        if let Some((name, values)) = &known.index {
            let (column, field) = columns.find(name)?;
            let empty = Divisions::empty(field)?;
            let divisions =
                if values.null_count() > 0 { empty } else { empty.of_values(values)? };
            let fits = divisions.partitions() == outline.partitions;
            outline.index = fits.then(|| Index { column, divisions: Arc::new(divisions) });
        }
        let skipped = vec![false; source.blocks()].into();
        Ok(Self::new(Scan { source, skipped }, Vec::new(), outline))
    }
}

impl Step for Scan {
    fn describe(&self) -> String {
        let (name, place) = (self.source.name(), self.source.place());
        let skipped = self.skipped.iter().enumerate().filter(|(_, skipped)| **skipped);
        match &Vec::from_iter(skipped.map(|(block, _)| block))[..] {
            [] => format!("{name} {place:?}"),
            skipped => {
                let (count, all) = (skipped.len(), self.skipped.len());
                format!("{name} {place:?}, skipping {count} of {all} row groups: {skipped:?}")
            }
        }
    }

    fn reads(&self, _: usize, _: &[usize]) -> Vec<usize> {
        Vec::new()
    }

    fn lower(&self, to: &mut Lowering, _: &[Input], output: Selection) -> Result<Layer> {
        let Self { source, skipped } = self.clone();
        let arguments = json!({ "path": source.place(), "columns": output.names() });
        let partitions = source.partitions();
        to.layer(
            (source.name(), Some(arguments)),
            partitions.len(),
            Vec::new(),
            move |store, at, _| {
                let mut sink = Sink::new(store, &output);
                for block in partitions[at].clone().filter(|&block| !skipped[block]) {
                    let batch = source.read(block, &output.columns).map_err(Error::from_io)?;
                    sink.push(batch.columns().to_vec(), batch.num_rows())?;
                }
                sink.finish()
            },
        )
    }
}
