-- For every dialect: {{name}} is a short string that compares as bytes, and {{table}} ends a table.
-- Times are Unix milliseconds. MySQL cannot undo a migration that is cut short, so
-- each statement can be run again, which is why indexes are UNIQUE constraints.

-- It has one row. The id sets this shop's records in Redis apart from another's.
CREATE TABLE IF NOT EXISTS dlock_shop (
    one            INTEGER NOT NULL PRIMARY KEY CHECK (one = 1),
    id             {{name}} NOT NULL,
    unpaid_minutes BIGINT NOT NULL,
    history_days   BIGINT NOT NULL,
    audit_days     BIGINT NOT NULL,
    queued_ever    BIGINT NOT NULL,
    has_redis      BOOLEAN NOT NULL DEFAULT FALSE
) {{table}};

CREATE TABLE IF NOT EXISTS dlock_products (
    sku  {{name}} NOT NULL PRIMARY KEY,
    name TEXT NOT NULL
) {{table}};

-- A product's stock is the sum of its stripes, which are numbered from 0.
CREATE TABLE IF NOT EXISTS dlock_stock (
    sku     {{name}} NOT NULL,
    stripe  INTEGER NOT NULL,
    units   BIGINT NOT NULL CHECK (units >= 0),
    version BIGINT NOT NULL,
    PRIMARY KEY (sku, stripe)
) {{table}};

CREATE TABLE IF NOT EXISTS dlock_orders (
    id          {{name}} NOT NULL PRIMARY KEY,
    status      {{name}} NOT NULL,
    reason      TEXT NOT NULL,
    fingerprint TEXT NOT NULL,
    created_at  BIGINT NOT NULL,
    updated_at  BIGINT NOT NULL,
    UNIQUE (created_at, id),
    UNIQUE (status, created_at, id)
) {{table}};

-- No foreign key leads to the product: it would make all of its buyers lock one row.
CREATE TABLE IF NOT EXISTS dlock_order_items (
    order_id {{name}} NOT NULL,
    line     INTEGER NOT NULL,
    sku      {{name}} NOT NULL,
    quantity BIGINT NOT NULL CHECK (quantity > 0),
    PRIMARY KEY (order_id, line),
    UNIQUE (sku, order_id),
    FOREIGN KEY (order_id) REFERENCES dlock_orders (id) ON DELETE CASCADE
) {{table}};

-- A row with a failure is a dead letter.
CREATE TABLE IF NOT EXISTS dlock_queue (
    place   BIGINT NOT NULL PRIMARY KEY,
    id      {{name}} NOT NULL UNIQUE,
    payload TEXT NOT NULL,
    failure TEXT NOT NULL
) {{table}};

CREATE TABLE IF NOT EXISTS dlock_runs (
    id           {{name}} NOT NULL PRIMARY KEY,
    job          {{name}} NOT NULL,
    started_by   TEXT NOT NULL,
    scheduled_at BIGINT,
    started_at   BIGINT NOT NULL,
    ended_at     BIGINT NOT NULL,
    status       {{name}} NOT NULL,
    report       TEXT NOT NULL,
    UNIQUE (job, scheduled_at),
    UNIQUE (job, id),
    UNIQUE (status, job, id)
) {{table}};

CREATE TABLE IF NOT EXISTS dlock_tokens (
    name       {{name}} NOT NULL PRIMARY KEY,
    role       {{name}} NOT NULL,
    sha256     {{name}} NOT NULL UNIQUE,
    created_at BIGINT NOT NULL
) {{table}};

CREATE TABLE IF NOT EXISTS dlock_audit (
    id         {{name}} NOT NULL PRIMARY KEY,
    created_at BIGINT NOT NULL,
    actor      TEXT NOT NULL,
    action     TEXT NOT NULL,
    target     TEXT NOT NULL,
    detail     TEXT NOT NULL,
    request_id TEXT NOT NULL
) {{table}};
