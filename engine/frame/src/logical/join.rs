//! A join: its columns, and the partitions and the order of its rows.

use std::sync::Arc;

use arrow::datatypes::{DataType, Field, Schema};
use shardframe_kernels::{Domain, JoinKeys, always_converts, common_type, is_text, plain_type};

use super::{Divisions, Index, Node, Plan, Properties, row_bytes};
use crate::schema::Columns;
use crate::{Error, Result, schema};

/// Which rows a join keeps.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[non_exhaustive]
pub enum How {
    /// Each pair of rows whose keys match.
    Inner,
    /// Those, and each left row without a match, with nulls on the right.
    Left,
    /// Those, and each right row without a match, with nulls on the left.
    Right,
    /// Those, and the rows of either side without a match.
    Outer,
    /// Each left row that has a match, once, and only the left columns.
    Semi,
    /// Each left row that has no match, and only the left columns.
    Anti,
}

/// How the rows of two frames meet. The rows of the result are the same with each.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum Strategy {
    /// Along divisions if both sides are indexed by a key, else by the size of the smaller side.
    #[default]
    Auto,
    /// One side is gathered, and each partition of the other looks its keys up there.
    Broadcast,
    /// Both sides are shuffled by key.
    Shuffle,
}

/// A table of this many rows is built in less time than the other side is shuffled.
const BROADCAST_ROWS: u64 = 1 << 21;

/// With dense keys, building is a single cheap pass, so much larger tables pay.
const DENSE_BROADCAST_ROWS: u64 = 1 << 25;

pub(crate) const LEFT: usize = 0;
pub(crate) const RIGHT: usize = 1;

pub(crate) struct JoinSpec<'a> {
    pub how: How,
    /// The positions of the keys in the left frame, and in the right.
    pub keys: [Vec<usize>; 2],
    pub suffix: &'a str,
    pub strategy: Strategy,
    pub nulls_equal: bool,
}

/// Where a column of the result comes from.
#[derive(Clone, Copy, Debug, serde::Serialize, serde::Deserialize)]
pub(crate) enum Origin {
    Side(usize, usize),
    /// A key of an outer join: the left column, or the right one where that has no row.
    Either([usize; 2]),
}

/// The partitions in which the rows of a join come.
#[derive(Clone, Copy, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
pub(crate) enum Partitioning {
    /// Between the divisions that both sides share.
    Divisions,
    /// Those of the probing side. Unless that was asked for, a cluster may still shuffle them.
    Probe { is_forced: bool },
    /// By the hash of the keys.
    Hash,
}

#[derive(Clone, serde::Serialize, serde::Deserialize)]
pub(crate) struct Join {
    pub how: How,
    pub keys: [Vec<usize>; 2],
    pub types: Arc<JoinKeys>,
    pub origins: Vec<Origin>,
    /// The side that is looked up. The rows follow the order of the other, which probes it.
    pub build: usize,
    /// A guess at its size with all columns. Were it only the wanted ones, two queries of one frame
    /// could choose differently, and find its rows in different partitions.
    pub build_bytes: u64,
    pub partitioning: Partitioning,
    pub partitions: usize,
    pub nulls_equal: bool,
    /// No strategy was asked for.
    pub is_automatic: bool,
    description: String,
}

impl How {
    pub(crate) fn keeps_unmatched(self, side: usize) -> bool {
        self == Self::Outer || self == [Self::Left, Self::Right][side]
    }

    pub(crate) fn only_filters(self) -> bool {
        matches!(self, Self::Semi | Self::Anti)
    }
}

