//! Answers requests, in bounded memory and with a bounded share of a core.

use std::collections::VecDeque;
use std::convert::Infallible;
use std::io;
use std::sync::Arc;
use std::time::Duration;

use http_body_util::Full;
use hyper::body::{Bytes, Incoming};
use hyper::header::{CONTENT_TYPE, HeaderValue};
use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper::{Method, Request, Response, StatusCode};
use hyper_util::rt::{TokioIo, TokioTimer};
use tokio::net::{TcpListener, TcpStream};
use tokio::sync::Mutex;
use tokio::task::AbortHandle;
use tokio::time::{Instant, sleep, sleep_until};

use super::Server;
use super::access::Access;
use super::prometheus::Exporter;
use crate::report::page;

/// Beyond this many connections the oldest is closed, so clients that stall cannot lock others out.
const CONNECTIONS: usize = 64;
/// After gathering the page's data, the server rests this many times as long before it does so again.
const REST: u32 = 50;
const LONGEST_REST: Duration = Duration::from_secs(1);
const UPKEEP: Duration = Duration::from_secs(1);
const HEADERS: [(&str, &str); 5] = [
    ("allow", "GET, HEAD"),
    ("cache-control", "no-store"),
    ("content-security-policy", "frame-ancestors 'none'"),
    ("cross-origin-resource-policy", "same-origin"),
    ("x-content-type-options", "nosniff"),
];

struct Site {
    access: Access,
    server: Server,
    metrics: Exporter,
    page: Bytes,
    rested: Mutex<Instant>,
}

/// The thread ends with the process.
pub fn start(listener: std::net::TcpListener, access: Access, server: Server, metrics: Exporter) -> io::Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
    listener.set_nonblocking(true)?;
    let listener = runtime.block_on(async { TcpListener::from_std(listener) })?;
    let (page, rested) = (page::html(None).into(), Mutex::new(Instant::now()));
    let site = Arc::new(Site { access, server, metrics, page, rested });
    let serving = async move { tokio::join!(accept(listener, &site), site.keep_up()) };
    std::thread::Builder::new().name("destin-server".into()).spawn(move || runtime.block_on(serving)).map(drop)
}

async fn accept(listener: TcpListener, site: &Arc<Site>) {
    let mut connections = VecDeque::<AbortHandle>::new();
    loop {
        // The usual error is that no file descriptor is free, which takes time to pass.
        let Ok((stream, _)) = listener.accept().await else {
            sleep(Duration::from_millis(100)).await;
            continue;
        };
        connections.retain(|connection| !connection.is_finished());
        connections.push_back(tokio::spawn(Arc::clone(site).converse(stream)).abort_handle());
        connections.drain(..connections.len().saturating_sub(CONNECTIONS)).for_each(|oldest| oldest.abort());
        // A new connection gets its turn before others can push it out.
        tokio::task::yield_now().await;
    }
}

impl Site {
    async fn keep_up(&self) {
        loop {
            sleep(UPKEEP).await;
            self.metrics.keep_up();
        }
    }

    async fn converse(self: Arc<Self>, stream: TcpStream) {
        let site = &*self;
        let service = service_fn(|request| async move { Ok::<_, Infallible>(site.answer(request).await) });
        let connection = http1::Builder::new()
            .timer(TokioTimer::new())
            .half_close(true)
            .serve_connection(TokioIo::new(stream), service);
        // A client that goes away is no concern of the run's.
        connection.await.ok();
    }

    async fn answer(&self, request: Request<Incoming>) -> Response<Full<Bytes>> {
        let refusal = |status, reason: &str| (status, "text/plain; charset=utf-8", format!("{reason}\n").into());
        let (status, kind, body) = match (self.access.objection(request.headers()), request.uri().path()) {
            (Some(reason), _) => refusal(StatusCode::FORBIDDEN, reason),
            _ if ![Method::GET, Method::HEAD].contains(request.method()) => {
                refusal(StatusCode::METHOD_NOT_ALLOWED, "This server is read-only.")
            }
            (_, "/") => (StatusCode::OK, "text/html; charset=utf-8", self.page.clone()),
            (_, "/data") => (StatusCode::OK, "application/json", self.data(request.uri().query().unwrap_or("")).await),
            (_, "/metrics") => {
                let fleet = self.server.lock().fleet();
                (StatusCode::OK, "text/plain; version=0.0.4; charset=utf-8", self.metrics.render(fleet).into())
            }
            _ => refusal(StatusCode::NOT_FOUND, "This server has / and /metrics."),
        };
        let mut response = Response::new(Full::new(body));
        *response.status_mut() = status;
        for (name, value) in HEADERS.into_iter().chain([(CONTENT_TYPE.as_str(), kind)]) {
            response.headers_mut().insert(name, HeaderValue::from_static(value));
        }
        response
    }

    async fn data(&self, query: &str) -> Bytes {
        let number = |name: &str| query.split('&').find_map(|pair| pair.strip_prefix(name)?.parse().ok());
        let mut rested = self.rested.lock().await;
        sleep_until(*rested).await;
        let began = Instant::now();
        let data = self.server.lock().data(number("asset="), number("incident="));
        let text = serde_json::to_vec(&data).unwrap_or_default();
        *rested = Instant::now() + LONGEST_REST.min(began.elapsed() * REST);
        text.into()
    }
}
