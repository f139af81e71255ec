//! Shares a history through a git branch that holds one file for each run.
//!
//! Files are named by their content and only ever added, so two pushes cannot
//! conflict: the one that loses the race puts its files on top of the winner's and
//! tries again. The `git` program does the transfer, since it has the user's credentials.

use std::collections::{BTreeMap, HashSet};
use std::process::{Command, Stdio};
use std::time::Duration;

use git2::build::TreeUpdateBuilder;
use git2::{FileMode, ObjectType, Oid, Signature, Tree, TreeWalkMode, TreeWalkResult};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::run::{Rename, digest, json};
use crate::{Checkout, Error, History, Result, Run};

/// Tells a history from any other branch.
const MARKER: &str = "benchgate-history.json";
/// Rises when an older Benchgate would misread the files, or lose a part of them.
const FORMAT: u32 = 1;
/// Every lost race is another runner's success, so this many can push at once.
const ATTEMPTS: u64 = 50;
/// How many bytes of runs one transaction of a pull takes.
const BATCH_BYTES: usize = 16 << 20;

/// Where a history is shared.
#[derive(Clone, Copy, Debug)]
pub struct Remote<'a> {
    /// A remote's name or address.
    pub name: &'a str,
    /// The branch there.
    pub branch: &'a str,
}

/// What a pull brought.
#[derive(Debug, Default)]
pub struct Pulled {
    /// How many runs were new.
    pub runs: usize,
    /// How many renames were new.
    pub renames: usize,
    /// Files that could not be read, each with the reason. They do not hold up the others.
    pub damaged: Vec<String>,
}

#[derive(Serialize, Deserialize)]
struct Marker {
    format: u32,
}

impl History {
    /// Adds what the branch has and this history lacks. A branch that does not exist yet has nothing.
    pub fn pull(&mut self, checkout: &Checkout, remote: Remote<'_>) -> Result<Pulled> {
        let mut pulled = Pulled::default();
        let Some(tip) = checkout.fetch(remote)? else { return Ok(pulled) };
        let known: HashSet<_> = self.run_ids()?.into_iter().collect();
        let (mut batch, mut bytes) = (Vec::new(), 0);
        for (path, blob) in files(&checkout.history_tree(&tip, remote)?)? {
            let id = path.rsplit('/').next().and_then(|file| file.strip_suffix(".json"));
            let Some(id) = id.filter(|id| is_id(id) && !known.contains(*id)) else { continue };
            let blob = checkout.git.find_blob(blob)?;
            if path.starts_with("renames/") {
                match parse::<Rename>(blob.content()) {
                    Ok(rename) => pulled.renames += usize::from(self.insert_rename(&rename)?),
                    Err(flaw) => pulled.damaged.push(format!("{path}: {flaw}")),
                }
            } else if path.starts_with("runs/") {
                match parse::<Run>(blob.content()).and_then(|run| run.flaw().map_or(Ok(run), Err)) {
                    Ok(run) => batch.push((id.to_owned(), run)),
                    Err(flaw) => pulled.damaged.push(format!("{path}: {flaw}")),
                }
                bytes += blob.size();
            }
            if bytes > BATCH_BYTES {
                pulled.runs += self.insert(batch.iter().map(|(id, run)| (id.clone(), run)))?;
                (batch, bytes) = (Vec::new(), 0);
            }
        }
        pulled.runs += self.insert(batch.iter().map(|(id, run)| (id.clone(), run)))?;
        Ok(pulled)
    }

    /// Adds what this history has and the branch lacks, and says how many runs that was.
    /// It never forces, and touches no local branch, index or work tree.
    pub fn push(&self, checkout: &Checkout, remote: Remote<'_>) -> Result<usize> {
        let mut tip = checkout.fetch(remote)?;
        let mut attempt = 1;
        loop {
            let Some((commit, runs)) = self.commit_onto(checkout, tip.as_ref(), remote)? else {
                return Ok(0);
            };
            let refspec = format!("{commit}:refs/heads/{}", remote.branch);
            let Err(error) =
                checkout.git_program(&["push", "--quiet", "--", remote.name, &refspec])
            else {
                return Ok(runs);
            };
            std::thread::sleep(Duration::from_millis(fastrand::u64(50..100 + 100 * attempt)));
            let newer = checkout.fetch(remote)?;
            // If the branch has not moved, the cause was no race.
            if newer.as_ref().map(git2::Commit::id) == tip.as_ref().map(git2::Commit::id)
                || attempt == ATTEMPTS
            {
                return Err(error);
            }
            (tip, attempt) = (newer, attempt + 1);
        }
    }

