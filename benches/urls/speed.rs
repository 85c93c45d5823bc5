//! A set of URLs against conditional GETs one by one, on a server that is slow to answer.

use std::error::Error;
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use drift_witness::ReadSet;
use drift_witness::sources::Http;

use crate::stub::{Stub, md5_tag, reply};

const URLS: usize = 200;
const LATENCY: Duration = Duration::from_millis(20);
const RUNS: usize = 5;
const BODY: [u8; 6000] = [b'x'; 6000];

pub fn run() -> Result<(), Box<dyn Error>> {
    println!("| Work | drift-witness | Conditional GETs one by one | Ratio | Target |");
    println!("|---|---|---|---|---|");
    compare("", &md5_tag(&BODY))?;
    compare(", with tags that earn no trust", "\"one\"")
}

fn compare(label: &str, tag: &str) -> Result<(), Box<dyn Error>> {
    let served = tag.to_owned();
    let server = Stub::start(move |request| {
        thread::sleep(LATENCY);
        match request.header("if-none-match") == Some(&served) {
            true => reply(304, &[("ETag", &served)], ""),
            false => reply(200, &[("ETag", &served)], BODY),
        }
    });
    let urls: Vec<_> = (0..URLS).map(|n| server.url(&format!("/{n}"))).collect();
    let (http, reads) = (Arc::new(Http::new()), ReadSet::new(".")?);
    for url in &urls {
        reads.fetch(&http, url)?;
    }
    // The peer keeps its connection alive too.
    let agent = ureq::agent();
    let peer = median(|| {
        for url in &urls {
            assert_eq!(agent.get(url).header("if-none-match", tag).call().unwrap().status(), 304);
        }
    });
    let ours = median(|| reads.verify().require_fresh().unwrap());
    println!(
        "| {URLS} URLs, {LATENCY:?} of latency each{label} | {ours:.0?} | {peer:.2?} | {:.1}× faster | 8× |",
        peer.div_duration_f64(ours)
    );
    Ok(())
}

fn median(work: impl Fn()) -> Duration {
    let mut times = [(); RUNS].map(|()| {
        let started = Instant::now();
        work();
        started.elapsed()
    });
    times.sort();
    times[RUNS / 2]
}
