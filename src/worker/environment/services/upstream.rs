//! Sends one request to a service. It dials loopback whatever the host, so nothing is ever forwarded.

use std::net::Ipv4Addr;

use anyhow::{Result, anyhow};
use http::header::{ACCEPT_ENCODING, CONNECTION, CONTENT_LENGTH, EXPECT, HOST, TRANSFER_ENCODING};
use http_body_util::{BodyExt as _, Full, Limited};
use hyper_util::rt::TokioIo;
use rustls::pki_types::ServerName;
use tokio::io::{AsyncRead, AsyncWrite};
use tokio::net::TcpStream;
use tokio_rustls::TlsConnector;

use crate::wire::message::{Request, Response};
use crate::worker::environment::authority::Authority;

const LARGEST_RESPONSE: usize = 128 << 20;

pub(super) async fn connect(port: u16) -> std::io::Result<TcpStream> {
    let stream = TcpStream::connect((Ipv4Addr::LOCALHOST, port)).await?;
    stream.set_nodelay(true)?;
    Ok(stream)
}

/// With an authority, speaks TLS.
pub(super) async fn send(
    request: &Request,
    port: u16,
    authority: Option<&Authority>,
) -> Result<Response> {
    let stream = connect(port).await?;
    let Some(authority) = authority else {
        return exchange(stream, request).await;
    };
    let name = ServerName::from(Ipv4Addr::LOCALHOST);
    let secured = TlsConnector::from(authority.client()?)
        .connect(name, stream)
        .await?;
    exchange(secured, request).await
}

async fn exchange(
    stream: impl AsyncRead + AsyncWrite + Unpin,
    request: &Request,
) -> Result<Response> {
    let mut outgoing = http::Request::new(Full::new(request.body.clone()));
    *outgoing.method_mut() = request.method.clone();
    *outgoing.uri_mut() = request.target.parse()?;
    let headers = outgoing.headers_mut();
    headers.clone_from(&request.headers);
    for name in [ACCEPT_ENCODING, CONNECTION, EXPECT, TRANSFER_ENCODING] {
        headers.remove(name);
    }
    if !request.body.is_empty() {
        headers.insert(CONTENT_LENGTH, request.body.len().into());
    }
    // moto finds the bucket and the region in the original host.
    headers.entry(HOST).or_insert(request.host.parse()?);

    let (mut sender, connection) =
        hyper::client::conn::http1::handshake(TokioIo::new(stream)).await?;
    let receive = async move {
        let (head, body) = sender.send_request(outgoing).await?.into_parts();
        let body = Limited::new(body, LARGEST_RESPONSE)
            .collect()
            .await
            .map_err(|error| anyhow!(error))?;
        Ok(Response {
            status: head.status.as_u16(),
            headers: head.headers,
            body: body.to_bytes(),
        })
    };
    tokio::join!(receive, connection).0
}
