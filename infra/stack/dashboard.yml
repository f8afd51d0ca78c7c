Resources:
  Dashboard:
    Type: AWS::CloudWatch::Dashboard
    Properties:
      # Dashboards belong to the account, not to a region.
      DashboardName: !Sub ${AWS::StackName}-${AWS::Region}
      DashboardBody: !Sub |
        {
          "start": "-P7D",
          "widgets": [
            { "type": "alarm", "x": 0, "y": 0, "width": 24, "height": 3, "properties": {
              "title": "Alarms",
              "alarms": [
                "${NoCompletePassAlarm.Arn}",
                "${PartialPassesAlarm.Arn}",
                "${BlindClusterAlarm.Arn}",
                "${StaleNearDeadlineAlarm.Arn}",
                "${LockoutAlarm.Arn}",
                "${CriticalEventAlarm.Arn}",
                "${DeadLettersAlarm.Arn}",
                "${FailedEventsAlarm.Arn}"
              ] } },
            { "type": "metric", "x": 0, "y": 3, "width": 24, "height": 6, "properties": {
              "title": "Tokens in the fleet", "region": "${AWS::Region}", "stat": "Maximum", "period": 3600,
              "metrics": [
                ["token-reaper", "UnjustifiedTokens", "service", "${AWS::StackName}"],
                ["token-reaper", "CriticalTokens", "service", "${AWS::StackName}"],
                ["token-reaper", "UncountedClusters", "service", "${AWS::StackName}"]
              ] } },
            { "type": "metric", "x": 0, "y": 9, "width": 12, "height": 6, "properties": {
              "title": "Passes", "region": "${AWS::Region}", "stat": "Sum", "period": 3600,
              "metrics": [
                ["token-reaper", "ClustersQueued", "service", "${AWS::StackName}"],
                ["token-reaper", "CompletePasses", "service", "${AWS::StackName}"],
                ["token-reaper", "PartialPasses", "service", "${AWS::StackName}"],
                ["token-reaper", "BlindPasses", "service", "${AWS::StackName}"],
                ["token-reaper", "ContinuedPasses", "service", "${AWS::StackName}"]
              ] } },
            { "type": "metric", "x": 12, "y": 9, "width": 12, "height": 6, "properties": {
              "title": "Needs a person", "region": "${AWS::Region}", "stat": "Sum", "period": 3600,
              "metrics": [
                ["token-reaper", "CriticalEvents", "service", "${AWS::StackName}"],
                ["token-reaper", "Lockouts", "service", "${AWS::StackName}"],
                ["token-reaper", "RevokedTokenTries", "service", "${AWS::StackName}"],
                ["token-reaper", "StaleNearDeadline", "service", "${AWS::StackName}"]
              ] } },
            { "type": "metric", "x": 0, "y": 15, "width": 12, "height": 6, "properties": {
              "title": "Changes", "region": "${AWS::Region}", "stat": "Sum", "period": 3600,
              "metrics": [
                ["token-reaper", "Notices", "service", "${AWS::StackName}"],
                ["token-reaper", "Invalidations", "service", "${AWS::StackName}"],
                ["token-reaper", "Deletions", "service", "${AWS::StackName}"],
                ["token-reaper", "Restores", "service", "${AWS::StackName}"],
                ["token-reaper", "Evictions", "service", "${AWS::StackName}"]
              ] } },
            { "type": "metric", "x": 12, "y": 15, "width": 12, "height": 6, "properties": {
              "title": "Messages waiting", "region": "${AWS::Region}", "stat": "Maximum", "period": 3600,
              "metrics": [
                ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${Queue.QueueName}"],
                ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${DeadLetters.QueueName}"],
                ["AWS/SQS", "ApproximateNumberOfMessagesVisible", "QueueName", "${FailedEvents.QueueName}"]
              ] } },
            { "type": "metric", "x": 0, "y": 21, "width": 12, "height": 6, "properties": {
              "title": "Function errors", "region": "${AWS::Region}", "stat": "Sum", "period": 3600,
              "metrics": [
                ["AWS/Lambda", "Errors", "FunctionName", "${ScheduleLambdaFunction}"],
                ["AWS/Lambda", "Errors", "FunctionName", "${ReconcileLambdaFunction}"],
                ["AWS/Lambda", "Errors", "FunctionName", "${AuditLambdaFunction}"],
                ["AWS/Lambda", "Errors", "FunctionName", "${ApiLambdaFunction}"]
              ] } },
            { "type": "metric", "x": 12, "y": 21, "width": 12, "height": 6, "properties": {
              "title": "Longest invocation", "region": "${AWS::Region}", "stat": "Maximum", "period": 3600,
              "metrics": [
                ["AWS/Lambda", "Duration", "FunctionName", "${ScheduleLambdaFunction}"],
                ["AWS/Lambda", "Duration", "FunctionName", "${ReconcileLambdaFunction}"]
              ] } }
          ]
        }
