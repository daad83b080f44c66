# Values for a sharded, monitored service. The Secret typesight-s3 must exist.
autoscaling: {enabled: true, minReplicas: 3, maxReplicas: 6}
s3:
  bucket: typesight
  endpoint: https://s3.eu-west-1.amazonaws.com
  region: eu-west-1
  existingSecret: typesight-s3
monitoring: {serviceMonitor: true, alerts: true, dashboard: true}
