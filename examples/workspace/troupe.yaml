# yaml-language-server: $schema=./node_modules/troupe-serve/dist/assets/troupe.schema.json
applications:
  - name: notes
    module: ./apps/api/app.ts
    routePrefix: /notes
    deployments:
      - name: Notes
        # Each agent looks these up when it starts a replica. The release holds only their names.
        env:
          PASSWORD: { fromEnv: NOTES_PASSWORD }
          SIGNING_KEY: { fromEnv: NOTES_SIGNING_KEY }
