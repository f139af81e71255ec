//! The profile in `~/.aws/config` and `~/.aws/credentials`, as the AWS tools read it.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use aws_config::profile::{ProfileFileCredentialsProvider, ProfileSet};
use aws_config::provider_config::ProviderConfig;
use aws_config::{BehaviorVersion, Region};
use aws_credential_types::Credentials;
use aws_credential_types::provider::ProvideCredentials;
use aws_smithy_http_client::tls::{Provider, rustls_provider::CryptoMode};
use object_store::CredentialProvider;
use object_store::aws::{AwsCredential, AwsCredentialProvider};

use crate::Cause;

/// Credentials are renewed this long before they expire.
const RENEWAL_TIME: Duration = Duration::from_secs(300);

/// Each is a way for a profile to give credentials.
const CREDENTIAL_SETTINGS: [&str; 5] =
    ["aws_access_key_id", "credential_process", "role_arn", "sso_session", "sso_start_url"];

/// The one that `AWS_PROFILE` names, or else `default`, which may be missing.
pub(super) struct Profile(ProfileSet);

impl Profile {
    pub async fn load() -> Result<Self, Cause> {
        let (files, variables, paths) = Default::default();
        // The parser's own message quotes the line, which may hold a key.
        let profiles = aws_config::profile::load(&files, &variables, &paths, None).await;
        let profiles = profiles.map_err(|_| "the AWS config or credentials file is malformed")?;
        let name = profiles.selected_profile();
        if name != "default" && profiles.get_profile(name).is_none() {
            return Err(format!("AWS_PROFILE names `{name}`, but there is no such profile").into());
        }
        Ok(Self(profiles))
    }

    pub fn region(&self) -> Option<&str> {
        self.0.get("region")
    }

    pub fn endpoint(&self) -> Option<&str> {
        let sections = self.0.other_sections();
        let of_s3 = self.0.get("services").and_then(|services| {
            let key = aws_runtime::env_config::property::PropertiesKey::builder()
                .section_key("services")
                .section_name(services)
                .property_name("s3")
                .sub_property_name("endpoint_url");
            sections.get(&key.build().ok()?)
        });
        of_s3.map(String::as_str).or(self.0.get("endpoint_url"))
    }

    /// `region` is where a role is assumed.
    pub fn credentials(&self, region: String) -> Option<AwsCredentialProvider> {
        CREDENTIAL_SETTINGS.iter().find_map(|setting| self.0.get(setting))?;
        let https = aws_smithy_http_client::Builder::new()
            .tls_provider(Provider::Rustls(CryptoMode::Ring))
            .build_https();
        let config = ProviderConfig::without_region()
            .with_region(Some(Region::new(region)))
            .with_behavior_version(Some(BehaviorVersion::latest()))
            .with_http_client(https);
        let source = ProfileFileCredentialsProvider::builder().configure(&config).build();
        Some(Arc::new(Renewing { source, latest: Default::default() }))
    }
}

#[derive(Debug)]
struct Renewing {
    source: ProfileFileCredentialsProvider,
    latest: tokio::sync::Mutex<Option<Credentials>>,
}

#[async_trait::async_trait]
impl CredentialProvider for Renewing {
    type Credential = AwsCredential;

    async fn get_credential(&self) -> object_store::Result<Arc<AwsCredential>> {
        let mut latest = self.latest.lock().await;
        let soon = SystemTime::now() + RENEWAL_TIME;
        let keys = match latest.take().filter(|keys| keys.expiry().is_none_or(|end| end > soon)) {
            Some(keys) => keys,
            None => self.source.provide_credentials().await.map_err(|error| {
                let causes = crate::with_causes(&error);
                let source = format!("the AWS profile gave no credentials: {causes}").into();
                object_store::Error::Generic { store: "S3", source }
            })?,
        };
        let keys = latest.insert(keys);
        Ok(Arc::new(AwsCredential {
            key_id: keys.access_key_id().into(),
            secret_key: keys.secret_access_key().into(),
            token: keys.session_token().map(String::from),
        }))
    }
}
