//! A bucket, through object_store, with calls that block.

use std::io::Read;
use std::ops::Range;
use std::path::Path;
use std::sync::{Arc, LazyLock, mpsc};
use std::time::Duration;

use bytes::Bytes;
use futures::TryStreamExt;
use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as Setting};
use object_store::{
    GetOptions, ObjectMeta, ObjectStore, ObjectStoreExt, RetryConfig, WriteMultipart,
};
use tokio::runtime::Runtime;

use super::{Access, CHANGED, File, Location, Version};
use crate::Cause;

/// S3 takes at most 10,000 parts, so this allows files of 160 GB.
const PART_BYTES: usize = 16 << 20;

/// Enough for a busy server, while a wrong address still fails soon.
const RETRIES: usize = 5;
const RETRY_TIME: Duration = Duration::from_secs(60);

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

fn key_of(path: &Path) -> Result<object_store::path::Path, Cause> {
    let parts: Vec<_> = path.iter().map(|part| part.to_string_lossy()).collect();
    Ok(object_store::path::Path::parse(parts.join("/"))?)
}

impl Bucket {
    pub fn open(name: &str, location: &Location) -> Result<Self, Cause> {
        let retry =
            RetryConfig { max_retries: RETRIES, retry_timeout: RETRY_TIME, ..Default::default() };
        let mut builder = AmazonS3Builder::from_env().with_bucket_name(name).with_retry(retry);
        if let Some(endpoint) = &location.endpoint {
            builder =
                builder.with_endpoint(endpoint).with_allow_http(endpoint.starts_with("http://"));
            builder = builder.with_config(Setting::S3Endpoint, endpoint);
        }
        if let Some(region) = &location.region {
            builder = builder.with_region(region);
        }
        let has = |setting| builder.get_config_value(&setting).is_some();
        let has_credentials = has(Setting::AccessKeyId)
            || (has(Setting::WebIdentityTokenFile) && has(Setting::RoleArn))
            || has(Setting::ContainerCredentialsRelativeUri)
            || (has(Setting::ContainerCredentialsFullUri)
                && has(Setting::ContainerAuthorizationTokenFile));
        let builder = match &location.access {
            Some(Access::Anonymous) => builder.with_skip_signature(true),
            Some(Access::Keys(id, secret)) => {
                // A session token in the environment belongs to other keys.
                let (key_id, secret_key) = (id.clone(), secret.clone());
                let keys = object_store::aws::AwsCredential { key_id, secret_key, token: None };
                builder
                    .with_credentials(Arc::new(object_store::StaticCredentialProvider::new(keys)))
            }
            Some(Access::Instance) => builder,
            None if has_credentials => builder,
            // The client would go on to ask the instance, which away from EC2 only times out.
            None => {
                return Err(
                    "there are no credentials; set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, \
                            or use Location's `keys`, `anonymous` or `instance_role`"
                        .into(),
                );
            }
        };
        Ok(Self { name: name.to_owned(), client: builder.build()? })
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
            match bucket.client.head(&key).await {
                Ok(object) => Ok(Some(bucket.file_of(object))),
                Err(object_store::Error::NotFound { .. }) => Ok(None),
                Err(error) => Err(error.into()),
            }
        })
    }

    pub fn list(self: &Arc<Self>, folder: &Path) -> Result<Vec<File>, Cause> {
        let (bucket, key) = (self.clone(), key_of(folder)?);
        wait(async move {
            let objects: Vec<_> = bucket.client.list(Some(&key)).try_collect().await?;
            // Some tools mark a folder with an empty object of its name.
            let files = objects.into_iter().filter(|object| object.location != key);
            Ok(files.map(|object| bucket.file_of(object)).collect())
        })
    }

    pub fn read(
        &self,
        path: &Path,
        tag: Option<String>,
        range: Range<u64>,
    ) -> Result<Bytes, Cause> {
        let (client, key) = (self.client.clone(), key_of(path)?);
        let options = GetOptions { if_match: tag, range: Some(range.into()), ..Default::default() };
        wait(async move {
            match client.get_opts(&key, options).await {
                Err(object_store::Error::Precondition { .. }) => Err(CHANGED.into()),
                answer => Ok(answer?.bytes().await?),
            }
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
                client.put(&key, part.into()).await?;
                return Ok(());
            }
            let mut upload =
                WriteMultipart::new_with_chunk_size(client.put_multipart(&key).await?, PART_BYTES);
            let sent = async {
                while !part.is_empty() {
                    upload.wait_for_capacity(2).await?;
                    upload.put(std::mem::replace(&mut part, next_part()?).into());
                }
                Ok::<_, Cause>(())
            };
            match sent.await {
                Ok(()) => Ok(upload.finish().await.map(drop)?),
                Err(cause) => upload.abort().await.map_err(Cause::from).and(Err(cause)),
            }
        })
    }

    pub fn delete(&self, path: &Path) -> Result<(), Cause> {
        let (client, key) = (self.client.clone(), key_of(path)?);
        wait(async move { Ok(client.delete(&key).await?) })
    }
}
