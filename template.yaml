AWSTemplateFormatVersion: "2010-09-09"
Transform: AWS::Serverless-2016-10-31
Description: Honeybee, a polite, crash-safe crawler and bulk downloader

Parameters:
  Architecture:
    Type: String
    Default: x86_64
    AllowedValues: [x86_64]
    ConstraintDescription: >-
      must be the processor that this template builds for. Deploy with `honeybee deploy`, or edit
      the template as docs/deploy.md says under "On arm64"
    Description: The functions' processor. This stops a template for one from changing a stack of the other.
  MemoryMb:
    Type: Number
    Default: 1769
    MinValue: 512
    MaxValue: 10240
    Description: The memory of register and post-process, which compute. 1769 is one processor.
  BeeMemoryMb:
    Type: Number
    Default: 512
    MinValue: 512
    MaxValue: 10240
    Description: A Bee's memory. More makes a busy Bee faster, and one that waits dearer.
  Render:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false"]
    Description: Whether the stack has a Bee with Chromium, for jobs that render pages.
  RenderMemoryMb:
    Type: Number
    Default: 2048
    MinValue: 1600
    MaxValue: 10240
    Description: The memory of the Bee that renders.
  Concurrency:
    Type: Number
    Default: 4
    MinValue: 2
    MaxValue: 1000
    Description: The most Bees of each kind that run at once, and the most lanes that a job gets.
  PostProcessConcurrency:
    Type: Number
    Default: 2
    MinValue: 2
    MaxValue: 1000
    Description: The most post-process steps that run at once. Half of Concurrency is a fair start.
  LogRetentionDays:
    Type: Number
    Default: 30
    AllowedValues: [1, 3, 5, 7, 14, 30, 60, 90, 120, 150, 180, 365, 731, 1827, 3653]
    Description: How long logs are kept.
  LogLevel:
    Type: String
    Default: INFO
    # Lambda takes the lines that carry metrics for INFO, so a higher level would silence alarms.
    AllowedValues: [INFO, DEBUG]
    Description: How much the functions log. DEBUG adds the start and the end of every step.
  BodyRetentionDays:
    Type: Number
    Default: 0
    MinValue: 0
    Description: How long packs and files stay in the stack's bucket; 0 is until the job is deleted.
  ReadBuckets:
    Type: String
    Default: ""
    AllowedPattern: "^([a-z0-9.-]+(,[a-z0-9.-]+)*)?$"
    ConstraintDescription: must be bucket names joined by commas, with no s3:// and no spaces
    Description: Buckets of yours that jobs may read lists from, joined by commas.
  WriteBuckets:
    Type: String
    Default: ""
    AllowedPattern: "^([a-z0-9.-]+(,[a-z0-9.-]+)*)?$"
    ConstraintDescription: must be bucket names joined by commas, with no s3:// and no spaces
    Description: Buckets of yours that jobs may write files and results to, joined by commas.
  MaxPages:
    Type: Number
    Default: 10000000
    MinValue: 1
    Description: The page limit of a job that sets none.
  MaxHours:
    Type: Number
    Default: 24
    MinValue: 1
    Description: The time limit of a job that sets none, in whole hours.
  MaxCost:
    Type: Number
    Default: 10
    MinValue: 0
    Description: The cost limit of a job that sets none, in US dollars.
  AllowPrivate:
    Type: String
    Default: "false"
    AllowedValues: ["true", "false", "1", "0"]
    Description: Whether jobs may fetch private, loopback and link-local addresses.
  AlarmTopic:
    Type: String
    Default: ""
    Description: The ARN of an SNS topic to tell when an alarm goes off.
  LeaseSeconds:
    Type: Number
    Default: 45
    MinValue: 3
    MaxValue: 300
    Description: How soon the step of a dead worker is taken over.
  SliceSeconds:
    Type: Number
    Default: 60
    MinValue: 1
    MaxValue: 600
    Description: How long a Bee fetches before it commits, and so the most work that a crash costs.

Rules:
  ChromiumIsForIntel:
    RuleCondition: !Equals [!Ref Render, "true"]
    Assertions:
      - Assert: !Not [!Equals [!Ref Architecture, arm64]]
        AssertDescription: Render=true needs x86-64 functions, since its Chromium is built for those.

Conditions:
  Renders: !Equals [!Ref Render, "true"]
  ReadsBuckets: !Not [!Equals [!Ref ReadBuckets, ""]]
  WritesBuckets: !Not [!Equals [!Ref WriteBuckets, ""]]
  ExpiresBodies: !Not [!Equals [!Ref BodyRetentionDays, "0"]]
  HasAlarmTopic: !Not [!Equals [!Ref AlarmTopic, ""]]

