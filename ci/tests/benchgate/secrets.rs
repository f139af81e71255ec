//! Tokens stay out of all that is shown or stored.

use std::fs;
use std::path::Path;

use crate::fixture::{BRIEF, Fixture, Run};

const TOKEN: &str = "swordfish";

#[track_caller]
fn assert_no_file_has_it(folder: &Path) {
    for path in fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            assert_no_file_has_it(&path);
        } else {
            let bytes = fs::read(&path).unwrap();
            assert!(!bytes.windows(TOKEN.len()).any(|it| it == TOKEN.as_bytes()), "{path:?}");
        }
    }
}

#[test]
fn a_token_that_a_failing_benchmark_prints_is_masked_everywhere() {
    let fixture = Fixture::empty();
    fixture.write("benchgate.toml", "commands.benchmarks.fetch = 'sh fetch'");
    fixture.write("fetch", "true");
    fixture.commit("Start");
    fixture.write("fetch", "echo \"$API_TOKEN was refused\" >&2; exit 1");
    fixture.commit("Fail");

    let run = |args: &[&str], inherited: bool| {
        let mut command = fixture.benchgate(args);
        let run = Run::of(command.envs(inherited.then_some(("API_TOKEN", TOKEN))));
        assert!(!run.stdout.contains(TOKEN) && !run.stderr.contains(TOKEN), "{args:?}");
        assert_no_file_has_it(&fixture.root);
        run
    };
    let gate = run(&[&["gate", "--base=HEAD~1"][..], &BRIEF].concat(), true).exits(3);
    assert!(gate.verdict("fetch", "failed").ends_with("*** was refused"));
    let given = format!("--env=API_TOKEN={TOKEN}");
    run(&["ab", "HEAD~1", "HEAD", &given], false).exits(3);
    run(&["run", "..HEAD", "--budget=200ms"], true);
    run(&["run", "..HEAD", "--budget=200ms", &given], false);
    let history = run(&["history", "export", "--format=json"], false).exits(0);
    assert!(history.stdout.contains("*** was refused"));
    run(&["report"], false).exits(0);
}
