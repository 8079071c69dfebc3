//! A portable Bee's side of one request: makes it, and frames the response as it arrives.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::{Stream, StreamExt, stream};
use tokio::sync::mpsc;

use super::wire::{BEAT, Frame, Head, MAX_FRAME_BYTES};
use crate::transport::{Request, Transport};

/// Longer than any `--timeout`. A hive that has given up closes the connection long before.
const MAX_WAIT: Duration = Duration::from_secs(3700);

/// `place` is kept until the request has ended.
pub fn frames(
    transport: Arc<dyn Transport>,
    request: Request,
    place: impl Send + 'static,
) -> impl Stream<Item = Bytes> {
    let (sender, frames) = mpsc::channel(1);
    tokio::spawn(async move {
        // The hive stops a request by closing its connection.
        tokio::select! {
            _ = fetch(&*transport, request, &sender) => {}
            () = sender.closed() => {}
        }
        drop(place);
    });
    stream::unfold((frames, 0), |(mut frames, beats)| async move {
        let (frame, beats) = match tokio::time::timeout(BEAT, frames.recv()).await {
            Ok(frame) => (frame?, 0),
            Err(_) if BEAT * beats > MAX_WAIT => return None,
            Err(_) => (Frame::Beat, beats + 1),
        };
        Some((frame.encode(), (frames, beats)))
    })
}

async fn fetch(
    transport: &dyn Transport,
    request: Request,
    frames: &mpsc::Sender<Frame>,
) -> Result<(), mpsc::error::SendError<Frame>> {
    // The first release's hives name no job, and would not know the frame.
    let takes_rendered =
        request.render.as_ref().is_some_and(|render| render.browsing.job.is_some());
    let mut response = match transport.send(request).await {
        Ok(response) => response,
        Err(failure) => return frames.send(Frame::Failure(failure)).await,
    };
    let head = Head::of(&response);
    if let Some(rendered) = response.rendered.take().filter(|_| takes_rendered) {
        let json = Bytes::from(serde_json::to_vec(&rendered).expect("it is plain data"));
        for piece in json.chunks(MAX_FRAME_BYTES) {
            frames.send(Frame::Rendered(json.slice_ref(piece))).await?;
        }
    }
    frames.send(Frame::Head(head)).await?;
    while let Some(piece) = response.body.next().await {
        let mut piece = match piece {
            Ok(piece) => piece,
            Err(failure) => return frames.send(Frame::Failure(failure)).await,
        };
        while !piece.is_empty() {
            frames.send(Frame::Data(piece.split_to(piece.len().min(MAX_FRAME_BYTES)))).await?;
        }
    }
    frames.send(Frame::End).await
}
