# The one definition of the stack. The npm package carries it, for the projects that `token-reaper init` writes.
service: token-reaper
frameworkVersion: "4"
configValidationMode: error

# docs/deploy.md describes these. Add a key beside `default` for each stage that differs.
params:
  default:
    policy: infra/policy.yml
    email: ""
    schedule: rate(1 hour)
    lateAfterHours: auto
    subnets: ""
    securityGroups: ""
    stream: ""
    accessRole: token-reaper-access
    table: ""
    # Half of a new account's Lambda quota, so that api and audit can run during a pass.
    concurrency: 5
    auditConcurrency: 0
    memory: 1024

plugins:
  - ./infra/plugin.mjs

provider:
  name: aws
  stage: prod
  region: ${env:AWS_REGION, 'us-east-1'}
  runtime: nodejs24.x
  architecture: arm64
  memorySize: 512
  versionFunctions: false
  logRetentionInDays: 90
  environment:
    POWERTOOLS_SERVICE_NAME: !Ref AWS::StackName
    TABLE_NAME: !If [OwnsTable, !Ref Table, !Ref ExistingTable]
    QUEUE_URL: !Ref Queue
  logs:
    httpApi:
      format: >-
        {"time":"$context.requestTime","requestId":"$context.requestId",
        "caller":"$context.identity.userArn","ip":"$context.identity.sourceIp",
        "method":"$context.httpMethod","path":"$context.path","status":"$context.status",
        "latency":"$context.responseLatency","error":"$context.error.message"}

package:
  individually: true

functions:
  schedule:
    description: Lists the fleet and queues a pass for each cluster
    handler: index.handler
    package: { artifact: .build/schedule.zip }
    role: ScheduleRole
    timeout: 600
    environment: &fleet
      POLICY_FILE: policy.yml
      ACCESS_ROLE: ${param:accessRole}
    destinations: &keepFailures
      onFailure: { type: sqs, arn: !GetAtt FailedEvents.Arn }
    events:
      - eventBridge:
          schedule: ${param:schedule}
          deadLetterQueueArn: !GetAtt FailedEvents.Arn

  reconcile:
    description: Judges one cluster's tokens and acts on them
    handler: index.handler
    package: { artifact: .build/reconcile.zip }
    role: ReconcileRole
    memorySize: ${param:memory}
    timeout: 900
    # A pass near its deadline queues its own remainder. Lambda would end such a chain at about 16 links.
    recursiveLoop: Allow
    environment: &notifying
      <<: *fleet
      TOPIC_ARN: !Ref Topic
      EVENT_BUS: !Ref EventBus
      API_URL: !Sub https://${HttpApi}.execute-api.${AWS::Region}.${AWS::URLSuffix}
    events:
      - sqs:
          arn: !GetAtt Queue.Arn
          # One cluster has the whole invocation, so a slow one holds up no other.
          batchSize: 1
          maximumConcurrency: ${param:concurrency}
          functionResponseType: ReportBatchItemFailures

  # Its triggers are in infra/stack/audit-triggers.yml.
  audit:
    description: Takes in audit events from subscription filters
    handler: index.handler
    package: { artifact: .build/audit.zip }
    role: AuditRole
    timeout: 120
    destinations: *keepFailures

  api:
    description: Answers the HTTP API
    handler: index.handler
    package: { artifact: .build/api.zip }
    role: ApiRole
    memorySize: ${param:memory}
    timeout: 29
    environment:
      <<: *notifying
      SCHEDULE: ${param:schedule}
      LATE_AFTER_HOURS: ${lateAfter:hours}
    # Not one {proxy+} route: its path parameter would reach the handler as an unknown field.
    events:
      - httpApi: { method: GET, path: /clusters, authorizer: &iam { type: aws_iam } }
      - httpApi: { method: GET, path: /tokens, authorizer: *iam }
      - httpApi: { method: GET, path: "/tokens/{namespace}/{name}", authorizer: *iam }
      - httpApi: { method: GET, path: /stale, authorizer: *iam }
      - httpApi: { method: GET, path: /history, authorizer: *iam }
      - httpApi: { method: GET, path: /evidence, authorizer: *iam }
      - httpApi: { method: GET, path: /report, authorizer: *iam }
      - httpApi: { method: GET, path: /notifications, authorizer: *iam }
      - httpApi: { method: GET, path: "/runs/{id}", authorizer: *iam }
      - httpApi: { method: GET, path: /version, authorizer: *iam }
      - httpApi: { method: GET, path: /fleet, authorizer: *iam }
      - httpApi: { method: GET, path: /openapi.json, authorizer: *iam }
      - httpApi: { method: POST, path: /scans, authorizer: *iam }
      - httpApi: { method: POST, path: /restores, authorizer: *iam }
      - httpApi: { method: POST, path: "/tokens/{namespace}/{name}/restore", authorizer: *iam }
      - httpApi: { method: POST, path: "/tokens/{namespace}/{name}/revoke", authorizer: *iam }
      - httpApi: { method: POST, path: "/tokens/{namespace}/{name}/exempt", authorizer: *iam }
      - httpApi: { method: POST, path: "/tokens/{namespace}/{name}/lift-exemption", authorizer: *iam }
      - httpApi: { method: POST, path: "/tokens/{namespace}/{name}/retire", authorizer: *iam }
      - httpApi: { method: POST, path: "/tokens/{namespace}/{name}/lift-retirement", authorizer: *iam }
      - httpApi: { method: POST, path: "/tokens/{namespace}/{name}/copies", authorizer: *iam }
      - httpApi: { method: POST, path: /notifications/test, authorizer: *iam }
      - httpApi: { method: POST, path: /pause, authorizer: *iam }
      - httpApi: { method: POST, path: /resume, authorizer: *iam }
      - httpApi: { method: POST, path: /offboard, authorizer: *iam }
      - httpApi: { method: POST, path: /plan, authorizer: *iam }

resources:
  - Description: token-reaper, which retires unused Kubernetes service-account tokens
  - ${file(infra/stack/storage.yml)}
  - ${file(infra/stack/roles.yml)}
  - ${file(infra/stack/network.yml)}
  - ${file(infra/stack/audit-triggers.yml)}
  - ${file(infra/stack/api.yml)}
  - ${file(infra/stack/notifications.yml)}
  - ${file(infra/stack/alarms.yml)}
  - ${file(infra/stack/dashboard.yml)}
