//! A location as it travels to a worker, keys included.

use std::path::PathBuf;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};

use super::{Access, Location, Store};
use crate::Cause;

#[derive(Serialize, Deserialize)]
pub(crate) struct Address {
    path: PathBuf,
    options: (Option<String>, Option<String>, Option<Access>),
    #[serde(skip)]
    store: OnceLock<Store>,
}

impl Address {
    /// A process that is not given the `store` opens it when it is first needed.
    pub fn new(location: &Location, store: Option<Store>) -> Self {
        let Location { path, endpoint, region, access } = location.clone();
        let store = store.map(OnceLock::from).unwrap_or_default();
        Self { path, options: (endpoint, region, access), store }
    }

    pub fn location(&self) -> Location {
        let (endpoint, region, access) = self.options.clone();
        Location { path: self.path.clone(), endpoint, region, access }
    }

    pub fn store(&self) -> Result<&Store, Cause> {
        if let Some(store) = self.store.get() {
            return Ok(store);
        }
        let (store, _) = self.location().open()?;
        Ok(self.store.get_or_init(|| store))
    }
}
