image:
  repository: typesight  # Where you pushed the image of deploy/Dockerfile.
  tag: ""                # By default, the chart's appVersion.
  pullPolicy: IfNotPresent
imagePullSecrets: []

# More than one needs s3, and puts the proxy in front.
replicas: 1

autoscaling:
  enabled: false
  minReplicas: 2
  maxReplicas: 8
  targetCPUUtilization: 70

# The daemon derives its budgets from the limits: 25% of the memory for indexes, 20% for calls and 40%
# for builds.
resources:
  requests: {cpu: "1", memory: 8Gi}
  limits: {cpu: "4", memory: 8Gi}

# Each replica's volume. Indexes may fill 40% of it, or 70% when uploads go to s3.
persistence:
  size: 100Gi
  storageClass: ""

s3:
  bucket: ""          # BUCKET or BUCKET/PREFIX.
  endpoint: ""        # Such as https://s3.eu-west-1.amazonaws.com.
  region: us-east-1
  # One of these two gives the keys.
  existingSecret: ""  # Has AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY.
  serviceAccount: ""  # One that EKS gives a role, by web identity or by Pod Identity.

# `helm install` generates the certificate and the tokens, and `helm upgrade` keeps them.
# `helm template`, and GitOps tools that use it, would make new ones each time: name Secrets there.
tls:
  existingSecret: ""  # Has tls.crt, tls.key and ca.crt, for the name SERVICE.NAMESPACE.svc.
  extraNames: []      # More DNS names for the generated certificate.
  clientCASecret: ""  # Has ca.crt. Clients then need a certificate that it signed, and a token.
tokens:
  existingSecret: ""  # Has tokens, with lines like "TOKEN query,upload,delete".

# More options of typesightd, such as `debuginfod: [URL]` or `max-builds: 2`. These come first.
config: {}

# A pod that is told to stop serves for delaySeconds more, and then gives its calls timeoutSeconds.
drain:
  delaySeconds: 10
  timeoutSeconds: 20

service:
  type: ClusterIP
  port: 7461
  annotations: {}
clusterDomain: cluster.local

networkPolicy:
  enabled: true
  clients: [{namespaceSelector: {}}]   # Who may call. By default, any pod of the cluster.
  monitors: [{namespaceSelector: {}}]  # Who may read /metrics.
  egress: [{}]                         # Applies only with s3 or debuginfod. Otherwise there is none.

podDisruptionBudget:
  enabled: true

proxy:
  enabled: true  # Turn it off if a proxy of your own does the routing.
  image: haproxy:2.6
  replicas: 2
  maxConnections: 4000
  resources:
    requests: {cpu: 500m, memory: 512Mi}
    limits: {memory: 1Gi}

# The first two need the Prometheus operator, and the third Grafana's dashboard sidecar.
monitoring:
  serviceMonitor: false
  alerts: false
  dashboard: false
  labels: {}  # Whatever your Prometheus selects by.

# For all pods.
podAnnotations: {}
podLabels: {}
nodeSelector: {}
tolerations: []
affinity: {}
priorityClassName: ""

# For the daemon's pods.
extraEnv: []
extraVolumes: []
extraVolumeMounts: []
