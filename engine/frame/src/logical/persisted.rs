//! Partitions that `persist` left on a cluster.

use serde::{Deserialize, Serialize};
use shardframe_graph::Layer;

use super::Node;

#[derive(Serialize, Deserialize)]
pub(crate) struct Persisted {
    #[serde(skip, default = "super::no_layer")]
    pub parts: Layer,
    pub width: usize,
}

impl Node for Persisted {
    fn describe(&self) -> String {
        "persisted".to_owned()
    }

    fn reads(&self, _: usize, _: &[usize]) -> Vec<usize> {
        Vec::new()
    }
}
