//! One connection to the gateway: a tunnel, TLS or plain HTTP.

use std::convert::Infallible;
use std::io::ErrorKind;
use std::sync::Arc;

use anyhow::{Context as _, Result, ensure};
use bytes::Bytes;
use http::StatusCode;
use http::header::{CONNECTION, CONTENT_LENGTH, TRANSFER_ENCODING};
use http_body_util::{BodyExt as _, Full};
use hyper::body::Incoming;
use hyper::ext::ReasonPhrase;
use hyper_util::rt::TokioIo;
use tokio::io::{
    AsyncBufReadExt as _, AsyncRead, AsyncReadExt as _, AsyncWrite, AsyncWriteExt as _, BufReader,
};
use tokio::net::TcpStream;
use tokio::sync::SemaphorePermit;
use tokio_rustls::TlsAcceptor;

use super::Gateway;
use crate::wire::gap;
use crate::wire::gap::Gap;
use crate::wire::message::{Request, Response, split_authority};

const TLS_HANDSHAKE: u8 = 0x16;
const LONGEST_TUNNEL_REQUEST: u64 = 16 << 10;

type Stream = BufReader<TcpStream>;

/// `door` is the server's usual port, if the client dialled that and not the proxy.
pub(super) async fn serve(stream: TcpStream, gateway: Arc<Gateway>, door: Option<u16>) {
    if let Err(error) = converse(stream, &gateway, door).await {
        tracing::trace!("a connection to the gateway ended: {error:#}");
    }
}

async fn converse(stream: TcpStream, gateway: &Gateway, mut port: Option<u16>) -> Result<()> {
    stream.set_nodelay(true)?;
    let mut stream = BufReader::new(stream);
    let mut host = "localhost".to_owned();
    if stream.fill_buf().await?.starts_with(b"CONNECT ") {
        let tunnel = read_tunnel_request(&mut stream).await?;
        if let Some(refusal) = gateway.refusal(&tunnel.0, tunnel.1) {
            let reply = format!("HTTP/1.1 400 {refusal}\r\ncontent-length: 0\r\n\r\n");
            return Ok(stream.write_all(reply.as_bytes()).await?);
        }
        stream.write_all(b"HTTP/1.1 200 OK\r\n\r\n").await?;
        (host, port) = (tunnel.0, Some(tunnel.1));
    }
    if stream.fill_buf().await?.first() != Some(&TLS_HANDSHAKE) {
        return serve_http(stream, gateway, port).await;
    }
    let acceptor = TlsAcceptor::from(gateway.site.authority.server(&[&host, "127.0.0.1"])?);
    let secured = acceptor.accept(stream).await.inspect_err(|error| {
        if error.kind() == ErrorKind::InvalidData {
            let reason =
                format!("the client needs gRPC or its own certificate authority ({error})");
            gateway.note_lost_connection(&host, &Gap(reason));
        }
    })?;
    serve_http(secured, gateway, port).await
}

async fn read_tunnel_request(stream: &mut Stream) -> Result<(String, u16)> {
    let mut head = String::new();
    let mut limited = stream.take(LONGEST_TUNNEL_REQUEST);
    while !head.ends_with("\r\n\r\n") {
        ensure!(
            limited.read_line(&mut head).await? > 0,
            "the request has no end"
        );
    }
    let authority = head
        .split_whitespace()
        .nth(1)
        .context("the request has no host")?;
    let (host, port) = split_authority(authority);
    Ok((host, port.unwrap_or(443)))
}

async fn serve_http(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    gateway: &Gateway,
    port: Option<u16>,
) -> Result<()> {
    let service = hyper::service::service_fn(|request| respond(request, gateway, port));
    hyper::server::conn::http1::Builder::new()
        .max_buf_size(64 << 10)
        .serve_connection(TokioIo::new(stream), service)
        .await?;
    Ok(())
}

async fn respond(
    incoming: http::Request<Incoming>,
    gateway: &Gateway,
    port: Option<u16>,
) -> Result<http::Response<Full<Bytes>>, Infallible> {
    let (head, body) = incoming.into_parts();
    let authority = head.headers.get("host").and_then(|host| host.to_str().ok());
    let (host, stated_port) = split_authority(authority.or(head.uri.host()).unwrap_or_default());
    let mut request = Request {
        method: head.method,
        host,
        target: head
            .uri
            .path_and_query()
            .map_or("/", |target| target.as_str())
            .to_owned(),
        headers: head.headers,
        body: Bytes::new(),
    };
    let response = match read_body(body, gateway).await {
        Ok((body, _held)) => {
            request.body = body;
            gateway
                .answer(&request, port.or(stated_port).unwrap_or(80))
                .await
        }
        Err(gap) => gateway.refuse(&request, &gap),
    };
    Ok(outgoing(&request, response))
}

async fn read_body(
    mut incoming: Incoming,
    gateway: &Gateway,
) -> Result<(Bytes, Option<SemaphorePermit<'_>>), Gap> {
    let mut body = Vec::new();
    let mut held: Option<SemaphorePermit<'_>> = None;
    while let Some(frame) = incoming.frame().await {
        let frame = frame.map_err(|error| Gap(format!("the request was cut short: {error}")))?;
        let Some(data) = frame.data_ref() else {
            continue;
        };
        let share = u32::try_from(data.len())
            .ok()
            .and_then(|size| gateway.body_budget.try_acquire_many(size).ok())
            .ok_or_else(|| Gap("the request is too large for the gateway".to_owned()))?;
        match &mut held {
            Some(held) => held.merge(share),
            None => held = Some(share),
        }
        body.extend_from_slice(data);
    }
    Ok((body.into(), held))
}

fn outgoing(request: &Request, mut response: Response) -> http::Response<Full<Bytes>> {
    response.headers.remove(CONNECTION);
    response.headers.remove(TRANSFER_ENCODING);
    if request.method != http::Method::HEAD {
        response.headers.remove(CONTENT_LENGTH);
    }
    let is_gap = response.status == 400 && gap::is_gap_message(&response.text());
    let mut outgoing = http::Response::new(Full::new(response.body));
    *outgoing.status_mut() =
        StatusCode::from_u16(response.status).unwrap_or(StatusCode::BAD_GATEWAY);
    *outgoing.headers_mut() = response.headers;
    // Some clients print the status line and drop the body.
    if is_gap && let Ok(reason) = ReasonPhrase::try_from(gap::marked("Bad Request")) {
        outgoing.extensions_mut().insert(reason);
    }
    outgoing
}
