{{/* Leaves room for "-controller" in a Service's 63 characters. */}}
{{- define "troupe.name" -}}
{{- contains "troupe" .Release.Name | ternary .Release.Name (print .Release.Name "-troupe") | trunc 52 | trimSuffix "-" -}}
{{- end }}

{{- define "troupe.cluster" -}}
{{- $name := .Values.cluster | default (print .Release.Namespace "-" .Release.Name) -}}
{{- if not (regexMatch "^[\\w-]{1,64}$" $name) -}}
{{- fail (printf "Set cluster: %q is not up to 64 letters, digits, \"_\" or \"-\"." $name) -}}
{{- end -}}
{{- $name -}}
{{- end }}

{{/* These two take `root`, `role` and, for agents, `pool`. */}}
{{- define "troupe.selector" -}}
app.kubernetes.io/name: troupe
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
app.kubernetes.io/component: {{ .role }}
{{- with .pool }}
troupe/pool: {{ quote . }}
{{- end }}
{{- end }}

{{- define "troupe.metadata" -}}
name: {{ list (include "troupe.name" .root) .role .pool | compact | join "-" }}
namespace: {{ .root.Release.Namespace | quote }}
labels:
  {{- include "troupe.selector" . | nindent 2 }}
  app.kubernetes.io/managed-by: {{ .root.Release.Service }}
  helm.sh/chart: {{ .root.Chart.Name }}-{{ .root.Chart.Version }}
{{- end }}

{{/* Takes `root` and `key`, and gives a variable's source. */}}
{{- define "troupe.secret" -}}
secretKeyRef:
  name: {{ .root.Values.existingSecret | default (print (include "troupe.name" .root) "-access") | quote }}
  key: {{ .key }}
{{- end }}
