//! A project with one benchmark that sleeps, its server, and the machine that runs its jobs.

use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::Command;

use base64::prelude::{BASE64_STANDARD, Engine};

use crate::fixture::{Fixture, Run};
use crate::services::server::{OpenRequest, READ_TOKEN, Server, WRITE_TOKEN};
use crate::services::{copy_folder, empty_folder, source};

pub const VERSION: &str = concat!("v", env!("CARGO_PKG_VERSION"));

const CONFIG: &str = "threshold = '15%'\nbudget = '8s'\ngate.ceiling = '30%'\n\
    [commands]\nbuild = 'sh build'\nbenchmarks.nap = 'sh nap'\n";

/// Has no toolchain until it is asked for one. Its `cargo install` gives the Benchgate under test.
const RUSTUP: &str = r#"
case "$*" in
    "toolchain install "*) touch "$HOME/toolchain-$3"; exit ;;
    "run "*" cargo "*) test -f "$HOME/toolchain-$2" || exit 1 ;;
    *) exit 1 ;;
esac
test "$4" = install || exit 0
echo "$2 in $PWD with flags '$RUSTFLAGS'" >>"$TOP/installs"
while [ "$1" != --root ]; do shift; done
mkdir -p "$2/bin"
cp "$TOP/under-test" "$2/bin/benchgate"
cp "$TOP/under-test" "$2/bin/cargo-benchgate"
"#;

