//! A plain function, as its distance from a fixed point in the executable.
//!
//! The engine's operations are generic over its users' types, so no table of names can list them
//! all. The system loads an executable at another address each time, but in one piece.

use std::any::TypeId;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};

use serde::{Deserialize, Deserializer, Serialize, Serializer, de};

/// A function pointer that can be serialised. Only the same executable may read it.
#[derive(Clone, Copy)]
pub struct Code<F>(pub F);

/// The kinds of function pointer. No other crate can name this trait.
pub trait Pointer: Copy + 'static {
    fn address(self) -> usize;
}

impl<A: 'static, R: 'static> Pointer for fn(A) -> R {
    fn address(self) -> usize {
        self as usize
    }
}

impl<A: 'static, B: 'static, R: 'static> Pointer for fn(&A, &B) -> R {
    fn address(self) -> usize {
        self as usize
    }
}

impl<A: 'static, B: 'static, C: 'static, R: 'static> Pointer for fn(&A, B, C) -> R {
    fn address(self) -> usize {
        self as usize
    }
}

/// A static has one address, whereas a function may be copied into each crate that uses it.
static ORIGIN: u8 = 0;

fn origin() -> usize {
    (&raw const ORIGIN).expose_provenance()
}

fn fingerprint<F: 'static>() -> u64 {
    BuildHasherDefault::<DefaultHasher>::new().hash_one(TypeId::of::<F>())
}

impl<F: Pointer> Serialize for Code<F> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        (self.0.address().wrapping_sub(origin()), fingerprint::<F>()).serialize(to)
    }
}

impl<'de, F: Pointer> Deserialize<'de> for Code<F> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let (distance, kind) = <(usize, u64)>::deserialize(from)?;
        if kind != fingerprint::<F>() {
            return Err(de::Error::custom("it was written by another executable"));
        }
        let address = std::ptr::with_exposed_provenance::<()>(origin().wrapping_add(distance));
        // SAFETY: `F` is a function pointer, and the distance was taken from one of the same type
        // in the same executable: a worker starts only a file with the SHA-256 of the sender's.
        // Whoever could forge these bytes can already run any code through the scheduler.
        Ok(Self(unsafe { std::mem::transmute_copy::<*const (), F>(&address) }))
    }
}
