{{- define "troupe.agent" -}}
{{- $offers := list -}}
{{- if .gpus }}{{ $offers = append $offers (print "gpu=" (int .gpus)) }}{{ end -}}
{{- range $name, $amount := .offers }}{{ $offers = append $offers (print $name "=" (toJson $amount)) }}{{ end -}}
secrets: { TROUPE_NATS: natsUrl, TROUPE_REDIS: redisUrl }
env:
  # Not the machine's name: during a rollout, two agents run on one machine.
  TROUPE_NODE: { fieldRef: { fieldPath: metadata.name } }
  TROUPE_DIRECT_HOST: { fieldRef: { fieldPath: status.podIP } }
  TROUPE_DIRECT_PORTS: {{ quote .directPorts }}
  TROUPE_HEALTH_PORT: 8266
  TROUPE_HANDOVER_TIMEOUT_MS: {{ mul .handoverSeconds 1000 }}
  TROUPE_RESOURCES: {{ join "," $offers | quote }}
defaultEnv: { HF_HOME: /models/huggingface }
scratch: { models: /models, uv: /var/cache/uv }
graceSeconds: {{ add .handoverSeconds (mul .callDepth 20) 10 | quote }}
livezPort: health
container:
  ports:
    - { name: health, containerPort: 8266 }
  # /-/livez answers before NATS is reached, so with it a wrong address would replace every agent.
  # The agent touches this file for as long as it hears from NATS.
  readinessProbe:
    exec:
      command: [sh, -c, 'find "$TROUPE_STATE_DIR/agent.alive" -newermt "-15 seconds" | grep -q .']
    periodSeconds: 5
    timeoutSeconds: 5
{{- end }}

{{- $pools := 0 }}
{{- range $pool, $given := .Values.agents }}
{{- if kindIs "map" $given }}
{{- $pools = add1 $pools }}
{{- $settings := include "troupe.settings" (list $.Values.common $.Values.agentDefaults $given) | fromYaml }}
{{- if $settings.gpus }}
  {{- $_ := mustMergeOverwrite $settings (dict "resources" (dict "limits" (dict $settings.gpuResource $settings.gpus))) }}
  {{- $toleration := dict "key" $settings.gpuResource "operator" "Exists" "effect" "NoSchedule" }}
  {{- $_ := set $settings.podSpec "tolerations" (append ($settings.podSpec.tolerations | default list) $toleration) }}
{{- end }}
{{- if hasKey $settings.offers "gpu" }}
  {{- fail (printf "In the pool %s, set gpus rather than offers.gpu, so that Kubernetes gives the pod its devices." $pool) }}
{{- end }}
{{- $own := include "troupe.agent" $settings | fromYaml }}
---
{{ include "troupe.workload" (dict "root" $ "role" "agent" "pool" $pool "settings" $settings "own" $own) }}
{{- end }}
{{- end }}
{{- if not $pools }}
  {{- fail "Give agents at least one pool, such as { cpu: { replicas: 2 } }: replicas run nowhere else." }}
{{- end }}
