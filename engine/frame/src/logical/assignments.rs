//! Many calls of `assign` as one step, whose size is their number plus the frame's width.

use std::sync::Arc;

use arrow::datatypes::Schema;
use shardframe_kernels::Domain;

use super::{Index, Node, Plan, Properties};
use crate::expr::Program;

/// Values are numbered: first the input's columns, and then the result of each program.
#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Assignments {
    pub input_width: usize,
    /// Each reads earlier values.
    pub programs: Arc<[Arc<Program>]>,
    /// The value of each column.
    pub columns: Arc<[usize]>,
}

impl Plan {
    pub fn assigned(&self, step: Assignments) -> Self {
        // The input's column that each value is a copy of.
        let mut origins = Vec::from_iter((0..self.width()).map(Some));
        for program in &*step.programs {
            origins.push(program.as_column().and_then(|value| origins[value]));
        }
        let field = |&value: &usize| match value.checked_sub(self.width()) {
            Some(program) => step.programs[program].field().clone(),
            None => self.schema.field(value).clone(),
        };
        let schema = Arc::new(Schema::new(Vec::from_iter(step.columns.iter().map(field))));
        let domain =
            |&value: &usize| origins[value].map_or(Domain::Unknown, |at| self.domains[at].clone());
        let domains = step.columns.iter().map(domain).collect();
        let index = self.index.as_ref().and_then(|index| {
            let column =
                step.columns.iter().position(|&value| origins[value] == Some(index.column))?;
            Some(Index { column, ..index.clone() })
        });
        self.then(step, Properties { schema, domains, index, ..(**self).clone() })
    }
}

impl Assignments {
    /// For each value that the `wanted` columns need, the last one that reads it. For a wanted one that
    /// is past the end.
    pub fn last_readers(&self, wanted: &[usize]) -> Vec<Option<usize>> {
        let mut readers = vec![None; self.input_width + self.programs.len()];
        wanted.iter().for_each(|&column| readers[self.columns[column]] = Some(usize::MAX));
        for (program, value) in self.programs.iter().zip(self.input_width..readers.len()).rev() {
            if readers[value].is_some() {
                program.reads().for_each(|read| _ = readers[read].get_or_insert(value));
            }
        }
        readers
    }
}

impl Node for Assignments {
    fn describe(&self) -> String {
        let programs = Vec::from_iter(self.programs.iter().map(|it| it.source().to_string()));
        format!("assign {}", programs.join(", "))
    }

    fn reads(&self, _: usize, wanted: &[usize]) -> Vec<usize> {
        let readers = self.last_readers(wanted);
        (0..self.input_width).filter(|&column| readers[column].is_some()).collect()
    }

    fn filter_origin(&self, _: usize, column: usize) -> Option<usize> {
        Some(self.columns[column]).filter(|&value| value < self.input_width)
    }
}
