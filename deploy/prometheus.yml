global:
  scrape_interval: 5s
  evaluation_interval: 5s

rule_files:
  - alerts.yml

scrape_configs:
  # The controller's /metrics covers the whole cluster, so there are no replicas to discover.
  # With several controllers, list them all: only the one that leads reports the cluster's series.
  - job_name: troupe
    static_configs:
      - targets: ["controller:8265"]
