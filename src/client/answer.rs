//! Reads what a server sends, within the limits.

use std::sync::Arc;

use http::Response;
use http_body_util::BodyExt;
use kube::core::Status;
use serde::Deserialize;
use serde_json::value::RawValue;

use super::transport::Download;
use crate::meta::{
    ApiError, ErrorKind, Result,
    allowance::{Allowance, Charge},
    limits::{self, ANSWER_BYTES, REFUSAL_BYTES},
    object::Object,
};

/// What an object takes beside its text.
const OBJECT_OVERHEAD: usize = 256;

/// An answer, or one line of a watch.
pub struct Answer {
    pub bytes: Vec<u8>,
    most: usize,
    charge: Charge,
}

impl Answer {
    fn empty(most: usize, allowance: &Arc<Allowance>) -> Result<Self> {
        Ok(Self {
            bytes: Vec::new(),
            most,
            charge: allowance.charge(0)?,
        })
    }

    fn extend(&mut self, more: &[u8]) -> Result<()> {
        if self.bytes.len() + more.len() > self.most {
            let message = format!("one answer is larger than {}", limits::size(self.most));
            return Err(ApiError::new(ErrorKind::Excessive, message));
        }
        self.charge.add(more.len())?;
        self.bytes.extend_from_slice(more);
        Ok(())
    }

    pub async fn read(body: Download, allowance: &Arc<Allowance>) -> Result<Self> {
        Self::read_at_most(ANSWER_BYTES, body, allowance).await
    }

    async fn read_at_most(
        most: usize,
        mut body: Download,
        allowance: &Arc<Allowance>,
    ) -> Result<Self> {
        let mut answer = Self::empty(most, allowance)?;
        while let Some(frame) = body.frame().await {
            if let Some(chunk) = frame?.data_ref() {
                answer.extend(chunk)?;
            }
        }
        Ok(answer)
    }
}

/// A parser's own error could quote the answer, which may be a Secret.
pub fn decode<'a, T: Deserialize<'a>>(json: &'a [u8]) -> Result<T> {
    serde_json::from_slice(json).map_err(|_| ApiError::no_api_server())
}

/// `kept` is how much of it will stay in memory, if not all.
pub fn object(
    json: &[u8],
    kept: Option<fn(&Object) -> usize>,
    allowance: &Arc<Allowance>,
) -> Result<Object> {
    let mut object: Object = decode(json)?;
    let bytes = kept.map_or(json.len(), |kept| kept(&object));
    object.charge = Some(Arc::new(allowance.charge(bytes + OBJECT_OVERHEAD)?));
    Ok(object)
}

/// The error that a response with an error's code stands for. Its text is still the server's own.
pub async fn refusal(response: Response<Download>, allowance: &Arc<Allowance>) -> ApiError {
    let (head, body) = response.into_parts();
    let answer = Answer::read_at_most(REFUSAL_BYTES, body, allowance).await;
    match answer.ok().and_then(|answer| status(&answer.bytes)) {
        Some(status) => ApiError::of_status(Status {
            code: head.status.as_u16(),
            ..status
        }),
        None => ApiError::of_page(head.status),
    }
}

pub fn status(json: &[u8]) -> Option<Status> {
    #[derive(Deserialize)]
    struct Typed<'a> {
        kind: &'a str,
    }
    limits::check_weight(json).ok()?;
    let is_status = decode::<Typed>(json).ok()?.kind == "Status";
    decode(json).ok().filter(|_| is_status)
}

/// Cuts a watch's stream into its events, one on each line.
pub struct Lines {
    unfinished: Answer,
    allowance: Arc<Allowance>,
}

#[derive(Deserialize)]
pub struct Event<'a> {
    #[serde(rename = "type")]
    pub type_: &'a str,
    #[serde(borrow)]
    pub object: &'a RawValue,
}

impl Lines {
    pub fn new(allowance: &Arc<Allowance>) -> Result<Self> {
        Ok(Self {
            unfinished: Answer::empty(ANSWER_BYTES, allowance)?,
            allowance: allowance.clone(),
        })
    }

    /// Gives `take` each event that `chunk` completes.
    pub fn feed(&mut self, chunk: &[u8], mut take: impl FnMut(Event) -> Result<()>) -> Result<()> {
        for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
            self.unfinished.extend(piece)?;
            if piece.ends_with(b"\n") {
                let next = Answer::empty(ANSWER_BYTES, &self.allowance)?;
                let line = std::mem::replace(&mut self.unfinished, next);
                if !line.bytes.trim_ascii().is_empty() {
                    take(decode(&line.bytes)?)?;
                }
            }
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::fuzz::Fuzzer;

    /// What becomes of each event, up to the first line that is none.
    fn read_in_chunks(stream: &[u8], size: usize) -> Vec<String> {
        let (allowance, mut seen) = (Allowance::new(ANSWER_BYTES), Vec::new());
        let mut lines = Lines::new(&allowance).unwrap();
        let end = stream.chunks(size).try_for_each(|chunk| {
            lines.feed(chunk, |event| {
                let json = event.object.get().as_bytes();
                let version = object(json, None, &allowance)?.meta.version();
                seen.push(format!(
                    "{} {version} {}",
                    event.type_,
                    status(json).is_some()
                ));
                Ok(())
            })
        });
        seen.extend(end.err().map(|error| error.to_string()));
        drop(lines);
        assert!(
            allowance.charge(ANSWER_BYTES).is_ok(),
            "a charge has leaked"
        );
        seen
    }

    #[test]
    fn fuzzed_watch_streams_read_the_same_however_they_are_cut() {
        let stream = r#"{"type":"ADDED","object":{"metadata":{"name":"a","resourceVersion":"7","labels":{"a":"é\n"}},"spec":[1]}}
            {"type":"BOOKMARK","object":{"metadata":{"resourceVersion":"8","creationTimestamp":"2026-01-01T00:00:00Z"}}}

            {"type":"ERROR","object":{"kind":"Status","metadata":{},"code":410,"message":"too old"}}
        "#;
        assert_eq!(
            read_in_chunks(stream.as_bytes(), 5),
            ["ADDED 7 false", "BOOKMARK 8 false", "ERROR 0 true"]
        );
        Fuzzer::of_bytes(&[stream]).run(2000, |stream| {
            let whole = read_in_chunks(stream, usize::MAX);
            for size in [1, 61] {
                assert_eq!(read_in_chunks(stream, size), whole);
            }
            whole.concat()
        });
    }
}
