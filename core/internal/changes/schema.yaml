type: object
description: ChangeSet is several writes that are committed together or not at all, and that can be put on trial.
properties:
  apiVersion: {type: string}
  kind: {type: string}
  metadata: {type: object}
  spec:
    type: object
    description: What the set is to do. Only the durations are kept, and served.
    properties:
      confirmWithin:
        type: string
        description: Reverts the set unless it is confirmed within this time, such as 2m. From 1s to 1h.
      readyWithin:
        type: string
        description: Reverts the set unless the objects that it changes are Ready within this time. From 1s to 1h.
      fieldManager:
        type: string
        description: Who the writes are recorded as. The default is outrigger.
      namespace:
        type: string
        description: The namespace of the objects that need one and name none. The default is default.
      operations:
        type: array
        description: From 1 to 100, each on another object. They run in order, except that applies of Namespaces come first.
        items:
          type: object
          properties:
            apply:
              type: object
              description: An object, for a server-side apply.
              x-kubernetes-preserve-unknown-fields: true
            force:
              type: boolean
              description: Lets an apply take fields from other managers.
            update:
              type: object
              description: A whole object with its resourceVersion, to replace the stored one.
              x-kubernetes-preserve-unknown-fields: true
            delete:
              type: object
              description: The object to delete.
              properties:
                apiVersion: {type: string}
                kind: {type: string}
                namespace: {type: string}
                name: {type: string}
            propagationPolicy:
              type: string
              description: What a delete does with dependents. It is Background, Foreground or Orphan.
            ignoreNotFound:
              type: boolean
              description: Lets a delete find nothing.
            preconditions:
              type: object
              description: What must hold for the object, or the whole set fails.
              properties:
                uid: {type: string, description: It has this UID.}
                resourceVersion: {type: string, description: It has this resourceVersion.}
                absent: {type: boolean, description: It does not exist.}
  status:
    type: object
    description: What has come of the set.
    properties:
      phase:
        type: string
        description: DryRun, Committed, OnTrial, Confirmed, Reverted or Abandoned.
      reason:
        type: string
        description: Why a trial has ended. It is Confirmed, Ready, NotConfirmed, NotReady, Restarted or Requested.
      message:
        type: string
        description: How a trial has ended, as a sentence.
      author:
        type: string
        description: Who created the set.
      secondsLeft:
        type: integer
        description: The time from this reply to a trial's next deadline.
      awaiting:
        type: array
        description: What a trial still needs, of Ready and Confirmation.
        items: {type: string}
      results:
        type: array
        description: One for each operation. Others than the author see only those about objects that they may get.
        items:
          type: object
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            namespace: {type: string}
            name: {type: string}
            outcome:
              type: string
              description: Created, Updated, Unchanged, Deleted, or Deleting where finalizers hold the object.
            before:
              type: object
              description: In a dry run, the object as it is.
              x-kubernetes-preserve-unknown-fields: true
            after:
              type: object
              description: In a dry run, the object as it would be.
              x-kubernetes-preserve-unknown-fields: true
            withheld:
              type: string
              description: Why a dry run shows neither. It is Forbidden or TooLarge.
