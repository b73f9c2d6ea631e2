applications:
  - name: shop
    module: ./app.ts
    args: { idleSeconds: 10 } # short, so that you can watch; the default is half an hour
