//! Shifts, running totals and rolling windows, in the frame's order.

use std::sync::Arc;

use arrow::datatypes::Schema;
use shardframe_kernels::{Cumulative, Domain, Rolled};

use super::{Node, Plan, Properties};

/// Its input holds the values, in the type that the kernel takes, and then the index if it is needed.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub(crate) enum Window {
    Shift(i64),
    Cumulative(Cumulative),
    Rolling { extent: Extent, min_count: usize, function: Rolled },
}

/// How far back a rolling window reaches.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub(crate) enum Extent {
    Rows(usize),
    /// Less than so many of the index's units.
    Ticks(i64),
}

impl Plan {
    pub fn window(&self, window: Window) -> Self {
        let field = self.schema.field(0).clone().with_nullable(true);
        let domain = match window {
            Window::Shift(_) => self.domains[0].or_null(),
            _ => Domain::Unknown,
        };
        let (schema, domains) = (Arc::new(Schema::new(vec![field])), [domain].into());
        self.then(window, Properties { schema, domains, index: None, ..(**self).clone() })
    }
}

impl Node for Window {
    fn describe(&self) -> String {
        format!("window {self:?}")
    }

    fn is_fully_described(&self) -> bool {
        true
    }

    fn reads(&self, _: usize, _: &[usize]) -> Vec<usize> {
        let is_timed = matches!(self, Self::Rolling { extent: Extent::Ticks(_), .. });
        (0..=usize::from(is_timed)).collect()
    }
}
