//! Several plans as one, so that they share their work.

use super::Node;

/// A step whose inputs are the plans that are computed together. It holds their columns.
#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct Bundle(pub Vec<Vec<usize>>);

impl Node for Bundle {
    fn describe(&self) -> String {
        "together".to_owned()
    }

    fn reads(&self, input: usize, _: &[usize]) -> Vec<usize> {
        self.0[input].clone()
    }
}
