{{- $proxied := include "typesight.hasProxy" . }}
{{- $policy := .Values.networkPolicy }}
{{- $callsOut := or .Values.s3.bucket .Values.config.debuginfod }}
{{- range .Values.extraEnv }}
{{- if eq .name "TYPESIGHTD_DEBUGINFOD" }}{{ $callsOut = true }}{{ end }}
{{- end }}
{{- range $component := empty $proxied | ternary (list "daemon") (list "daemon" "proxy") }}
{{- $metadata := include "typesight.metadata" (list $ (print "-" $component)) }}
{{- $selector := include "typesight.selector" (list $ $component) }}
{{- if $.Values.podDisruptionBudget.enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
{{ $metadata }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {{- $selector | nindent 6 }}
{{- end }}
{{- if $policy.enabled }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
{{ $metadata }}
spec:
  podSelector:
    matchLabels: {{- $selector | nindent 6 }}
  policyTypes: [Ingress, Egress]
  ingress:
    - ports: [{port: 7462}]
      from: {{- toYaml $policy.monitors | nindent 8 }}
    {{- if and $proxied (eq $component "daemon") }}
    - ports: [{port: 7461}, {port: 7462}]
      from:
        - podSelector:
            matchLabels: {{- include "typesight.selector" (list $ "proxy") | nindent 14 }}
    {{- else }}
    - ports: [{port: 7461}]
      from: {{- toYaml $policy.clients | nindent 8 }}
    {{- end }}
  {{- if $callsOut }}
  egress:
    - ports: [{port: 53, protocol: UDP}, {port: 53, protocol: TCP}]
    {{- if eq $component "proxy" }}
    - ports: [{port: 7461}, {port: 7462}]
      to:
        - podSelector:
            matchLabels: {{- include "typesight.selector" (list $ "daemon") | nindent 14 }}
    {{- else if $policy.egress }}
    {{- toYaml $policy.egress | nindent 4 }}
    {{- end }}
  {{- end }}
{{- end }}
{{- end }}
