applications:
  - name: features
    module: ./app.ts
    args:
      allowedOrigins: ["http://127.0.0.1:9000"]
