applications:
  - name: default
    module: ./every-kind.ts
  - name: keyed
    module: ./keyed.ts
    routePrefix: /keyed
  - name: palette
    module: ../../../examples/named-tensors/app.ts
    routePrefix: /palette
  - name: words
    module: ./decoupled.ts
    routePrefix: /words
