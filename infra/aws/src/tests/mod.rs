//! Answers that the services document and the emulator never gives. `tests/stack` has the rest.

mod script;

use std::time::Duration;

use honeybee_core::Error;
use honeybee_core::message::Message;
use honeybee_core::ports::{
    Delivery, Key, Label, Order, Outside, Placed, Queue, Revision, Store, Table, Write, Written,
};
use script::{Script, answer, answer_with};
use serde_json::json;

use crate::calls::CallLimits;
use crate::queue::{QueueUrls, SqsQueue};
use crate::store::Buckets;
use crate::table::DynamoTable;

fn table(script: &Script) -> DynamoTable {
    DynamoTable::new(&script.config, "table".into(), CallLimits::FUNCTION)
}

fn queue(script: &Script) -> SqsQueue {
    let urls = QueueUrls {
        register: "r".into(),
        bee: "b".into(),
        small_bee: None,
        render_bee: None,
        own_bee: Default::default(),
        post_process: "p".into(),
    };
    SqsQueue::new(&script.config, urls)
}

fn store(script: &Script) -> impl Store + use<> {
    Buckets::new(&script.config, CallLimits::FUNCTION).own("bucket".into())
}

fn delivery() -> Delivery {
    let text = r#"{"event":"crawl","args":{"job":"01kd9x2b7qabcde","lane":1,"step":1}}"#;
    Delivery { message: Message::decode(text).unwrap(), receipt: "receipt".into() }
}

fn s3_error(status: u16, code: &str) -> String {
    answer(status, format!("<Error><Code>{code}</Code></Error>"))
}

#[tokio::test]
async fn a_cancelled_transaction_is_judged_by_its_reasons() {
    let cancelled = |reason| {
        let reasons = json!([{ "Code": "None" }, { "Code": reason }]);
        answer(
            400,
            json!({ "__type": "TransactionCanceledException", "CancellationReasons": reasons }),
        )
    };
    let reasons = ["TransactionConflict", "ThrottlingError", "ValidationError"];
    let table = table(&Script::of(reasons.map(cancelled)).await);
    let write = || {
        let key = Key { partition: "p".into(), sort: "s".into() };
        table.write(vec![Write::Check { key, expect: Revision(1) }])
    };
    assert_eq!(write().await.unwrap(), Written::Conflict);
    assert!(matches!(write().await, Err(Error::Unavailable { .. })));
    assert!(matches!(write().await, Err(Error::Blocked { .. })));
}

#[tokio::test]
async fn an_empty_page_of_a_query_may_have_a_next() {
    let key = json!({ "pk": { "S": "p" }, "sk": { "S": "halfway" } });
    let item =
        json!({ "pk": { "S": "p" }, "sk": { "S": "z" }, "rev": { "N": "1" }, "body": { "S": "" } });
    let pages = [json!({ "Items": [], "LastEvaluatedKey": key }), json!({ "Items": [item] })];
    let script = Script::of(pages.map(|page| answer(200, page))).await;
    assert_eq!(table(&script).list("p", Order::Ascending, None, 5).await.unwrap().len(), 1);
    assert!(script.request(1).contains("halfway"));
    assert!(script.request(1).contains(r#""ConsistentRead":true"#));
}

#[tokio::test]
async fn a_delay_is_rounded_up_and_capped() {
    let script = Script::of([answer(200, "{}"), answer(200, "{}")]).await;
    for (number, (millis, seconds)) in [(1_200, 2), (3_600_000, 900)].into_iter().enumerate() {
        queue(&script).send(&delivery().message, Duration::from_millis(millis)).await.unwrap();
        assert!(script.request(number).contains(&format!(r#""DelaySeconds":{seconds}}}"#)));
    }
}

#[tokio::test]
async fn an_expired_receipt_is_no_error_but_throttling_is() {
    let refusal = |code: &str| {
        let header = format!("x-amzn-query-error: {code};Sender\r\n");
        answer_with(400, &header, json!({ "__type": code }))
    };
    let queue =
        queue(&Script::of(["InvalidParameterValue", "RequestThrottled"].map(refusal)).await);
    queue.hide(&delivery(), Duration::ZERO).await.unwrap();
    assert!(queue.hide(&delivery(), Duration::ZERO).await.unwrap_err().is_transient());
}

#[tokio::test]
async fn a_put_in_a_race_asks_again_who_won() {
    let answers =
        [s3_error(409, "ConditionalRequestConflict"), s3_error(412, "PreconditionFailed")];
    let script = Script::of(answers).await;
    let placed = store(&script).put("key", "body".into(), &Label::default()).await;
    assert_eq!(placed.unwrap(), Placed::Taken);
}

#[tokio::test]
async fn a_body_that_breaks_off_is_read_again() {
    let whole = answer(206, "body");
    let script = Script::of([whole.trim_end_matches("dy").to_owned(), whole]).await;
    assert_eq!(store(&script).read("key", 0..4).await.unwrap(), "body");
}

#[tokio::test]
async fn a_short_page_of_a_listing_may_have_a_next() {
    let page = |key, rest| {
        let contents = format!("<Contents><Key>{key}</Key></Contents>");
        answer(200, format!("<ListBucketResult>{contents}{rest}</ListBucketResult>"))
    };
    let more = "<IsTruncated>true</IsTruncated><NextContinuationToken>t</NextContinuationToken>";
    let script = Script::of([page("folder/", more), page("folder/file", "")]).await;
    assert_eq!(store(&script).list("", None).await.unwrap(), ["folder/file"]);
}

#[tokio::test]
async fn a_delete_that_succeeds_may_hold_failures() {
    let result = |code| {
        let error = format!("<Error><Key>key</Key><Code>{code}</Code></Error>");
        answer(200, format!("<DeleteResult>{error}</DeleteResult>"))
    };
    let script = Script::of(["InternalError", "AccessDenied"].map(result)).await;
    let keys = ["key".to_owned()];
    assert!(matches!(store(&script).delete(&keys).await, Err(Error::Unavailable { .. })));
    assert!(matches!(store(&script).delete(&keys).await, Err(Error::Blocked { .. })));
}

#[tokio::test]
async fn a_bucket_elsewhere_is_called_in_its_own_region() {
    let moved = answer_with(301, "x-amz-bucket-region: eu-west-1\r\n", "");
    let script = Script::of([moved, answer(404, "")]).await;
    let store =
        Buckets::new(&script.config, CallLimits::FUNCTION).open("s3://far/prefix").await.unwrap();
    assert_eq!(store.stat("key").await.unwrap(), None);
    assert!(script.request(1).contains("/eu-west-1/s3/aws4_request"), "{}", script.request(1));
}
