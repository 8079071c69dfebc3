//! `serve`: listens for the routes of [`crate::serve`], and does a local hive's work meanwhile.

use anyhow::Result;
use tokio::net::{TcpListener, lookup_host};

use crate::backend::BackendArgs;
use crate::exit::{Exit, refuse};
use crate::print;
use crate::serve::{self, TOKEN_VARIABLE};
use crate::worker::{Interrupts, Worker};

pub async fn serve(args: &BackendArgs, listen: &str) -> Result<Exit> {
    let token = serve::token();
    let cannot_listen = |cause| {
        refuse(format!("could not listen on {listen}: {cause}. Give --listen a free HOST:PORT"))
    };
    let addresses: Vec<_> = lookup_host(listen).await.map_err(cannot_listen)?.collect();
    if token.is_none() && !addresses.iter().all(|address| address.ip().is_loopback()) {
        return Err(refuse(format!(
            "{listen} can be reached from other machines, so it needs a token. Set \
             {TOKEN_VARIABLE} to a long random text, and send it as `Authorization: Bearer TOKEN`"
        )));
    }
    let backend = args.open().await?;
    let mut interrupts = Interrupts::listen()?;
    let listener = TcpListener::bind(&addresses[..]).await.map_err(cannot_listen)?;
    print::note(format!("Listening on http://{}", listener.local_addr()?));

    let mut worker = backend.is_local().then(|| Worker::start(backend.hive.clone()));
    if backend.is_local() {
        tokio::spawn(honeybee_register::run_clock(backend.hive.clone()));
    }
    tokio::select! {
        served = axum::serve(listener, serve::router(backend, args.stack.clone(), token)) => served?,
        () = Worker::report_errors(worker.as_mut()) => {}
        () = interrupts.next() => {}
    }
    if let Some(worker) = worker {
        interrupts.or(worker.stop()).await;
    }
    Ok(Exit::Interrupted)
}
