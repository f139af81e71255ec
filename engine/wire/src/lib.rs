//! Carries functions and their arguments to another process of the same executable.
//!
//! A closure cannot cross a network, but the way to make it can: a plain function, which both
//! processes have, and its arguments as data. That is a [`Recipe`]. A [`Portable`] is a value that
//! has kept its recipe, and is serialised as that.
//!
//! Nothing is written until a recipe is sent, so work on one machine pays only for holding it.
//! This crate is internal to Shardframe, and its interface may change in any release.

mod code;
mod portable;
mod recipe;
mod registry;

use std::io::{Read, Write};

pub use code::Code;
pub use portable::Portable;
pub use recipe::Recipe;
pub use registry::register;
use serde::Serialize;
use serde::de::DeserializeOwned;

/// Why something could not be sent or received.
pub type Cause = Box<dyn std::error::Error + Send + Sync>;

/// What a recipe can hold.
pub trait Wire: Serialize + DeserializeOwned + Send + Sync + 'static {}

impl<T: Serialize + DeserializeOwned + Send + Sync + 'static> Wire for T {}

/// Writes a value as CBOR, which serves every type that serde does.
pub fn write<T: Serialize>(value: &T, to: &mut dyn Write) -> Result<(), Cause> {
    ciborium::into_writer(value, to).map_err(|error| match error {
        ciborium::ser::Error::Io(cause) => cause.into(),
        ciborium::ser::Error::Value(message) => message.into(),
    })
}

/// Reads what [`write`] wrote, and nothing after it.
pub fn read<T: DeserializeOwned>(from: &mut dyn Read) -> Result<T, Cause> {
    ciborium::from_reader(from).map_err(|error| match error {
        ciborium::de::Error::Io(cause) => cause.into(),
        ciborium::de::Error::Semantic(_, message) => message.into(),
        other => other.into(),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sent<T: Wire>(value: &T) -> Result<T, Cause> {
        let mut bytes = Vec::new();
        write(value, &mut bytes)?;
        read(&mut &bytes[..])
    }

    #[test]
    fn a_closure_is_made_again_from_its_arguments() {
        let add = Portable::new(5, |amount| move |value: i32| value + *amount);
        let doubled = add.map(|add| move |value| 2 * add(value));
        assert_eq!(sent(&doubled).unwrap()(1), 12);
    }

    #[test]
    fn a_function_of_the_user_travels_once_it_is_registered() {
        fn halve(value: i32) -> i32 {
            value / 2
        }
        let refusal = sent(&Portable::user(halve)).err().unwrap().to_string();
        assert!(refusal.contains("halve` is not registered"), "{refusal}");
        register(halve);
        assert_eq!(sent(&Portable::user(halve)).unwrap()(8), 4);
    }

    #[test]
    fn code_is_not_read_as_a_function_of_another_type() {
        let mut bytes = Vec::new();
        write(&Code::<fn(i32) -> i32>(i32::abs), &mut bytes).unwrap();
        assert!(read::<Code<fn(i64) -> i64>>(&mut &bytes[..]).is_err());
        assert_eq!(read::<Code<fn(i32) -> i32>>(&mut &bytes[..]).unwrap().0(-3), 3);
    }
}
