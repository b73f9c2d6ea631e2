{{- define "troupe.proxy" -}}
secrets: { TROUPE_NATS: natsUrl }
env:
  TROUPE_PORT: 8000
  {{- if .grpc }}
  TROUPE_GRPC_PORT: 50051
  {{- end }}
  TROUPE_DRAIN_DELAY_MS: {{ mul .drainDelaySeconds 1000 }}
  TROUPE_DRAIN_TIMEOUT_MS: {{ mul .drainTimeoutSeconds 1000 }}
defaultEnv: { TROUPE_HOST: 0.0.0.0 }
graceSeconds: {{ add .drainDelaySeconds .drainTimeoutSeconds 10 | quote }}
livezPort: http
container:
  ports:
    - { name: http, containerPort: 8000 }
    {{- if .grpc }}
    - { name: grpc, containerPort: 50051 }
    {{- end }}
  readinessProbe:
    httpGet: { path: /-/healthz, port: http }
    periodSeconds: 2
    timeoutSeconds: 5
{{- end }}

{{- $settings := include "troupe.settings" (list .Values.common .Values.proxy) | fromYaml }}
{{- $own := include "troupe.proxy" $settings | fromYaml }}
{{- $workload := dict "root" . "role" "proxy" "settings" $settings "own" $own }}
{{- include "troupe.workload" $workload }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "troupe.metadata" $workload | nindent 2 }}
  annotations: {{ toJson $settings.service.annotations }}
spec:
  type: {{ $settings.service.type }}
  selector:
    {{- include "troupe.selector" $workload | nindent 4 }}
  ports:
    - { name: http, port: 8000, targetPort: http, appProtocol: http }
    {{- if $settings.grpc }}
    - { name: grpc, port: 50051, targetPort: grpc, appProtocol: kubernetes.io/h2c }
    {{- end }}
