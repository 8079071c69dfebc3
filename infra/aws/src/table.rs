//! The table, on DynamoDB.

use std::collections::HashMap;

use async_trait::async_trait;
use aws_config::SdkConfig;
use aws_sdk_dynamodb::Client;
use aws_sdk_dynamodb::error::{BuildError, SdkError};
use aws_sdk_dynamodb::operation::put_item::PutItemError;
use aws_sdk_dynamodb::operation::transact_write_items::TransactWriteItemsError;
use aws_sdk_dynamodb::types::{
    AttributeValue, CancellationReason, ConditionCheck, Delete, Put,
    ReturnValuesOnConditionCheckFailure, TransactWriteItem,
};
use honeybee_core::ports::{Item, Key, Order, Revision, Table, Write, Written};
use honeybee_core::{Error, Result};
use tokio::sync::Semaphore;

use crate::calls::CallLimits;
use crate::fault::Fault;

type Attributes = HashMap<String, AttributeValue>;

pub struct DynamoTable {
    client: Client,
    name: String,
    calls: Semaphore,
}

impl DynamoTable {
    pub fn new(config: &SdkConfig, name: String, calls: CallLimits) -> Self {
        Self { client: Client::new(config), name, calls: Semaphore::new(calls.table) }
    }

    fn reading(&self) -> String {
        format!("read the table {}", self.name)
    }

    fn writing(&self) -> String {
        format!("write to the table {}", self.name)
    }

    async fn put(&self, item: Item, expect: Option<Revision>) -> Result<Written> {
        let ours = item.revision;
        let (condition, values) = condition(expect);
        let request = (self.client.put_item().table_name(&self.name))
            .set_item(Some(encode(item)))
            .condition_expression(condition)
            .set_expression_attribute_values(values)
            .return_values_on_condition_check_failure(ReturnValuesOnConditionCheckFailure::AllOld);
        let Err(error) = request.send().await else { return Ok(Written::Applied) };
        match error.as_service_error() {
            // The SDK repeats a write whose answer was lost, which then fails against itself.
            Some(PutItemError::ConditionalCheckFailedException(failure))
                if failure.item().and_then(revision) == Some(ours) =>
            {
                Ok(Written::Applied)
            }
            Some(
                PutItemError::ConditionalCheckFailedException(_)
                | PutItemError::TransactionConflictException(_),
            ) => Ok(Written::Conflict),
            _ => Err(Fault::from(error).during(self.writing())),
        }
    }

    async fn delete(&self, key: Key) -> Result<Written> {
        let request = self.client.delete_item().table_name(&self.name);
        match request.set_key(Some(encode_key(key))).send().await.map_err(Fault::from) {
            Ok(_) => Ok(Written::Applied),
            Err(fault) if fault.is("TransactionConflictException") => Ok(Written::Conflict),
            Err(fault) => Err(fault.during(self.writing())),
        }
    }

    /// The SDK gives each transaction a token, under which a repeat of one that landed succeeds.
    async fn transact(&self, writes: Vec<Write>) -> Result<Written> {
        let items: Result<_, _> =
            writes.into_iter().map(|write| self.transact_item(write)).collect();
        let items = items.expect("every required field is set");
        match self.client.transact_write_items().set_transact_items(Some(items)).send().await {
            Ok(_) => Ok(Written::Applied),
            Err(error) => self.cancelled(error),
        }
    }

    fn cancelled(&self, error: SdkError<TransactWriteItemsError>) -> Result<Written> {
        let reasons = match error.as_service_error() {
            Some(TransactWriteItemsError::TransactionCanceledException(cancelled)) => {
                cancelled.cancellation_reasons()
            }
            _ => &[],
        };
        let any_of = |codes: [&str; 2]| {
            reasons.iter().filter_map(CancellationReason::code).any(|code| codes.contains(&code))
        };
        if any_of(["ConditionalCheckFailed", "TransactionConflict"]) {
            Ok(Written::Conflict)
        } else if any_of(["ThrottlingError", "ProvisionedThroughputExceeded"]) {
            Err(Error::unavailable(self.writing(), "DynamoDB throttled the transaction"))
        } else {
            Err(Fault::from(error).during(self.writing()))
        }
    }

