//! The Chrome DevTools Protocol over a pair of pipes: JSON messages, each ended by a zero byte.
//!
//! Each pipe has a thread, so that a message of many megabytes holds up no task.

use std::collections::HashMap;
use std::io::{self, BufRead, BufReader, PipeReader, PipeWriter, Read, Write};
use std::sync::Arc;
use std::thread;

use parking_lot::Mutex;
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use tokio::sync::{mpsc, oneshot};

/// The largest DOM fits, even if JSON spells each of its bytes with six.
const MAX_MESSAGE_BYTES: u64 = 6 * super::MAX_PAGE_BYTES + (1 << 20);

#[derive(Debug, thiserror::Error)]
pub(super) enum Error {
    #[error("the browser has gone")]
    Closed,
    #[error("{0}")]
    Refused(String),
}

/// What a tab says unasked.
pub(super) struct Event {
    pub method: String,
    params: Box<RawValue>,
}

impl Event {
    pub fn params<T: DeserializeOwned>(&self) -> Option<T> {
        serde_json::from_str(self.params.get()).ok()
    }
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Message {
    id: Option<u64>,
    result: Option<Box<RawValue>>,
    error: Option<Refusal>,
    session_id: Option<String>,
    method: Option<String>,
    params: Option<Box<RawValue>>,
}

#[derive(Deserialize)]
struct Refusal {
    message: String,
}

pub(super) struct Connection(Arc<Mutex<State>>);

#[derive(Default)]
struct State {
    /// `None` once the connection is closed.
    outbox: Option<mpsc::UnboundedSender<Value>>,
    last_id: u64,
    has_answered: bool,
    calls: HashMap<u64, oneshot::Sender<Result<Box<RawValue>, Error>>>,
    listeners: HashMap<String, mpsc::UnboundedSender<Event>>,
}

impl Connection {
    pub fn new(commands: PipeWriter, replies: PipeReader) -> io::Result<Self> {
        let (outbox, queued) = mpsc::unbounded_channel();
        let state = Arc::new(Mutex::new(State { outbox: Some(outbox), ..State::default() }));
        let reader = Self(state.clone());
        thread::Builder::new().spawn(move || write_all(commands, queued))?;
        thread::Builder::new().spawn(move || {
            if let Err(error) = reader.read_all(replies) {
                tracing::warn!(%error, "could not read from the browser");
            }
            reader.close();
        })?;
        Ok(Self(state))
    }

    pub fn is_open(&self) -> bool {
        self.0.lock().outbox.is_some()
    }

    pub fn has_answered(&self) -> bool {
        self.0.lock().has_answered
    }

    /// Fails every call, and ends every stream of events.
    pub fn close(&self) {
        let mut state = self.0.lock();
        *state = State { has_answered: state.has_answered, ..State::default() };
    }

    /// Calls a method of a tab's session, or with `None` of the browser.
    pub async fn call<T: DeserializeOwned>(
        &self,
        session: Option<&str>,
        method: &str,
        params: Value,
    ) -> Result<T, Error> {
        let (sender, answer) = oneshot::channel();
        {
            let mut state = self.0.lock();
            let id = state.send(session, method, params).ok_or(Error::Closed)?;
            // A hung tab never answers the calls that were given up.
            state.calls.retain(|_, caller| !caller.is_closed());
            state.calls.insert(id, sender);
        }
        let result = answer.await.map_err(|_| Error::Closed)??;
        serde_json::from_str(result.get())
            .map_err(|cause| Error::Refused(format!("its answer to {method} is odd: {cause}")))
    }

    /// Calls a method whose answer would change nothing.
    pub fn tell(&self, session: &str, method: &str, params: Value) {
        self.0.lock().send(Some(session), method, params);
    }

    /// A session's events from now on. They end when the browser does.
    pub fn listen(&self, session: &str) -> mpsc::UnboundedReceiver<Event> {
        let (sender, events) = mpsc::unbounded_channel();
        let mut state = self.0.lock();
        state.listeners.retain(|_, listener| !listener.is_closed());
        if state.outbox.is_some() {
            state.listeners.insert(session.to_owned(), sender);
        }
        events
    }

    fn read_all(&self, replies: PipeReader) -> io::Result<()> {
        let mut replies = BufReader::with_capacity(64 << 10, replies);
        while !replies.fill_buf()?.is_empty() {
            let mut text = Vec::new();
            replies.by_ref().take(MAX_MESSAGE_BYTES).read_until(0, &mut text)?;
            if text.pop() != Some(0) {
                // The tab that it came from will run out of time, and the others need not.
                replies.skip_until(0)?;
            } else if let Ok(message) = serde_json::from_slice(&text) {
                self.0.lock().deliver(message);
            }
        }
        Ok(())
    }
}

impl State {
    fn send(&mut self, session: Option<&str>, method: &str, params: Value) -> Option<u64> {
        // Chromium takes no id that does not fit 31 bits.
        self.last_id = (self.last_id + 1) % (1 << 31);
        let mut message = json!({"id": self.last_id, "method": method});
        message["params"] = params;
        if let Some(session) = session {
            message["sessionId"] = session.into();
        }
        self.outbox.as_ref()?.send(message).ok()?;
        Some(self.last_id)
    }

    /// `None` if no one waits for it any more.
    fn deliver(&mut self, message: Message) -> Option<()> {
        self.has_answered = true;
        let Some(id) = message.id else {
            let event = Event { method: message.method?, params: message.params? };
            return self.listeners.get(&message.session_id?)?.send(event).ok();
        };
        let refusal = || Error::Refused(message.error.map(|it| it.message).unwrap_or_default());
        self.calls.remove(&id)?.send(message.result.ok_or_else(refusal)).ok()
    }
}

fn write_all(
    mut commands: PipeWriter,
    mut queued: mpsc::UnboundedReceiver<Value>,
) -> io::Result<()> {
    while let Some(message) = queued.blocking_recv() {
        let mut text = serde_json::to_vec(&message)?;
        text.push(0);
        commands.write_all(&text)?;
    }
    Ok(())
}
