//! The times as a Markdown table.

use super::{Peer, Timing};

/// The names of the questions that are summed up together start alike.
type Families = &'static [(char, &'static str)];
pub(super) const H2O: Families = &[('q', "Group-by"), ('j', "Joins")];
pub(super) const TPCH: Families = &[('q', "TPC-H")];

pub(super) fn markdown(ours: &[Timing], peers: &[Peer], families: Families) -> String {
    let lead = |at: usize| {
        let fastest = peers.iter().map(|peer| peer.answers[at].seconds).fold(f64::MAX, f64::min);
        fastest / ours[at].seconds
    };
    let cells = |cell: &dyn Fn(&Peer) -> String| Vec::from_iter(peers.iter().map(cell)).join(" | ");
    let names = cells(&|peer| format!("{} {}", peer.name, peer.version));
    let mut lines = vec![
        format!("| Milliseconds | Shardframe | {names} | Fastest peer over ours |"),
        format!("|---|{}", "--:|".repeat(peers.len() + 2)),
    ];
    for (at, Timing { question, seconds, .. }) in ours.iter().enumerate() {
        let theirs = cells(&|peer| format!("{:.1}", peer.answers[at].seconds * 1e3));
        lines.push(format!("| {question} | {:.1} | {theirs} | {:.2}x |", seconds * 1e3, lead(at)));
    }
    lines.push(String::new());

    for &(initial, family) in families {
        let members = (0..ours.len()).filter(|&at| ours[at].question.starts_with(initial));
        let logs: Vec<_> = members.map(|at| lead(at).ln()).collect();
        if !logs.is_empty() {
            let mean = (logs.iter().sum::<f64>() / logs.len() as f64).exp();
            lines.push(format!("{family}: {mean:.2}x the fastest peer, as a geometric mean."));
        }
    }
    let before = lines.len();
    for peer in peers {
        for (Timing { question, .. }, answer) in ours.iter().zip(&peer.answers) {
            let differs = |how| format!("- {} answers {question} differently: {how}", peer.name);
            lines.extend(answer.difference.as_ref().map(differs));
        }
    }
    lines.extend((lines.len() == before).then(|| "All answers agree.".to_owned()));
    lines.join("\n") + "\n"
}
