//! A server that gets every precondition right, and is enough of S3 for one object at a time.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use super::stub::{Reply, Request, Stub, md5_tag, reply};

const MARK: &str = "x-amz-meta-driftwitnesswrite";

#[derive(Clone, Default)]
pub struct Shelf(Arc<Mutex<HashMap<String, Item>>>);

struct Item {
    body: Vec<u8>,
    mark: String,
}

impl Shelf {
    pub fn serve() -> (Shelf, Stub) {
        let shelf = Shelf::default();
        let served = shelf.clone();
        (shelf, Stub::start(move |request| served.answer(request)))
    }

    pub fn put(&self, path: &str, body: &str) {
        self.0.lock().unwrap().insert(path.into(), Item { body: body.into(), mark: "none".into() });
    }

    pub fn get(&self, path: &str) -> Option<String> {
        Some(String::from_utf8(self.0.lock().unwrap().get(path)?.body.clone()).unwrap())
    }

    pub fn paths(&self) -> Vec<String> {
        self.0.lock().unwrap().keys().cloned().collect()
    }

    pub fn answer(&self, request: &Request) -> Reply {
        let mut items = self.0.lock().unwrap();
        let item = items.get(&request.target);
        let tag = item.map(|item| md5_tag(&item.body));
        let matches = |name| {
            request
                .header(name)
                .map(|sent| tag.as_ref().is_some_and(|tag| sent == "*" || sent == tag))
        };
        let holds = matches("if-match") != Some(false) && matches("if-none-match") != Some(true);
        match (&*request.method, item.zip(tag.as_deref())) {
            ("GET" | "HEAD", None) => reply(404, &[], "<Error><Code>NoSuchKey</Code></Error>"),
            ("GET" | "HEAD", Some((item, tag))) => {
                let headers = [
                    ("ETag", tag),
                    ("Date", "Tue, 02 Jan 2024 00:00:00 GMT"),
                    ("Last-Modified", "Mon, 01 Jan 2024 00:00:00 GMT"),
                    (MARK, &item.mark),
                ];
                let body = if holds && request.method == "GET" { &item.body[..] } else { &[] };
                reply(if holds { 200 } else { 304 }, &headers, body)
            }
            _ if !holds => reply(412, &[], ""),
            ("PUT", _) => {
                let mark = request.header(MARK).unwrap_or("none").into();
                items.insert(request.target.clone(), Item { body: request.body.clone(), mark });
                reply(200, &[("ETag", &md5_tag(&request.body))], "")
            }
            ("DELETE", _) => reply(items.remove(&request.target).map_or(404, |_| 204), &[], ""),
            _ => reply(405, &[], ""),
        }
    }
}
