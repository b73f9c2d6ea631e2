applications:
  - { name: default, module: ./studio.mjs, routePrefix: /studio }
  - { name: desk, module: ./desk.mjs, routePrefix: /desk }
