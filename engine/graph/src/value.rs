use std::any::{Any, TypeId, type_name};
use std::fmt;
use std::io::{self, Read, Write};
use std::sync::Arc;

use crate::{Error, Result};

/// What tasks can hand each other by value. Put anything that is not `Clone` in an `Arc`.
pub trait Data: Clone + Send + Sync + 'static {}

impl<T: Clone + Send + Sync + 'static> Data for T {}

/// Measures values of one type and turns them into bytes, so that they can wait on disk or
/// travel to a cluster.
pub trait Codec: 'static {
    /// The type of the values.
    type Item: Any + Send + Sync;

    /// About how much memory a value takes.
    fn bytes(item: &Self::Item) -> usize;

    /// Writes a value.
    fn encode(item: &Self::Item, to: &mut dyn Write) -> io::Result<()>;

    /// Reads what [`encode`](Self::encode) wrote.
    fn decode(from: &mut dyn Read) -> io::Result<Self::Item>;
}

/// The result of a task: any Rust value, shared between the tasks that read it.
#[derive(Clone)]
pub struct Value {
    content: Arc<dyn Any + Send + Sync>,
    kind: &'static Kind,
}

struct Kind {
    type_name: fn() -> &'static str,
    coding: Option<&'static Coding>,
}

/// A [`Codec`] without its type.
pub(crate) struct Coding {
    pub bytes: fn(&Value) -> usize,
    pub encode: fn(&Value, &mut dyn Write) -> io::Result<()>,
    pub decode: fn(&mut dyn Read) -> io::Result<Value>,
    /// Gives this coding again, so that it can be named to another process.
    pub locate: Locate,
}

pub(crate) type Locate = fn(()) -> &'static Coding;

impl Coding {
    pub const fn of<C: Codec>() -> &'static Self {
        &const {
            Self {
                bytes: |value| value.get().map_or(0, C::bytes),
                encode: |value, to| C::encode(value.get().map_err(io::Error::other)?, to),
                decode: |from| C::decode(from).map(Value::with_codec::<C>),
                locate: |()| Self::of::<C>(),
            }
        }
    }
}

impl Value {
    /// Wraps a value.
    pub fn new<T: Any + Send + Sync>(content: T) -> Self {
        let kind = &const { Kind { type_name: type_name::<T>, coding: None } };
        Self { content: Arc::new(content), kind }
    }

    /// Wraps a value that counts towards the memory limit, and can be spilled.
    pub fn with_codec<C: Codec>(content: C::Item) -> Self {
        let kind =
            &const { Kind { type_name: type_name::<C::Item>, coding: Some(Coding::of::<C>()) } };
        Self { content: Arc::new(content), kind }
    }

    /// Borrows the value as the type that it was made from.
    pub fn get<T: Any>(&self) -> Result<&T> {
        self.content.downcast_ref().ok_or_else(|| self.kind.mistaken_for::<T>())
    }

    #[doc(hidden)]
    pub fn is<T: Any>(&self) -> bool {
        self.content.is::<T>()
    }

    #[doc(hidden)]
    pub fn is_shared(&self) -> bool {
        Arc::strong_count(&self.content) > 1
    }

    /// Takes the value, so that a task can change it in place.
    ///
    /// This succeeds in the only task that reads a value, unless the value is also an output.
    pub fn take<T: Any + Send + Sync>(self) -> Result<T> {
        Arc::into_inner(self.into_shared()?).ok_or(Error::Shared(type_name::<T>()))
    }

    /// Takes the value, or a clone of it if it is shared.
    pub fn into_owned<T: Data>(self) -> Result<T> {
        self.into_shared().map(Arc::unwrap_or_clone)
    }

    fn into_shared<T: Any + Send + Sync>(self) -> Result<Arc<T>> {
        self.content.downcast().map_err(|_| self.kind.mistaken_for::<T>())
    }

    pub(crate) fn coding(&self) -> Option<&'static Coding> {
        self.kind.coding
    }

    pub(crate) fn content_type(&self) -> (TypeId, &'static str) {
        ((*self.content).type_id(), (self.kind.type_name)())
    }
}

impl Kind {
    fn mistaken_for<T>(&self) -> Error {
        Error::WrongType { expected: type_name::<T>(), found: (self.type_name)() }
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Value<{}>", (self.kind.type_name)())
    }
}
