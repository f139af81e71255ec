//! The page, rendered from made-up results.

use benchgate_stats::decision::{Decided, Policy};
use benchgate_stats::{
    Comparison, Estimate, Machine, Method, Metric, Row, Sample, Sampling, Subject, Verdict,
};

fn measured(name: &str, metric: Metric, verdict: Verdict, a: f64, ratio: f64) -> Row {
    let (b, low, high) = (a * ratio, ratio * 0.99, ratio * 1.01);
    let (firm_low, firm_high) = (low, high);
    Row {
        metric,
        estimate: Some(Estimate { ratio, low, high, firm_low, firm_high, threshold: 0.02, a, b }),
        reason: None,
        sampling: Some(Sampling::LockStep),
        samples: vec![Sample { a, b, ratio }; 8],
        ..Row::unmeasured(name, verdict, "")
    }
}

fn page(text: &str, results: Vec<Row>) -> String {
    let subject = |commit: &str| Subject {
        label: text.to_owned(),
        commit: Some(commit.repeat(40)),
        summary: Some(text.to_owned()),
        dirty: false,
    };
    let comparison = Comparison {
        machine: Machine { cpu: text.to_owned(), cpus: 2, os: text.to_owned() },
        method: Method { added_rustflags: vec![text.to_owned()], ..Method::default() },
        ..Comparison::new(subject("a"), subject("b"), results)
    };
    let mut result = Decided::new(comparison, Policy::default());
    result.decision.notes.push(text.to_owned());
    benchgate_reports::html(&result).unwrap()
}

#[test]
fn the_verdict_comes_first_and_the_worst_row_leads() {
    let calm = measured("calm", Metric::Time, Verdict::Unchanged, 1e-3, 1.0);
    let slow = measured("sluggish", Metric::Time, Verdict::Regressed, 1e-3, 1.4);
    let html = page("plain", vec![calm, slow]);
    let order = ["<h1>B has regressed", &"a".repeat(40), "sluggish", "+40.0%", "calm", "Lock-step"];
    assert!(order.map(|text| html.find(text).expect(text)).is_sorted());
}

#[test]
fn markup_in_names_and_messages_stays_text() {
    let markup = r#"</svg></title><script>alert("x")</script><img src='y'> & ../z"#;
    let rows = vec![
        measured(markup, Metric::Time, Verdict::Regressed, 1e-3, 2.0),
        Row::unmeasured(markup, Verdict::Failed, format!("{markup}\n{markup}")),
        Row::unmeasured(markup, Verdict::Missing, markup),
    ];
    let html = page(markup, rows);
    assert!(!html.contains("<script") && !html.contains("<img"));
    assert_eq!(html.matches("<svg").count(), html.matches("</svg>").count());
    assert!(html.contains("&#60;script&#62;alert("));
}

#[test]
fn the_page_loads_nothing() {
    let html = page("x", vec![measured("x", Metric::Time, Verdict::Improved, 1.0, 0.5)]);
    for reference in ["src=", "<link", "url(", "@import", "href=\"http"] {
        assert!(!html.contains(reference), "{reference}");
    }
}

#[test]
fn extreme_and_empty_results_are_drawn() {
    let rows = vec![
        measured("none", Metric::PeakMemory, Verdict::Unchanged, 0.0, 1.0),
        measured("huge", Metric::Time, Verdict::Regressed, 1e-9, 1e7),
        measured("gone", Metric::Time, Verdict::Improved, 100.0, 1e-9),
    ];
    let html = page("x", rows);
    assert_eq!(html.matches("<figure>").count(), 6);
    assert!(!html.contains("NaN"));
    assert!(page("x", vec![]).contains("<h1>Nothing was compared"));
}