    /// A child of `tip` with everything that it lacks, and how many runs that is.
    fn commit_onto(
        &self,
        checkout: &Checkout,
        tip: Option<&git2::Commit<'_>>,
        remote: Remote<'_>,
    ) -> Result<Option<(Oid, usize)>> {
        let git = &checkout.git;
        let base = match tip {
            Some(tip) => checkout.history_tree(tip, remote)?,
            None => {
                let mut root = git.treebuilder(None)?;
                let marker = git.blob(json(&Marker { format: FORMAT }).as_bytes())?;
                root.insert(MARKER, marker, FileMode::Blob.into())?;
                git.find_tree(root.write()?)?
            }
        };
        let present = files(&base)?;
        let mut update = TreeUpdateBuilder::new();
        let mut add = |path: String, text: String| {
            git.blob(text.as_bytes()).map(|blob| _ = update.upsert(path, blob, FileMode::Blob))
        };
        let (mut runs, mut renames) = (0, 0);
        for id in self.run_ids()? {
            // Folders keep each commit's trees small.
            let path = format!("runs/{id:.2}/{id}.json");
            if !present.contains_key(&path)
                && let Some(run) = self.run(&id)?
            {
                add(path, json(&run))?;
                runs += 1;
            }
        }
        for rename in self.renames()? {
            let path = format!("renames/{}.json", digest(&rename));
            if !present.contains_key(&path) {
                add(path, json(&rename))?;
                renames += 1;
            }
        }
        if runs + renames == 0 {
            return Ok(None);
        }
        let tree = git.find_tree(update.create_updated(git, &base)?)?;
        let who =
            git.signature().or_else(|_| Signature::now("Benchgate", "benchgate@localhost"))?;
        let message = format!("Add to the history [skip ci]\n\nRuns: {runs}\nRenames: {renames}\n");
        Ok(Some((git.commit(None, &who, &who, &message, &tree, tip.as_slice())?, runs)))
    }
}

impl Checkout {
    /// The branch's newest commit, if the remote has the branch.
    fn fetch(&self, Remote { name, branch }: Remote<'_>) -> Result<Option<git2::Commit<'_>>> {
        let theirs = format!("refs/heads/{branch}");
        if !git2::Reference::is_valid_name(&theirs) {
            return Err(Error::Refused(format!("{branch:?} cannot be the name of a branch")));
        }
        let listed = self.git_program(&["ls-remote", "--", name, &theirs])?;
        if !listed.lines().any(|line| line.split('\t').nth(1) == Some(&theirs)) {
            return Ok(None);
        }
        let ours = format!("refs/benchgate/{branch}");
        let flags = ["--quiet", "--no-tags", "--no-filter", "--no-write-fetch-head", "--refmap="];
        let refspec = format!("+{theirs}:{ours}");
        self.git_program(&[&["fetch"], &flags[..], &["--", name, &refspec]].concat())?;
        Ok(Some(self.git.find_reference(&ours)?.peel_to_commit()?))
    }

    fn history_tree<'a>(&self, tip: &git2::Commit<'a>, remote: Remote<'_>) -> Result<Tree<'a>> {
        let tree = tip.tree()?;
        let marker = tree.get_name(MARKER).and_then(|entry| self.git.find_blob(entry.id()).ok());
        let problem = match marker.and_then(|blob| parse::<Marker>(blob.content()).ok()) {
            Some(Marker { format: ..=FORMAT }) => return Ok(tree),
            Some(Marker { format }) => format!(
                "has format {format}, and this Benchgate reads up to {FORMAT}; upgrade Benchgate"
            ),
            None => "is not a Benchgate history; choose another with --branch".to_owned(),
        };
        Err(Error::Refused(format!("the branch {} {problem}", remote.branch)))
    }

    fn git_program(&self, arguments: &[&str]) -> Result<String> {
        let output = Command::new("git")
            .args(arguments)
            .current_dir(self.git.workdir().unwrap_or(self.git.path()))
            .stdin(Stdio::null())
            .output()
            .map_err(|error| Error::Git(format!("cannot start git: {error}")))?;
        if !output.status.success() {
            let said = String::from_utf8_lossy(&output.stderr);
            return Err(Error::Git(format!("git {} failed: {}", arguments[0], said.trim())));
        }
        Ok(String::from_utf8_lossy(&output.stdout).into_owned())
    }
}

fn files(tree: &Tree<'_>) -> Result<BTreeMap<String, Oid>> {
    let mut files = BTreeMap::new();
    tree.walk(TreeWalkMode::PreOrder, |folder, entry| {
        if entry.kind() == Some(ObjectType::Blob) {
            let name = String::from_utf8_lossy(entry.name_bytes());
            files.insert(format!("{folder}{name}"), entry.id());
        }
        TreeWalkResult::Ok
    })?;
    Ok(files)
}

fn is_id(text: &str) -> bool {
    text.len() == 32 && text.bytes().all(|byte| byte.is_ascii_hexdigit())
}

fn parse<T: DeserializeOwned>(content: &[u8]) -> Result<T, String> {
    serde_json::from_slice(content).map_err(|error| error.to_string())
}
