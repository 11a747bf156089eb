//! A web server on loopback, and what it takes to publish signed releases on it.
//!
//! The unit tests of `src/release` include this file too.

use std::collections::HashMap;
use std::io::{BufRead as _, BufReader, Cursor, Read, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use pgp::composed::{DetachedSignature, KeyType, SecretKeyParamsBuilder, SignedSecretKey};
use pgp::crypto::hash::HashAlgorithm;
use pgp::ser::Serialize as _;
use pgp::types::Password;
use serde_json::{Value, json};
use sha2::{Digest as _, Sha256};

pub(crate) const ARCHITECTURE: &str = if cfg!(target_arch = "aarch64") {
    "arm64"
} else {
    "amd64"
};

#[derive(Clone)]
pub(crate) enum Reply {
    Body(Vec<u8>),
    Status(u16),
    /// A status and one header line.
    Header(u16, String),
    /// Half of the body, and then the connection closes.
    CutShort(Vec<u8>),
    /// Half of the body, and then silence.
    Stalled(Vec<u8>),
}

#[derive(Default)]
struct State {
    /// Each path gives its replies in turn, and repeats the last.
    replies: HashMap<String, Vec<Reply>>,
    /// The head of each request.
    requests: Vec<String>,
}

pub(crate) struct Site {
    pub(crate) url: String,
    /// The certificate to trust, if it speaks HTTPS.
    pub(crate) certificate: String,
    state: Arc<Mutex<State>>,
}

impl Site {
    pub(crate) fn start() -> Self {
        Self::listen(None, String::new())
    }

    pub(crate) fn start_https() -> Self {
        let identity = rcgen::generate_simple_self_signed(["127.0.0.1".to_owned()]).unwrap();
        let key = identity.signing_key.serialize_der().try_into().unwrap();
        let tls = rustls::ServerConfig::builder_with_provider(
            rustls::crypto::aws_lc_rs::default_provider().into(),
        )
        .with_safe_default_protocol_versions()
        .unwrap()
        .with_no_client_auth()
        .with_single_cert(vec![identity.cert.der().clone()], key)
        .unwrap();
        Self::listen(Some(Arc::new(tls)), identity.cert.pem())
    }

    fn listen(tls: Option<Arc<rustls::ServerConfig>>, certificate: String) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let scheme = if tls.is_some() { "https" } else { "http" };
        let url = format!("{scheme}://{}", listener.local_addr().unwrap());
        let site = Self {
            url,
            certificate,
            state: Arc::default(),
        };
        let state = Arc::clone(&site.state);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (state, tls) = (Arc::clone(&state), tls.clone());
                std::thread::spawn(move || match tls {
                    Some(tls) => answer(
                        rustls::StreamOwned::new(
                            rustls::ServerConnection::new(tls).unwrap(),
                            stream,
                        ),
                        &state,
                    ),
                    None => answer(stream, &state),
                });
            }
        });
        site.json(
            "/.well-known/terraform.json",
            &json!({"providers.v1": "/providers/", "modules.v1": "../modules"}),
        );
        site
    }

    pub(crate) fn host(&self) -> &str {
        self.url.split_once("://").unwrap().1
    }

    pub(crate) fn replies(&self, path: &str, replies: impl Into<Vec<Reply>>) {
        self.state
            .lock()
            .unwrap()
            .replies
            .insert(path.to_owned(), replies.into());
    }

    pub(crate) fn file(&self, path: &str, content: impl Into<Vec<u8>>) {
        self.replies(path, [Reply::Body(content.into())]);
    }

    pub(crate) fn json(&self, path: &str, value: &Value) {
        self.file(path, value.to_string());
    }

    pub(crate) fn redirect(&self, path: &str, target: &str) {
        self.replies(path, [Reply::Header(302, format!("Location: {target}"))]);
    }

    /// What `path` serves now.
    pub(crate) fn content(&self, path: &str) -> Vec<u8> {
        match self
            .state
            .lock()
            .unwrap()
            .replies
            .get(path)
            .map(Vec::as_slice)
        {
            Some([Reply::Body(content)]) => content.clone(),
            _ => Vec::new(),
        }
    }

    /// How many requests held this text in their first line or their headers.
    pub(crate) fn requests_with(&self, text: &str) -> usize {
        self.state
            .lock()
            .unwrap()
            .requests
            .iter()
            .filter(|head| head.contains(text))
            .count()
    }

    /// Publishes `/files/NAME/VERSION/{provider.zip,sums,sums.sig}` through the registry protocol.
    pub(crate) fn publish_provider(
        &self,
        signer: &Signer,
        provider: &str,
        version: &str,
        archive: Vec<u8>,
    ) {
        let (files, sha256) = (
            format!("/files/{}/{version}", provider.split_once('/').unwrap().1),
            sha256(&archive),
        );
        let sums = format!("{}  other.zip\n{sha256}  provider.zip\n", "0".repeat(64));
        self.file(&format!("{files}/provider.zip"), archive);
        self.file(&format!("{files}/sums.sig"), signer.sign(sums.as_bytes()));
        self.file(&format!("{files}/sums"), sums);
        let package = json!({
            "filename": "provider.zip",
            "download_url": format!("{files}/provider.zip"),
            "shasum": sha256,
            "shasums_url": format!("{}{files}/sums", self.url),
            "shasums_signature_url": format!("{files}/sums.sig"),
            "signing_keys": {"gpg_public_keys": [{"ascii_armor": signer.public_key()}]},
        });
        self.json(
            &format!("/providers/{provider}/{version}/download/linux/{ARCHITECTURE}"),
            &package,
        );
        let path = format!("/providers/{provider}/versions");
        let mut listing = serde_json::from_slice(&self.content(&path))
            .unwrap_or(json!({"versions": [], "warnings": null}));
        listing["versions"]
            .as_array_mut()
            .unwrap()
            .insert(0, json!({"version": version}));
        self.json(&path, &listing);
    }

    /// Lists these releases of a module, each with the address of its source.
    pub(crate) fn publish_module(&self, module: &str, releases: &[(&str, &str)]) {
        let versions: Vec<_> = releases
            .iter()
            .map(|(version, _)| json!({"version": version}))
            .collect();
        self.json(
            &format!("/modules/{module}/versions"),
            &json!({"modules": [{"versions": versions}]}),
        );
        for (version, address) in releases {
            self.replies(
                &format!("/modules/{module}/{version}/download"),
                [Reply::Header(204, format!("X-Terraform-Get: {address}"))],
            );
        }
    }
}

