openapi: 3.0.3
info:
  title: dlock admin API
  version: "1"
  description: |
    Every route under /api needs a token, or the cookie that POST /session sets. A viewer may only GET,
    and a locker may use only the routes tagged "leases".
    Any route may answer with an RFC 9457 problem:
    401 or 403 for the token, 400, 413 or 422 for its input, and 503 while a store is down.
    A parameter if_FIELD has a change refused with a 409 unless the record still has that value.
    Later releases may add fields, routes and values. With the shop off, the routes tagged "shop" are absent.
    Those tagged "demo" need the shop and --demo.
  license: {name: MIT}
security: [{token: []}]

paths:
  /ping:
    get:
      operationId: ping
      tags: [monitoring]
      summary: Answer while the process runs
      security: []
      responses:
        "200": {description: It runs, content: {application/json: {schema: {$ref: "#/components/schemas/Pong"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /healthz:
    get:
      operationId: getHealth
      tags: [monitoring]
      summary: Answer while the process runs
      security: []
      responses:
        "200": {description: It runs, content: {application/json: {schema: {$ref: "#/components/schemas/Health"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /readyz:
    get:
      operationId: getReadiness
      tags: [monitoring]
      summary: Check the database and the stores
      security: []
      responses:
        "200": {description: All work, content: {application/json: {schema: {$ref: "#/components/schemas/Health"}}}}
        "503": {description: One does not, content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /metrics:
    get:
      operationId: getMetrics
      tags: [monitoring]
      summary: Read the metrics for Prometheus
      security: []
      responses:
        "200": {description: The metrics, content: {text/plain: {schema: {type: string}}}}
        default: {$ref: "#/components/responses/Problem"}
  /session:
    get:
      operationId: getSession
      tags: [access]
      summary: Show whose cookie this is
      security: []
      responses:
        "200": {description: The actor if there is one, content: {application/json: {schema: {$ref: "#/components/schemas/Session"}}}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: signIn
      tags: [access]
      summary: Exchange a token or a link for a cookie
      security: []
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/SignIn"}}}}
      responses:
        "200": {description: The actor, content: {application/json: {schema: {$ref: "#/components/schemas/Session"}}}}
        "401": {description: The token is wrong or the link is spent, content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: signOut
      tags: [access]
      summary: End the session of this cookie
      security: []
      responses:
        "204": {description: It no longer works}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/locks:
    get:
      operationId: listLocks
      tags: [locks]
      summary: List the locks in use by any application
      parameters:
        - {name: prefix, in: query, schema: {type: string}}
        - {$ref: "#/components/parameters/After"}
        - {$ref: "#/components/parameters/Limit"}
      responses:
        "200": {description: A page in the order of the keys, content: {application/json: {schema: {$ref: "#/components/schemas/LockPage"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/locks/inspect:
    parameters: [{$ref: "#/components/parameters/Key"}]
    get:
      operationId: inspectLock
      tags: [locks]
      summary: Show who holds a lock and who waits
      responses:
        "200": {description: "The lock, even if it is idle", content: {application/json: {schema: {$ref: "#/components/schemas/Lock"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/locks/revoke:
    parameters: [{$ref: "#/components/parameters/Key"}]
    post:
      operationId: revokeLock
      tags: [locks]
      summary: Take a lock from one holder
      parameters:
        - {name: claim, in: query, required: true, description: The id of the holder, schema: {type: string}}
      responses:
        "204": {description: It is revoked}
        "409": {description: The claim is not a holder, content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/leases:
    post:
      operationId: acquireLease
      tags: [leases]
      summary: Take a lock, at once or in order of arrival
      parameters:
        - {name: Idempotency-Key, in: header, description: A repeat within ten minutes gets the same ticket, schema: {type: string, maxLength: 255}}
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/LeaseInput"}}}}
      responses:
        "201": {description: The lock is held, content: {application/json: {schema: {$ref: "#/components/schemas/Lease"}}}}
        "409": {description: "It is busy, or in use as another kind of lock, or the first request with this key still waits", content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}}
        "410": {description: The ticket of the first request with this key has ended, content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}}
        "429": {description: It is busy and too many requests wait on this instance, content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}}
        "501": {description: The store has no such locks, content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/leases/renew:
    post:
      operationId: renewLease
      tags: [leases]
      summary: Make a ticket last for its TTL again
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Ticket"}}}}
      responses:
        "200": {description: It is extended, content: {application/json: {schema: {$ref: "#/components/schemas/Term"}}}}
        "410": {description: It is lost or revoked, content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/leases/release:
    post:
      operationId: releaseLease
      tags: [leases]
      summary: End a ticket
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Ticket"}}}}
      responses:
        "204": {description: "It holds nothing, whether or not it still did"}
        "409": {description: A program has resumed it and is still working, content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/snapshot:
    get:
      operationId: getSummary
      tags: [locks]
      summary: Sum up the snapshot of the store that all callers share
      responses:
        "200": {description: Its totals and leaders, content: {application/json: {schema: {$ref: "#/components/schemas/Summary"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/snapshot/locks:
    get:
      operationId: searchLocks
      tags: [locks]
      summary: Search and rank the locks of the snapshot
      parameters:
        - {name: search, in: query, description: "Part of a key, or of a holder's or a waiter's identity or name=value label, in any case", schema: {type: string}}
        - {name: order, in: query, schema: {type: string, enum: [age, waiters, key], default: age}}
        - {name: offset, in: query, schema: {type: integer, minimum: 0, default: 0}}
        - {$ref: "#/components/parameters/Limit"}
      responses:
        "200": {description: Locks with their first holder and waiter, content: {application/json: {schema: {$ref: "#/components/schemas/Matches"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/snapshot/lock:
    parameters: [{$ref: "#/components/parameters/Key"}]
    get:
      operationId: getLockDetail
      tags: [locks]
      summary: Show one lock as of a reading that its watchers share
      responses:
        "200": {description: The lock with up to 200 holders and 200 waiters, content: {application/json: {schema: {$ref: "#/components/schemas/LockDetail"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/snapshot/graph:
    get:
      operationId: getGraph
      tags: [locks]
      summary: Show who waits for whom in the snapshot
      responses:
        "200": {description: Up to 30 contended locks with the deadlocked first, content: {application/json: {schema: {$ref: "#/components/schemas/Graph"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/doctor:
    get:
      operationId: getDiagnosis
      tags: [locks]
      summary: Check the lock store
      responses:
        "200": {description: The latest findings, content: {application/json: {schema: {$ref: "#/components/schemas/Diagnosis"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/instance:
    get:
      operationId: getInstance
      tags: [monitoring]
      summary: Describe the instance that answers
      responses:
        "200": {description: It and its own calls of the last five minutes, content: {application/json: {schema: {$ref: "#/components/schemas/Instance"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/me:
    get:
      operationId: getActor
      tags: [access]
      summary: Show whose token this is
      responses:
        "200": {description: Its name and role, content: {application/json: {schema: {$ref: "#/components/schemas/Actor"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/tokens:
    get:
      operationId: listTokens
      tags: [access]
      summary: List the tokens
      parameters:
        - {$ref: "#/components/parameters/After"}
        - {$ref: "#/components/parameters/Limit"}
      responses:
        "200": {description: A page in the order of the names, content: {application/json: {schema: {$ref: "#/components/schemas/TokenPage"}}}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: createToken
      tags: [access]
      summary: Make a token
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/TokenInput"}}}}
      responses:
        "201": {description: The token with its secret, content: {application/json: {schema: {$ref: "#/components/schemas/NewToken"}}}}
        "409": {description: The name is taken, content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/tokens/{name}:
    parameters: [{$ref: "#/components/parameters/Name"}, {$ref: "#/components/parameters/IfCreatedAt"}]
    delete:
      operationId: removeToken
      tags: [access]
      summary: End a token
      responses:
        "204": {description: It no longer works}
        "409": {description: It has changed or is the last operator's, content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}}
        "404": {description: There is no such record, content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/tokens/{name}/reset:
    parameters: [{$ref: "#/components/parameters/Name"}, {$ref: "#/components/parameters/IfCreatedAt"}]
    post:
      operationId: resetToken
      tags: [access]
      summary: Give a token a new secret
      responses:
        "200": {description: The token with its secret, content: {application/json: {schema: {$ref: "#/components/schemas/NewToken"}}}}
        "409": {description: It has changed, content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}}
        "404": {description: There is no such record, content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/audit:
    get:
      operationId: listAudit
      tags: [access]
      summary: List the changes that have been made
      parameters:
        - {$ref: "#/components/parameters/After"}
        - {$ref: "#/components/parameters/Limit"}
      responses:
        "200": {description: A page with the newest first, content: {application/json: {schema: {$ref: "#/components/schemas/AuditPage"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/products:
    get:
      operationId: listProducts
      tags: [shop]
      summary: List the products
      parameters:
        - {name: search, in: query, description: "Part of a SKU or a name, in any case", schema: {type: string}}
        - {$ref: "#/components/parameters/After"}
        - {$ref: "#/components/parameters/Limit"}
      responses:
        "200": {description: A page in the order of the SKUs, content: {application/json: {schema: {$ref: "#/components/schemas/ProductPage"}}}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: createProduct
      tags: [shop]
      summary: Create a product but replace none
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Product"}}}}
      responses:
        "201": {description: The product, content: {application/json: {schema: {$ref: "#/components/schemas/Product"}}}}
        "409": {description: The SKU is taken or its lock stayed busy, content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/products/{sku}:
    parameters: [{$ref: "#/components/parameters/SKU"}]
    get:
      operationId: getProduct
      tags: [shop]
      summary: Read a product
      responses:
        "200":
          description: The product
          headers: {Cache-Status: {description: Present if its name came from the cache, schema: {type: string}}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Product"}}}
        "404": {description: There is no such record, content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}}
        default: {$ref: "#/components/responses/Problem"}
    put:
      operationId: putProduct
      tags: [shop]
      summary: Create or replace a product
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/ProductInput"}}}}
      responses:
        "200": {description: The product, content: {application/json: {schema: {$ref: "#/components/schemas/Product"}}}}
        "409": {description: Its lock stayed busy, content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      operationId: adjustProduct
      tags: [shop]
      summary: Rename a product or add to its stock
      parameters:
        - {name: Idempotency-Key, in: header, description: Makes it safe to send the adjustment again, schema: {type: string}}
        - {$ref: "#/components/parameters/IfName"}
        - {$ref: "#/components/parameters/IfStock"}
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/Adjustment"}}}}
      responses:
        "200": {description: The product, content: {application/json: {schema: {$ref: "#/components/schemas/Product"}}}}
        "404": {description: There is no such record, content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}}
        "409": {description: Its lock stayed busy, content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}}
        default: {$ref: "#/components/responses/Problem"}
    delete:
      operationId: deleteProduct
      tags: [shop]
      summary: Delete a product
      parameters:
        - {$ref: "#/components/parameters/IfName"}
        - {$ref: "#/components/parameters/IfStock"}
      responses:
        "204": {description: It is deleted}
        "404": {description: There is no such record, content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}}
        "409": {description: It is in an open order or its lock stayed busy, content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/orders:
    get:
      operationId: listOrders
      tags: [shop]
      summary: List the settled orders
      parameters:
        - {name: status, in: query, schema: {type: string, enum: [created, paid, shipped, cancelled, rejected]}}
        - {$ref: "#/components/parameters/After"}
        - {$ref: "#/components/parameters/Limit"}
      responses:
        "200": {description: A page with the newest first, content: {application/json: {schema: {$ref: "#/components/schemas/OrderPage"}}}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: placeOrder
      tags: [shop]
      summary: Order all of some items, or none
      parameters:
        - {name: Idempotency-Key, in: header, description: Makes it safe to send the order again, schema: {type: string}}
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/OrderInput"}}}}
      responses:
        "201":
          description: It has its stock
          headers: {Location: {$ref: "#/components/headers/Location"}, Idempotent-Replayed: {$ref: "#/components/headers/Replayed"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}
        "202":
          description: It was queued; poll its Location
          headers: {Location: {$ref: "#/components/headers/Location"}, Idempotent-Replayed: {$ref: "#/components/headers/Replayed"}}
          content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}
        "409": {description: There is too little stock or too much contention, content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}}
        "429": {description: Orders come too fast, content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}}
        "503": {description: The queue is full or a store is down, content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/orders/{id}:
    parameters: [{$ref: "#/components/parameters/ID"}]
    get:
      operationId: getOrder
      tags: [shop]
      summary: Read an order, even from the queue
      responses:
        "200": {description: The order, content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}}
        "404": {description: There is no such record, content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/orders/{id}/pay:
    parameters: [{$ref: "#/components/parameters/ID"}, {$ref: "#/components/parameters/IfStatus"}]
    post:
      operationId: payOrder
      tags: [shop]
      summary: Mark a created order as paid
      responses:
        "200": {description: It has that status now or had it already, content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}}
        "404": {description: There is no such record, content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}}
        "409": {description: Its status does not allow that, content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/orders/{id}/ship:
    parameters: [{$ref: "#/components/parameters/ID"}, {$ref: "#/components/parameters/IfStatus"}]
    post:
      operationId: shipOrder
      tags: [shop]
      summary: Mark a paid order as shipped
      responses:
        "200": {description: It has that status now or had it already, content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}}
        "404": {description: There is no such record, content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}}
        "409": {description: Its status does not allow that, content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/orders/{id}/cancel:
    parameters: [{$ref: "#/components/parameters/ID"}, {$ref: "#/components/parameters/IfStatus"}]
    post:
      operationId: cancelOrder
      tags: [shop]
      summary: Cancel a created or paid order and return its stock
      responses:
        "200": {description: It has that status now or had it already, content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}}
        "404": {description: There is no such record, content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}}
        "409": {description: Its status does not allow that, content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/queue:
    get:
      operationId: getQueue
      tags: [shop]
      summary: Show the queue and its dead letters
      responses:
        "200": {description: The queue, content: {application/json: {schema: {$ref: "#/components/schemas/Queue"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/queue/dead-letters/{id}:
    parameters: [{$ref: "#/components/parameters/ID"}]
    delete:
      operationId: discardDeadLetter
      tags: [shop]
      summary: Give a dead letter up
      responses:
        "204": {description: It is gone}
        "404": {description: There is no such record, content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/queue/dead-letters/{id}/retry:
    parameters: [{$ref: "#/components/parameters/ID"}]
    post:
      operationId: retryDeadLetter
      tags: [shop]
      summary: Queue a dead letter again
      responses:
        "204": {description: It is queued}
        "404": {description: There is no such record, content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/jobs:
    get:
      operationId: listJobs
      tags: [shop]
      summary: List the jobs
      responses:
        "200": {description: All of them, content: {application/json: {schema: {$ref: "#/components/schemas/JobPage"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/jobs/{name}/runs:
    parameters: [{$ref: "#/components/parameters/Name"}]
    get:
      operationId: listRuns
      tags: [shop]
      summary: List the runs of a job
      parameters:
        - {$ref: "#/components/parameters/After"}
        - {$ref: "#/components/parameters/Limit"}
      responses:
        "200": {description: A page with the newest first, content: {application/json: {schema: {$ref: "#/components/schemas/RunPage"}}}}
        "404": {description: There is no such record, content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}}
        default: {$ref: "#/components/responses/Problem"}
    post:
      operationId: startJob
      tags: [shop]
      summary: Start a job now
      responses:
        "202": {description: It is running, content: {application/json: {schema: {$ref: "#/components/schemas/Run"}}}}
        "404": {description: There is no such record, content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}}
        "409": {description: It is running already, content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/settings:
    get:
      operationId: getSettings
      tags: [shop]
      summary: Read the settings
      responses:
        "200": {description: The settings, content: {application/json: {schema: {$ref: "#/components/schemas/Settings"}}}}
        "409": {description: Their lock stayed busy, content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}}
        default: {$ref: "#/components/responses/Problem"}
    patch:
      operationId: patchSettings
      tags: [shop]
      summary: Change the settings that are named
      parameters:
        - {name: if_unpaid_order_minutes, in: query, schema: {type: integer}}
        - {name: if_history_days, in: query, schema: {type: integer}}
        - {name: if_audit_days, in: query, schema: {type: integer}}
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/SettingsInput"}}}}
      responses:
        "200": {description: All the settings, content: {application/json: {schema: {$ref: "#/components/schemas/Settings"}}}}
        "409": {description: Their lock stayed busy, content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}}
        default: {$ref: "#/components/responses/Problem"}
  /api/v1/demo/sales:
    post:
      operationId: runSale
      tags: [demo]
      summary: Send buyers at a scratch product and wait for the result
      parameters:
        - {name: Idempotency-Key, in: header, description: A repeat within ten minutes gets the same result, schema: {type: string}}
      requestBody: {required: true, content: {application/json: {schema: {$ref: "#/components/schemas/SalePlan"}}}}
      responses:
        "200": {description: The result, content: {application/json: {schema: {$ref: "#/components/schemas/Sale"}}}}
        "409": {description: Another sale is running, content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}}
        default: {$ref: "#/components/responses/Problem"}

components:
  securitySchemes:
    token: {type: http, scheme: bearer}

  parameters:
    After: {name: after, in: query, description: The previous page's next, schema: {type: string}}
    Limit: {name: limit, in: query, schema: {type: integer, minimum: 1, maximum: 1000, default: 100}}
    Key: {name: key, in: query, required: true, description: "The key of the lock, without the backend's prefix", schema: {type: string}}
    SKU: {name: sku, in: path, required: true, schema: {$ref: "#/components/schemas/SKU"}}
    ID: {name: id, in: path, required: true, schema: {type: string}}
    Name: {name: name, in: path, required: true, schema: {type: string}}
    IfStatus: {name: if_status, in: query, schema: {type: string}}
    IfName: {name: if_name, in: query, schema: {type: string}}
    IfStock: {name: if_stock, in: query, schema: {type: integer}}
    IfCreatedAt: {name: if_created_at, in: query, description: Exactly as the token's list gave it, schema: {type: string}}

  headers:
    Location: {required: true, description: The path of the order, schema: {type: string}}
    Replayed: {description: Present if an earlier request placed the order, schema: {type: string, enum: ["true"]}}

  responses:
    Problem:
      description: The request was refused or failed
      headers: {Retry-After: {description: Seconds until it is worth trying again, schema: {type: integer}}}
      content: {application/problem+json: {schema: {$ref: "#/components/schemas/Problem"}}}

  schemas:
    SKU: {type: string, minLength: 1, maxLength: 64, description: Case-sensitive and with no space at either end}
    Role: {type: string, enum: [viewer, operator, locker]}
    Prefixes:
      type: array
      description: A locker may lock only the keys that start with one of these. With none, it may lock any
      maxItems: 32
      items: {type: string, minLength: 1, maxLength: 256}
    Problem:
      type: object
      required: [type, title, status]
      properties:
        type: {type: string}
        title: {type: string}
        status: {type: integer}
        detail: {type: string}
        code: {type: string, description: "Names the wording, for a translation"}
        values: {type: object, additionalProperties: {type: string}, description: What goes into that wording}
        field: {type: string, description: "The part of the request at fault, such as items[1].sku"}
    Message:
      type: object
      description: The text beside it, for a translation. It is absent if that is in no form that this release knows
      properties:
        code: {type: string, description: "Names the wording, for a translation"}
        values: {type: object, additionalProperties: {type: string}, description: What goes into that wording}
    Pong:
      type: object
      required: [message]
      properties:
        message: {type: string}
    Health:
      type: object
      required: [status]
      properties:
        status: {type: string}
    Key:
      type: object
      required: [key]
      properties:
        key: {type: string}
        key_base64: {type: string, format: byte, description: Present if the key is not UTF-8}
    Claim:
      type: object
      required: [mode, age_ms, time_left_ms, foreign, revoked, deadlocked]
      properties:
        id: {type: string}
        identity: {type: string}
        labels: {type: object, additionalProperties: {type: string}}
        mode: {type: string, enum: [exclusive, shared, counted]}
        limit: {type: integer}
        token: {type: integer, format: int64}
        since: {type: string, format: date-time}
        age_ms: {type: integer, format: int64, nullable: true}
        time_left_ms: {type: integer, format: int64, nullable: true}
        ticket: {type: boolean, description: Present if a ticket holds it and not a process}
        foreign: {type: boolean}
        revoked: {type: boolean}
        deadlocked: {type: boolean}
        holds: {type: array, items: {$ref: "#/components/schemas/Key"}}
    Lock:
      type: object
      required: [key, holders, waiters]
      properties:
        key: {type: string}
        key_base64: {type: string, format: byte, description: Present if the key is not UTF-8}
        holders: {type: array, items: {$ref: "#/components/schemas/Claim"}}
        waiters: {type: array, items: {$ref: "#/components/schemas/Claim"}}
        error: {type: string, description: Why its claims could not be read}
    LockPage:
      type: object
      required: [locks]
      properties:
        locks: {type: array, items: {$ref: "#/components/schemas/Lock"}}
        next: {type: string, description: Absent on the last page}
    LeaseInput:
      type: object
      required: [key, ttl_ms]
      properties:
        key: {type: string, minLength: 1, description: At most 1 KiB}
        ttl_ms: {type: integer, minimum: 100, description: By default at most an hour}
        mode: {type: string, enum: [exclusive, shared, counted], description: "The default is exclusive, or counted if there is a limit"}
        limit: {type: integer, minimum: 1, maximum: 1000000, description: How many may hold a counted lock}
        wait_ms: {type: integer, minimum: 0, default: 0, description: By default at most five minutes}
        identity: {type: string, description: "Shown to operators, in at most 1 KiB. The default is the token's name"}
        labels: {type: object, additionalProperties: {type: string}, description: At most 4 KiB in all}
    Lease:
      type: object
      required: [ticket, token, ttl_ms]
      properties:
        ticket: {type: string, description: "A secret, to keep out of URLs and logs"}
        token: {type: integer, format: int64, description: The fencing token}
        ttl_ms: {type: integer, description: Count it from before the request was sent}
    Ticket:
      type: object
      required: [ticket]
      properties:
        ticket: {type: string}
    Term:
      type: object
      required: [ttl_ms]
      properties:
        ttl_ms: {type: integer, description: Count it from before the request was sent}
    LockRow:
      type: object
      required: [key, holders, waiters, holder_count, waiter_count, deadlocked]
      properties:
        key: {type: string}
        key_base64: {type: string, format: byte, description: Present if the key is not UTF-8}
        holders: {type: array, items: {$ref: "#/components/schemas/Claim"}}
        waiters: {type: array, items: {$ref: "#/components/schemas/Claim"}}
        error: {type: string, description: Why its claims could not be read}
        holder_count: {type: integer}
        waiter_count: {type: integer}
        deadlocked: {type: boolean}
    Totals:
      type: object
      required: [at, locks, waiters, contended, deadlocked]
      properties:
        at: {type: string, format: date-time}
        locks: {type: integer}
        waiters: {type: integer}
        contended: {type: integer, description: Locks that have waiters}
        deadlocked: {type: integer, description: Locks in a cycle}
    Summary:
      type: object
      required: [at, partial, history, oldest, busiest]
      properties:
        at: {type: string, format: date-time}
        partial: {type: boolean, description: The store has more locks than a snapshot takes}
        history: {type: array, items: {$ref: "#/components/schemas/Totals"}}
        oldest: {type: array, items: {$ref: "#/components/schemas/LockRow"}}
        busiest: {type: array, items: {$ref: "#/components/schemas/LockRow"}}
    Matches:
      type: object
      required: [at, total, locks]
      properties:
        at: {type: string, format: date-time}
        total: {type: integer}
        locks: {type: array, items: {$ref: "#/components/schemas/LockRow"}}
    LockDetail:
      type: object
      required: [at, lock]
      properties:
        at: {type: string, format: date-time}
        lock: {$ref: "#/components/schemas/LockRow"}
    GraphNode:
      type: object
      required: [id, deadlocked]
      properties:
        id: {type: string}
        lock: {$ref: "#/components/schemas/Key"}
        identity: {type: string, description: Of calls; a node without a lock is calls}
        foreign: {type: boolean}
        others: {type: boolean, description: It stands for the calls that did not fit}
        deadlocked: {type: boolean}
    GraphEdge:
      type: object
      required: [from, to, calls, age_ms, deadlocked]
      properties:
        from: {type: string, description: A waiter or a lock}
        to: {type: string, description: The lock or its holder}
        calls: {type: integer}
        age_ms: {type: integer, format: int64, nullable: true}
        deadlocked: {type: boolean}
    Graph:
      type: object
      required: [at, nodes, edges, omitted]
      properties:
        at: {type: string, format: date-time}
        nodes: {type: array, items: {$ref: "#/components/schemas/GraphNode"}}
        edges: {type: array, items: {$ref: "#/components/schemas/GraphEdge"}}
        omitted: {type: integer, description: Contended locks that did not fit}
        earlier: {type: array, items: {$ref: "#/components/schemas/Graph"}, description: "Up to ten deadlocks of the last minute, oldest first"}
    Severity: {type: string, enum: [ok, warning, danger]}
    Finding:
      type: object
      required: [check, severity, detail]
      properties:
        server: {type: string}
        check: {type: string}
        severity: {$ref: "#/components/schemas/Severity"}
        detail: {type: string}
        fix: {type: string}
        code: {type: string, description: "Names the wording, for a translation"}
        values: {type: object, additionalProperties: {type: string}, description: What goes into that wording}
        fix_code: {type: string}
    Diagnosis:
      type: object
      required: [at, severity, findings]
      properties:
        at: {type: string, format: date-time}
        severity: {$ref: "#/components/schemas/Severity"}
        findings: {type: array, items: {$ref: "#/components/schemas/Finding"}}
    Sample:
      type: object
      required: [at, seconds, granted, failed, lost, mean_wait_ms, longest_wait_ms]
      properties:
        at: {type: string, format: date-time, description: Its end}
        seconds: {type: number}
        granted: {type: integer}
        failed: {type: integer, description: Waits that ended in a timeout or an error}
        lost: {type: integer, description: Leases}
        mean_wait_ms: {type: number}
        longest_wait_ms: {type: number}
    Instance:
      type: object
      required: [at, identity, started_at, backend, lists_waiters, shop, demo, activity]
      properties:
        at: {type: string, format: date-time}
        identity: {type: string}
        started_at: {type: string, format: date-time}
        backend: {type: string, description: The scheme of its URL}
        lists_waiters: {type: boolean}
        shop: {type: boolean}
        strategy: {type: string}
        demo: {type: boolean}
        activity: {type: array, items: {$ref: "#/components/schemas/Sample"}}
    SignIn:
      type: object
      properties:
        token: {type: string}
        link: {type: string, description: What follows link= in the printed address}
    Session:
      type: object
      properties:
        actor: {$ref: "#/components/schemas/Actor"}
        ended: {type: string, enum: [expired, reset, removed], description: "Why the cookie no longer works: its time is up, or its token was reset or removed"}
    Actor:
      type: object
      required: [name, role]
      properties:
        name: {type: string}
        role: {$ref: "#/components/schemas/Role"}
    TokenInput:
      type: object
      required: [name, role]
      properties:
        name: {type: string, minLength: 1, maxLength: 64}
        role: {$ref: "#/components/schemas/Role"}
        prefixes: {$ref: "#/components/schemas/Prefixes"}
    Token:
      type: object
      required: [name, role, created_at]
      properties:
        name: {type: string}
        role: {$ref: "#/components/schemas/Role"}
        prefixes: {$ref: "#/components/schemas/Prefixes"}
        created_at: {type: string, format: date-time}
    NewToken:
      type: object
      required: [name, role, created_at, token]
      properties:
        name: {type: string}
        role: {$ref: "#/components/schemas/Role"}
        prefixes: {$ref: "#/components/schemas/Prefixes"}
        created_at: {type: string, format: date-time}
        token: {type: string, description: "The secret, which is never shown again"}
    TokenPage:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Token"}}
        next: {type: string, description: Absent on the last page}
    AuditEntry:
      type: object
      required: [id, at, actor, action, target, detail, request_id]
      properties:
        id: {type: string}
        at: {type: string, format: date-time}
        actor: {type: string}
        action: {type: string}
        target: {type: string}
        detail: {type: string}
        request_id: {type: string}
        message: {$ref: "#/components/schemas/Message"}
    AuditPage:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/AuditEntry"}}
        next: {type: string, description: Absent on the last page}
    ProductInput:
      type: object
      required: [name, stock]
      properties:
        sku: {$ref: "#/components/schemas/SKU"}
        name: {type: string, minLength: 1, maxLength: 200}
        stock: {type: integer, format: int64, minimum: 0, maximum: 1000000000}
    Product:
      type: object
      required: [sku, name, stock]
      properties:
        sku: {$ref: "#/components/schemas/SKU"}
        name: {type: string}
        stock: {type: integer, format: int64, minimum: 0}
    Adjustment:
      type: object
      properties:
        name: {type: string, minLength: 1, maxLength: 200}
        add_stock: {type: integer, format: int64, description: Negative to take stock away}
    ProductPage:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Product"}}
        next: {type: string, description: Absent on the last page}
    Item:
      type: object
      required: [sku, quantity]
      properties:
        sku: {$ref: "#/components/schemas/SKU"}
        quantity: {type: integer, format: int64, minimum: 1}
    OrderInput:
      type: object
      required: [items]
      properties:
        items: {type: array, minItems: 1, maxItems: 100, items: {$ref: "#/components/schemas/Item"}}
    Order:
      type: object
      required: [id, status, items, created_at, updated_at]
      properties:
        id: {type: string}
        status: {type: string, enum: [queued, failed, rejected, created, paid, shipped, cancelled]}
        reason: {type: string, description: Why it was rejected or has failed}
        message: {$ref: "#/components/schemas/Message"}
        items: {type: array, items: {$ref: "#/components/schemas/Item"}}
        created_at: {type: string, format: date-time}
        updated_at: {type: string, format: date-time}
    OrderPage:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Order"}}
        next: {type: string, description: Absent on the last page}
    DeadLetter:
      type: object
      required: [id, payload, failure]
      properties:
        id: {type: string, description: That of the order}
        payload: {type: string}
        failure: {type: string}
    Queue:
      type: object
      required: [waiting, capacity, dead_letters, orders]
      properties:
        waiting: {type: integer, format: int64}
        capacity: {type: integer, format: int64}
        dead_letters: {type: array, items: {$ref: "#/components/schemas/DeadLetter"}}
        orders: {type: array, items: {$ref: "#/components/schemas/Order"}, description: "Those of the dead letters, and the 100 that have waited longest"}
    Run:
      type: object
      required: [id, job, started_by, started_at, status, report]
      properties:
        id: {type: string}
        job: {type: string}
        started_by: {type: string}
        scheduled_at: {type: string, format: date-time}
        started_at: {type: string, format: date-time}
        ended_at: {type: string, format: date-time}
        status: {type: string, enum: [running, succeeded, failed, interrupted]}
        report: {type: string}
        message: {$ref: "#/components/schemas/Message"}
    RunPage:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Run"}}
        next: {type: string, description: Absent on the last page}
    Job:
      type: object
      required: [name, schedule]
      properties:
        name: {type: string}
        schedule: {type: string}
        time_zone: {type: string, description: Of a crontab's line}
        every_ms: {type: integer, format: int64, description: Of a schedule with @every}
        next_at: {type: string, format: date-time}
        latest_run: {$ref: "#/components/schemas/Run"}
    JobPage:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Job"}}
    Settings:
      type: object
      required: [unpaid_order_minutes, history_days, audit_days]
      properties:
        unpaid_order_minutes: {type: integer, format: int64, minimum: 0, maximum: 52560000, description: 0 means never}
        history_days: {type: integer, format: int64, minimum: 1, maximum: 36500}
        audit_days: {type: integer, format: int64, minimum: 1, maximum: 36500}
    SettingsInput:
      type: object
      properties:
        unpaid_order_minutes: {type: integer, format: int64, minimum: 0, maximum: 52560000, description: 0 means never}
        history_days: {type: integer, format: int64, minimum: 1, maximum: 36500}
        audit_days: {type: integer, format: int64, minimum: 1, maximum: 36500}
    SaleStrategy: {type: string, enum: [none, lock, striped, optimistic, atomic, queue]}
    SalePlan:
      type: object
      required: [strategy, buyers, stock]
      properties:
        strategy: {$ref: "#/components/schemas/SaleStrategy"}
        buyers: {type: integer, minimum: 1, maximum: 2000}
        stock: {type: integer, minimum: 1, maximum: 2000}
    Sale:
      type: object
      required: [strategy, buyers, stock, at, took_ms, sold, sold_out, failed, left, waits_ms]
      properties:
        strategy: {$ref: "#/components/schemas/SaleStrategy"}
        buyers: {type: integer}
        stock: {type: integer}
        at: {type: string, format: date-time}
        took_ms: {type: number}
        sold: {type: integer}
        sold_out: {type: integer, description: Buyers who were told so}
        failed: {type: integer, description: Buyers who got neither answer}
        failure: {type: string, description: The error of one of those}
        left: {type: integer}
        waits_ms: {type: array, items: {type: number}, description: The wait for an outcome at each percentile from 0 to 100}
