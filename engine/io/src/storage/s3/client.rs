//! Sets up a client from a location, then the environment, and then the AWS profile.

use std::sync::Arc;
use std::time::Duration;

use object_store::aws::{AmazonS3, AmazonS3Builder, AmazonS3ConfigKey as Setting, AwsCredential};
use object_store::{ClientConfigKey, RetryConfig, StaticCredentialProvider};

use super::profile::Profile;
use crate::Cause;
use crate::storage::{Access, Location};

/// Enough for a busy server, while a wrong address still fails soon.
const RETRIES: usize = 5;

/// In place of the client's 30 seconds for a whole request. What ends a request is silence.
const LONGEST_REQUEST: Duration = Duration::from_secs(7 * 24 * 3600);

pub(super) async fn connect(bucket: String, location: Location) -> Result<AmazonS3, Cause> {
    let retry =
        RetryConfig { max_retries: RETRIES, retry_timeout: LONGEST_REQUEST, ..Default::default() };
    let from_env = AmazonS3Builder::from_env();
    let variable = |setting| from_env.get_config_value(&setting);
    let mut builder = from_env.clone().with_bucket_name(bucket).with_retry(retry);
    if std::env::var_os("AWS_TIMEOUT").is_none() {
        let timeout = format!("{}s", LONGEST_REQUEST.as_secs());
        builder = builder.with_config(Setting::Client(ClientConfigKey::Timeout), timeout);
    }

    let profile = Profile::load().await?;
    let endpoint = location.endpoint.or(variable(Setting::S3Endpoint));
    let endpoint = endpoint.or(variable(Setting::Endpoint));
    if let Some(endpoint) = endpoint.as_deref().or(profile.endpoint()) {
        builder = builder.with_config(Setting::S3Endpoint, endpoint);
        builder = builder.with_allow_http(endpoint.starts_with("http://"));
    }
    let region = location.region.or(variable(Setting::Region));
    let region = region.as_deref().or(profile.region()).unwrap_or("us-east-1");
    builder = builder.with_region(region);

    let has = |setting| variable(setting).is_some();
    let builder = match location.access {
        Some(Access::Anonymous) => builder.with_skip_signature(true),
        Some(Access::Keys(key_id, secret_key)) => {
            // A session token in the environment belongs to other keys.
            let keys = AwsCredential { key_id, secret_key, token: None };
            builder.with_credentials(Arc::new(StaticCredentialProvider::new(keys)))
        }
        _ if has(Setting::AccessKeyId) => builder,
        _ if has(Setting::WebIdentityTokenFile) && has(Setting::RoleArn) => builder,
        _ if let Some(keys) = profile.credentials(region.into()) => builder.with_credentials(keys),
        _ if has(Setting::ContainerCredentialsRelativeUri) => builder,
        _ if has(Setting::ContainerCredentialsFullUri)
            && has(Setting::ContainerAuthorizationTokenFile) =>
        {
            builder
        }
        Some(Access::Instance) if is_instance_disabled() => {
            return Err("`instance_role` is turned off by AWS_EC2_METADATA_DISABLED".into());
        }
        Some(Access::Instance) => builder,
        // The client would go on to ask the instance, which away from EC2 only times out.
        None => {
            return Err("there are no credentials; set AWS_PROFILE, or AWS_ACCESS_KEY_ID and \
                        AWS_SECRET_ACCESS_KEY, or use Location's `keys`, `anonymous` or \
                        `instance_role`"
                .into());
        }
    };
    Ok(builder.build()?)
}

fn is_instance_disabled() -> bool {
    std::env::var("AWS_EC2_METADATA_DISABLED").is_ok_and(|value| value.eq_ignore_ascii_case("true"))
}
