//! Things that stand between a client and its server.

use std::io::{self, BufReader, Read, Write};
use std::net::{Shutdown, TcpStream};
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, Receiver};
use std::thread;

use super::stub::{Listener, Request};

/// Passes everything on to `origin`, but hangs up on the reply to a write, after calling `then`.
pub fn dropping_replies(origin: &str, then: impl Fn() + Send + Sync + 'static) -> Listener {
    let address = origin.strip_prefix("http://").unwrap().to_owned();
    Listener::start(move |_, client| {
        let server = TcpStream::connect(&address)?;
        let is_writing = Arc::new(AtomicBool::new(false));
        let (from, to, flag) = (client.try_clone()?, server.try_clone()?, is_writing.clone());
        thread::spawn(move || {
            pass(from, to, |piece| {
                let is_write = piece.starts_with(b"PUT ") || piece.starts_with(b"DELETE ");
                flag.fetch_or(is_write, Ordering::SeqCst);
                true
            })
        });
        pass(server, client, |_| {
            !is_writing.load(Ordering::SeqCst) || {
                then();
                false
            }
        })
    })
}

/// A proxy that tunnels to `address` whatever it is asked for, and tells what that was.
pub fn tunnel(address: &str) -> (Listener, Receiver<Request>) {
    let (address, (asked, requests)) = (address.to_owned(), mpsc::channel());
    let listener = Listener::start(move |number, mut client| {
        asked.send(Request::read(number, &mut BufReader::new(&client))?).unwrap();
        let server = TcpStream::connect(&address)?;
        client.write_all(b"HTTP/1.1 200 OK\r\n\r\n")?;
        let (from, to) = (client.try_clone()?, server.try_clone()?);
        thread::spawn(move || pass(from, to, |_| true));
        pass(server, client, |_| true)
    });
    (listener, requests)
}

fn pass(mut from: TcpStream, mut to: TcpStream, allow: impl Fn(&[u8]) -> bool) -> io::Result<()> {
    let mut piece = vec![0; 64 << 10];
    while let Ok(len @ 1..) = from.read(&mut piece)
        && allow(&piece[..len])
    {
        to.write_all(&piece[..len])?;
    }
    to.shutdown(Shutdown::Both)
}
