{{/* What the daemon's and the proxy's pods share. Each takes (list $ COMPONENT). */}}

{{- define "typesight.podLabels" -}}
{{ merge (include "typesight.selector" . | fromYaml) (first .).Values.podLabels | toYaml }}
{{- end }}

{{/* Ends within the volumes, so that more may follow. */}}
{{- define "typesight.pod" -}}
{{- $values := (first .).Values }}
{{- $name := include "typesight.name" (first .) -}}
automountServiceAccountToken: false
enableServiceLinks: false
terminationGracePeriodSeconds: {{ add $values.drain.delaySeconds $values.drain.timeoutSeconds 10 }}
securityContext:
  runAsNonRoot: true
  runAsUser: 65532
  runAsGroup: 65532
  fsGroup: 65532
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: {type: RuntimeDefault}
topologySpreadConstraints:
  {{- range $key := list "topology.kubernetes.io/zone" "kubernetes.io/hostname" }}
  - topologyKey: {{ $key }}
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    labelSelector:
      matchLabels: {{- include "typesight.selector" $ | nindent 8 }}
  {{- end }}
{{- range $key := list "imagePullSecrets" "nodeSelector" "tolerations" "affinity" "priorityClassName" }}
{{- with get $values $key }}
{{ dict $key . | toYaml }}
{{- end }}
{{- end }}
volumes:
  - name: config
    configMap: {name: {{ $name }}-{{ last . }}}
  - name: tls
    secret:
      secretName: {{ $values.tls.existingSecret | default (print $name "-tls") }}
      defaultMode: 288  # 0440
      items:
        - {key: tls.crt, path: tls.crt}
        - {key: tls.key, path: tls.key}
        {{- if include "typesight.hasProxy" (first .) }}
        - {key: ca.crt, path: ca.crt}
        {{- end }}
  {{- with $values.tls.clientCASecret }}
  - name: client-ca
    secret:
      secretName: {{ . }}
      items: [{key: ca.crt, path: ca.crt}]
  {{- end }}
{{- end }}

{{/* Ends within the volumeMounts. */}}
{{- define "typesight.container" -}}
name: {{ last . }}
securityContext:
  allowPrivilegeEscalation: false
  readOnlyRootFilesystem: true
  capabilities: {drop: [ALL]}
ports:
  - {name: grpc, containerPort: 7461}
  - {name: http, containerPort: 7462}
# The kubelet's gRPC probes cannot speak TLS, so these use the plain port.
startupProbe:
  httpGet: {path: /healthz, port: http}
  periodSeconds: 2
  failureThreshold: 300
livenessProbe:
  httpGet: {path: /healthz, port: http}
  timeoutSeconds: 5
  failureThreshold: 6
readinessProbe:
  httpGet: {path: {{ eq (last .) "daemon" | ternary "/readyz" "/healthz" }}, port: http}
  periodSeconds: 5
  timeoutSeconds: 3
volumeMounts:
  - {name: config, mountPath: /etc/typesight/config, readOnly: true}
  - {name: tls, mountPath: /etc/typesight/tls, readOnly: true}
  {{- if (first .).Values.tls.clientCASecret }}
  - {name: client-ca, mountPath: /etc/typesight/client-ca, readOnly: true}
  {{- end }}
{{- end }}
