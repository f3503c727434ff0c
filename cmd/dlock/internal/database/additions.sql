-- The key prefixes, as JSON, to which a token with the role "locker" is limited.
CREATE TABLE IF NOT EXISTS dlock_token_prefixes (
    token_name {{name}} NOT NULL PRIMARY KEY,
    prefixes   TEXT NOT NULL
) {{table}};

-- What /readyz writes, and deletes at once.
CREATE TABLE IF NOT EXISTS dlock_probes (
    id      {{name}} NOT NULL PRIMARY KEY,
    padding TEXT NOT NULL
) {{table}};
