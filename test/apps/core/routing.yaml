applications:
  - name: site
    module: ./hono.ts
    routePrefix: /bar
  - name: nested
    module: ./greeter.ts
    routePrefix: /bar/greet
    args: { greeting: Welcome }
