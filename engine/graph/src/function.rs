//! Wraps a typed Rust function, so that a task can call it on untyped values.

use std::any::{Any, type_name};
use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;

use crate::argument::ArgumentList;
use crate::remote::{Portable, Wire, check_codec};
use crate::{Arguments, Codec, Data, Delayed, Result, TaskError, Value};

/// It takes a value for each parameter.
pub(crate) type Run = Arc<dyn Fn(Vec<Value>) -> Result<Value, TaskError> + Send + Sync>;

#[derive(Clone)]
pub(crate) struct Untyped {
    pub name: String,
    pub arity: usize,
    pub run: Portable<Run>,
    /// Fails if its result could not leave a worker.
    pub check_result: fn() -> Result<(), TaskError>,
}

/// A function whose calls are tasks. `Parameters` is the tuple of its parameters' types.
pub struct Function<Parameters, Output> {
    pub(crate) untyped: Arc<Untyped>,
    types: PhantomData<fn(Parameters) -> Output>,
}

/// A [`Function`], or any function or closure of up to six parameters that it takes by value.
pub trait IntoFunction<Parameters, Output> {
    #[doc(hidden)]
    fn into_function(self) -> Function<Parameters, Output>;
}

/// Wraps a function, so that calling it makes a [`Delayed`] and runs nothing.
pub fn delayed<P, T>(function: impl IntoFunction<P, T>) -> Function<P, T> {
    function.into_function()
}

/// Like [`delayed`], for a function that returns a `Result`. An `Err` fails its task.
pub fn try_delayed<P, T, E>(function: impl IntoFunction<P, Result<T, E>>) -> Function<P, T>
where
    T: Any + Send + Sync,
    E: Into<TaskError> + Any + Send + Sync,
{
    function.into_function().then(check_codec::<T>, |run| {
        Arc::new(move |arguments| {
            run(arguments)?.take::<Result<T, E>>()?.map(Value::new).map_err(Into::into)
        })
    })
}

/// A function of the engine's own, which runs on a cluster without being registered.
pub fn own_function<A: Wire, F: IntoFunction<P, T> + 'static, P: 'static, T: 'static>(
    arguments: A,
    make: fn(Arc<A>) -> F,
) -> Function<P, T> {
    let made = Portable::new(arguments, make).map(|function| function.into_function().untyped);
    let untyped = Untyped::clone(&made);
    Function::new(Untyped { run: made.map(|untyped| Run::clone(&untyped.run)), ..untyped })
}

impl<P, T> Function<P, T> {
    fn new(untyped: Untyped) -> Self {
        Self { untyped: Arc::new(untyped), types: PhantomData }
    }

    fn then<U>(
        self,
        check_result: fn() -> Result<(), TaskError>,
        wrap: fn(Run) -> Run,
    ) -> Function<P, U> {
        let untyped = Arc::unwrap_or_clone(self.untyped);
        Function::new(Untyped { run: untyped.run.map(wrap), check_result, ..untyped })
    }

    /// Gives its results a codec.
    #[doc(hidden)]
    #[must_use]
    pub fn with_codec<C: Codec<Item = T>>(self) -> Self
    where
        T: Any + Send + Sync,
    {
        self.then(check_codec::<Value>, |run| {
            Arc::new(move |arguments| Ok(Value::with_codec::<C>(run(arguments)?.take()?)))
        })
    }

    /// Gives its tasks a name for errors and pictures. A `fn` has its own to begin with.
    #[must_use]
    pub fn named(self, name: &str) -> Self {
        Self::new(Untyped { name: name.to_owned(), ..Arc::unwrap_or_clone(self.untyped) })
    }

    /// A task that calls it: with one argument, a tuple of several, or `()`.
    ///
    /// Each is a plain value, a delayed value, a future, or a list of either.
    pub fn call(&self, arguments: impl Arguments<P>) -> Delayed<T> {
        let mut list = ArgumentList::with_capacity(self.untyped.arity);
        arguments.add_all_to(&mut list);
        Delayed::from_key(list.into_call(self.untyped.clone(), None))
    }
}

impl<P, T> Clone for Function<P, T> {
    fn clone(&self) -> Self {
        Self { untyped: self.untyped.clone(), types: PhantomData }
    }
}

impl<P, T> fmt::Debug for Function<P, T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Function({})", self.untyped.name)
    }
}

impl<P, T> IntoFunction<P, T> for Function<P, T> {
    fn into_function(self) -> Self {
        self
    }
}

impl<P, T> IntoFunction<P, T> for &Function<P, T> {
    fn into_function(self) -> Function<P, T> {
        self.clone()
    }
}

macro_rules! functions {
    ($($arity:literal: ($($type:ident $name:ident),*))*) => {$(
        impl<Plain, T, $($type: Data),*> IntoFunction<($($type,)*), T> for Plain
        where
            Plain: Fn($($type),*) -> T + Send + Sync + 'static,
            T: Any + Send + Sync,
        {
            fn into_function(self) -> Function<($($type,)*), T> {
                let run = Portable::user(self).map(|function| -> Run {
                    Arc::new(move |arguments| {
                        let [$($name),*] = <[Value; $arity]>::try_from(arguments)
                            .map_err(|_| "it was given the wrong number of arguments")?;
                        Ok(Value::new(function($($name.into_owned()?),*)))
                    })
                });
                let name = short_name(type_name::<Plain>());
                Function::new(Untyped { name, arity: $arity, run, check_result: check_codec::<T> })
            }
        }
    )*};
}

functions! {
    0: ()
    1: (A a)
    2: (A a, B b)
    3: (A a, B b, C c)
    4: (A a, B b, C c, D d)
    5: (A a, B b, C c, D d, E e)
    6: (A a, B b, C c, D d, E e, F f)
}

/// The last part of a function's path, without its type arguments.
fn short_name(path: &str) -> String {
    if path.starts_with("fn(") || path.starts_with("alloc::boxed::Box<") {
        return "function".to_owned();
    }
    let mut depth = 0;
    let mut outside = |character: char| {
        depth += i32::from(character == '<') - i32::from(character == '>');
        depth <= 0 && !"<>{}".contains(character)
    };
    let plain: String = path.replace("->", "").chars().filter(|&next| outside(next)).collect();
    plain.rsplit("::").next().unwrap_or_default().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_task_is_named_after_its_function() {
        fn square(x: i32) -> i32 {
            x * x
        }
        assert_eq!(delayed(square).untyped.name, "square");
        assert_eq!(delayed(square as fn(i32) -> i32).untyped.name, "function");
        assert_eq!(delayed(std::convert::identity::<Vec<u8>>).untyped.name, "identity");
        assert_eq!(delayed(<i32 as std::ops::Neg>::neg).untyped.name, "neg");
        assert_eq!(delayed(|| 1).untyped.name, "closure");
    }
}
