//! Files on this machine or in a bucket, behind one interface.

mod address;
mod find;
mod listing;
mod names;
mod pinned;
#[cfg(feature = "s3")]
pub(crate) mod s3;
mod store;

use std::fmt;
use std::io::{self, Read, Seek, SeekFrom};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use bytes::Bytes;

pub(crate) use address::Address;
pub(crate) use find::{Found, find};
pub(crate) use listing::{Journal, Listing, mark_of, new_mark};
pub(crate) use names::{is_part, natural_order, part_number};
pub(crate) use pinned::Pinned;
pub(crate) use store::Store;

use crate::{Cause, Error};

pub(crate) const CHANGED: &str = "the file has changed since the frame was made";

/// A file, a folder or a glob: a path, or an address such as `s3://bucket/sales/*.parquet`.
///
/// Any path or string converts into one. S3 needs the feature `s3`, and takes what is not set
/// here from the `AWS_*` environment variables, and then from the AWS profile.
#[derive(Clone)]
#[must_use]
pub struct Location {
    pub(crate) path: PathBuf,
    endpoint: Option<String>,
    region: Option<String>,
    access: Option<Access>,
}

#[derive(Clone, serde::Serialize, serde::Deserialize)]
enum Access {
    Anonymous,
    Keys(String, String),
    Instance,
}

impl<P: AsRef<Path>> From<P> for Location {
    fn from(path: P) -> Self {
        Self::new(path)
    }
}

impl Location {
    /// A path or an address, to which options can then be added.
    pub fn new(path: impl AsRef<Path>) -> Self {
        Self { path: path.as_ref().into(), endpoint: None, region: None, access: None }
    }

    /// Sends no credentials to S3, as a public bucket allows.
    pub fn anonymous(self) -> Self {
        Self { access: Some(Access::Anonymous), ..self }
    }

    /// Signs requests to S3 with this access key and its secret.
    pub fn keys(self, id: impl Into<String>, secret: impl Into<String>) -> Self {
        Self { access: Some(Access::Keys(id.into(), secret.into())), ..self }
    }

    /// Asks the EC2 instance that this runs on for credentials, if the environment has none.
    pub fn instance_role(self) -> Self {
        Self { access: Some(Access::Instance), ..self }
    }

    /// The address of a server other than Amazon's, as in `http://127.0.0.1:9000`.
    pub fn endpoint(self, url: impl Into<String>) -> Self {
        Self { endpoint: Some(url.into()), ..self }
    }

    /// The region of the bucket.
    pub fn region(self, region: impl Into<String>) -> Self {
        Self { region: Some(region.into()), ..self }
    }

    /// A file in this folder.
    pub(crate) fn join(&self, name: &Path) -> Self {
        Self { path: self.path.join(name), ..self.clone() }
    }

    /// Where it is, and its path there.
    pub(crate) fn open(&self) -> Result<(Store, PathBuf), Cause> {
        match self.path.to_str().and_then(|address| address.split_once("://")) {
            Some((_, rest)) if after_password(rest).is_some() => {
                Err("an address cannot hold a password; give keys to `Location::keys`".into())
            }
            None => Ok((Store::Local, std::path::absolute(&self.path)?)),
            #[cfg(feature = "s3")]
            Some(("s3", rest)) => {
                let (bucket, key) = rest.split_once('/').unwrap_or((rest, ""));
                Ok((Store::S3(s3::Bucket::open(bucket, self)?.into()), key.into()))
            }
            #[cfg(not(feature = "s3"))]
            Some(("s3", _)) => Err("S3 needs the feature `s3` of shardframe".into()),
            Some((scheme, _)) => {
                Err(format!("only paths and s3:// are known, not {scheme}://").into())
            }
        }
    }

    pub(crate) fn cannot_read(&self, cause: impl Into<Cause>) -> Error {
        Error::Read { place: self.to_string(), cause: cause.into() }
    }

    pub(crate) fn cannot_write(&self, cause: impl Into<Cause>) -> Error {
        Error::Write { place: self.to_string(), cause: cause.into() }
    }
}

