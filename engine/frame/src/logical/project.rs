//! Computes each column of a frame from an expression: `select` and `assign`.

use std::sync::Arc;

use arrow::datatypes::Schema;
use shardframe_kernels::Domain;

use super::{Index, Node, Plan, Properties};
use crate::expr::Program;

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Project {
    #[serde(skip)]
    pub name: &'static str,
    pub programs: Arc<[Program]>,
}

impl Plan {
    /// `name` is what errors call the tasks. The columns' names need not be distinct.
    pub fn project(&self, name: &'static str, programs: Vec<Program>) -> Self {
        self.projected(&Project { name, programs: programs.into() })
    }

    pub fn projected(&self, step: &Project) -> Self {
        let programs = &step.programs;
        let fields: Vec<_> = programs.iter().map(|program| program.field().clone()).collect();
        let domains = programs.iter().map(|program| match program.as_column() {
            Some(column) => self.domains[column].clone(),
            None => Domain::Unknown,
        });
        let index = self.index.as_ref().and_then(|index| {
            let column = programs.iter().position(|p| p.as_column() == Some(index.column))?;
            Some(Index { column, ..index.clone() })
        });
        let (schema, domains) = (Arc::new(Schema::new(fields)), domains.collect());
        let properties = Properties { schema, domains, index, ..(**self).clone() };
        self.then(step.clone(), properties)
    }

    /// For a message: the expression that has just given a column, or else its name.
    pub fn column_as_written(&self, column: usize) -> String {
        let program = self.step_as::<Project>().map(|project| &project.programs[column]);
        match program.filter(|program| program.as_column().is_none()) {
            Some(program) => program.source().as_written(),
            None => format!("`{}`", self.schema.field(column).name()),
        }
    }

    /// Only these columns, in this order.
    pub fn keep(&self, columns: impl IntoIterator<Item = usize>) -> Self {
        let pass = |column| Program::column(column, self.schema.field(column));
        self.project("select", columns.into_iter().map(pass).collect())
    }
}

impl Node for Project {
    fn describe(&self) -> String {
        let columns: Vec<_> = self.programs.iter().map(|p| p.source().to_string()).collect();
        format!("{} {}", self.name, columns.join(", "))
    }

    fn is_fully_described(&self) -> bool {
        true
    }

    fn reads(&self, _: usize, wanted: &[usize]) -> Vec<usize> {
        wanted.iter().flat_map(|&column| self.programs[column].reads()).collect()
    }

    fn filter_origin(&self, _: usize, column: usize) -> Option<usize> {
        self.programs[column].as_column()
    }
}
