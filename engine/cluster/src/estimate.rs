use shardframe_graph::remote::count_tasks;
use shardframe_graph::{Collection, Result};

/// What a collection would cost on a cluster, by its plan.
///
/// Bytes are counted for frames only. They err high where the plan cannot tell how far a filter or
/// a group-by shrinks its rows, and take a string for 32 bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Estimate {
    /// The tasks that Dask has to schedule.
    pub tasks: usize,
    /// What all stages of all shuffles hand on.
    pub shuffled_bytes: u64,
    /// What broadcast joins send to every worker.
    pub broadcast_bytes: u64,
}

/// Lays a collection out as for a cluster. It needs none, and runs nothing.
pub fn estimate(collection: &impl Collection) -> Result<Estimate> {
    let (graph, tasks) = count_tasks(collection)?;
    let total = |name: &str| {
        let bytes = graph.layers().filter_map(|layer| layer.arguments()?.get(name)?.as_u64());
        bytes.fold(0, u64::saturating_add)
    };
    let (shuffled_bytes, broadcast_bytes) = (total("shuffled_bytes"), total("broadcast_bytes"));
    Ok(Estimate { tasks, shuffled_bytes, broadcast_bytes })
}
