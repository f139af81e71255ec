//! The line to Dagster: settings come in, and logs and metadata go out.

use std::collections::HashMap;
use std::path::Path;

use anyhow::{Context, Result, bail};
use dagster_pipes_rust::{DefaultWriter, PipesContext, PipesMetadataValue, open_dagster_pipes};
use serde::Serialize;
use serde::de::DeserializeOwned;

pub type Metadata = HashMap<&'static str, PipesMetadataValue>;

/// Dropping it tells Dagster that no more messages follow.
pub struct Pipes(PipesContext<DefaultWriter>);

impl Pipes {
    pub fn open() -> Result<Self> {
        open_dagster_pipes().map(Self).context("this program must be started by a Dagster asset")
    }

    pub fn extras<T: DeserializeOwned>(&self) -> Result<T> {
        serde_json::from_value(serde_json::to_value(&self.0.data.extras)?)
            .context("cannot use the asset's extras")
    }

    pub fn log(&mut self, message: &str) -> Result<()> {
        Ok(self.0.logger.info(message)?)
    }

    pub fn log_error(&mut self, error: &anyhow::Error) {
        // The error is printed on the way out too, so a failure here loses nothing.
        let _ = self.0.logger.error(&format!("{error:#}"));
    }

    /// Says that the asset which started this program has been made.
    pub fn report(&mut self, metadata: Metadata) -> Result<()> {
        let keys = self.0.data.asset_keys.clone().unwrap_or_default();
        let [key] = &keys[..] else { bail!("this program makes one asset, not {keys:?}") };
        Ok(self.0.report_asset_materialization(key, metadata, None)?)
    }
}

pub fn count(count: usize) -> PipesMetadataValue {
    (count as i64).into()
}

pub fn path(path: &Path) -> PipesMetadataValue {
    PipesMetadataValue::from_path(path.display().to_string())
}

/// A struct, as a JSON object.
pub fn object(value: &impl Serialize) -> Result<PipesMetadataValue> {
    let fields: HashMap<String, Option<serde_json::Value>> =
        serde_json::from_value(serde_json::to_value(value)?)?;
    Ok(fields.into())
}
