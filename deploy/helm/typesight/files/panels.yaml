# The dashboard, two panels to a row. OURS stands for the labels of this release's daemons.
- title: Addresses by outcome
  unit: ops
  by: outcome
  expr: sum by (outcome) (rate(typesight_addresses_total{OURS}[5m])) > 0
- title: Calls by status
  unit: reqps
  by: code
  expr: sum by (code) (rate(typesight_calls_total{OURS}[5m]))
- title: Time of a call, 99th percentile
  unit: s
  by: method
  expr: histogram_quantile(0.99, sum by (method, le) (rate(typesight_call_duration_seconds_bucket{OURS}[5m])))
- title: Addresses by replica
  unit: ops
  by: pod
  expr: sum by (pod) (rate(typesight_addresses_total{OURS}[5m]))
- title: Binaries waiting
  unit: short
  by: pod
  expr: typesight_pending_binaries{OURS}
- title: Index builds in the last hour
  unit: short
  by: result
  expr: sum by (result) (increase(typesight_builds_total{OURS}[1h]))
- title: Binaries loaded in the last hour, by state
  unit: short
  by: state
  expr: sum by (state) (increase(typesight_loads_total{OURS}[1h]))
- title: Evictions from memory
  unit: ops
  by: pod
  expr: rate(typesight_evictions_total{OURS}[5m])
- title: Indexes in memory
  unit: bytes
  by: pod
  expr: typesight_mapped_bytes{OURS}
- title: Indexes on disk
  unit: bytes
  by: pod
  expr: typesight_cache_bytes{OURS}
- title: Memory of calls and unread replies
  unit: bytes
  by: pod
  expr: typesight_in_flight_bytes{OURS}
- title: Size of the store
  unit: bytes
  by: pod
  expr: typesight_store_bytes{OURS}