impl Plan {
    pub fn join(&self, right: &Self, spec: JoinSpec) -> Result<Self> {
        let JoinSpec { how, keys, .. } = &spec;
        let pairs = keys[LEFT].iter().zip(&keys[RIGHT]);
        let fields = pairs.map(|(&l, &r)| key_field(self.schema.field(l), right.schema.field(r)));
        let fields = fields.collect::<Result<Vec<_>>>()?;
        let types = JoinKeys::new(&fields, spec.nulls_equal).map_err(|error| {
            Error::WrongType(error.to_string().replacen("group_by", "merge", 1))
        })?;

        let mut sides = [self.clone(), right.clone()];
        let shared = shared_divisions(&sides, &spec)?;
        for (side, plan) in sides.iter_mut().enumerate() {
            if let (Some(divisions), Some(index)) = (&shared, [self, right][side].index.as_ref()) {
                *plan = plan.with_divisions(index, divisions.clone());
            }
        }
        let build = match how {
            How::Right => LEFT,
            How::Inner | How::Outer if shared.is_none() && self.rows < right.rows => LEFT,
            _ => RIGHT,
        };
        let partitioning = if shared.is_some() {
            Partitioning::Divisions
        } else {
            partitioning(&sides, build, &spec)?
        };
        let partitions = match partitioning {
            Partitioning::Hash => self.partitions.max(right.partitions),
            _ => sides[1 - build].partitions,
        };

        let (origins, mut properties) = columns(&sides, &spec, &fields, partitions)?;
        properties.rows = if how.only_filters() { self.rows } else { self.rows.max(right.rows) };
        let names = [LEFT, RIGHT].map(|side| {
            Vec::from_iter(keys[side].iter().map(|&key| sides[side].schema.field(key).name()))
        });
        let nulls = if spec.nulls_equal { " with nulls" } else { "" };
        let description = format!("merge {how:?} {:?} = {:?}{nulls}", names[LEFT], names[RIGHT]);
        let index =
            shared.zip(self.index.as_ref()).and_then(|(divisions, Index { column, .. })| {
                let is_shared = sides[LEFT].schema.field(*column).name()
                    == sides[RIGHT].schema.field(right.index.as_ref()?.column).name();
                (is_shared || !how.keeps_unmatched(RIGHT))
                    .then_some(Index { column: *column, divisions })
            });
        let (how, types) = (spec.how, Arc::new(types));
        let build_bytes = sides[build].rows.saturating_mul(row_bytes(&sides[build].schema) as u64);
        let step = Join {
            how,
            keys: spec.keys,
            types,
            origins,
            build,
            build_bytes,
            partitioning,
            partitions,
            nulls_equal: spec.nulls_equal,
            is_automatic: spec.strategy == Strategy::Auto,
            description,
        };
        let joined = Self::new(step, sides.to_vec(), properties);
        index.map_or(Ok(joined.clone()), |index| joined.sorted_within(index))
    }
}

impl Node for Join {
    fn describe(&self) -> String {
        let partitions = match self.partitioning {
            Partitioning::Divisions => "along divisions",
            Partitioning::Probe { .. } => {
                ["in the right's partitions", "in the left's partitions"][self.build]
            }
            Partitioning::Hash => "partitioned by key",
        };
        format!("{} {partitions}", self.description)
    }

    fn is_fully_described(&self) -> bool {
        true
    }

    fn reads(&self, input: usize, wanted: &[usize]) -> Vec<usize> {
        let passed = wanted.iter().filter_map(|&column| match self.origins[column] {
            Origin::Side(side, column) => (side == input).then_some(column),
            Origin::Either(columns) => Some(columns[input]),
        });
        passed.chain(self.keys[input].iter().copied()).collect()
    }

    fn filter_origin(&self, input: usize, column: usize) -> Option<usize> {
        // A row that is dropped early would come back as nulls beside the other side's row.
        let is_safe = !self.how.keeps_unmatched(1 - input) && self.how != How::Outer;
        match self.origins[column] {
            Origin::Side(side, column) if side == input && is_safe => Some(column),
            _ => None,
        }
    }
}

/// The one type in which two keys are compared, if there is one that holds both exactly.
fn key_field(left: &Field, right: &Field) -> Result<Field> {
    let types = [left, right].map(|field| plain_type(field.data_type()));
    let is_exact = |common: &DataType| {
        !common.is_floating() || types.iter().all(|own| always_converts(own, common))
    };
    let common = common_type(types[LEFT], types[RIGHT]).filter(is_exact).ok_or_else(|| {
        Error::WrongType(format!(
            "cannot join `{}` ({}) with `{}` ({}), since no type holds both exactly; cast one of them",
            left.name(),
            types[LEFT],
            right.name(),
            types[RIGHT],
        ))
    })?;
    Ok(Field::new(left.name(), common, true))
}

