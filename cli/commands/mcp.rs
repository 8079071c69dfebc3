//! `mcp`: serves the tools of [`crate::mcp`], and does a local hive's work meanwhile.

use anyhow::{Context, Result};
use rmcp::ServiceExt;

use crate::backend::BackendArgs;
use crate::exit::Exit;
use crate::mcp::Tools;
use crate::worker::{Interrupts, Worker};

pub async fn run(args: &BackendArgs) -> Result<Exit> {
    let backend = args.open().await?;
    let mut interrupts = Interrupts::listen()?;
    let mut worker = backend.is_local().then(|| Worker::start(backend.hive.clone()));
    let session = async {
        let server = Tools::new(backend).serve(rmcp::transport::stdio()).await;
        server.context("no MCP client spoke on standard input")?.waiting().await?;
        Ok(Exit::Done)
    };
    let exit = tokio::select! {
        exit = session => exit,
        () = Worker::report_errors(worker.as_mut()) => Ok(Exit::Failed),
        () = interrupts.next() => Ok(Exit::Interrupted),
    };
    if let Some(worker) = worker {
        interrupts.or(worker.stop()).await;
    }
    exit
}
