//! Honeybee's ports on DynamoDB, SQS and S3, and the Lambda glue.
