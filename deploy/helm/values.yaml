# See docs/kubernetes.md.

# Required. Built from Troupe's Dockerfile, or on top of that.
image: ""

# Either give these three, and the chart keeps them in a Secret...
natsUrl: ""
redisUrl: ""
adminToken: ""
# ...or name a Secret of yours that has them as its keys.
existingSecret: ""

# Separates clusters that share NATS or Redis. The default is <namespace>-<release>.
# What is deployed and all actor state are stored under this name.
cluster: ""

# For every pod. `controller`, `proxy`, `agentDefaults` and each pool take these too, and `image`.
# Their maps are merged over these, and their envFrom, volumes and volumeMounts are added.
common:
  # Each value is text, or what Kubernetes takes as `valueFrom`. Every flag has a TROUPE_ variable.
  env: {}
  envFrom: []
  volumes: []
  volumeMounts: []
  resources:
    requests: { cpu: 250m, memory: 256Mi }
  podLabels: {}
  podAnnotations: {}
  # Merged over the pod's spec: nodeSelector, tolerations, imagePullSecrets, serviceAccountName...
  podSpec: {}
  securityContext:
    allowPrivilegeEscalation: false
    readOnlyRootFilesystem: true
    capabilities: { drop: [ALL] }
  # A new pod is ready before an old one stops.
  rollingUpdate: { maxSurge: 1, maxUnavailable: 0 }
  minReadySeconds: 5
  # How many pods may be evicted at once.
  maxDisrupted: 1

controller:
  # One leads, and one stands by.
  replicas: 2

proxy:
  replicas: 2
  grpc: false
  # How long a stopping proxy serves on, while Services and load balancers forget it.
  drainDelaySeconds: 10
  # How long it then waits for its requests.
  drainTimeoutSeconds: 60
  service:
    type: ClusterIP
    annotations: {}

# Pools of agents, by name. Set `default: null` to be rid of this one.
agents:
  default: {}

# What a pool has unless it says otherwise.
agentDefaults:
  replicas: 2
  resources:
    requests: { cpu: "1", memory: 1Gi }
  # Devices for each pod: asked of Kubernetes as `gpuResource`, and offered to deployments as `gpu`.
  gpus: 0
  gpuResource: nvidia.com/gpu
  # Whatever else each pod offers to deployments' `resources`, such as { memory: 64 }.
  offers: {}
  # One port for each replica, on the pod's address.
  directPorts: 7000-7999
  # How long a stopping agent's replicas may take to start elsewhere and to finish their calls.
  handoverSeconds: 120
  # The longest chain of deployments that call each other. Each gets 20 s after the handover.
  callDepth: 4

# Needs the Prometheus Operator.
serviceMonitor:
  enabled: false
  interval: 15s
  labels: {}
