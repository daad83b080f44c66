{{- $monitoring := .Values.monitoring }}
{{- if $monitoring.serviceMonitor }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
{{ include "typesight.metadata" (list . "") }}
    {{- with $monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  selector:
    matchLabels: {{- include "typesight.releaseLabels" . | nindent 6 }}
  endpoints: [{port: http}]
{{- end }}

{{- if $monitoring.alerts }}
---
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
{{ include "typesight.metadata" (list . "") }}
    {{- with $monitoring.labels }}{{ toYaml . | nindent 4 }}{{ end }}
spec:
  groups:
    - name: typesight
      rules: {{- include "typesight.queries" (list . "files/alerts.yaml") | nindent 8 }}
{{- end }}

{{- if $monitoring.dashboard }}
{{- $panels := list }}
{{- range $n, $panel := include "typesight.queries" (list . "files/panels.yaml") | fromYamlArray }}
  {{- $panels = append $panels (dict
    "id" (add1 $n) "type" "timeseries" "title" $panel.title
    "gridPos" (dict "x" (mul 12 (mod $n 2)) "y" (mul 8 (div $n 2)) "w" 12 "h" 8)
    "datasource" (dict "type" "prometheus" "uid" "${source}")
    "fieldConfig" (dict "defaults" (dict "unit" $panel.unit "min" 0) "overrides" list)
    "targets" (list (dict "refId" "A" "expr" $panel.expr "legendFormat" (printf "{{%s}}" $panel.by)))) }}
{{- end }}
{{- $title := printf "%s/%s" .Release.Namespace (include "typesight.name" .) }}
---
apiVersion: v1
kind: ConfigMap
{{ include "typesight.metadata" (list . "-dashboard") }}
    grafana_dashboard: "1"
data:
  {{ replace "/" "-" $title }}.json: |
    {{- dict "title" $title "uid" (sha1sum $title) "schemaVersion" 37 "refresh" "1m" "panels" $panels
      "time" (dict "from" "now-6h" "to" "now")
      "templating" (dict "list" (list (dict "name" "source" "type" "datasource" "query" "prometheus")))
      | toPrettyJson | nindent 4 }}
{{- end }}
