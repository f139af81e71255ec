//! Puts inner joins in another order, where the written one would multiply rows on the way.
//!
//! The order of joins decides the order of their rows, so only those under a group-by are moved, and
//! its groups are then sorted by key. They are sorted without the optimizer too. The choice rests on
//! the group-by's own input alone, so a frame is the same whatever it is computed with.
//!
//! It starts from the largest table, and each time joins the one that should give the fewest rows.

use super::rebuild;
use crate::expr::Program;
use crate::logical::{
    Aggregate, Estimate, How, JoinSpec, LEFT, Listed, Origin, Partitioning, Plan, Properties,
    RIGHT, Step, Strategy, estimates,
};
use crate::schema::Columns;
use crate::{Expr, Result, col};

/// Guesses are rough, so an order is only changed if that should save this many times the rows.
const MIN_GAIN: f64 = 3.0;

/// With fewer rows than this, no order is slow.
const MIN_ROWS: f64 = 100_000.0;

/// Past so many joins, filters and selections, the rest below them stays as it is.
const MAX_STEPS: usize = 64;

/// A table, and one of its columns.
type Column = (usize, usize);

/// Some inner joins, and the filters and selections among them.
#[derive(Default)]
struct JoinGraph {
    /// Positions in the list.
    tables: Vec<usize>,
    edges: Vec<[Column; 2]>,
    /// They call columns by [`name_of`].
    conditions: Vec<Expr>,
    /// The tables of each join as it was written.
    written: Vec<Vec<usize>>,
    steps: usize,
}

fn name_of((table, column): Column) -> String {
    format!("#{table}.{column}")
}

/// Without `is_on`, the groups are sorted and nothing else changes.
pub(super) fn apply(plan: &Plan, is_on: bool) -> Result<Plan> {
    let list = plan.list();
    if list.iter().filter(|listed| matches!(listed.plan.step(), Step::Join(_))).count() < 2 {
        return Ok(plan.clone());
    }
    let (estimates, mut made) = (estimates(&list), Vec::new());
    rebuild(&list, |at, plan| {
        let is_movable = |step: &&Aggregate| step.ignores_order() && !step.is_local;
        let keys = plan.step_as().filter(is_movable).map(Aggregate::key_count);
        let input = keys.and_then(|_| reordered(&list, list[at].inputs[0], &estimates, &made));
        let plan = match (keys, input) {
            (Some(keys), Some(input)) => {
                let groups = if is_on { plan.with_inputs(vec![input]) } else { plan };
                groups.arranged(&Vec::from_iter(0..keys), None, (*groups).clone())?
            }
            _ => plan,
        };
        made.push(plan.clone());
        Ok(plan)
    })
}

/// The rows of the step at `top` by a better order, if there is one.
fn reordered(list: &[Listed], top: usize, estimates: &[Estimate], made: &[Plan]) -> Option<Plan> {
    let (mut at, mut above) = (top, Vec::new());
    while matches!(list[at].plan.step(), Step::Project(_) | Step::Filter(_))
        && above.len() < MAX_STEPS
    {
        above.push(&list[at].plan);
        at = list[at].inputs[0];
    }
    let mut graph = JoinGraph::default();
    let columns = graph.add(list, at);
    let order = graph.greedy_order(estimates)?;
    let rows = |tables: &[usize]| graph.rows(tables, estimates);
    let written: f64 = graph.written.iter().map(|tables| rows(tables)).sum();
    let ordered: f64 = (2..=order.len()).map(|count| rows(&order[..count])).sum();
    if written < MIN_ROWS.max(MIN_GAIN * ordered) {
        return None;
    }
    // Two keys that each join a third may have no type in common.
    let joined = graph.joined(&order, made, (&columns, &list[at].plan)).ok()?;
    Some(above.into_iter().rev().fold(joined, |input, step| {
        let properties = Properties { partitions: input.partitions, ..(**step).clone() };
        step.with_inputs(vec![input]).with_properties(properties)
    }))
}

