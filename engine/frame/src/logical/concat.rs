//! Puts the partitions of several frames one after another.

use std::sync::Arc;

use arrow::array::Array;
use arrow::datatypes::{DataType, Schema};
use shardframe_kernels::{self as kernels, Domain};

use super::{Index, Node, Plan, Properties};
use crate::{Error, Result};

#[derive(serde::Serialize, serde::Deserialize)]
pub(crate) struct Concat;

impl Plan {
    /// There is at least one plan, and all have the same names and types.
    pub fn concat(plans: Vec<Self>) -> Result<Self> {
        let fields = plans[0].schema.fields().iter().enumerate().map(|(column, field)| {
            let is_nullable = plans.iter().any(|plan| plan.schema.field(column).is_nullable());
            field.as_ref().clone().with_nullable(is_nullable)
        });
        let schema = Arc::new(Schema::new(fields.collect::<Vec<_>>()));
        let domains = (0..plans[0].width()).map(|column| {
            union(plans.iter().map(|plan| &plan.domains[column]), schema.field(column).data_type())
        });
        let domains = domains.collect::<Result<_>>()?;
        let rows = plans.iter().fold(0, |rows, plan| plan.rows.saturating_add(rows));
        let properties = Properties {
            domains,
            index: joint_index(&plans)?,
            ..Properties::new(schema, plans.iter().map(|plan| plan.partitions).sum(), rows)
        };
        // In a loop, each earlier result would keep a list of divisions that nothing reads.
        let without_index = |plan: Self| match plan.step_as::<Concat>().and(plan.index.as_ref()) {
            Some(_) => plan.with_properties(Properties { index: None, ..(*plan).clone() }),
            None => plan,
        };
        Ok(Self::new(Concat, plans.into_iter().map(without_index).collect(), properties))
    }
}

/// The values that any of `domains` allows.
pub(crate) fn union<'a>(
    domains: impl Iterator<Item = &'a Domain>,
    data_type: &DataType,
) -> Result<Domain> {
    let (mut ends, mut lists, mut any_nulls) = (Vec::new(), Vec::new(), false);
    let mut any_claimed = false;
    for domain in domains {
        any_nulls |= match domain {
            Domain::Unknown => return Ok(Domain::Unknown),
            Domain::Range { min, max, nulls, is_claimed } => {
                any_claimed |= is_claimed;
                ends.extend([*min, *max]);
                nulls
            }
            Domain::Categories { values, nulls } => {
                let codes = arrow::array::Int32Array::from_iter_values(0..values.len() as i32);
                lists.push(kernels::dictionary_of(&codes, values)?);
                nulls
            }
        };
    }
    if let (Some(&min), Some(&max)) = (ends.iter().min(), ends.iter().max()) {
        return Ok(Domain::Range { min, max, nulls: any_nulls, is_claimed: any_claimed });
    }
    let lists = lists.iter().map(|list| kernels::cast(list, data_type));
    let mut lists = lists.collect::<Result<Vec<_>, _>>()?;
    let domain = Domain::settle(data_type, &mut lists).map_err(Error::from_kernel)?;
    Ok(if any_nulls { domain.or_null() } else { domain })
}

/// The index stays if each frame's keys all come before those of the next.
fn joint_index(plans: &[Plan]) -> Result<Option<Index>> {
    let Some(indexes) = plans.iter().map(|plan| plan.index.as_ref()).collect::<Option<Vec<_>>>()
    else {
        return Ok(None);
    };
    let column = indexes[0].column;
    let follow = indexes.windows(2).zip(plans).all(|(pair, earlier)| {
        let may_have_nulls = match earlier.domains[column] {
            Domain::Range { nulls, .. } | Domain::Categories { nulls, .. } => nulls,
            Domain::Unknown => earlier.schema.field(column).is_nullable(),
        };
        let (before, after) = (&pair[0].divisions, &pair[1].divisions);
        let is_after = before.largest() < after.smallest() && *after.smallest() != after.null;
        pair[1].column == column && is_after && !may_have_nulls
    });
    if !follow {
        return Ok(None);
    }
    let last = &indexes[indexes.len() - 1].divisions;
    let starts =
        indexes.iter().flat_map(|index| &index.divisions.keys[..index.divisions.partitions()]);
    let divisions = last.of_starts(starts.cloned().collect(), Some(last.largest().clone()))?;
    Ok(Some(Index { column, divisions: Arc::new(divisions) }))
}

impl Node for Concat {
    fn describe(&self) -> String {
        "concat".to_owned()
    }

    fn is_fully_described(&self) -> bool {
        true
    }

    fn reads(&self, _: usize, wanted: &[usize]) -> Vec<usize> {
        wanted.to_vec()
    }

    fn filter_origin(&self, _: usize, column: usize) -> Option<usize> {
        Some(column)
    }
}
