-- +goose Up
CREATE TABLE products (
    sku   TEXT PRIMARY KEY,
    name  TEXT NOT NULL,
    -- No lock stops a paused process from writing late. This does.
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
    PRIMARY KEY (order_id, sku)
) STRICT;

CREATE TABLE tokens (
    name   TEXT PRIMARY KEY,
    sha256 BLOB NOT NULL
) STRICT;
