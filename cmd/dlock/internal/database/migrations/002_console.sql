-- A browser's sign-in, or a link that is good for one. The proof ties it to the secret
-- that its token had then.
CREATE TABLE IF NOT EXISTS dlock_sessions (
    sha256     {{name}} NOT NULL PRIMARY KEY,
    kind       {{name}} NOT NULL,
    token_name {{name}} NOT NULL,
    proof      TEXT NOT NULL,
    expires_at BIGINT NOT NULL,
    UNIQUE (expires_at, sha256)
) {{table}};

-- The adjustments of products that came with an Idempotency-Key, and have been made.
CREATE TABLE IF NOT EXISTS dlock_adjustments (
    id          {{name}} NOT NULL PRIMARY KEY,
    fingerprint TEXT NOT NULL,
    created_at  BIGINT NOT NULL,
    UNIQUE (created_at, id)
) {{table}};
