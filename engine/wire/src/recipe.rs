use std::io::Cursor;
use std::marker::PhantomData;
use std::sync::Arc;

use serde::{Deserialize, Deserializer, Serialize, Serializer, ser};
use serde_bytes::ByteBuf;

use crate::{Cause, Code, Wire, read, write};

type Make<A, T> = fn(A) -> Result<T, Cause>;
type Unread = Cursor<Vec<u8>>;

/// How another process makes a `T`. Cloning is cheap.
pub struct Recipe<T> {
    write: Arc<dyn Fn() -> Result<Vec<u8>, Cause> + Send + Sync>,
    of: PhantomData<fn() -> T>,
}

impl<T: 'static> Recipe<T> {
    /// Calls `make` with `arguments`.
    pub fn new<A: Wire>(arguments: A, make: Make<A, T>) -> Self {
        Self::written_by(move || {
            let unpack: Make<Unread, T> = |mut bytes| {
                let (Code(make), arguments) = read::<(Code<Make<A, T>>, A)>(&mut bytes)?;
                make(arguments)
            };
            let mut bytes = Vec::new();
            write(&Code(unpack), &mut bytes)?;
            write(&(Code(make), &arguments), &mut bytes)?;
            Ok(bytes)
        })
    }

    /// One that fails when it is sent.
    pub fn refused(reason: &'static str) -> Self {
        Self::written_by(move || Err(reason.into()))
    }

    pub(crate) fn written_by(
        write: impl Fn() -> Result<Vec<u8>, Cause> + Send + Sync + 'static,
    ) -> Self {
        Self { write: Arc::new(write), of: PhantomData }
    }

    /// Fails if any part of it cannot travel, with what to do about that.
    pub fn to_bytes(&self) -> Result<Vec<u8>, Cause> {
        (self.write)()
    }

    /// Makes the value from what [`to_bytes`](Self::to_bytes) gave in the same executable.
    pub fn follow_bytes(bytes: Vec<u8>) -> Result<T, Cause> {
        let mut bytes = Cursor::new(bytes);
        read::<Code<Make<Unread, T>>>(&mut bytes)?.0(bytes)
    }

    pub(crate) fn follow(&self) -> Result<T, Cause> {
        Self::follow_bytes(self.to_bytes()?)
    }

    /// Equal for clones of one recipe, as long as any of them lives.
    pub fn identity(&self) -> usize {
        Arc::as_ptr(&self.write).addr()
    }
}

impl<T> Clone for Recipe<T> {
    fn clone(&self) -> Self {
        Self { write: self.write.clone(), of: PhantomData }
    }
}

impl<T: 'static> Serialize for Recipe<T> {
    fn serialize<S: Serializer>(&self, to: S) -> Result<S::Ok, S::Error> {
        to.serialize_bytes(&self.to_bytes().map_err(ser::Error::custom)?)
    }
}

impl<'de, T: 'static> Deserialize<'de> for Recipe<T> {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        let bytes = ByteBuf::deserialize(from)?.into_vec();
        Ok(Self::written_by(move || Ok(bytes.clone())))
    }
}
