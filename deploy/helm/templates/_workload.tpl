{{/* Takes a list of settings, from the general to the particular, and merges them. */}}
{{- define "troupe.settings" -}}
{{- $merged := dict -}}
{{- range $layer := deepCopy . -}}
  {{- range $list := list "envFrom" "volumes" "volumeMounts" -}}
    {{- $_ := set $layer $list (concat (get $merged $list | default list) (get $layer $list | default list)) -}}
  {{- end -}}
  {{- /* A variable is replaced whole: two sources would not merge into one. */ -}}
  {{- range $name := keys ($layer.env | default dict) -}}
    {{- $_ := unset ($merged.env | default dict) $name -}}
  {{- end -}}
  {{- $merged = mustMergeOverwrite $merged $layer -}}
{{- end -}}
{{- toYaml $merged -}}
{{- end }}

{{/*
A Deployment and its disruption budget. Takes `root`, `role`, `pool`, `settings`, and `own`, which has:
  container     the ports, and the probes other than those of /-/livez
  livezPort     the name of the port that answers /-/livez
  env           variables that the rest of the chart depends on
  defaultEnv    variables that the settings may replace
  secrets       variables from the Secret, with their keys
  scratch       folders to write to, by volume name
  graceSeconds  the longest that stopping takes
*/}}
{{- define "troupe.workload" -}}
{{- $selector := include "troupe.selector" . -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "troupe.metadata" . | nindent 2 }}
spec:
  replicas: {{ int .settings.replicas }}
  minReadySeconds: {{ int .settings.minReadySeconds }}
  progressDeadlineSeconds: {{ add 600 .settings.minReadySeconds .own.graceSeconds }}
  strategy:
    rollingUpdate: {{ toJson .settings.rollingUpdate }}
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
  template:
    metadata:
      labels:
        {{- merge (fromYaml $selector) .settings.podLabels | toYaml | nindent 8 }}
      annotations:
        {{- /* Variables are read once, so a changed secret needs new pods. */}}
        {{- $secrets := list }}
        {{- range $key := .own.secrets }}{{ $secrets = append $secrets (get $.root.Values $key) }}{{ end }}
        checksum/secrets: {{ toJson $secrets | sha256sum | quote }}
        {{- with .settings.podAnnotations }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
    spec:
      {{- mustMergeOverwrite (include "troupe.pod" . | fromYaml) .settings.podSpec | toYaml | nindent 6 }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "troupe.metadata" . | nindent 2 }}
spec:
  maxUnavailable: {{ .settings.maxDisrupted }}
  # Or a pod that never became ready would hold up the drain of its node.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- $selector | nindent 6 }}
{{- end }}
