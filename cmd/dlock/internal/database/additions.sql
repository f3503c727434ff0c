-- The key prefixes, as JSON, to which a token with the role "locker" is limited.
CREATE TABLE IF NOT EXISTS dlock_token_prefixes (
    token_name {{name}} NOT NULL PRIMARY KEY,
    prefixes   TEXT NOT NULL
) {{table}};
