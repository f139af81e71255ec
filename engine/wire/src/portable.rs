use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

use crate::{Code, Recipe, Wire, registry};

/// A value, such as a closure, with the recipe that stands for it when it is serialised.
#[derive(Clone)]
pub struct Portable<T> {
    value: T,
    recipe: Recipe<T>,
}

impl<T: 'static> Portable<T> {
    /// What `make` gives for `arguments`.
    pub fn new<A: Wire>(arguments: A, make: fn(Arc<A>) -> T) -> Self {
        let arguments = Arc::new(arguments);
        let value = make(arguments.clone());
        Self::with(value, Recipe::new((Code(make), arguments), |(make, with)| Ok(make.0(with))))
    }

    /// A value that `recipe` would make again.
    pub fn with(value: T, recipe: Recipe<T>) -> Self {
        Self { value, recipe }
    }

    /// A user's function. It can only be sent if it is [registered](crate::register).
    pub fn user(function: T) -> Self {
        Self::with(function, registry::recipe())
    }

    /// What `convert` makes of it, here and there.
    pub fn map<U: 'static>(self, convert: fn(T) -> U) -> Portable<U> {
        let steps = (self.recipe, Code(convert));
        let recipe = Recipe::new(steps, |(first, convert)| first.follow().map(convert.0));
        Portable::with(convert(self.value), recipe)
    }
}

impl<T> Deref for Portable<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.value
    }
}

impl<T: fmt::Debug> fmt::Debug for Portable<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.value.fmt(f)
    }
}

impl<T: 'static> Serialize for Portable<T> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        self.recipe.serialize(to)
    }
}

impl<'de, T: 'static> Deserialize<'de> for Portable<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let recipe = Recipe::deserialize(from)?;
        Ok(Self::with(recipe.follow().map_err(de::Error::custom)?, recipe))
    }
}
