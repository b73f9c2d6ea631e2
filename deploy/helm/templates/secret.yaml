{{- $secrets := pick .Values "natsUrl" "redisUrl" "adminToken" }}
{{- range $key, $value := $secrets }}
  {{- if and $value $.Values.existingSecret }}
    {{- fail (printf "Set %s or existingSecret, not both." $key) }}
  {{- else if not (or $value $.Values.existingSecret) }}
    {{- fail (printf "Set %s, or name a Secret in existingSecret that has the keys natsUrl, redisUrl and adminToken." $key) }}
  {{- end }}
{{- end }}
{{- /* Not in the schema, whose errors would print a password. */}}
{{- if not .Values.existingSecret }}
{{- if not (regexMatch "^(nats|tls)://" .Values.natsUrl) }}
  {{- fail "natsUrl must start with nats:// or tls://." }}
{{- end }}
{{- if not (regexMatch "^rediss?(\\+sentinel)?://" .Values.redisUrl) }}
  {{- fail "redisUrl must start with redis://, rediss://, redis+sentinel:// or rediss+sentinel://." }}
{{- end }}
apiVersion: v1
kind: Secret
metadata:
  {{- include "troupe.metadata" (dict "root" . "role" "access") | nindent 2 }}
data:
  {{- range $key, $value := $secrets }}
  {{ $key }}: {{ b64enc $value | quote }}
  {{- end }}
{{- end }}