/// What follows the `user:password@` that an address has after its scheme.
fn after_password(rest: &str) -> Option<&str> {
    let (before, after) = rest.rsplit_once('@')?;
    before.split('/').next()?.contains(':').then_some(after)
}

fn without_password(address: &str) -> String {
    let masked = |(scheme, rest)| Some(format!("{scheme}://***@{}", after_password(rest)?));
    address.split_once("://").and_then(masked).unwrap_or_else(|| address.to_owned())
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        without_password(&self.path.to_string_lossy()).fmt(f)
    }
}

/// Without the keys.
impl fmt::Debug for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut location = f.debug_struct("Location");
        location.field("path", &self.to_string());
        location.field("endpoint", &self.endpoint.as_deref().map(without_password));
        location.field("region", &self.region).finish_non_exhaustive()
    }
}

/// One version of a file. It is an error to read it after it has changed.
#[derive(Clone)]
pub(crate) struct File {
    pub path: PathBuf,
    pub size: u64,
    version: Version,
}

#[derive(Clone)]
enum Version {
    Local(Option<SystemTime>),
    #[cfg(feature = "s3")]
    S3(std::sync::Arc<s3::Bucket>, Option<String>),
    /// What a compressed or encoded file holds.
    Decoded(Bytes),
}

impl File {
    fn local(path: PathBuf, metadata: &std::fs::Metadata) -> Self {
        Self { path, size: metadata.len(), version: Version::Local(metadata.modified().ok()) }
    }

    /// The same name, for other contents.
    pub fn holding(&self, contents: Bytes) -> Self {
        Self {
            path: self.path.clone(),
            size: contents.len() as u64,
            version: Version::Decoded(contents),
        }
    }

    pub fn place(&self) -> String {
        match &self.version {
            #[cfg(feature = "s3")]
            Version::S3(bucket, _) => bucket.address(&self.path),
            _ => self.path.display().to_string(),
        }
    }

    pub fn cannot_read(&self, cause: impl Into<Cause>) -> Error {
        Error::Read { place: self.place(), cause: cause.into() }
    }

    pub fn read(&self, range: Range<u64>) -> Result<Bytes, Cause> {
        if range.start > range.end || range.end > self.size {
            return Err("the file is cut short or damaged".into());
        }
        match &self.version {
            _ if range.is_empty() => Ok(Bytes::new()),
            Version::Decoded(contents) => {
                Ok(contents.slice(range.start as usize..range.end as usize))
            }
            #[cfg(feature = "s3")]
            Version::S3(bucket, tag) => bucket.read(&self.path, tag.clone(), range),
            Version::Local(modified) => {
                let mut file = std::fs::File::open(&self.path)?;
                let now = file.metadata()?;
                if (now.len(), now.modified().ok()) != (self.size, *modified) {
                    return Err(CHANGED.into());
                }
                let len = range.end - range.start;
                let mut bytes = Vec::with_capacity(len as usize);
                file.seek(SeekFrom::Start(range.start))?;
                let is_whole = file.take(len).read_to_end(&mut bytes)? as u64 == len;
                if is_whole { Ok(bytes.into()) } else { Err(CHANGED.into()) }
            }
        }
    }

    /// Reads it as a stream, in requests that are large enough for a bucket.
    pub fn reader(&self) -> io::BufReader<Cursor<'_>> {
        io::BufReader::with_capacity(1 << 20, Cursor { file: self, position: 0 })
    }
}

pub(crate) struct Cursor<'a> {
    file: &'a File,
    position: u64,
}

impl Read for Cursor<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let start = self.position.min(self.file.size);
        let end = self.file.size.min(start + buffer.len() as u64);
        let bytes = self.file.read(start..end).map_err(io::Error::other)?;
        buffer[..bytes.len()].copy_from_slice(&bytes);
        self.position = end;
        Ok(bytes.len())
    }
}

impl Seek for Cursor<'_> {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(distance) => self.file.size.checked_add_signed(distance),
            SeekFrom::Current(distance) => self.position.checked_add_signed(distance),
        };
        self.position =
            position.ok_or_else(|| io::Error::other("the file is cut short or damaged"))?;
        Ok(self.position)
    }
}
