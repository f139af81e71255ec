//! The arguments of a call. Lazy ones become links, and plain ones stay with the operation.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use crate::function::Untyped;
use crate::remote::{Code, Shipment, portable};
use crate::{Data, Delayed, Future, Key, Layer, Link, Operation, Result, TaskError, Value};

/// What can stand for a parameter of type `T`: a `T`, or a [`Delayed`] or a [`Future`] of one.
/// For a `Vec`, a list of those will do too.
pub trait Argument<T> {
    #[doc(hidden)]
    fn add_to(self, list: &mut ArgumentList);
}

/// An [`Argument`] for each parameter: `()`, one alone, or a tuple.
pub trait Arguments<Parameters> {
    #[doc(hidden)]
    fn add_all_to(self, list: &mut ArgumentList);
}

pub struct ArgumentList {
    slots: Vec<Slot>,
    links: Vec<Link>,
}

#[derive(Clone, serde::Serialize, serde::Deserialize)]
enum Slot {
    Constant(#[serde(with = "crate::remote::as_bytes")] Value),
    Input,
    /// So many inputs, and what makes one `Vec` of them.
    List(usize, Code<Collect>),
}

pub(crate) type Collect = fn(Vec<Value>) -> Result<Value>;

pub(crate) fn collect<T: Data>(items: Vec<Value>) -> Result<Value> {
    items.into_iter().map(Value::into_owned).collect::<Result<Vec<T>>>().map(Value::new)
}

impl ArgumentList {
    pub(crate) fn with_capacity(arguments: usize) -> Self {
        Self { slots: Vec::with_capacity(arguments), links: Vec::new() }
    }

    pub(crate) fn push(&mut self, key: Key) {
        self.slots.push(Slot::Input);
        self.links.reserve_exact(1);
        self.links.push(Link::one(key));
    }

    pub(crate) fn push_list(&mut self, keys: impl ExactSizeIterator<Item = Key>, collect: Collect) {
        self.slots.push(Slot::List(keys.len(), Code(collect)));
        self.links.reserve_exact(keys.len());
        self.links.extend(keys.map(Link::one));
    }

    /// The task's key is `name`, or else the function's name with a number.
    pub(crate) fn into_call(self, function: Arc<Untyped>, name: Option<&str>) -> Key {
        static CALLS: AtomicU64 = AtomicU64::new(1);
        let key = match name {
            Some(name) => CallKey::Named(name.into()),
            None => CallKey::Numbered(CALLS.fetch_add(1, Relaxed)),
        };
        let call = Call { function, slots: self.slots.into(), key };
        Key { layer: Layer::fitting(call, 1, self.links), index: 0 }
    }
}

struct Call {
    function: Arc<Untyped>,
    slots: Box<[Slot]>,
    key: CallKey,
}

enum CallKey {
    Named(Box<str>),
    Numbered(u64),
}

impl Operation for Call {
    fn name(&self) -> &str {
        &self.function.name
    }

    fn key(&self, _: usize) -> String {
        match &self.key {
            CallKey::Named(name) => name.to_string(),
            CallKey::Numbered(number) => format!("{}-{number}", self.name()),
        }
    }

    fn constants(&self) -> Vec<Value> {
        let constant = |slot: &Slot| match slot {
            Slot::Constant(value) => Some(value.clone()),
            _ => None,
        };
        self.slots.iter().filter_map(constant).collect()
    }

    fn run(&self, _: usize, inputs: Vec<Value>) -> Result<Value, TaskError> {
        (self.function.run)(arguments_of(&self.slots, inputs)?)
    }

    fn ship(&self, index: usize) -> Result<Shipment, TaskError> {
        (self.function.check_result)()?;
        let call = (self.function.run.clone(), self.slots.clone());
        portable(self.name(), call, |(run, slots), _, inputs| run(arguments_of(slots, inputs)?))
            .ship(index)
    }
}

fn arguments_of(slots: &[Slot], inputs: Vec<Value>) -> Result<Vec<Value>> {
    if slots.iter().all(|slot| matches!(slot, Slot::Input)) {
        return Ok(inputs);
    }
    let (mut inputs, mut arguments) = (inputs.into_iter(), Vec::with_capacity(slots.len()));
    for slot in slots {
        match slot {
            Slot::Constant(value) => arguments.push(value.clone()),
            Slot::Input => arguments.extend(inputs.next()),
            Slot::List(len, Code(collect)) => {
                arguments.push(collect(inputs.by_ref().take(*len).collect())?);
            }
        }
    }
    Ok(arguments)
}

impl<T: Data> Argument<T> for T {
    fn add_to(self, list: &mut ArgumentList) {
        list.slots.push(Slot::Constant(Value::new(self)));
    }
}

macro_rules! lazy_arguments {
    ($lazy:ident, |$item:ident| $key:expr) => {
        lazy_arguments!(one $lazy<T>, &$lazy<T>: |$item| $key);
        lazy_arguments!(
            lists [] Vec<$lazy<T>>, [] &Vec<$lazy<T>>, [] &[$lazy<T>],
            [const N: usize] [$lazy<T>; N], [const N: usize] [&$lazy<T>; N]: |$item| $key
        );
    };
    (one $($type:ty),*: |$item:ident| $key:expr) => {$(
        impl<T: Data> Argument<T> for $type {
            fn add_to(self, list: &mut ArgumentList) {
                let $item = self;
                list.push($key);
            }
        }
    )*};
    (lists $([$($parameter:tt)*] $type:ty),*: |$item:ident| $key:expr) => {$(
        impl<T: Data, $($parameter)*> Argument<Vec<T>> for $type {
            fn add_to(self, list: &mut ArgumentList) {
                list.push_list(self.iter().map(|$item| $key), collect::<T>);
            }
        }
    )*};
}

lazy_arguments!(Delayed, |item| item.key().clone());
lazy_arguments!(Future, |item| item.to_key());

impl Arguments<()> for () {
    fn add_all_to(self, _: &mut ArgumentList) {}
}

impl<T, Given: Argument<T>> Arguments<(T,)> for Given {
    fn add_all_to(self, list: &mut ArgumentList) {
        self.add_to(list);
    }
}

macro_rules! tuples {
    ($(($($type:ident $given:ident $at:tt),*))*) => {$(
        impl<$($type, $given: Argument<$type>),*> Arguments<($($type,)*)> for ($($given,)*) {
            fn add_all_to(self, list: &mut ArgumentList) {
                $(self.$at.add_to(list);)*
            }
        }
    )*};
}

tuples! {
    (A U 0, B V 1)
    (A U 0, B V 1, C W 2)
    (A U 0, B V 1, C W 2, D X 3)
    (A U 0, B V 1, C W 2, D X 3, E Y 4)
    (A U 0, B V 1, C W 2, D X 3, E Y 4, F Z 5)
}
