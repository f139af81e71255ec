//! Keeps the first rows, as they stand or as a sort would put them.

use super::{Node, Ordering, Plan, Project, Properties};

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Limit {
    pub rows: usize,
    pub ordering: Option<Ordering>,
}

impl Plan {
    pub fn limit(&self, rows: usize) -> Self {
        self.top(rows).unwrap_or_else(|| self.limited(Limit { rows, ordering: None }))
    }

    /// The first rows without the sort, if this is a sort or some columns that are made from one.
    pub fn top(&self, rows: usize) -> Option<Self> {
        let (mut plan, mut projections) = (self, Vec::new());
        while let Some(step) = plan.step_as::<Project>() {
            projections.push(step);
            plan = &plan.inputs()[0];
        }
        let ordering = Some(plan.sorted_by()?);
        let top = plan.inputs()[0].limited(Limit { rows, ordering });
        Some(projections.into_iter().rev().fold(top, |plan, step| plan.projected(step)))
    }

    fn limited(&self, step: Limit) -> Self {
        let properties =
            Properties { rows: self.rows.min(step.rows as u64), ..self.rearranged(1, None) };
        self.then(step, properties)
    }
}

impl Node for Limit {
    fn describe(&self) -> String {
        match &self.ordering {
            Some(by) => format!("top_k {} by {}", self.rows, by.description),
            None => format!("limit {}", self.rows),
        }
    }

    fn is_fully_described(&self) -> bool {
        true
    }

    fn reads(&self, _: usize, wanted: &[usize]) -> Vec<usize> {
        wanted.iter().chain(self.ordering.iter().flat_map(|by| &by.keys)).copied().collect()
    }
}
