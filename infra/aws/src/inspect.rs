//! What Lambda and SQS say of a stack's functions and queues, for `doctor`.

use aws_sdk_sqs::types::QueueAttributeName;
use bytes::Bytes;
use honeybee_core::message::Event;
use http::Request;
use serde_json::Value;

use crate::api::persist;
use crate::connect::Connection;
use crate::fault::{Fault, Kind};
use crate::signed::Signed;

/// Why a question about the stack has no answer.
#[derive(Debug)]
pub enum Unanswered {
    /// The function or the queue is not there.
    Missing(String),
    Denied(String),
    Failed(String),
}

impl From<Fault> for Unanswered {
    fn from(Fault { kind, cause, .. }: Fault) -> Self {
        match kind {
            Kind::NoResource => Self::Missing(cause),
            Kind::Denied => Self::Denied(cause),
            Kind::Passing | Kind::BadCredentials | Kind::Invalid => Self::Failed(cause),
        }
    }
}

/// What has Lambda hand a queue's messages to a function.
pub struct Mapping {
    pub uuid: String,
    pub state: String,
    /// The most invocations at once.
    pub cap: Option<u64>,
}

pub struct DeadLetters {
    pub queue_url: String,
    pub count: u64,
}

impl Connection {
    /// The name of the function that takes `event`.
    pub fn function(&self, event: Event) -> String {
        let stage = match event {
            Event::PrepareCrawl => "register",
            Event::Crawl => "bee",
            Event::PostProcess => "post-process",
        };
        format!("{}-{stage}", self.name)
    }

    pub async fn mapping(&self, event: Event) -> Result<Option<Mapping>, Unanswered> {
        let function = self.function(event);
        let path = format!("/2015-03-31/event-source-mappings?FunctionName={function}");
        let listed = self.ask_lambda(&path).await?;
        let text = |value: &Value| value.as_str().unwrap_or_default().to_owned();
        let queue = self.queue_url(event).rsplit('/').next();
        let mut mappings = listed["EventSourceMappings"].as_array().into_iter().flatten();
        let ours = mappings.find(|it| text(&it["EventSourceArn"]).rsplit(':').next() == queue);
        Ok(ours.map(|mapping| Mapping {
            uuid: text(&mapping["UUID"]),
            state: text(&mapping["State"]),
            cap: mapping["ScalingConfig"]["MaximumConcurrency"].as_u64(),
        }))
    }

    pub async fn reserved_concurrency(&self, event: Event) -> Result<Option<u64>, Unanswered> {
        let path = format!("/2019-09-30/functions/{}/concurrency", self.function(event));
        Ok(self.ask_lambda(&path).await?["ReservedConcurrentExecutions"].as_u64())
    }

    /// How many invocations at once the account allows to functions that reserve none.
    pub async fn unreserved_concurrency(&self) -> Result<u64, Unanswered> {
        let settings = self.ask_lambda("/2016-08-19/account-settings").await?;
        let unreserved = settings["AccountLimit"]["UnreservedConcurrentExecutions"].as_u64();
        unreserved.ok_or_else(|| Unanswered::Failed("Lambda gave no limit".to_owned()))
    }

    pub async fn dead_letters(&self, event: Event) -> Result<DeadLetters, Unanswered> {
        let url = self.queue_url(event);
        let policy = self.ask_sqs(url, QueueAttributeName::RedrivePolicy).await?;
        let name = policy["deadLetterTargetArn"].as_str().and_then(|arn| arn.rsplit(':').next());
        let lacking = || Unanswered::Missing(format!("{url} has no dead-letter queue"));
        let (name, (account, _)) = name.zip(url.rsplit_once('/')).ok_or_else(lacking)?;
        let queue_url = format!("{account}/{name}");
        let count = self.ask_sqs(&queue_url, QueueAttributeName::ApproximateNumberOfMessages);
        let count = count.await?.as_u64();
        let count = count.ok_or_else(|| Unanswered::Failed("SQS gave no count".to_owned()))?;
        Ok(DeadLetters { queue_url, count })
    }

    fn queue_url(&self, event: Event) -> &str {
        self.output(match event {
            Event::PrepareCrawl => "RegisterQueue",
            Event::Crawl => "BeeQueue",
            Event::PostProcess => "PostProcessQueue",
        })
    }

    fn output(&self, name: &str) -> &str {
        self.outputs.get(name).map_or("", String::as_str)
    }

    /// An attribute whose text is JSON. It is null if the queue lacks it.
    async fn ask_sqs(&self, url: &str, name: QueueAttributeName) -> Result<Value, Fault> {
        let request = aws_sdk_sqs::Client::new(&self.config).get_queue_attributes().queue_url(url);
        let answer = request.attribute_names(name.clone()).send().await?;
        let text = answer.attributes().and_then(|attributes| attributes.get(&name));
        Ok(text.and_then(|text| serde_json::from_str(text).ok()).unwrap_or_default())
    }

    async fn ask_lambda(&self, path: &str) -> Result<Value, Fault> {
        // The API's name ends with the region and the domain of its partition, as Lambda's does.
        let (_, domain) = self.output("ApiUrl").split_once(".execute-api.").unwrap_or_default();
        let usual = format!("https://lambda.{domain}");
        let endpoint = self.config.endpoint_url().unwrap_or(&usual);
        let lambda = Signed::new(&self.config, "lambda", endpoint)?;
        let request = Request::get(path).body(Bytes::new());
        let request = request.map_err(|error| Fault::of(Kind::Invalid, &error))?;
        let once = || async {
            let answer = lambda.send(request.clone()).await?;
            if answer.status().is_success() { Ok(answer) } else { Err(Fault::of_answer(&answer)) }
        };
        // The answer for a function that reserves nothing may be empty.
        Ok(serde_json::from_slice(persist(once).await?.body()).unwrap_or_default())
    }
}
