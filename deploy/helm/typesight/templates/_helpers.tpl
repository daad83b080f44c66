{{/* Short enough for a StatefulSet's pods and for our suffixes. */}}
{{- define "typesight.name" -}}
{{ contains "typesight" .Release.Name | ternary .Release.Name (print .Release.Name "-typesight") | replace "." "-" | trunc 52 | trimSuffix "-" }}
{{- end }}

{{- define "typesight.maxReplicas" -}}
{{ .Values.autoscaling.enabled | ternary .Values.autoscaling.maxReplicas .Values.replicas }}
{{- end }}

{{/* Empty if not, as when there is only ever one replica. */}}
{{- define "typesight.hasProxy" -}}
{{- if gt (include "typesight.maxReplicas" . | int) 1 }}
  {{- if not .Values.s3.bucket }}
    {{- fail "several replicas need shared storage, or each would know only its own uploads: set s3.bucket, s3.endpoint and s3.existingSecret or s3.serviceAccount" }}
  {{- end }}
  {{- .Values.proxy.enabled | ternary "true" "" }}
{{- end }}
{{- end }}

{{- define "typesight.releaseLabels" -}}
app.kubernetes.io/name: typesight
app.kubernetes.io/instance: {{ quote .Release.Name }}
{{- end }}

{{/* Takes (list $ COMPONENT), where COMPONENT is "daemon" or "proxy". */}}
{{- define "typesight.selector" -}}
{{ include "typesight.releaseLabels" (first .) }}
app.kubernetes.io/component: {{ last . }}
{{- end }}

{{/* Takes (list $ SUFFIX). Ends within the labels, so that more may follow. */}}
{{- define "typesight.metadata" -}}
{{- $root := first . -}}
metadata:
  name: {{ include "typesight.name" $root }}{{ last . }}
  namespace: {{ quote $root.Release.Namespace }}
  labels:
    {{- include "typesight.releaseLabels" $root | nindent 4 }}
    app.kubernetes.io/version: {{ quote $root.Chart.AppVersion }}
    app.kubernetes.io/managed-by: {{ $root.Release.Service }}
{{- end }}

{{/* The daemon's config file. TOML writes these values as JSON does. */}}
{{- define "typesight.config" -}}
{{- $options := tpl (.Files.Get "files/typesightd.yaml") . | fromYaml }}
{{- range $name, $value := mergeOverwrite $options .Values.config }}
{{ $name }} = {{ toRawJson $value }}
{{- end }}
{{- end }}

{{/* Takes (list $ FILE), and points the file's queries at this release. */}}
{{- define "typesight.queries" -}}
{{- $root := first . }}
{{- $ours := printf "namespace=%q,job=\"%s-replicas\"" $root.Release.Namespace (include "typesight.name" $root) }}
{{- $root.Files.Get (last .) | replace "{OURS" (print "{" $ours) }}
{{- end }}
