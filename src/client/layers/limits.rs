//! Bounds each answer and each event of a watch. kube would read and decode one of any size.

use futures::StreamExt;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Frame;
use tower::ServiceExt;

use super::{
    middleware::{Next, Request, Response, State},
    request::RequestKind,
};
use crate::{
    client::state::ClusterState,
    meta::{
        ApiError, Charge, ErrorKind, Result,
        limits::{self, ANSWER_BYTES, ANSWER_VALUES, Weight},
    },
};

pub async fn enforce(state: State, request: Request, next: Next) -> Result<Response> {
    let mut meter = Meter::new(&state.cluster, RequestKind::of(&request))?;
    let response = next.oneshot(request).await?;
    Ok(response.map(|body| {
        let frames = body.into_data_stream().map(move |chunk| {
            let chunk = chunk?;
            meter.add(&chunk)?;
            Ok(Frame::data(chunk))
        });
        StreamBody::new(frames).boxed_unsync()
    }))
}

struct Meter {
    /// Each line is then an event, with limits of its own.
    is_a_watch: bool,
    is_from_a_target: bool,
    bytes: usize,
    weight: Weight,
    /// For the longest line so far, since kube's buffer keeps that size.
    charge: Charge,
}

impl Meter {
    fn new(cluster: &ClusterState, kind: RequestKind) -> Result<Self> {
        Ok(Self {
            is_a_watch: kind == RequestKind::Watch,
            is_from_a_target: cluster.is_target,
            bytes: 0,
            weight: Weight::default(),
            charge: cluster.allowance.charge(0)?,
        })
    }

    fn add(&mut self, chunk: &[u8]) -> Result<()> {
        for piece in chunk.split_inclusive(|byte| *byte == b'\n') {
            self.bytes += piece.len();
            if self.is_from_a_target {
                self.weight.add(piece);
            }
            if self.bytes > ANSWER_BYTES {
                return Err(too_large(format_args!(
                    "is larger than {}",
                    limits::size(ANSWER_BYTES)
                )));
            }
            if self.weight.values > ANSWER_VALUES {
                return Err(too_large(format_args!(
                    "holds more than {ANSWER_VALUES} JSON values"
                )));
            }
            self.charge.raise_to(self.bytes)?;
            if self.is_a_watch && piece.ends_with(b"\n") {
                (self.bytes, self.weight) = (0, Weight::default());
            }
        }
        Ok(())
    }
}

fn too_large(how: std::fmt::Arguments) -> ApiError {
    ApiError::new(ErrorKind::AnswerTooLarge, format!("one answer {how}"))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::{fuzz::Fuzzer, meta::limits::TARGET_BYTES};

    /// The size and the values of what is unfinished at the end, or the refusal.
    fn measure(kind: RequestKind, body: &[u8], chunk_size: usize) -> String {
        let cluster = ClusterState::new(None, true);
        let mut meter = Meter::new(&cluster, kind).unwrap();
        let outcome = match body.chunks(chunk_size).try_for_each(|it| meter.add(it)) {
            Ok(()) => format!("{} bytes, {} values", meter.bytes, meter.weight.values),
            Err(error) => error.message,
        };
        drop(meter);
        assert!(
            cluster.allowance.charge(TARGET_BYTES).is_ok(),
            "a charge has leaked"
        );
        outcome
    }

    #[test]
    fn each_event_of_a_watch_has_the_limits_of_a_whole_answer() {
        let long_lines = format!("{}\n", " ".repeat(ANSWER_BYTES / 2)).repeat(3);
        let heavy_lines = format!("[{}0]\n", "0,".repeat(ANSWER_VALUES / 2)).repeat(3);
        for (kind, body, expected) in [
            (RequestKind::Watch, &long_lines, "0 bytes"),
            (RequestKind::Read, &long_lines, "larger than 8 MiB"),
            (RequestKind::Watch, &heavy_lines, "0 bytes"),
            (
                RequestKind::Read,
                &heavy_lines,
                "more than 1000000 JSON values",
            ),
        ] {
            let outcome = measure(kind, body.as_bytes(), 16_384);
            assert!(outcome.contains(expected), "{outcome}");
        }
    }

    #[test]
    fn fuzzed_watch_streams_measure_the_same_however_they_are_cut() {
        let stream = r#"{"type":"ADDED","object":{"metadata":{"name":"a","labels":{"a":"é\n"}},"spec":[1]}}
            {"type":"ERROR","object":{"kind":"Status","message":"\"{,\\","code":410}}"#;
        assert_eq!(
            measure(RequestKind::Watch, stream.as_bytes(), 5),
            "85 bytes, 5 values"
        );
        Fuzzer::of_bytes(&[stream]).run(2000, |stream| {
            let whole = measure(RequestKind::Watch, stream, usize::MAX);
            for size in [1, 61] {
                assert_eq!(measure(RequestKind::Watch, stream, size), whole);
            }
            whole
        });
    }
}
