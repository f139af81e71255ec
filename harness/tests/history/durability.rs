//! Writers that are killed, that race, and that run out of room.

use std::collections::BTreeSet;
use std::process::{Command, Stdio};
use std::time::Instant;

use benchgate_history::{History, Outcome};

use crate::Project;

const BENCHMARKS: usize = 150;

/// Writes the file of a run whose times all equal its number.
fn file(project: &Project, number: u32) -> String {
    let names: Vec<_> = (0..BENCHMARKS).map(|n| format!("b{n}")).collect();
    let name = format!("{number}.json");
    project.write(&name, &Vec::from_iter(names.iter().map(|name| (&**name, f64::from(number)))));
    name
}

fn import(project: &Project, number: u32) -> Command {
    let mut command = project.command(&format!("import {} --history h", file(project, number)));
    command.stdout(Stdio::null()).stderr(Stdio::null());
    command
}

/// The numbers of the stored runs, each of which must be whole.
fn stored(project: &Project) -> BTreeSet<u32> {
    let history = History::open(&project.path("h")).unwrap();
    let number = |id: &String| {
        let results = history.run(id).unwrap().unwrap().results;
        let Outcome::Samples(samples) = &results[BENCHMARKS - 1].outcome else { panic!() };
        samples[4] as u32
    };
    history.run_ids().unwrap().iter().map(number).collect()
}

#[test]
fn a_writer_killed_at_any_moment_loses_no_finished_run() {
    let project = Project::new();
    let (mut finished, mut in_the_act) = (BTreeSet::new(), 0);
    let rng = &mut fastrand::Rng::with_seed(1);
    let journal = project.path("h-journal");
    for number in 1..=200 {
        let start = Instant::now();
        if number % 20 == 1 {
            assert!(import(&project, 1000 + number).status().unwrap().success());
            finished.insert(1000 + number);
        }
        let mut writer = import(&project, number).spawn().unwrap();
        // Most of a process's life is before its write, so the random wait starts with that.
        while !journal.exists()
            && writer.try_wait().unwrap().is_none()
            && start.elapsed().as_secs() < 60
        {
            std::thread::yield_now();
        }
        std::thread::sleep(std::time::Duration::from_micros(rng.u64(..12_000)));
        writer.kill().unwrap();
        if writer.wait().unwrap().success() {
            finished.insert(number);
        }
        in_the_act += usize::from(journal.exists());
        History::open(&project.path("h")).unwrap();
        // One that was killed before it touched the file is left behind, and would mislead the wait.
        let _ = std::fs::remove_file(&journal);
    }
    println!("{in_the_act} of 200 writers were killed inside their transaction");
    assert!(in_the_act > 0 && stored(&project).is_superset(&finished));
}

#[test]
fn four_writers_at_once_all_keep_their_runs() {
    let project = &Project::new();
    std::thread::scope(|scope| {
        for writer in 0..4 {
            scope.spawn(move || {
                (1..=10).for_each(|n| {
                    assert!(import(project, writer * 10 + n).status().unwrap().success())
                })
            });
        }
    });
    assert_eq!(stored(project), (1..=40).collect());
}

#[test]
fn a_file_that_cannot_grow_keeps_every_finished_run() {
    let project = Project::new();
    let limited = |number| {
        let script = format!(
            "trap '' XFSZ; ulimit -f 400; exec \"$0\" import {} --history h",
            file(&project, number)
        );
        let mut shell = Command::new("sh");
        shell.args(["-c", &script, env!("CARGO_BIN_EXE_benchgate")]).current_dir(&project.0);
        shell.output().unwrap().status.code()
    };
    let full = (1..100).find(|&number| limited(number) != Some(0)).unwrap();
    assert!(full > 2 && limited(full) == Some(3));
    assert_eq!(stored(&project), (1..full).collect());
    assert!(import(&project, full).status().unwrap().success());
}
