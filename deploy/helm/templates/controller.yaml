{{- define "troupe.controller" -}}
secrets: { TROUPE_NATS: natsUrl, TROUPE_REDIS: redisUrl, TROUPE_TOKEN: adminToken }
env: { TROUPE_ADMIN_PORT: 8265 }
defaultEnv: { TROUPE_ADMIN_HOST: 0.0.0.0 }
graceSeconds: 30
livezPort: admin
container:
  ports:
    - { name: admin, containerPort: 8265 }
  # Not /-/healthz: that fails without NATS or Redis, just when status is wanted most.
  # The port opens only once both have been reached.
  readinessProbe:
    httpGet: { path: /-/livez, port: admin }
    periodSeconds: 2
    timeoutSeconds: 5
  # The port closes at SIGTERM, so the Service has to forget the pod first.
  lifecycle:
    preStop:
      exec: { command: [sleep, "5"] }
{{- end }}

{{- $settings := include "troupe.settings" (list .Values.common .Values.controller) | fromYaml }}
{{- $own := include "troupe.controller" $settings | fromYaml }}
{{- $workload := dict "root" . "role" "controller" "settings" $settings "own" $own }}
{{- include "troupe.workload" $workload }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "troupe.metadata" $workload | nindent 2 }}
spec:
  selector:
    {{- include "troupe.selector" $workload | nindent 4 }}
  ports:
    - { name: admin, port: 8265, targetPort: admin, appProtocol: http }
