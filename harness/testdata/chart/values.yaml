habit: steady
# imageOfV2 is the queue's image from version 2 on. A null is sent as it is.
imageOfV2: null
brokers: 3
selector: queue-operator
extras: false
notes: {motto: first-in-first-out}
