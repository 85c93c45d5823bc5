//! An S3 client that follows no redirect, and ends its connection after a write.
//!
//! `object_store`'s own follows redirects, and takes the session token's header to the other host.

use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpRequest, HttpResponse, HttpService,
};
use object_store::{ClientConfigKey as Key, ClientOptions};
use reqwest::header::{CONNECTION, HeaderValue};
use reqwest::{Certificate, Client, Method, NoProxy, Proxy, redirect};

#[derive(Debug)]
pub(super) struct NoRedirects;

impl HttpConnector for NoRedirects {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        let failed = |error: reqwest::Error| object_store::Error::Generic {
            store: "S3",
            source: error.without_url().into(),
        };
        Ok(HttpClient::new(Service(client(options).map_err(failed)?)))
    }
}

#[derive(Debug)]
struct Service(Client);

#[async_trait::async_trait]
impl HttpService for Service {
    async fn call(&self, mut request: HttpRequest) -> Result<HttpResponse, HttpError> {
        // Having refused a write, MinIO ends the connection without saying so. A write that took
        // that connection next would get no answer, and be indeterminate.
        if request.method() == Method::PUT {
            request.headers_mut().insert(CONNECTION, HeaderValue::from_static("close"));
        }
        self.0.call(request).await
    }
}

/// It has no time-out, since every call runs under the source's deadline.
fn client(options: &ClientOptions) -> reqwest::Result<Client> {
    let value = |key| options.get_config_value(&key);
    let is_on = |key| super::s3::is_yes(value(key));
    let mut client = Client::builder()
        .redirect(redirect::Policy::none())
        .https_only(!is_on(Key::AllowHttp))
        .danger_accept_invalid_certs(is_on(Key::AllowInvalidCertificates))
        .http1_only()
        // The digest is of the stored bytes.
        .no_gzip()
        .no_brotli()
        .no_zstd()
        .no_deflate();
    if let Some(url) = value(Key::ProxyUrl) {
        let excluded = value(Key::ProxyExcludes).and_then(|hosts| NoProxy::from_string(&hosts));
        client = client.proxy(Proxy::all(url)?.no_proxy(excluded));
    }
    if let Some(pem) = value(Key::ProxyCaCertificate) {
        client = client.tls_certs_merge([Certificate::from_pem(pem.as_bytes())?]);
    }
    client.build()
}
