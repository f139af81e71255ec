//! Turns values into bytes: by the codec that they were made with, or else by a registered one.

use std::any::{Any, TypeId, type_name};
use std::collections::BTreeMap;
use std::io::{self, Read, Write};
use std::marker::PhantomData;
use std::sync::Mutex;

use serde::{Deserialize, Deserializer, Serialize, Serializer, de, ser};
use shardframe_wire::{self as wire, Code, Wire};

use super::Parts;
use crate::operation::caught;
use crate::value::{Coding, Locate};
use crate::{Codec, Data, TaskError, Value, lock};

static CODECS: Mutex<BTreeMap<TypeId, &'static Coding>> = Mutex::new(BTreeMap::new());

/// Gives the codec to all values of its type that have none.
pub fn register_codec<C: Codec>() {
    lock(&CODECS).insert(TypeId::of::<C::Item>(), Coding::of::<C>());
}

fn registered(kind: TypeId, name: &str) -> Result<&'static Coding, TaskError> {
    lock(&CODECS).get(&kind).copied().ok_or_else(|| {
        let item = name.strip_prefix("alloc::vec::Vec<").and_then(|rest| rest.strip_suffix('>'));
        let item = item.unwrap_or(name);
        format!("`{item}` has no codec; add it to the Registry with `.value::<..>()`").into()
    })
}

/// Fails unless a task's result of this type can travel. A [`Value`] is taken to have its codec.
pub(crate) fn check_codec<T: Any>() -> Result<(), TaskError> {
    if TypeId::of::<T>() != TypeId::of::<Value>() {
        registered(TypeId::of::<T>(), type_name::<T>())?;
    }
    Ok(())
}

/// A value on its way.
pub enum Encoded {
    /// Its codec, and what that wrote.
    Whole(Vec<u8>),
    /// The same for each of [`Parts`].
    Parts(Vec<Vec<u8>>),
}

impl Encoded {
    /// Encodes a value.
    pub fn of(value: &Value) -> Result<Self, TaskError> {
        Ok(match value.get() {
            Ok(Parts(parts)) => Self::Parts(parts.iter().map(encode).collect::<Result<_, _>>()?),
            Err(_) => Self::Whole(encode(value)?),
        })
    }
}

fn encode(value: &Value) -> Result<Vec<u8>, TaskError> {
    let (kind, name) = value.content_type();
    let coding = value.coding().map_or_else(|| registered(kind, name), Ok)?;
    let mut bytes = Vec::new();
    wire::write(&Code(coding.locate), &mut bytes)?;
    caught(|| (coding.encode)(value, &mut bytes))?;
    Ok(bytes)
}

/// Reads a whole value, or one part.
pub fn decode(from: &mut dyn Read) -> Result<Value, TaskError> {
    let coding = wire::read::<Code<Locate>>(from)?.0(());
    Ok(caught(|| (coding.decode)(from))?)
}

/// The codec of whatever serde knows.
pub struct Cbor<T>(PhantomData<T>);

impl<T: Wire> Codec for Cbor<T> {
    type Item = T;

    fn bytes(_: &T) -> usize {
        size_of::<T>()
    }

    fn encode(item: &T, to: &mut dyn Write) -> io::Result<()> {
        wire::write(item, to).map_err(io::Error::other)
    }

    fn decode(from: &mut dyn Read) -> io::Result<T> {
        wire::read(from).map_err(io::Error::other)
    }
}

/// For `#[serde(with)]` on a [`Value`].
pub(crate) mod as_bytes {
    use super::*;

    pub fn serialize<S: Serializer>(value: &Value, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_bytes(&encode(value).map_err(ser::Error::custom)?)
    }

    pub fn deserialize<'de, D: Deserializer<'de>>(from: D) -> Result<Value, D::Error> {
        decode(&mut &serde_bytes::ByteBuf::deserialize(from)?[..]).map_err(de::Error::custom)
    }
}

/// A user's value among the arguments of a recipe. It needs a registered codec.
#[derive(Clone)]
pub struct Coded<T>(pub T);

impl<T: Data> Serialize for Coded<T> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        as_bytes::serialize(&Value::new(self.0.clone()), to)
    }
}

impl<'de, T: Data> Deserialize<'de> for Coded<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        as_bytes::deserialize(from)?.into_owned().map(Self).map_err(de::Error::custom)
    }
}

/// An argument that keeps a recipe from being sent unless `T` has a registered codec.
pub struct Needs<T>(pub PhantomData<fn() -> T>);

impl<T: Any> Serialize for Needs<T> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        check_codec::<T>().map_err(ser::Error::custom)?.serialize(to)
    }
}

impl<'de, T> Deserialize<'de> for Needs<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        <()>::deserialize(from).map(|()| Self(PhantomData))
    }
}
