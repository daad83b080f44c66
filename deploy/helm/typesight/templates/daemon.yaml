{{- $name := include "typesight.name" . }}
{{- $daemon := list . "daemon" }}
{{- $config := include "typesight.config" . }}
apiVersion: v1
kind: ConfigMap
{{ include "typesight.metadata" (list . "-daemon") }}
data:
  typesightd.toml: | {{- $config | trim | nindent 4 }}
---
apiVersion: apps/v1
kind: StatefulSet
{{ include "typesight.metadata" (list . "") }}
spec:
  {{- if not .Values.autoscaling.enabled }}
  replicas: {{ .Values.replicas }}
  {{- end }}
  serviceName: {{ $name }}-replicas
  podManagementPolicy: Parallel
  {{- if include "typesight.hasProxy" . }}
  # Cluster DNS caches for 30 s. The proxies must find one new pod before the next old one stops.
  minReadySeconds: 40
  {{- end }}
  selector:
    matchLabels: {{- include "typesight.selector" $daemon | nindent 6 }}
  template:
    metadata:
      labels: {{- include "typesight.podLabels" $daemon | nindent 8 }}
      annotations:
        {{- merge (dict "checksum/config" (sha256sum $config)) .Values.podAnnotations | toYaml | nindent 8 }}
    spec:
      {{- with .Values.s3.serviceAccount }}
      serviceAccountName: {{ quote . }}
      {{- end }}
      {{- include "typesight.pod" $daemon | nindent 6 }}
        - name: tokens
          secret:
            secretName: {{ .Values.tokens.existingSecret | default (print $name "-tokens") }}
            defaultMode: 288  # 0440
            items: [{key: tokens, path: tokens}]
        - {name: tmp, emptyDir: {}}
        {{- with .Values.extraVolumes }}{{ toYaml . | nindent 8 }}{{ end }}
      containers:
        - {{- include "typesight.container" $daemon | nindent 10 }}
            - {name: tokens, mountPath: /etc/typesight/tokens, readOnly: true}
            - {name: data, mountPath: /data}
            - {name: tmp, mountPath: /tmp}
            {{- with .Values.extraVolumeMounts }}{{ toYaml . | nindent 12 }}{{ end }}
          image: {{ .Values.image.repository }}:{{ .Values.image.tag | default .Chart.AppVersion }}
          imagePullPolicy: {{ .Values.image.pullPolicy }}
          command: [typesightd, --config, /etc/typesight/config/typesightd.toml]
          resources: {{- toYaml .Values.resources | nindent 12 }}
          {{- with .Values.extraEnv }}
          env: {{- toYaml . | nindent 12 }}
          {{- end }}
          {{- if and .Values.s3.bucket (or .Values.s3.existingSecret (not .Values.s3.serviceAccount)) }}
          envFrom:
            - secretRef:
                name: {{ required "s3.bucket needs s3.existingSecret or s3.serviceAccount" .Values.s3.existingSecret }}
          {{- end }}
  volumeClaimTemplates:
    - apiVersion: v1
      kind: PersistentVolumeClaim
      metadata: {name: data}
      spec:
        accessModes: [ReadWriteOnce]
        {{- with .Values.persistence.storageClass }}
        storageClassName: {{ . }}
        {{- end }}
        resources:
          requests: {storage: {{ .Values.persistence.size }}}
{{- if .Values.autoscaling.enabled }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
{{ include "typesight.metadata" (list . "") }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: StatefulSet, name: {{ $name }}}
  minReplicas: {{ .Values.autoscaling.minReplicas }}
  maxReplicas: {{ .Values.autoscaling.maxReplicas }}
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: {{ .Values.autoscaling.targetCPUUtilization }}}
  # One build is a burst that another replica would not help with, and each change moves indexes.
  behavior:
    scaleUp: {stabilizationWindowSeconds: 180}
    scaleDown: {stabilizationWindowSeconds: 1800}
{{- end }}
