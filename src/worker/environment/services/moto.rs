//! moto, which emulates AWS.

use std::path::Path;

use anyhow::{Context as _, Result};
use http::Method;
use tokio::process::Command;

use super::{Service, Site, Stage};
use crate::model::MOTO;
use crate::text::pattern;
use crate::wire::aws;
use crate::wire::gap::{Answer, Gap};
use crate::wire::message::{Request, Response, set_header};

const PORT: u16 = 18110;

pub(super) struct Moto;

impl Service for Moto {
    fn name(&self) -> &str {
        MOTO.name
    }

    fn launch(&self, site: &Site, _: &Path, _: &str) -> Result<Vec<Stage>> {
        let mut command = interpreter(site.program(MOTO.programs[0].executable)?)?;
        let port = PORT.to_string();
        command
            .args(["-B", "-c", include_str!("moto.py"), &port])
            .envs([
                ("MOTO_PORT", port.as_str()),
                ("MOTO_IAM_LOAD_MANAGED_POLICIES", "true"),
                ("MOTO_ACM_VALIDATION_WAIT", "0"),
                ("MOTO_ALLOW_NONEXISTENT_REGION", "true"),
                ("MOTO_DISABLE_GLOBAL_CORS", "true"),
                ("AWS_EC2_METADATA_DISABLED", "true"),
            ]);
        Ok(vec![Stage {
            command,
            port: PORT,
            checks: Vec::new(),
        }])
    }

    fn port(&self) -> u16 {
        PORT
    }

    fn answers(&self, host: &str, _: u16) -> bool {
        aws::service(host).is_some()
    }

    fn prepare(&self, request: &mut Request) -> Option<Answer> {
        let account = aws::account(request).to_owned();
        set_header(&mut request.headers, "x-moto-account-id", &account);
        aws::sign_in(request).map(Ok)
    }

    fn review(&self, request: &Request, response: Response) -> Answer {
        match shortcoming(request, &response) {
            Some(reason) => Err(Gap(reason)),
            None => Ok(response),
        }
    }

    fn emptying(&self) -> Option<Request> {
        Some(Request::new(
            Method::POST,
            "127.0.0.1",
            "/moto-api/reset",
            "",
        ))
    }
}

/// The Python that moto is installed in.
fn interpreter(script: &Path) -> Result<Command> {
    let beside = script.with_file_name("python");
    if beside.exists() {
        return Ok(Command::new(beside));
    }
    let text = fs_err::read_to_string(script)?;
    let line = text.lines().next().and_then(|line| line.strip_prefix("#!"));
    let mut words = line.unwrap_or_default().split_whitespace();
    let mut command = Command::new(words.next().context("moto_server names no Python")?);
    command.args(words);
    Ok(command)
}

fn shortcoming(request: &Request, response: &Response) -> Option<String> {
    if response.is_success() && request.method != Method::PUT {
        return None;
    }
    let text = response.text();
    let unrouted = matches!(response.status, 404 | 405)
        && request.method != Method::HEAD
        && (text.is_empty() || pattern!(r"(?i)^<!doctype html").is_match(&text));
    let admitted =
        response.status >= 400 && pattern!(r"(?i)not ?(?:yet |been )?implemented").is_match(&text);
    // moto takes a PUT to a part of a bucket that it does not know for the creation of the bucket.
    let mistaken = aws::subresource(request).is_some()
        && pattern!(r"CreateBucketResponse|IllegalLocationConstraint|BucketAlreadyOwned")
            .is_match(&text);
    if unrouted || admitted || mistaken {
        return Some("moto does not implement this".to_owned());
    }
    (response.status >= 500).then(|| {
        format!(
            "moto failed on this ({})",
            text.lines().next().unwrap_or_default()
        )
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn motos_shortcomings_are_told_from_awss_errors() {
        for (method, target, status, body, is_gap) in [
            (Method::POST, "/", 500, "KeyError: 'Tags'", true),
            (Method::POST, "/", 500, "NotImplementedError: no", true),
            (
                Method::GET,
                "/analyzer",
                404,
                "<!doctype html><title>404",
                true,
            ),
            (
                Method::PUT,
                "/?metrics",
                400,
                "<Code>IllegalLocationConstraintException",
                true,
            ),
            (
                Method::PUT,
                "/?metrics",
                200,
                "<CreateBucketResponse>",
                true,
            ),
            (
                Method::PUT,
                "/",
                400,
                "<Code>IllegalLocationConstraintException",
                false,
            ),
            (Method::HEAD, "/key", 404, "", false),
            (Method::POST, "/", 404, "<Code>NoSuchEntity</Code>", false),
            (Method::GET, "/notes.txt", 200, "not implemented", false),
        ] {
            let request = Request::new(method, "b.s3.amazonaws.com", target, "");
            let answer = Moto.review(&request, Response::new(status, "text/xml", body));
            assert_eq!(answer.is_err(), is_gap, "{target} {body}");
        }
    }
}
