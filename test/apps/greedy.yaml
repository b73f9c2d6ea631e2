applications:
  - name: default
    module: ./greedy-target.mjs
  - name: busy
    module: ./greedy-target.mjs
    routePrefix: /busy
