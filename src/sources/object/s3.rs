//! Every S3 bucket behind one configuration.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use object_store::aws::{AmazonS3Builder, AmazonS3ConfigKey as Key};
use object_store::{ClientConfigKey, ObjectStore, RetryConfig};
use url::{Host, Url};

use super::connector::NoRedirects;
use super::fault::Fault;
use super::{Objects, Stores};
use crate::sources::remote::PerProcess;
use crate::sources::{Preconditions, refuse_credentials};
use crate::{Error, Result};

const S3: &str = "s3://";

pub(super) struct Buckets {
    config: AmazonS3Builder,
    endpoint: Option<String>,
    /// There are no keys, and the instance's metadata service must not be asked for any.
    lacks_keys: bool,
    opened: PerProcess<Mutex<HashMap<String, Arc<dyn ObjectStore>>>>,
}

impl Objects {
    /// Serves every `s3://bucket/key`, as the `AWS_*` variables say now. No client is built yet.
    ///
    /// Amazon's own S3 is known to enforce create and replace. Another endpoint needs a
    /// [`probe`](Objects::probe) or [`enforces`](Objects::enforces).
    pub fn s3_from_env() -> Objects {
        let config = AmazonS3Builder::from_env();
        let is_disabled = std::env::var("AWS_EC2_METADATA_DISABLED");
        let is_disabled = is_disabled.is_ok_and(|value| value.eq_ignore_ascii_case("true"));
        let lacks_keys = lacks_keys(&config, is_disabled);
        Objects::over_buckets(config, lacks_keys)
    }

    /// As [`Objects::s3_from_env`], with this configuration. Its bucket, retries, time-out
    /// and HTTP connector are replaced: `object_store`'s takes a session token along a redirect.
    pub fn s3(config: AmazonS3Builder) -> Objects {
        Objects::over_buckets(config, false)
    }

    /// The S3 endpoint, unless it is Amazon's.
    #[cfg(feature = "store")]
    pub(crate) fn endpoint(&self) -> Option<&str> {
        match &self.stores {
            Stores::S3(buckets) => buckets.endpoint.as_deref(),
            Stores::One(_) => None,
        }
    }

    fn over_buckets(config: AmazonS3Builder, lacks_keys: bool) -> Objects {
        let config = config.with_http_connector(NoRedirects);
        let endpoint = endpoint(&config);
        let is_amazon = endpoint.is_none();
        let buckets = Buckets { config, endpoint, lacks_keys, opened: PerProcess::new() };
        Objects::over(S3.into(), Stores::S3(Box::new(buckets)))
            .enforces(S3, Preconditions { create: is_amazon, replace: is_amazon, remove: false })
    }
}

impl Buckets {
    pub fn open(&self, bucket: &str, deadline: Duration) -> Result<Arc<dyn ObjectStore>> {
        let opened = self.opened.get(|| Ok(Mutex::default()))?;
        let mut opened = opened.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(store) = opened.get(bucket) {
            return Ok(store.clone());
        }
        let store = self.build(bucket, deadline)?;
        opened.insert(bucket.to_owned(), store.clone());
        Ok(store)
    }

    fn build(&self, bucket: &str, deadline: Duration) -> Result<Arc<dyn ObjectStore>> {
        let invalid = |why: &str| Error::invalid(format_args!("{S3}{bucket}: {why}"));
        // The name goes into a URL unescaped.
        if !bucket.starts_with(|c: char| c.is_ascii_alphanumeric())
            || bucket.contains(|c: char| !c.is_ascii_alphanumeric() && !".-_".contains(c))
        {
            return Err(invalid("that is not the name of a bucket"));
        }
        if self.lacks_keys {
            return Err(invalid(
                "set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_SKIP_SIGNATURE=true for a public bucket",
            ));
        }
        let mut config = self.config.clone();
        if let Some(endpoint) = &self.endpoint {
            let url = refuse_credentials(endpoint).ok().and_then(|()| Url::parse(endpoint).ok());
            let url = url.filter(|url| matches!(url.scheme(), "http" | "https"));
            let url =
                url.ok_or_else(|| invalid("the endpoint must be an HTTP URL without credentials"))?;
            let allow_http = Key::Client(ClientConfigKey::AllowHttp);
            if is_loopback(&url) {
                config = config.with_allow_http(true);
            } else if url.scheme() == "http" && !is_on(&config, allow_http) {
                return Err(invalid(
                    "the endpoint is plain HTTP. Set AWS_ALLOW_HTTP=true to allow that",
                ));
            }
        }
        // The store's own time-out must not come first, and a retry turns a lost success into a 412.
        let store = config
            .with_bucket_name(bucket)
            .with_config(
                Key::Client(ClientConfigKey::Timeout),
                format!("{}s", deadline.as_secs() + 1),
            )
            .with_retry(RetryConfig { max_retries: 0, ..RetryConfig::default() })
            .build();
        Ok(Arc::new(store.map_err(|error| invalid(&Fault::of(&error).cause))?))
    }
}

fn endpoint(config: &AmazonS3Builder) -> Option<String> {
    config.get_config_value(&Key::S3Endpoint).or_else(|| config.get_config_value(&Key::Endpoint))
}

/// `object_store` falls back on the metadata service whatever the environment says,
/// and a cloud's keys are of no use to a server on this machine.
fn lacks_keys(config: &AmazonS3Builder, metadata_is_disabled: bool) -> bool {
    let ways = [
        Key::AccessKeyId,
        Key::WebIdentityTokenFile,
        Key::ContainerCredentialsRelativeUri,
        Key::ContainerCredentialsFullUri,
    ];
    let is_local =
        endpoint(config).is_some_and(|url| Url::parse(&url).is_ok_and(|url| is_loopback(&url)));
    (metadata_is_disabled || is_local)
        && !is_on(config, Key::SkipSignature)
        && ways.iter().all(|way| config.get_config_value(way).is_none())
}

fn is_on(config: &AmazonS3Builder, key: Key) -> bool {
    is_yes(config.get_config_value(&key))
}

pub(super) fn is_yes(value: Option<String>) -> bool {
    let value = value.unwrap_or_default().to_ascii_lowercase();
    matches!(&*value, "1" | "true" | "on" | "yes" | "y")
}

fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        host => host == Some(Host::Domain("localhost")),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_metadata_service_is_not_asked_if_it_is_disabled_or_the_server_is_local() {
        let local = AmazonS3Builder::new().with_endpoint("http://127.0.0.1:9000");
        assert!(lacks_keys(&local, false));
        assert!(lacks_keys(&AmazonS3Builder::new(), true));
        assert!(!lacks_keys(&AmazonS3Builder::new(), false));
        assert!(!lacks_keys(&local.clone().with_skip_signature(true), true));
        assert!(!lacks_keys(&local.with_access_key_id("dummy"), true));
    }
}