fn answer(mut stream: impl Read + Write, state: &Mutex<State>) -> Option<()> {
    let lines = BufReader::new(&mut stream).lines().map_while(Result::ok);
    let head = lines
        .take_while(|line| !line.is_empty())
        .collect::<Vec<_>>()
        .join("\n");
    let path = head.split([' ', '?']).nth(1)?.to_owned();
    let reply = {
        let mut state = state.lock().unwrap();
        state.requests.push(head);
        match state.replies.get_mut(&path) {
            Some(replies) if replies.len() > 1 => replies.remove(0),
            Some(replies) => replies[0].clone(),
            None => Reply::Status(404),
        }
    };
    let (status, header, body, sent) = match &reply {
        Reply::Body(body) => (200, String::new(), &body[..], body.len()),
        Reply::CutShort(body) | Reply::Stalled(body) => {
            (200, String::new(), &body[..], body.len() / 2)
        }
        Reply::Status(status) => (*status, String::new(), &[][..], 0),
        Reply::Header(status, header) => (*status, format!("{header}\r\n"), &[][..], 0),
    };
    let head = format!(
        "HTTP/1.1 {status} -\r\n{header}Content-Length: {}\r\nConnection: close\r\n\r\n",
        body.len()
    );
    stream.write_all(head.as_bytes()).ok()?;
    stream.write_all(&body[..sent]).ok()?;
    stream.flush().ok()?;
    if matches!(reply, Reply::Stalled(_)) {
        std::thread::sleep(Duration::from_mins(2));
    }
    Some(())
}

/// A publisher's throw-away key.
pub(crate) struct Signer(SignedSecretKey);

impl Signer {
    pub(crate) fn new() -> Self {
        let mut parameters = SecretKeyParamsBuilder::default();
        parameters
            .key_type(KeyType::Ed25519Legacy)
            .can_certify(true)
            .can_sign(true)
            .primary_user_id("Test".into());
        Self(
            parameters
                .build()
                .unwrap()
                .generate(rand::thread_rng())
                .unwrap(),
        )
    }

    pub(crate) fn public_key(&self) -> String {
        self.0
            .to_public_key()
            .to_armored_string(Default::default())
            .unwrap()
    }

    pub(crate) fn sign(&self, content: &[u8]) -> Vec<u8> {
        let (key, password) = (&self.0.primary_key, Password::empty());
        let signature = DetachedSignature::sign_binary_data(
            rand::thread_rng(),
            key,
            &password,
            HashAlgorithm::Sha256,
            content,
        );
        signature.unwrap().to_bytes().unwrap()
    }
}

pub(crate) fn sha256(content: &[u8]) -> String {
    hex::encode(Sha256::digest(content))
}

pub(crate) fn zip_of(files: &[(&str, &[u8])]) -> Vec<u8> {
    zip_with(zip::CompressionMethod::Deflated, files)
}

pub(crate) fn zip_with(method: zip::CompressionMethod, files: &[(&str, &[u8])]) -> Vec<u8> {
    let mut writer = zip::ZipWriter::new(Cursor::new(Vec::new()));
    let options = zip::write::SimpleFileOptions::default().compression_method(method);
    for (name, content) in files {
        writer.start_file(*name, options).unwrap();
        writer.write_all(content).unwrap();
    }
    writer.finish().unwrap().into_inner()
}
