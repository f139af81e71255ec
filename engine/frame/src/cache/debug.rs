use std::fmt::Debug;
use std::path::PathBuf;

use serde::Serialize;

use super::DiskCache;
use crate::{DataFrame, Error, Result};

/// Lets a pipeline skip its slow steps while you work on the later ones.
///
/// It is off until it is [`enabled`](Self::enabled), so it can stay in the code. It does not
/// notice that a step's code or its input files have changed.
#[derive(Clone, Debug)]
#[must_use]
pub struct DebugCache {
    cache: DiskCache,
    is_enabled: bool,
}

impl DebugCache {
    /// One that is off. Its folder is that of a [`DiskCache`], which can list and clean it.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Self { cache: DiskCache::new(folder), is_enabled: false }
    }

    /// Turns it on or off.
    pub fn enabled(self, is_enabled: bool) -> Self {
        Self { is_enabled, ..self }
    }

    /// Calls `step`, unless an earlier run saved its result under this name and these arguments.
    ///
    /// A saved result comes back as a lazy frame, and none of its rows is read until it is needed.
    pub fn step(
        &self,
        name: &str,
        arguments: &(impl Serialize + Debug + ?Sized),
        step: impl FnOnce() -> Result<DataFrame>,
    ) -> Result<DataFrame> {
        if !self.is_enabled {
            return step();
        }
        let json = serde_json::to_value(arguments).map_err(|error| {
            Error::InvalidArgument(format!("the arguments of `{name}` cannot be saved: {error}"))
        })?;
        let mut text = json.to_string();
        if text.contains("null") {
            // JSON writes NaN and both infinities as null too.
            text += &format!("{arguments:?}");
        }
        let entry = format!("{name}-{:032x}", fingerprint(&text));
        match self.cache.get(&entry)? {
            Some(saved) => Ok(saved),
            None => self.cache.persist(&entry, &step()?),
        }
    }
}

/// FNV-1a, which is the same in every release and on every machine.
fn fingerprint(text: &str) -> u128 {
    const BASIS: u128 = 0x6c62_272e_07bb_0142_62b8_2175_6295_c58d;
    const PRIME: u128 = 0x0100_0000_0000_0000_0000_013b;
    text.bytes().fold(BASIS, |hash, byte| (hash ^ u128::from(byte)).wrapping_mul(PRIME))
}
