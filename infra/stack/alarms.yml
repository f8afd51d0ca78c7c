# Where a period has no data, CloudWatch judges by older periods instead, so an alarm would ring and clear late.
# FILL gives each such period a zero.
Resources:
  NoCompletePassAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: &alarm
        EvaluationPeriods: ${lateAfter:hours}
        Threshold: 1
        ComparisonOperator: GreaterThanOrEqualToThreshold
        TreatMissingData: notBreaching
        AlarmActions: [!Ref Topic]
      AlarmName: !Sub ${AWS::StackName}-no-complete-pass
      AlarmDescription: No cluster has had a complete pass lately. Read the logs of schedule and reconcile.
      Metrics:
        - &filled { Id: filled, Expression: "FILL(counted, 0)", ReturnData: true }
        - Id: counted
          ReturnData: false
          MetricStat:
            Metric:
              <<: &ours
                Namespace: token-reaper
                Dimensions: [{ Name: service, Value: !Ref AWS::StackName }]
              MetricName: CompletePasses
            Stat: Sum
            Period: 3600
      ComparisonOperator: LessThanThreshold
      TreatMissingData: breaching

  # One healthy cluster keeps the alarm above quiet, so this one covers the others. It is not filled, or it would
  # clear whenever two passes ended just over an hour apart. The zero that a good pass writes clears it.
  PartialPassesAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: [*alarm, *ours]
      AlarmName: !Sub ${AWS::StackName}-partial-passes
      AlarmDescription: Passes keep ending partial. `token-reaper status` gives the cluster and the cause.
      MetricName: PartialPasses
      Statistic: Sum
      Period: 3600

  # One datapoint in several hours, or it would clear and ring again between two passes.
  BlindClusterAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *alarm
      AlarmName: !Sub ${AWS::StackName}-blind-cluster
      AlarmDescription: A cluster or an account cannot be read. `token-reaper status` gives the fix.
      Metrics:
        - *filled
        - Id: counted
          ReturnData: false
          MetricStat: { Metric: { <<: *ours, MetricName: BlindPasses }, Stat: Sum, Period: 3600 }
      DatapointsToAlarm: 1

  StaleNearDeadlineAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *alarm
      AlarmName: !Sub ${AWS::StackName}-stale-near-deadline
      AlarmDescription: A workload's stale token has expired, expires within 14 days, or lasts only a day. `token-reaper status --output html` names it.
      Metrics:
        - *filled
        - Id: counted
          ReturnData: false
          MetricStat: { Metric: { <<: *ours, MetricName: StaleNearDeadline }, Stat: Sum, Period: 3600 }
      DatapointsToAlarm: 1

  # Any one of five minutes, because FILL also puts a zero in the latest minute while its data is on the way.
  LockoutAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *alarm
      AlarmName: !Sub ${AWS::StackName}-lockout
      AlarmDescription: An invalidated token was tried and got 401. The lockout's message has the restore command.
      Metrics:
        - *filled
        - Id: counted
          ReturnData: false
          MetricStat: { Metric: { <<: *ours, MetricName: Lockouts }, Stat: Sum, Period: 60 }
      EvaluationPeriods: 5
      DatapointsToAlarm: 1

  CriticalEventAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *alarm
      AlarmName: !Sub ${AWS::StackName}-critical-event
      AlarmDescription: A critical event, such as a new cluster-admin token or one that woke up. `token-reaper history` lists it.
      Metrics:
        - *filled
        - Id: counted
          ReturnData: false
          MetricStat: { Metric: { <<: *ours, MetricName: CriticalEvents }, Stat: Sum, Period: 60 }
      EvaluationPeriods: 5
      DatapointsToAlarm: 1

  DeadLettersAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: &queueHolds
        <<: *alarm
        Namespace: AWS/SQS
        MetricName: ApproximateNumberOfMessagesVisible
        Statistic: Maximum
        Period: 300
        EvaluationPeriods: 1
      AlarmName: !Sub ${AWS::StackName}-dead-letters
      AlarmDescription: reconcile failed three times on a message. Its log has the cause, under "a message failed".
      Dimensions: [{ Name: QueueName, Value: !GetAtt DeadLetters.QueueName }]

  FailedEventsAlarm:
    Type: AWS::CloudWatch::Alarm
    Properties:
      <<: *queueHolds
      AlarmName: !Sub ${AWS::StackName}-failed-events
      AlarmDescription: schedule or audit gave up on an event. That function's log has the cause.
      Dimensions: [{ Name: QueueName, Value: !GetAtt FailedEvents.QueueName }]
