apiVersion: v2
name: troupe
description: Troupe's controllers, agents and proxies, on an existing NATS and Redis
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.27.0-0"
