{{- $proxied := include "typesight.hasProxy" . }}
apiVersion: v1
kind: Service
{{ include "typesight.metadata" (list . "") }}
  {{- with .Values.service.annotations }}
  annotations: {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ .Values.service.type }}
  selector: {{- include "typesight.selector" (list . (empty $proxied | ternary "daemon" "proxy")) | nindent 4 }}
  ports:
    - {name: grpc, port: {{ .Values.service.port }}, targetPort: grpc, appProtocol: tls}
---
# Names each replica, for the proxies and for Prometheus. The proxies check readiness themselves.
apiVersion: v1
kind: Service
{{ include "typesight.metadata" (list . "-replicas") }}
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector: {{- include "typesight.selector" (list . "daemon") | nindent 4 }}
  ports:
    - {name: grpc, port: 7461, targetPort: grpc, appProtocol: tls}
    - {name: http, port: 7462, targetPort: http}
{{- if $proxied }}
---
apiVersion: v1
kind: Service
{{ include "typesight.metadata" (list . "-proxies") }}
spec:
  clusterIP: None
  selector: {{- include "typesight.selector" (list . "proxy") | nindent 4 }}
  ports:
    - {name: http, port: 7462, targetPort: http}
{{- end }}
