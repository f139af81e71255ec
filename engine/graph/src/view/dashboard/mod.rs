//! Serves a live page of what runs, on loopback.

mod record;

use std::fmt;
use std::net::{Ipv4Addr, SocketAddr, TcpListener};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use record::Record;
use tiny_http::{Header, Request, Response, Server};

use super::{Observer, Span};
use crate::{Error, Result, lock};

/// How often memory is sampled, and how soon the server notices that it should end.
const TICK: Duration = Duration::from_millis(250);

const POLICY: &str = "default-src 'none'; script-src 'self'; connect-src 'self'; \
                      style-src 'unsafe-inline'; img-src data:";

/// A web page with the task stream, the progress of each layer, and the process's memory.
///
/// It only shows, and only to this machine. It ends when its last clone is dropped.
#[derive(Clone)]
pub struct Dashboard {
    address: SocketAddr,
    record: Arc<Mutex<Record>>,
}

impl Dashboard {
    /// Serves it on a free port.
    pub fn start() -> Result<Self> {
        Self::on_port(0)
    }

    /// Serves it on this port.
    pub fn on_port(port: u16) -> Result<Self> {
        let start = || -> Result<Self, crate::TaskError> {
            let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
            let (address, record) = (listener.local_addr()?, Arc::new(Mutex::new(Record::new())));
            let (server, shown) = (Server::from_listener(listener, None)?, Arc::downgrade(&record));
            std::thread::Builder::new().spawn(move || serve(&server, &shown))?;
            Ok(Self { address, record })
        };
        start().map_err(|cause| {
            Error::other(format!("cannot serve the dashboard on port {port}: {cause}"))
        })
    }

    /// Its address, for a browser.
    pub fn link(&self) -> String {
        format!("http://{}/", self.address)
    }
}

fn serve(server: &Server, record: &Weak<Mutex<Record>>) {
    while let Ok(request) = server.recv_timeout(TICK) {
        let Some(record) = record.upgrade() else { return };
        if let Some(memory) = memory_stats::memory_stats() {
            lock(&record).note_memory(memory.physical_mem, TICK);
        }
        if let Some(request) = request {
            let (status, kind, body) = answer(&request, &record);
            let mut response = Response::from_string(body).with_status_code(status);
            let headers = [
                ("Content-Type", kind),
                ("Content-Security-Policy", POLICY),
                ("Cache-Control", "no-store"),
            ];
            for (name, value) in headers {
                response.add_header(Header::from_bytes(name, value).expect("it is ASCII"));
            }
            // A browser that has gone away needs no answer.
            drop(request.respond(response));
        }
    }
}

fn answer(request: &Request, record: &Mutex<Record>) -> (u16, &'static str, String) {
    // Another site could point its own name at loopback, and then read the page.
    let host = request.headers().iter().find(|header| header.field.equiv("Host"));
    let name = host.and_then(|host| host.value.as_str().split(':').next());
    match request.url() {
        _ if !matches!(name, Some("127.0.0.1" | "localhost")) => {
            (403, "text/plain", "open it as localhost".to_owned())
        }
        "/" => (200, "text/html; charset=utf-8", include_str!("page.html").to_owned()),
        "/page.js" => (200, "text/javascript; charset=utf-8", include_str!("page.js").to_owned()),
        "/state.json" => (200, "application/json", lock(record).to_json().to_string()),
        _ => (404, "text/plain", "there is no such page".to_owned()),
    }
}

impl Observer for Dashboard {
    fn planned(&self, name: &str, tasks: usize) {
        lock(&self.record).plan(name, tasks);
    }

    fn ran(&self, span: &Span) {
        lock(&self.record).add(span);
    }

    fn skipped(&self, name: &str, tasks: usize) {
        lock(&self.record).skip(name, tasks);
    }
}

impl fmt::Debug for Dashboard {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Dashboard({})", self.link())
    }
}
