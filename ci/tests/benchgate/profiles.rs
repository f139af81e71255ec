//! `--profile`.

use crate::fixture::{APPLY, Fixture, LIB};

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "the sampler needs Linux")]
fn the_function_that_gained_time_leads_the_profile() {
    let fixture = Fixture::new();
    fixture.edit("Cargo.toml", "[[bench]]", "[profile.release]\nstrip = true\n\n[[bench]]");
    fixture.commit("Strip");
    let culprit = "#[inline(never)]
        fn checksum(rows: &[Row]) { for i in 0..rows.len() * 1000 { std::hint::black_box(i); } }
        pub fn two_largest(mut group: Vec<Row>) -> Vec<Row> { checksum(&group);";
    fixture.edit(LIB, "pub fn two_largest(mut group: Vec<Row>) -> Vec<Row> {", culprit);

    let run = fixture.ab(&["--profile"]).exits(1);
    let profile = &run.json()["profiles"][0];
    assert_eq!(profile["name"], APPLY, "{}", run.stderr);
    // On a busy machine, waiting for a CPU may gain even more.
    let mut functions = profile["functions"].as_array().unwrap().iter();
    let first = functions.find(|f| !f["name"].as_str().unwrap().contains("off the CPU")).unwrap();
    assert!(first["name"] == "fixture::checksum" && first["a"] == 0.0, "{profile}");
    let report =
        std::fs::read_to_string(fixture.root.join("target/benchgate/report.html")).unwrap();
    assert!(report.contains("<code>fixture::checksum") && report.contains("data:image/svg+xml"));
}
