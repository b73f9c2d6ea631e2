# A whole cluster on one Docker engine. See docs/compose.md.

x-health: &health
  interval: 3s
  timeout: 5s
  retries: 5
  start_period: 60s

x-environment: &environment
  TROUPE_NATS: nats://nats:4222
  TROUPE_REDIS: redis://redis:6379
  TROUPE_LOG_LEVEL: ${TROUPE_LOG_LEVEL:-info}

x-troupe: &troupe
  build:
    context: .
    args:
      # Left to the Dockerfile unless it is set.
      - TROUPE_NODE_IMAGE
  environment: *environment
  # Reaps the processes that a killed replica leaves behind.
  init: true
  restart: unless-stopped
  # The proxy waits up to 60 s for its requests.
  stop_grace_period: 90s
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

# Compose stops services against the order of depends_on: the proxy drains while the agents still
# serve, and the agents while the controller still listens.
services:
  nats:
    image: nats:2.12.15-alpine
    command: [nats-server, --http_port, "8222"]
    restart: unless-stopped
    healthcheck:
      <<: *health
      # "-Y off": Docker may put an http_proxy in every container, and BusyBox ignores no_proxy.
      test: [CMD, wget, -Y, "off", -q, -O, /dev/null, "http://127.0.0.1:8222/healthz"]

  redis:
    image: redis:7.4.11-alpine
    # Every write is on disk before its reply, which is what makes actor state durable.
    command: [redis-server, --appendonly, "yes", --appendfsync, always]
    restart: unless-stopped
    volumes:
      - redis:/data
    healthcheck:
      <<: *health
      test: [CMD-SHELL, "redis-cli ping | grep -q PONG"]

  controller:
    <<: *troupe
    command:
      [troupe, controller, --admin-host, 0.0.0.0, --initial, "/app/${TROUPE_APP_FILE:-app.ts}"]
    ports:
      - 127.0.0.1:${TROUPE_ADMIN_PORT:-8265}:8265
    volumes:
      # Only the controller sees this folder. Agents get it as a release, through Redis.
      - type: bind
        source: ${TROUPE_APP_DIR:-./examples/reviews}
        target: /app
        read_only: true
      # Keeps the admin token.
      - controller:/var/lib/troupe
    depends_on:
      nats: { condition: service_healthy }
      redis: { condition: service_healthy }
    healthcheck:
      <<: *health
      test:
        [
          CMD,
          node,
          -e,
          "fetch('http://127.0.0.1:8265/-/healthz').then((r) => process.exit(r.ok ? 0 : 1))",
        ]

  agent:
    <<: *troupe
    # 30 s for replacements to start elsewhere, and then 60 s, which is a call's default deadline.
    command: [troupe, agent, --handover-timeout-ms, "90000"]
    # After the handover, callers drain before their callees for up to 20 s each: four deep here.
    stop_grace_period: 180s
    # Secrets, for `fromEnv`. Only agents get them.
    env_file:
      - path: ${TROUPE_ENV_FILE:-./troupe.env}
        required: false
    environment:
      <<: *environment
      HF_HOME: /models/huggingface
    volumes:
      # Both outlive the container, so that a new agent downloads nothing again.
      - models:/models
      - packages:/home/node/.npm
    depends_on:
      controller: { condition: service_healthy }
    healthcheck:
      <<: *health
      # The agent touches this file for as long as it hears from NATS.
      test: [CMD-SHELL, "find /var/lib/troupe/agent.alive -newermt '-15 seconds' | grep -q ."]

  proxy:
    <<: *troupe
    command: [troupe, proxy, --host, 0.0.0.0, --grpc-port, "50051"]
    ports:
      - 127.0.0.1:${TROUPE_PORT:-8000}:8000
      - 127.0.0.1:${TROUPE_GRPC_PORT:-50051}:50051
    depends_on:
      agent: { condition: service_healthy }
    healthcheck:
      <<: *health
      # Healthy once an application is ready: its packages install, then it has 10 minutes to load.
      start_period: 15m
      test:
        [
          CMD,
          node,
          -e,
          "fetch('http://127.0.0.1:8000/-/healthz').then((r) => process.exit(r.ok ? 0 : 1))",
        ]

  prometheus:
    image: prom/prometheus:v3.5.5
    restart: unless-stopped
    ports:
      - 127.0.0.1:${PROMETHEUS_PORT:-9090}:9090
    volumes:
      - ./deploy/prometheus.yml:/etc/prometheus/prometheus.yml:ro
      - ./deploy/alerts.yml:/etc/prometheus/alerts.yml:ro
      - prometheus:/prometheus
    healthcheck:
      <<: *health
      test: [CMD, wget, -Y, "off", -q, -O, /dev/null, "http://127.0.0.1:9090/-/ready"]

volumes:
  redis:
  controller:
  models:
  packages:
  prometheus:
