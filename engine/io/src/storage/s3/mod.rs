//! A bucket, through object_store, with calls that block.

mod client;
mod profile;

use std::collections::HashSet;
use std::io::Read;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, LazyLock, mpsc};
use std::time::Duration;

use bytes::Bytes;
use futures::TryStreamExt;
use object_store::aws::AmazonS3;
use object_store::{GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt, WriteMultipart};
use tokio::runtime::Runtime;

use super::names::is_hidden;
use super::{CHANGED, File, Location, Version};
use crate::{Cause, Format};

/// S3 takes at most 10,000 parts, so this allows files of 160 GB.
const PART_BYTES: usize = 16 << 20;

/// How long a server may be silent, as with the AWS tools. A transfer may take any time.
const SILENCE: Duration = Duration::from_secs(60);

/// The progress of an upload cannot be seen, so it has the time that this speed would take.
const SLOWEST_BYTES_PER_SECOND: usize = 16 << 10;

/// The parts of one file that are on their way at once.
const PARTS_AT_ONCE: usize = 2;

pub(crate) struct Bucket {
    name: String,
    client: AmazonS3,
}

/// On threads of its own, so that the caller may be inside a runtime too.
fn wait<T: Send + 'static>(
    work: impl Future<Output = Result<T, Cause>> + Send + 'static,
) -> Result<T, Cause> {
    static RUNTIME: LazyLock<std::io::Result<Runtime>> = LazyLock::new(Runtime::new);
    let (sender, receiver) = mpsc::channel();
    let runtime = RUNTIME.as_ref().map_err(ToString::to_string)?;
    runtime.spawn(async move { sender.send(work.await) });
    receiver.recv()?
}

/// Waits for the next answer from the server, before which so many bytes may have to go up.
async fn answer<T>(sent_bytes: usize, request: impl Future<Output = T>) -> Result<T, Cause> {
    let time = SILENCE + Duration::from_secs((sent_bytes / SLOWEST_BYTES_PER_SECOND) as u64);
    let silent = |_| format!("the server did not answer for {} s", time.as_secs()).into();
    tokio::time::timeout(time, request).await.map_err(silent)
}

/// Consoles and other tools mark a folder with an empty object, named as it is or with a last `/`.
/// The client drops that slash, so an empty object is a file only if its name is that of one.
fn is_folder_marker(object: &ObjectMeta) -> bool {
    let name = Path::new(object.location.filename().unwrap_or_default());
    let is_file_name = is_hidden(name) || Format::ALL.iter().any(|format| format.is_name(name));
    object.size == 0 && !is_file_name
}

fn key_of(path: &Path) -> Result<object_store::path::Path, Cause> {
    let parts: Vec<_> = path.iter().map(|part| part.to_string_lossy()).collect();
    Ok(object_store::path::Path::parse(parts.join("/"))?)
}

impl Bucket {
    pub fn open(name: &str, location: &Location) -> Result<Self, Cause> {
        let client = wait(client::connect(name.to_owned(), location.clone()))?;
        Ok(Self { name: name.to_owned(), client })
    }

    pub fn address(&self, path: &Path) -> String {
        format!("s3://{}/{}", self.name, path.display())
    }

    fn file_of(self: &Arc<Self>, object: ObjectMeta) -> File {
        let version = Version::S3(self.clone(), object.e_tag);
        File { path: object.location.as_ref().into(), size: object.size, version }
    }

    pub fn file(self: &Arc<Self>, path: &Path) -> Result<Option<File>, Cause> {
        if path.as_os_str().is_empty() {
            return Ok(None);
        }
        let (bucket, key) = (self.clone(), key_of(path)?);
        wait(async move {
            match answer(0, bucket.client.head(&key)).await? {
                Ok(object) if object.size == 0 => {
                    let first_child =
                        answer(0, bucket.client.list(Some(&key)).try_next()).await??;
                    Ok(first_child.is_none().then(|| bucket.file_of(object)))
                }
                Ok(object) => Ok(Some(bucket.file_of(object))),
                Err(object_store::Error::NotFound { .. }) => Ok(None),
                Err(error) => Err(error.into()),
            }
        })
    }

    pub fn list(self: &Arc<Self>, folder: &Path) -> Result<Vec<File>, Cause> {
        let (bucket, key) = (self.clone(), key_of(folder)?);
        wait(async move {
            let (mut stream, mut objects) = (bucket.client.list(Some(&key)), Vec::new());
            while let Some(object) = answer(0, stream.try_next()).await?? {
                objects.push(object);
            }
            let folders = objects.iter().filter_map(|object| object.location.parent());
            let folders: HashSet<_> = folders.chain([key]).collect();
            objects.retain(|object| {
                let is_folder = object.size == 0 && folders.contains(&object.location);
                !is_folder && !is_folder_marker(object)
            });
            Ok(objects.into_iter().map(|object| bucket.file_of(object)).collect())
        })
    }

    pub fn read(
        &self,
        path: &Path,
        tag: Option<String>,
        range: Range<u64>,
    ) -> Result<Bytes, Cause> {
        let (client, key) = (self.client.clone(), key_of(path)?);
        let mut bytes = Vec::with_capacity((range.end - range.start) as usize);
        let options = GetOptions { if_match: tag, range: Some(range.into()), ..Default::default() };
        wait(async move {
            let mut body = match answer(0, client.get_opts(&key, options)).await? {
                Err(object_store::Error::Precondition { .. }) => return Err(CHANGED.into()),
                head => head?.into_stream(),
            };
            while let Some(piece) = answer(0, body.try_next()).await?? {
                bytes.extend_from_slice(&piece);
            }
            Ok(bytes.into())
        })
    }

    /// The object appears when all of `contents` has arrived.
    pub fn put(&self, path: &Path, mut contents: impl Read + Send + 'static) -> Result<(), Cause> {
        let (client, key) = (self.client.clone(), key_of(path)?);
        let mut next_part = move || {
            let mut part = Vec::new();
            contents.by_ref().take(PART_BYTES as u64).read_to_end(&mut part).map(|_| part)
        };
        wait(async move {
            let mut part = next_part()?;
            if part.len() < PART_BYTES {
                answer(part.len(), client.put(&key, part.into())).await??;
                return Ok(());
            }
            let upload = answer(0, client.put_multipart(&key)).await??;
            let mut upload = WriteMultipart::new_with_chunk_size(upload, PART_BYTES);
            let under_way = PARTS_AT_ONCE * PART_BYTES;
            let sent = async {
                while !part.is_empty() {
                    answer(under_way, upload.wait_for_capacity(PARTS_AT_ONCE)).await??;
                    upload.put(std::mem::replace(&mut part, next_part()?).into());
                }
                Ok::<_, Cause>(())
            };
            match sent.await {
                Ok(()) => Ok(answer(under_way, upload.finish()).await?.map(drop)?),
                Err(cause) => answer(0, upload.abort()).await.and(Err(cause)),
            }
        })
    }

    pub fn delete(&self, path: &Path) -> Result<(), Cause> {
        let (client, key) = (self.client.clone(), key_of(path)?);
        wait(async move { Ok(answer(0, client.delete(&key)).await??) })
    }
}
