use std::any::Any;
use std::marker::PhantomData;
use std::{fmt, ops};

use crate::function::own_function;
use crate::{Argument, Collection, Data, Error, Key, Layer, Result, Value, delayed};

/// One lazy value: a typed handle to a task. Cloning is cheap, and clones share the work.
///
/// ```
/// # use shardframe_graph::delayed;
/// let increment = delayed(|x: i32| x + 1);
/// let sum = delayed(|all: Vec<i32>| all.iter().sum::<i32>());
/// let total = sum.call([0, 1, 2].map(|x| increment.call(x)));
/// assert_eq!((total * 7).compute()?, 42);
/// # Ok::<(), shardframe_graph::Error>(())
/// ```
#[must_use]
pub struct Delayed<T> {
    key: Key,
    of: PhantomData<fn() -> T>,
}

impl<T> Delayed<T> {
    /// The result of a task. If that is no `T`, whatever reads it fails.
    pub fn from_key(key: Key) -> Self {
        Self { key, of: PhantomData }
    }

    /// The key of its task, which prints as errors name it.
    pub fn key(&self) -> &Key {
        &self.key
    }
}

impl<T: Data> Delayed<T> {
    /// A value that is already there. Many tasks can read it without a copy each in the graph.
    pub fn value(value: T) -> Self {
        Self::from_key(Layer::of_values("value", vec![Value::new(value)]).key(0))
    }

    /// A task that applies `function` to it.
    pub fn map<U: Any + Send + Sync>(
        &self,
        function: impl Fn(T) -> U + Send + Sync + 'static,
    ) -> Delayed<U> {
        delayed(function).call(self)
    }

    /// Runs its graph.
    pub fn compute(&self) -> Result<T> {
        crate::compute(self)
    }

    /// Runs its graph now, and returns a delayed value that starts from the result.
    pub fn persist(&self) -> Result<Self> {
        crate::persist(self)
    }
}

impl<T: Data> Collection for Delayed<T> {
    type Output = T;

    fn graph(&self) -> Layer {
        self.key.layer.clone()
    }

    fn keys(&self, layer: &Layer) -> Vec<Key> {
        vec![layer.key(self.key.index)]
    }

    fn finish(&self, mut results: Vec<Value>) -> Result<T> {
        let missing = || Error::InvalidArgument("a delayed value needs one result".to_owned());
        results.pop().ok_or_else(missing)?.into_owned()
    }

    fn with_results(&self, results: Vec<Value>) -> Result<Self> {
        Ok(Self::from_key(Layer::of_values("value", results).key(0)))
    }

    fn is_one_value(&self) -> bool {
        true
    }

    fn keys_to_hold(&self) -> Option<Vec<Key>> {
        Some(vec![self.key.clone()])
    }
}

impl<T> Clone for Delayed<T> {
    fn clone(&self) -> Self {
        Self::from_key(self.key.clone())
    }
}

impl<T> fmt::Debug for Delayed<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Delayed({})", self.key)
    }
}

macro_rules! operators {
    ($type:ty) => {
        operators!(binary $type: Add add, Sub sub, Mul mul, Div div, Rem rem);
        operators!(binary $type: BitAnd bitand, BitOr bitor, BitXor bitxor);
        operators!(unary $type: Neg neg, Not not);
    };
    (binary $type:ty: $($trait:ident $method:ident),*) => {$(
        impl<T, Right: Argument<T>> ops::$trait<Right> for $type
        where
            T: Data + ops::$trait<Output: Any + Send + Sync>,
        {
            type Output = Delayed<T::Output>;

            fn $method(self, right: Right) -> Self::Output {
                own_function((), |_| T::$method).call((self, right))
            }
        }
    )*};
    (unary $type:ty: $($trait:ident $method:ident),*) => {$(
        impl<T: Data + ops::$trait<Output: Any + Send + Sync>> ops::$trait for $type {
            type Output = Delayed<T::Output>;

            fn $method(self) -> Self::Output {
                own_function((), |_| T::$method).call(self)
            }
        }
    )*};
}

operators!(Delayed<T>);
operators!(&Delayed<T>);

macro_rules! numbers_on_the_left {
    ($($number:ty),*) => {$(
        numbers_on_the_left!($number, Delayed<$number>: Add add, Sub sub, Mul mul, Div div);
        numbers_on_the_left!($number, &Delayed<$number>: Add add, Sub sub, Mul mul, Div div);
    )*};
    ($number:ty, $right:ty: $($trait:ident $method:ident),*) => {$(
        impl ops::$trait<$right> for $number {
            type Output = Delayed<$number>;

            fn $method(self, right: $right) -> Self::Output {
                own_function((), |_| <$number as ops::$trait>::$method).call((self, right))
            }
        }
    )*};
}

numbers_on_the_left!(i32, i64, u32, u64, usize, f32, f64);
