# It selects the pods of every shard, so one ServiceMonitor finds them all.
apiVersion: v1
kind: Service
metadata:
  name: convaudit-metrics
spec:
  selector:
    app.kubernetes.io/name: convaudit
  ports:
  - name: metrics
    port: 8443
    targetPort: metrics
