{{- /* The daemon's options, before those of .Values.config. */ -}}
{{- $size := .Values.persistence.size }}
{{- $units := dict "M" 1000000 "G" 1000000000 "T" 1000000000000 "Mi" 1048576 "Gi" 1073741824 "Ti" 1099511627776 }}
{{- $bytes := mul (regexFind "[0-9]+" $size) (get $units (regexFind "[A-Z]i?" $size)) }}
listen: ":7461"
http-listen: ":7462"
log-format: json
drain-delay: {{ .Values.drain.delaySeconds }}
drain-timeout: {{ .Values.drain.timeoutSeconds }}

cache-dir: /data/cache/typesightd
max-cache: {{ div (mul $bytes (empty .Values.s3.bucket | ternary 40 70)) (mul 100 1048576) }}MiB
{{- if .Values.s3.bucket }}
store: s3://{{ .Values.s3.bucket }}
s3-endpoint: {{ required "s3.bucket needs s3.endpoint" .Values.s3.endpoint | quote }}
s3-region: {{ quote .Values.s3.region }}
{{- else }}
store: /data/store
{{- end }}

tls-cert: /etc/typesight/tls/tls.crt
tls-key: /etc/typesight/tls/tls.key
token-file: /etc/typesight/tokens/tokens
{{- if and .Values.tls.clientCASecret (include "typesight.hasProxy" .) }}
# The proxy checks the clients, so nobody may go around it.
tls-client-ca: /etc/typesight/tls/ca.crt
{{- else if .Values.tls.clientCASecret }}
tls-client-ca: /etc/typesight/client-ca/ca.crt
{{- end }}
