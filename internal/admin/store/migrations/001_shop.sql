-- +goose Up
CREATE TABLE products (
    sku   TEXT PRIMARY KEY,
    name  TEXT NOT NULL,
    stock INTEGER NOT NULL CHECK (stock >= 0)
) STRICT;

CREATE TABLE orders (
    id         TEXT PRIMARY KEY,
    created_at INTEGER NOT NULL -- Unix milliseconds
) STRICT;

CREATE TABLE order_items (
    order_id TEXT NOT NULL REFERENCES orders (id),
    sku      TEXT NOT NULL REFERENCES products (sku),
    quantity INTEGER NOT NULL CHECK (quantity > 0),
    line     INTEGER NOT NULL,
    PRIMARY KEY (order_id, sku)
) STRICT;

CREATE TABLE order_keys (
    id          TEXT PRIMARY KEY,
    fingerprint TEXT NOT NULL,
    order_id    TEXT NOT NULL REFERENCES orders (id),
    expires_at  INTEGER NOT NULL -- Unix milliseconds
) STRICT;
CREATE INDEX order_keys_by_expiry ON order_keys (expires_at);

CREATE TABLE tokens (
    name   TEXT PRIMARY KEY,
    sha256 BLOB NOT NULL
) STRICT;
