//! The functions that a program has declared fit to run elsewhere. Each `fn` has a type of its own.

use std::any::{Any, TypeId, type_name};
use std::collections::BTreeMap;
use std::sync::{PoisonError, RwLock};

use crate::{Cause, Recipe};

type Copier = Box<dyn Fn() -> Box<dyn Any> + Send + Sync>;

static FUNCTIONS: RwLock<BTreeMap<TypeId, Copier>> = RwLock::new(BTreeMap::new());

/// Every process must register the same functions.
pub fn register<F: Copy + Send + Sync + 'static>(function: F) {
    const { assert!(size_of::<F>() == 0, "a registered function cannot capture anything") };
    let mut functions = FUNCTIONS.write().unwrap_or_else(PoisonError::into_inner);
    functions.insert(TypeId::of::<F>(), Box::new(move || Box::new(function)));
}

fn find<F: 'static>() -> Result<F, Cause> {
    let functions = FUNCTIONS.read().unwrap_or_else(PoisonError::into_inner);
    let found = functions.get(&TypeId::of::<F>()).and_then(|copy| copy().downcast().ok());
    found.map(|function| *function).ok_or_else(|| refusal(type_name::<F>()).into())
}

fn refusal(name: &str) -> String {
    match name.strip_suffix("::{{closure}}") {
        Some(place) => format!(
            "a closure in `{place}` cannot leave this process; make it a `fn` that captures \
             nothing, and add that to the Registry with `.function(..)`"
        ),
        None => format!("`{name}` is not registered; add it to the Registry with `.function(..)`"),
    }
}

pub(crate) fn recipe<F: 'static>() -> Recipe<F> {
    Recipe::written_by(|| find::<F>().and_then(|_| Recipe::new((), |()| find::<F>()).to_bytes()))
}
