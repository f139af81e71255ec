//! Chooses and computes columns.

use std::collections::HashMap;

use arrow::datatypes::DataType;

use crate::expr::Program;
use crate::logical::Plan;
use crate::schema::{self, Columns};
use crate::{DataFrame, Error, Expr, Result, Series, col};

impl DataFrame {
    /// The plan with a column for each series and scalar in `exprs`, which then read those.
    pub(crate) fn bind<'a>(&self, exprs: impl IntoIterator<Item = &'a mut Expr>) -> Result<Plan> {
        let mut plan = self.plan.clone();
        for expr in exprs {
            expr.bind(|lazy| {
                let other = &lazy.frame()?.plan;
                let name = other.schema.field(0).name().clone();
                if !lazy.is_scalar && other.row_identity != plan.row_identity {
                    return Err(Error::InvalidArgument(format!(
                        "the series `{name}` has other rows than the frame that it is used in; \
                         take both from one frame, after any filter or sort, or use `merge`"
                    )));
                }
                let hidden = schema::unused_name(&plan.schema, "lazy");
                plan = plan.zip(other, &hidden, lazy.is_scalar);
                Ok((hidden, name))
            })?;
        }
        Ok(plan)
    }

    /// The names of the columns.
    pub fn columns(&self) -> Vec<&str> {
        self.schema().fields().iter().map(|field| field.name().as_str()).collect()
    }

    /// One column, or an expression, as a series.
    pub fn column(&self, column: impl Into<Expr>) -> Series {
        Series::of(self, column.into())
    }

    /// A frame of these columns or expressions, with the same rows.
    ///
    /// It has the index if the index is among them.
    pub fn select(&self, columns: impl IntoIterator<Item = impl Into<Expr>>) -> Result<Self> {
        let mut exprs: Vec<Expr> = columns.into_iter().map(Into::into).collect();
        let plan = self.bind(&mut exprs)?;
        let own = Columns::of(&plan.schema);
        let programs = exprs.into_iter().map(|expr| Program::new(expr, &own));
        let plan = plan.project("select", programs.collect::<Result<_>>()?);
        schema::distinct(plan.schema.fields().clone(), "give one an alias")?;
        Ok(self.with(plan))
    }

    /// Adds a column at the end, or replaces the one of this name where it stands.
    pub fn assign(&self, name: &str, value: impl Into<Expr>) -> Result<Self> {
        let mut value = value.into().alias(name);
        if let Some(plan) = self.plan.assign(name, &value) {
            return Ok(Self { plan, settings: self.settings.clone() });
        }
        let plan = self.bind([&mut value])?;
        let own = Columns::of(&plan.schema);
        let assigned = Program::new(value, &own)?;
        let fields = self.schema().fields().iter().enumerate();
        let mut programs: Vec<_> = fields.map(|(at, field)| Program::column(at, field)).collect();
        match own.position(name).and_then(|position| programs.get_mut(position)) {
            Some(program) => *program = assigned,
            None => programs.push(assigned),
        }
        Ok(self.with(plan.project("assign", programs)))
    }

    /// Without these columns.
    pub fn drop(&self, columns: impl IntoIterator<Item = impl AsRef<str>>) -> Result<Self> {
        let mut dropped = Columns::of(self.schema()).positions(columns)?;
        dropped.sort_unstable();
        let kept = (0..self.plan.width()).filter(|column| dropped.binary_search(column).is_err());
        Ok(self.with(self.plan.keep(kept)))
    }

    /// Gives columns new names. Each pair is the old name and the new.
    pub fn rename<'a>(&self, names: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<Self> {
        self.change(names, Expr::alias)
    }

    /// Converts columns to other types. A value that does not fit is an error.
    pub fn cast<'a>(&self, types: impl IntoIterator<Item = (&'a str, DataType)>) -> Result<Self> {
        self.change(types, Expr::cast)
    }

    /// Replaces the nulls of each named column. A string names a column, so text needs `lit`.
    pub fn fill_null<'a>(
        &self,
        values: impl IntoIterator<Item = (&'a str, impl Into<Expr>)>,
    ) -> Result<Self> {
        self.change(values, Expr::fill_null)
    }

    fn change<'a, T>(
        &self,
        changes: impl IntoIterator<Item = (&'a str, T)>,
        change: impl Fn(Expr, T) -> Expr,
    ) -> Result<Self> {
        let own = Columns::of(self.schema());
        let changes = changes.into_iter().map(|(name, how)| Ok((own.find(name)?.0, how)));
        let mut changes: HashMap<_, _> = changes.collect::<Result<_>>()?;
        self.select(self.columns().into_iter().enumerate().map(|(at, name)| {
            match changes.remove(&at) {
                Some(how) => change(col(name), how),
                None => col(name),
            }
        }))
    }
}
