//! The session's wire format: a four-byte length, then that much JSON.

use std::io;

use anyhow::{Context, Result};
use serde::{Deserialize, Serialize};
use tokio::io::{AsyncRead, AsyncReadExt};

/// The worker's first message. Requests and replies are private types that change freely, so
/// only a worker built from the same source will do.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Hello {
    pub(super) build: String,
}

impl Hello {
    pub(crate) fn of_this_build() -> Self {
        Self {
            build: concat!(
                env!("CARGO_PKG_VERSION"),
                "+",
                env!("TFSLEUTH_SOURCE_DIGEST")
            )
            .to_owned(),
        }
    }
}

#[derive(Debug, PartialEq)]
pub(crate) enum Frame {
    Whole(Vec<u8>),
    TooLarge,
    /// The other end is gone, perhaps in the middle of a message.
    Closed,
}

pub(crate) fn encode(message: &impl Serialize) -> Result<Vec<u8>> {
    let mut frame = vec![0; 4];
    serde_json::to_writer(&mut frame, message)?;
    let length = u32::try_from(frame.len() - 4).context("the message is over 4 GiB")?;
    frame[..4].copy_from_slice(&length.to_be_bytes());
    Ok(frame)
}

pub(crate) async fn read(from: &mut (impl AsyncRead + Unpin), most: u64) -> io::Result<Frame> {
    let length = match from.read_u32().await {
        Ok(length) => u64::from(length),
        Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(Frame::Closed),
        Err(error) => return Err(error),
    };
    if length > most {
        return Ok(Frame::TooLarge);
    }
    let mut body = Vec::new();
    let received = from.take(length).read_to_end(&mut body).await?;
    Ok(if received as u64 == length {
        Frame::Whole(body)
    } else {
        Frame::Closed
    })
}
