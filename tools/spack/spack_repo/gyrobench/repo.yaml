repo:
  namespace: gyrobench
  api: v2.0
