//! Puts off the plan of a wide frame while columns are assigned to it one by one.
//!
//! A step lists all of its columns, so a step for each call would cost the square of their number.
//! Instead the calls go into a log that their frames share. A frame's plan is made from its part of the log
//! when something else first needs it.

use std::collections::HashMap;
use std::ops::Deref;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use arrow::datatypes::{Field, Schema};

use crate::Expr;
use crate::expr::Program;
use crate::logical::{Assignments, Plan, Project};
use crate::schema::Columns;

/// A narrower frame gets a step for each call, which other frames can then share.
const WIDE: usize = 64;

/// It is not `Clone`, so that `clone` gives the plan.
pub(crate) enum LazyPlan {
    Made(Plan),
    Logged(Arc<Logged>),
}

pub(crate) struct Logged {
    log: Arc<Mutex<Log>>,
    /// How many of the log's entries it has.
    len: usize,
    plan: OnceLock<Plan>,
}

/// Values are numbered as in [`Assignments`].
struct Log {
    base: Plan,
    /// Each with the column that it goes to.
    entries: Vec<(Arc<Program>, usize)>,
    /// After all entries, the position and the value of each column.
    columns: HashMap<String, (usize, usize)>,
}

impl Log {
    fn on(base: &Plan) -> Self {
        let names = base.schema.fields().iter().map(|field| field.name().clone());
        let columns = names.zip((0..).map(|at| (at, at))).collect();
        Self { base: base.clone(), entries: Vec::new(), columns }
    }

    fn field(&self, value: usize) -> &Field {
        match value.checked_sub(self.base.width()) {
            Some(entry) => self.entries[entry].0.field(),
            None => self.base.schema.field(value),
        }
    }

    /// None if `value` does not fit the columns.
    fn push(&mut self, name: &str, value: &Expr) -> Option<()> {
        let read = value.plain_columns()?.into_iter().map(|name| Some(self.columns.get(name)?.1));
        let read = read.collect::<Option<Vec<_>>>()?;
        let schema = Schema::new(Vec::from_iter(read.iter().map(|&it| self.field(it).clone())));
        let program = Program::new(value.clone(), &Columns::of(&schema)).ok()?;
        let position = self.columns.get(name).map_or(self.columns.len(), |column| column.0);
        self.columns.insert(name.to_owned(), (position, self.base.width() + self.entries.len()));
        self.entries.push((Arc::new(program.renumbered(|at| read[at])), position));
        Some(())
    }

    fn plan(&self, len: usize) -> Plan {
        let (input_width, entries) = (self.base.width(), &self.entries[..len]);
        let mut columns = Vec::from_iter(0..input_width);
        for (&(_, position), value) in entries.iter().zip(input_width..) {
            columns.resize(columns.len().max(position + 1), value);
            columns[position] = value;
        }
        let programs = entries.iter().map(|(program, _)| program.clone()).collect();
        self.base.assigned(Assignments { input_width, programs, columns: columns.into() })
    }
}

fn locked(log: &Mutex<Log>) -> MutexGuard<'_, Log> {
    log.lock().unwrap_or_else(PoisonError::into_inner)
}

impl LazyPlan {
    pub fn shared(&self) -> Self {
        match self {
            Self::Made(plan) => Self::Made(plan.clone()),
            Self::Logged(logged) => Self::Logged(logged.clone()),
        }
    }

    /// None unless this is one of several calls on a wide frame, and `value` is plain and right.
    pub fn assign(&self, name: &str, value: &Expr) -> Option<Self> {
        let pushed = |log: &Arc<Mutex<Log>>, len: usize| {
            let mut own = locked(log);
            (own.entries.len() == len).then(|| own.push(name, value))??;
            let logged = Logged { log: log.clone(), len: len + 1, plan: OnceLock::new() };
            Some(Self::Logged(Arc::new(logged)))
        };
        match self {
            Self::Logged(logged) => pushed(&logged.log, logged.len),
            Self::Made(plan) => {
                let follows_another =
                    plan.step_as::<Project>().is_some_and(|it| it.name == "assign");
                (follows_another && plan.width() >= WIDE)
                    .then(|| pushed(&Arc::new(Log::on(plan).into()), 0))?
            }
        }
    }
}

impl Deref for LazyPlan {
    type Target = Plan;

    fn deref(&self) -> &Plan {
        match self {
            Self::Made(plan) => plan,
            Self::Logged(logged) => {
                logged.plan.get_or_init(|| locked(&logged.log).plan(logged.len))
            }
        }
    }
}
