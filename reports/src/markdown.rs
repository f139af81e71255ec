//! Markdown for a job summary, a comment or an issue.
//!
//! Users' text goes in code spans, the one place where no flavour of Markdown
//! makes links, mentions, emoji or HTML of it.

use benchgate_stats::decision::{Decided, Outcome};
use benchgate_stats::status::{Concern, Kind};
use benchgate_stats::timeline::{Finding, State, Timeline};
use benchgate_stats::{Row, Verdict, percent, visible};

/// A comment on GitHub holds 65,536 characters, so the least pressing rows are left out past this.
const MAX_BYTES: usize = 60_000;
/// Of a name, a message or a reason.
const MAX_CHARS: usize = 300;
/// Of a finding's benchmarks, commits and dependencies.
const MAX_LISTED: usize = 30;

/// The verdicts, with what needs attention first and the unchanged rows folded away.
pub fn markdown(Decided { comparison, decision, .. }: &Decided) -> String {
    let mut text = format!("### {}\n\n", decision.headline);
    text.extend(decision.proof().map(|proof| proof + "\n\n"));
    if !decision.notes.is_empty() {
        text += &listed(&decision.notes, |note| format!("- {}", code(&note.replace('`', ""))));
    }
    for (side, subject) in [("A", &comparison.a), ("B", &comparison.b)] {
        text += &format!("- {side}: {}\n", code(&subject.to_string()));
    }
    let head = format!(
        "\n| Benchmark | Metric | Verdict | A | B | Change | {} interval | Note |\n\
         |---|---|---|--:|--:|--:|--:|---|\n",
        percent(comparison.method.confidence)
    );
    let mut rows: Vec<_> = comparison.results.iter().collect();
    rows.sort_by(|a, b| a.worst_first(b));
    let mut left_out = 0;
    for group in
        rows.chunk_by(|a, b| (a.verdict == Verdict::Unchanged) == (b.verdict == Verdict::Unchanged))
    {
        let folded = group[0].verdict == Verdict::Unchanged;
        if folded {
            text += &format!("\n<details><summary>{} unchanged</summary>\n", group.len());
        }
        text += &head;
        for row in group {
            if text.len() < MAX_BYTES { text += &line(row) } else { left_out += 1 }
        }
        if folded {
            text += "\n</details>\n";
        }
    }
    if left_out > 0 {
        text += &format!("\n{left_out} more rows are in the full report.\n");
    }
    text
}

fn line(row: &Row) -> String {
    let figures = row.figures(3).unwrap_or_default().map(|figure| plain(&figure));
    let verdict = match row.outcome {
        Outcome::Pass => row.verdict.to_string(),
        _ => format!("**{}**", row.verdict),
    };
    let (name, metric) = (cell(&row.name), plain(&row.metric.to_string()));
    let note = cell(row.reason.as_deref().unwrap_or_default());
    format!("| {name} | {metric} | {verdict} | {} | {note} |\n", figures.join(" | "))
}

/// Every finding that still stands.
pub fn findings_markdown(timeline: &Timeline) -> String {
    let mut text = match timeline.findings.iter().filter(|f| f.state == State::Open).count() {
        0 => "### No open finding\n".to_owned(),
        count => format!("### Open findings: {count}\n"),
    };
    for Concern { headline, detail, .. } in
        timeline.concerns.iter().filter(|it| it.kind != Kind::Open)
    {
        text += &format!("\n{headline}. {}\n", plain(detail));
    }
    for finding in timeline.findings.iter().filter(|finding| !finding.state.is_over()) {
        if text.len() > MAX_BYTES {
            return text + "\nMore findings are in the full report.\n";
        }
        text += &format!(
            "\n#### {}\n\n{}",
            code(&finding.title()),
            finding_markdown(timeline, finding)
        );
    }
    text
}

/// What got worse, what changed there, and what to run next.
pub fn finding_markdown(timeline: &Timeline, finding: &Finding) -> String {
    let mut text = format!("This finding is **{}**.", finding.state);
    let environment = timeline.environments[finding.environment].to_string();
    if !environment.is_empty() {
        text += &format!(" It was measured on {}.", code(&environment));
    }
    text += "\n\n| Benchmark | Metric | Change | State | Note |\n|---|---|---|---|---|\n";
    text += &listed(&finding.benchmarks, |each| {
        let (metric, note) =
            (plain(&each.metric.to_string()), cell(&each.acceptance().unwrap_or_default()));
        format!(
            "| {} | {metric} | {} | {} | {note} |",
            cell(&each.name),
            plain(&each.size()),
            each.state
        )
    });
    if let Some(commit) = finding.bad.as_ref().filter(|_| finding.code_stood_still()) {
        text += &format!("\nThe code stood still, at {}.\n", code(commit));
    } else if !finding.commits.is_empty() {
        text += "\nCommits:\n\n";
        text +=
            &listed(&finding.commits, |c| format!("- {} {}", plain(c.short()), code(&c.summary)));
    }
    if !finding.dependencies.is_empty() {
        text += "\nDependencies that moved:\n\n";
        text += &listed(&finding.dependencies, |moved| format!("- {}", code(&moved.to_string())));
    }
    if let Some(caveat) = &finding.caveat {
        text += &format!("\n{caveat}\n");
    }
    if let Some(command) = &finding.next {
        text += &format!("\nNext:\n\n    {}\n", command.replace(char::is_control, " "));
    }
    text
}

fn listed<T>(items: &[T], line: impl Fn(&T) -> String) -> String {
    let text: String = items.iter().take(MAX_LISTED).map(|item| line(item) + "\n").collect();
    match items.len().saturating_sub(MAX_LISTED) {
        0 => text,
        more => format!("{text}\nAnd {more} more.\n"),
    }
}

/// One line in a code span, whose fence is longer than any run of backticks in it.
fn code(text: &str) -> String {
    let more = if text.chars().nth(MAX_CHARS).is_some() { "…" } else { "" };
    let text = visible(&format!("{text:.MAX_CHARS$}{more}")).replace(char::is_control, " ");
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let (fence, gap) = ("`".repeat(longest + 1), if longest > 0 { " " } else { "" });
    if text.trim().is_empty() { String::new() } else { format!("{fence}{gap}{text}{gap}{fence}") }
}

/// A table is split at bars before its code spans are read.
fn cell(text: &str) -> String {
    code(text).replace('|', "\\|")
}

/// Figures and metrics are nearly always harmless, but another tool's unit can hold anything.
fn plain(text: &str) -> String {
    let harmless = |c: char| c.is_alphanumeric() || " .,+-%×/".contains(c);
    if text.chars().all(harmless) && !text.contains("www.") { text.to_owned() } else { cell(text) }
}
