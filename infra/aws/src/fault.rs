//! Sorts the SDK's errors into those that may pass and those that someone must mend.

use std::error::Error as StdError;

use aws_credential_types::provider::error::CredentialsError;
use aws_sdk_s3::error::{ProvideErrorMetadata, SdkError};
use bytes::Bytes;
use honeybee_core::Error;
use http::{Response, StatusCode};
use serde_json::Value;

/// What a failed call comes down to, whatever the service and the operation.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// Throttling, a server's error, or no answer.
    Passing,
    BadCredentials,
    Denied,
    /// The table, queue or bucket itself is not there.
    NoResource,
    Invalid,
}

#[derive(Debug)]
pub struct Fault {
    pub kind: Kind,
    pub status: Option<u16>,
    code: Option<String>,
    pub cause: String,
}

impl<E: StdError + ProvideErrorMetadata + 'static> From<SdkError<E>> for Fault {
    fn from(error: SdkError<E>) -> Self {
        let status = error.raw_response().map(|response| response.status().as_u16());
        let code = error.code().map(str::to_owned);
        let kind = match &error {
            SdkError::ServiceError(answer) => {
                classify(answer.raw().status().as_u16(), error.code())
            }
            SdkError::ConstructionFailure(_) => Kind::Invalid,
            _ if chain(&error).any(|cause| cause.is::<CredentialsError>()) => Kind::BadCredentials,
            _ => Kind::Passing,
        };
        let cause = match (error.code(), error.message(), status) {
            (Some(code), Some(message), _) => format!("{} ({code})", message.trim_end_matches('.')),
            (Some(code), None, _) => code.to_owned(),
            (None, _, Some(status @ 300..)) => format!("AWS answered with status {status}"),
            (None, ..) => explain(&error),
        };
        Self { kind, status, code, cause }
    }
}

impl Fault {
    /// A failure that is not an SDK call's.
    pub fn of(kind: Kind, error: &(dyn StdError + 'static)) -> Self {
        Self { kind, status: None, code: None, cause: explain(error) }
    }

    /// A refusal by Lambda or API Gateway, or a fault of register's that may pass.
    pub fn of_answer(answer: &Response<Bytes>) -> Self {
        let body: Value = serde_json::from_slice(answer.body()).unwrap_or_default();
        let message = ["message", "Message", "detail"].iter().find_map(|key| body[key].as_str());
        let code = answer.headers().get("x-amzn-errortype").and_then(|code| code.to_str().ok());
        let code = code.and_then(|code| code.split(':').next());
        let status = answer.status().as_u16();
        Self {
            kind: classify(status, code),
            status: Some(status),
            code: code.map(str::to_owned),
            cause: format!("{} (status {status})", message.unwrap_or("AWS gave no reason")),
        }
    }

    pub fn of_status(status: StatusCode) -> Self {
        let (status, cause) = (status.as_u16(), format!("AWS answered with status {status}"));
        Self { kind: classify(status, None), status: Some(status), code: None, cause }
    }

    /// The failure of one member of a batch whose call succeeded.
    pub fn of_member(code: Option<&str>, message: Option<&str>) -> Self {
        let cause = message.or(code).unwrap_or("AWS gave no reason").to_owned();
        Self { kind: classify(200, code), status: None, code: code.map(str::to_owned), cause }
    }

    pub fn is(&self, code: &str) -> bool {
        self.code.as_deref() == Some(code)
    }

    /// The hive's error for this fault, met while trying to do `action`.
    pub fn during(self, action: impl Into<String>) -> Error {
        let cure = match self.kind {
            Kind::Passing => return Error::unavailable(action, self.cause),
            Kind::BadCredentials => {
                "Renew your AWS credentials, with `aws login`, `aws sso login` or `aws configure`"
            }
            Kind::Denied if std::env::var_os("AWS_LAMBDA_FUNCTION_NAME").is_some() => {
                "A bucket of your own must be in the stack's ReadBuckets or WriteBuckets parameter. \
                 Otherwise compare the function's role with template.yaml, and look for a policy of \
                 the bucket or your organization that denies this"
            }
            Kind::Denied => {
                "Attach the stack's CallerPolicy to your user or role (WorkerPolicy for `work`, and \
                 BeeAdminPolicy to add or remove a Bee). A bucket of your own must be in the \
                 stack's ReadBuckets or WriteBuckets parameter"
            }
            Kind::NoResource => "Check the name, and that it has not been removed",
            Kind::Invalid => "AWS will refuse the same request again; mend what it names",
        };
        Error::blocked(action, self.cause, cure)
    }
}

/// The services put most refusals under status 400, so the code decides where there is one.
fn classify(status: u16, code: Option<&str>) -> Kind {
    match code.unwrap_or_default() {
        "ProvisionedThroughputExceededException"
        | "RequestLimitExceeded"
        | "RequestTimeout"
        | "OverLimit"
        | "OperationAborted"
        | "ConditionalRequestConflict"
        | "TransactionInProgressException"
        // S3 can report these in the body of a 200.
        | "InternalError"
        | "SlowDown" => Kind::Passing,
        code if code.contains("Throttl") => Kind::Passing,
        "ExpiredToken"
        | "ExpiredTokenException"
        | "InvalidAccessKeyId"
        | "InvalidClientTokenId"
        | "InvalidSignatureException"
        | "InvalidToken"
        | "SignatureDoesNotMatch"
        | "UnrecognizedClientException" => Kind::BadCredentials,
        code if code.starts_with("AccessDenied") => Kind::Denied,
        "AWS.SimpleQueueService.NonExistentQueue"
        | "NoSuchBucket"
        | "QueueDoesNotExist"
        | "ResourceNotFoundException" => Kind::NoResource,
        _ => match status {
            401 | 403 => Kind::Denied,
            ..300 | 408 | 429 | 500.. => Kind::Passing,
            _ => Kind::Invalid,
        },
    }
}

fn chain<'a>(
    error: &'a (dyn StdError + 'static),
) -> impl Iterator<Item = &'a (dyn StdError + 'static)> {
    std::iter::successors(Some(error), |&error| error.source())
}

/// An error with its causes. The SDK's outermost messages alone say next to nothing.
pub fn explain(error: &(dyn StdError + 'static)) -> String {
    let mut causes: Vec<_> = chain(error).map(ToString::to_string).collect();
    causes.dedup();
    causes.join(": ")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_code_decides_before_the_status() {
        for (status, code, kind) in [
            (400, Some("ThrottlingException"), Kind::Passing),
            (403, Some("RequestThrottled"), Kind::Passing),
            (200, Some("InternalError"), Kind::Passing),
            (409, Some("ConditionalRequestConflict"), Kind::Passing),
            (502, None, Kind::Passing),
            (400, Some("AccessDeniedException"), Kind::Denied),
            (403, None, Kind::Denied),
            (403, Some("InvalidAccessKeyId"), Kind::BadCredentials),
            (400, Some("ExpiredTokenException"), Kind::BadCredentials),
            (400, Some("ResourceNotFoundException"), Kind::NoResource),
            (400, Some("ValidationException"), Kind::Invalid),
        ] {
            assert_eq!(classify(status, code), kind, "{status} {code:?}");
        }
    }
}
