//! Cloud Storage's objects, which have content as well as fields.

use base64::prelude::{BASE64_STANDARD, Engine as _};
use http::Method;
use md5::{Digest as _, Md5};
use serde_json::json;

use super::address::Address;
use super::{StandIn, TIME, missing, unknown};
use crate::text::pattern;
use crate::wire::gap::Answer;
use crate::wire::message::{Request, Response};
use crate::worker::environment::store::{fill, object, text};

impl StandIn {
    /// `None` for anything but an upload or a download.
    pub(super) fn storage_object(
        &mut self,
        request: &Request,
        address: &Address,
    ) -> Option<Answer> {
        if request.path().starts_with("/upload/") {
            return Some(self.upload(request, address));
        }
        (request.method == Method::GET && request.parameter("alt")? == "media").then(|| {
            let stored = self.store.get(&address.child("content"));
            let content =
                stored.and_then(|stored| BASE64_STANDARD.decode(text(&stored, "data")).ok());
            Ok(content.map_or_else(
                || missing(address),
                |content| Response::new(200, "application/octet-stream", content),
            ))
        })
    }

    fn upload(&mut self, request: &Request, objects: &Address) -> Answer {
        let (fields, content_type, content) = parts(request).ok_or_else(unknown)?;
        let mut fields = object(serde_json::from_slice(fields).unwrap_or_default());
        let name = request
            .parameter("name")
            .unwrap_or_else(|| text(&fields, "name").to_owned());
        let address = objects.child(&name);
        let added = json!({
            "kind": "storage#object", "bucket": objects.segment(1), "generation": self.store.next_id(),
            "size": content.len().to_string(), "contentType": content_type, "storageClass": "STANDARD",
            "md5Hash": BASE64_STANDARD.encode(Md5::digest(content)),
            "crc32c": BASE64_STANDARD.encode(crc32c(content).to_be_bytes()),
            "mediaLink": format!("{}?alt=media", address.link()), "timeCreated": TIME,
        });
        fill(&mut fields, added);
        let data = object(json!({"data": BASE64_STANDARD.encode(content)}));
        self.store.put(&address.child("content"), &data)?;
        self.replace(&address, fields)
    }
}

/// The fields, the content's type and the content of a multipart upload.
fn parts(request: &Request) -> Option<(&[u8], String, &[u8])> {
    let boundary =
        &pattern!(r#"boundary="?([^";]+)"#).captures(request.header("content-type")?)?[1];
    let edge = format!("--{}", regex::escape(boundary));
    let layout = format!(
        r"(?s-u)^{edge}.*?\r\n\r\n(.*?)\r\n{edge}\r\n(?:(?i:content-type): *([^\r]*))?.*?\r\n\r\n"
    );
    let head = regex::bytes::Regex::new(&layout)
        .ok()?
        .captures(&request.body)?;
    let content = request.body[head.get(0)?.end()..].trim_ascii_end();
    let content = content.strip_suffix(format!("\r\n--{boundary}--").as_bytes())?;
    let content_type = head
        .get(2)
        .map(|found| String::from_utf8_lossy(found.as_bytes()).into_owned());
    Some((
        head.get(1)?.as_bytes(),
        content_type.unwrap_or_default(),
        content,
    ))
}

fn crc32c(content: &[u8]) -> u32 {
    const CASTAGNOLI: u32 = 0x82f6_3b78;
    !content.iter().fold(u32::MAX, |sum, byte| {
        (0..8).fold(sum ^ u32::from(*byte), |sum, _| {
            (sum >> 1) ^ (CASTAGNOLI * (sum & 1))
        })
    })
}
