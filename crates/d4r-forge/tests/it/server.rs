//! A loopback HTTP server whose answers a test scripts, bad ones included.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::{Arc, Mutex};

#[derive(Clone)]
pub struct Request {
    /// Its first line and its fields.
    pub head: String,
    pub path: String,
    /// Where a `Range` header asks to start.
    pub from: Option<usize>,
    /// How many requests for this path came before.
    pub earlier: usize,
    pub body: Vec<u8>,
}

pub enum Reply {
    Status(u16),
    Redirect(String),
    /// The whole body, whatever range was asked for.
    Body(Vec<u8>),
    /// The body from this offset on.
    Partial(Vec<u8>, usize),
    /// Half of the body, and then the connection closes.
    Truncated(Vec<u8>),
    /// Half of the body, and then silence.
    Stalled(Vec<u8>),
}

pub struct Server {
    pub url: String,
    seen: Arc<Mutex<Vec<Request>>>,
}

impl Server {
    pub fn start(answer: impl Fn(&Request) -> Reply + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = Self { url: format!("http://{}", listener.local_addr().unwrap()), seen: Arc::default() };
        let (seen, answer) = (server.seen.clone(), Arc::new(answer));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (seen, answer) = (seen.clone(), answer.clone());
                std::thread::spawn(move || serve(&stream, &seen, &*answer));
            }
        });
        server
    }

    pub fn requests(&self) -> Vec<Request> {
        self.seen.lock().unwrap().clone()
    }
}

fn serve(mut stream: &TcpStream, seen: &Mutex<Vec<Request>>, answer: &dyn Fn(&Request) -> Reply) -> Option<()> {
    let mut reader = BufReader::new(stream);
    let head: Vec<String> = reader.by_ref().lines().map_while(Result::ok).take_while(|line| !line.is_empty()).collect();
    let number = |start: &str| {
        head.iter().find_map(|line| line.to_lowercase().strip_prefix(start)?.trim_end_matches('-').parse().ok())
    };
    let path = head.first()?.split(' ').nth(1)?.to_owned();
    let mut body = vec![0; number("content-length: ").unwrap_or(0)];
    reader.read_exact(&mut body).ok()?;
    let earlier = seen.lock().unwrap().iter().filter(|request| request.path == path).count();
    let request = Request { path, from: number("range: bytes="), earlier, body, head: head.join("\n") };
    seen.lock().unwrap().push(request.clone());

    let mut send = |status: u16, fields: &str, length: usize, body: &[u8]| {
        let head =
            format!("HTTP/1.1 {status} Scripted\r\n{fields}Content-Length: {length}\r\nConnection: close\r\n\r\n");
        stream.write_all(&[head.as_bytes(), body].concat()).ok()
    };
    match answer(&request) {
        Reply::Status(status) => send(status, "", 0, b""),
        Reply::Redirect(to) => send(302, &format!("Location: {to}\r\n"), 0, b""),
        Reply::Body(body) => send(200, "Content-Type: application/json\r\n", body.len(), &body),
        Reply::Partial(body, from) => {
            let range = format!("Content-Range: bytes {from}-{}/{}\r\n", body.len() - 1, body.len());
            send(206, &range, body.len() - from, &body[from..])
        }
        Reply::Truncated(body) => send(200, "", body.len(), &body[..body.len() / 2]),
        Reply::Stalled(body) => {
            send(200, "", body.len(), &body[..body.len() / 2]);
            reader.read_exact(&mut [0]).ok()
        }
    }
}