    fn transact_item(&self, write: Write) -> Result<TransactWriteItem, BuildError> {
        let member = TransactWriteItem::builder();
        let member = match write {
            Write::Put { item, expect } => {
                let (condition, values) = condition(expect);
                let put = (Put::builder().table_name(&self.name))
                    .set_item(Some(encode(item)))
                    .condition_expression(condition)
                    .set_expression_attribute_values(values);
                member.put(put.build()?)
            }
            Write::Check { key, expect } => {
                let (condition, values) = condition(Some(expect));
                let check = (ConditionCheck::builder().table_name(&self.name))
                    .set_key(Some(encode_key(key)))
                    .condition_expression(condition)
                    .set_expression_attribute_values(values);
                member.condition_check(check.build()?)
            }
            Write::Delete { key } => {
                let delete = Delete::builder().table_name(&self.name);
                member.delete(delete.set_key(Some(encode_key(key))).build()?)
            }
        };
        Ok(member.build())
    }

    fn decode(&self, mut attributes: Attributes) -> Result<Item> {
        let revision = revision(&attributes);
        let mut text = |name| match attributes.remove(name) {
            Some(AttributeValue::S(text)) => Some(text),
            _ => None,
        };
        match (text("pk"), text("sk"), revision, text("body")) {
            (Some(partition), Some(sort), Some(revision), Some(body)) => {
                Ok(Item { key: Key { partition, sort }, revision, body })
            }
            _ => Err(Error::damaged(
                format!("the table {}", self.name),
                "it holds an item that Honeybee did not write",
            )),
        }
    }
}

#[async_trait]
impl Table for DynamoTable {
    async fn get(&self, key: &Key) -> Result<Option<Item>> {
        let _call = self.calls.acquire().await;
        let request = (self.client.get_item().table_name(&self.name))
            .set_key(Some(encode_key(key.clone())))
            .consistent_read(true);
        let found = request.send().await.map_err(|e| Fault::from(e).during(self.reading()))?;
        found.item.map(|attributes| self.decode(attributes)).transpose()
    }

    async fn list(
        &self,
        partition: &str,
        order: Order,
        after: Option<&str>,
        limit: usize,
    ) -> Result<Vec<Item>> {
        let _call = self.calls.acquire().await;
        let mut start =
            after.map(|sort| encode_key(Key { partition: partition.into(), sort: sort.into() }));
        let mut items = Vec::new();
        // A page ends at 1 MB, so only the lack of a next key means that there is no more.
        while items.len() < limit {
            let request = (self.client.query().table_name(&self.name))
                .key_condition_expression("pk = :pk")
                .expression_attribute_values(":pk", AttributeValue::S(partition.into()))
                .set_exclusive_start_key(start)
                .scan_index_forward(order == Order::Ascending)
                .limit(i32::try_from(limit - items.len()).unwrap_or(i32::MAX))
                .consistent_read(true);
            let page = request.send().await.map_err(|e| Fault::from(e).during(self.reading()))?;
            for attributes in page.items.unwrap_or_default() {
                items.push(self.decode(attributes)?);
            }
            start = page.last_evaluated_key.filter(|key| !key.is_empty());
            if start.is_none() {
                break;
            }
        }
        Ok(items)
    }

    /// A transaction costs double, so a lone write goes without one.
    async fn write(&self, writes: Vec<Write>) -> Result<Written> {
        let _call = self.calls.acquire().await;
        match <[Write; 1]>::try_from(writes) {
            Ok([Write::Put { item, expect }]) => self.put(item, expect).await,
            Ok([Write::Delete { key }]) => self.delete(key).await,
            Ok(check) => self.transact(check.into()).await,
            Err(writes) if writes.is_empty() => Ok(Written::Applied),
            Err(writes) => self.transact(writes).await,
        }
    }
}

/// The expression that holds a write to a revision, and the values that it names.
fn condition(expect: Option<Revision>) -> (&'static str, Option<Attributes>) {
    match expect {
        Some(expect) => ("rev = :rev", Some([(":rev".to_owned(), number(expect))].into())),
        None => ("attribute_not_exists(pk)", None),
    }
}

fn number(revision: Revision) -> AttributeValue {
    AttributeValue::N(revision.0.to_string())
}

fn revision(attributes: &Attributes) -> Option<Revision> {
    attributes.get("rev")?.as_n().ok()?.parse().ok().map(Revision)
}

fn encode_key(Key { partition, sort }: Key) -> Attributes {
    [("pk".to_owned(), AttributeValue::S(partition)), ("sk".to_owned(), AttributeValue::S(sort))]
        .into()
}

fn encode(Item { key, revision, body }: Item) -> Attributes {
    let mut attributes = encode_key(key);
    attributes.insert("rev".to_owned(), number(revision));
    attributes.insert("body".to_owned(), AttributeValue::S(body));
    attributes
}