/// Divisions that cover both sides, if each is indexed by the same key.
fn shared_divisions(sides: &[Plan; 2], spec: &JoinSpec) -> Result<Option<Arc<Divisions>>> {
    let (Some(left), Some(right), Strategy::Auto) =
        (&sides[LEFT].index, &sides[RIGHT].index, spec.strategy)
    else {
        return Ok(None);
    };
    let mut pairs = spec.keys[LEFT].iter().zip(&spec.keys[RIGHT]);
    let (ours, theirs) = (&left.divisions, &right.divisions);
    let is_same_type = ours.values.data_type() == theirs.values.data_type();
    if !is_same_type || !pairs.any(|pair| pair == (&left.column, &right.column)) {
        return Ok(None);
    }
    if ours.keys == theirs.keys {
        return Ok(Some(ours.clone()));
    }
    let mut keys = [&ours.keys[..], &theirs.keys].concat();
    keys.retain(|key| *key != ours.null);
    keys.sort_unstable();
    Ok(Some(Arc::new(ours.of_keys(keys)?)))
}

fn partitioning(sides: &[Plan; 2], build: usize, spec: &JoinSpec) -> Result<Partitioning> {
    let (table, probe) = (&sides[build], &sides[1 - build]);
    let is_dense = match (&spec.keys[build][..], &table.domains[spec.keys[build][0]]) {
        ([_], Domain::Range { min, max, .. }) => max - min <= 4 * i128::from(table.rows),
        _ => false,
    };
    let pays = table.rows <= BROADCAST_ROWS
        || (is_dense && table.rows <= DENSE_BROADCAST_ROWS.min(probe.rows.saturating_mul(2)));
    Ok(match (spec.strategy, spec.how) {
        (Strategy::Broadcast, How::Outer) => {
            let message = "an outer join cannot be broadcast; use Strategy::Auto".to_owned();
            return Err(Error::InvalidArgument(message));
        }
        (Strategy::Broadcast, _) => Partitioning::Probe { is_forced: true },
        (Strategy::Auto, how) if pays && how != How::Outer => {
            Partitioning::Probe { is_forced: false }
        }
        _ => Partitioning::Hash,
    })
}

/// The left columns and then the right. A key with one name on both sides is there once.
fn columns(
    sides: &[Plan; 2],
    JoinSpec { how, keys, suffix, .. }: &JoinSpec,
    key_fields: &[Field],
    partitions: usize,
) -> Result<(Vec<Origin>, Properties)> {
    let of_side = |side: usize, column: usize, may_be_missing: bool| {
        let (field, domain) = (sides[side].schema.field(column), &sides[side].domains[column]);
        let domain = if may_be_missing { domain.or_null() } else { domain.clone() };
        let field = field.clone().with_nullable(field.is_nullable() || may_be_missing);
        (Origin::Side(side, column), field, domain)
    };
    let mut columns: Vec<_> =
        (0..sides[LEFT].width()).map(|at| of_side(LEFT, at, how.keeps_unmatched(RIGHT))).collect();
    let mut is_merged = vec![how.only_filters(); sides[RIGHT].width()];
    for ((&left, &right), common) in keys[LEFT].iter().zip(&keys[RIGHT]).zip(key_fields) {
        let fields = [sides[LEFT].schema.field(left), sides[RIGHT].schema.field(right)];
        if fields[LEFT].name() != fields[RIGHT].name() {
            continue;
        }
        is_merged[right] = true;
        if *how == How::Right {
            columns[left] = of_side(RIGHT, right, false);
        } else if *how == How::Outer {
            let is_categorical = fields.iter().all(|field| {
                matches!(field.data_type(), DataType::Dictionary(..)) && is_text(field.data_type())
            });
            let data_type = match is_categorical {
                true => DataType::Dictionary(
                    Box::new(DataType::Int32),
                    Box::new(common.data_type().clone()),
                ),
                false => common.data_type().clone(),
            };
            let field = common.clone().with_data_type(data_type);
            columns[left] = (Origin::Either([left, right]), field, Domain::Unknown);
        }
    }
    let left = Columns::of(&sides[LEFT].schema);
    for column in (0..sides[RIGHT].width()).filter(|&column| !is_merged[column]) {
        let (origin, field, domain) = of_side(RIGHT, column, how.keeps_unmatched(LEFT));
        let suffix = if left.position(field.name()).is_some() { *suffix } else { "" };
        let name = format!("{}{suffix}", field.name());
        columns.push((origin, field.with_name(name), domain));
    }

    let fields = Schema::new(Vec::from_iter(columns.iter().map(|column| column.1.clone()))).fields;
    let schema = schema::distinct(fields, "rename one, or choose another suffix")?;
    let domains = columns.iter().map(|column| column.2.clone()).collect();
    let properties = Properties { domains, ..Properties::new(schema, partitions, 0) };
    Ok((columns.into_iter().map(|column| column.0).collect(), properties))
}
