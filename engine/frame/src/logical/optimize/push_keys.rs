//! Filters the scans of one side of a join by the keys that the other side has.
//!
//! ```text
//! nation, where name is "PERU" --keys--> supplier --keys--> lineitem
//! ```
//!
//! The side that is expected to be smaller gives the keys, whichever of them is built. They sink as a
//! filter would, and at an inner join also into the other side's key. Only rows that the join would
//! drop are left out, so a wrong guess costs time and changes no answer. Since each table is reduced
//! before it is joined, the order of the joins matters little.

use arrow::datatypes::{DataType, Field};

use crate::logical::{Estimate, How, Join, KeyFilter, LEFT, Listed, Plan, RIGHT, Scan, estimates};

/// A side that keeps more of its table than this gives no keys, unless it gets keys itself.
const MAX_SHARE: f64 = 0.7;

/// The side that gives keys is held until the other has been read. A probing side is otherwise never
/// whole, so it may be only this many times as large as the built one, before any filter.
const MAX_PROBE_RATIO: u64 = 16;

/// The first few sets that reach a step have done what can be done.
const MAX_SINKING: usize = 8;

/// A set of keys on its way down.
#[derive(Clone, Copy)]
struct Sinking {
    /// The step that has the keys, and their column there.
    source: (usize, usize),
    /// The column that they filter, of the step that they have reached.
    column: usize,
    key_count: f64,
}

pub(super) fn apply(plan: &Plan) -> Plan {
    let list = plan.list();
    let is_join = |listed: &Listed| listed.plan.step_as::<Join>().is_some();
    if !list.iter().any(is_join) || !list.iter().any(|listed| columnar(&listed.plan).is_some()) {
        return plan.clone();
    }
    let (estimates, mut arrived) = (estimates(&list), vec![Vec::<Sinking>::new(); list.len()]);
    for (at, listed) in list.iter().enumerate().rev() {
        arrived[at].truncate(MAX_SINKING);
        let mut below =
            Vec::from_iter(arrived[at].iter().flat_map(|keys| sunk(&listed.plan, *keys)));
        if let Some(join) = listed.plan.step_as::<Join>() {
            let gets_keys = |side| below.iter().any(|(to, _)| *to == side);
            below.extend(given(join, listed, &estimates, [LEFT, RIGHT].map(gets_keys)));
        }
        for (side, keys) in below {
            let input = listed.inputs[side];
            arrived[input].extend((list[input].readers == 1).then_some(keys));
        }
    }
    rebuilt(&list, &arrived)
}

fn columnar(plan: &Plan) -> Option<&Scan> {
    plan.step_as::<Scan>().filter(|scan| scan.source.columnar().is_some())
}

/// Whether equal keys are equal as 64-bit integers.
fn compare_as_integers(keys: [&Field; 2]) -> bool {
    let fits = |key: &&Field| key.data_type().is_integer() && *key.data_type() != DataType::UInt64;
    let is_time = matches!(keys[0].data_type(), DataType::Date32 | DataType::Timestamp(..));
    keys.iter().all(fits) || (is_time && keys[0].data_type() == keys[1].data_type())
}

/// The pairs of a join's keys that a set can hold.
fn integer_keys(join: &Join, plan: &Plan) -> Vec<[usize; 2]> {
    let pairs = join.keys[LEFT].iter().zip(&join.keys[RIGHT]).map(|(&left, &right)| [left, right]);
    let fields =
        |pair: [usize; 2]| [LEFT, RIGHT].map(|it| plan.inputs()[it].schema.field(pair[it]));
    pairs.filter(|&pair| !join.nulls_equal && compare_as_integers(fields(pair))).collect()
}

/// Where a set goes from the result of a step, by the position of the input.
fn sunk(plan: &Plan, keys: Sinking) -> Vec<(usize, Sinking)> {
    let origin = |input| Some((input, plan.step().filter_origin(input, keys.column)?));
    let mut columns = Vec::from_iter((0..plan.inputs().len()).filter_map(origin));
    let join = plan.step_as::<Join>().filter(|join| matches!(join.how, How::Inner | How::Semi));
    if let (Some(join), &[(side, column)]) = (join, &columns[..]) {
        let equal = integer_keys(join, plan).into_iter().filter(|pair| pair[side] == column);
        columns.extend(equal.map(|pair| (1 - side, pair[1 - side])));
    }
    columns.into_iter().map(|(input, column)| (input, Sinking { column, ..keys })).collect()
}

/// The sets that one side of a join gives the other.
fn given(
    join: &Join,
    listed: &Listed,
    estimates: &[Estimate],
    gets_keys: [bool; 2],
) -> Vec<(usize, Sinking)> {
    let sides = [LEFT, RIGHT].map(|side| &estimates[listed.inputs[side]]);
    let from = if sides[LEFT].rows < sides[RIGHT].rows { LEFT } else { RIGHT };
    let (to, most) = (1 - from, |side: usize| listed.plan.inputs()[side].rows);
    let keeps_unmatched = join.how.keeps_unmatched(to) || (join.how == How::Anti && to == LEFT);
    if keeps_unmatched || (from != join.build && most(from) / MAX_PROBE_RATIO > most(to)) {
        return Vec::new();
    }
    let set = |pair: [usize; 2]| {
        let key_count = Estimate::key_count([[LEFT, RIGHT].map(|it| sides[it].columns[pair[it]])]);
        let keys =
            Sinking { source: (listed.inputs[from], pair[from]), column: pair[to], key_count };
        let unfiltered = key_count.max(sides[from].columns[pair[from]].rows);
        (gets_keys[from] || sides[from].rows < MAX_SHARE * unfiltered).then_some((to, keys))
    };
    integer_keys(join, &listed.plan).into_iter().filter_map(set).collect()
}

/// A scan now needs steps that may come later in the list, so each is made when its inputs are.
fn rebuilt(list: &[Listed], arrived: &[Vec<Sinking>]) -> Plan {
    let (mut made, mut stack) = (vec![None::<Plan>; list.len()], vec![list.len() - 1]);
    let mut sets = std::collections::HashMap::new();
    while let Some(&at) = stack.last() {
        let (Listed { plan, inputs, .. }, waiting) = (&list[at], stack.len());
        let scan = columnar(plan).filter(|_| !arrived[at].is_empty());
        let sources = arrived[at].iter().filter(|_| scan.is_some()).map(|keys| keys.source.0);
        stack.extend(inputs.iter().copied().chain(sources).filter(|&it| made[it].is_none()));
        if stack.len() > waiting {
            continue;
        }
        stack.pop();
        if made[at].is_some() {
            continue;
        }
        let ready = |input: usize| made[input].clone().expect("it has been made");
        made[at] = Some(match scan {
            None => plan.with_inputs(inputs.iter().copied().map(ready).collect()),
            Some(scan) => {
                let (key_filters, inputs) = arrived[at]
                    .iter()
                    .map(|&Sinking { source, column, key_count }| {
                        let set =
                            sets.entry(source).or_insert_with(|| ready(source.0).key_set(source.1));
                        (KeyFilter { column, key_count }, set.clone())
                    })
                    .unzip();
                Plan::new(Scan { key_filters, ..scan.clone() }, inputs, (**plan).clone())
            }
        });
    }
    made.pop().flatten().expect("a plan has a step")
}