impl JoinGraph {
    /// Adds a step, and gives where each of its columns comes from.
    fn add(&mut self, list: &[Listed], at: usize) -> Vec<Column> {
        let (Listed { plan, inputs, .. }, first) = (&list[at], self.tables.len());
        self.steps += 1;
        let origin = |column| plan.step().filter_origin(0, column);
        match plan.step() {
            _ if self.steps > MAX_STEPS => {}
            Step::Join(join)
                if join.how == How::Inner
                    && join.is_automatic
                    && !join.nulls_equal
                    && join.partitioning != Partitioning::Divisions =>
            {
                let sides = [LEFT, RIGHT].map(|side| self.add(list, inputs[side]));
                let pairs = join.keys[LEFT].iter().zip(&join.keys[RIGHT]);
                self.edges.extend(pairs.map(|(&l, &r)| [sides[LEFT][l], sides[RIGHT][r]]));
                self.written.push(Vec::from_iter(first..self.tables.len()));
                let column = |origin: &Origin| match *origin {
                    Origin::Side(side, column) => sides[side][column],
                    Origin::Either(columns) => sides[LEFT][columns[LEFT]],
                };
                return join.origins.iter().map(column).collect();
            }
            Step::Project(_) if (0..plan.width()).all(|column| origin(column).is_some()) => {
                let below = self.add(list, inputs[0]);
                return (0..plan.width()).filter_map(origin).map(|column| below[column]).collect();
            }
            Step::Filter(filter) if filter.0.source().is_movable() => {
                let (below, names) = (self.add(list, inputs[0]), Columns::of(&plan.schema));
                let rename = |name: &str| Some(name_of(below[names.position(name)?]));
                self.conditions.extend(filter.0.source().renamed(rename));
                return below;
            }
            _ => {}
        }
        self.tables.push(at);
        (0..plan.width()).map(|column| (first, column)).collect()
    }

    /// The edges from some tables to another, with that one's column last.
    fn edges_to(&self, tables: &[usize], table: usize) -> Vec<[Column; 2]> {
        let both_ways = self.edges.iter().flat_map(|&[a, b]| [[a, b], [b, a]]);
        both_ways.filter(|[from, to]| to.0 == table && tables.contains(&from.0)).collect()
    }

    /// A guess at the rows of the join of these tables.
    fn rows(&self, tables: &[usize], estimates: &[Estimate]) -> f64 {
        let values = |(table, column): Column| estimates[self.tables[table]].columns[column];
        let factor = |at: usize| {
            let keys_with = |earlier: &usize| {
                let edges = self.edges_to(&[*earlier], tables[at]);
                Estimate::key_count(edges.into_iter().map(|edge| edge.map(values)))
            };
            estimates[self.tables[tables[at]]].rows
                / tables[..at].iter().map(keys_with).product::<f64>()
        };
        (0..tables.len()).map(factor).product()
    }

    /// None for fewer than three tables, which have one order.
    fn greedy_order(&self, estimates: &[Estimate]) -> Option<Vec<usize>> {
        let (all, size) =
            (0..self.tables.len(), |table: &usize| estimates[self.tables[*table]].rows);
        let mut order = vec![all.clone().max_by(|a, b| size(a).total_cmp(&size(b)))?];
        while order.len() < all.len() {
            let is_next =
                |it: &usize| !order.contains(it) && !self.edges_to(&order, *it).is_empty();
            let with_rows = |it| (self.rows(&[&order[..], &[it]].concat(), estimates), it);
            order.push(
                all.clone().filter(is_next).map(with_rows).min_by(|a, b| a.0.total_cmp(&b.0))?.1,
            );
        }
        (order.len() > 2).then_some(order)
    }

    /// The tables joined in that order, with these `columns` under the names that `like` has.
    fn joined(
        &self,
        order: &[usize],
        made: &[Plan],
        (columns, like): (&[Column], &Plan),
    ) -> Result<Plan> {
        let table = |table: usize| {
            let plan = &made[self.tables[table]];
            let own = Columns::of(&plan.schema);
            let names = plan.schema.fields().iter().enumerate();
            let renamed = names
                .map(|(at, it)| Program::new(col(it.name()).alias(name_of((table, at))), &own));
            Ok::<_, crate::Error>(plan.project("select", renamed.collect::<Result<_>>()?))
        };
        let position =
            |plan: &Plan, column| Ok::<_, crate::Error>(plan.schema.index_of(&name_of(column))?);
        let mut joined = table(order[0])?;
        for at in 1..order.len() {
            let (right, mut keys) = (table(order[at])?, [Vec::new(), Vec::new()]);
            for [from, to] in self.edges_to(&order[..at], order[at]) {
                keys[LEFT].push(position(&joined, from)?);
                keys[RIGHT].push(position(&right, to)?);
            }
            let (how, strategy) = (How::Inner, Strategy::Auto);
            joined = joined
                .join(&right, JoinSpec { how, keys, suffix: "", strategy, nulls_equal: false })?;
        }
        let names = joined.schema.clone();
        let names = Columns::of(&names);
        for condition in &self.conditions {
            joined = joined.filter(Program::new(condition.clone(), &names)?)?;
        }
        let named = columns.iter().zip(like.schema.fields());
        let programs =
            named.map(|(&it, field)| Program::new(col(name_of(it)).alias(field.name()), &names));
        Ok(joined.project("select", programs.collect::<Result<_>>()?))
    }
}
