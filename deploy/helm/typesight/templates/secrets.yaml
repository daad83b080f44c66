{{- $name := include "typesight.name" . }}
{{- $namespace := .Release.Namespace }}

{{- if not .Values.tls.existingSecret }}
{{- $service := printf "%s.%s.svc" $name $namespace }}
{{- $names := list $service (print $service "." .Values.clusterDomain) (print $name "." $namespace) $name "localhost" }}
{{- $names = concat $names .Values.tls.extraNames }}
{{- $data := (lookup "v1" "Secret" $namespace (print $name "-tls")).data | default dict }}
{{- /* New names get a new certificate from the same authority, so that clients go on trusting it. */}}
{{- if ne (get $data "names") (join "," $names | b64enc) }}
  {{- $ca := "" }}
  {{- if hasKey $data "ca.key" }}
    {{- $ca = buildCustomCert (get $data "ca.crt") (get $data "ca.key") }}
  {{- else }}
    {{- $ca = genCAWithKey (print $name "-ca") 3650 (genPrivateKey "ecdsa") }}
  {{- end }}
  {{- $own := genSignedCertWithKey $name nil $names 3650 $ca (genPrivateKey "ecdsa") }}
  {{- range $key, $text := dict "ca.crt" $ca.Cert "ca.key" $ca.Key "tls.crt" $own.Cert "tls.key" $own.Key "names" (join "," $names) }}
    {{- $_ := set $data $key (b64enc $text) }}
  {{- end }}
{{- end }}
---
apiVersion: v1
kind: Secret
{{ include "typesight.metadata" (list . "-tls") }}
type: kubernetes.io/tls
data: {{- toYaml $data | nindent 2 }}
{{- end }}

{{- if not .Values.tokens.existingSecret }}
{{- $data := (lookup "v1" "Secret" $namespace (print $name "-tokens")).data | default dict }}
{{- if not $data }}
  {{- $lines := "" }}
  {{- range $role, $rights := dict "query" "query" "upload" "query,upload" "admin" "query,upload,delete" }}
    {{- $token := randAlphaNum 48 }}
    {{- $_ := set $data $role (b64enc $token) }}
    {{- $lines = printf "%s%s %s\n" $lines $token $rights }}
  {{- end }}
  {{- $_ := set $data "tokens" (b64enc $lines) }}
{{- end }}
---
apiVersion: v1
kind: Secret
{{ include "typesight.metadata" (list . "-tokens") }}
data: {{- toYaml $data | nindent 2 }}
{{- end }}
