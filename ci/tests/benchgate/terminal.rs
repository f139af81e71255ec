//! What a person sees.

use std::process::Command;

use crate::fixture::{Fixture, Run};

#[test]
fn colour_is_for_terminals_and_yields_to_no_color() {
    let fixture = Fixture::empty();
    let has_colour = |variables: &[&str]| {
        let mut command = fixture.command(&["--cmd=true", "--cmd=false"]);
        command.env_remove("NO_COLOR").env_remove("CLICOLOR_FORCE");
        let run = Run::of(command.envs(variables.iter().map(|name| (name, "1")))).exits(3);
        assert!(!run.stderr.contains(['\r', '\x1b']), "{:?}", run.stderr);
        run.stdout.contains('\x1b')
    };
    assert!(!has_colour(&[]));
    assert!(has_colour(&["CLICOLOR_FORCE"]));
    assert!(!has_colour(&["CLICOLOR_FORCE", "NO_COLOR"]));
}

#[test]
fn bash_completes_commands_and_flags() {
    let script = Run::of(&mut Fixture::empty().benchgate(&["completions", "bash"])).exits(0).stdout;
    let ask =
        "COMP_WORDS=(benchgate bisect --rest) COMP_CWORD=2; _benchgate benchgate --rest bisect";
    let dir = tempfile::tempdir().unwrap();
    std::fs::write(dir.path().join("ask"), format!("{script}\n{ask}; echo $COMPREPLY")).unwrap();
    assert_eq!(Run::of(Command::new("bash").arg(dir.path().join("ask"))).stdout, "--restart\n");
}
