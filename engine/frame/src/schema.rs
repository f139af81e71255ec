//! Looks columns up by name, and checks batches against a declared schema.

use std::cell::OnceCell;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use arrow::array::RecordBatch;
use arrow::datatypes::{Field, Fields, Schema, SchemaRef};

use crate::error::listing;
use crate::{Error, Result};

/// Finds columns by name, in time that does not grow with the width of the frame.
pub(crate) struct Columns<'a> {
    fields: &'a Fields,
    positions: OnceCell<HashMap<&'a str, usize>>,
}

impl<'a> Columns<'a> {
    pub fn of(schema: &'a Schema) -> Self {
        Self { fields: schema.fields(), positions: OnceCell::new() }
    }

    pub fn position(&self, name: &str) -> Option<usize> {
        // Backwards, so that of two with one name, which only inner steps have, the first is found.
        let names = self.fields.iter().map(|field| field.name().as_str());
        let index = || names.zip(0..self.fields.len()).rev().collect();
        self.positions.get_or_init(index).get(name).copied()
    }

    pub fn find(&self, name: &str) -> Result<(usize, &'a Field)> {
        let unknown =
            || Error::UnknownColumn { name: name.to_owned(), available: names(self.fields) };
        let position = self.position(name).ok_or_else(unknown)?;
        Ok((position, &self.fields[position]))
    }

    pub fn positions(
        &self,
        names: impl IntoIterator<Item = impl AsRef<str>>,
    ) -> Result<Vec<usize>> {
        names.into_iter().map(|name| Ok(self.find(name.as_ref())?.0)).collect()
    }
}

fn names(fields: &Fields) -> Vec<String> {
    fields.iter().map(|field| field.name().clone()).collect()
}

/// A name for a column that only a few steps see.
pub(crate) fn unused_name(schema: &Schema, purpose: &str) -> String {
    name_unused_in(&[schema], purpose)
}

pub(crate) fn name_unused_in(schemas: &[&Schema], purpose: &str) -> String {
    let mut names = (schemas[0].fields().len()..).map(|number| format!("#{purpose}{number}"));
    let is_free = |name: &String| schemas.iter().all(|schema| schema.index_of(name).is_err());
    names.find(is_free).expect("numbers do not run out")
}

/// A schema whose names are distinct. `fix` tells the user what to do if they are not.
pub(crate) fn distinct(fields: impl Into<Fields>, fix: &'static str) -> Result<SchemaRef> {
    let fields: Fields = fields.into();
    let mut seen = HashSet::new();
    match fields.iter().find(|field| !seen.insert(field.name())) {
        Some(twice) => Err(Error::DuplicateColumn { name: twice.name().clone(), fix }),
        None => Ok(Arc::new(Schema::new(fields))),
    }
}

/// Checks names, order and types, and that a column declared without nulls has none.
pub(crate) fn check(
    declared: &Schema,
    batch: &RecordBatch,
    describe: impl FnOnce() -> String,
) -> Result<()> {
    match difference(declared.fields(), batch) {
        Some(difference) => Err(Error::SchemaMismatch { batch: describe(), difference }),
        None => Ok(()),
    }
}

fn difference(declared: &Fields, batch: &RecordBatch) -> Option<String> {
    let found = batch.schema_ref().fields();
    if !declared.iter().map(|field| field.name()).eq(found.iter().map(|field| field.name())) {
        let (found, declared) = (listing(&names(found)), listing(&names(declared)));
        return Some(format!("it has {found}, not {declared}"));
    }
    declared.iter().zip(batch.columns()).find_map(|(field, column)| {
        let (name, data_type) = (field.name(), field.data_type());
        if column.data_type() != data_type {
            Some(format!("`{name}` is {}, not {data_type}", column.data_type()))
        } else if !field.is_nullable() && column.null_count() > 0 {
            Some(format!("`{name}` has nulls, and is declared without"))
        } else {
            None
        }
    })
}
