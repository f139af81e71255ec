//! Finds the files in which two sides differ, and sees whether anything opens one.

use std::collections::{BTreeMap, HashSet};
use std::ffi::OsString;
use std::fs::{self, Metadata};
use std::io;
use std::path::{Path, PathBuf};

use self::system::Watcher;

pub(crate) struct Watch {
    watcher: Watcher,
    /// The folders whose lists of files differ.
    folders: HashSet<PathBuf>,
}

impl Watch {
    /// Fails where a read could go unseen.
    pub(crate) fn differences(old: &[PathBuf], new: &[PathBuf]) -> io::Result<Self> {
        let mut watch = Self { watcher: Watcher::new()?, folders: HashSet::new() };
        let mut files = Vec::new();
        for (old, new) in old.iter().zip(new) {
            watch.compare([old, new], &mut files)?;
        }
        // Only now, since comparing opens them.
        files.iter().chain(&watch.folders).try_for_each(|path| watch.watcher.add(path))?;
        Ok(watch)
    }

    /// Whether a file or a folder that differs was opened since the last call.
    pub(crate) fn was_read(&self) -> io::Result<bool> {
        self.watcher.has_seen_an_open()
    }

    fn compare(&mut self, folders: [&Path; 2], files: &mut Vec<PathBuf>) -> io::Result<()> {
        let [old, new] = [entries(folders[0])?, entries(folders[1])?];
        if !old.keys().eq(new.keys()) {
            self.folders.extend(folders.into_iter().filter(|it| it.is_dir()).map(Path::to_owned));
        }
        for name in old.keys().chain(new.keys().filter(|name| !old.contains_key(*name))) {
            let [a, b] = folders.map(|folder| folder.join(name));
            let both = [old.get(name), new.get(name)];
            let are_all = |kind: fn(&Metadata) -> bool| both.into_iter().flatten().all(kind);
            if are_all(Metadata::is_dir) {
                self.compare([&a, &b], files)?;
            } else if are_all(Metadata::is_file) {
                let is_same = both[0]
                    .zip(both[1])
                    .is_some_and(|(a, b)| a.len() == b.len() && a.permissions() == b.permissions())
                    && fs::read(&a)? == fs::read(&b)?;
                files.extend([a, b].into_iter().filter(|path| !is_same && path.exists()));
            } else if !fs::read_link(a).is_ok_and(|a| fs::read_link(b).is_ok_and(|b| a == b)) {
                return Err(io::Error::other("following a link leaves no trace"));
            }
        }
        Ok(())
    }
}

fn entries(folder: &Path) -> io::Result<BTreeMap<OsString, Metadata>> {
    if !folder.exists() {
        return Ok(BTreeMap::new());
    }
    let described = |entry: fs::DirEntry| Ok((entry.file_name(), entry.metadata()?));
    fs::read_dir(folder)?.map(|entry| entry.and_then(described)).collect()
}

#[cfg(target_os = "linux")]
mod system {
    use std::io;
    use std::mem::MaybeUninit;
    use std::os::fd::OwnedFd;
    use std::path::Path;

    use rustix::fs::inotify::{self, CreateFlags, Reader, WatchFlags};
    use rustix::io::Errno;

    pub(super) struct Watcher(OwnedFd);

    impl Watcher {
        pub(super) fn new() -> io::Result<Self> {
            Ok(Self(inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK)?))
        }

        pub(super) fn add(&self, path: &Path) -> io::Result<()> {
            Ok(inotify::add_watch(&self.0, path, WatchFlags::OPEN).map(drop)?)
        }

        pub(super) fn has_seen_an_open(&self) -> io::Result<bool> {
            let mut buffer = [MaybeUninit::uninit(); 4096];
            let (mut events, mut has_seen) = (Reader::new(&self.0, &mut buffer), false);
            loop {
                match events.next() {
                    // One with a name is of a file in a watched folder. An overflow has none.
                    Ok(event) => has_seen |= event.file_name().is_none(),
                    Err(Errno::AGAIN) => return Ok(has_seen),
                    Err(error) => return Err(error.into()),
                }
            }
        }
    }
}

#[cfg(not(target_os = "linux"))]
mod system {
    use std::io;

    pub(super) enum Watcher {}

    impl Watcher {
        pub(super) fn new() -> io::Result<Self> {
            Err(io::ErrorKind::Unsupported.into())
        }

        pub(super) fn add(&self, _: &std::path::Path) -> io::Result<()> {
            match *self {}
        }

        pub(super) fn has_seen_an_open(&self) -> io::Result<bool> {
            match *self {}
        }
    }
}
