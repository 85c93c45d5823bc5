//! An HTTP server on loopback that answers as a closure says.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::thread;

/// Stops listening when dropped.
pub struct Listener {
    pub address: String,
    stopped: Arc<AtomicBool>,
    thread: Option<thread::JoinHandle<()>>,
}

impl Listener {
    /// `serve` gets each connection, numbered, on a thread of its own.
    pub fn start(
        serve: impl Fn(usize, TcpStream) -> io::Result<()> + Send + Sync + 'static,
    ) -> Listener {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let address = listener.local_addr().unwrap().to_string();
        let stopped = Arc::new(AtomicBool::new(false));
        let (serve, is_stopped) = (Arc::new(serve), stopped.clone());
        let thread = thread::spawn(move || {
            let streams = listener.incoming().flatten();
            for (number, stream) in
                streams.take_while(|_| !is_stopped.load(Ordering::SeqCst)).enumerate()
            {
                let serve = serve.clone();
                thread::spawn(move || {
                    stream.set_nodelay(true).and_then(|()| serve(number, stream))
                });
            }
        });
        Listener { address, stopped, thread: Some(thread) }
    }

    pub fn origin(&self) -> String {
        format!("http://{}", self.address)
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.stopped.store(true, Ordering::SeqCst);
        if TcpStream::connect(&self.address).is_ok() {
            self.thread.take().unwrap().join().unwrap();
        }
    }
}

#[derive(Clone, Debug)]
pub struct Request {
    pub connection: usize,
    pub method: String,
    pub target: String,
    pub headers: HashMap<String, String>,
    pub body: Vec<u8>,
}

impl Request {
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name).map(String::as_str)
    }

    /// Reads up to the body.
    pub fn read(connection: usize, stream: &mut impl BufRead) -> io::Result<Request> {
        let mut lines = stream.lines().map_while(Result::ok).take_while(|line| !line.is_empty());
        let first = lines.next().ok_or(io::ErrorKind::UnexpectedEof)?;
        let mut words = first.split(' ').map(String::from);
        let (method, target) = words.next().zip(words.next()).ok_or(io::ErrorKind::InvalidData)?;
        let header =
            |line: String| line.split_once(": ").map(|(a, b)| (a.to_lowercase(), b.into()));
        let headers = lines.filter_map(header).collect();
        Ok(Request { connection, method, target, headers, body: Vec::new() })
    }
}

pub enum Reply {
    Whole(Vec<u8>),
    /// These bytes, and then the connection ends.
    Cut(&'static str),
    /// These bytes, and then nothing until the client gives up.
    Stalled(&'static str),
    Endless,
}

pub fn reply(status: u16, headers: &[(&str, &str)], body: impl AsRef<[u8]>) -> Reply {
    let mut head = format!("HTTP/1.1 {status} Stub\r\nContent-Length: {}\r\n", body.as_ref().len());
    head.extend(headers.iter().map(|(name, value)| format!("{name}: {value}\r\n")));
    Reply::Whole([head.as_bytes(), b"\r\n", body.as_ref()].concat())
}

type Answer = Arc<dyn Fn(&Request) -> Reply + Send + Sync>;

pub struct Stub {
    pub listener: Listener,
    answer: Arc<Mutex<Answer>>,
    requests: Arc<Mutex<Vec<Request>>>,
}

impl Stub {
    pub fn start(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Stub {
        let answer = Arc::new(Mutex::new(Arc::new(answer) as Answer));
        let requests = Arc::new(Mutex::new(Vec::new()));
        let (current, log) = (answer.clone(), requests.clone());
        let listener = Listener::start(move |connection, mut stream| {
            let mut input = BufReader::new(stream.try_clone()?);
            loop {
                let mut request = Request::read(connection, &mut input)?;
                if request.header("expect").is_some() {
                    stream.write_all(b"HTTP/1.1 100 Continue\r\n\r\n")?;
                }
                let len = request.header("content-length").map_or(0, |len| len.parse().unwrap());
                request.body.resize(len, 0);
                input.read_exact(&mut request.body)?;
                log.lock().unwrap().push(request.clone());
                let answer = current.lock().unwrap().clone();
                match answer(&request) {
                    Reply::Whole(bytes) if request.method == "HEAD" => {
                        let end = bytes.windows(4).position(|four| four == b"\r\n\r\n");
                        stream.write_all(&bytes[..end.unwrap() + 4])?;
                    }
                    Reply::Whole(bytes) => stream.write_all(&bytes)?,
                    Reply::Cut(start) => return stream.write_all(start.as_bytes()),
                    Reply::Stalled(start) => stream.write_all(start.as_bytes())?,
                    Reply::Endless => {
                        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
                        io::copy(&mut io::repeat(b'x'), &mut stream)?;
                    }
                }
            }
        });
        Stub { listener, answer, requests }
    }

    pub fn now_answers(&self, answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) {
        *self.answer.lock().unwrap() = Arc::new(answer);
    }

    pub fn url(&self, path: &str) -> String {
        self.listener.origin() + path
    }

    /// The requests since the last call.
    pub fn requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.requests.lock().unwrap())
    }
}

/// An ETag as S3 makes it, which earns trust.
pub fn md5_tag(body: &[u8]) -> String {
    format!("\"{}\"", hex::encode(<md5::Md5 as md5::Digest>::digest(body)))
}
