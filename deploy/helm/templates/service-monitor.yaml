{{- if .Values.serviceMonitor.enabled }}
{{- $controller := dict "root" . "role" "controller" }}
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- merge (dict "labels" .Values.serviceMonitor.labels) (include "troupe.metadata" $controller | fromYaml) | toYaml | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "troupe.selector" $controller | nindent 6 }}
  # Makes the job "troupe", which the alert rules expect.
  jobLabel: app.kubernetes.io/name
  endpoints:
    - port: admin
      path: /metrics
      interval: {{ .Values.serviceMonitor.interval }}
{{- end }}
