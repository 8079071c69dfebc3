//! `test_contract.py` runs these with a stack that has no functions to take the messages, and names
//! that stack in `HONEYBEE_TEST_STACK`.

use honeybee_core::ids::JobId;
use honeybee_core::ports::{Item, Key, Label, Revision, Write, Written};
use honeybee_core::{Error, Hive};

async fn hive() -> Hive {
    let stack = std::env::var("HONEYBEE_TEST_STACK").expect("run this through test_contract.py");
    honeybee_aws::connect(&stack, None, None).await.unwrap().hive
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the emulator"]
async fn dynamodb_is_a_table() {
    honeybee_contract::table(hive().await.table).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the emulator"]
async fn sqs_is_a_queue() {
    honeybee_contract::queue(hive().await.queue).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the emulator"]
async fn s3_is_a_store() {
    honeybee_contract::store(hive().await.store).await;
}

#[tokio::test(flavor = "multi_thread")]
#[ignore = "needs the emulator"]
async fn one_of_many_workers_claims_a_step() {
    honeybee_contract::claims(hive().await).await;
}

#[tokio::test]
#[ignore = "needs the emulator"]
async fn a_put_that_is_repeated_does_not_conflict_with_itself() {
    let hive = hive().await;
    let put = |revision| {
        let key = Key { partition: "repeated".into(), sort: "put".into() };
        let item = Item { key, revision: Revision(revision), body: "{}".into() };
        hive.table.write(vec![Write::Put { item, expect: None }])
    };
    assert_eq!(put(1).await.unwrap(), Written::Applied);
    assert_eq!(put(1).await.unwrap(), Written::Applied);
    assert_eq!(put(2).await.unwrap(), Written::Conflict);
}

#[tokio::test]
#[ignore = "needs the emulator"]
async fn a_prefix_counts_towards_the_length_of_a_key_and_is_left_out_of_lists() {
    let hive = hive().await;
    let buckets = honeybee_aws::users_buckets(None, None).await.unwrap();
    let folder = buckets.open(&hive.store.address("mine")).await.unwrap();
    let longest = "k".repeat(1024 - "mine/".len());
    let label = Label::default();
    let _ = folder.put(&longest, "body".into(), &label).await.unwrap();
    assert_eq!(hive.store.read(&format!("mine/{longest}"), 0..4).await.unwrap(), "body");

    let refused = folder.put(&format!("{longest}k"), "body".into(), &label).await;
    assert!(matches!(refused, Err(Error::Blocked { .. })), "{refused:?}");
    assert_eq!(folder.list("", None).await.unwrap(), [longest]);
}

#[tokio::test]
#[ignore = "needs the emulator"]
async fn only_the_last_part_may_be_short() {
    let Hive { store, clock, .. } = hive().await;
    let (owner, label) = (JobId::new(clock.now(), 0), Label::default());
    let mut draft = store.begin("short", &owner, &label).await.unwrap();
    for part in ["first", "last"] {
        draft.append(&*store, "short", part.into()).await.unwrap();
    }
    let refused = store.finish("short", &draft, &label).await;
    assert!(matches!(refused, Err(Error::Damaged { .. })), "{refused:?}");
}

#[tokio::test]
#[ignore = "needs the emulator"]
async fn a_bucket_that_does_not_exist_is_named() {
    // Without the emulator this fails, before any request could go to S3 itself.
    hive().await;
    let buckets = honeybee_aws::users_buckets(None, None).await.unwrap();
    let store = buckets.open("s3://no-such-bucket/out").await.unwrap();
    let error = store.stat("file").await.unwrap_err();
    assert!(error.to_string().contains("s3://no-such-bucket: there is no such bucket"), "{error}");
}
