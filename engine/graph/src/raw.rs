//! A graph that is written by name, in any order.

use std::sync::{Arc, Mutex};

use foldhash::HashMap;
use indexmap::IndexSet;

use crate::argument::{ArgumentList, Collect, collect};
use crate::function::Untyped;
use crate::{Data, Delayed, Error, IntoFunction, Key, Layer, Result, Value, lock};

/// Named values and tasks. A name that is given twice keeps the later meaning.
///
/// ```
/// # use shardframe_graph::RawGraph;
/// let mut graph = RawGraph::new();
/// graph.value("x", 1).value("y", 2).task("sum", |x: i32, y: i32| x + y, ["x", "y"]);
/// assert_eq!(graph.get::<i32>("sum")?, 3);
/// # Ok::<(), shardframe_graph::Error>(())
/// ```
#[derive(Default)]
pub struct RawGraph {
    entries: HashMap<String, Entry>,
    /// So that two delayed values of one graph share their work.
    resolved: Mutex<HashMap<String, Key>>,
}

enum Entry {
    Value(Value),
    /// With `list`, all inputs make one argument.
    Task {
        function: Arc<Untyped>,
        inputs: Vec<String>,
        list: Option<Collect>,
    },
}

impl RawGraph {
    /// A graph without names.
    pub fn new() -> Self {
        Self::default()
    }

    /// Names a value.
    pub fn value(&mut self, name: impl Into<String>, value: impl Data) -> &mut Self {
        self.insert(name.into(), Entry::Value(Value::new(value)))
    }

    /// Names a task that calls `function` with the results of `inputs`, one for each parameter.
    pub fn task<P, T>(
        &mut self,
        name: impl Into<String>,
        function: impl IntoFunction<P, T>,
        inputs: impl IntoIterator<Item = impl Into<String>>,
    ) -> &mut Self {
        let (function, inputs) = (function.into_function().untyped, names(inputs));
        self.insert(name.into(), Entry::Task { function, inputs, list: None })
    }

    /// Names a task that calls `function` with one `Vec` of the results of `inputs`.
    pub fn task_of_list<Item: Data, T>(
        &mut self,
        name: impl Into<String>,
        function: impl IntoFunction<(Vec<Item>,), T>,
        inputs: impl IntoIterator<Item = impl Into<String>>,
    ) -> &mut Self {
        let (function, inputs) = (function.into_function().untyped, names(inputs));
        self.insert(name.into(), Entry::Task { function, inputs, list: Some(collect::<Item>) })
    }

    fn insert(&mut self, name: String, entry: Entry) -> &mut Self {
        if self.entries.insert(name, entry).is_some() {
            self.resolved = Mutex::default();
        }
        self
    }

    /// The number of names.
    pub fn len(&self) -> usize {
        self.entries.len()
    }

    /// Whether there are no names.
    pub fn is_empty(&self) -> bool {
        self.entries.is_empty()
    }

    /// Runs what `name` needs, and nothing else.
    pub fn get<T: Data>(&self, name: &str) -> Result<T> {
        self.delayed(name)?.compute().map_err(|error| match error {
            Error::WrongType { expected, found } => {
                Error::InvalidArgument(format!("`{name}` has the type {found}, not {expected}"))
            }
            other => other,
        })
    }

    /// `name` as a delayed value, to inspect or to compute with others.
    ///
    /// A missing name or a cycle among those that it needs is an error.
    pub fn delayed<T>(&self, name: &str) -> Result<Delayed<T>> {
        let mut resolved = lock(&self.resolved);
        // Each name on the path reads the next. `unread` has the inputs that each has left.
        let (mut path, mut unread) = (IndexSet::<&str>::new(), Vec::new());
        let mut next = Some(name);
        loop {
            if let Some(name) = next.filter(|name| !resolved.contains_key(*name)) {
                if let Some(start) = path.get_index_of(name) {
                    return Err(Error::Cycle(names(path.into_iter().skip(start))));
                }
                unread.push(self.inputs_of(name, path.last().copied())?.iter());
                path.insert(name);
            }
            let Some(inputs) = unread.last_mut() else {
                return Ok(Delayed::from_key(resolved[name].clone()));
            };
            next = inputs.next().map(String::as_str);
            if let (None, Some(&done)) = (next, path.last()) {
                let key = self.entries[done].to_key(done, &resolved)?;
                resolved.insert(done.to_owned(), key);
                path.pop();
                unread.pop();
            }
        }
    }

    fn inputs_of(&self, name: &str, reader: Option<&str>) -> Result<&[String]> {
        match self.entries.get(name) {
            Some(Entry::Task { inputs, .. }) => Ok(inputs),
            Some(Entry::Value(_)) => Ok(&[]),
            None => Err(Error::UnknownKey { key: name.into(), reader: reader.map(Into::into) }),
        }
    }
}

fn names(names: impl IntoIterator<Item = impl Into<String>>) -> Vec<String> {
    names.into_iter().map(Into::into).collect()
}

impl Entry {
    fn to_key(&self, name: &str, resolved: &HashMap<String, Key>) -> Result<Key> {
        let (function, inputs, list) = match self {
            Self::Value(value) => return Ok(Layer::of_values(name, vec![value.clone()]).key(0)),
            Self::Task { function, inputs, list } => (function, inputs, list),
        };
        let (arity, given) = (function.arity, inputs.len());
        let mut arguments = ArgumentList::with_capacity(arity);
        let keys = inputs.iter().map(|input| resolved[input].clone());
        match list {
            Some(collect) => arguments.push_list(keys, *collect),
            None if arity == given => keys.for_each(|key| arguments.push(key)),
            None => {
                let message = format!("the task `{name}` takes {arity} inputs, and has {given}");
                return Err(Error::InvalidArgument(message));
            }
        }
        Ok(arguments.into_call(function.clone(), Some(name)))
    }
}
