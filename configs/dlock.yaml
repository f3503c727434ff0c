# Settings for "dlock serve --config". A line that is commented out shows its default.
#
# Variables override this file, and flags override both. Each is named after its key:
# size under redis_pool is DLOCK_REDIS_POOL_SIZE and --redis-pool-size.
# A length of time is seconds, or has a unit: 500ms, 30s, 5m.

# The service speaks plain HTTP, so put TLS in front before you widen this.
# listen: 127.0.0.1:8080

# The lock store. Instances that share a database must share it too. The default is mem://.
backend: redis://localhost:6379

# A Redis for the queue, the cache, stored responses and rate limits. The default is the
# backend, unless that is memory, Redlock or ZooKeeper.
# redis:

# A SQLite file, from this file's directory, or postgres://user:password@host/name, or mysql://….
# db: dlock.db

# The longest that a dead instance blocks the others.
# ttl: 10s

# An operator's token beside those of "dlock token". It has no flag; prefer DLOCK_ADMIN_TOKEN.
# admin_token:

# Each start prints a link that signs in to the console once, within 15 minutes, as admin_token or
# else as the token "admin". The default is on, but a service's standard output tends to end in a log.
sign_in_link: off

# Adds sample products to the database, some contention to the lock store, and a flash-sale page.
# demo: off

# With off, only the routes for locks, leases, tokens and the audit log are left.
# shop: on

# How stock is deducted: lock, striped, optimistic, atomic or queue.
# strategy: lock

# How many locks the striped strategy gives a product, from 1 to 64.
# stripes: 16

# How long an order may wait for its locks, or keep trying under the optimistic strategy.
# order_wait: 10s

# How fast each caller may order, such as 10/s, 100/m or 1000/h, and how many at once.
# The default burst is the number in the rate.
# rate_limit: off
# burst:

# Addresses or networks whose X-Forwarded-For names the caller, such as [127.0.0.1, 10.0.0.0/8].
# trusted_proxies: []

queue:
  # How many orders it holds, dead letters included, up to 1000000.
  # capacity: 10000
  # How fast it admits orders from all callers together, or off.
  # rate: 2000/s

# A line of a crontab in UTC, or after CRON_TZ=Asia/Shanghai in that zone; "@every 5m"; or off.
jobs:
  # cancel_unpaid: "* * * * *"
  # warm_cache: "*/10 * * * *"
  # prune: "30 3 * * *"

# The limits on locks over HTTP.
leases:
  # max_ttl: 1h
  # max_wait: 5m
  # On each instance.
  # max_waiters: 10000

# For each Redis server, the locks have one such pool and the shop another. The defaults are
# go-redis's, and an option in a URL comes first. Locks keep their own limit of 2 s for a call.
redis_pool:
  size: 50
  max_idle: 20
  min_idle: 10
  dial_timeout: 2s
  read_timeout: 2s
  write_timeout: 2s
  wait_timeout: 2s # for a free connection
  idle_timeout: 30m

db_pool:
  # size: 20
  # For a query or a transaction, with its wait for a connection. After that the answer is 503.
  # timeout: 5s

http:
  # In bytes.
  # body_limit: 262144
  # header_timeout: 10s
  # read_timeout: 30s
  # write_timeout: 1m
  # idle_timeout: 2m
  # For the requests that are under way at INT or TERM.
  # shutdown_timeout: 25s

log:
  # Or json.
  # format: text
  # Or debug, warn or error.
  # level: info
