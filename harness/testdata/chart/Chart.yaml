# The tests copy this chart, and give it a version and the queue operator's CRD. Version 2 is the upgrade.
apiVersion: v2
name: queue
version: 1.0.0
