# docs/operations.md says what to do about each. OURS stands for the labels of this release's daemons.
- alert: TypesightDown
  expr: absent(up{OURS} == 1)
  for: 5m
  labels: {severity: critical}
  annotations: {summary: No replica of typesight is up.}
- alert: TypesightReplicaDown
  expr: up{OURS} == 0
  for: 15m
  labels: {severity: warning}
  annotations: {summary: "{{ $labels.pod }} is down."}
- alert: TypesightCallsFailing
  expr: >-
    sum(rate(typesight_calls_total{OURS,code=~"INTERNAL|UNKNOWN|DATA_LOSS|RESOURCE_EXHAUSTED"}[5m]))
    / sum(rate(typesight_calls_total{OURS}[5m])) > 0.01
  for: 10m
  labels: {severity: critical}
  annotations: {summary: Over 1% of the calls to typesight fail.}
- alert: TypesightUploadsFailing
  expr: >-
    sum(rate(typesight_calls_total{OURS,method="Upload",code=~"INTERNAL|UNKNOWN|RESOURCE_EXHAUSTED|UNAVAILABLE"}[10m])) > 0
  for: 15m
  labels: {severity: warning}
  annotations: {summary: typesight cannot store uploads.}
- alert: TypesightSourceUnreachable
  expr: sum(rate(typesight_loads_total{OURS,state="unreachable"}[10m])) > 0
  for: 15m
  labels: {severity: warning}
  annotations: {summary: typesight cannot fetch binaries.}
- alert: TypesightBuildsFailing
  expr: >-
    sum(increase(typesight_builds_total{OURS,result="failed"}[1h]))
    / sum(increase(typesight_builds_total{OURS}[1h])) > 0.1
  for: 15m
  labels: {severity: warning}
  annotations: {summary: Over 10% of typesight's index builds fail.}
- alert: TypesightBacklog
  expr: typesight_pending_binaries{OURS} > 100
  for: 30m
  labels: {severity: warning}
  annotations: {summary: "{{ $value }} binaries are waiting on {{ $labels.pod }}."}
- alert: TypesightThrashing
  expr: rate(typesight_evictions_total{OURS}[10m]) > 1
  for: 30m
  labels: {severity: warning}
  annotations: {summary: "The indexes in use do not fit in the memory of {{ $labels.pod }}."}
- alert: TypesightCertificateExpiring
  expr: typesight_certificate_expiry_timestamp_seconds{OURS} - time() < 7 * 86400
  for: 1h
  labels: {severity: warning}
  annotations: {summary: "The certificate of {{ $labels.pod }} expires within a week."}
