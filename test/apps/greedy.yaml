applications:
  - name: default
    module: ./greedy-target.mjs
  - name: busy
    module: ./greedy-target.mjs
    routePrefix: /busy
    deployments:
      # One call blocks it for a whole test, which takes minutes on a busy machine.
      - name: Target
        requestTimeoutMs: 240000
