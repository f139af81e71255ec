//! Partitions that `persist` left on a cluster.
//!
//! Each is kept as a part for each column, so that a task is handed only those that it reads. Two
//! more parts follow: the number of rows, as a batch without columns, and a survey of the values.

use arrow::array::RecordBatch;
use serde_json::json;
use shardframe_graph::remote::{Cbor, Parts, fetch_all};
use shardframe_graph::{Key, Layer, Link, TaskError, Value};
use shardframe_kernels::Domain;

use super::{Input, Lowering, Operator, Selection};
use crate::Result;
use crate::logical::{Persisted, Plan, Properties, union};

/// Known categories travel with every graph, so a larger list stays unknown.
const MAX_CATEGORIES: usize = 1 << 18;

/// What all partitions together may report of one column's dictionaries.
const MAX_SURVEYED: usize = 1 << 23;

/// The rows of a partition, and the domain of each column.
type Survey = (usize, Vec<Domain>);

impl Plan {
    /// The keys of the partitions in their kept form, and then those of their surveys.
    pub fn keys_to_hold(&self, partitions: &Layer) -> Result<Vec<Key>> {
        let most = MAX_CATEGORIES.min(MAX_SURVEYED / self.partitions);
        let shared = (Selection::new(self, self.all_columns())?, most);
        let parts = partitions.map_with("persist", shared, |(held, most), _, partition| {
            Ok(Value::new(parts_of(held, partition.get()?, *most)?))
        });
        let survey = self.width() + 1;
        let surveys = parts.pick_parts("survey", parts.len(), move |at| (at, vec![survey]));
        Ok(parts.keys().chain(surveys.keys()).collect())
    }

    /// The same rows, from the results of those keys. It also tells whether categories have become
    /// known that the partitions are not yet coded by.
    pub fn held(&self, mut results: Vec<Value>) -> Result<(Self, bool)> {
        let surveys = fetch_all(results.split_off(self.partitions))?;
        let surveys = surveys.iter().map(|survey| survey.get::<Parts>()?.0[0].get::<Survey>());
        let surveys = surveys.collect::<Result<Vec<_>, _>>()?;
        let (mut domains, mut has_learned) = (self.domains.to_vec(), false);
        for (column, domain) in domains.iter_mut().enumerate() {
            if !matches!(domain, Domain::Categories { .. }) {
                let found = surveys.iter().filter(|survey| survey.0 > 0).map(|of| &of.1[column]);
                let all = union(found, self.schema.field(column).data_type())?;
                *domain = unless_larger(all, MAX_CATEGORIES);
                has_learned |= matches!(domain, Domain::Categories { .. });
            }
        }
        let lengths = Vec::from_iter(surveys.iter().map(|survey| survey.0));
        let rows = lengths.iter().sum::<usize>() as u64;
        let properties = Properties {
            domains: domains.into(),
            rows,
            ..self.rearranged(self.partitions, self.index.clone())
        };
        let step = Persisted { parts: Layer::of_values("persisted", results), width: self.width() };
        Ok((Self::new(step, Vec::new(), properties.with_lengths(lengths.into())), has_learned))
    }
}

fn unless_larger(domain: Domain, most: usize) -> Domain {
    match domain {
        Domain::Categories { values, .. } if values.len() > most => Domain::Unknown,
        other => other,
    }
}

fn parts_of(held: &Selection, batch: &RecordBatch, most: usize) -> Result<Parts, TaskError> {
    let (coded, mut domains) = (held.coded(batch)?, Vec::new());
    for column in coded.columns() {
        let values = arrow::array::AsArray::as_any_dictionary_opt(column).map(|own| own.values());
        domains.push(match values.is_some_and(|values| values.len() > most) {
            true => Domain::Unknown,
            false => Domain::settle(column.data_type(), &mut [column.clone()])?,
        });
    }
    let columns = (0..batch.num_columns()).map(|at| coded.project(&[at]));
    let batches = columns.chain([coded.project(&[])]).map(|batch| batch.map(Value::new));
    let survey = Value::with_codec::<Cbor<Survey>>((batch.num_rows(), domains));
    Ok(Parts(batches.chain([Ok(survey)]).collect::<Result<_, _>>()?))
}

impl Operator for Persisted {
    fn lower(&self, to: &mut Lowering, _: &[Input], output: Selection) -> Result<Layer> {
        let (len, wanted) = (self.parts.len(), [&[self.width], &output.columns[..]].concat());
        let parts = self.parts.pick_parts("columns", len, move |at| (at, wanted.clone()));
        let name = ("persisted", Some(json!({ "columns": output.names() })));
        to.layer(name, len, vec![Link::aligned(&parts)], move |_, _, inputs| {
            let batches = inputs[0].get::<Parts>()?.0.iter().map(Value::get::<RecordBatch>);
            let batches = batches.collect::<Result<Vec<_>, _>>()?;
            let columns = Vec::from_iter(batches[1..].iter().map(|batch| batch.column(0).clone()));
            Ok(Value::new(output.restored(&columns, batches[0].num_rows())?))
        })
    }
}