Globals:
  Function:
    CodeUri: .
    Handler: bootstrap
    Runtime: provided.al2023
    # Not the parameter: `sam build` would compile for its default, and `sam deploy` would keep the
    # stack's earlier value.
    Architectures: [x86_64]
    MemorySize: !Ref MemoryMb
    # The stages feed each other, which Lambda would stop after 16 steps. A job's limits end it.
    RecursiveLoop: Allow
    Environment:
      Variables:
        HONEYBEE_STACK: !Ref AWS::StackName
        HONEYBEE_LOG: !Ref LogLevel
        # Each of these is also an output, for the processes that are not functions.
        HONEYBEE_TABLE: !Ref Table
        HONEYBEE_BUCKET: !Ref Bucket
        HONEYBEE_REGISTER_QUEUE: !Ref RegisterQueue
        HONEYBEE_BEE_QUEUE: !Ref BeeQueue
        HONEYBEE_SMALL_BEE_QUEUE: !Ref SmallBeeQueue
        HONEYBEE_RENDER_BEE_QUEUE: !Ref RenderBeeQueue
        HONEYBEE_RENDER: !Ref Render
        HONEYBEE_POST_PROCESS_QUEUE: !Ref PostProcessQueue
        HONEYBEE_SCHEDULE_GROUP: !Ref ScheduleGroup
        HONEYBEE_SCHEDULER_ROLE: !GetAtt SchedulerRole.Arn
        # Spelt out, since register cannot refer to itself.
        HONEYBEE_REGISTER_ARN: !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-register
        HONEYBEE_MEMORY_MB: !Ref MemoryMb
        HONEYBEE_CONCURRENCY: !Ref Concurrency
        HONEYBEE_MAX_PAGES: !Ref MaxPages
        HONEYBEE_MAX_HOURS: !Ref MaxHours
        HONEYBEE_MAX_COST: !Ref MaxCost
        HONEYBEE_ALLOW_PRIVATE: !Ref AllowPrivate
        HONEYBEE_LEASE_SECONDS: !Ref LeaseSeconds
        HONEYBEE_SLICE_SECONDS: !Ref SliceSeconds

