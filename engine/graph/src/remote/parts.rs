//! Results of which a reader needs only a part, such as the pieces of a shuffle.

use std::sync::Arc;

use super::Shipment;
use crate::{Layer, Link, Operation, TaskError, Value};

/// Values that are encoded one by one, so that a cluster can move some without the others.
#[derive(Clone)]
pub struct Parts(pub Vec<Value>);

impl Parts {
    /// One of them, which may have waited on disk.
    pub fn fetch(&self, position: usize) -> std::io::Result<Value> {
        crate::memory::fetch(self.0[position].clone())
    }
}

struct Pick<F> {
    name: &'static str,
    choose: Arc<F>,
}

impl<F: Fn(usize) -> (usize, Vec<usize>) + Send + Sync + 'static> Operation for Pick<F> {
    fn name(&self) -> &str {
        self.name
    }

    fn run(&self, index: usize, inputs: Vec<Value>) -> Result<Value, TaskError> {
        let (Parts(all), (_, chosen)) = (inputs[0].get()?, (self.choose)(index));
        Ok(Value::new(Parts(chosen.into_iter().map(|part| all[part].clone()).collect())))
    }

    fn ship(&self, index: usize) -> Result<Shipment, TaskError> {
        Ok(Shipment::Picks((self.choose)(index).1))
    }
}

impl Layer {
    /// `len` tasks that each take some of the [`Parts`] of one of this layer's, as `Parts` again.
    /// `choose` gives that task, and the positions of the parts.
    #[doc(hidden)]
    pub fn pick_parts(
        &self,
        name: &'static str,
        len: usize,
        choose: impl Fn(usize) -> (usize, Vec<usize>) + Send + Sync + 'static,
    ) -> Self {
        let choose = Arc::new(choose);
        let pick = Pick { name, choose: choose.clone() };
        Self::fitting(pick, len, [Link::picked(self, move |task| [choose(task).0])])
    }
}
