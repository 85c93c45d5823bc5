//! Against real servers, which `.ci/with-servers` starts.

#[cfg(feature = "s3")]
mod minio;
#[cfg(feature = "http")]
mod web;

fn variable(name: &str) -> String {
    std::env::var(name).unwrap_or_else(|_| panic!("{name} is not set: run under .ci/with-servers"))
}

/// Tests share the servers.
fn unique_name() -> String {
    format!("{:016x}", fastrand::u64(..))
}