Resources:
  # The data. Both outlive the stack.

  Table:
    Type: AWS::DynamoDB::Table
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      BillingMode: PAY_PER_REQUEST
      AttributeDefinitions:
        - { AttributeName: pk, AttributeType: S }
        - { AttributeName: sk, AttributeType: S }
      KeySchema:
        - { AttributeName: pk, KeyType: HASH }
        - { AttributeName: sk, KeyType: RANGE }

  Bucket:
    Type: AWS::S3::Bucket
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      PublicAccessBlockConfiguration:
        BlockPublicAcls: true
        BlockPublicPolicy: true
        IgnorePublicAcls: true
        RestrictPublicBuckets: true
      OwnershipControls:
        Rules: [ObjectOwnership: BucketOwnerEnforced]
      BucketEncryption:
        ServerSideEncryptionConfiguration:
          - ServerSideEncryptionByDefault: { SSEAlgorithm: AES256 }
      LifecycleConfiguration:
        Rules:
          - Id: drafts
            Status: Enabled
            AbortIncompleteMultipartUpload: { DaysAfterInitiation: 7 }
          - { Id: uploads, Status: Enabled, Prefix: uploads/, ExpirationInDays: 7 }
          - !If
            - ExpiresBodies
            - { Id: packs, Status: Enabled, Prefix: packs/, ExpirationInDays: !Ref BodyRetentionDays }
            - !Ref AWS::NoValue
          - !If
            - ExpiresBodies
            - { Id: files, Status: Enabled, Prefix: files/, ExpirationInDays: !Ref BodyRetentionDays }
            - !Ref AWS::NoValue

  TlsOnly:
    Type: AWS::S3::BucketPolicy
    DeletionPolicy: RetainExceptOnCreate
    UpdateReplacePolicy: Retain
    Properties:
      Bucket: !Ref Bucket
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Deny
            Principal: "*"
            Action: s3:*
            Resource: [!GetAtt Bucket.Arn, !Sub "${Bucket.Arn}/*"]
            Condition:
              Bool: { aws:SecureTransport: "false" }

  # The queues. Lambda wants a visibility timeout of at least the function's timeout; a step
  # shortens it to the lease at once. Waiting out another worker's lease uses up a receive, as does
  # being throttled, hence the high counts.

  RegisterQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 900
      MessageRetentionPeriod: 604800
      RedrivePolicy: { deadLetterTargetArn: !GetAtt RegisterDeadLetters.Arn, maxReceiveCount: 100 }

  BeeQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 900
      MessageRetentionPeriod: 604800
      RedrivePolicy: { deadLetterTargetArn: !GetAtt BeeDeadLetters.Arn, maxReceiveCount: 100 }

  SmallBeeQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 900
      MessageRetentionPeriod: 604800
      RedrivePolicy: { deadLetterTargetArn: !GetAtt BeeDeadLetters.Arn, maxReceiveCount: 100 }

  # Nothing polls it unless the stack renders, and so it costs nothing.
  RenderBeeQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 900
      MessageRetentionPeriod: 604800
      RedrivePolicy: { deadLetterTargetArn: !GetAtt BeeDeadLetters.Arn, maxReceiveCount: 100 }

  PostProcessQueue:
    Type: AWS::SQS::Queue
    Properties:
      VisibilityTimeout: 300
      MessageRetentionPeriod: 604800
      RedrivePolicy:
        { deadLetterTargetArn: !GetAtt PostProcessDeadLetters.Arn, maxReceiveCount: 100 }

  RegisterDeadLetters:
    Type: AWS::SQS::Queue
    Properties: { MessageRetentionPeriod: 1209600 }

  BeeDeadLetters:
    Type: AWS::SQS::Queue
    Properties: { MessageRetentionPeriod: 1209600 }

  PostProcessDeadLetters:
    Type: AWS::SQS::Queue
    Properties: { MessageRetentionPeriod: 1209600 }

  # The functions. None reserves concurrency, which a new account's limit of 10 would refuse. The
  # queues' caps give one job 8 at most by default, which leaves 2 for the API: each of its lanes is
  # with one Bee at a time.

  Register:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: { Binary: register }
    Properties:
      FunctionName: !Sub ${AWS::StackName}-register
      Description: Answers the HTTP API, and turns a job's list into its first batches
      Role: !GetAtt RegisterRole.Arn
      Timeout: 900
      # Some lists are read from a temporary file.
      EphemeralStorage: { Size: 10240 }
      LoggingConfig:
        { LogFormat: JSON, ApplicationLogLevel: !Ref LogLevel, LogGroup: !Ref RegisterLogs }
      Events:
        Messages:
          Type: SQS
          Properties:
            Queue: !GetAtt RegisterQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: { MaximumConcurrency: 2 }

  Bee:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: { Binary: bee }
    Properties:
      FunctionName: !Sub ${AWS::StackName}-bee
      Description: Fetches a batch, stores the bodies, and scrapes links and fields
      Role: !GetAtt BeeRole.Arn
      MemorySize: !Ref BeeMemoryMb
      # For the bodies that find no memory: up to 64 at once, of up to 50 MiB.
      EphemeralStorage: { Size: 3584 }
      Environment:
        Variables:
          HONEYBEE_BEE_KIND: standard
          HONEYBEE_MEMORY_MB: !Ref BeeMemoryMb
      Timeout: 900
      LoggingConfig:
        { LogFormat: JSON, ApplicationLogLevel: !Ref LogLevel, LogGroup: !Ref BeeLogs }
      Events:
        Messages:
          Type: SQS
          Properties:
            Queue: !GetAtt BeeQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: { MaximumConcurrency: !Ref Concurrency }

  # Lambda bills waiting by memory, and a polite crawl mostly waits.
  SmallBee:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: { Binary: bee }
    Properties:
      FunctionName: !Sub ${AWS::StackName}-small-bee
      Description: A Bee for the batches that mostly wait
      Role: !GetAtt BeeRole.Arn
      MemorySize: 128
      Environment:
        Variables:
          HONEYBEE_BEE_KIND: small
          HONEYBEE_MEMORY_MB: "128"
      Timeout: 900
      LoggingConfig:
        { LogFormat: JSON, ApplicationLogLevel: !Ref LogLevel, LogGroup: !Ref BeeLogs }
      Events:
        Messages:
          Type: SQS
          Properties:
            Queue: !GetAtt SmallBeeQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: { MaximumConcurrency: !Ref Concurrency }

  RenderBee:
    Type: AWS::Serverless::Function
    Condition: Renders
    Metadata:
      BuildMethod: makefile
      BuildProperties: { Binary: bee }
      ContextPath: infra/render-bee
      ProjectRootDirectory: infra/render-bee
      WorkingDirectory: .
    Properties:
      FunctionName: !Sub ${AWS::StackName}-render-bee
      Description: A Bee with Chromium, for the batches of jobs that render
      Role: !GetAtt RenderBeeRole.Arn
      MemorySize: !Ref RenderMemoryMb
      # As a Bee's, and room to unpack Chromium.
      EphemeralStorage: { Size: 4096 }
      Environment:
        Variables:
          HONEYBEE_BEE_KIND: render
          HONEYBEE_MEMORY_MB: !Ref RenderMemoryMb
      Timeout: 900
      LoggingConfig:
        { LogFormat: JSON, ApplicationLogLevel: !Ref LogLevel, LogGroup: !Ref RenderBeeLogs }
      Events:
        Messages:
          Type: SQS
          Properties:
            Queue: !GetAtt RenderBeeQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: { MaximumConcurrency: !Ref Concurrency }

  PostProcess:
    Type: AWS::Serverless::Function
    Metadata:
      BuildMethod: rust-cargolambda
      BuildProperties: { Binary: post-process }
    Properties:
      FunctionName: !Sub ${AWS::StackName}-post-process
      Description: De-duplicates results, writes records, and plans the next batch
      Role: !GetAtt PostProcessRole.Arn
      Timeout: 300
      LoggingConfig:
        { LogFormat: JSON, ApplicationLogLevel: !Ref LogLevel, LogGroup: !Ref PostProcessLogs }
      Events:
        Messages:
          Type: SQS
          Properties:
            Queue: !GetAtt PostProcessQueue.Arn
            BatchSize: 1
            FunctionResponseTypes: [ReportBatchItemFailures]
            ScalingConfig: { MaximumConcurrency: !Ref PostProcessConcurrency }

  # The API. Register does the routing, so one signed route carries every call.

  Api:
    Type: AWS::ApiGatewayV2::Api
    Properties:
      Name: !Ref AWS::StackName
      ProtocolType: HTTP

  ApiIntegration:
    Type: AWS::ApiGatewayV2::Integration
    Properties:
      ApiId: !Ref Api
      IntegrationType: AWS_PROXY
      IntegrationUri: !GetAtt Register.Arn
      PayloadFormatVersion: "2.0"

  ApiRoute:
    Type: AWS::ApiGatewayV2::Route
    Properties:
      ApiId: !Ref Api
      RouteKey: ANY /{path+}
      AuthorizationType: AWS_IAM
      Target: !Sub integrations/${ApiIntegration}

  ApiStage:
    Type: AWS::ApiGatewayV2::Stage
    Properties:
      ApiId: !Ref Api
      StageName: $default
      AutoDeploy: true
      # A flood of calls would otherwise take the account's concurrency from running jobs.
      DefaultRouteSettings: { ThrottlingRateLimit: 50, ThrottlingBurstLimit: 100 }

  ApiMayInvoke:
    Type: AWS::Lambda::Permission
    Properties:
      FunctionName: !Ref Register
      Action: lambda:InvokeFunction
      Principal: apigateway.amazonaws.com
      SourceArn: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Api}/*

  # Each `--every` puts a timer in this group, which invokes register when a run is due.

  ScheduleGroup:
    Type: AWS::Scheduler::ScheduleGroup
    Properties:
      Name: !Ref AWS::StackName

  # Who may do what. crates/core/src/keys.rs says what is under each prefix. Everyone may list the
  # bucket, since S3 otherwise answers 403 for a key that is merely absent.

  SchedulerRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: sts:AssumeRole
            Principal: { Service: scheduler.amazonaws.com }
            Condition:
              StringEquals:
                aws:SourceAccount: !Ref AWS::AccountId
                aws:SourceArn: !GetAtt ScheduleGroup.Arn
      Policies:
        - PolicyName: tick
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: lambda:InvokeFunction
                Resource: !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-register

  RegisterRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - { Effect: Allow, Action: sts:AssumeRole, Principal: { Service: lambda.amazonaws.com } }
      Policies:
        - PolicyName: stage
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt RegisterLogs.Arn
              - Effect: Allow
                Action:
                  - dynamodb:GetItem
                  - dynamodb:PutItem
                  - dynamodb:ConditionCheckItem
                  - dynamodb:Query
                  - dynamodb:DeleteItem
                Resource: !GetAtt Table.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource:
                  - !GetAtt RegisterQueue.Arn
                  - !GetAtt BeeQueue.Arn
                  - !GetAtt SmallBeeQueue.Arn
                  - !GetAtt RenderBeeQueue.Arn
                  - !GetAtt PostProcessQueue.Arn
              - Effect: Allow
                Action:
                  - sqs:ReceiveMessage
                  - sqs:ChangeMessageVisibility
                  - sqs:DeleteMessage
                  - sqs:GetQueueAttributes
                Resource: !GetAtt RegisterQueue.Arn
              - Effect: Allow
                Action: s3:ListBucket
                Resource: !GetAtt Bucket.Arn
              - Effect: Allow
                Action: s3:GetObject
                Resource:
                  - !Sub "${Bucket.Arn}/work/*"
                  - !Sub "${Bucket.Arn}/lists/*"
                  - !Sub "${Bucket.Arn}/uploads/*"
              - Effect: Allow
                Action: [s3:PutObject, s3:ListMultipartUploadParts, s3:AbortMultipartUpload]
                Resource:
                  - !Sub "${Bucket.Arn}/work/*"
                  - !Sub "${Bucket.Arn}/lists/*"
                  - !Sub "${Bucket.Arn}/uploads/*"
                  - !Sub "${Bucket.Arn}/secrets/*"
              - Effect: Allow
                Action: s3:DeleteObject
                Resource:
                  - !Sub "${Bucket.Arn}/work/*"
                  - !Sub "${Bucket.Arn}/lists/*"
                  - !Sub "${Bucket.Arn}/uploads/*"
                  - !Sub "${Bucket.Arn}/secrets/*"
                  - !Sub "${Bucket.Arn}/packs/*"
                  - !Sub "${Bucket.Arn}/files/*"
              - Effect: Allow
                Action: [scheduler:CreateSchedule, scheduler:UpdateSchedule, scheduler:DeleteSchedule]
                Resource: !Sub arn:${AWS::Partition}:scheduler:${AWS::Region}:${AWS::AccountId}:schedule/${ScheduleGroup}/*
              - Effect: Allow
                Action: iam:PassRole
                Resource: !GetAtt SchedulerRole.Arn
                Condition:
                  StringEquals: { iam:PassedToService: scheduler.amazonaws.com }
              - !If
                - ReadsBuckets
                - Effect: Allow
                  Action: [s3:ListBucket, s3:GetObject]
                  Resource: !Split
                    - ","
                    - !Sub
                      - "arn:*:s3:::${Buckets},arn:*:s3:::${Objects}/*"
                      - Buckets: !Join [",arn:*:s3:::", !Split [",", !Ref ReadBuckets]]
                        Objects: !Join ["/*,arn:*:s3:::", !Split [",", !Ref ReadBuckets]]
                - !Ref AWS::NoValue
              # `--results`. Each file is one request, and none is read or deleted.
              - !If
                - WritesBuckets
                - Effect: Allow
                  Action: [s3:ListBucket, s3:PutObject]
                  Resource: !Split
                    - ","
                    - !Sub
                      - "arn:*:s3:::${Buckets},arn:*:s3:::${Objects}/*"
                      - Buckets: !Join [",arn:*:s3:::", !Split [",", !Ref WriteBuckets]]
                        Objects: !Join ["/*,arn:*:s3:::", !Split [",", !Ref WriteBuckets]]
                - !Ref AWS::NoValue

  BeeRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - { Effect: Allow, Action: sts:AssumeRole, Principal: { Service: lambda.amazonaws.com } }
      Policies:
        - PolicyName: stage
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt BeeLogs.Arn
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:PutItem, dynamodb:ConditionCheckItem]
                Resource: !GetAtt Table.Arn
              # Where the records are of pages that this job, or that of `--since`, has fetched.
              - Effect: Allow
                Action: dynamodb:Query
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike: { dynamodb:LeadingKeys: [log/*] }
              # The tickets of jobs that wait for a crowded host.
              - Effect: Allow
                Action: [dynamodb:Query, dynamodb:DeleteItem]
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike: { dynamodb:LeadingKeys: [tickets/*] }
              - Effect: Allow
                Action: sqs:SendMessage
                Resource:
                  - !GetAtt RegisterQueue.Arn
                  - !GetAtt BeeQueue.Arn
                  - !GetAtt SmallBeeQueue.Arn
                  - !GetAtt RenderBeeQueue.Arn
                  - !GetAtt PostProcessQueue.Arn
              - Effect: Allow
                Action:
                  - sqs:ReceiveMessage
                  - sqs:ChangeMessageVisibility
                  - sqs:DeleteMessage
                  - sqs:GetQueueAttributes
                Resource: [!GetAtt BeeQueue.Arn, !GetAtt SmallBeeQueue.Arn]
              - Effect: Allow
                Action: s3:ListBucket
                Resource: !GetAtt Bucket.Arn
              - Effect: Allow
                Action: s3:GetObject
                Resource:
                  - !Sub "${Bucket.Arn}/work/*"
                  - !Sub "${Bucket.Arn}/secrets/*"
                  - !Sub "${Bucket.Arn}/files/*"
                  - !Sub "${Bucket.Arn}/packs/*"
              - Effect: Allow
                Action: [s3:PutObject, s3:ListMultipartUploadParts, s3:AbortMultipartUpload]
                Resource:
                  - !Sub "${Bucket.Arn}/work/*"
                  - !Sub "${Bucket.Arn}/secrets/*"
                  - !Sub "${Bucket.Arn}/files/*"
                  - !Sub "${Bucket.Arn}/packs/*"
              - !If
                - WritesBuckets
                - Effect: Allow
                  Action:
                    - s3:ListBucket
                    - s3:GetObject
                    - s3:PutObject
                    - s3:ListMultipartUploadParts
                    - s3:AbortMultipartUpload
                  Resource: !Split
                    - ","
                    - !Sub
                      - "arn:*:s3:::${Buckets},arn:*:s3:::${Objects}/*"
                      - Buckets: !Join [",arn:*:s3:::", !Split [",", !Ref WriteBuckets]]
                        Objects: !Join ["/*,arn:*:s3:::", !Split [",", !Ref WriteBuckets]]
                - !Ref AWS::NoValue

  # Its browser has no sandbox. It reads no portable Bee's token, and nothing of the user's buckets
  # unless jobs may write there.
  RenderBeeRole:
    Type: AWS::IAM::Role
    Condition: Renders
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - { Effect: Allow, Action: sts:AssumeRole, Principal: { Service: lambda.amazonaws.com } }
      Policies:
        - PolicyName: stage
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt RenderBeeLogs.Arn
              - Effect: Allow
                Action: [dynamodb:GetItem, dynamodb:PutItem, dynamodb:ConditionCheckItem]
                Resource: !GetAtt Table.Arn
              # Where the records are of pages that this job, or that of `--since`, has fetched.
              - Effect: Allow
                Action: dynamodb:Query
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike: { dynamodb:LeadingKeys: [log/*] }
              # The tickets of jobs that wait for a crowded host.
              - Effect: Allow
                Action: [dynamodb:Query, dynamodb:DeleteItem]
                Resource: !GetAtt Table.Arn
                Condition:
                  ForAllValues:StringLike: { dynamodb:LeadingKeys: [tickets/*] }
              - Effect: Allow
                Action: sqs:SendMessage
                Resource:
                  - !GetAtt RegisterQueue.Arn
                  - !GetAtt BeeQueue.Arn
                  - !GetAtt RenderBeeQueue.Arn
                  - !GetAtt PostProcessQueue.Arn
              - Effect: Allow
                Action:
                  - sqs:ReceiveMessage
                  - sqs:ChangeMessageVisibility
                  - sqs:DeleteMessage
                  - sqs:GetQueueAttributes
                Resource: !GetAtt RenderBeeQueue.Arn
              - Effect: Allow
                Action: s3:ListBucket
                Resource: !GetAtt Bucket.Arn
              - Effect: Allow
                Action: s3:GetObject
                Resource:
                  - !Sub "${Bucket.Arn}/work/*"
                  - !Sub "${Bucket.Arn}/secrets/*"
                  - !Sub "${Bucket.Arn}/files/*"
                  - !Sub "${Bucket.Arn}/packs/*"
              - Effect: Allow
                Action: [s3:PutObject, s3:ListMultipartUploadParts, s3:AbortMultipartUpload]
                Resource:
                  - !Sub "${Bucket.Arn}/work/*"
                  - !Sub "${Bucket.Arn}/secrets/*"
                  - !Sub "${Bucket.Arn}/files/*"
                  - !Sub "${Bucket.Arn}/packs/*"
              - Effect: Deny
                Action: [s3:GetObject, s3:PutObject]
                Resource: !Sub "${Bucket.Arn}/secrets/bees/*"
              - !If
                - WritesBuckets
                - Effect: Allow
                  Action:
                    - s3:ListBucket
                    - s3:GetObject
                    - s3:PutObject
                    - s3:ListMultipartUploadParts
                    - s3:AbortMultipartUpload
                  Resource: !Split
                    - ","
                    - !Sub
                      - "arn:*:s3:::${Buckets},arn:*:s3:::${Objects}/*"
                      - Buckets: !Join [",arn:*:s3:::", !Split [",", !Ref WriteBuckets]]
                        Objects: !Join ["/*,arn:*:s3:::", !Split [",", !Ref WriteBuckets]]
                - !Ref AWS::NoValue

  PostProcessRole:
    Type: AWS::IAM::Role
    Properties:
      AssumeRolePolicyDocument:
        Version: "2012-10-17"
        Statement:
          - { Effect: Allow, Action: sts:AssumeRole, Principal: { Service: lambda.amazonaws.com } }
      Policies:
        - PolicyName: stage
          PolicyDocument:
            Version: "2012-10-17"
            Statement:
              - Effect: Allow
                Action: [logs:CreateLogStream, logs:PutLogEvents]
                Resource: !GetAtt PostProcessLogs.Arn
              - Effect: Allow
                Action:
                  - dynamodb:GetItem
                  - dynamodb:PutItem
                  - dynamodb:ConditionCheckItem
                  - dynamodb:Query
                Resource: !GetAtt Table.Arn
              - Effect: Allow
                Action: sqs:SendMessage
                Resource:
                  - !GetAtt RegisterQueue.Arn
                  - !GetAtt BeeQueue.Arn
                  - !GetAtt SmallBeeQueue.Arn
                  - !GetAtt RenderBeeQueue.Arn
                  - !GetAtt PostProcessQueue.Arn
              - Effect: Allow
                Action:
                  - sqs:ReceiveMessage
                  - sqs:ChangeMessageVisibility
                  - sqs:DeleteMessage
                  - sqs:GetQueueAttributes
                Resource: !GetAtt PostProcessQueue.Arn
              - Effect: Allow
                Action: s3:ListBucket
                Resource: !GetAtt Bucket.Arn
              - Effect: Allow
                Action: s3:GetObject
                Resource: !Sub "${Bucket.Arn}/work/*"
              - Effect: Allow
                Action: [s3:PutObject, s3:ListMultipartUploadParts, s3:AbortMultipartUpload]
                Resource: !Sub "${Bucket.Arn}/work/*"

  # It writes nothing. Whoever could write a job's options or the list of Bees could have any
  # job's secrets sent to them. A new Description would replace the policy, and detach it.
  CallerPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Lets its holder call the API and use `honeybee --stack`, but not read secrets
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: cloudformation:DescribeStacks
            Resource: !Sub arn:${AWS::Partition}:cloudformation:${AWS::Region}:${AWS::AccountId}:stack/${AWS::StackName}/*
          - Effect: Allow
            Action: execute-api:Invoke
            Resource:
              - !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Api}/*
          - Effect: Allow
            Action: [dynamodb:GetItem, dynamodb:Query]
            Resource: !GetAtt Table.Arn
          # For `doctor`, which counts the dead letters.
          - Effect: Allow
            Action: sqs:GetQueueAttributes
            Resource:
              - !GetAtt RegisterQueue.Arn
              - !GetAtt BeeQueue.Arn
              - !GetAtt SmallBeeQueue.Arn
              - !GetAtt RenderBeeQueue.Arn
              - !GetAtt PostProcessQueue.Arn
              - !GetAtt RegisterDeadLetters.Arn
              - !GetAtt BeeDeadLetters.Arn
              - !GetAtt PostProcessDeadLetters.Arn
          - Effect: Allow
            Action: s3:ListBucket
            Resource: !GetAtt Bucket.Arn
          - Effect: Allow
            Action: s3:GetObject
            Resource:
              - !Sub "${Bucket.Arn}/work/*"
              - !Sub "${Bucket.Arn}/packs/*"
              - !Sub "${Bucket.Arn}/files/*"
          - !If
            - ReadsBuckets
            - Effect: Allow
              Action: [s3:ListBucket, s3:GetObject]
              Resource: !Split
                - ","
                - !Sub
                  - "arn:*:s3:::${Buckets},arn:*:s3:::${Objects}/*"
                  - Buckets: !Join [",arn:*:s3:::", !Split [",", !Ref ReadBuckets]]
                    Objects: !Join ["/*,arn:*:s3:::", !Split [",", !Ref ReadBuckets]]
            - !Ref AWS::NoValue
          - !If
            - WritesBuckets
            - Effect: Allow
              Action: [s3:ListBucket, s3:GetObject]
              Resource: !Split
                - ","
                - !Sub
                  - "arn:*:s3:::${Buckets},arn:*:s3:::${Objects}/*"
                  - Buckets: !Join [",arn:*:s3:::", !Split [",", !Ref WriteBuckets]]
                    Objects: !Join ["/*,arn:*:s3:::", !Split [",", !Ref WriteBuckets]]
            - !Ref AWS::NoValue

  BeeAdminPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Lets its holder add and remove portable Bees, which are sent every job's secrets
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: cloudformation:DescribeStacks
            Resource: !Sub arn:${AWS::Partition}:cloudformation:${AWS::Region}:${AWS::AccountId}:stack/${AWS::StackName}/*
          - Effect: Allow
            Action: [dynamodb:GetItem, dynamodb:PutItem]
            Resource: !GetAtt Table.Arn
            Condition:
              ForAllValues:StringEquals: { dynamodb:LeadingKeys: [bees] }
          - Effect: Allow
            Action: [s3:PutObject, s3:DeleteObject]
            Resource: !Sub "${Bucket.Arn}/secrets/bees/*"

  WorkerPolicy:
    Type: AWS::IAM::ManagedPolicy
    Properties:
      Description: Lets its holder run all three stages, with `honeybee work --stack`
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Action: cloudformation:DescribeStacks
            Resource: !Sub arn:${AWS::Partition}:cloudformation:${AWS::Region}:${AWS::AccountId}:stack/${AWS::StackName}/*
          - Effect: Allow
            Action: execute-api:Invoke
            Resource: !Sub arn:${AWS::Partition}:execute-api:${AWS::Region}:${AWS::AccountId}:${Api}/*
          - Effect: Allow
            Action:
              - dynamodb:GetItem
              - dynamodb:PutItem
              - dynamodb:ConditionCheckItem
              - dynamodb:Query
              - dynamodb:DeleteItem
            Resource: !GetAtt Table.Arn
          - Effect: Allow
            Action:
              - sqs:SendMessage
              - sqs:ReceiveMessage
              - sqs:ChangeMessageVisibility
              - sqs:DeleteMessage
            Resource:
              - !GetAtt RegisterQueue.Arn
              - !GetAtt BeeQueue.Arn
              - !GetAtt SmallBeeQueue.Arn
              - !GetAtt RenderBeeQueue.Arn
              - !GetAtt PostProcessQueue.Arn
          - Effect: Allow
            Action: s3:ListBucket
            Resource: !GetAtt Bucket.Arn
          - Effect: Allow
            Action:
              - s3:GetObject
              - s3:DeleteObject
              - s3:PutObject
              - s3:ListMultipartUploadParts
              - s3:AbortMultipartUpload
            Resource: !Sub "${Bucket.Arn}/*"
          - !If
            - ReadsBuckets
            - Effect: Allow
              Action: [s3:ListBucket, s3:GetObject]
              Resource: !Split
                - ","
                - !Sub
                  - "arn:*:s3:::${Buckets},arn:*:s3:::${Objects}/*"
                  - Buckets: !Join [",arn:*:s3:::", !Split [",", !Ref ReadBuckets]]
                    Objects: !Join ["/*,arn:*:s3:::", !Split [",", !Ref ReadBuckets]]
            - !Ref AWS::NoValue
          - !If
            - WritesBuckets
            - Effect: Allow
              Action:
                - s3:ListBucket
                - s3:GetObject
                - s3:PutObject
                - s3:ListMultipartUploadParts
                - s3:AbortMultipartUpload
              Resource: !Split
                - ","
                - !Sub
                  - "arn:*:s3:::${Buckets},arn:*:s3:::${Objects}/*"
                  - Buckets: !Join [",arn:*:s3:::", !Split [",", !Ref WriteBuckets]]
                    Objects: !Join ["/*,arn:*:s3:::", !Split [",", !Ref WriteBuckets]]
            - !Ref AWS::NoValue

  # Logs, alarms and the dashboard. The metrics under Honeybee are embedded in the logs.

  RegisterLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-register
      RetentionInDays: !Ref LogRetentionDays

  BeeLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-bee
      RetentionInDays: !Ref LogRetentionDays

  RenderBeeLogs:
    Type: AWS::Logs::LogGroup
    Condition: Renders
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-render-bee
      RetentionInDays: !Ref LogRetentionDays

  PostProcessLogs:
    Type: AWS::Logs::LogGroup
    Properties:
      LogGroupName: !Sub /aws/lambda/${AWS::StackName}-post-process
      RetentionInDays: !Ref LogRetentionDays

  RegisterDeadLetterAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A job may have stalled. Mend what the logs name, then `honeybee resume`.
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{ Name: QueueName, Value: !GetAtt RegisterDeadLetters.QueueName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching

  BeeDeadLetterAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A job may have stalled. Mend what the logs name, then `honeybee resume`.
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{ Name: QueueName, Value: !GetAtt BeeDeadLetters.QueueName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching

  PostProcessDeadLetterAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A job may have stalled. Mend what the logs name, then `honeybee resume`.
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]
      Namespace: AWS/SQS
      MetricName: ApproximateNumberOfMessagesVisible
      Dimensions: [{ Name: QueueName, Value: !GetAtt PostProcessDeadLetters.QueueName }]
      Statistic: Maximum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching

  RegisterErrorAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The function crashed, timed out or ran out of memory. See its logs.
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{ Name: FunctionName, Value: !Ref Register }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching

  BeeErrorAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The function crashed, timed out or ran out of memory. See its logs.
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{ Name: FunctionName, Value: !Ref Bee }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching

  SmallBeeErrorAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The function crashed, timed out or ran out of memory. See its logs.
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{ Name: FunctionName, Value: !Ref SmallBee }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching

  RenderBeeErrorAlarm:
    Type: AWS::CloudWatch::Alarm
    Condition: Renders
    Properties:
      AlarmDescription: The function crashed, timed out or ran out of memory. See its logs.
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{ Name: FunctionName, Value: !Ref RenderBee }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching

  PostProcessErrorAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The function crashed, timed out or ran out of memory. See its logs.
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]
      Namespace: AWS/Lambda
      MetricName: Errors
      Dimensions: [{ Name: FunctionName, Value: !Ref PostProcess }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching

  FaultAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: A function could not use the table or a queue. Its logs say why.
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]
      Namespace: Honeybee
      MetricName: Faults
      Dimensions: [{ Name: Stack, Value: !Ref AWS::StackName }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching

  ApiAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      AlarmDescription: The API answered with a server error. See register's logs.
      AlarmActions: !If [HasAlarmTopic, [!Ref AlarmTopic], !Ref AWS::NoValue]
      Namespace: AWS/ApiGateway
      MetricName: 5xx
      Dimensions: [{ Name: ApiId, Value: !Ref Api }]
      Statistic: Sum
      Period: 300
      EvaluationPeriods: 1
      ComparisonOperator: GreaterThanThreshold
      Threshold: 0
      TreatMissingData: notBreaching

  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Properties:
      # Dashboards belong to the account, not to a region.
      DashboardName: !Sub ${AWS::StackName}-${AWS::Region}
      DashboardBody: !Sub |
        {"widgets": [
          {"type": "metric", "width": 8, "properties": {
            "title": "URLs", "region": "${AWS::Region}", "stat": "Sum", "period": 60, "metrics": [
              ["Honeybee", "Fetched", "Stack", "${AWS::StackName}"],
              ["Honeybee", "Failed", "Stack", "${AWS::StackName}"],
              ["Honeybee", "Skipped", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "properties": {
            "title": "Bytes fetched", "region": "${AWS::Region}", "stat": "Sum", "period": 60, "metrics": [
              ["Honeybee", "Bytes", "Stack", "${AWS::StackName}"]]}},
          {"type": "metric", "width": 8, "properties": {
            "title": "Functions running", "region": "${AWS::Region}", "stat": "Maximum", "period": 60, "metrics": [
              ["AWS/Lambda", "ConcurrentExecutions", "FunctionName", "${Register}"],
              ["AWS/Lambda", "ConcurrentExecutions", "FunctionName", "${Bee}"],
              ["AWS/Lambda", "ConcurrentExecutions", "FunctionName", "${SmallBee}"],
              ["AWS/Lambda", "ConcurrentExecutions", "FunctionName", "${AWS::StackName}-render-bee"],
              ["AWS/Lambda", "ConcurrentExecutions", "FunctionName", "${PostProcess}"]]}},
          {"type": "metric", "width": 8, "properties": {
            "title": "Errors and throttles", "region": "${AWS::Region}", "stat": "Sum", "period": 60, "metrics": [
              ["Honeybee", "Faults", "Stack", "${AWS::StackName}"],
              ["AWS/Lambda", "Errors", "FunctionName", "${Register}"],
              ["AWS/Lambda", "Errors", "FunctionName", "${Bee}"],
              ["AWS/Lambda", "Errors", "FunctionName", "${SmallBee}"],
              ["AWS/Lambda", "Errors", "FunctionName", "${AWS::StackName}-render-bee"],
              ["AWS/Lambda", "Errors", "FunctionName", "${PostProcess}"],
              ["AWS/Lambda", "Throttles", "FunctionName", "${Register}"],
              ["AWS/Lambda", "Throttles", "FunctionName", "${Bee}"],
              ["AWS/Lambda", "Throttles", "FunctionName", "${SmallBee}"],
              ["AWS/Lambda", "Throttles", "FunctionName", "${AWS::StackName}-render-bee"],
              ["AWS/Lambda", "Throttles", "FunctionName", "${PostProcess}"]]}},
          {"type": "metric", "width": 8, "properties": {
            "title": "Steps waiting", "region": "${AWS::Region}", "stat": "Maximum", "period": 60, "metrics": [
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${RegisterQueue.QueueName}"],
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${BeeQueue.QueueName}"],
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${SmallBeeQueue.QueueName}"],
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${RenderBeeQueue.QueueName}"],
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${PostProcessQueue.QueueName}"]]}},
          {"type": "metric", "width": 8, "properties": {
            "title": "Dead letters", "region": "${AWS::Region}", "stat": "Maximum", "period": 60, "metrics": [
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${RegisterDeadLetters.QueueName}"],
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${BeeDeadLetters.QueueName}"],
              ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${PostProcessDeadLetters.QueueName}"]]}}
        ]}

Outputs:
  ApiUrl:
    Description: The HTTP API. Sign each call with credentials that have CallerPolicy.
    Value: !GetAtt Api.ApiEndpoint
  CallerPolicy:
    Description: Attach this to whoever starts jobs and reads their results.
    Value: !Ref CallerPolicy
  # Its presence also tells the command to send a caller's changes to the API.
  BeeAdminPolicy:
    Description: Attach this to whoever may add portable Bees, and so see every job's secrets.
    Value: !Ref BeeAdminPolicy
  WorkerPolicy:
    Description: Attach this to machines that run `honeybee work --stack`.
    Value: !Ref WorkerPolicy
  Dashboard:
    Description: The name of the CloudWatch dashboard.
    Value: !Ref Dashboard
  Bucket:
    Description: Holds the records, packs and files. It stays when the stack is deleted.
    Value: !Ref Bucket
  Table:
    Description: Holds the state of each job. It stays when the stack is deleted.
    Value: !Ref Table
  # `honeybee --stack` reads the rest.
  Version: { Value: 0.1.0 }
  Architecture: { Value: !Ref Architecture }
  RegisterQueue: { Value: !Ref RegisterQueue }
  BeeQueue: { Value: !Ref BeeQueue }
  SmallBeeQueue: { Value: !Ref SmallBeeQueue }
  RenderBeeQueue: { Value: !Ref RenderBeeQueue }
  Render: { Value: !Ref Render }
  PostProcessQueue: { Value: !Ref PostProcessQueue }
  ScheduleGroup: { Value: !Ref ScheduleGroup }
  SchedulerRole: { Value: !GetAtt SchedulerRole.Arn }
  RegisterArn:
    Value: !Sub arn:${AWS::Partition}:lambda:${AWS::Region}:${AWS::AccountId}:function:${AWS::StackName}-register
  MemoryMb: { Value: !Ref MemoryMb }
  Concurrency: { Value: !Ref Concurrency }
  MaxPages: { Value: !Ref MaxPages }
  MaxHours: { Value: !Ref MaxHours }
  MaxCost: { Value: !Ref MaxCost }
  AllowPrivate: { Value: !Ref AllowPrivate }
  LeaseSeconds: { Value: !Ref LeaseSeconds }
  SliceSeconds: { Value: !Ref SliceSeconds }