/// On a runner, notes which revision it is, and what it can see.
const BUILD: &str = r#"
test "$HOME" -ef "$TOP/runner/home" || exit 0
cat mark >>"$TOP/built"
cd "$TOP"
(env; git -C runner/project config --list; cat runner/temp/*.config) >>seen 2>&1 || true
"#;

const BENCH: &str = r#"fn main() {
    let mut suite = benchgate_probe::Suite::new();
    let nap = || std::thread::sleep(std::time::Duration::from_millis(50));
    suite.add("nap", |bencher| bencher.iter(nap));
    suite.run();
}"#;

pub struct Project {
    /// A developer's clone.
    pub clone: Fixture,
    pub server: Server,
    pub default_branch: &'static str,
}

impl Project {
    /// One commit, marked `start`, on a default branch that Benchgate would not guess.
    pub fn new() -> Self {
        let clone = Fixture::empty();
        let server = Server::start(clone.dir.path().join("server"));
        let project = Self { clone, server, default_branch: "trunk" };
        let (clone, top) = (&project.clone, project.path(""));
        let origin = project.server.root.join("team/project.git");
        clone.git(&["init", "--bare", "--initial-branch=trunk", origin.to_str().unwrap()]);
        clone.git(&[
            "-C",
            origin.to_str().unwrap(),
            "config",
            "uploadpack.allowAnySHA1InWant",
            "true",
        ]);
        clone.git(&["remote", "add", "origin", origin.to_str().unwrap()]);
        clone.git(&["switch", "--create", project.default_branch]);

        let under_test = format!("exec {:?} \"$@\"", env!("CARGO_BIN_EXE_benchgate-under-test"));
        project.script("under-test", &under_test);
        project.script("bin/rustup", &format!("TOP={top:?}{RUSTUP}"));
        clone.write("build", &format!("TOP={top:?}{BUILD}"));
        clone.write("benchgate.toml", CONFIG);
        clone.write("rust-toolchain.toml", "toolchain.channel = '1.60.0'\n");
        clone.write("nap", "sleep 0.1");
        project.commit("start");
        project
    }

    pub fn path(&self, name: &str) -> PathBuf {
        self.clone.dir.path().canonicalize().unwrap().join(name)
    }

    pub fn script(&self, name: &str, text: &str) {
        let path = self.path(name);
        fs::create_dir_all(path.parent().unwrap()).unwrap();
        fs::write(&path, format!("#!/bin/sh\n{text}\n")).unwrap();
        fs::set_permissions(path, fs::Permissions::from_mode(0o755)).unwrap();
    }

    /// Commits and pushes the present branch.
    pub fn commit(&self, mark: &str) -> String {
        self.clone.write("mark", &format!("{mark}\n"));
        let commit = self.clone.commit(mark);
        self.clone.git(&["push", "--force", "origin", "HEAD"]);
        commit
    }

    /// Makes it a Cargo project. Its dependency, which is returned, notes each time it is built.
    pub fn use_cargo(&self) -> Fixture {
        let (dependency, clone) = (Fixture::empty(), &self.clone);
        let package = |name| {
            format!("package = {{ name = '{name}', version = '0.1.0', edition = '2024' }}\n")
        };
        dependency.write("Cargo.toml", &package("dependency"));
        dependency.write("src/lib.rs", "");
        self.mark_dependency(&dependency, "locked");

        let (url, probe) = (dependency.url(), source().join("harness/probe"));
        let rest = format!(
            "bench = [{{ name = 'nap', harness = false }}]\n[dependencies]\n\
             dependency.git = {url:?}\nbenchgate-probe.path = {probe:?}\n"
        );
        clone.write("Cargo.toml", &(package("project") + &rest));
        clone.write("benches/nap.rs", BENCH);
        clone.write("benchgate.toml", CONFIG.split("[commands]").next().unwrap());
        clone.git(&["rm", "rust-toolchain.toml"]);
        let mut lock = Command::new(env!("CARGO"));
        lock.arg("generate-lockfile")
            .env("CARGO_HOME", self.path("cargo"))
            .current_dir(&clone.root);
        Run::of(&mut lock).exits(0);
        for tool in ["cargo", "rustc"] {
            let real = Path::new(env!("CARGO")).with_file_name(tool);
            self.script(&format!("bin/{tool}"), &format!("exec {real:?} \"$@\""));
        }
        self.commit("cargo");
        dependency
    }

    pub fn mark_dependency(&self, dependency: &Fixture, mark: &str) {
        let open = format!(
            "std::fs::File::options().create(true).append(true).open({:?})",
            self.path("built")
        );
        let note = format!("std::io::Write::write_all(&mut {open}.unwrap(), b\"{mark}\\n\")");
        dependency.write("build.rs", &format!("fn main() {{ {note}.unwrap() }}"));
        dependency.commit(mark);
    }

    pub fn slow_down_by_40_percent(&self) {
        self.clone.write("nap", "sleep 0.14");
    }

    /// As a developer does, once the gate has blocked.
    pub fn accept(&self) {
        let benchgate = |args: &[&str]| Run::of(&mut self.clone.benchgate(args));
        benchgate(&["gate", "--base", self.default_branch]).exits(1);
        benchgate(&["accept", "--reason", "It checks its input now"]).exits(0);
    }

    /// Opens request 1 from the present commit, or updates it. Gives the service's merge commit.
    pub fn request(&self, owner: &str, target: &str) -> String {
        let git = |args: &[&str]| self.clone.git(args);
        let (branch, commit) = (git(&["branch", "--show-current"]), git(&["rev-parse", "HEAD"]));
        git(&["switch", "--detach", target]);
        git(&["merge", "--no-ff", "--strategy-option=theirs", "--message=Merge", &commit]);
        let merge = git(&["rev-parse", "HEAD"]);
        git(&["push", "--force", "origin", "HEAD:refs/pull/1/merge"]);
        git(&["switch", &branch]);
        if owner != "team" {
            git(&["push", "origin", "--delete", &branch]);
        }
        self.server.state().requests =
            vec![OpenRequest { number: 1, owner: owner.into(), branch, commit }];
        merge
    }

    /// Serves what GitLab's jobs fetch of Benchgate.
    pub fn serve_benchgate(&self) {
        let fixture = Fixture::empty();
        copy_benchgate(&fixture.root);
        fixture.commit("Release");
        fixture.git(&["tag", VERSION]);
        let served = self.server.root.join("OWNER/benchgate.git");
        fixture.git(&["clone", "--bare", ".", served.to_str().unwrap()]);
    }

    pub fn workspace(&self) -> PathBuf {
        self.path("runner/project")
    }

    pub fn new_runner(&self) {
        empty_folder(&self.path("runner"));
        for folder in ["project", "temp", "home"] {
            fs::create_dir(self.path("runner").join(folder)).unwrap();
        }
    }

    pub fn on_runner(&self, program: &str) -> Command {
        let mut command = Command::new(program);
        let path = format!("{}:{}", self.path("bin").display(), std::env::var("PATH").unwrap());
        command.env_clear().env("PATH", path).env("GIT_TERMINAL_PROMPT", "0");
        command.env("HOME", self.path("runner/home")).env("TMPDIR", self.path("runner/temp"));
        command.env("RUSTFLAGS", "--cfg=for_the_project").current_dir(self.workspace());
        command
    }

    pub fn git_on_runner(&self, args: &[&str]) {
        Run::of(self.on_runner("git").args(args)).exits(0);
    }

    /// The lines that were noted in this file since the last call.
    pub fn take(&self, name: &str) -> Vec<String> {
        let text = fs::read_to_string(self.path(name)).unwrap_or_default();
        fs::write(self.path(name), "").unwrap();
        text.lines().map(String::from).collect()
    }

    /// The marks of the revisions that were built since the last call, sorted.
    pub fn built(&self) -> Vec<String> {
        let mut marks = self.take("built");
        marks.sort();
        marks.dedup();
        marks
    }

    #[track_caller]
    pub fn assert_that_its_code_saw_no_token(&self) {
        let seen = self.take("seen").join("\n");
        assert!(seen.contains("remote.origin.url"), "{seen}");
        for token in [READ_TOKEN, WRITE_TOKEN] {
            let encoded = BASE64_STANDARD.encode(format!("x-access-token:{token}"));
            assert!(!seen.contains(token) && !seen.contains(&encoded), "{seen}");
        }
    }

    /// The text of the only comment.
    #[track_caller]
    pub fn comment(&self) -> String {
        let comments = self.server.state().comments.clone();
        assert_eq!(comments.len(), 1, "{comments:?}");
        comments[0].body.clone()
    }

    /// How many runs the history's branch has.
    pub fn stored_runs(&self) -> usize {
        self.clone.git(&["fetch", "origin", "benchgate-history"]);
        self.clone.git(&["ls-tree", "-r", "FETCH_HEAD", "runs"]).lines().count()
    }
}

/// What the jobs read of Benchgate's source.
pub fn copy_benchgate(to: &Path) {
    for folder in ["ci/jobs", "harness/src", "reports/src"] {
        copy_folder(&source().join(folder), &to.join(folder));
    }
    for file in ["Cargo.toml", "Cargo.lock", "LICENSE-APACHE", "LICENSE-MIT"] {
        fs::copy(source().join(file), to.join(file)).unwrap();
    }
}
