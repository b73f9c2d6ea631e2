{{/* These take what "troupe.workload" does. */}}
{{- define "troupe.pod" -}}
{{- $scratch := merge (dict "state" "/var/lib/troupe" "tmp" "/tmp" "home" "/home/node") (.own.scratch | default dict) -}}
{{- range $name, $path := deepCopy $scratch -}}
  {{- range $.settings.volumeMounts -}}
    {{- if eq (clean .mountPath) $path }}{{ $_ := unset $scratch $name }}{{ end -}}
  {{- end -}}
{{- end -}}
# A Service named "troupe" would set TROUPE_PORT to a URL.
enableServiceLinks: false
automountServiceAccountToken: false
# The pause container becomes process 1, and reaps what a killed replica leaves behind.
shareProcessNamespace: true
terminationGracePeriodSeconds: {{ .own.graceSeconds }}
securityContext:
  runAsNonRoot: true
  # The image's user "node". Kubernetes cannot tell from a name that it is not root.
  runAsUser: 1000
  runAsGroup: 1000
  fsGroup: 1000
  fsGroupChangePolicy: OnRootMismatch
  seccompProfile: { type: RuntimeDefault }
topologySpreadConstraints:
  - topologyKey: kubernetes.io/hostname
    maxSkew: 1
    whenUnsatisfiable: ScheduleAnyway
    # Pods that a rollout is about to stop do not count.
    matchLabelKeys: [pod-template-hash]
    labelSelector:
      matchLabels:
        {{- include "troupe.selector" . | nindent 8 }}
containers:
  - name: {{ .role }}
    image: {{ .settings.image | default .root.Values.image | required "Set image to one that you built from Troupe's Dockerfile: see docs/kubernetes.md." | quote }}
    # Anyone may write to an emptyDir, so Troupe would keep no start-up caches directly in one.
    args: [sh, -c, 'mkdir -p -m 700 "$TMPDIR" && exec troupe {{ .role }}']
    env:
      {{- include "troupe.env" . | nindent 6 }}
    {{- with .settings.envFrom }}
    envFrom: {{ toJson . }}
    {{- end }}
    resources: {{ toJson .settings.resources }}
    securityContext: {{ toJson .settings.securityContext }}
    startupProbe:
      httpGet: { path: /-/livez, port: {{ .own.livezPort }} }
      periodSeconds: 1
      timeoutSeconds: 5
      failureThreshold: 120
    # Patient, since a restart cuts every call that the pod is serving.
    livenessProbe:
      httpGet: { path: /-/livez, port: {{ .own.livezPort }} }
      periodSeconds: 10
      timeoutSeconds: 5
      failureThreshold: 6
    {{- toYaml .own.container | nindent 4 }}
    volumeMounts:
      {{- range $name, $path := $scratch }}
      - { name: troupe-{{ $name }}, mountPath: {{ $path }} }
      {{- end }}
      {{- range .settings.volumeMounts }}
      - {{ toJson . }}
      {{- end }}
volumes:
  {{- range $name, $_ := $scratch }}
  - { name: troupe-{{ $name }}, emptyDir: {} }
  {{- end }}
  {{- range .settings.volumes }}
  - {{ toJson . }}
  {{- end }}
{{- end }}

{{- define "troupe.env" -}}
{{- $env := merge (dict "TROUPE_CLUSTER" (include "troupe.cluster" .root) "TROUPE_STATE_DIR" "/var/lib/troupe") .own.env -}}
{{- range $name, $key := .own.secrets -}}
  {{- $_ := set $env $name (include "troupe.secret" (dict "root" $.root "key" $key) | fromYaml) -}}
{{- end -}}
{{- range $name, $value := .settings.env -}}
  {{- if hasKey $env $name -}}
    {{- fail (printf "Take %s out of the %s's env: the chart sets it. See values.yaml for what can be changed." $name $.role) -}}
  {{- end -}}
  {{- $_ := set $env $name $value -}}
{{- end -}}
{{- range $name, $value := merge (dict "HOME" "/home/node" "TMPDIR" "/tmp/troupe") .own.defaultEnv -}}
  {{- if not (hasKey $env $name) }}{{ $_ := set $env $name $value }}{{ end -}}
{{- end -}}
{{- range $name, $value := $env }}
- name: {{ quote $name }}
  {{- if kindIs "map" $value }}
  valueFrom: {{ toJson $value }}
  {{- else }}
  {{- /* As JSON, a million is not written 1e+06. */}}
  value: {{ kindIs "string" $value | ternary $value (toJson $value) | toJson }}
  {{- end }}
{{- end }}
{{- end }}
