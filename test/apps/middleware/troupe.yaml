applications:
  - name: guarded
    module: ./guarded.mjs
    routePrefix: /app
  - name: actor
    module: ./guarded.mjs
    routePrefix: /actor
    args: { keyed: actor }
  - name: multiplex
    module: ./guarded.mjs
    routePrefix: /multiplex
    args: { keyed: multiplex }
