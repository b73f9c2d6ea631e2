# yaml-language-server: $schema=./node_modules/troupe-serve/dist/assets/troupe.schema.json
applications:
  - name: default
    module: ./app.ts
    deployments:
      - name: Model
        replicas: 2
