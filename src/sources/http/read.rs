//! The conditional GET.

use std::io::{Read, Write};
use std::time::Duration;

use ureq::Body;
use ureq::http::{HeaderMap, Method, Response};
use url::Url;

use super::client::{TransportError, answered, drain, header};
use super::{Http, parse};
use crate::error::At;
use crate::evidence::{Observation, Token};
use crate::sources::Sink;
use crate::sources::remote::etag::{self, Grader, Issuer};
use crate::sources::remote::failure;
use crate::util::Deadline;
use crate::{Error, ErrorKind, Result, Subject};

const MAX_REDIRECTS: usize = 10;

impl Http {
    pub(super) fn get(
        &self,
        subject: &Subject,
        known: Option<&Token>,
        content: &mut Sink<'_>,
        deadline: Deadline,
    ) -> Result<Observation> {
        let mut url = parse(subject.as_str())?;
        let mut condition = known.and_then(etag::text_of);
        let mut is_redirected = false;
        for _ in 0..=MAX_REDIRECTS {
            let mut response = self
                .ask(Method::GET, &url, condition, deadline)
                .map_err(|why| failure(subject, why.cause()))?;
            match (response.status().as_u16(), condition.take().zip(known)) {
                // The caller only wants to know whether it is still absent.
                (200 | 203 | 204, _) if known == Some(&Token::NONE) => {
                    return Ok(Observation::Token(Token::NONE));
                }
                (200 | 203 | 204, _) => {
                    // A tag belongs to one URL, and the redirect may lead elsewhere next time.
                    let tag = header(response.headers(), "etag").filter(|_| !is_redirected);
                    let tag = tag.map(str::to_owned);
                    let mut grader = grader(tag.as_deref().unwrap_or_default(), response.headers());
                    self.copy(subject, &mut response, content, &mut grader, deadline)?;
                    let token = tag.map(|tag| etag::token(&tag, grader.earns_trust()));
                    return Ok(Observation::Content(token.unwrap_or(Token::NONE)));
                }
                // The server compares weakly, so a 304 under another tag is asked again in full.
                (304, Some((sent, known))) => {
                    if header(response.headers(), "etag").is_none_or(|tag| tag == sent) {
                        return Ok(Observation::Token(known.clone()));
                    }
                }
                (404 | 410, _) => {
                    drain(&mut response);
                    return Ok(Observation::Absent);
                }
                (301 | 302 | 303 | 307 | 308, _) => {
                    url = follow(&url, response.headers()).map_err(|why| failure(subject, why))?;
                    is_redirected = true;
                    drain(&mut response);
                }
                _ => return Err(failure(subject, answered(&response))),
            }
        }
        Err(failure(subject, format_args!("it redirects more than {MAX_REDIRECTS} times")))
    }

    pub(super) fn ask(
        &self,
        method: Method,
        url: &Url,
        unless: Option<&str>,
        deadline: Deadline,
    ) -> Result<Response<Body>, TransportError> {
        let mut headers = vec![("cache-control", "no-cache")];
        headers.extend(unless.map(|tag| ("if-none-match", tag)));
        let ask = || self.client.request(method.clone(), url, &headers, (), deadline);
        ask()
            .or_else(|why| if matches!(why, TransportError::Dropped(_)) { ask() } else { Err(why) })
    }

    fn copy(
        &self,
        subject: &Subject,
        response: &mut Response<Body>,
        content: &mut Sink<'_>,
        grader: &mut Grader,
        deadline: Deadline,
    ) -> Result<()> {
        let announced = response.body().content_length().unwrap_or(0);
        let mut body = response.body_mut().as_reader();
        let (mut piece, mut len) = (vec![0; 64 << 10], 0);
        loop {
            let read = body.read(&mut piece).map_err(|why| {
                failure(subject, TransportError::of(why.into(), deadline).cause())
            })?;
            len += read as u64;
            if len.max(announced) > self.max_body {
                return Err(Error::new(
                    ErrorKind::TooLarge,
                    format_args!(
                        "{subject}: its body is over the limit of {} bytes",
                        self.max_body
                    ),
                ));
            }
            if read == 0 {
                return Ok(());
            }
            grader.update(&piece[..read]);
            content.write_all(&piece[..read]).at(subject.as_str())?;
        }
    }
}

/// The place is never told: it is often presigned.
fn follow(from: &Url, headers: &HeaderMap) -> Result<Url, &'static str> {
    let place = headers.get("location").and_then(|place| str::from_utf8(place.as_bytes()).ok());
    let mut to = place
        .and_then(|place| from.join(place).ok())
        .filter(|to| {
            Http::SCHEMES.contains(&to.scheme())
                && to.username().is_empty()
                && to.password().is_none()
        })
        .ok_or("it redirects to a place that cannot be followed")?;
    if (from.scheme(), to.scheme()) == ("https", "http") {
        return Err("it redirects from HTTPS to plain HTTP");
    }
    to.set_fragment(None);
    Ok(to)
}

fn grader(tag: &str, headers: &HeaderMap) -> Grader {
    let date = |name| httpdate::parse_http_date(header(headers, name)?).ok();
    // Both dates are the server's. One that is missing, unreadable or ahead proves no age.
    let age = headers.contains_key("last-modified").then(|| {
        let age = date("date").zip(date("last-modified"));
        age.and_then(|(now, then)| now.duration_since(then).ok()).unwrap_or(Duration::ZERO)
    });
    Grader::new(tag, age, issuer(headers))
}

fn issuer(headers: &HeaderMap) -> Issuer {
    let has_any = |names: &[&str]| {
        names.iter().any(|name| header(headers, name).is_some_and(|value| value != "null"))
    };
    // A body that ends only with its connection may have been cut, under the tag of the whole.
    if !has_any(&["content-length", "transfer-encoding"]) {
        Issuer::Unknown
    } else if header(headers, "server") == Some("AmazonS3")
        || has_any(&["x-amz-version-id", "x-goog-generation", "x-ms-version-id"])
    {
        Issuer::Store
    } else if has_any(&["x-amz-request-id", "x-ms-request-id"]) {
        Issuer::Gateway
    } else {
        Issuer::Unknown
    }
}
