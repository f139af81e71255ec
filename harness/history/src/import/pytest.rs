//! pytest-benchmark's JSON: seconds for one iteration, with or without each round.

use benchgate_stats::imported::Evidence;
use benchgate_stats::{Machine, Metric};
use serde::Deserialize;
use serde_json::Value;

use crate::import::json::{self, Number, floats, measured};
use crate::import::readings::{Readings, several};
use crate::import::{Flaw, Results};

#[derive(Deserialize)]
struct File {
    benchmarks: Vec<Benchmark>,
    #[serde(default)]
    commit_info: Value,
    #[serde(default)]
    machine_info: Value,
}

#[derive(Deserialize)]
struct Benchmark {
    fullname: Option<String>,
    name: Option<String>,
    stats: Stats,
}

#[derive(Deserialize)]
struct Stats {
    data: Option<Vec<Number>>,
    median: Option<Number>,
    mean: Option<Number>,
    q1: Option<Number>,
    q3: Option<Number>,
}

pub(crate) fn read(text: &str) -> Result<Results, Flaw> {
    let File { benchmarks, commit_info, machine_info: info } = json::parse(text)?;
    let mut readings = Readings::default();
    for Benchmark { fullname, name, stats } in benchmarks {
        let name =
            fullname.or(name).ok_or_else(|| Flaw::new(1, "a benchmark has no `fullname`"))?;
        // Rounds that someone has cut short or edited are no sample, but the statistics stand.
        let rounds = stats.data.and_then(|data| several(floats(&data), Evidence::Iterations));
        let spread = measured(stats.q1).zip(measured(stats.q3));
        let summary =
            measured(stats.median.or(stats.mean)).map(|value| Evidence::Summary { value, spread });
        let problem = || Flaw::about(text, &name, "needs numbers in `data`, `median` or `mean`");
        readings.add(&name, Metric::Time, rounds.or(summary).ok_or_else(problem)?);
    }
    let word = |key: &str| info[key].as_str().unwrap_or_default();
    let cpu = info["cpu"]["brand_raw"].as_str().or(info["cpu"]["brand"].as_str());
    Ok(Results {
        tool: "pytest-benchmark",
        commit: json::commit_id(&commit_info["id"]),
        committed_at: commit_info["time"].as_str().and_then(seconds),
        dirty: commit_info["dirty"] == true,
        machine: cpu.map(|cpu| Machine {
            cpu: cpu.to_owned(),
            cpus: info["cpu"]["count"].as_u64().unwrap_or(0) as usize,
            os: format!("{} {}, {}", word("system"), word("release"), word("machine")),
        }),
        toolchain: format!("{} {}", word("python_implementation"), word("python_version"))
            .trim()
            .into(),
        readings: readings.finish(),
        ..Results::default()
    })
}

/// From `2019-12-06T16:36:53+09:00`.
fn seconds(time: &str) -> Option<i64> {
    let in_utc = || format!("{time}Z").parse();
    time.parse::<jiff::Timestamp>().or_else(|_| in_utc()).ok().map(|time| time.as_second())
}
