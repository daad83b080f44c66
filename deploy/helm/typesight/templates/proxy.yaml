{{- if include "typesight.hasProxy" . }}
{{- $proxy := list . "proxy" }}
apiVersion: v1
kind: ConfigMap
{{ include "typesight.metadata" (list . "-proxy") }}
data:
  haproxy.cfg: | {{- tpl (.Files.Get "files/haproxy.cfg") . | trim | nindent 4 }}
  proxy.sh: | {{- .Files.Get "files/proxy.sh" | trim | nindent 4 }}
---
apiVersion: apps/v1
kind: Deployment
{{ include "typesight.metadata" (list . "-proxy") }}
spec:
  replicas: {{ .Values.proxy.replicas }}
  selector:
    matchLabels: {{- include "typesight.selector" $proxy | nindent 6 }}
  template:
    metadata:
      labels: {{- include "typesight.podLabels" $proxy | nindent 8 }}
      {{- with .Values.podAnnotations }}
      annotations: {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      {{- include "typesight.pod" $proxy | nindent 6 }}
      containers:
        - {{- include "typesight.container" $proxy | nindent 10 }}
          image: {{ .Values.proxy.image }}
          command: [sh, /etc/typesight/config/proxy.sh, {{ quote .Values.drain.delaySeconds }}]
          resources: {{- toYaml .Values.proxy.resources | nindent 12 }}
{{- end }}
