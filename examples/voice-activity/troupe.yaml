applications:
  - name: voice
    module: ./app.ts
    args: { maxBatchSize: 32 } # 1 switches batching off
